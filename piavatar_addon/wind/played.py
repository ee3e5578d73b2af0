"""A tree's wind as arrays: what its Geometry Nodes play, for whatever else needs that."""

from collections.abc import Callable

import bpy
import numpy as np

from ...engine.shot import Array
from ..bakes.influence import strength_input
from ..bakes.record import modifier_of
from ..common.meshes import matrix_of
from ..common.timeline import stretch_of
from .data_meshes import data_mesh, load_bake, wind_nodes_of


def played_wind(obj: bpy.types.Object, scene: bpy.types.Scene) -> Callable[[float], Array]:
    """From a frame of the scene to (n, 3) offsets of the voxels in rig space, m.

    It is for the object as it stands now, and leaves out drags and the flutter of single leaves.
    """
    group, bake = wind_nodes_of(obj), load_bake(obj.name, data_mesh(obj, "Voxels"))
    to_rig = np.reshape(group["to_rig"], (4, 4)) @ np.linalg.inv(matrix_of(obj.matrix_world))
    root = bake.rig.stance.root_in(to_rig)
    place = scene.unit_settings.scale_length * (root - group.get("home", root))
    holder, name = strength_input(modifier_of(obj))
    strength, stretch = holder.path_resolve(name), stretch_of(scene)
    return lambda frame: strength * bake.offsets(frame * stretch, to_rig[:3, :3], place)
