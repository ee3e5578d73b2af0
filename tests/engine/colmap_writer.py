"""Small COLMAP models, written without the reader's code."""

import struct

import numpy as np
from scipy.spatial.transform import Rotation


def poses_of(cameras):
    """From the world to each of (C, 3, 4) cameras: a quaternion with w first, and a translation."""
    turns = Rotation.from_matrix(cameras[:, :, :3]).inv()
    return np.c_[
        np.roll(turns.as_quat(), 1, axis=1), -turns.apply(cameras[:, :, 3].copy())
    ].tolist()


def model(points, colours, cameras, suffix):
    """Its files by name. Tracks differ in length, and some pictures have no keypoints."""
    rows = [
        (3 * n + 1, *place, *colour, 0.5)
        for n, (place, colour) in enumerate(zip(points.tolist(), colours.tolist(), strict=True))
    ]
    pictures = [(n + 1, pose, f"photo {n}.jpg", n % 6) for n, pose in enumerate(poses_of(cameras))]
    return (binary if suffix == ".bin" else text)(rows, pictures)


def binary(rows, pictures):
    points = [
        struct.pack("<Q3d3BdQ", *row, 2 + row[0] % 5) + struct.pack("<II", 1, 0) * (2 + row[0] % 5)
        for row in rows
    ]
    images = [
        struct.pack("<I7dI", number, *pose, 1)
        + name.encode()
        + struct.pack("<xQ", count)
        + struct.pack("<ddq", 1.5, 2.5, -1) * count
        for number, pose, name, count in pictures
    ]
    camera = struct.pack("<IiQQ3d", 1, 0, 800, 600, 700, 400, 300)
    files = {"points3D.bin": points, "images.bin": images, "cameras.bin": [camera]}
    return {name: struct.pack("<Q", len(each)) + b"".join(each) for name, each in files.items()}


def text(rows, pictures):
    points = [" ".join(map(str, row)) + " 1 0" * (2 + row[0] % 5) for row in rows]
    images = [
        f"{number} {' '.join(map(str, pose))} 1 {name}\n" + " ".join(["1.5 2.5 -1"] * count)
        for number, pose, name, count in pictures
    ]
    files = {
        "points3D.txt": ("3D point", "points", points),
        "images.txt": ("Image", "images", images),
        "cameras.txt": ("Camera", "cameras", ["1 SIMPLE_PINHOLE 800 600 700 400 300"]),
    }
    return {
        name: "\n".join(
            [f"# {kind} list with its data:", f"# Number of {things}: {len(lines)}", *lines, ""]
        ).encode()
        for name, (kind, things, lines) in files.items()
    }


def save(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder
