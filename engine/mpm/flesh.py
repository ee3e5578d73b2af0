"""MLS-MPM for flesh and soft props, as one fused grid-to-particle-to-grid pass.

Each body has a velocity field of its own, on a grid fixed in its reference space (total
Lagrangian). The grid carries only w, the velocity beyond the guide's. A soft prop's guide stands
still, so there w is all of it.
"""

import warp as wp

from .crew import Lane, is_in
from .guide import cell_rotation
from .materials import piola_stress
from .spatial import at_most
from .state import AVATAR, PARTICLES_PER_CELL, SOFT, Cell, Flesh, Model, State
from .transfers import (
    Plane,
    as_line,
    as_rows,
    gather_plane,
    place_in_cell,
    scatter_plane,
    spline,
)

ANCHOR_DAMPING = 0.6  # of critical
GREATEST_STRAIN = 1.2  # |F - I| of an avatar's flesh
# Flesh sleeps once every particle is this near its guide, and this slow.
STILL_OFFSET = 2e-5  # m
STILL_SPEED = 1e-3  # m/s


@wp.func
def is_awake(model: Model, state: State, body: int) -> bool:
    if model.bodies[body].kind == SOFT or not model.sleeping:
        return True
    return state.clock[0].step - state.stirred[body] <= 1


@wp.func
def is_waiting(model: Model, state: State, body: int) -> bool:
    return model.bodies[body].kind == SOFT and state.absent[body] != 0


@wp.func
def decouple(strain: wp.mat33, guide: wp.mat33, gradient: wp.mat33, dt: float) -> wp.mat33:
    """Deformation gradient decoupling, F ← (I + dt ∇v) F (I + dt ∇vᵏ)⁻¹, as F - I.

    Kept in the guide's axes Fᵏ, the two ∇vᵏ cancel and leave Ḟ = (Fᵏ)⁻¹ ∇₀w: the animation
    strains nothing, however fast it is.
    """
    return strain + dt * wp.transpose(guide) * gradient


@wp.func
def preserve_shape(flesh: Flesh, dt: float) -> float:
    """Shape preservation: the share of its offset and strain that flesh keeps over a substep."""
    return 1.0 - flesh.shape_rate * dt


@wp.func
def transfer_share(flesh: Flesh, dt: float) -> float:
    """The share of a node's momentum that is replaced by its particles' in a substep.

    Replacing all of it, as plain APIC does, would damp a shot more the shorter its substeps are.
    """
    return wp.min(flesh.transfer_rate * dt, 1.0)


@wp.func
def advance_particle(
    model: Model,
    state: State,
    cell: Cell,
    particle: int,
    guide: wp.mat33,
    velocity: wp.vec3,
    gradient: wp.mat33,
) -> tuple[wp.vec3, wp.mat33, wp.vec3]:
    """Move a particle by w and ∇₀w.

    Returns what it gives back to the nodes' weights and slopes, and its m d as a bone particle.
    """
    slot = particle % PARTICLES_PER_CELL
    mass = cell.masses[slot]
    if mass == 0.0:
        return wp.vec3(), wp.mat33(), wp.vec3()
    flesh = model.bodies[cell.body].flesh
    dt = state.clock[0].dt
    offset = state.offsets[particle] + dt * wp.transpose(guide) * velocity
    strain = decouple(state.strains[particle], guide, gradient, dt)
    if model.bodies[cell.body].kind == AVATAR:
        kept = preserve_shape(flesh, dt)
        offset = at_most(offset * kept, cell.reach)
        strain *= kept
        if wp.ddot(strain, strain) > GREATEST_STRAIN * GREATEST_STRAIN:
            strain *= GREATEST_STRAIN / wp.sqrt(wp.ddot(strain, strain))
        if wp.length_sq(offset) > STILL_OFFSET**2.0 or wp.length_sq(velocity) > STILL_SPEED**2.0:
            state.stirred[cell.body] = state.clock[0].step
    state.offsets[particle] = offset
    state.strains[particle] = strain

    share = transfer_share(flesh, dt)
    momentum = mass * share * velocity
    tissue, heading = model.tissues[particle], wp.vec3()
    if tissue.anchor > 0.0:
        # Bone particles are sprung to their rigid places; Kabsch gives the skeleton the reaction.
        frequency = flesh.anchor_frequency
        heading = (
            tissue.anchor * mass * (guide * offset + (2.0 * ANCHOR_DAMPING / frequency) * velocity)
        )
        momentum -= dt * frequency * frequency * heading

    deformation = wp.identity(3, float) + decouple(strain, guide, gradient, flesh.viscous_time)
    firmness = tissue.firmness * (1.0 - state.recoveries[cell.body].loss)
    stress = firmness * guide * piola_stress(flesh, tissue.corotated, deformation)
    affine = (0.25 * share * flesh.cell_size) * gradient - (dt / flesh.cell_size) * stress
    return momentum, wp.transpose(mass * affine), heading


