"""MLS-MPM for flesh and soft props, as one fused grid-to-particle-to-grid pass.

Each body has a velocity field of its own, on a grid fixed in its reference space (total
Lagrangian). The grid carries only w, the velocity beyond the guide's. A soft prop's guide stands
still, so there w is all of it.
"""

import warp as wp

from ..articulation.arrays import Skeletons
from ..kinematics.guide import Guide
from ..runtime.threads import Thread, is_in
from . import packs
from .arrays import PARTICLES_PER_CELL, Flesh, Material, load_tissue
from .decoupling import cell_rotation, decouple
from .jiggle import felt_jolt
from .kabsch import load_bones
from .materials import piola_stress, swelling_of
from .packs import Matrices, Pack, Vectors, add, dot, load, mul, store, sub, times  # noqa: F401
from .shape_preservation import preserve_shape
from .transfers import Cells, gather, place_in_cell, scatter, spread
from .tuning import ANCHOR_DAMPING, STILL_OFFSET, STILL_SPEED

# Packs are multiplied and added in separate functions, which the compiler would not else fuse.
wp.set_module_options({"cpu_compiler_flags": f"{wp.config.cpu_compiler_flags} -ffp-contract=fast"})


@wp.func
def is_awake(flesh: Flesh, body: int) -> bool:
    return not flesh.materials[body].can_sleep or flesh.clock[0].step - flesh.stirred[body] <= 1


@wp.func
def is_waiting(guide: Guide, flesh: Flesh, body: int) -> bool:
    return not flesh.materials[body].is_anchored and guide.absent[body] != 0


@wp.func
def transfer_share(material: Material, dt: float) -> float:
    """The share of a node's momentum that is replaced by its particles' in a substep.

    Replacing all of it, as plain APIC does, would damp a shot more the shorter its substeps are.
    """
    return wp.min(material.transfer_rate * dt, 1.0)


@wp.func
def advance_particles(flesh: Flesh, cells: Cells, axes: Matrices) -> Pack:
    """Move them by w and ∇₀w. Returns each cell's mean J - 1."""
    material, dt = flesh.materials[cells.body], flesh.clock[0].dt
    kept, reach, most_strain = preserve_shape(material, dt), Pack(), Pack(material.greatest_strain)
    for place in range(packs.cells_per_thread()):
        reach[place] = flesh.cells[cells.first + place].reach
    swelling, firmness, stir = Pack(), Pack(1e-30), Pack()
    for pack in range(cells.particles, cells.particles + PARTICLES_PER_CELL):
        tissue = load_tissue(flesh.tissues, pack, cells.place)
        velocity = load(flesh.velocities, pack, cells.place)
        gradient = (1.0 / material.cell_size) * load(flesh.gradients, pack, cells.place)
        share = kept * packs.over(tissue.mass, tissue.mass + Pack(1e-30))  # 0 for an empty place
        offset = load(flesh.offsets, pack, cells.place)
        offset = share * (offset + dt * times(packs.transposed(axes), velocity))
        strain = share * decouple(load(flesh.strains, pack, cells.place), axes, gradient, dt)
        offset = packs.share_within(reach, dot(offset, offset)) * offset
        strain = packs.share_within(most_strain, dot(strain, strain)) * strain
        store(flesh.offsets, pack, cells.place, offset)
        store(flesh.strains, pack, cells.place, strain)
        damped = packs.plus_identity(decouple(strain, axes, gradient, material.viscous_time))
        swelling += tissue.mass * tissue.lame * swelling_of(damped)
        firmness += tissue.mass * tissue.lame
        stir = packs.greatest(stir, STILL_OFFSET**-2.0 * dot(offset, offset))
        stir = packs.greatest(stir, STILL_SPEED**-2.0 * share * dot(velocity, velocity))
    for place in range(packs.cells_per_thread()):
        if stir[place] > 1.0:
            flesh.stirred[cells.body] = flesh.clock[0].step
    return packs.over(swelling, firmness)


