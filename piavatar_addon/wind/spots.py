"""The artist's clicks, each of which says that a thing stays still or is a plant."""

import bpy
from mathutils import Vector

from .selection import sway_objects

SAME_SPOT = 0.25  # m: a click this near to an earlier one replaces it


def spots_of(objects: list[bpy.types.Object], kind: str) -> list[Vector]:
    """In the world, in Blender's units."""
    return [
        obj.matrix_world @ spot.location
        for obj in objects
        for spot in obj.piavatar.spots
        if spot.kind == kind
    ]


def fit_of(obj: bpy.types.Object, place: Vector) -> tuple[float, float]:
    """How far a place is outside its box, and then how large that is."""
    own, low, high = obj.matrix_world.inverted_safe() @ place, obj.bound_box[0], obj.bound_box[6]
    inside = Vector(map(min, map(max, own, low), high))
    return round((obj.matrix_world @ inside - place).length, 3), obj.dimensions.length


def add_spot(context: bpy.types.Context, place: Vector, kind: str) -> None:
    """It is kept on the selected object that is there, and so moves with that."""
    objects = sway_objects(context)
    for obj in objects:
        for index, spot in reversed(list(enumerate(obj.piavatar.spots))):
            gap = (obj.matrix_world @ spot.location - place).length
            if gap * context.scene.unit_settings.scale_length < SAME_SPOT:
                obj.piavatar.spots.remove(index)
    owner = min(objects, key=lambda obj: fit_of(obj, place))
    spot = owner.piavatar.spots.add()
    spot.location, spot.kind = owner.matrix_world.inverted_safe() @ place, kind
