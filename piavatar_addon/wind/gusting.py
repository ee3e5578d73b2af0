"""Geometry Nodes for the weather now, and for how much it moves each of a response's shapes.

They do what `WindBake.offsets` does, on small meshes whose points are the rows of tables.
"""

from dataclasses import dataclass
from math import pi, tau

import bpy
import numpy as np

from ...engine.shot import Array
from ...engine.trees import tuning
from ...engine.trees.response import LAGS, ORDERS
from ...engine.trees.wind_bake import WindBake
from ..common.meshes import new_points, set_attribute
from ..common.nodes import Nodes, Socket

FAR = 1e9  # m/s


@dataclass
class Tables:
    weather: bpy.types.Object  # a point for each frame
    rows: bpy.types.Object  # for each row of the response, at each speed and harmonic
    amounts: bpy.types.Object  # for each of those, and each three shapes


@dataclass
class Now:
    """Sockets."""

    phase: Socket  # of the loop, from 0 to 1
    speed: Socket  # m/s
    heading: Socket  # rad
    gustiness: Socket
    flutter: Socket
    leaf_turn: Socket

    def direction(self, nodes: Nodes) -> Socket:
        return nodes.combine(*(nodes.math(wave, self.heading) for wave in ("COSINE", "SINE")), 0.0)


def new_table(name: str, positions: Array, **columns: Array) -> bpy.types.Object:
    table = new_points(name, positions)
    for label, values in columns.items():
        kind = "FLOAT_VECTOR" if values.ndim > 1 else "INT" if values.dtype.kind == "i" else "FLOAT"
        set_attribute(table.data, label, kind, values)
    return table


def weather_table(name: str, bake: WindBake) -> bpy.types.Object:
    columns = bake.weather.columns
    return new_table(f".{name} Weather", columns[:3].T, leaves=columns[[3, 4, 4]].T)


def make_tables(name: str, bake: WindBake) -> Tables:
    table, fronts, count = bake.response.table, bake.fronts, len(bake.cycles)
    speed, term, row = np.indices(table.shape[:3]).reshape(3, -1)
    knots = np.r_[0, bake.response.speeds, FAR]
    fastest = np.arange(count - tuning.FLUTTER_BINS, count)
    bins = np.r_[0, np.repeat(np.r_[np.arange(count), fastest], 2)][row]
    is_wave, is_flutter = row > 0, row > 2 * count
    gains = np.c_[~is_wave, is_wave & ~is_flutter, is_flutter & (bins >= 0)]
    bins = bins.clip(0)
    beats = np.c_[bake.cycles[bins], fronts.spreads[bins], pi / 2 * (row % 2 == 0)]
    rows = new_table(
        f".{name} Rows",
        knots[speed[:, None] + np.arange(3)],
        gains=gains,
        beat=is_wave[:, None] * beats,
        wave=is_wave[:, None] * fronts.waves[bins],
        scatter=fronts.scatters[bins],
        term=np.c_[ORDERS[term], LAGS[term], gains[:, 1] & fronts.is_slow[bins]],
    )
    threes = np.pad(table.reshape(len(row), -1), ((0, 0), (0, -table.shape[-1] % 3)))
    numbers, groups = np.indices((len(row), threes.shape[1] // 3)).reshape(2, -1)
    amounts = new_table(f".{name} Amounts", threes.reshape(-1, 3), row=numbers, group=groups)
    return Tables(weather_table(name, bake), rows, amounts)


def weather_now(nodes: Nodes, bake: WindBake, table: bpy.types.Object) -> Now:
    weather, loop = bake.weather, bake.timing.loop_frames
    frame = nodes.add("GeometryNodeInputSceneTime")["Frame"]
    within = nodes.math("FLOORED_MODULO", nodes.math("SUBTRACT", frame, weather.first), loop)
    place = nodes.math("MULTIPLY_ADD", frame, 1 / weather.stretch, -weather.first)
    before, share = nodes.math("FLOOR", place), nodes.math("FRACT", place)
    ends = ((before, nodes.math("SUBTRACT", 1, share)), (nodes.math("ADD", before, 1), share))
    frames = nodes.geometry_of(table, "Weather")
    air, leaves = (
        nodes.split(
            nodes.weighted_sum(*((nodes.sample(frames, own, n, clamp=True), w) for n, w in ends))
        )
        for own in (nodes.position(), nodes.attribute("leaves"))
    )
    return Now(nodes.math("DIVIDE", within, loop), *air, *leaves[:2])


def phase_angle(
    nodes: Nodes, now: Now, place: Socket, cycles: Socket, spread: Socket, *vectors: Socket
) -> Socket:
    """rad, of one bin at a place: see `Fronts`, whose wave and scatter are the `vectors`."""
    behind, scattered = (nodes.vector("DOT_PRODUCT", each, place) for each in vectors)
    turns = nodes.math("SUBTRACT", nodes.math("MULTIPLY", cycles, now.phase), behind)
    turns = nodes.math("MULTIPLY_ADD", nodes.math("SINE", scattered), spread, turns)
    return nodes.math("MULTIPLY", turns, tau)


def row_weights(
    nodes: Nodes, now: Now, heading: Socket, place: Socket, in_forest: Socket
) -> Socket:
    """A field on the rows. A forest sways each instance as a whole, so it takes no slow bins."""
    slower, own, faster = nodes.split(nodes.position())
    rising, falling = (
        nodes.add("ShaderNodeMapRange", {0: now.speed, 1: low, 2: high, 3: start, 4: 1 - start})[0]
        for low, high, start in ((slower, own, 0.0), (own, faster, 1.0))
    )
    order, turn, is_slow = nodes.split(nodes.attribute("term"))
    cycles, spread, lag = nodes.split(nodes.attribute("beat"))
    vectors = [nodes.attribute(name) for name in ("wave", "scatter")]
    angle = phase_angle(nodes, now, place, cycles, spread, *vectors)
    gains = nodes.combine(1.0, *(nodes.math("ADD", x, x) for x in (now.gustiness, now.flutter)))
    return nodes.times(
        nodes.math("MINIMUM", rising, falling),
        nodes.math("COSINE", nodes.math("SUBTRACT", nodes.times(order, heading), turn)),
        nodes.math("COSINE", nodes.math("SUBTRACT", angle, lag)),
        nodes.vector("DOT_PRODUCT", nodes.attribute("gains"), gains),
        nodes.math("SUBTRACT", 1, nodes.times(is_slow, in_forest)),
    )


def shape_amounts(nodes: Nodes, tables: Tables, weights: Socket, count: int) -> list[Socket]:
    """Of `count` shapes, for a field of `weights` on the rows."""
    rows = nodes.geometry_of(tables.rows, "Rows")
    weight = nodes.sample(rows, weights, nodes.attribute("row", "INT"), "FLOAT")
    inputs = {0: nodes.weighted_sum((nodes.position(), weight)), 1: nodes.attribute("group", "INT")}
    totals = nodes.add("GeometryNodeAccumulateField", inputs, data_type="FLOAT_VECTOR")["Total"]
    summed = nodes.placed(nodes.geometry_of(tables.amounts, "Amounts"), totals)
    threes = [nodes.sample(summed, nodes.position(), n) for n in range(-(-count // 3))]
    return [amount for three in threes for amount in nodes.split(three)][:count]
