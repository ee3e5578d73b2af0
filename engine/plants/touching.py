"""Find the bodies that a plant's probes touch, and push those back."""

import warp as wp

from ..articulation.arrays import KEYED
from ..bodies import response, whole
from ..bodies.arrays import Bodies
from ..bodies.surface import skin_normal
from ..collision.arrays import Collision, Touch
from ..collision.contact_generation import target_surface
from ..collision.queries import Nearest, approach, nearest_on
from ..contact.laws import least_speed
from ..contact.tuning import IMPACT_SUBSTEPS, SLOWEST_IMPACT
from . import tuning
from .arrays import Probe, Push, Spot

NO_BODY = -1
FACING = 0.5  # a cosine: a probe that is less squarely behind a face is only beside its edge


@wp.struct
class Visitor:
    """A body that is near a plant in this frame."""

    body: int
    low: wp.vec3  # a box that it stays in, m
    high: wp.vec3
    boxes: wp.vec2i  # its range of those of its links
    nodes: wp.vec2i  # its range of the grid's
    mass: float  # kg
    is_still: int  # throughout the shot


@wp.struct
class Box:
    low: wp.vec3  # m
    high: wp.vec3
    speed: float  # of what is in it, m/s


@wp.struct
class Brush:
    """What a probe remembers of a body that it is near."""

    touch: Touch
    impulse: wp.vec3  # of the last step, N s
    is_let_go: int  # it went through a hard surface, and is free until it is clear of the body


@wp.struct
class Meeting:
    """A plant and its visitors, in one step."""

    probes: wp.array[Probe]
    spots: wp.array[Spot]
    brushes: wp.array2d[Brush]  # (probes, slots)
    visitors: wp.array[Visitor]
    boxes: wp.array[Box]
    drifts: wp.array[wp.vec3]  # (visitors,) the mean velocity of a soft one, m/s
    pushes: wp.array[Push]
    count: wp.array[int]  # of those
    friction: float
    dt: float  # s


@wp.func
def is_near(low: wp.vec3, high: wp.vec3, point: wp.vec3, reach: float) -> bool:
    return wp.max(wp.max(low - point, point - high)) < reach


@wp.func(inline=True)
def speed_near(meeting: Meeting, visitor: Visitor, point: wp.vec3, reach: float) -> float:
    """Of the fastest of its links that can come so near, m/s; negative if none can."""
    speed = float(-1.0)
    if is_near(visitor.low, visitor.high, point, reach):
        for index in range(visitor.boxes[0], visitor.boxes[1]):
            box = meeting.boxes[index]
            if is_near(box.low, box.high, point, reach):
                speed = wp.max(speed, box.speed)
    return speed


@wp.func(inline=True)
def slot_for(meeting: Meeting, probe: int, body: int) -> int:
    """The one that it has, or else one that is free, or else -1."""
    slot = int(-1)
    for each in range(tuning.SLOTS):
        target = meeting.brushes[probe, each].touch.target
        if target == body:
            return each
        if target == NO_BODY and slot < 0:
            slot = each
    return slot


@wp.func(inline=True)
def meet(
    bodies: Bodies, collision: Collision, touch: Touch, body: int, position: wp.vec3, reach: float
) -> tuple[Nearest, float, wp.vec3]:
    """The nearest of a body's surface, how far outside that a point is, m, and the way out.

    Flesh knows its inside, so a twig that sinks into a limb slips out on the nearer side. Anything
    else may be a sheet, and a probe keeps to the side that it came from.
    """
    nearest, gap, normal = Nearest(), float(0.0), wp.vec3()
    if touch.target == body and not bodies.traits[body].has_flesh:
        nearest, gap, normal = approach(bodies, collision, touch, position, tuning.GIVE, reach)
    else:
        nearest = nearest_on(bodies, collision, body, position, reach)
        gap = wp.length(position - nearest.position)
        normal = wp.where(gap > 1e-6, (position - nearest.position) / gap, nearest.face_normal)
        if nearest.found and bodies.traits[body].has_flesh:
            is_thick = bodies.samples[nearest.sample].thickness > 0.0
            if is_thick and wp.dot(normal, skin_normal(bodies, nearest.sample)) < -FACING:
                gap, normal = -gap, -normal
    return nearest, gap, normal


@wp.func(inline=True)
def push_from(bodies: Bodies, meeting: Meeting, number: int, nearest: Nearest) -> Push:
    """With the visitor's velocity there as its target. Its link takes the load, or all of it."""
    body, push = meeting.visitors[number].body, Push()
    surface = target_surface(bodies, body, nearest)
    push.point = surface.point
    push.point.sample = -1
    push.target = surface.travel / bodies.clock[0].dt
    push.friction = tuning.SLIPPERINESS * wp.sqrt(meeting.friction * bodies.traits[body].friction)
    if bodies.traits[body].is_soft:
        push.target += meeting.drifts[number]
        push.mobility = wp.identity(3, float) / meeting.visitors[number].mass
    else:
        push.target += response.point_velocity(bodies, push.point)
        push.mobility = response.inverse_mass(bodies, push.point, 0.0)
    return push


