"""The departure of rigid links: jointed, conserving momentum, and driven back to the animation.

A link has the whole mass of its bone and flesh. Each substep projects the links' momenta onto
their ball joints exactly, by articulated inertias, with the drives as an implicit spring. A rigid
prop is a skeleton of one link with no drive.

A team shares a skeleton's links, one level of them at a time.
"""

import warp as wp

from ..geometry.spatial import from_blocks, invert_inertia
from ..geometry.transforms import rotation_from_vector
from ..kinematics.guide import Guide
from ..runtime.threads import Thread, meet_team, own_item, team_size
from .arrays import FREE, KEYED, Skeleton, Skeletons
from .links import add_impulse, link_rotation
from .loads import load_skeleton


@wp.func
def is_dynamic(body: Skeleton) -> bool:
    return body.motion != KEYED


@wp.func
def gather_impulses(skeletons: Skeletons, index: int) -> None:
    """Add what contacts have given a link, and what its children pass on."""
    impulse = skeletons.impulses[index]
    children = skeletons.links[index].children
    for row in range(skeletons.pushes.shape[0]):
        impulse += skeletons.pushes[row, index]
        skeletons.pushes[row, index] = wp.spatial_vector()
    for child in range(children[0], children[1]):
        passed = (1.0 - skeletons.joints[child].isolation) * skeletons.impulses[child]
        impulse += wp.transpose(skeletons.joints[child].follow) * passed
    skeletons.impulses[index] = impulse


@wp.func
def answer_impulses(skeletons: Skeletons, index: int) -> wp.spatial_vector:
    """A link's change of velocity, once its parent has answered."""
    change, parent = (
        skeletons.joints[index].give * skeletons.impulses[index],
        skeletons.links[index].parent,
    )
    if parent >= 0:
        change += skeletons.joints[index].follow * skeletons.responses[parent]
    skeletons.responses[index] = change
    skeletons.impulses[index] = wp.spatial_vector()
    return change


@wp.func
def respond(skeletons: Skeletons, body: Skeleton, member: int) -> None:
    """Turn the impulses on a body's links into velocity, through its joints."""
    end = int(body.end_link)
    while end > body.first_link:
        level = skeletons.links[end - 1].level
        for index in range(level[0] + member, level[1], team_size()):
            gather_impulses(skeletons, index)
        end = level[0]
        meet_team()
    while end < body.end_link:
        level = skeletons.links[end].level
        for index in range(level[0] + member, level[1], team_size()):
            change = answer_impulses(skeletons, index)
            skeletons.states[index].velocity = skeletons.states[index].velocity + change
        end = level[1]
        meet_team()


@wp.func
def factor_joint(skeletons: Skeletons, index: int) -> None:
    """Fold a link's children into it, with drives as equal and opposite torques on their ends."""
    link, drive = skeletons.links[index], skeletons.joints[index].drive
    inertia = skeletons.joints[index].articulated
    twist = drive.twist
    for child in range(link.children[0], link.children[1]):
        felt = 1.0 - skeletons.joints[child].isolation
        inertia += felt * skeletons.joints[child].folded
        twist -= felt * skeletons.joints[child].drive.twist
    add_impulse(skeletons, index, wp.spatial_vector(twist, wp.vec3()))
    if link.parent < 0:
        skeletons.joints[index].give = invert_inertia(inertia)
        return
    zero, one = wp.mat33(), wp.identity(3, float)
    reach = wp.skew(skeletons.states[index].origin - skeletons.states[link.parent].origin)
    angular, coupling, linear = inertia[:3, :3], inertia[:3, 3:], inertia[3:, 3:]
    give = wp.inverse(angular + drive.resistance)
    # How the link turns, when its parent turns and when it travels
    by_turn, by_travel = one - give * (angular - coupling * reach), -give * coupling
    skeletons.joints[index].give = from_blocks(give, zero, zero, zero)
    skeletons.joints[index].follow = from_blocks(by_turn, by_travel, -reach, one)
    # The forces and torques that those take
    turn_force = inertia[3:, :3] * by_turn - linear * reach
    travel_force = inertia[3:, :3] * by_travel + linear
    turn_torque = angular * by_turn - coupling * reach + reach * turn_force
    travel_torque = angular * by_travel + coupling + reach * travel_force
    skeletons.joints[index].folded = from_blocks(
        turn_torque, travel_torque, turn_force, travel_force
    )


