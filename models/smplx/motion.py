"""Read a motion in the AMASS layout."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from ...engine.shot import Array
from .archive import Archive

JOINTS, BODY_JOINTS, FACE_JOINTS = 55, 22, 3
FAMILIES = {JOINTS: "SMPL-X", JOINTS - FACE_JOINTS: "SMPL-H", BODY_JOINTS + 2: "SMPL"}
USUAL_FPS = 30.0
# The keys that hold a pose in pieces, and each one's first joint and count of them.
PIECES = {
    "root_orient": (0, 1), "pose_body": (1, 21), "pose_jaw": (22, 1), "pose_eye": (23, 2),
    "pose_hand": (25, 30),
}  # fmt: skip


@dataclass
class Motion:
    name: str
    poses: Array  # (T, JOINTS, 3) rotation vectors, each relative to its parent
    translations: Array  # (T, 3) m
    betas: Array  # (n,)
    expressions: Array  # (T, m)
    gender: str
    fps: float | None
    family: str  # the model that it was made for: SMPL, SMPL-H or SMPL-X. Empty if it does not say

    @property
    def has_foreign_shape(self) -> bool:
        """Each family's betas weigh shapes of its own, which no other has."""
        return self.family not in ("SMPL-X", "")

    def is_z_up(self) -> bool:
        """The body's own up is Y. Over a motion, that is mostly the world's up too."""
        _, y, z = Rotation.from_rotvec(self.poses[:, 0]).apply((0, 1, 0)).mean(axis=0)
        return bool(z > y)

    def at(self, rows: Array) -> "Motion":
        """At fractional rows. Joints turn the short way round between them."""
        count = len(self.poses)
        if count == 1:
            return self
        joints = map(Rotation.from_rotvec, self.poses.swapaxes(0, 1))
        poses = [Slerp(np.arange(count), each)(rows) for each in joints]
        before = np.minimum(rows.astype(int), count - 2)
        translations, expressions = (
            values[before] + (rows - before)[:, None] * (values[before + 1] - values[before])
            for values in (self.translations, self.expressions)
        )
        turns = np.stack([pose.as_rotvec() for pose in poses], axis=1)
        return replace(
            self, poses=turns, translations=translations, expressions=expressions, fps=None
        )


def read_poses(archive: Archive) -> Array:
    if "poses" not in archive.names:
        if "pose_body" not in archive.names:
            raise archive.error("is not a motion: it has neither 'poses' nor 'pose_body'")
        poses = np.zeros((len(archive.numbers("pose_body", None, 63)), JOINTS, 3))
        for name in PIECES.keys() & archive.names:
            first, count = PIECES[name]
            piece = archive.numbers(name, len(poses), 3 * count)
            poses[:, first : first + count] = piece.reshape(-1, count, 3)
        return poses
    poses = archive.numbers("poses").astype(float)
    count, rest = divmod(int(np.prod(poses.shape[1:])), 3)
    if rest or count not in (JOINTS, JOINTS - FACE_JOINTS, BODY_JOINTS + 2, BODY_JOINTS):
        raise archive.error(f"has 'poses' of shape {poses.shape}, not 165 numbers for each frame")
    poses = poses.reshape(len(poses), count, 3)
    if count == JOINTS - FACE_JOINTS:  # SMPL-H has hands, but no jaw or eyes
        return np.insert(poses, [BODY_JOINTS] * FACE_JOINTS, 0, axis=1)
    if count < JOINTS:  # SMPL's last two joints are whole hands
        return np.pad(poses[:, :BODY_JOINTS], ((0, 0), (0, JOINTS - BODY_JOINTS), (0, 0)))
    return poses


def read_family(archive: Archive) -> str:
    """By the name in the file, or else by its joints. All three have the body's."""
    for key in sorted({"surface_model_type", "model_type"} & archive.names):
        name = re.sub("[^a-z]", "", archive.text(key).lower())
        for family in ("SMPL-X", "SMPL-H", "SMPL"):
            if name.startswith(family.replace("-", "").lower()):
                return family
    width = int(np.prod(archive.numbers("poses").shape[1:])) if "poses" in archive.names else 0
    has_face = not archive.names.isdisjoint({"pose_jaw", "pose_eye", "expression"})
    return FAMILIES.get(width // 3, "SMPL-X" * has_face)


def read_motion(path: Path) -> Motion:
    archive = Archive(path)
    poses = read_poses(archive)
    if not len(poses):
        raise archive.error("has no frames")

    def by_frame(name: str, width: int | None) -> Array:
        """One row stands for every frame."""
        if name not in archive.names:
            return np.zeros((len(poses), width or 0))
        values = np.atleast_2d(archive.numbers(name)).astype(float)
        if (
            values.ndim > 2
            or len(values) not in (1, len(poses))
            or width not in (None, values.shape[1])
        ):
            raise archive.error(f"has a '{name}' of shape {values.shape}, for {len(poses)} frames")
        return np.broadcast_to(values, (len(poses), values.shape[1]))

    fps = None
    for name in sorted({"mocap_frame_rate", "mocap_framerate", "fps"} & archive.names):
        rates = archive.numbers(name)
        if rates.size != 1 or rates.item() <= 0:
            raise archive.error(f"has a '{name}' that is not one positive number")
        fps = float(rates.item())
    gender = archive.text("gender").strip().lower() if "gender" in archive.names else ""
    return Motion(
        path.stem,
        poses,
        by_frame("trans", 3),
        by_frame("betas", None)[0],
        by_frame("expression", None),
        gender if gender in ("male", "female") else "neutral",
        fps,
        read_family(archive),
    )