@wp.func
def brush_now(
    probe: Probe, before: Touch, body: int, nearest: Nearest, gap: float, normal: wp.vec3
) -> Brush:
    brush = Brush()
    brush.touch.target = body
    brush.touch.face = nearest.face
    brush.touch.place = nearest.place
    brush.touch.normal = normal
    brush.touch.gap = gap
    brush.is_let_go = int(gap < -tuning.DEEPEST)
    if probe.is_wood:  # which is strong enough to fling a body that it began in
        depth = wp.max(probe.radius - gap, 0.0)
        brush.touch.slack = wp.where(before.target == body, wp.min(before.slack, depth), depth)
    return brush


@wp.func(inline=True)
def brush_past(
    bodies: Bodies, collision: Collision, meeting: Meeting, index: int, number: int, slot: int
) -> bool:
    """Add the contact of a probe and a visitor. Returns whether they are near each other."""
    probe, spot, visitor = meeting.probes[index], meeting.spots[index], meeting.visitors[number]
    body, dt = visitor.body, meeting.dt
    brush = meeting.brushes[index, slot]
    reach = probe.radius + dt * spot.speed + tuning.GIVE
    if brush.touch.target == body:
        reach += wp.max(-brush.touch.gap, 0.0)
    else:
        brush = Brush()
        brush.touch.target = NO_BODY
    speed = speed_near(meeting, visitor, spot.position, reach)
    if speed < 0.0 or brush.is_let_go:
        return speed >= 0.0
    reach += dt * speed
    nearest, gap, normal = meet(bodies, collision, brush.touch, body, spot.position, reach)
    if not nearest.found or (gap < -tuning.DEEPEST and bodies.traits[body].has_flesh):
        return False
    push = push_from(bodies, meeting, number, nearest)
    push.probe = index
    push.slot = slot
    push.normal = normal
    push.impulse = brush.impulse
    push.target -= spot.wind
    push.rebound = brush.touch.impact_speed
    brush = brush_now(probe, brush.touch, body, nearest, gap, normal)
    meeting.brushes[index, slot] = brush
    gap += brush.touch.slack - probe.radius
    if visitor.is_still:  # the wind was baked without it, so only the departure meets it
        gap = wp.max(gap, wp.dot(spot.departure, normal))
        push.target = wp.vec3()
    if probe.is_wood and gap < dt * wp.dot(push.target, normal):
        push.closing = wp.dot(push.target, normal)
    parting = wp.min(least_speed(gap, dt), tuning.RECOVERY_SPEED)
    push.target += normal * wp.where(push.rebound > 0.0, wp.max(parting, push.rebound), parting)
    if not brush.is_let_go:
        meeting.pushes[wp.atomic_add(meeting.count, 0, 1)] = push
    return True


@wp.func(inline=True)
def is_ready(bodies: Bodies, body: int) -> bool:
    """Before its first substep, a link knows neither its velocity nor how it answers a push."""
    is_keyed = bodies.skeletons.models[body].motion == KEYED
    return is_keyed or bodies.skeletons.statuses[body].has_history != 0


@wp.kernel
def measure_drifts(bodies: Bodies, meeting: Meeting) -> None:
    visitor = meeting.visitors[wp.tid()]
    if bodies.traits[visitor.body].is_soft:
        meeting.drifts[wp.tid()] = whole.mean_velocity(bodies, visitor.nodes)


@wp.kernel
def find_pushes(bodies: Bodies, collision: Collision, meeting: Meeting) -> None:
    index, kept = wp.tid(), int(0)
    for number in range(meeting.visitors.shape[0]):
        body = meeting.visitors[number].body
        slot = slot_for(meeting, index, body)
        if slot >= 0 and is_ready(bodies, body):
            is_kept = brush_past(bodies, collision, meeting, index, number, slot)
            kept = kept | (int(is_kept) << slot)
    for slot in range(tuning.SLOTS):
        if (kept >> slot) & 1 == 0:
            meeting.brushes[index, slot].touch.target = NO_BODY


@wp.kernel
def push_back(bodies: Bodies, meeting: Meeting, pushes: wp.array[Push]) -> None:
    """Links answer in their next substep. A prop that wood has stopped bounces in the next step."""
    push = pushes[wp.tid()]
    if wp.length_sq(push.impulse) > 0.0:
        meeting.brushes[push.probe, push.slot].impulse = push.impulse
        body = response.body_of(bodies, push.point)
        if bodies.traits[body].is_soft:
            for number in range(meeting.visitors.shape[0]):
                visitor = meeting.visitors[number]
                if visitor.body == body:
                    whole.push_evenly(bodies, body, visitor.nodes, -push.impulse / visitor.mass)
        elif bodies.skeletons.models[body].motion != KEYED:
            response.apply_impulse(bodies, 0, push.point, -push.impulse, 0.0)
        if push.closing > SLOWEST_IMPACT and bodies.traits[body].is_rigid:
            # Probes that split a prop's mass fall short in one step, so they get another.
            rebound = wp.max(bodies.traits[body].bounce * push.closing, push.rebound)
            meeting.brushes[push.probe, push.slot].touch.impact_speed = rebound
            bodies.clock[0].impact_until = bodies.clock[0].step + IMPACT_SUBSTEPS
