"""The departure of rigid parts: jointed, conserving momentum, and pulled back to the animation.

A part has the whole mass of its bone and flesh. Each substep projects the parts' momenta onto
their ball joints exactly, by articulated inertias, with the pull as an implicit spring. A rigid
prop is a skeleton of one part with no pull.
"""

import warp as wp

from .floors import remember_floor
from .kabsch import kabsch, rotation_from_vector, vector_from_rotation
from .muscles import Hold, brace, feel_blows, hold_joint, hold_root, let_go, plant_feet, yielding
from .spatial import from_blocks, impulse_at, invert_inertia
from .state import AVATAR, RIGID, BodyModel, Model, State


@wp.func
def is_jointed(body: BodyModel) -> bool:
    return body.kind == AVATAR or body.kind == RIGID


@wp.func
def respond(model: Model, state: State, body: BodyModel) -> None:
    """Turn the impulses on a body's parts into velocity, through its joints."""
    for index in range(body.end_part - 1, body.first_part, -1):
        passed_on = wp.transpose(state.joints[index].follow) * state.part_impulses[index]
        parent = model.parts[index].parent
        state.part_impulses[parent] = state.part_impulses[parent] + passed_on
    for index in range(body.first_part, body.end_part):
        change = state.joints[index].give * state.part_impulses[index]
        if index > body.first_part:
            change += state.joints[index].follow * state.part_responses[model.parts[index].parent]
        state.part_responses[index] = change
        state.part_impulses[index] = wp.spatial_vector()
        state.parts[index].velocity = state.parts[index].velocity + change


@wp.func
def load_part(model: Model, state: State, index: int) -> None:
    """Give a part its own inertia, and its momentum as an impulse from rest."""
    part = model.parts[index]
    axes = wp.quat_to_matrix(wp.transform_get_rotation(state.parts[index].now.tracked))
    lever = state.parts[index].centre - state.parts[index].origin
    cross = wp.skew(lever)
    inertia = from_blocks(
        axes * part.inertia * wp.transpose(axes) - part.mass * cross * cross,
        part.mass * cross,
        -part.mass * cross,
        part.mass * wp.identity(3, float),
    )
    state.joints[index].inertia = inertia
    state.joints[index].articulated = inertia
    momentum = impulse_at(lever, state.parts[index].momentum)
    momentum += wp.spatial_vector(state.parts[index].spin, wp.vec3())
    state.part_impulses[index] = state.part_impulses[index] + momentum


@wp.func
def factor_joint(model: Model, state: State, index: int, hold: Hold) -> None:
    """Fold a part into its parent, with the hold as equal and opposite torques on the two."""
    part = model.parts[index]
    zero, one = wp.mat33(), wp.identity(3, float)
    inertia = state.joints[index].articulated
    reach = state.parts[index].origin - state.parts[part.parent].origin
    shift = from_blocks(one, zero, -wp.skew(reach), one)
    give = from_blocks(wp.inverse(inertia[:3, :3] + hold.resistance), zero, zero, zero)
    follow = shift - give * inertia * shift
    state.joints[index].give = give
    state.joints[index].follow = follow
    folded = wp.transpose(shift) * inertia * follow
    state.joints[part.parent].articulated = state.joints[part.parent].articulated + folded

    twist = wp.spatial_vector(hold.twist, wp.vec3())
    state.part_impulses[index] = state.part_impulses[index] + twist
    state.part_impulses[part.parent] = state.part_impulses[part.parent] - twist


@wp.kernel
def solve_skeletons(model: Model, state: State) -> None:
    """Find the departure's velocity before contact, and the factors that contact will need."""
    body_index = wp.tid()
    body = model.bodies[body_index]
    if not is_jointed(body):
        return
    root = body.first_part
    mass = float(0.0)
    for index in range(root, body.end_part):
        load_part(model, state, index)
        mass += model.parts[index].mass
        if body.can_go_limp:
            let_go(model, state, index)
    remember_floor(state, body_index)
    brace(model, state, body_index)
    plant_feet(model, state, body, mass)
    if not body.stays_upright:
        feel_blows(model, state, body_index, mass)
    for index in range(body.end_part - 1, root, -1):
        factor_joint(model, state, index, hold_joint(model, state, body, index))
    hold_root(model, state, body, mass)

    state.joints[root].give = invert_inertia(state.joints[root].articulated)
    state.joints[root].mobility = state.joints[root].give
    state.parts[root].velocity = wp.spatial_vector()
    for index in range(root + 1, body.end_part):
        follow = state.joints[index].follow
        inherited = follow * state.joints[model.parts[index].parent].mobility * wp.transpose(follow)
        state.joints[index].mobility = state.joints[index].give + inherited
        state.parts[index].velocity = wp.spatial_vector()
    if state.falling[body_index] and not state.absent[body_index]:
        weight = wp.spatial_vector(wp.vec3(), state.clock[0].dt * mass * state.clock[0].gravity)
        state.part_impulses[root] = state.part_impulses[root] + weight
    respond(model, state, body)


