"""Characters with flesh to show: a heavy man and a pig. Neither has any paint or setting."""

import bpy
import numpy as np

from ..engine.geometry.grouping import group_means
from ..engine.geometry.vectors import normals_at_vertices, smoothstep, unit
from ..engine.shot import Array
from ..piavatar_addon.common.meshes import local_positions, set_attribute, triangles_of
from .paint import Colour, paint
from .staging import Point, add_player, add_quads, set_up

PALE: Colour = (0.35, 0.55, 0.75)  # a shirt on which shape shows
# Where he is heavy: a middle, its reach, the point that it swells away from, and how far. All m.
BULGES = (
    ((0, -0.12, 1.06), (0.27, 0.22, 0.27), (0, 0.05, 1.12), 0.15),
    ((0.1, -0.14, 1.32), (0.13, 0.13, 0.12), (0.06, 0.0, 1.36), 0.05),
    ((0.09, 0.12, 0.92), (0.17, 0.17, 0.19), (0.05, -0.05, 0.94), 0.06),
)
GIRTH = 0.018  # m, all over his trunk and thighs

# Each bone's parent, its head and its tail, and the pig's radius there. The pig faces -Y.
SPINE = {
    "hips": ("", (0, 0.42, 0.62), (0, 0.1, 0.62), 0.2, 0.22),
    "chest": ("hips", (0, 0.1, 0.62), (0, -0.3, 0.62), 0.22, 0.2),
    "neck": ("chest", (0, -0.3, 0.62), (0, -0.52, 0.64), 0.2, 0.15),
    "head": ("neck", (0, -0.52, 0.64), (0, -0.72, 0.58), 0.15, 0.06),
}
LEGS = {
    "thigh": ("hips", (0.13, 0.42, 0.56), (0.14, 0.37, 0.3), 0.13, 0.06),
    "shin": ("thigh", (0.14, 0.37, 0.3), (0.14, 0.45, 0.13), 0.06, 0.035),
    "hoof": ("shin", (0.14, 0.45, 0.13), (0.14, 0.43, 0.035), 0.035, 0.035),
    "arm": ("chest", (0.13, -0.28, 0.54), (0.14, -0.25, 0.3), 0.1, 0.055),
    "forearm": ("arm", (0.14, -0.25, 0.3), (0.14, -0.28, 0.13), 0.055, 0.035),
    "trotter": ("forearm", (0.14, -0.28, 0.13), (0.14, -0.29, 0.035), 0.035, 0.035),
}
PIG_VOXEL, PIG_FILLET = 0.018, 0.018  # m
LUMPS = (
    ((0, 0.06, 0.5), (0.26, 0.36, 0.24)),
    *(((x, -0.56, 0.79), (0.055, 0.04, 0.07)) for x in (-0.11, 0.11)),
)


def add_heavy_man(name: str, place: Point = (0, 0, 0)) -> tuple[bpy.types.Object, bpy.types.Object]:
    """The armature and the mesh."""
    rig, body = add_player(name, place, shirt=PALE)
    points = local_positions(body.data).astype(float)
    x, _, z = np.abs(points.T)
    is_stout = smoothstep(0.5, 0.75, z) * smoothstep(1.5, 1.35, z) * smoothstep(0.3, 0.22, x)
    is_stout *= 1 - smoothstep(0.07, 0.02, x) * smoothstep(1.0, 0.9, z)  # his thighs stay apart
    moves = GIRTH * is_stout[:, None] * normals_at_vertices(points, triangles_of(body.data))
    for middle, reach, source, height in BULGES:
        for side in {1, -1} if middle[0] else {1}:
            mirror = np.array([side, 1, 1])
            apart = np.linalg.norm((points - mirror * middle) / reach, axis=1)
            outward = points - mirror * source
            swell = height * np.cos(np.pi / 2 * apart.clip(0, 1)) ** 2
            moves += swell[:, None] * outward / np.linalg.norm(outward, axis=1, keepdims=True)
    set_attribute(body.data, "position", "FLOAT_VECTOR", points + moves)
    return rig, body


def pig_bones() -> dict[str, tuple]:
    bones: dict[str, tuple] = dict(SPINE)
    for side, way in (("_l", 1), ("_r", -1)):
        for name, (parent, head, tail, *radii) in LEGS.items():
            ends = (np.multiply(end, (way, 1, 1)) for end in (head, tail))
            bones[name + side] = (parent + side * (parent in LEGS), *ends, *radii)
    return bones


def pig_distances(points: Array) -> Array:
    """(N,) to its skin, m: a smooth union of its limbs and its lumps."""
    distances = [
        (np.linalg.norm((points - middle) / radii, axis=1) - 1) * min(radii)
        for middle, radii in LUMPS
    ]
    for _, head, tail, first, last in pig_bones().values():
        span = np.subtract(tail, head)
        along = ((points - head) @ span / (span @ span)).clip(0, 1)
        apart = np.linalg.norm(points - head - along[:, None] * span, axis=1)
        distances.append(apart - first - along * (last - first))
    return -PIG_FILLET * np.log(np.exp(-np.array(distances) / PIG_FILLET).sum(axis=0))


def pig_skin() -> tuple[Array, Array]:
    """Vertices and quads: the outer faces of the voxels in it, drawn onto its skin."""
    low, shape = np.array([-0.36, -0.95, -0.05]), (41, 96, 56)
    voxels = np.indices(shape).reshape(3, -1).T
    inside = (pig_distances(low + PIG_VOXEL * voxels) < 0).reshape(shape).astype(int)
    quads = []
    for x, y, z in (np.roll(np.eye(3, dtype=int), -axis, axis=0) for axis in range(3)):
        steps = np.diff(inside, axis=int(x.argmax()))
        for way in (1, -1):
            quads.append(
                np.argwhere(steps == -way)[:, None] + x + np.array([0 * y, y, y + z, z])[::way]
            )
    corners, faces = np.unique(np.concatenate(quads).reshape(-1, 3), axis=0, return_inverse=True)
    points, faces = low + PIG_VOXEL * (corners - 0.5), faces.reshape(-1, 4)
    for _ in range(4):
        points = group_means(faces.ravel(), points[faces].mean(axis=1).repeat(4, axis=0))
        gaps = pig_distances(points)
        slopes = np.transpose([pig_distances(points + step) - gaps for step in 1e-4 * np.eye(3)])
        points -= gaps[:, None] * unit(slopes)
    return points, faces


def add_pig(name: str) -> tuple[bpy.types.Object, bpy.types.Object]:
    """The armature and the mesh, which has Blender's automatic weights."""
    body = add_quads(f"{name} Body", *pig_skin())
    paint(body, (0.8, 0.42, 0.36))

    bpy.ops.object.add(type="ARMATURE", enter_editmode=True)
    rig = bpy.context.object
    for bone_name, (parent, head, tail, *_) in pig_bones().items():
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail, bone.parent = head, tail, rig.data.edit_bones.get(parent)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.name, rig.data.display_type = name, "STICK"
    body.select_set(True)
    bpy.ops.object.parent_set(type="ARMATURE_AUTO")
    return set_up(rig, role="AVATAR"), body
