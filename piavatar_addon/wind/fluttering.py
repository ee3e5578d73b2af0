"""Play the flutter of modelled leaves, with Geometry Nodes or with shape keys."""

from collections.abc import Iterator
from math import tau

import bpy
import numpy as np

from ...engine.shot import Array
from ...engine.trees.flutter import LULL, Flutter
from ..common.meshes import set_attribute
from ..common.nodes import Nodes, Socket
from .gusting import Now, new_table


def leaf_offsets(
    nodes: Nodes, now: Now, flutter: Flutter, points: bpy.types.Object, to_own: Array
) -> Socket:
    """A field on the data mesh of `points`. The (3, 3) `to_own` is from rig space."""
    set_attribute(points.data, "group", "INT", flutter.groups)
    for name, offsets in (("swing", flutter.swings), ("curl", flutter.curls)):
        set_attribute(points.data, name, "FLOAT_VECTOR", offsets @ to_own.T)
    cycles, phases = (np.c_[flutter.beats[:, n::2], flutter.beats[:, n]] for n in (0, 1))
    beats = nodes.geometry_of(new_table(f"{points.name} Beats", tau * cycles, lag=phases), "Beats")
    angles = nodes.vector("MULTIPLY_ADD", nodes.position(), now.phase, nodes.attribute("lag"))
    own, gusts, _ = nodes.split(nodes.vector("SINE", angles))
    turns = nodes.times(own, nodes.math("MULTIPLY_ADD", gusts, LULL, 1 - LULL), now.leaf_turn)
    turn = nodes.sample(beats, turns, nodes.attribute("group", "INT"), "FLOAT")
    swing = nodes.vector("MULTIPLY_ADD", nodes.attribute("curl"), turn, nodes.attribute("swing"))
    return nodes.weighted_sum((swing, turn))


def leaf_keys(flutter: Flutter, amount: float, phase: str) -> Iterator[tuple[str, Array, str]]:
    """Each shape key's name, its offsets in rig space, and its driver for that of the `phase`."""
    for group, (cycles, lag, gusts, gust_lag) in enumerate(flutter.beats):
        gust = f"{1 - LULL} + {LULL} * sin({tau * gusts:.9g} * {phase} + {gust_lag:.6f})"
        turn = f"{amount:.6f} * sin({tau * cycles:.9g} * {phase} + {lag:.6f}) * ({gust})"
        is_own = (flutter.groups == group)[:, None]
        yield f"Swing {group}", is_own * flutter.swings, turn
        yield f"Curl {group}", is_own * flutter.curls, f"pow({turn}, 2)"
