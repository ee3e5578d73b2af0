"""COLMAP's sparse models, as text or binary: points3D has the points, and images the cameras."""

import mmap
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ...errors import BakeError
from ...limits import LONGEST_HEADER, MOST_POINTS
from ...shot import Array
from .scan import Scan, check_count, unit_colours
from .text_layout import NUMBER, Line, refusal

PARTS = ("points3d", "images", "cameras", "rigs", "frames")  # the stems of a model's files
SETTINGS = "project.ini"
MOST_COMPARED, SAME_PLACE = 100_000, 0.04  # points; and of their usual distance from their middle
TITLE = re.compile(rb"# (3D point|Image|Camera|Rig|Frame)( calib)? list with")
DECLARED = re.compile(r"#\s*Number of \w+: ([0-9]{1,18})")
COUNT = struct.Struct("<Q")
# After each comes the length of its track, and then that many observations.
POINT = np.dtype([("id", "<u8"), ("place", "<f8", 3), ("colour", "u1", 3), ("error", "<f8")])
TEXT_POINT = np.dtype([("id", "f8"), ("place", "f8", 3), ("colour", "f4", 3), ("error", "U1")])
POSE = struct.Struct("<4x7d4x")  # a quaternion with w first, and a translation
OBSERVATION_BYTES, KEYPOINT_BYTES = 8, 24
CUT_OFF = "it is cut off or damaged: it holds less than it declares"


def files_in(folder: Path, suffix: str) -> dict[str, Path]:
    """Those of a model, by their part."""
    found = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    return {part: found[part + suffix] for part in PARTS if part + suffix in found}


def is_part_of_model(path: Path) -> bool:
    """A plain list of points may well be called points3D.txt."""
    name, suffix = path.name.lower(), path.suffix.lower()
    if name == SETTINGS or (suffix == ".bin" and path.stem.lower() in PARTS):
        return True
    if suffix != ".txt" or path.stem.lower() not in PARTS or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(TITLE.search(file.read(100))) or len(files_in(path.parent, suffix)) > 1


def model_of(path: Path) -> dict[str, Path]:
    """The files that go with one. Beside a project's settings, binary ones are preferred."""
    if path.suffix.lower() == ".ini":
        return files_in(path.parent, ".bin") or files_in(path.parent, ".txt")
    return files_in(path.parent, path.suffix.lower())


def read_colmap(path: Path) -> Scan:
    if not is_part_of_model(path):
        raise BakeError("it is not a file of a COLMAP model, such as points3D.bin")
    if "points3d" not in (model := model_of(path)):
        raise BakeError(
            "there is no points3D file beside it. Pick a file in the folder that COLMAP exported "
            "the model to, or in sparse/0"
        )
    with named(points := model["points3d"], path):
        rows = binary_points(points) if points.suffix.lower() == ".bin" else text_points(points)
    colours = unit_colours(rows["colour"])
    return Scan(rows["place"].copy(), colours, usual_up="-Y", cameras=cameras_in(model, path))


