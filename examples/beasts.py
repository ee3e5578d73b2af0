"""A pig and a horse, modelled about their bones. Both face -Y, and have no paint or setting."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..engine.geometry.grouping import group_means
from ..engine.geometry.vectors import unit
from ..engine.shot import Array
from .paint import Colour, paint
from .staging import Point, add_quads, key, set_up

Bone = tuple[str, Point, Point, float, float]  # its parent, head and tail, and the radius at each
FILLET = 0.018  # m


@dataclass
class Beast:
    middle: dict[str, Bone]
    left: dict[str, Bone]  # which the right side mirrors
    lumps: list[tuple[Point, Point]]  # each one's centre and radii, m
    colour: Colour
    voxel: float  # m

    @property
    def bones(self) -> dict[str, tuple]:
        bones: dict[str, tuple] = dict(self.middle)
        for side, way in (("_l", 1), ("_r", -1)):
            for name, (parent, head, tail, *radii) in self.left.items():
                ends = (np.multiply(end, (way, 1, 1)) for end in (head, tail))
                bones[name + side] = (parent + side * (parent in self.left), *ends, *radii)
        return bones

    def distances(self, points: Array) -> Array:
        """(N,) to its skin, m: a smooth union of its limbs and its lumps."""
        distances = [
            (np.linalg.norm((points - middle) / radii, axis=1) - 1) * min(radii)
            for middle, radii in self.lumps
        ]
        for _, head, tail, first, last in self.bones.values():
            span = np.subtract(tail, head)
            along = ((points - head) @ span / (span @ span)).clip(0, 1)
            apart = np.linalg.norm(points - head - along[:, None] * span, axis=1)
            distances.append(apart - first - along * (last - first))
        return -FILLET * np.log(np.exp(-np.array(distances) / FILLET).sum(axis=0))

    def skin(self) -> tuple[Array, Array]:
        """Vertices and quads: the outer faces of the voxels in it, drawn onto its skin."""
        ends = np.array([bone[1:3] for bone in self.bones.values()]).reshape(-1, 3)
        margin = 1.2 * max(max(bone[3:]) for bone in self.bones.values())
        low = ends.min(axis=0) - margin
        shape = tuple(np.ceil((np.ptp(ends, axis=0) + 2 * margin) / self.voxel).astype(int))
        voxels = np.indices(shape).reshape(3, -1).T
        inside = (self.distances(low + self.voxel * voxels) < 0).reshape(shape).astype(int)
        quads = []
        for x, y, z in (np.roll(np.eye(3, dtype=int), -axis, axis=0) for axis in range(3)):
            steps = np.diff(inside, axis=int(x.argmax()))
            for way in (1, -1):
                square = np.array([0 * y, y, y + z, z])[::way]
                quads.append(np.argwhere(steps == -way)[:, None] + x + square)
        every = np.concatenate(quads).reshape(-1, 3)
        corners, faces = np.unique(every, axis=0, return_inverse=True)
        points, faces = low + self.voxel * (corners - 0.5), faces.reshape(-1, 4)
        for _ in range(4):
            points = group_means(faces.ravel(), points[faces].mean(axis=1).repeat(4, axis=0))
            gaps = self.distances(points)
            slopes = [self.distances(points + step) - gaps for step in 1e-4 * np.eye(3)]
            points -= gaps[:, None] * unit(np.transpose(slopes))
        return points, faces


PIG = Beast(
    {
        "hips": ("", (0, 0.42, 0.62), (0, 0.1, 0.62), 0.2, 0.22),
        "chest": ("hips", (0, 0.1, 0.62), (0, -0.3, 0.62), 0.22, 0.2),
        "neck": ("chest", (0, -0.3, 0.62), (0, -0.52, 0.64), 0.2, 0.15),
        "head": ("neck", (0, -0.52, 0.64), (0, -0.72, 0.58), 0.15, 0.06),
    },
    {
        "thigh": ("hips", (0.13, 0.42, 0.56), (0.14, 0.37, 0.3), 0.13, 0.06),
        "shin": ("thigh", (0.14, 0.37, 0.3), (0.14, 0.45, 0.13), 0.06, 0.035),
        "hoof": ("shin", (0.14, 0.45, 0.13), (0.14, 0.43, 0.035), 0.035, 0.035),
        "arm": ("chest", (0.13, -0.28, 0.54), (0.14, -0.25, 0.3), 0.1, 0.055),
        "forearm": ("arm", (0.14, -0.25, 0.3), (0.14, -0.28, 0.13), 0.055, 0.035),
        "trotter": ("forearm", (0.14, -0.28, 0.13), (0.14, -0.29, 0.035), 0.035, 0.035),
    },
    [
        ((0, 0.06, 0.5), (0.26, 0.36, 0.24)),
        *(((x, -0.56, 0.79), (0.055, 0.04, 0.07)) for x in (-0.11, 0.11)),
    ],
    colour=(0.8, 0.42, 0.36),
    voxel=0.018,
)
HORSE = Beast(
    {
        "hips": ("", (0, 0.55, 1.25), (0, 0.05, 1.2), 0.25, 0.26),
        "chest": ("hips", (0, 0.05, 1.2), (0, -0.45, 1.22), 0.26, 0.26),
        "neck": ("chest", (0, -0.5, 1.3), (0, -0.92, 1.76), 0.2, 0.1),
        "head": ("neck", (0, -0.92, 1.78), (0, -1.3, 1.52), 0.115, 0.06),
        "tail": ("hips", (0, 0.78, 1.41), (0, 0.99, 1.41), 0.03, 0.04),
        "tail_2": ("tail", (0, 0.99, 1.41), (0, 1.18, 1.32), 0.04, 0.06),
        "tail_3": ("tail_2", (0, 1.18, 1.32), (0, 1.34, 1.17), 0.06, 0.055),
        "tail_4": ("tail_3", (0, 1.34, 1.17), (0, 1.46, 0.98), 0.055, 0.025),
    },
    {
        "ear": ("head", (0.06, -0.9, 1.87), (0.09, -0.89, 2.01), 0.03, 0.02),
        "thigh": ("hips", (0.16, 0.58, 1.15), (0.17, 0.45, 0.82), 0.17, 0.09),
        "gaskin": ("thigh", (0.17, 0.45, 0.82), (0.16, 0.68, 0.52), 0.09, 0.045),
        "hind_cannon": ("gaskin", (0.16, 0.68, 0.52), (0.16, 0.63, 0.14), 0.045, 0.033),
        "hind_hoof": ("hind_cannon", (0.16, 0.63, 0.14), (0.16, 0.59, 0.05), 0.033, 0.05),
        "forearm": ("chest", (0.16, -0.42, 1.08), (0.16, -0.48, 0.54), 0.12, 0.045),
        "cannon": ("forearm", (0.16, -0.48, 0.54), (0.16, -0.43, 0.14), 0.045, 0.033),
        "hoof": ("cannon", (0.16, -0.43, 0.14), (0.16, -0.47, 0.05), 0.033, 0.05),
    },
    [((0, 0.0, 1.12), (0.28, 0.48, 0.28))],
    colour=(0.25, 0.1, 0.04),
    voxel=0.025,
)
STRIDE_FRAMES, STANCE = 12, 0.3  # the share of a stride for which a hoof is down
# Each leg's last long bone, the bones that its IK bends, and when in a stride its hoof lands.
GALLOP = (
    ("hind_cannon_l", 3, 0.0),
    ("hind_cannon_r", 3, 0.14),
    ("cannon_l", 2, 0.32),
    ("cannon_r", 2, 0.48),
)


def add_beast(name: str, beast: Beast) -> tuple[bpy.types.Object, bpy.types.Object]:
    """The armature and the mesh, which has Blender's automatic weights."""
    body = add_quads(f"{name} Body", *beast.skin())
    paint(body, beast.colour)

    bpy.ops.object.add(type="ARMATURE", enter_editmode=True)
    rig = bpy.context.object
    for bone_name, (parent, head, tail, *_) in beast.bones.items():
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail, bone.parent = head, tail, rig.data.edit_bones.get(parent)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.name, rig.data.display_type = name, "STICK"
    body.select_set(True)
    bpy.ops.object.parent_set(type="ARMATURE_AUTO")
    return set_up(rig, role="AVATAR"), body


