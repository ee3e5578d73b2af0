"""Read a tree with baked wind as a body of a shot."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np

from ...engine.errors import BakeError
from ...engine.geometry.vectors import transformed
from ...engine.io.array_files import FrameFile
from ...engine.shot import Array, TreeBody
from ...engine.trees.bends import node_means, tree_body
from ...engine.trees.rigging import TreeRig
from ..bakes import fingerprints
from ..bakes.evaluation import Evaluator
from ..bakes.influence import influence_of
from ..bakes.record import nodes_of, record_of
from ..bakes.staleness import Inputs
from ..common.fcurves import keys_on
from ..common.meshes import get_attribute, local_positions, matrix_of, values_of
from ..common.timeline import probe_frames, stretch_of
from .contact_layers import stands_as
from .contact_trees import marked_trees, rig_to_world
from .data_meshes import CELL, data_mesh, load_bake, wind_nodes_of
from .played import played_wind


@dataclass
class ReadTree:
    body: TreeBody
    rig: TreeRig
    wind_id: str  # of the bake that it was read from


def require_still(evaluator: Evaluator, trees: list[list[bpy.types.Object]]) -> None:
    """And go to the first frame."""
    places = {obj: np.ravel(obj.matrix_world).tolist() for pieces in trees for obj in pieces}
    for frame in probe_frames(evaluator.scene) if trees else ():
        evaluator.go_to(frame)
        for obj, place in places.items():
            if not stands_as(obj, place):
                raise BakeError(
                    f"'{obj.name}' moves during the shot, and a tree must stand still: "
                    "take away its animation, or its Tree role"
                )


def points_of(obj: bpy.types.Object) -> tuple[Array, Array]:
    """(N, 3) in rig space, and each one's cell. None, if it has been edited since its wind."""
    bound = data_mesh(obj, "Points").data
    points, cells = local_positions(bound), get_attribute(bound, CELL)
    if not points.any():  # they are kept only where modifiers make them
        points = local_positions(obj.data)
    count = len(cells) * (len(points) == len(cells))
    to_rig = np.reshape(wind_nodes_of(obj)["to_rig"], (4, 4))
    return transformed(to_rig, points[:count]), cells[:count]


def played_drags(obj: bpy.types.Object, scene: bpy.types.Scene) -> Callable[[float], Array | float]:
    """The voxels' (n, 3) offsets in rig space that recorded drags add at a frame."""
    keys, stretch = data_mesh(obj, "Drags").data.shape_keys, stretch_of(scene)
    drags = [
        (curve, values_of(key.points, "co", 3))
        for key in (keys.key_blocks[1:] if keys else ())
        for curve in keys_on(key, "value")
    ]
    return lambda frame: sum(
        weight * shape for curve, shape in drags if (weight := curve.evaluate(stretch * frame))
    )


def read_tree_body(
    pieces: list[bpy.types.Object], scene: bpy.types.Scene, frames: range, space: Array, file: Path
) -> Generator[float, None, ReadTree]:
    """`space` is (4, 4), from Blender's world to the shot's. Its wind goes to the `file`."""
    obj = pieces[0]
    bake = load_bake(obj.name, data_mesh(obj, "Voxels"))
    blowing, dragging = played_wind(obj, scene), played_drags(obj, scene)
    to_nodes = node_means(bake.rig)
    wind = FrameFile(file, len(frames), to_nodes.shape[0])
    for done, frame in enumerate(frames, start=1):
        wind.append(to_nodes @ (blowing(frame) + dragging(frame)))
        yield done / len(frames)
    points, cells = map(np.concatenate, zip(*map(points_of, pieces), strict=True))
    to_world = space @ matrix_of(rig_to_world(obj))
    body = tree_body(obj.name, bake, to_world, points, cells, wind)  # type: ignore[arg-type]
    return ReadTree(replace(body, friction=obj.piavatar.friction), bake.rig, record_of(obj)["id"])


def wind_digest(obj: bpy.types.Object) -> str:
    """Of its bake, its strength and its drags."""
    if not (nodes_of(obj) and (influence := influence_of(obj))):
        return ""
    curves = [values_of(curve.keyframe_points, "co", 2) for curve in keys_on(*influence)]
    strength = curves or [influence[0].path_resolve(influence[1])]
    drags = fingerprints.Animated(data_mesh(obj, "Drags").data.shape_keys).items
    return fingerprints.digest([record_of(obj)["id"], *strength, *drags])


def trees_inputs(scene: bpy.types.Scene) -> Inputs:
    """What a shot's bake depends on, of each of its trees."""

    def inputs_of(obj: bpy.types.Object) -> dict[str, str]:
        movers = fingerprints.movers_of([obj])
        motions = sorted(fingerprints.digest(fingerprints.motion_of(each)) for each in movers)
        return {
            "motion": fingerprints.digest(motions),
            "settings": fingerprints.digest(["TREE", *fingerprints.settings_of(obj, ["friction"])]),
            "wind": wind_digest(obj),
        }

    return {pieces[0].name: inputs_of(pieces[0]) for pieces in marked_trees(scene)}
