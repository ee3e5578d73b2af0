"""List the shells near each patch of samples.

Those are the meshes of later bodies and of all other avatars, and with self-contact its own limbs.
A spike's are those of earlier bodies.
Whatever is far from everything is left alone until it could have crossed that clearance.
"""

import warp as wp

from .crew import Lane, is_in
from .state import AVATAR, TARGETS_PER_PATCH, Guide, Model, State, Targets
from .surface import nearest_on, place_sample

FIRST_LIMB_SLOT = 3  # so that its own limbs never crowd out a floor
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
def listed(targets: Targets, target: int, is_near: bool, is_limb: bool) -> Targets:
    """A shell that stays near keeps its slot, and so its touches."""
    free = int(-1)
    for slot in range(TARGETS_PER_PATCH):
        if targets[slot] == target:
            targets[slot] = wp.where(is_near, target, -1)
            return targets
        if targets[slot] < 0 and free < 0 and (slot >= FIRST_LIMB_SLOT or not is_limb):
            free = slot
    if is_near and free >= 0:
        targets[free] = target
    return targets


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
    targets, bodies = Targets(state.patch_targets[index]), model.bodies.shape[0]
    first = wp.where(model.bodies[body].kind == AVATAR, 0, body + 1)
    end = bodies + patch.end_limb - patch.first_limb
    if patch.is_spike:
        first, end = 0, body
    for candidate in range(first, end):
        target = candidate
        if candidate >= bodies:
            target = model.patch_limbs[patch.first_limb + candidate - bodies]
        if target != body and model.shells[target].mesh != wp.uint64(0):
            nearest = nearest_on(model, state, target, position, reach + clearance)
            beyond = wp.length(nearest.position - position) - reach
            is_near = nearest.found and beyond < 0.0
            targets = listed(targets, target, is_near, candidate >= bodies)
            if nearest.found and not is_near:
                clearance = wp.min(clearance, beyond)
    if wp.max(wp.abs(targets - state.patch_targets[index])) > 0:
        state.patch_changes[index] = state.clock[0].step
    state.patch_targets[index] = targets
    state.patch_clearances[index] = clearance