@wp.func
def find_mobility(skeletons: Skeletons, index: int) -> None:
    """Once its parent has its own."""
    mobility = skeletons.joints[index].give
    parent = skeletons.links[index].parent
    if parent >= 0:
        follow = skeletons.joints[index].follow
        felt = (1.0 - skeletons.joints[index].isolation) * skeletons.joints[parent].mobility
        mobility += follow * felt * wp.transpose(follow)
    skeletons.joints[index].mobility = mobility


@wp.kernel
def solve_skeletons(guide: Guide, skeletons: Skeletons, thread: Thread) -> None:
    """Find the departure's velocity before contact, and the factors that contact will need."""
    number, member = wp.tid()
    body = skeletons.models[own_item(thread, number)]
    if not is_dynamic(body):
        return
    load_skeleton(guide, skeletons, own_item(thread, number), member)
    end = int(body.end_link)
    while end > body.first_link:
        level = skeletons.links[end - 1].level
        for index in range(level[0] + member, level[1], team_size()):
            factor_joint(skeletons, index)
            gather_impulses(skeletons, index)
        end = level[0]
        meet_team()
    while end < body.end_link:
        level = skeletons.links[end].level
        for index in range(level[0] + member, level[1], team_size()):
            find_mobility(skeletons, index)
            skeletons.states[index].velocity = answer_impulses(skeletons, index)
        end = level[1]
        meet_team()


@wp.func
def move_freely(skeletons: Skeletons, index: int, velocity: wp.spatial_vector) -> None:
    """A rigid prop. Its tumbling is split into turns that are each exact, so no energy is gained.

    One is about its angular momentum, and the others are about its thinnest and its widest axis.
    """
    link, dt = skeletons.links[index], skeletons.clock[0].dt
    skeletons.states[index].shift = skeletons.states[index].shift + dt * wp.spatial_bottom(velocity)
    spin = wp.spatial_top(skeletons.joints[index].inertia * velocity)
    axes = link.principal_axes
    moments = wp.get_diag(axes * link.inertia * wp.transpose(axes))
    turn = rotation_from_vector(dt / moments[1] * spin) * skeletons.states[index].turn
    for n in range(3):
        k, share = wp.where(n == 1, 0, 2), wp.where(n == 1, 1.0, 0.5)
        rate = wp.dot(wp.quat_rotate(turn, axes[k]), spin) * (1.0 / moments[k] - 1.0 / moments[1])
        turn = turn * wp.quat_from_axis_angle(axes[k], share * dt * rate)
    skeletons.states[index].turn = wp.normalize(turn)


@wp.kernel
def advance_links(guide: Guide, skeletons: Skeletons, thread: Thread) -> None:
    """Move each link by its velocity, and keep that as its momentum."""
    index = own_item(thread, wp.tid())
    link = skeletons.links[index]
    body = skeletons.models[link.body]
    if not is_dynamic(body):
        return
    skeletons.statuses[link.body].has_history = 1
    dt = guide.clock[0].dt
    velocity = skeletons.states[index].velocity
    momentum = skeletons.joints[index].inertia * velocity
    lever = skeletons.states[index].centre - skeletons.states[index].origin
    linear = wp.spatial_bottom(momentum)
    skeletons.states[index].momentum = linear
    skeletons.states[index].spin = wp.spatial_top(momentum) - wp.cross(lever, linear)
    if body.motion == FREE:
        if not guide.absent[link.body]:
            move_freely(skeletons, index, skeletons.statuses[link.body].motion)
        return

    turning = wp.spatial_top(velocity)
    if link.parent < 0:
        travel = dt * wp.spatial_bottom(velocity)
        skeletons.states[index].shift = skeletons.states[index].shift + travel
    else:
        turning -= wp.spatial_top(skeletons.states[link.parent].velocity)
        parent_axes = link_rotation(skeletons, link.parent)
        turning = wp.quat_rotate_inv(parent_axes, turning)
    turn = rotation_from_vector(dt * turning) * skeletons.states[index].turn
    skeletons.states[index].turn = wp.normalize(turn)
