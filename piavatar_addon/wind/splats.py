"""Gaussian splats in Blender.

Their attributes, and the one binding that makes them follow a motion.
"""

import bpy
import numpy as np

from ...engine.harmonics import turning_rates
from .nodes import Nodes, Socket

# Blender's own names, which its native splats use.
SCALE, ROTATION, BASE, HARMONIC = "scale", "rotation", "radiance:base", "radiance:sh_{}"
CARRIED = "piavatar_carried"


def has_splats(obj: bpy.types.Object) -> bool:
    kinds = {attribute.name: attribute.data_type for attribute in obj.data.attributes}
    return kinds.get(SCALE) == "FLOAT_VECTOR" and kinds.get(ROTATION) == "QUATERNION"


def harmonic_count(obj: bpy.types.Object) -> int:
    return max(
        count
        for count in (0, 3, 8, 15)
        if all(HARMONIC.format(n) in obj.data.attributes for n in range(count))
    )


def turn_harmonics(nodes: Nodes, geometry: Socket, transform: Socket, count: int) -> Socket:
    """To first order in the angle: within 2% for a turn of 4°, and quick to play."""
    rotation = nodes.add("FunctionNodeSeparateTransform", {0: transform})["Rotation"]
    geometry = nodes.store(
        geometry, CARRIED, nodes.add("FunctionNodeRotationToEuler", {0: rotation})[0]
    )
    before, rates = geometry, turning_rates(count)
    angles, index = nodes.attribute(CARRIED), nodes.add("GeometryNodeInputIndex")[0]
    old = [nodes.sample(before, nodes.attribute(HARMONIC.format(n)), index) for n in range(count)]
    for row in range(count):
        columns = np.nonzero(rates[:, row].any(axis=0))[0]
        terms = [(old[n], nodes.vector("DOT_PRODUCT", angles, rates[:, row, n])) for n in columns]
        geometry = nodes.store(
            geometry, HARMONIC.format(row), nodes.weighted_sum((old[row], 1.0), *terms)
        )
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
