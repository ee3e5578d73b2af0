"""MLS-MPM for flesh and soft props, as one fused grid-to-particle-to-grid pass.

Each body has a velocity field of its own, on a grid fixed in its reference space (total
Lagrangian). The grid carries only w, the velocity beyond the guide's. A soft prop's guide stands
still, so there w is all of it.
"""

import warp as wp

from .crew import Lane, is_in
from .guide import cell_rotation
from .jiggle import felt_jolt
from .materials import piola_stress, swelling_of
from .packs import (  # noqa: F401
    CELLS_PER_PACK,
    READ,
    Matrices,
    Pack,
    Vectors,
    add,
    cells_per_thread,
    dot,
    greatest,
    item,
    load,
    mul,
    over,
    plus_identity,
    share_within,
    store,
    sub,
    times,
    transposed,
    with_item,
)
from .state import AVATAR, PARTICLES_PER_CELL, SOFT, Flesh, Guide, Model, State, Tissue
from .transfers import Cells, gather, place_in_cell, scatter, spread

ANCHOR_DAMPING = 0.6  # of critical
GREATEST_STRAIN = 1.2  # |F - I| of an avatar's flesh
# Flesh sleeps once every particle is this near its guide, and this slow.
STILL_OFFSET = 2e-5  # m
STILL_SPEED = 1e-3  # m/s
UNLIMITED = 1e15

# Packs are multiplied and added in separate functions, which the compiler would not else fuse.
wp.set_module_options({"cpu_compiler_flags": f"{wp.config.cpu_compiler_flags} -ffp-contract=fast"})


@wp.func_native(READ)
def read_tissue(packs: wp.array[Tissue], index: int, row: int, place: int) -> Pack: ...


@wp.func
def load_tissue(packs: wp.array[Tissue], index: int, place: int) -> Tissue:
    return Tissue(
        read_tissue(packs, index, 0, place),
        read_tissue(packs, index, 1, place),
        read_tissue(packs, index, 2, place),
        read_tissue(packs, index, 3, place),
        read_tissue(packs, index, 4, place),
        read_tissue(packs, index, 5, place),
        read_tissue(packs, index, 6, place),
    )


@wp.func
def is_awake(model: Model, state: State, body: int) -> bool:
    if model.bodies[body].kind == SOFT or not model.sleeping:
        return True
    return state.clock[0].step - state.stirred[body] <= 1


@wp.func
def is_waiting(model: Model, state: State, body: int) -> bool:
    return model.bodies[body].kind == SOFT and state.absent[body] != 0


@wp.func
def decouple(strain: Matrices, guide: Matrices, gradient: Matrices, dt: float) -> Matrices:
    """Deformation gradient decoupling, F ← (I + dt ∇v) F (I + dt ∇vᵏ)⁻¹, as F - I.

    Kept in the guide's axes Fᵏ, the two ∇vᵏ cancel and leave Ḟ = (Fᵏ)⁻¹ ∇₀w: the animation
    strains nothing, however fast it is.
    """
    return strain + dt * times(transposed(guide), gradient)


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
def advance_particles(model: Model, state: State, cells: Cells, axes: Matrices) -> Pack:
    """Move them by w and ∇₀w. Returns each cell's mean J - 1."""
    flesh, dt = model.bodies[cells.body].flesh, state.clock[0].dt
    kept, reach, most_strain = preserve_shape(flesh, dt), Pack(UNLIMITED), Pack(UNLIMITED)
    if model.bodies[cells.body].kind == AVATAR:
        most_strain = Pack(GREATEST_STRAIN)
        for place in range(cells_per_thread()):
            reach[place] = model.cells[cells.first + place].reach
    swelling, firmness, stir = Pack(), Pack(1e-30), Pack()
    for pack in range(cells.particles, cells.particles + PARTICLES_PER_CELL):
        tissue = load_tissue(model.tissues, pack, cells.place)
        velocity = load(state.velocities, pack, cells.place)
        gradient = (1.0 / flesh.cell_size) * load(state.gradients, pack, cells.place)
        share = kept * over(tissue.mass, tissue.mass + Pack(1e-30))  # 0 for an empty place
        offset = load(state.offsets, pack, cells.place)
        offset = share * (offset + dt * times(transposed(axes), velocity))
        strain = share * decouple(load(state.strains, pack, cells.place), axes, gradient, dt)
        offset = share_within(reach, dot(offset, offset)) * offset
        strain = share_within(most_strain, dot(strain, strain)) * strain
        store(state.offsets, pack, cells.place, offset)
        store(state.strains, pack, cells.place, strain)
        damped = plus_identity(decouple(strain, axes, gradient, flesh.viscous_time))
        swelling += tissue.mass * tissue.lame * swelling_of(damped)
        firmness += tissue.mass * tissue.lame
        stir = greatest(stir, STILL_OFFSET**-2.0 * dot(offset, offset))
        stir = greatest(stir, STILL_SPEED**-2.0 * share * dot(velocity, velocity))
    for place in range(cells_per_thread()):
        if stir[place] > 1.0:
            state.stirred[cells.body] = state.clock[0].step
    return over(swelling, firmness)


