"""The broad phase for flesh: list the shells near each patch of samples.

Flesh looks for every other body, and with self-contact for its own limbs. A spike looks for flesh.
Whatever is far from everything is left alone until it could have crossed that clearance.
"""

import warp as wp

from .crew import Lane, is_in
from .state import SLOTS, SOFT, Guide, Model, State
from .surface import nearest_on, place_sample

LOOK_AHEAD = 4.0  # sample spacings
FLESH_STRIDE = 0.1  # sample spacings that skin gains on its skeleton in a substep, kept up


@wp.func
def search_radius(model: Model, state: State, body: int) -> float:
    return state.clock[0].margin + model.bodies[body].spacing


@wp.func
def clearance_left(model: Model, state: State, body: int, clearance: float) -> float:
    """After one more substep, m. Each frame has a margin of its own, so it starts with none."""
    if state.clock[0].substep == 0:
        return 0.0
    return clearance - state.clock[0].margin - FLESH_STRIDE * model.bodies[body].spacing


@wp.func
def update_list(state: State, patch: int, target: int, is_near: bool) -> None:
    """A shell that stays near keeps its slot, and so its touches."""
    count = state.patch_slots[patch]
    slot, is_listed = int(count), bool(False)
    for each in range(count):
        if state.patch_targets[patch, each] == target:
            slot, is_listed = each, True
        elif state.patch_targets[patch, each] < 0 and slot == count:
            slot = each
    if is_listed == is_near:
        return
    if slot == state.patch_targets.shape[1]:
        wp.atomic_max(state.shortages, SLOTS, slot + 1)
        return
    state.patch_targets[patch, slot] = wp.where(is_near, target, -1)
    state.patch_changes[patch] = state.clock[0].step
    count = wp.max(count, slot + 1)
    while count > 0 and state.patch_targets[patch, wp.max(count - 1, 0)] < 0:
        count -= 1
    state.patch_slots[patch] = count


@wp.kernel
def cull_patches(model: Model, guide: Guide, state: State, lane: Lane) -> None:
    index = wp.tid()
    if index == 0:
        state.contact_counts[lane.index] = 0
    if not is_in(lane, index):
        return
    patch = model.patches[index]
    body = model.samples[patch.sample].skin.body
    depth = state.patch_depths[index]
    if state.clock[0].step > state.clock[0].first_step:
        state.patch_depths[index] = 0.0
    state.patch_clearances[index] = clearance_left(
        model, state, body, state.patch_clearances[index]
    )
    if state.patch_clearances[index] > 0.0:
        return

    position = place_sample(model, guide, state, patch.sample).position
    reach = patch.radius + search_radius(model, state, body) + depth
    clearance = LOOK_AHEAD * model.bodies[body].spacing
    bodies = model.bodies.shape[0]
    for candidate in range(bodies + patch.end_limb - patch.first_limb):
        target = candidate
        if candidate >= bodies:
            target = model.patch_limbs[patch.first_limb + candidate - bodies]
        elif patch.is_spike and model.bodies[candidate].kind > SOFT:
            break  # flesh comes first
        if target != body and model.shells[target].mesh != wp.uint64(0):
            nearest = nearest_on(model, state, target, position, reach + clearance)
            beyond = wp.length(nearest.position - position) - reach
            is_near = nearest.found and beyond < 0.0
            update_list(state, index, target, is_near)
            if nearest.found and not is_near:
                clearance = wp.min(clearance, beyond)
    state.patch_clearances[index] = clearance
