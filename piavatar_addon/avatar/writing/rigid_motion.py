"""A rigid prop follows a keyed empty, so its mesh and its own keys are left alone."""

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from ....engine.geometry.vectors import without_sign_flips
from ....engine.shot import Array
from ...bakes.influence import within
from ...bakes.record import Take, adopt, start_record
from ...common.extension import NAME
from ...common.fcurves import drive
from ...common.keyframes import new_curve, set_keys


@dataclass
class RigidMotion:
    """All in Blender's world."""

    obj: bpy.types.Object
    times: Array  # (samples,) frames
    motions: Array  # (samples, 4, 4) from where it starts
    start: Array  # (4, 4) the object's matrix
    vertices: Array  # (V, 3) where it starts


def new_empty(name: str) -> bpy.types.Object:
    empty = bpy.data.objects.new(name, None)
    empty.rotation_mode = "QUATERNION"
    empty.empty_display_size = 0.0
    empty.hide_select = True
    return empty


def key_empty(empty: bpy.types.Object, times: Array, worlds: Array) -> None:
    parts = [Matrix(world.tolist()).decompose() for world in worlds]
    empty.location, empty.rotation_quaternion, empty.scale = parts[0]
    locations, rotations = (np.array([part[n] for part in parts]) for n in range(2))
    rotations = without_sign_flips(rotations)
    for path, values in (("location", locations), ("rotation_quaternion", rotations)):
        for index, column in enumerate(values.T):
            set_keys(new_curve(empty, path, index), times, column)


def needs_pivot(motion: RigidMotion) -> bool:
    """Keys hold no shear, and between them they would swing a prop round a distant origin."""
    start, vertices = motion.start, motion.vertices
    rebuilt = np.array(Matrix.LocRotScale(*Matrix(start.tolist()).decompose()))
    is_sheared = np.abs(rebuilt - start)[:3, :3].max() > 1e-5 * np.abs(start[:3, :3]).max()
    reach = np.linalg.norm(start[:3, 3] - vertices.mean(axis=0))
    return bool(is_sheared or reach > np.ptp(vertices, axis=0).max())


def make_empties(motion: RigidMotion, stretch: float) -> list[bpy.types.Object]:
    """The last has the prop's matrix. If it cannot be keyed so, it hangs from a keyed pivot."""
    empty, times = new_empty(f"{motion.obj.name} Motion"), stretch * motion.times
    if not needs_pivot(motion):
        key_empty(empty, times, motion.motions @ motion.start)
        return [empty]
    centre = np.array(Matrix.Translation(motion.vertices.mean(axis=0)))
    empty.parent = new_empty(f"{motion.obj.name} Pivot")
    empty.matrix_parent_inverse = Matrix((np.linalg.inv(centre) @ motion.start).tolist())
    key_empty(empty.parent, times, motion.motions @ centre)
    return [empty.parent, empty]


def follow(obj: bpy.types.Object, empty: bpy.types.Object) -> bpy.types.Constraint:
    active, constraint = obj.constraints.active, obj.constraints.new("COPY_TRANSFORMS")
    constraint.name, constraint.target = NAME, empty
    obj.constraints.active = active or constraint
    return constraint


def attach_rigid_motion(motion: RigidMotion, scene: bpy.types.Scene, take: Take) -> None:
    obj, empties = motion.obj, make_empties(motion, take.stretch)
    record = start_record(obj, take)
    constraint = follow(obj, empties[-1])
    drive(constraint, "enabled", within(take))
    record["constraint"] = constraint.name
    for empty in empties:
        adopt(obj, empty, scene, take)
