"""A tree's wind as arrays: what its Geometry Nodes play, for whatever else needs that."""

from collections.abc import Callable

import bpy
import numpy as np

from ...engine.shot import Array
from ...engine.trees.wind_bake import WindBake
from ..bakes.influence import strength_input
from ..bakes.record import modifier_of
from ..common.meshes import matrix_of
from ..common.timeline import stretch_of
from .data_meshes import data_mesh, load_bake, wind_nodes_of


def stance_of(obj: bpy.types.Object, scene: bpy.types.Scene, bake: WindBake) -> tuple[Array, Array]:
    """As `WindBake.offsets` takes them: its turn from the world to rig space, and its place."""
    group = wind_nodes_of(obj)
    to_rig = np.reshape(group["to_rig"], (4, 4)) @ np.linalg.inv(matrix_of(obj.matrix_world))
    root = bake.rig.stance.root_in(to_rig)
    return to_rig[:3, :3], scene.unit_settings.scale_length * (root - group.get("home", root))


def strength_of(obj: bpy.types.Object) -> float:
    holder, name = strength_input(modifier_of(obj))
    return float(holder.path_resolve(name))


def played_wind(obj: bpy.types.Object, scene: bpy.types.Scene) -> Callable[[float], Array]:
    """From a frame of the scene to (n, 3) offsets of the voxels in rig space, m.

    It is for the object as it stands now, and leaves out drags and the flutter of single leaves.
    """
    bake = load_bake(obj.name, data_mesh(obj, "Voxels"))
    stance, strength, stretch = stance_of(obj, scene, bake), strength_of(obj), stretch_of(scene)
    return lambda frame: strength * bake.offsets(frame * stretch, *stance)
