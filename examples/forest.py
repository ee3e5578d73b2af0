"""A tree that Geometry Nodes scatter over rolling ground."""

import bpy
import numpy as np

from ..piavatar_addon.common.nodes import Nodes
from .paint import paint
from .staging import add_quads
from .tree import build_tree

HILLS = 0.15  # of the distance between trees
FRAMES, SPEEDS = 240, {1: 1.0, 150: 22.0}  # m/s at these frames


def scatter(tree: list[bpy.types.Object], count: int, apart: float) -> bpy.types.Object:
    """About `count` copies, `apart` m from each other. Returns the ground, which is selected."""
    source = bpy.data.collections.new("Tree")
    for obj in tree:
        obj.users_collection[0].objects.unlink(obj)
        source.objects.link(obj)
    side, rng = int(np.ceil(count**0.5)) + 2, np.random.default_rng(0)
    rows, columns = np.indices((side, side)).reshape(2, -1)
    x, y = np.array([columns, rows]) - (side - 1) / 2 + rng.uniform(-0.3, 0.3, (2, side**2))
    is_rim = (np.minimum(rows, columns) == 0) | (np.maximum(rows, columns) == side - 1)
    places = apart * np.c_[x, y, HILLS * (np.sin(0.7 * x) + np.cos(0.9 * y))]
    places[is_rim, :2] *= 20
    firsts = np.nonzero(np.maximum(rows, columns) < side - 1)[0]
    ground = add_quads("Ground", places, firsts[:, None] + (0, 1, side + 1, side))
    paint(ground, (0.12, 0.16, 0.05), roughness=1.0)
    ground.vertex_groups.new(name="Trees").add(
        np.nonzero(~is_rim)[0][:count].tolist(), 1, "REPLACE"
    )

    nodes, (geometry,) = Nodes.new_group("Scatter")
    randoms = (nodes.add("FunctionNodeRandomValue", {"Seed": seed}) for seed in range(2))
    turn, size = (next(each for each in outputs if each.enabled) for outputs in randoms)
    inputs = {
        "Points": geometry,
        "Selection": nodes.attribute("Trees", "FLOAT"),
        "Instance": nodes.add("GeometryNodeCollectionInfo", {"Collection": source})[0],
        "Rotation": nodes.combine(0.0, 0.0, nodes.times(turn, 2 * np.pi)),
        "Scale": nodes.math("MULTIPLY_ADD", size, 0.5, 0.75),
    }
    trees = nodes.add("GeometryNodeInstanceOnPoints", inputs)[0]
    ground.modifiers.new("Scatter", "NODES").node_group = nodes.finish(nodes.join(geometry, trees))
    ground.select_set(True)
    bpy.context.view_layer.objects.active = ground
    return ground


def build_forest() -> None:
    settings = scatter(build_tree(), 49, apart=6.0).piavatar
    bpy.context.scene.frame_end = FRAMES
    for frame, speed in reversed(SPEEDS.items()):
        settings.wind_speed = speed
        settings.keyframe_insert("wind_speed", frame=frame)
