"""Fold an avatar's rendered skin into its creases, and onto its seat.

Each vertex finds how far it must retreat. The skin around follows as a membrane would, which rounds
a crease's lips and keeps the mesh's own edges out of them.
"""

import warp as wp

from ..shot import BONES_PER_VERTEX
from .bulging import bulge_of, padding_of
from .creases import Skin, parts_near, retreat, weight_on
from .crew import Lane, is_in
from .guide import carry, tracked_bone
from .imprints import lift_off_seats
from .skin_state import Recording
from .state import Guide, Model, State

SHARING = 0.2  # of the weights, to either side of a half
HOVER = 0.025  # of a limb's radius: the most that skin is lifted clear of a seat
RELAXATIONS = 6  # even, so that they end in the first row


@wp.kernel
def find_neighbours(model: Model, guide: Guide, recording: Recording) -> None:
    index = wp.tid()
    point = model.vertices[model.zones[index].vertex].skin
    place = wp.vec3()
    for k in range(BONES_PER_VERTEX):
        place += point.weights[k] * carry(tracked_bone(guide, point.bones[k]), point.position)
    reach = model.zones[index].reach
    recording.neighbours[index] = parts_near(model, guide, point.body, place, reach)


@wp.func
def retreat_of(model: Model, guide: Guide, recording: Recording, index: int) -> wp.vec3:
    """What takes a vertex out of the other parts of its body, m."""
    point, push = model.vertices[index].skin, wp.vec3()
    second = int(point.part)
    for k in range(BONES_PER_VERTEX):
        if second == point.part:
            second = model.bone_parts[point.bones[k]]
    weight = weight_on(model, point, point.part)
    ratio = wp.where(second == point.part, 1.0, weight / (weight + weight_on(model, point, second)))
    others = recording.neighbours[model.swellings[index].zones[0]]
    skin = Skin(recording.skins[point.body], point, recording.skinned[index].outward)
    # Skin that two parts share equally retreats for both, and so lies at the crease's bottom.
    for owner in range(wp.where(ratio < 0.5 + SHARING, 2, 1)):
        own, moved = wp.where(owner == 0, point.part, second), wp.vec3()
        left, other = wp.uint64(others), int(model.bodies[point.body].first_part)
        while left != wp.uint64(0) and model.fields[own].radius > 0.0:
            if left & wp.uint64(1) != wp.uint64(0) and other != own:
                place = recording.risen[index] + push + moved
                moved += retreat(model, guide, skin, own, other, place)
            left >>= wp.uint64(1)
            other += 1
        push += wp.smoothstep(0.5 - SHARING, 0.5, wp.where(owner == 0, ratio, 1.0 - ratio)) * moved
    return push


@wp.func
def wake_neighbours(model: Model, recording: Recording, index: int) -> None:
    for edge in range(model.membranes[index].first_edge, model.membranes[index].end_edge):
        recording.is_folding[model.edges[edge]] = 1


@wp.kernel
def find_retreats(
    model: Model, guide: Guide, state: State, recording: Recording, lane: Lane
) -> None:
    index = wp.tid()
    if not is_in(lane, index):
        return
    bulge = bulge_of(guide, state, model.vertices[index].skin.body)
    push = wp.vec3()
    if bulge * model.swellings[index].give > 0.0 and model.membranes[index].twin == index:
        push = bulge * model.membranes[index].give * retreat_of(model, guide, recording, index)
        sample = model.vertices[index].sample
        if sample >= 0 and state.patch_slots[model.sample_patches[sample]] > 0:
            padding = padding_of(model, guide, state, recording, index)
            lift = lift_off_seats(model, state, index, recording.risen[index] + push, padding)
            if lift > 0.0:
                # Deeper skin stays nearer, so that what is pressed flat keeps its order.
                radius = model.swellings[index].radius
                push += model.up * (
                    lift + wp.min(HOVER * radius * radius / (radius + 2.0 * lift), lift)
                )
                recording.skinned[index].is_seated = 1
    recording.retreats[index] = push
    recording.folds[0, index] = push
    recording.folds[1, index] = push
    if wp.length_sq(push) > 0.0:
        wake_neighbours(model, recording, index)


@wp.kernel
def relax_folds(model: Model, recording: Recording, turn: int) -> None:
    """One step of projected Jacobi: follow the neighbours, but retreat no less than before."""
    index = wp.tid()
    if not recording.is_folding[index]:
        return
    membrane, fold = model.membranes[index], wp.vec3()
    for edge in range(membrane.first_edge, membrane.end_edge):
        fold += membrane.pull * recording.folds[turn % 2, model.edges[edge]]
    needed = recording.retreats[index]
    fold += needed * wp.max(1.0 - wp.dot(fold, needed) / (wp.length_sq(needed) + 1e-20), 0.0)
    recording.folds[1 - turn % 2, index] = fold
    if wp.length_sq(fold) > 0.0:
        wake_neighbours(model, recording, index)