@wp.func
def load_particles(
    model: Model,
    state: State,
    cells: Cells,
    axes: Matrices,
    pack: int,
    swelling: Pack,
    jolt: Vectors,
) -> Vectors:
    """Leave what they give back to the nodes in place of w and ∇₀w. Returns the bone's m d."""
    flesh, dt = model.bodies[cells.body].flesh, state.clock[0].dt
    tissue = load_tissue(model.tissues, pack, cells.place)
    velocity = load(state.velocities, pack, cells.place)
    gradient = load(state.gradients, pack, cells.place)
    share = transfer_share(flesh, dt)

    # Bone particles are sprung to their rigid places; Kabsch gives the skeleton the reaction.
    frequency = flesh.anchor_frequency
    heading = times(axes, load(state.offsets, pack, cells.place))
    heading += (2.0 * ANCHOR_DAMPING / wp.max(frequency, 1.0)) * velocity
    heading = (tissue.anchor * tissue.mass) * heading
    momentum = tissue.mass * (share * velocity - tissue.jiggle * jolt)
    momentum -= (dt * frequency * frequency) * heading

    rate = (1.0 / flesh.cell_size) * times(transposed(axes), gradient)
    damped = plus_identity(load(state.strains, pack, cells.place) + flesh.viscous_time * rate)
    stress = piola_stress(flesh, tissue, damped, swelling)
    stress += tissue.viscosity * (rate + transposed(rate))
    firmness = 1.0 - state.recoveries[cells.body].loss
    affine = (0.25 * share) * gradient
    affine -= (firmness * dt / flesh.cell_size) * times(axes, stress)
    store(state.velocities, pack, cells.place, momentum)
    store(state.gradients, pack, cells.place, tissue.mass * affine)
    return heading


@wp.func
def load_bones(
    model: Model, state: State, cells: Cells, lane: int, shifts: Vectors, moments: Matrices
) -> None:
    """Add up what Kabsch needs. The moments are about each cell's centre, in cells."""
    size = model.bodies[cells.body].flesh.cell_size
    for place in range(cells_per_thread()):
        shift, cell = item(shifts, place), cells.first + place
        if wp.length_sq(shift) > 0.0:
            part = model.cells[cell].part
            lever = model.cells[cell].centre - model.parts[part].bone_centre
            moment = size * item(moments, place) + wp.outer(shift, lever)
            wp.atomic_add(state.bone_shifts, lane, part, shift)
            wp.atomic_add(state.bone_moments, lane, part, moment)


@wp.kernel
def transfer_cells(model: Model, guide: Guide, state: State, lane: Lane) -> None:
    """G2P2G for one thread's cells: read their nodes once, and add to each of them once."""
    pack, first_place = wp.tid()
    first = CELLS_PER_PACK * pack + first_place
    body = model.cells[first].body
    if not (is_in(lane, pack) and is_awake(model, state, body)) or is_waiting(model, state, body):
        return
    axes, jolts = Matrices(), Vectors()
    for place in range(cells_per_thread()):
        cell = model.cells[first + place]
        axes = with_item(axes, place, wp.quat_to_matrix(cell_rotation(state, cell)))
        jolts = with_item(jolts, place, felt_jolt(guide, state, cell, lane.index))
    cells = Cells(first, PARTICLES_PER_CELL * pack, first_place, body)
    dimensions = int(3)  # a variable, so that the loop's code is compiled once
    for axis in range(dimensions):
        gather(model, state, cells, axis)
    swelling = advance_particles(model, state, cells, axes)
    shifts, moments = Vectors(), Matrices()
    for particles in range(cells.particles, cells.particles + PARTICLES_PER_CELL):
        heading = load_particles(model, state, cells, axes, particles, swelling, jolts)
        shifts += heading
        moments += spread(place_in_cell(particles - cells.particles), heading)
    for axis in range(dimensions):
        scatter(model, state, cells, state.node_impulses[lane.index], axis)
    load_bones(model, state, cells, lane.index, shifts, moments)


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
