"""Read an SMPL-X model, and pose it as plain skinning with shape keys."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ...engine.errors import BakeError
from ...engine.shot import Array
from .archive import Archive
from .motion import JOINTS, Motion

SIDES, FINGERS = ("left", "right"), ("index", "middle", "pinky", "ring", "thumb")
JOINT_NAMES = [
    "pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2", "left_ankle",
    "right_ankle", "spine3", "left_foot", "right_foot", "neck", "left_collar", "right_collar",
    "head", "left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist",
    "right_wrist", "jaw", "left_eye", "right_eye",
    *(f"{side}_{finger}{n}" for side in SIDES for finger in FINGERS for n in (1, 2, 3)),
]  # fmt: skip
# Version 1.1 has 300 shapes and then 100 expressions. Version 1.0 has 10 of each.
SHAPES = {400: 300, 20: 10}


@dataclass
class BodyModel:
    """In metres, with Y up."""

    template: Array  # (V, 3)
    faces: Array  # (F, 3)
    shapes: Array  # (V, 3, n)
    expressions: Array  # (V, 3, m)
    correctives: Array  # (V, 3, JOINTS - 1, 3, 3), for each entry of a joint's R - I
    regressor: Array  # (JOINTS, V), from vertices to joints
    weights: Array  # (V, JOINTS)
    parents: Array  # (JOINTS,), parents first
    corner_uvs: Array | None  # (F, 3, 2)


@dataclass
class Character:
    """One shape of a model, in motion."""

    vertices: Array  # (V, 3) at rest
    joints: Array  # (JOINTS, 3) at rest
    expressions: Array  # (T, m) weights, of the model's first m
    skinning: Array  # (T, JOINTS, 4, 4) from rest


def model_path(path: Path, gender: str) -> Path:
    """In a folder, the model of that gender, or else the neutral one."""
    if not path.is_dir():
        return path
    files = {file.name.lower(): file for file in (*path.glob("*/*.npz"), *path.glob("*.npz"))}
    for name in (f"smplx_{gender}.npz", "smplx_neutral.npz"):
        if name in files:
            return files[name]
    raise BakeError(
        f"The folder '{path.name}' has no SMPLX_{gender.upper()}.npz: set Model to your SMPL-X file"
    )


def shape_warning(motion: Motion, model: Path) -> str:
    """Why the body may not be the one that was recorded, if so."""
    if not motion.betas.any():
        return ""
    if motion.has_foreign_shape:
        return (
            f"Its body shape is for {motion.family}, which SMPL-X cannot show, so it has the "
            "average body. For the recorded one, import an SMPL-X version of the motion"
        )
    if not motion.family:
        return "It does not say which model its body shape is for, so SMPL-X was taken"
    gender = re.search("female|male|neutral", model.stem.lower())
    if gender and gender[0] != motion.gender:
        return (
            f"Its body shape is for the {motion.gender} model, and looks different on "
            f"'{model.name}'. For the recorded one, use SMPLX_{motion.gender.upper()}.npz"
        )
    return ""


def read_model(path: Path) -> BodyModel:
    archive = Archive(path)
    if "v_template" not in archive.names:
        raise archive.error("is not an SMPL-X model: it has no 'v_template'")
    template = archive.numbers("v_template", None, 3)
    count = len(template)
    faces, parents = archive.numbers("f", None, 3), archive.numbers("kintree_table", 2, JOINTS)[0]
    if not len(faces) or faces.min() < 0 or faces.max() >= count:
        raise archive.error("has no faces, or one with a vertex that does not exist")
    if ((parents < 0) | (parents >= np.arange(JOINTS)))[1:].any():
        raise archive.error("has a joint that comes before its parent")
    shapes = archive.numbers("shapedirs", count, 3, None)
    split = SHAPES.get(shapes.shape[2], 300)
    uvs = None
    if {"vt", "ft"} <= archive.names:
        uvs = archive.numbers("vt", None, 2)
        uvs = uvs.take(archive.numbers("ft", len(faces), 3).astype(int), axis=0, mode="clip")
    return BodyModel(
        template,
        faces.astype(int),
        shapes[..., :split],
        shapes[..., split:],
        archive.numbers("posedirs", count, 3, 9 * (JOINTS - 1)).reshape(count, 3, -1, 3, 3),
        archive.numbers("J_regressor", JOINTS, count),
        archive.numbers("weights", count, JOINTS),
        np.r_[-1, parents[1:]].astype(int),
        uvs,
    )


def animate(model: BodyModel, motion: Motion) -> Character:
    """Shapes and expressions that the model lacks are left out."""
    betas = motion.betas[: 0 if motion.has_foreign_shape else model.shapes.shape[2]]
    vertices = model.template + model.shapes[..., : len(betas)] @ betas
    expressions = motion.expressions[:, : model.expressions.shape[2]]
    joints = model.regressor @ vertices
    # An expression moves the joints too.
    shifts = np.tensordot(model.regressor, model.expressions[..., : expressions.shape[1]], 1)
    pivots = joints + np.einsum("jim,tm->tji", shifts, expressions)
    turns = Rotation.from_rotvec(motion.poses.reshape(-1, 3)).as_matrix().reshape(-1, JOINTS, 3, 3)
    skinning = np.tile(np.eye(4), (len(turns), JOINTS, 1, 1))
    skinning[..., :3, :3] = turns
    skinning[..., :3, 3] = pivots - np.einsum("tjik,tjk->tji", turns, pivots)
    skinning[:, 0, :3, 3] += motion.translations
    for joint, parent in list(enumerate(model.parents))[1:]:
        skinning[:, joint] = skinning[:, parent] @ skinning[:, joint]
    return Character(vertices, joints, expressions, skinning)