def cameras_beside(path: Path, points: Array) -> Array | None:
    """Those of the model in its folder, if the (N, 3) points were made from that, in its axes."""
    for folder in ("sparse/0", "sparse"):
        if source := model_of(path.parent / folder / SETTINGS).get("points3d"):
            try:
                model = read_colmap(source)
            except BakeError:  # the file itself may be sound
                return None
            places = model.positions[np.isfinite(model.positions).all(axis=1)]
            if len(places) and len(points):
                search = cKDTree(places[:: len(places) // MOST_COMPARED + 1])
                gap = np.median(search.query(points[:: len(points) // 500 + 1])[0])
                size = np.median(np.linalg.norm(places - np.median(places, axis=0), axis=1))
                return model.cameras if gap < SAME_PLACE * size else None
    return None


@contextmanager
def named(path: Path, picked: Path) -> Iterator[None]:
    """A refusal also names the model's file, if that is not the one that was picked."""
    try:
        yield
    except BakeError as error:
        raise BakeError(
            f'in "{path.name}" of its model, ' * (path != picked) + str(error)
        ) from None


def cameras_in(model: dict[str, Path], picked: Path) -> Array | None:
    """See `Scan.cameras`."""
    if (path := model.get("images")) is None:
        return None
    with named(path, picked):
        poses = np.reshape(
            (binary_poses if path.suffix.lower() == ".bin" else text_poses)(path), (-1, 7)
        )
        lengths = np.linalg.norm(poses[:, :4], axis=1)
        if not (np.isfinite(poses).all() and (np.abs(lengths - 1) < 0.1).all()):
            raise BakeError("it is damaged: a camera's pose is not a rotation and a translation")
    if not len(poses):
        return None
    # A pose takes the world to the camera.
    axes = Rotation.from_quat(poses[:, [1, 2, 3, 0]]).as_matrix().transpose(0, 2, 1)
    return np.concatenate([axes, -axes @ poses[:, 4:, None]], axis=2)


@contextmanager
def counted(path: Path, least_bytes: int) -> Iterator[tuple[mmap.mmap, int]]:
    """A binary file, and how many records it declares, of which each has at least that size."""
    if (size := path.stat().st_size) < COUNT.size:
        raise BakeError(CUT_OFF)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        (count,) = COUNT.unpack_from(data)
        if COUNT.size + count * least_bytes > size:
            raise BakeError(CUT_OFF)
        try:
            yield data, count
        except (struct.error, OverflowError):
            raise BakeError(CUT_OFF) from None


def check_end(end: int, size: int) -> None:
    if end != size:
        raise BakeError(CUT_OFF if end > size else "it is damaged: it holds more than it declares")


def binary_points(path: Path) -> Array:
    fixed = POINT.itemsize + COUNT.size
    with counted(path, fixed) as (data, count):
        check_count(count)
        rows, start, read = (
            bytearray(),
            COUNT.size,
            struct.Struct(f"<{POINT.itemsize}sQ").unpack_from,
        )
        for _ in range(count):
            row, length = read(data, start)
            rows += row
            start += fixed + OBSERVATION_BYTES * length
        check_end(start, len(data))
    return np.frombuffer(rows, POINT)


def binary_poses(path: Path) -> list[tuple[float, ...]]:
    with counted(path, POSE.size + 1 + COUNT.size) as (data, count):
        poses, start = [], COUNT.size
        for _ in range(count):
            poses.append(POSE.unpack_from(data, start))
            if not (start := data.find(b"\0", start + POSE.size) + 1):  # past the picture's name
                raise BakeError(CUT_OFF)
            start += COUNT.size + KEYPOINT_BYTES * COUNT.unpack_from(data, start)[0]
        check_end(start, len(data))
    return poses


class TextRows:
    """The lines that are not comments, each cut to its start: a line of keypoints can be huge."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.declared = 0  # records, if a comment says
        self.last: Line = (0, "")

    def __iter__(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            number = 0
            while line := file.readline(LONGEST_HEADER):
                number, rest = number + 1, line
                while len(rest) == LONGEST_HEADER and not rest.endswith("\n"):
                    if "\0" in rest or " " not in rest:
                        raise refusal((number, line), "does not end")
                    rest = file.readline(LONGEST_HEADER)
                if text := line.lstrip():
                    if text[0] != "#":
                        self.last = number, text
                        yield text
                    elif found := DECLARED.match(text):
                        self.declared = int(found[1])
                        check_count(self.declared or 1)

    def check(self, count: int) -> None:
        if count < self.declared:
            raise BakeError(
                f"it is cut off or was edited: a comment declares {self.declared:,} entries, and "
                f"it has {count:,}. If that is meant, delete the comment"
            )


def text_points(path: Path) -> Array:
    lines = TextRows(path)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of an empty file
            some = islice(lines, MOST_POINTS + 1)
            rows = np.loadtxt(some, TEXT_POINT, None, usecols=range(8), ndmin=1)
    except ValueError:
        cause = "is cut off, or is not a point's number, X, Y, Z, red, green, blue and error"
        raise refusal(lines.last, cause) from None
    lines.check(len(rows))
    check_count(len(rows))
    return rows


def text_poses(path: Path) -> list[tuple[float, ...]]:
    """Each picture has a second line, of keypoints in threes, which may be empty."""
    poses, lines = [], TextRows(path)
    for text in lines:
        words = text.split(maxsplit=12)[:12]
        if len(words) % 3 == 0 and all(map(NUMBER.fullmatch, words)):
            continue
        try:
            int(words[0]), int(words[8]), words[9]
            poses.append(tuple(map(float, words[1:8])))
        except (ValueError, IndexError):
            raise refusal(lines.last, "is cut off, or is not a picture's pose") from None
    lines.check(len(poses))
    return poses