@wp.func
def load_particles(
    flesh: Flesh, cells: Cells, axes: Matrices, pack: int, swelling: Pack, jolt: Vectors
) -> Vectors:
    """Leave what they give back to the nodes in place of w and ∇₀w. Returns the bone's m d."""
    material, dt = flesh.materials[cells.body], flesh.clock[0].dt
    tissue = load_tissue(flesh.tissues, pack, cells.place)
    velocity = load(flesh.velocities, pack, cells.place)
    gradient = load(flesh.gradients, pack, cells.place)
    share = transfer_share(material, dt)

    # Bone particles are sprung to their rigid places; Kabsch gives the skeleton the reaction.
    frequency = material.anchor_frequency
    heading = times(axes, load(flesh.offsets, pack, cells.place))
    heading += (2.0 * ANCHOR_DAMPING / wp.max(frequency, 1.0)) * velocity
    heading = (tissue.anchor * tissue.mass) * heading
    momentum = tissue.mass * (share * velocity - tissue.jiggle * jolt)
    momentum -= (dt * frequency * frequency) * heading

    rate = (1.0 / material.cell_size) * times(packs.transposed(axes), gradient)
    damped = packs.plus_identity(
        load(flesh.strains, pack, cells.place) + material.viscous_time * rate
    )
    stress = piola_stress(material, tissue, damped, swelling)
    stress += tissue.viscosity * (rate + packs.transposed(rate))
    firmness = 1.0 - flesh.recoveries[cells.body].loss
    affine = (0.25 * share) * gradient
    affine -= (firmness * dt / material.cell_size) * times(axes, stress)
    store(flesh.velocities, pack, cells.place, momentum)
    store(flesh.gradients, pack, cells.place, tissue.mass * affine)
    return heading


@wp.kernel
def transfer_cells(guide: Guide, skeletons: Skeletons, flesh: Flesh, thread: Thread) -> None:
    """G2P2G for one thread's cells: read their nodes once, and add to each of them once."""
    pack, first_place = wp.tid()
    first = packs.CELLS_PER_PACK * pack + first_place
    body = flesh.cells[first].body
    if not (is_in(thread, pack) and is_awake(flesh, body)) or is_waiting(guide, flesh, body):
        return
    axes, jolts = Matrices(), Vectors()
    for place in range(packs.cells_per_thread()):
        cell = flesh.cells[first + place]
        axes = packs.with_item(axes, place, wp.quat_to_matrix(cell_rotation(skeletons, cell)))
        jolts = packs.with_item(jolts, place, felt_jolt(skeletons, flesh, cell, thread.index))
    cells = Cells(first, PARTICLES_PER_CELL * pack, first_place, body)
    dimensions = int(3)  # a variable, so that the loop's code is compiled once
    for axis in range(dimensions):
        gather(flesh, cells, axis)
    swelling = advance_particles(flesh, cells, axes)
    shifts, moments = Vectors(), Matrices()
    for particles in range(cells.particles, cells.particles + PARTICLES_PER_CELL):
        heading = load_particles(flesh, cells, axes, particles, swelling, jolts)
        shifts += heading
        moments += spread(place_in_cell(particles - cells.particles), heading)
    for axis in range(dimensions):
        scatter(flesh, cells, flesh.node_impulses[thread.index], axis)
    load_bones(flesh, cells, thread.index, shifts, moments)


@wp.kernel
def update_nodes(guide: Guide, skeletons: Skeletons, flesh: Flesh) -> None:
    node = wp.tid()
    body = flesh.node_bodies[node]
    if is_waiting(guide, flesh, body):
        return
    impulse = wp.vec3()
    for thread in range(flesh.node_impulses.shape[0]):
        impulse += flesh.node_impulses[thread, node]
        flesh.node_impulses[thread, node] = wp.vec3()
    velocity = wp.vec3()
    if is_awake(flesh, body):
        dt = guide.clock[0].dt
        kept = 1.0 - transfer_share(flesh.materials[body], dt)
        velocity = kept * flesh.node_velocities[node]
        velocity += impulse * flesh.node_inverse_masses[node]
        if skeletons.statuses[body].is_falling:
            velocity += dt * guide.clock[0].gravity
        if wp.length_sq(velocity) < 1e-18:  # denormal numbers are slow on x86
            velocity = wp.vec3()
    flesh.node_velocities[node] = velocity
