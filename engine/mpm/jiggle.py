"""Jiggle: flesh feels a share of its bones' acceleration as an inertial force.

It runs once the substep's contacts have settled the skeleton's velocity.
"""

import warp as wp

from .crew import Lane, is_in
from .spatial import at_most, impulse_at, velocity_at
from .state import AVATAR, PARTICLES_PER_CELL, Guide, Model, State
from .transfers import Plane, as_line, scatter_plane, spline

# A pose that snaps is no blow.
GREATEST_JOLT = 0.25  # of the speed of shear waves
FAINTEST_JOLT = 1e-3  # m/s; less is kept until it adds up


@wp.kernel
def jiggle_cells(model: Model, guide: Guide, state: State, lane: Lane) -> None:
    index = wp.tid()
    if not is_in(lane, index):
        return
    cell = model.cells[index]
    if model.bodies[cell.body].kind != AVATAR:
        return
    clock = state.clock[0]
    position = wp.transform_point(state.parts[cell.part].now.tracked, cell.centre)
    lever = position - state.parts[cell.part].origin
    ahead = wp.transform_point(state.parts[cell.part].next.tracked, cell.centre)
    guided, departing = (ahead - position) / clock.dt, velocity_at(state, cell.part, lever)
    keyed = guided - state.guide_velocities[index]
    jolt = keyed + departing - state.departure_velocities[index]
    is_cut = guide.cuts[cell.body] or (clock.step == clock.first_step and clock.step > 0)
    if state.has_history[cell.body] and wp.length(jolt) < FAINTEST_JOLT:
        return
    state.guide_velocities[index] = guided
    state.departure_velocities[index] = departing
    if is_cut or not state.has_history[cell.body]:
        return

    greatest = GREATEST_JOLT * wp.sqrt(model.bodies[cell.body].flesh.shear)
    jolt = at_most(jolt, greatest)
    low, middle, high = Plane(), Plane(), Plane()
    mass = float(0.0)
    for slot in range(PARTICLES_PER_CELL):
        share = model.tissues[PARTICLES_PER_CELL * index + slot].jiggle * cell.masses[slot]
        if share > 0.0:
            wx, _sx = spline(slot >> 2)
            wy, _sy = spline((slot >> 1) & 1)
            wz, _sz = spline(slot & 1)
            plane = wp.outer(wy, as_line(wp.outer(wz, -share * jolt)))
            low += wx[0] * plane
            middle += wx[1] * plane
            high += wx[2] * plane
            mass += share
    if mass == 0.0:
        return
    state.stirred[cell.body] = clock.step
    state.departed[cell.body] = 1
    scatter_plane(model, state.node_impulses[lane.index], index, 0, low)
    scatter_plane(model, state.node_impulses[lane.index], index, 1, middle)
    scatter_plane(model, state.node_impulses[lane.index], index, 2, high)
    # The animation, or else gravity, already carries this mass: it must not drag the skeleton too.
    carried = wp.lerp(
        at_most(keyed, greatest), clock.dt * state.clock[0].gravity, state.parts[cell.part].limpness
    )
    wp.atomic_add(state.jiggle_impulses, lane.index, cell.part, impulse_at(lever, mass * carried))
