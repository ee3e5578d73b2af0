"""Keep each pair of hard meshes on their own sides of each other, however thin they are.

Each substep, the last one's contacts give a small shift that parts the two meshes. New contacts are
found with the first mesh so shifted, where nothing crosses and no side is in doubt, and their gaps
are then taken without the shift. If the meshes cross even so, or at the start, the shortest shift
that frees them is searched for. So what gets inside comes out the near way.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..bodies.rigid import is_immovable
from ..contact.arrays import Contacts, Manifold
from ..geometry.transforms import at_most, rotation_from_vector
from ..geometry.triangles import moved
from ..runtime.threads import Thread, own_item
from .arrays import Collision, Pair
from .features import direction_of
from .manifolds import carry_loads, fill_contact
from .mesh_narrow_phase import Query, collide
from .passing import SHALLOW, is_parting, keep_parting, passes
from .queries import mesh_pose, shape_triangle
from .separation import search_for_shift, shift_to_clear, shifted, way_up
from .tuning import CLEARANCE, DEEPEST_OVERLAP, JAMMED_DEPTH, JAMMED_STEPS, LEAN, RESTING_GAP

COORDINATE_ROUNDING = 1e-6  # of a coordinate: far from the origin, the clearance must be more


@wp.func
def pose_ahead(bodies: Bodies, body: int) -> wp.transform:
    """Of its mesh a substep on, if nothing touches it."""
    if bodies.traits[body].mesh_deforms:
        return wp.transform_identity()
    link = bodies.skeletons.states[bodies.traits[body].first_link]
    if bodies.traits[body].is_kinematic:
        return link.next.tracked
    step = bodies.clock[0].dt * link.velocity
    turn = rotation_from_vector(wp.spatial_top(step))
    shift = link.origin + wp.spatial_bottom(step) - wp.quat_rotate(turn, link.origin)
    return wp.transform(shift, turn) * link.now.tracked


@wp.func
def spin_between(pose: wp.transform, ahead: wp.transform) -> float:
    """rad."""
    turn = wp.transform_get_rotation(ahead) * wp.quat_inverse(wp.transform_get_rotation(pose))
    return 2.0 * wp.length(wp.vec3(turn[0], turn[1], turn[2]))


@wp.func
def remeasure(
    contacts: Contacts, collision: Collision, query: Query, parity: int, pair: Manifold
) -> None:
    """Bring the last substep's feature pairs to where the meshes are now."""
    index = int(pair.first_contact)
    while index >= 0:
        features = collision.features[parity, pair.thread, index]
        first = moved(query.pose, shape_triangle(collision, query.bodies[0], features.corners[0]))
        second = shape_triangle(collision, query.bodies[1], features.corners[1])
        normal = direction_of(features.kind, first, second)
        agreement = wp.dot(normal, features.normal)
        if wp.abs(agreement) > 0.7:  # else two edges have swung through parallel
            features.normal = normal * wp.sign(agreement)
        apart = features.first_shares * first - features.second_shares * second
        features.gap = wp.dot(apart, features.normal)
        collision.features[parity, pair.thread, index] = features
        index = contacts.points[parity, pair.thread, index].next


@wp.func
def are_far_apart(bodies: Bodies, collision: Collision, ends: wp.vec2i, reach: float) -> bool:
    """The broad phase, on the spheres around the two."""
    if collision.shapes[ends[1]].bound_count == 0:
        return False
    first = collision.bounds[collision.shapes[ends[0]].first_bound]
    second = collision.bounds[collision.shapes[ends[1]].first_bound]
    apart = wp.transform_point(mesh_pose(bodies, collision, ends[0]), first.centre)
    apart -= wp.transform_point(mesh_pose(bodies, collision, ends[1]), second.centre)
    return wp.length(apart) > first.radius + second.radius + reach


@wp.func
def are_tangled(bodies: Bodies, contacts: Contacts, collision: Collision, ends: wp.vec2i) -> bool:
    """Whether they cross. Once a frame, since that is dear, it asks too if they do so deeply."""
    query = Query()
    query.bodies = ends
    query.pose = wp.transform_inverse(mesh_pose(bodies, collision, ends[1]))
    query.pose = query.pose * mesh_pose(bodies, collision, ends[0])
    depth = SHALLOW * wp.min(bodies.traits[ends[0]].size, bodies.traits[ends[1]].size)
    depth = wp.where(bodies.clock[0].substep == 0, depth, CLEARANCE / 16.0)
    none = wp.vec3()
    _shift, is_free = search_for_shift(
        bodies, contacts, collision, query, none, none, none, CLEARANCE, depth
    )
    return not is_free


