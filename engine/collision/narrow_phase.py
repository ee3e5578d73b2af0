"""The narrow phase for flesh: samples and spikes against the shapes that are near them.

A sample knows its side of a surface from the substep before, so open meshes collide as well as
closed ones, and whatever overlaps at the first frame is never pushed apart.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..bodies.surface import Placed, guide_travel, place_sample
from ..contact.arrays import Contacts
from ..kinematics.guide import bulge_of
from ..runtime.threads import Thread, own_item, team_size
from . import sides, tuning
from .arrays import OTHERS, Collision, Touch
from .broad_phase import clearance_left, is_steered, kind_of_shape, kinds_due, search_radius
from .contact_generation import add_contacts, is_one_flesh, seated, surface_at, target_surface
from .floors import is_at_floor_level
from .passing import PARTED, is_parting, keep_parting, passes, touched_link
from .queries import Nearest, approach, nearest_on, signed_gap


@wp.func(inline=True)
def collide_sample(
    bodies: Bodies,
    contacts: Contacts,
    collision: Collision,
    thread: int,
    index: int,
    placed: Placed,
    slot: int,
    target: int,
) -> float:
    """Update what a sample knows of one shape, and add their contacts. Returns its clearance, m."""
    sample = bodies.samples[index]
    body, link = sample.skin.body, sample.skin.link
    step = bodies.clock[0].step
    touch = collision.touches[index, slot]
    owner = collision.shapes[target].body
    if bodies.guide.cuts[body] or bodies.guide.cuts[owner]:
        return 0.0
    if passes(collision, link, owner) or (owner == body and is_steered(bodies, index)):
        return tuning.SAMPLE_LOOK_AHEAD * bodies.traits[body].spacing
    patch = collision.sample_patches[index]
    is_first = step == bodies.clock[0].first_step
    last_look = wp.where(owner == body, bodies.clock[0].last_limb_step, step - 1)
    known = not is_first and touch.step == last_look and touch.target == target
    if known and collision.patches[patch].is_spike:
        known = not passes(collision, touched_link(bodies, collision, touch), body)
    spacing = bodies.traits[body].spacing
    reach = search_radius(bodies, body, kind_of_shape(bodies, target))
    nearest, gap, normal = Nearest(), float(0.0), wp.vec3()
    if known and not touch.floor:
        nearest, gap, normal = approach(bodies, collision, touch, placed.position, spacing, reach)
        if not nearest.found:
            return 0.0
    elif known:  # a floor, whose side is never in doubt
        sunk = wp.max(-touch.gap, 0.0)  # from above, since a slab's underside may be nearer
        lifted = placed.position + sunk * touch.normal
        nearest = nearest_on(bodies, collision, target, lifted, reach + sunk)
        if not nearest.found:
            return 0.0
        gap, normal = signed_gap(nearest, placed.position, touch.normal)
    else:
        touch = Touch()
        touch.target = target
        if is_first and owner != body:
            reach += collision.patch_depths[patch]
        search = reach + tuning.SAMPLE_LOOK_AHEAD * spacing
        nearest = nearest_on(bodies, collision, target, placed.position, search)
        if not nearest.found:
            return tuning.SAMPLE_LOOK_AHEAD * spacing
        distance = wp.length(nearest.position - placed.position)
        if distance > reach:
            return distance - reach
    is_sunk = bool(False)
    if is_first and bodies.traits[owner].is_kinematic and sample.padding > 0.0:
        deepest = 2.0 * sample.padding + wp.length(placed.correction)
        sunk = sides.depth_in_seat(bodies, collision, link, target, placed.position, deepest)
        if sunk > 0.0:
            is_sunk = True
            lifted = placed.position + sunk * bodies.up
            nearest = nearest_on(bodies, collision, target, lifted, reach)
    if owner == body:
        if is_steered(bodies, nearest.sample) or is_one_flesh(bodies, index, nearest.sample):
            return 0.5 * spacing
    elif not known:
        flesh, solid = int(link), int(owner)
        if collision.patches[patch].is_spike:
            flesh, solid = int(bodies.samples[nearest.sample].skin.link), int(body)
        if passes(collision, flesh, solid) or is_parting(bodies, collision, flesh, solid):
            if wp.length(nearest.position - placed.position) < PARTED * spacing:
                keep_parting(collision, flesh, solid)
            return 0.0

    other = target_surface(bodies, owner, nearest)
    touch.floor = int(
        bodies.traits[body].is_driven
        and bodies.traits[owner].is_kinematic
        and bodies.skeletons.states[link].ragdoll < 0.5
        and wp.length(other.travel) < tuning.STILL_SPEED * bodies.clock[0].dt
        and wp.abs(wp.dot(nearest.face_normal, bodies.up)) > tuning.LEVEL
        and is_at_floor_level(bodies, collision, body, nearest.position)
    )
    if touch.floor:
        wp.atomic_min(collision.floor_heights, thread, body, wp.dot(nearest.position, bodies.up))
    are_avatars = bodies.traits[body].is_driven and bodies.traits[owner].is_driven
    are_avatars = are_avatars and owner != body
    is_tangled = bool(False)
    if are_avatars and not is_first:
        other_link = bodies.samples[nearest.sample].skin.link
        is_tangled = sides.tangles(bodies, collision, link, owner)
        is_tangled = is_tangled or sides.tangles(bodies, collision, other_link, body)
    outside = touch.normal
    if is_tangled:
        outside = nearest.face_normal
    elif touch.floor or is_sunk:
        outside = bodies.up
    elif collision.patches[patch].is_spike and not known:
        outside = nearest.face_normal
        if not sides.can_prick(bodies, collision, index, placed, nearest, owner):
            return 0.0
    elif not known:
        outside = placed.position - nearest.position
        if is_first and owner != body:
            outside = sides.side_at_start(
                bodies, collision, index, target, placed.position, nearest
            )
    if is_tangled or touch.floor or not known:
        gap, normal = signed_gap(nearest, placed.position, outside)
    if owner == body and wp.dot(normal, nearest.face_normal) < -0.5:
        # A limb's shape is open at its joints. What has got in there is let out again.
        gap, normal, known = -wp.abs(gap), wp.vec3(nearest.face_normal), False
    elif known and sides.is_in_flesh(bodies, owner, nearest, normal):
        gap, normal = -wp.abs(gap), -normal
    if owner == body and not known and gap < -spacing:
        return 0.0
    touch.step = step
    touch.face = nearest.face
    touch.place = nearest.place
    touch.normal = normal
    touch.gap = gap
    depth = wp.max(-gap, 0.0)
    keeps_slack = known and not (touch.floor or is_tangled)
    touch.slack = wp.where(keeps_slack, wp.min(touch.slack, depth), depth)
    facing = sides.facing_of(bodies, index, normal)
    touch.is_doubtful = int(sides.is_doubtful(facing, gap, spacing))
    touch.is_seat = int(
        bodies.traits[owner].is_kinematic and wp.dot(normal, bodies.up) > tuning.LEVEL
    )
    collision.touches[index, slot] = touch
    is_buried = touch.slack > tuning.BURIED * spacing and not touch.floor
    if is_buried or is_tangled:
        collision.buried[link, owner] = step + 1
    is_deep = is_first and are_avatars and depth > tuning.TANGLED * bodies.traits[body].size
    if is_deep or (is_buried and is_tangled):
        collision.tangled[(step + 1) % 2, link, owner] = step + 1
    if depth > 0.0 and not is_first:
        wp.atomic_max(collision.patch_depths, patch, depth)
    if is_tangled or (touch.floor and not bodies.skeletons.statuses[body].is_astray):
        return 0.0
    sinks_in = touch.is_seat != 0 and bulge_of(bodies.guide, body) > 0.0
    if not sinks_in and sides.is_lost(sample, touch, facing, spacing):
        collision.touches[index, slot].step = step - 1
        return 0.0
    if sides.is_behind(sample, facing, spacing):
        return 0.0

    travel, departure = guide_travel(bodies, index, placed)
    if touch.floor:
        # The animation already walks on this floor: only the departure meets it, or slides on it.
        size = bodies.traits[body].size
        is_down = gap - wp.dot(departure + placed.dent, normal) < tuning.PLANTED_GAP * size
        if is_down and wp.length(travel) < tuning.PLANTED_SPEED * size * bodies.clock[0].dt:
            bodies.skeletons.states[link].planted = step
            friction = wp.sqrt(bodies.traits[body].friction * bodies.traits[owner].friction)
            wp.atomic_max(bodies.skeletons.floor_frictions, thread, link, friction)
        gap = wp.max(gap + wp.dot(travel, normal), wp.dot(departure + placed.dent, normal))
        travel = wp.vec3()
    else:
        gap += touch.slack
    own = surface_at(bodies, index, placed, travel)
    if touch.is_seat and not touch.floor:
        own = seated(bodies, own, normal)
    elif bodies.traits[body].is_kinematic:  # the edge of a seat
        other = seated(bodies, other, -normal)
        other.sinking = 0.0  # a spike that sank in would lose its side
    add_contacts(bodies, contacts, collision, thread, index, slot, own, other, gap)
    return 0.0


@wp.func
def only_stands(bodies: Bodies, collision: Collision, index: int, patch: int) -> bool:
    """Whether a sample is near nothing but a floor, which it need not look at again until skin
    is recorded, since its skeleton is on its animation.
    """
    body, clock = bodies.samples[index].skin.body, bodies.clock[0]
    is_due = (clock.substep + 1) % clock.skin_every == 0 or clock.substep + 1 == clock.substeps
    if bodies.skeletons.statuses[body].is_astray or is_due or clock.step < clock.impact_until:
        return False
    # The last slot is never empty.
    slot = collision.patch_slots[patch] - 1
    for other in range(slot):
        if collision.patch_targets[patch, other] >= 0:
            return False
    touch = collision.touches[index, slot]
    is_known = touch.step == clock.step - 1 and touch.target == collision.patch_targets[patch, slot]
    if not (touch.floor and is_known):
        return False
    collision.touches[index, slot].step = clock.step
    collision.touches[index, slot].gap = touch.gap - 0.5 * clock.margin  # the most it can sink
    depth = wp.min(-touch.gap, tuning.FLOOR_SEARCH * bodies.traits[body].size)
    wp.atomic_max(collision.patch_depths, patch, depth)
    return True


@wp.func
def stays_above(bodies: Bodies, collision: Collision, index: int, slot: int, target: int) -> bool:
    """Whether a ragdoll's sample cannot reach the ground yet. If so its touch is kept."""
    sample, touch, clock = (
        bodies.samples[index].skin,
        collision.touches[index, slot],
        bodies.clock[0],
    )
    if not touch.is_seat or bodies.skeletons.states[sample.link].ragdoll < 1.0:
        return False
    gap = clearance_left(bodies, sample.body, OTHERS, touch.gap)
    if gap <= 0.0 or touch.step != clock.step - 1 or touch.target != target:
        return False
    collision.touches[index, slot].step = clock.step
    collision.touches[index, slot].gap = gap
    return True


