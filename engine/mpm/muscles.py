"""What holds a skeleton to its animation, and what it feels once that lets go.

Every hold is a critically damped spring, integrated implicitly: an impulse, and a resistance that
adds to the inertia which the impulse moves.
"""

import warp as wp

from .kabsch import vector_from_rotation
from .spatial import at_most, from_blocks, impulse_at
from .state import AVATAR, BodyModel, Model, State

# Muscles have a strength: past these errors the pull grows no more.
GREATEST_PULL_ANGLE = 0.7  # rad
GREATEST_PULL_DISTANCE = 0.15  # of the body's size
# A limp joint, for each unit of the inertia that hangs from it
SLACK_DAMPING, SLACK_FRICTION = 2.5, 2.5  # 1/s; rad/s²
CREEP = 0.01  # rad/s, below which that friction is viscous
LIMIT_FREQUENCY = 45.0  # rad/s, of the spring at the end of a joint's range
PLANTED_FREQUENCY = 80.0  # rad/s, of the one that is a planted foot's static friction
SOLE = 0.06  # of the body's size: the lever with which weight keeps a foot flat
STANDING_PULL = 0.5  # of the usual: legs yield to a shove, and leave their feet where they are
KNOCKOUT_DISTANCE = 0.01  # of the body's size, that a blow moves its mass on average
KNOCKOUT_TIME = 0.1  # s
ASTRAY = 2e-4  # of the body's size
SHOCK_TIME = 0.25  # s, in which flesh passes a blow on
SHOCK_GAIN = 8.0  # the most that flesh loads its bones, over the force that struck it


@wp.struct
class Hold:
    """At a joint, between a part and its parent."""

    twist: wp.vec3  # N m s
    resistance: wp.mat33  # kg m²


@wp.func
def spring_and_damper(frequency: float, dt: float) -> tuple[float, float]:
    """The impulse per error, 1/s, and the resistance, both for a unit of inertia."""
    spring = dt * frequency * frequency
    return spring, dt * (2.0 * frequency + spring)


@wp.func
def add_impulse(state: State, index: int, impulse: wp.spatial_vector) -> None:
    state.part_impulses[index] = state.part_impulses[index] + impulse


@wp.func
def let_go(model: Model, state: State, index: int) -> None:
    """A limp part has weight, and keeps its own momentum: what vᵏ gains, its departure loses."""
    part, own = model.parts[index], state.parts[index]
    dt = state.clock[0].dt
    turn = wp.transform_get_rotation(own.next.tracked) * wp.quat_inverse(
        wp.transform_get_rotation(own.now.tracked)
    )
    travel = wp.transform_point(own.next.tracked, part.joint) - own.origin
    velocity = wp.spatial_vector(vector_from_rotation(turn), travel) / dt
    spatial, lever = state.joints[index].inertia * velocity, own.centre - own.origin
    momentum = wp.spatial_bottom(spatial)
    spin = wp.spatial_top(spatial) - wp.cross(lever, momentum)
    if own.limpness > 0.0:
        state.departed[part.body] = 1
        impulse = impulse_at(lever, dt * part.mass * state.clock[0].gravity)
        if state.has_history[part.body]:
            impulse += impulse_at(lever, own.guide_momentum - momentum)
            impulse += wp.spatial_vector(own.guide_spin - spin, wp.vec3())
        add_impulse(state, index, own.limpness * impulse)
    state.parts[index].guide_velocity = velocity
    state.parts[index].guide_momentum = momentum
    state.parts[index].guide_spin = spin


@wp.func
def departure_at(state: State, index: int, point: wp.vec3) -> wp.vec3:
    """How far a point of a part is from where the animation has it, m."""
    return point - wp.transform_point(wp.transform_inverse(state.parts[index].now.departure), point)


@wp.func
def feel_blows(model: Model, state: State, index: int, mass: float) -> None:
    body = model.bodies[index]
    moved = float(0.0)
    for part in range(body.first_part, body.end_part):
        distance = wp.length(departure_at(state, part, state.parts[part].centre))
        moved += model.parts[part].mass * distance
    if moved > KNOCKOUT_DISTANCE * body.size * mass or state.faintness[index] > 0.0:
        faintness = state.faintness[index] + state.clock[0].dt / KNOCKOUT_TIME
        state.faintness[index] = wp.min(faintness, 1.0)


@wp.func
def brace(model: Model, state: State, index: int) -> None:
    """Take stock of the last substep: its blows, the load of flesh, and the departure."""
    body, dt = model.bodies[index], state.clock[0].dt
    shock = wp.max(state.shocks[index] * (1.0 - dt / SHOCK_TIME), state.blows[index] / dt)
    state.shocks[index] = wp.where(shock > 1e-12, shock, 0.0)
    load, is_astray = float(0.0), bool(False)
    for part in range(body.first_part, body.end_part):
        load += state.parts[part].flesh_load
        strayed = wp.length(departure_at(state, part, state.parts[part].centre))
        is_astray = is_astray or strayed > ASTRAY * body.size or state.parts[part].limpness > 0.0
    state.is_astray[index] = int(body.kind == AVATAR and (is_astray or state.blows[index] > 0.0))
    state.blows[index] = 0.0
    state.flesh_loads[index] = load


@wp.func
def yielding(state: State, body: int) -> float:
    """The share of its flesh's load that moves a skeleton: as much as blows can account for.

    Muscles bear what the animation itself asks of flesh, such as its jiggle and the push of a seat.
    """
    shock = wp.max(state.shocks[body], state.blows[body] / state.clock[0].dt)
    return wp.min(SHOCK_GAIN * shock / (state.flesh_loads[body] + 1e-12), 1.0)