@wp.func
def update_pair(
    bodies: Bodies, contacts: Contacts, collision: Collision, index: int, thread: int
) -> None:
    clock, ends = bodies.clock[0], contacts.pairs[index]
    parity = clock.step % 2
    first_pose = mesh_pose(bodies, collision, ends[0])
    second_pose = mesh_pose(bodies, collision, ends[1])
    to_second = wp.transform_inverse(second_pose)
    pose = to_second * first_pose
    ahead = wp.transform_inverse(pose_ahead(bodies, ends[1]))
    ahead = ahead * pose_ahead(bodies, ends[0])
    sizes = wp.vec2(bodies.traits[ends[0]].size, bodies.traits[ends[1]].size)
    prop = wp.where(bodies.traits[ends[0]].is_rigid, ends[0], ends[1])
    centre = bodies.skeletons.states[bodies.traits[prop].first_link].centre
    clearance = CLEARANCE + COORDINATE_ROUNDING * (wp.max(sizes) + wp.length(centre))
    here = wp.transform_point(wp.transform_inverse(first_pose), centre)
    back = wp.transform_point(pose, here) - wp.transform_point(ahead, here)
    spin = spin_between(pose, ahead)
    reach = wp.max(clock.margin, 1.5 * (wp.length(back) + spin * bodies.traits[prop].size))
    reach += 3.0 * clearance

    before = contacts.manifolds[index]
    memory = collision.pairs[index]
    is_new = before.step != clock.step - 1
    if is_new:
        before, memory = Manifold(), Pair()
        before.first_contact = -1
    query = Query()
    query.bodies = ends
    query.pose = pose
    query.thread = thread
    query.rim = 0.25 * clearance
    query.depth = 0.5 * clearance
    query.lean = LEAN + 2.0 * (spin + wp.length(back) / wp.min(sizes))
    remeasure(contacts, collision, query, 1 - parity, before)
    slack = wp.transform_vector(to_second, memory.slack)
    shift, _short = shift_to_clear(contacts, collision, 1 - parity, before, slack, clearance)

    pair = Manifold()
    pair.step = clock.step
    pair.thread = thread
    is_crossed = is_new
    for attempt in range(wp.where(is_new, 1, 0), 2):
        if is_crossed and clock.step >= memory.jammed_until:
            up = wp.transform_vector(to_second, way_up(bodies, ends))
            furthest = DEEPEST_OVERLAP * wp.min(sizes)
            shift, is_free = search_for_shift(
                bodies, contacts, collision, query, shift, up, back, clearance, furthest
            )
            memory.jammed_until = wp.where(is_free, 0, clock.step + JAMMED_STEPS)
        if attempt == 1 and memory.jammed_until > 0:
            query.depth = JAMMED_DEPTH * wp.min(sizes)
        parted = query
        parted.pose = shifted(pose, shift)
        parted.ahead = shifted(ahead, shift)
        parted.reach = wp.max(reach + wp.length(shift - slack), query.depth)
        found = collide(bodies, contacts, collision, parted)
        pair.first_contact = found.first_contact
        is_crossed = found.is_blocked
        if not is_crossed:
            break
    is_jammed = memory.jammed_until > 0 and query.depth > clearance
    if not is_jammed:
        memory.jammed_until = 0

    row = int(pair.first_contact)
    while row >= 0:
        features = collision.features[parity, thread, row]
        following = contacts.points[parity, thread, row].next
        filled = fill_contact(bodies, collision, ends, features, following)
        contacts.points[parity, thread, row] = filled
        collision.features[parity, thread, row].gap = features.gap - wp.dot(shift, features.normal)
        row = following
    # What overlaps at the start is not pushed apart, but once it is out it stays out.
    is_start = (is_new and clock.step == clock.first_step) or memory.began_jammed != 0
    memory.began_jammed = int(is_start and is_jammed)
    is_start = is_start and not is_jammed
    if is_start or wp.length_sq(slack) > 0.0:
        limit = reach + wp.length(shift - slack)
        wanted = wp.where(is_start, shift, slack)
        start = wanted - at_most(wanted, limit)
        least, short = shift_to_clear(contacts, collision, parity, pair, start, RESTING_GAP)
        if is_start or (short == 0.0 and wp.length(least) < wp.length(slack)):
            slack = least
    memory.slack = wp.transform_vector(second_pose, slack)

    row = pair.first_contact
    while row >= 0:
        features = collision.features[parity, thread, row]
        gap = features.gap + wp.dot(slack, features.normal) - RESTING_GAP
        contacts.points[parity, thread, row].gap = wp.where(is_jammed, wp.max(gap, 0.0), gap)
        row = contacts.points[parity, thread, row].next
    carry_loads(contacts, collision, before, pair)
    contacts.manifolds[index] = pair
    collision.pairs[index] = memory


@wp.kernel
def find_pair_contacts(
    bodies: Bodies, contacts: Contacts, collision: Collision, thread: Thread
) -> None:
    index = own_item(thread, wp.tid())
    ends = contacts.pairs[index]
    if bodies.guide.cuts[ends[0]] or bodies.guide.cuts[ends[1]]:
        return
    link = bodies.traits[ends[0]].first_link
    if passes(collision, link, ends[1]):
        return
    reach = bodies.clock[0].margin + wp.length(collision.pairs[index].slack) + 4.0 * CLEARANCE
    if are_far_apart(bodies, collision, ends, reach):
        return
    was_inside = is_parting(bodies, collision, link, ends[1])
    if was_inside and are_tangled(bodies, contacts, collision, ends):
        keep_parting(collision, link, ends[1])
    elif not (is_immovable(bodies, ends[0]) and is_immovable(bodies, ends[1])):
        update_pair(bodies, contacts, collision, index, thread.index)
