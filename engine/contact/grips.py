"""Static friction on a rigid prop that avatars squeeze from opposite sides.

Drives are soft enough to give way to a blow, so a palm that is keyed 1 cm into a box presses it
with only 6 N. A person tenses instead. That effort and the prop's reaction cancel, on each hand and
on the prop, so neither is applied: all that is left of them is the friction that they allow.

Each pad remembers how far it has slipped, and undoes that while its friction holds. So nothing
creeps, however few iterations there are.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..bodies.response import BodyPoint, body_of, inverse_mass
from ..bodies.spatial_response import link_mobility, link_velocity, push_link
from ..geometry.spatial import impulse_at, velocity_on
from ..geometry.transforms import at_most
from ..kinematics.clock import LONG_AGO
from ..runtime.arrays import scratch, state, system
from ..runtime.threads import Thread, own_item

FULL_DEPTH = 0.006  # of an avatar's size: keyed this far into a prop, it squeezes its hardest
TENSING_TIME = 0.08  # s, to get that hard, so that a prop which only flies by is not caught
SLIP_RECOVERY = 0.3  # the share of its slip that a pad undoes in a substep
SWEEPS = 6
NONE = -1  # as a body or a link


@wp.struct
class Pad:
    """The skin of one link, where it lies on a rigid prop."""

    prop: int  # a body
    next: int  # the link of that prop's next pad
    own: BodyPoint  # its middle, on the link
    other: BodyPoint  # and on the prop
    normal: wp.vec3  # into the prop
    radius: float  # of gyration, m
    depth: float  # that the animation would put it into the prop, m; negative for a gap
    drift: wp.vec3  # of the prop's guide past the link's, m/s
    turning: float  # likewise, about the normal, rad/s
    friction: float  # Coulomb coefficient
    greatest_squeeze: float  # N
    # While it is solved
    impulse: wp.vec3  # on the prop, N s
    twist: float  # on the prop, N m s
    held: wp.vec2  # the shares of the impulse and of the twist that friction allowed
    velocity: wp.spatial_vector  # of its link, beyond the guide's


@wp.struct
class Grip:
    """What a link remembers of the prop that it squeezes."""

    prop: int
    step: int  # it is valid on the next one only
    dt: float  # of that step, s
    squeeze: float  # N
    slip: wp.vec3  # of the prop, m
    turn: float  # of the prop, about the normal, rad


@system
class Grips:
    link_patches: wp.array2d[int]  # (links, most) those of its skin, and then NONE
    pads: wp.array[Pad] = scratch("links")
    choices: wp.array[int] = scratch("links")  # between the props that it touches
    depths: wp.array[float] = scratch("links")  # the greatest of its samples', m
    touched: wp.array[int] = state("bodies", start=LONG_AGO)  # the last step at which it had a pad
    holds: wp.array[Grip] = state("links", start={"step": LONG_AGO})


@wp.func
def list_pads(grips: Grips, prop: int) -> int:
    """Returns the first."""
    first = int(NONE)
    for link in range(grips.pads.shape[0]):
        if grips.pads[link].prop == prop:
            grips.pads[link].next = first
            first = link
    return first


@wp.func
def squeeze_between(bodies: Bodies, one: Pad, other: Pad) -> float:
    """N. Pads that do not face each other to within their angle of friction would lose the prop.

    Its place between them does not count, since it is as much deeper in one as it is out of the
    other.
    """
    across = wp.length(one.normal + other.normal)
    along = wp.min(one.friction, other.friction) * wp.length(one.normal - other.normal)
    if across >= along:
        return 0.0
    size = bodies.traits[body_of(bodies, one.own)].size
    effort = wp.clamp(0.5 * (one.depth + other.depth) / (FULL_DEPTH * size), 0.0, 1.0)
    return effort * (1.0 - across / along) * wp.min(one.greatest_squeeze, other.greatest_squeeze)


@wp.func
def squeeze_of(bodies: Bodies, grips: Grips, first: int, link: int) -> float:
    """Against the pad that opposes it best, N."""
    squeeze, other = float(0.0), int(first)
    while other != NONE:
        squeeze = wp.max(squeeze, squeeze_between(bodies, grips.pads[link], grips.pads[other]))
        other = grips.pads[other].next
    return squeeze


@wp.func
def in_plane(vector: wp.vec3, normal: wp.vec3) -> wp.vec3:
    return vector - normal * wp.dot(vector, normal)


@wp.func
def sliding(pad: Pad, prop: wp.spatial_vector) -> tuple[wp.vec3, float]:
    """Of a prop that has that velocity, beyond the guides': m/s, and rad/s about the normal."""
    velocity = velocity_on(prop, pad.other.lever) - velocity_on(pad.velocity, pad.own.lever)
    return velocity, wp.dot(wp.spatial_top(prop - pad.velocity), pad.normal)