@wp.func
def within_grip(grip: float, needed: wp.vec3) -> float:
    """The share of a spring that is left when it may pull no harder than `grip`."""
    return wp.min(grip / (wp.length(needed) + 1e-12), 1.0)


@wp.func
def plant_foot(model: Model, state: State, index: int, mass: float, load: float) -> None:
    """Hold a part where the animation has it, as far as `load`, N, and friction allow."""
    size = model.bodies[model.parts[index].body].size
    velocity = state.parts[index].velocity / (0.5 * PLANTED_FREQUENCY)
    shift = departure_at(state, index, state.parts[index].origin)
    turn = vector_from_rotation(wp.transform_get_rotation(state.parts[index].now.departure))
    stiffness, sole = mass * PLANTED_FREQUENCY * PLANTED_FREQUENCY, SOLE * size
    force = stiffness * (shift + wp.spatial_bottom(velocity))
    torque = stiffness * sole * sole * (turn + wp.spatial_top(velocity))
    zero, one = wp.mat33(), wp.identity(3, float)
    upright = wp.outer(model.up, model.up)
    level = one - upright
    held = within_grip(state.parts[index].floor_friction * load, level * force) * level
    held += within_grip(2.0 * load, upright * force) * upright
    flat = within_grip(0.5 * load * sole, torque) * sole * sole * one
    inertia = mass * from_blocks(flat, zero, zero, held)
    spring, damper = spring_and_damper(PLANTED_FREQUENCY, state.clock[0].dt)
    state.joints[index].articulated = state.joints[index].articulated + damper * inertia
    add_impulse(state, index, -spring * (inertia * wp.spatial_vector(turn, shift)))


@wp.func
def is_planted(state: State, index: int) -> bool:
    return state.clock[0].step - state.parts[index].planted <= 1


@wp.func
def plant_feet(model: Model, state: State, body: BodyModel, mass: float) -> None:
    """The animation carries the body, so the parts that it stands on are given its weight."""
    feet = int(0)
    for index in range(body.first_part, body.end_part):
        friction = float(0.0)
        for lane in range(state.floor_frictions.shape[0]):
            friction = wp.max(friction, state.floor_frictions[lane, index])
            state.floor_frictions[lane, index] = 0.0
        state.parts[index].floor_friction = friction
        state.parts[index].bears_weight = int(is_planted(state, index))
        feet += int(is_planted(state, index))
    if feet == 0 or body.pose_pull == 0.0:
        return
    for index in range(body.end_part - 1, body.first_part - 1, -1):
        if is_planted(state, index):
            load = (1.0 - state.parts[index].limpness) * mass * wp.length(state.clock[0].gravity)
            plant_foot(model, state, index, mass / float(feet), load / float(feet))
        if state.parts[index].bears_weight and index > body.first_part:
            state.parts[model.parts[index].parent].bears_weight = 1


@wp.func
def hold_joint(model: Model, state: State, body: BodyModel, index: int) -> Hold:
    """The pull to the animation, and the ends of the joint's range."""
    part, dt = model.parts[index], state.clock[0].dt
    limpness = state.parts[index].limpness
    frequency = body.pose_pull * state.parts[index].strength
    if state.parts[index].bears_weight:
        frequency *= STANDING_PULL
    spring, damper = spring_and_damper(frequency, dt)
    parent = wp.transform_get_rotation(state.parts[part.parent].now.tracked)
    error = at_most(vector_from_rotation(state.parts[index].turn), GREATEST_PULL_ANGLE)
    twist = -spring * wp.quat_rotate(parent, error)
    guided = state.parts[index].guide_velocity - state.parts[part.parent].guide_velocity
    departing = state.parts[index].velocity - state.parts[part.parent].velocity
    slack = SLACK_DAMPING + SLACK_FRICTION / (wp.length(wp.spatial_top(guided + departing)) + CREEP)
    damper += dt * limpness * slack * part.hanging_inertia / part.pull_inertia
    resistance = damper * wp.identity(3, float)

    if body.pose_pull > 0.0:
        own = wp.quat_inverse(parent) * wp.transform_get_rotation(state.parts[index].now.tracked)
        angles = part.range_axes * vector_from_rotation(own * wp.quat_inverse(part.middle_turn))
        beyond = angles - wp.min(wp.max(angles, part.range_low), part.range_high)
        spring, damper = spring_and_damper(LIMIT_FREQUENCY, dt)
        for k in range(3):
            if beyond[k] != 0.0:
                axis = wp.quat_rotate(parent, part.range_axes[k])
                twist -= spring * beyond[k] * axis
                resistance += damper * wp.outer(axis, axis)
    # What resists a limp joint resists all of its turning, the guide's share too.
    twist -= limpness * (resistance * wp.spatial_top(guided))
    hold = Hold()
    hold.twist = part.pull_inertia * twist
    hold.resistance = part.pull_inertia * resistance
    return hold


@wp.func
def hold_root(model: Model, state: State, body: BodyModel, mass: float) -> None:
    root = body.first_part
    frequency = body.pose_pull * state.parts[root].strength
    spring, damper = spring_and_damper(frequency, state.clock[0].dt)
    zero, one = wp.mat33(), wp.identity(3, float)
    inertia = from_blocks(model.parts[root].pull_inertia * one, zero, zero, mass * one)
    error = wp.spatial_vector(
        at_most(vector_from_rotation(state.parts[root].turn), GREATEST_PULL_ANGLE),
        at_most(state.parts[root].shift, GREATEST_PULL_DISTANCE * body.size),
    )
    state.joints[root].articulated = state.joints[root].articulated + damper * inertia
    add_impulse(state, root, -spring * (inertia * error))
