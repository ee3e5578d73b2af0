"""Geometry Nodes that put a stand's variants in their places, and shear them with the gusts."""

from collections.abc import Sequence

import bpy
import numpy as np

from ....engine.shot import Array
from ....engine.trees.stands import bending_of
from ....engine.trees.wind_bake import WindBake
from ...common.nodes import Nodes, Socket
from ..gusting import Now, phase_angle, weather_now, weather_table
from ..playback import wind_group
from .scatters import Placed

# Attributes of a forest's points, which are at the roots.
STAND, VARIANT, MATRIX, YAW = "stand", "variant", "matrix", "yaw"
PLACE = "place"  # m from the plant that was baked


def at_speed(nodes: Nodes, now: Now, speeds: Array, values: Array) -> Socket:
    """By linear interpolation, from 0 in a calm."""
    total: Socket = 0.0
    knots, rises = np.r_[0, speeds], np.diff(values, prepend=0)
    for low, high, rise in zip(knots, knots[1:], rises, strict=False):
        inputs = {0: now.speed, 1: low, 2: high, 3: 0.0, 4: rise}
        total = nodes.math("ADD", total, nodes.add("ShaderNodeMapRange", inputs)[0])
    return total


def shears(nodes: Nodes, bake: WindBake, name: str) -> Socket:
    """A field on the points: how far each plant goes sideways, for each unit of its height."""
    bending, fronts, speeds = bending_of(bake), bake.fronts, bake.response.speeds
    now, place = weather_now(nodes, bake, weather_table(name, bake)), nodes.attribute(PLACE)
    terms = []
    for n in np.nonzero(fronts.is_slow)[0]:
        numbers = (float(bake.cycles[n]), fronts.spreads[n], fronts.waves[n], fronts.scatters[n])
        angle, sway = phase_angle(nodes, now, place, *numbers), np.r_[bending.sways[n], 0]
        terms += [(sway.real, nodes.math("COSINE", angle)), (-sway.imag, nodes.math("SINE", angle))]
    gain = nodes.times(at_speed(nodes, now, speeds, 2 * bending.gains), now.gustiness)
    # The variant leans a little off the wind, by what is left of the plant's turn.
    lean, yaw = at_speed(nodes, now, speeds, bending.leans), nodes.attribute(YAW, "FLOAT")
    leaning = nodes.combine(nodes.math("COSINE", yaw), nodes.math("SINE", yaw), 0.0)
    shear = nodes.weighted_sum(
        (nodes.weighted_sum(*terms), gain), (nodes.vector("SUBTRACT", (1, 0, 0), leaning), lean)
    )
    inputs = {"Vector": shear, "Angle": now.heading}
    return nodes.add("ShaderNodeVectorRotate", inputs, rotation_type="Z_AXIS")[0]


def variant_geometry(nodes: Nodes, pieces: Placed) -> Socket:
    shown = [
        nodes.add("GeometryNodeObjectInfo", {"Object": obj, "As Instance": True})["Geometry"]
        for obj, _ in pieces
    ]
    if len(pieces) == 1:
        return shown[0]
    placed = [
        nodes.with_transform(geometry, nodes.matrix(matrix[:3].T))
        for geometry, (_, matrix) in zip(shown, pieces, strict=True)
    ]
    return nodes.add("GeometryNodeGeometryToInstance", {0: nodes.join(*placed)})[0]


def forest_nodes(
    name: str, stands: Sequence[tuple[list[Placed], WindBake | None]]
) -> bpy.types.NodeTree:
    """For each stand's variants, and its bake if it is a plant."""
    nodes, (points, strength) = wind_group(f"{name} Forest")
    shown = []
    for number, (variants, bake) in enumerate(stands):
        matrix = nodes.attribute(MATRIX, "FLOAT4X4")
        if bake:
            shear = nodes.weighted_sum((shears(nodes, bake, name), strength))
            level = nodes.math("MULTIPLY", nodes.split(nodes.position())[2], -1)
            columns = nodes.vector("ADD", shear, (0, 0, 1)), nodes.weighted_sum((shear, level))
            sheared = nodes.matrix([(1, 0, 0), (0, 1, 0), *map(nodes.split, columns)])
            matrix = nodes.product(sheared, matrix)
        stand, instances = nodes.attribute(STAND, "INT"), []
        for variant, pieces in enumerate(variants):
            is_own = nodes.times(
                nodes.math("COMPARE", stand, number, 0.1),
                nodes.math("COMPARE", nodes.attribute(VARIANT, "INT"), variant, 0.1),
            )
            inputs = {"Points": points, "Selection": is_own}
            inputs["Instance"] = variant_geometry(nodes, pieces)
            instances.append(nodes.add("GeometryNodeInstanceOnPoints", inputs)[0])
        shown.append(nodes.with_transform(nodes.join(*instances), matrix))
    return nodes.finish(nodes.join(*shown))


def without_instances(name: str) -> bpy.types.NodeTree:
    nodes, (geometry,) = Nodes.new_group(f"{name} Ground")
    return nodes.finish(
        nodes.add("GeometryNodeDeleteGeometry", {0: geometry}, domain="INSTANCE")[0]
    )