def gallop(horse: bpy.types.Object, last_frame: int) -> None:
    """On the spot. Each leg reaches for an empty by IK, and the tail has no keys."""
    frames = range(1, last_frame + 1)
    turns = 2 * np.pi * np.array(frames) / STRIDE_FRAMES
    heights, pitches = -0.06 + 0.05 * np.cos(turns - 5.3), -0.09 * np.cos(turns - 0.3)
    key(horse, "location", {f: (0, 0, z) for f, z in zip(frames, heights, strict=True)})
    key(horse, "rotation_euler", {f: (x, 0, 0) for f, x in zip(frames, pitches, strict=True)})
    for name, chain, landing in GALLOP:
        bone, target = horse.pose.bones[name], bpy.data.objects.new(f"{name} target", None)
        bpy.context.collection.objects.link(target)
        reach = bone.constraints.new("IK")
        reach.target, reach.chain_count = target, chain
        phases = (np.array(frames) / STRIDE_FRAMES - landing) % 1
        swings = ((phases - STANCE) / (1 - STANCE)).clip(0)
        backs = np.where(swings > 0, np.cos(np.pi * swings), 2 * phases / STANCE - 1)
        moves = np.c_[0 * backs, 0.38 * backs, 0.33 * np.sin(np.pi * swings)]
        key(target, "location", dict(zip(frames, moves + bone.bone.tail_local, strict=True)))