@wp.kernel
def transfer_cells(model: Model, state: State, lane: Lane) -> None:
    """G2P2G for one cell: read its 27 nodes once, and add to each of them once."""
    index = wp.tid()
    body = model.cells[index].body
    if not (is_in(lane, index) and is_awake(model, state, body)) or is_waiting(model, state, body):
        return
    cell = model.cells[index]
    guide = wp.quat_to_matrix(cell_rotation(state, cell))
    per_metre = 1.0 / model.bodies[cell.body].flesh.cell_size
    low = gather_plane(model, state.node_velocities, index, 0)
    middle = gather_plane(model, state.node_velocities, index, 1)
    high = gather_plane(model, state.node_velocities, index, 2)
    to_low, to_middle, to_high = Plane(), Plane(), Plane()
    bone_shift, bone_moment = wp.vec3(), wp.mat33()
    sides = int(2)  # a variable, so that the particle's code is compiled once, not eight times
    for x in range(sides):
        wx, sx = spline(x)
        plane = wx[0] * low + wx[1] * middle + wx[2] * high
        plane_dx = sx[0] * low + sx[1] * middle + sx[2] * high
        to_plane, to_plane_dx = Plane(), Plane()
        for y in range(sides):
            wy, sy = spline(y)
            line, line_dy = as_rows(wy * plane), as_rows(sy * plane)
            line_dx = as_rows(wy * plane_dx)
            to_line, to_line_dx, to_line_dy = wp.mat33(), wp.mat33(), wp.mat33()
            for z in range(sides):
                wz, sz = spline(z)
                gradient = per_metre * wp.matrix_from_cols(wz * line_dx, wz * line_dy, sz * line)
                particle = PARTICLES_PER_CELL * index + 4 * x + 2 * y + z
                momentum, affine, heading = advance_particle(
                    model, state, cell, particle, guide, wz * line, gradient
                )
                bone_shift += heading
                bone_moment += wp.outer(heading, place_in_cell(4 * x + 2 * y + z))
                to_line += wp.outer(wz, momentum) + wp.outer(sz, affine[2])
                to_line_dx += wp.outer(wz, affine[0])
                to_line_dy += wp.outer(wz, affine[1])
            to_plane += wp.outer(wy, as_line(to_line)) + wp.outer(sy, as_line(to_line_dy))
            to_plane_dx += wp.outer(wy, as_line(to_line_dx))
        to_low += wx[0] * to_plane + sx[0] * to_plane_dx
        to_middle += wx[1] * to_plane + sx[1] * to_plane_dx
        to_high += wx[2] * to_plane + sx[2] * to_plane_dx
    scatter_plane(model, state.node_impulses[lane.index], index, 0, to_low)
    scatter_plane(model, state.node_impulses[lane.index], index, 1, to_middle)
    scatter_plane(model, state.node_impulses[lane.index], index, 2, to_high)
    if wp.length_sq(bone_shift) > 0.0:
        lever = cell.centre - model.parts[cell.part].bone_centre
        bone_moment = bone_moment / per_metre + wp.outer(bone_shift, lever)
        wp.atomic_add(state.bone_shifts, lane.index, cell.part, bone_shift)
        wp.atomic_add(state.bone_moments, lane.index, cell.part, bone_moment)


@wp.kernel
def update_nodes(model: Model, state: State) -> None:
    node = wp.tid()
    body = model.node_bodies[node]
    if is_waiting(model, state, body):
        return
    impulse = wp.vec3()
    for lane in range(state.node_impulses.shape[0]):
        impulse += state.node_impulses[lane, node]
        state.node_impulses[lane, node] = wp.vec3()
    velocity = wp.vec3()
    if is_awake(model, state, body):
        dt = state.clock[0].dt
        kept = 1.0 - transfer_share(model.bodies[body].flesh, dt)
        velocity = kept * state.node_velocities[node]
        velocity += impulse * model.node_inverse_masses[node]
        if state.falling[body]:
            velocity += dt * state.clock[0].gravity
        if wp.length_sq(velocity) < 1e-18:  # denormal numbers are slow on x86
            velocity = wp.vec3()
    state.node_velocities[node] = velocity