@wp.func
def tense(bodies: Bodies, grips: Grips, link: int, squeeze: float) -> None:
    """Toward that squeeze, N. It also takes stock of how the last substep left the prop."""
    pad, clock = grips.pads[link], bodies.clock[0]
    if grips.holds[link].step != clock.step - 1 or grips.holds[link].prop != pad.prop:
        grips.holds[link] = Grip()
    grip = grips.holds[link]
    speed, spin = sliding(pad, link_velocity(bodies, pad.other))
    grip.slip = in_plane(grip.slip + grip.dt * speed, pad.normal)
    grip.turn = grip.turn + grip.dt * spin
    grip.squeeze = wp.min(squeeze, grip.squeeze + pad.greatest_squeeze * clock.dt / TENSING_TIME)
    grip.prop = pad.prop
    grip.step = clock.step
    grip.dt = clock.dt
    grips.holds[link] = grip


@wp.func
def on_end(pad: Pad, end: BodyPoint, impulse: wp.vec3, twist: float) -> wp.spatial_vector:
    return impulse_at(end.lever, impulse) + wp.spatial_vector(twist * pad.normal, wp.vec3())


@wp.func
def rub(
    bodies: Bodies, grips: Grips, link: int, velocity: wp.spatial_vector, count: float
) -> wp.spatial_vector:
    """Solve one of a prop's `count` pads, which may share a limb's mass. Returns its velocity."""
    pad, grip, dt = grips.pads[link], grips.holds[link], bodies.clock[0].dt
    own, other = count * link_mobility(bodies, pad.own), link_mobility(bodies, pad.other)
    speed, spin = sliding(pad, velocity)
    speed = in_plane(speed + pad.drift, pad.normal) + SLIP_RECOVERY / dt * grip.slip
    spin += pad.turning + SLIP_RECOVERY / dt * grip.turn
    mobility = count * inverse_mass(bodies, pad.own, 0.0) + inverse_mass(bodies, pad.other, 0.0)
    ease = wp.trace(mobility) - wp.dot(pad.normal, mobility * pad.normal)
    turning_ease = wp.dot(pad.normal, (own + other)[:3, :3] * pad.normal)
    wanted, wanted_twist = pad.impulse - speed / ease, pad.twist - spin / turning_ease

    most = pad.friction * grip.squeeze * dt
    impulse = at_most(wanted, most)
    twist = wp.clamp(wanted_twist, -most * pad.radius, most * pad.radius)
    pad.held[0] = wp.min(most / (wp.length(wanted) + 1e-30), 1.0)
    pad.held[1] = wp.min(most * pad.radius / (wp.abs(wanted_twist) + 1e-30), 1.0)
    change, twist_change = impulse - pad.impulse, twist - pad.twist
    pad.impulse = impulse
    pad.twist = twist
    pad.velocity = pad.velocity - own * on_end(pad, pad.own, change, twist_change)
    grips.pads[link] = pad
    return velocity + other * on_end(pad, pad.other, change, twist_change)


@wp.func
def apply_friction(bodies: Bodies, grips: Grips, thread: int, link: int) -> None:
    """A pad that slides forgets where it was."""
    pad, grip = grips.pads[link], grips.holds[link]
    push_link(bodies, thread, pad.own, -on_end(pad, pad.own, pad.impulse, pad.twist))
    push_link(bodies, thread, pad.other, on_end(pad, pad.other, pad.impulse, pad.twist))
    grips.holds[link].slip = pad.held[0] * grip.slip + grip.dt * pad.drift
    grips.holds[link].turn = pad.held[1] * grip.turn + grip.dt * pad.turning


@wp.func
def squeeze_prop(bodies: Bodies, grips: Grips, first: int) -> float:
    """Returns how many pads do. All of them together are as strong as two."""
    total, strongest, count, link = float(0.0), float(0.0), float(0.0), int(first)
    while link != NONE:
        total += squeeze_of(bodies, grips, first, link)
        strongest = wp.max(strongest, grips.pads[link].greatest_squeeze)
        link = grips.pads[link].next
    link = first
    while link != NONE:
        if total > 0.0:
            squeeze = squeeze_of(bodies, grips, first, link)
            if squeeze > 0.0:
                tense(bodies, grips, link, squeeze * wp.min(2.0 * strongest / total, 1.0))
                count += 1.0
        link = grips.pads[link].next
    return count


@wp.kernel
def grip_props(bodies: Bodies, grips: Grips, thread: Thread) -> None:
    """It runs before the skeletons are solved, on the velocities that the last substep left."""
    prop, step = own_item(thread, wp.tid()), bodies.clock[0].step
    if grips.touched[prop] != step:
        return
    first = list_pads(grips, prop)
    count = squeeze_prop(bodies, grips, first)
    velocity = link_velocity(bodies, grips.pads[first].other)
    for sweep in range(wp.where(count > 0.0, SWEEPS + 1, 0)):
        link = int(first)
        while link != NONE:
            if grips.holds[link].step == step:
                if sweep < SWEEPS:
                    velocity = rub(bodies, grips, link, velocity, count)
                else:
                    apply_friction(bodies, grips, thread.index, link)
            link = grips.pads[link].next
