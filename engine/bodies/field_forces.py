"""The force of a field at a point, by the laws that Blender's rigid bodies follow."""

import warp as wp

from ..force_field import FALLOFFS, KINDS, SHAPES, SIDES

WIND, FORCE, VORTEX, DRAG, TURBULENCE = range(len(KINDS))
POINT, PLANE, LINE = range(len(SHAPES))
SPHERE, TUBE, CONE = range(len(FALLOFFS))
BOTH, POSITIVE, NEGATIVE = range(len(SIDES))
NEAREST = 0.01  # units: an inverse square grows no further inside this
OCTAVES, EDDY_GAIN = 3, 0.8  # the second makes Warp's noise as strong as Blender's


@wp.struct
class Effector:
    """A field at one instant. `ForceField` explains its members."""

    kind: int
    shape: int
    falloff: int
    side: int
    is_inverse_square: int
    is_global: int
    unit: float
    scale: float
    origin: wp.vec3
    axis: wp.vec3
    weight: float
    strength: float
    flow: float
    size: float
    along: wp.vec3
    radial: wp.vec3


@wp.func
def between(start: Effector, end: Effector, share: float) -> Effector:
    """A frame's motion and strength. Its other settings are those that it starts with."""
    field = Effector()
    field = start
    field.origin = wp.lerp(start.origin, end.origin, share)
    field.axis = wp.normalize(wp.lerp(start.axis, end.axis, share))
    field.strength = wp.lerp(start.strength, end.strength, share)
    field.flow = wp.lerp(start.flow, end.flow, share)
    return field


@wp.func
def fading(distance: float, falloff: wp.vec3) -> float:
    if distance > falloff[1]:
        return 0.0
    return wp.pow(1.0 + wp.max(distance - falloff[0], 0.0), -falloff[2])


@wp.func
def from_shape(field: Effector, lever: wp.vec3) -> wp.vec3:
    """To a point, from the nearest one of the field's shape. A vortex has no plane."""
    height = field.axis * wp.dot(lever, field.axis)
    if field.shape == POINT:
        return lever
    if field.shape == LINE or field.kind == VORTEX:
        return lever - height
    return height


@wp.func
def share_at(field: Effector, lever: wp.vec3) -> float:
    """Of its full effect, at that place from its origin, in units."""
    height = wp.dot(lever, field.axis)
    if (field.side == POSITIVE and height < 0.0) or (field.side == NEGATIVE and height > 0.0):
        return 0.0
    if field.falloff == SPHERE:
        return field.weight * fading(wp.length(from_shape(field, lever)), field.along)
    aside = wp.length(lever - height * field.axis)
    if field.falloff == CONE:
        aside = wp.degrees(wp.atan2(aside, height))
    return field.weight * fading(wp.abs(height), field.along) * fading(aside, field.radial)


@wp.func
def eddies(place: wp.vec3) -> wp.vec3:
    total = wp.vec3()
    for octave in range(OCTAVES):
        fineness = float(1 << octave)
        for k in range(3):
            total[k] += wp.noise(wp.rand_init(k), fineness * place) / fineness
    return EDDY_GAIN * total


@wp.func
def force_at(field: Effector, point: wp.vec3, speed: float) -> tuple[wp.vec3, float]:
    """On a prop there: the force if it were still, N, and its drag at that speed, N s/m."""
    lever = (point - field.origin) / field.unit
    share, away = share_at(field, lever), from_shape(field, lever)
    strength, way, drag = share * field.strength, wp.vec3(), share * field.flow
    if share == 0.0:
        return way, 0.0
    if field.kind == WIND:
        way = field.axis
    elif field.kind == FORCE:
        way = wp.normalize(away)
        if field.is_inverse_square:
            way /= wp.max(wp.length_sq(away), NEAREST * NEAREST)
    elif field.kind == TURBULENCE:
        place = wp.where(field.is_global != 0, point / field.unit, lever + field.axis)
        way = eddies(place / wp.where(field.size > 0.0, field.size, 1.0))
    elif field.kind == DRAG:
        drag += strength * speed
    elif field.shape == POINT:
        way = wp.normalize(wp.cross(field.axis, away)) * wp.length(away)
    else:  # a whirlpool, which also draws things in and carries them round
        way = wp.cross(field.axis, lever)
        way += strength * wp.cross(field.axis, way)
        drag += 1.0
    return field.scale * strength * way, drag
