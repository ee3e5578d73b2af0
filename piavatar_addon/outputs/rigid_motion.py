"""A rigid prop follows a keyed empty, so its mesh and its own keys are left alone."""

import bpy
import numpy as np
from mathutils import Matrix

from ...engine.geometry import without_sign_flips
from ...engine.shot import Array
from ..bake_record import NAME, Take, adopt, start_record
from .curves import drive, new_curve, set_keys, within


def attach_rigid_motion(
    obj: bpy.types.Object, scene: bpy.types.Scene, take: Take, times: Array, worlds: Array
) -> None:
    """`worlds` is (rows, 4, 4), the prop's world matrix at each of `times`, in frames."""
    empty = bpy.data.objects.new(f"{obj.name} Motion", None)
    empty.rotation_mode = "QUATERNION"
    empty.empty_display_size = 0.0
    empty.hide_select = True
    parts = [Matrix(world.tolist()).decompose() for world in worlds]
    empty.location, empty.rotation_quaternion, empty.scale = parts[0]
    locations, rotations = (np.array([part[n] for part in parts]) for n in range(2))
    rotations = without_sign_flips(rotations)
    for path, values in (("location", locations), ("rotation_quaternion", rotations)):
        for index, column in enumerate(values.T):
            set_keys(new_curve(empty, path, index), times, column)

    record = start_record(obj, take)
    constraint = obj.constraints.new("COPY_TRANSFORMS")
    constraint.name, constraint.target = NAME, empty
    drive(constraint, "enabled", within(take.frames))
    record["constraint"] = constraint.name
    adopt(obj, empty, scene, take)