@wp.func(inline=True)
def look_around(
    bodies: Bodies, contacts: Contacts, collision: Collision, thread: int, index: int, patch: int
) -> None:
    body = bodies.samples[index].skin.body
    clearances, is_due = wp.vec2(collision.sample_clearances[index]), wp.vec2i()
    for kind in range(kinds_due(bodies)):
        clearances[kind] = clearance_left(bodies, body, kind, clearances[kind])
        if clearances[kind] <= 0.0 or collision.patch_changes[patch] == bodies.clock[0].step:
            clearances[kind] = tuning.SAMPLE_LOOK_AHEAD * bodies.traits[body].spacing
            is_due[kind] = 1
    placed, is_placed = Placed(), bool(False)
    for slot in range(collision.patch_slots[patch] * wp.max(is_due)):
        target = collision.patch_targets[patch, slot]
        sought = kind_of_shape(bodies, target)
        if target >= 0 and is_due[sought]:
            if stays_above(bodies, collision, index, slot, target):
                clearances[sought] = 0.0
                continue
            if not is_placed:
                placed, is_placed = place_sample(bodies, index), True
            found = collide_sample(bodies, contacts, collision, thread, index, placed, slot, target)
            clearances[sought] = wp.min(clearances[sought], found)
    collision.sample_clearances[index] = clearances


@wp.func
def has_shapes_due(bodies: Bodies, collision: Collision, patch: int) -> bool:
    for slot in range(collision.patch_slots[patch]):
        target = collision.patch_targets[patch, slot]
        if target >= 0 and kind_of_shape(bodies, target) < kinds_due(bodies):
            return True
    return False


@wp.kernel
def find_contacts(bodies: Bodies, contacts: Contacts, collision: Collision, thread: Thread) -> None:
    """A team shares a patch."""
    number, member = wp.tid()
    patch = own_item(thread, number)
    if has_shapes_due(bodies, collision, patch):
        first, end = collision.patches[patch].first_sample, collision.patches[patch].end_sample
        for place in range(first + member, end, team_size()):
            sample = collision.patch_samples[place]
            if not only_stands(bodies, collision, sample, patch):
                look_around(bodies, contacts, collision, thread.index, sample, patch)
