"""Gaussian splats in Blender: their attributes, and the binding that makes them follow a motion."""

from collections.abc import Callable

import bpy
import numpy as np

from ...engine.io.harmonics import turning_series
from ...engine.io.scans.scan import Splats, base_from_colours
from ...engine.shot import Array
from .meshes import get_attribute
from .nodes import Nodes, Socket

# Blender's own names, which its native splats use.
SCALE, ROTATION, BASE, HARMONIC = "scale", "rotation", "radiance:base", "radiance:sh_{}"
COLOUR, OPACITY = "Color", "opacity"  # ours, for a mesh's vertices
CARRIED = "piavatar_carried"
Mix = Callable[[int], list[tuple[int, Socket]]]  # a harmonic as a weighted sum of the old ones


def has_splats(obj: bpy.types.Object) -> bool:
    kinds = {each.name: each.data_type for each in getattr(obj.data, "attributes", ())}
    return kinds.get(SCALE) == "FLOAT_VECTOR" and kinds.get(ROTATION) == "QUATERNION"


def harmonic_count(data: bpy.types.ID) -> int:
    has = [HARMONIC.format(n) in data.attributes for n in range(15)]
    return max(count for count in (0, 3, 8, 15) if all(has[:count]))


def splats_of(data: bpy.types.ID) -> Splats:
    """Of a point cloud, or of a mesh's vertices."""
    if BASE not in data.attributes:
        colours = get_attribute(data, COLOUR, "color_srgb")[:, :3]
        base, opacities = base_from_colours(colours), get_attribute(data, OPACITY)
    elif (base := get_attribute(data, BASE)).shape[1] == 4:
        base, opacities = base[:, :3], base[:, 3]
    else:
        opacities = get_attribute(data, OPACITY)
    harmonics = np.zeros((len(base), harmonic_count(data), 3), np.float32)
    for index in range(harmonics.shape[1]):
        harmonics[:, index] = get_attribute(data, HARMONIC.format(index))
    scales, rotations = get_attribute(data, SCALE), get_attribute(data, ROTATION)
    return Splats(scales, rotations, opacities, base, harmonics)


def mix_harmonics(nodes: Nodes, geometry: Socket, count: int, mix: Mix) -> Socket:
    before, index = geometry, nodes.index()
    old = [nodes.sample(before, nodes.attribute(HARMONIC.format(n)), index) for n in range(count)]
    for row in range(count):
        terms = [(old[column], weight) for column, weight in mix(row)]
        geometry = nodes.store(geometry, HARMONIC.format(row), nodes.weighted_sum(*terms))
    return geometry


def axis_turn(nodes: Nodes, angle: Socket, axis: int, count: int) -> Mix:
    """Exact, at any angle."""
    series = turning_series(count)[axis]
    multiples = [nodes.math("MULTIPLY", angle, n) for n in (1, 2, 3)]
    waves = [1.0, *(nodes.math(wave, turn) for turn in multiples for wave in ("COSINE", "SINE"))]

    def weight(amounts: Array) -> Socket:
        total: Socket = 0.0
        for n in np.nonzero(amounts)[0]:
            total = nodes.math("MULTIPLY_ADD", waves[n], amounts[n], total)
        return total

    return lambda row: [
        (column, weight(series[:, row, column]))
        for column in np.nonzero(series[:, row].any(axis=0))[0].tolist()
    ]


def turn_harmonics(nodes: Nodes, geometry: Socket, transform: Socket, count: int) -> Socket:
    rotation = nodes.add("FunctionNodeSeparateTransform", {0: transform})["Rotation"]
    euler = nodes.add("FunctionNodeRotationToEuler", {0: rotation})[0]
    geometry, angles = nodes.store(geometry, CARRIED, euler), nodes.attribute(CARRIED)
    for axis, angle in enumerate(nodes.split(angles)):
        geometry = mix_harmonics(nodes, geometry, count, axis_turn(nodes, angle, axis, count))
    return nodes.add("GeometryNodeRemoveAttribute", {"Geometry": geometry, "Name": CARRIED})[0]


def carry_splats(nodes: Nodes, geometry: Socket, transform: Socket, harmonics: int) -> Socket:
    """Turn and stretch each splat by a field of affine maps, from whatever it is bound to.

    Positions are left to the caller, who moves every kind of point by the same field.
    """
    if harmonics:
        geometry = turn_harmonics(nodes, geometry, transform, harmonics)
    own = nodes.add(
        "FunctionNodeCombineTransform", {"Rotation": nodes.attribute(ROTATION, "QUATERNION")}
    )[0]
    moved = nodes.add("FunctionNodeSeparateTransform", {0: nodes.product(transform, own)})
    geometry = nodes.store(
        geometry, SCALE, nodes.vector("MULTIPLY", nodes.attribute(SCALE), moved["Scale"])
    )
    return nodes.store(geometry, ROTATION, moved["Rotation"], "QUATERNION")
