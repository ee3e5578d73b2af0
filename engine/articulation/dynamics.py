"""The departure of rigid links: jointed, conserving momentum, and driven back to the animation.

A link has the whole mass of its bone and flesh. Each substep projects the links' momenta onto
their ball joints exactly, by articulated inertias, with the drives as an implicit spring. A rigid
prop is a skeleton of one link with no drive.
"""

import warp as wp

from ..geometry.spatial import from_blocks, impulse_at, invert_inertia
from ..geometry.transforms import rotation_from_vector
from ..kinematics.guide import Guide
from .arrays import FREE, KEYED, Skeleton, Skeletons
from .bracing import brace
from .drives import Drive, drive_joint, drive_root
from .feet import plant_feet
from .links import link_rotation
from .ragdoll import fall_freely, feel_blows


@wp.func
def is_dynamic(body: Skeleton) -> bool:
    return body.motion != KEYED


@wp.func
def respond(skeletons: Skeletons, body: Skeleton) -> None:
    """Turn the impulses on a body's links into velocity, through its joints."""
    for index in range(body.end_link - 1, body.first_link, -1):
        passed_on = wp.transpose(skeletons.joints[index].follow) * skeletons.impulses[index]
        parent = skeletons.links[index].parent
        skeletons.impulses[parent] = skeletons.impulses[parent] + passed_on
    for index in range(body.first_link, body.end_link):
        change = skeletons.joints[index].give * skeletons.impulses[index]
        if index > body.first_link:
            inherited = skeletons.responses[skeletons.links[index].parent]
            change += skeletons.joints[index].follow * inherited
        skeletons.responses[index] = change
        skeletons.impulses[index] = wp.spatial_vector()
        skeletons.states[index].velocity = skeletons.states[index].velocity + change


@wp.func
def load_link(skeletons: Skeletons, index: int) -> None:
    """Give a link its own inertia, and its momentum as an impulse from rest."""
    link = skeletons.links[index]
    axes = wp.quat_to_matrix(link_rotation(skeletons, index))
    lever = skeletons.states[index].centre - skeletons.states[index].origin
    cross = wp.skew(lever)
    angular = axes * link.inertia * wp.transpose(axes) - link.mass * cross * cross
    linear = link.mass * wp.identity(3, float)
    inertia = from_blocks(angular, link.mass * cross, -link.mass * cross, linear)
    skeletons.joints[index].inertia = inertia
    skeletons.joints[index].articulated = inertia
    momentum = impulse_at(lever, skeletons.states[index].momentum)
    momentum += wp.spatial_vector(skeletons.states[index].spin, wp.vec3())
    skeletons.impulses[index] = skeletons.impulses[index] + momentum


@wp.func
def factor_joint(skeletons: Skeletons, index: int, drive: Drive) -> None:
    """Fold a link into its parent, with the drive as equal and opposite torques on the two."""
    link = skeletons.links[index]
    zero, one = wp.mat33(), wp.identity(3, float)
    inertia = skeletons.joints[index].articulated
    reach = skeletons.states[index].origin - skeletons.states[link.parent].origin
    shift = from_blocks(one, zero, -wp.skew(reach), one)
    give = from_blocks(wp.inverse(inertia[:3, :3] + drive.resistance), zero, zero, zero)
    follow = shift - give * inertia * shift
    skeletons.joints[index].give = give
    skeletons.joints[index].follow = follow
    folded = wp.transpose(shift) * inertia * follow
    skeletons.joints[link.parent].articulated = skeletons.joints[link.parent].articulated + folded

    twist = wp.spatial_vector(drive.twist, wp.vec3())
    skeletons.impulses[index] = skeletons.impulses[index] + twist
    skeletons.impulses[link.parent] = skeletons.impulses[link.parent] - twist


@wp.kernel
def solve_skeletons(guide: Guide, skeletons: Skeletons) -> None:
    """Find the departure's velocity before contact, and the factors that contact will need."""
    body_index = wp.tid()
    body = skeletons.models[body_index]
    if not is_dynamic(body):
        return
    root = body.first_link
    mass = float(0.0)
    for index in range(root, body.end_link):
        load_link(skeletons, index)
        mass += skeletons.links[index].mass
        if body.can_ragdoll:
            fall_freely(skeletons, index)
    brace(skeletons, body_index)
    plant_feet(skeletons, body, mass)
    if not body.stays_upright:
        feel_blows(skeletons, body_index, mass)
    for index in range(body.end_link - 1, root, -1):
        factor_joint(skeletons, index, drive_joint(skeletons, body, index))
    drive_root(skeletons, body, mass)

    skeletons.joints[root].give = invert_inertia(skeletons.joints[root].articulated)
    skeletons.joints[root].mobility = skeletons.joints[root].give
    skeletons.states[root].velocity = wp.spatial_vector()
    for index in range(root + 1, body.end_link):
        follow = skeletons.joints[index].follow
        above = skeletons.joints[skeletons.links[index].parent].mobility
        inherited = follow * above * wp.transpose(follow)
        skeletons.joints[index].mobility = skeletons.joints[index].give + inherited
        skeletons.states[index].velocity = wp.spatial_vector()
    if skeletons.statuses[body_index].is_falling and not guide.absent[body_index]:
        weight = wp.spatial_vector(wp.vec3(), guide.clock[0].dt * mass * guide.clock[0].gravity)
        skeletons.impulses[root] = skeletons.impulses[root] + weight
    respond(skeletons, body)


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
def advance_links(guide: Guide, skeletons: Skeletons) -> None:
    """Move each link by its velocity, and keep that as its momentum."""
    index = wp.tid()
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
