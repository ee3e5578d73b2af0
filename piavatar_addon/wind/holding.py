"""Hold the wind of one instant during a drag, so that its steps do not sum the shapes again.

The nodes take the held offsets only for the frame, place, heading and strength that those are for.
So playback during a drag, and a duplicate elsewhere, go on as before.
"""

import bpy
import numpy as np

from ...engine.shot import Array
from ..common.meshes import set_attribute
from ..common.nodes import Nodes, Socket

# Attributes of the Drags mesh. Without them, what is held is no motion, for a strength of 0.
OFFSETS, INSTANT, PLACE = "held_offsets", "held_instant", "held_place"
LIVE = "Live"  # the shape key that shows a drag among recorded ones
SAME = 1e-4  # frames, rad, m, and of the strength


def hold_wind(
    drags: bpy.types.Mesh, offsets: Array, instant: tuple[float, float, float], place: Array
) -> None:
    """The voxels' (n, 3) offsets at an instant: a frame, a heading in rig space, and a strength."""
    for name, values in ((OFFSETS, offsets), (INSTANT, instant), (PLACE, place)):
        set_attribute(drags, name, "FLOAT_VECTOR", np.broadcast_to(values, offsets.shape))


def end_live(layer: bpy.types.Object) -> None:
    """Leave only the recorded drags on the Drags mesh, even in a file that was saved in a drag."""
    mesh = layer.data
    for name in {OFFSETS, INSTANT, PLACE} & set(mesh.attributes.keys()):
        mesh.attributes.remove(mesh.attributes[name])
    if not mesh.shape_keys:
        set_attribute(mesh, "position", "FLOAT_VECTOR", np.zeros((len(mesh.vertices), 3)))
    elif key := mesh.shape_keys.key_blocks.get(LIVE):
        layer.shape_key_remove(key)
    mesh.update_tag()


def held_or(
    nodes: Nodes, summed: Socket, drags: Socket, index: Socket, instant: Socket, place: Socket
) -> Socket:
    """A field on the voxels, whose own `index` is given."""
    misses = (
        nodes.add(
            "ShaderNodeVectorMath",
            {0: nodes.sample(drags, nodes.attribute(name), 0), 1: now},
            operation="DISTANCE",
        )["Value"]
        for name, now in ((INSTANT, instant), (PLACE, place))
    )
    inputs = {
        "Switch": nodes.math("LESS_THAN", nodes.math("MAXIMUM", *misses), SAME),
        "False": summed,
        "True": nodes.sample(drags, nodes.attribute(OFFSETS), index),
    }
    return nodes.add("GeometryNodeSwitch", inputs, input_type="VECTOR")[0]
