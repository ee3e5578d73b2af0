"""The broad phase for flesh: list the shapes near each patch of samples.

Flesh looks for every other body, and with self-contact for its own limbs. A spike looks for flesh.
Whatever is far from everything is left alone until it could have crossed that clearance.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..bodies.surface import place_sample
from ..contact.arrays import SLOTS, Contacts
from ..kinematics.clock import is_limb_substep
from ..runtime.threads import Thread, own_item
from .arrays import LIMBS, OTHERS, Collision
from .queries import nearest_on
from .tuning import FLESH_STRIDE, PATCH_LOOK_AHEAD


@wp.func
def margin_for(bodies: Bodies, kind: int) -> float:
    return wp.where(kind == LIMBS, bodies.clock[0].limb_margin, bodies.clock[0].margin)


@wp.func
def substeps_for(bodies: Bodies, kind: int) -> int:
    """Until the next look for that kind of shape."""
    return 1 + wp.where(kind == LIMBS, bodies.clock[0].limb_skips, 0)


@wp.func
def kinds_due(bodies: Bodies) -> int:
    return wp.where(is_limb_substep(bodies.clock[0]), LIMBS, OTHERS) + 1


@wp.func
def kind_of_shape(bodies: Bodies, target: int) -> int:
    return wp.where(target < bodies.traits.shape[0], OTHERS, LIMBS)


@wp.func
def is_steered(bodies: Bodies, sample: int) -> bool:
    """By a reflex, for this whole frame. It then meets no other limb."""
    return bodies.skeletons.reflexes[bodies.samples[sample].skin.link].is_steered != 0


@wp.func
def search_radius(bodies: Bodies, body: int, kind: int) -> float:
    return margin_for(bodies, kind) + bodies.traits[body].spacing


@wp.func
def clearance_left(bodies: Bodies, body: int, kind: int, clearance: float) -> float:
    """At the next look, m. Each frame has a margin of its own, so it starts with none."""
    if bodies.clock[0].substep < substeps_for(bodies, kind):
        return 0.0
    return clearance - margin_for(bodies, kind) - FLESH_STRIDE * bodies.traits[body].spacing


@wp.func
def update_list(
    contacts: Contacts, collision: Collision, patch: int, target: int, is_near: bool
) -> None:
    """A shape that stays near keeps its slot, and so its touches."""
    count = collision.patch_slots[patch]
    slot, is_listed = int(count), bool(False)
    for each in range(count):
        if collision.patch_targets[patch, each] == target:
            slot, is_listed = each, True
        elif collision.patch_targets[patch, each] < 0 and slot == count:
            slot = each
    if is_listed == is_near:
        return
    if slot == collision.patch_targets.shape[1]:
        wp.atomic_max(contacts.shortages, SLOTS, slot + 1)
        return
    collision.patch_targets[patch, slot] = wp.where(is_near, target, -1)
    collision.patch_changes[patch] = contacts.clock[0].step
    count = wp.max(count, slot + 1)
    while count > 0 and collision.patch_targets[patch, wp.max(count - 1, 0)] < 0:
        count -= 1
    collision.patch_slots[patch] = count


@wp.func(inline=True)
def list_shapes(
    bodies: Bodies, contacts: Contacts, collision: Collision, index: int, kind: int, depth: float
) -> float:
    """Those of one kind that are near a patch. Returns its clearance from the rest, m."""
    patch = collision.patches[index]
    count = wp.where(kind == LIMBS, patch.end_limb - patch.first_limb, bodies.traits.shape[0])
    if count == 0 or (kind == LIMBS and is_steered(bodies, patch.sample)):
        return wp.inf
    body = bodies.samples[patch.sample].skin.body
    position = place_sample(bodies, patch.sample).position
    reach = patch.radius + search_radius(bodies, body, kind) + depth
    stride = wp.where(kind == LIMBS, 0.5, 2.0) * margin_for(bodies, kind)
    clearance = PATCH_LOOK_AHEAD * wp.max(bodies.traits[body].spacing, stride)
    for candidate in range(count):
        target = candidate
        if kind == LIMBS:
            target = collision.patch_limbs[patch.first_limb + candidate]
        elif patch.is_spike and not bodies.traits[candidate].has_flesh:
            break  # flesh comes first
        if target != body and collision.shapes[target].mesh != wp.uint64(0):
            nearest = nearest_on(bodies, collision, target, position, reach + clearance)
            beyond = wp.length(nearest.position - position) - reach
            is_near = nearest.found and beyond < 0.0
            update_list(contacts, collision, index, target, is_near)
            if nearest.found and not is_near:
                clearance = wp.min(clearance, beyond)
    return clearance


@wp.kernel
def cull_patches(bodies: Bodies, contacts: Contacts, collision: Collision, thread: Thread) -> None:
    index = own_item(thread, wp.tid())
    if index == 0:
        for row in range(contacts.counts.shape[0]):
            contacts.counts[row] = 0
    body = bodies.samples[collision.patches[index].sample].skin.body
    depth = collision.patch_depths[index]
    if bodies.clock[0].step > bodies.clock[0].first_step:
        collision.patch_depths[index] = 0.0
    clearances = wp.vec2(collision.patch_clearances[index])
    for kind in range(kinds_due(bodies)):
        clearances[kind] = clearance_left(bodies, body, kind, clearances[kind])
        if clearances[kind] <= 0.0:
            clearances[kind] = list_shapes(bodies, contacts, collision, index, kind, depth)
    collision.patch_clearances[index] = clearances