@wp.func
def track_bone(model: Model, state: State, index: int, spring: float) -> None:
    """Draw a part toward the pose that Kabsch finds for its bone particles."""
    part = model.parts[index]
    carried = wp.spatial_vector()
    for lane in range(state.jiggle_impulses.shape[0]):
        carried += state.jiggle_impulses[lane, index]
        state.jiggle_impulses[lane, index] = wp.spatial_vector()
    if part.bone_mass == 0.0:
        return
    pose = state.parts[index].now.tracked
    axes = wp.quat_to_matrix(wp.transform_get_rotation(pose))
    back = wp.transpose(axes)
    shift, moment = wp.vec3(), wp.mat33()
    for lane in range(state.bone_shifts.shape[0]):
        shift += state.bone_shifts[lane, index]
        moment += state.bone_moments[lane, index]
        state.bone_shifts[lane, index] = wp.vec3()
        state.bone_moments[lane, index] = wp.mat33()
    fit = kabsch(part, back * shift, back * moment)
    state.parts[index].bone_fit = fit

    inertia = wp.trace(part.bone_spread) * wp.identity(3, float) - part.bone_spread
    impulse = axes * (spring * part.bone_mass * wp.transform_get_translation(fit))
    twist = axes * (spring * inertia * vector_from_rotation(wp.transform_get_rotation(fit)))
    lever = axes * (part.bone_centre - part.centre)
    twist += wp.cross(lever, impulse) + wp.spatial_top(carried)
    impulse += wp.spatial_bottom(carried)
    gyration = wp.sqrt(wp.trace(part.inertia) / part.mass)
    load = wp.length(impulse) + wp.length(twist) / gyration
    state.parts[index].flesh_load = load / state.clock[0].dt
    share = yielding(state, part.body)
    state.parts[index].momentum = state.parts[index].momentum + share * impulse
    state.parts[index].spin = state.parts[index].spin + share * twist


@wp.func
def move_freely(model: Model, state: State, index: int, velocity: wp.spatial_vector) -> None:
    """A rigid prop. Its tumbling is split into turns that are each exact, so no energy is gained.

    One is about its angular momentum, and the others are about its thinnest and its widest axis.
    """
    part, dt = model.parts[index], state.clock[0].dt
    state.parts[index].shift = state.parts[index].shift + dt * wp.spatial_bottom(velocity)
    spin = wp.spatial_top(state.joints[index].inertia * velocity)
    axes = part.principal_axes
    moments = wp.get_diag(axes * part.inertia * wp.transpose(axes))
    turn = rotation_from_vector(dt / moments[1] * spin) * state.parts[index].turn
    for n in range(3):
        k, share = wp.where(n == 1, 0, 2), wp.where(n == 1, 1.0, 0.5)
        rate = wp.dot(wp.quat_rotate(turn, axes[k]), spin) * (1.0 / moments[k] - 1.0 / moments[1])
        turn = turn * wp.quat_from_axis_angle(axes[k], share * dt * rate)
    state.parts[index].turn = wp.normalize(turn)


@wp.kernel
def advance_parts(model: Model, state: State) -> None:
    """Move each part by its velocity, and give it the momentum that its flesh has passed on."""
    index = wp.tid()
    part = model.parts[index]
    body = model.bodies[part.body]
    if not is_jointed(body):
        return
    state.has_history[part.body] = 1
    dt = state.clock[0].dt
    velocity = state.parts[index].velocity
    momentum = state.joints[index].inertia * velocity
    lever = state.parts[index].centre - state.parts[index].origin
    linear = wp.spatial_bottom(momentum)
    state.parts[index].momentum = linear
    state.parts[index].spin = wp.spatial_top(momentum) - wp.cross(lever, linear)
    if body.kind == RIGID:
        if not state.absent[part.body]:
            move_freely(model, state, index, state.props[part.body].motion)
        return
    track_bone(model, state, index, dt * body.flesh.anchor_frequency * body.flesh.anchor_frequency)

    turning = wp.spatial_top(velocity)
    if part.parent < 0:
        state.parts[index].shift = state.parts[index].shift + dt * wp.spatial_bottom(velocity)
    else:
        turning -= wp.spatial_top(state.parts[part.parent].velocity)
        parent_axes = wp.transform_get_rotation(state.parts[part.parent].now.tracked)
        turning = wp.quat_rotate_inv(parent_axes, turning)
    turn = rotation_from_vector(dt * turning) * state.parts[index].turn
    state.parts[index].turn = wp.normalize(turn)
