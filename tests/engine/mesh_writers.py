"""One small mesh in each format that Blender imports, with only what is looked over beforehand."""

import json
import struct
import zlib

import numpy as np


def obj(points, faces=(), colours=None):
    rows = points if colours is None else np.c_[points, colours]
    vertices = "".join("v " + " ".join(f"{value:.4f}" for value in row) + "\n" for row in rows)
    return (
        vertices + "".join(f"f {' '.join(str(n + 1) for n in face)}\n" for face in faces)
    ).encode()


def glb(points, count=None):
    """Of points with no faces. With a `count` it claims that many, and stores none."""
    data = points.astype("<f4").tobytes()
    accessor = {"componentType": 5126, "type": "VEC3", "count": count or len(points)}
    scene = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}],
        "accessors": [accessor | ({} if count else {"bufferView": 0})],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "buffers": [{"byteLength": len(data)}],
    }
    text = json.dumps(scene).encode()
    text += b" " * (-len(text) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN")
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body) + len(data)) + body + data


def fbx(points, count=None):
    """A node Objects with a child Vertices, which can claim a `count` of them."""
    packed = zlib.compress(points.astype("<f8").tobytes())
    array = struct.pack("<cIII", b"d", 3 * (count or len(points)), 1, len(packed)) + packed
    end = 27 + 20 + 21 + len(array)
    return (
        b"Kaydara FBX Binary  \0\x1a\0"
        + struct.pack("<IIIIB7s", 7400, end + 13, 0, 0, 7, b"Objects")
        + struct.pack("<IIIB8s", end, 1, len(array), 8, b"Vertices")
        + array
        + bytes(26)
    )
