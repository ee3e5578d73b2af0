"""MLS-MPM for flesh and soft props, as one fused grid-to-particle-to-grid pass.

Each body has a velocity field of its own, on a grid fixed in its reference space (total
Lagrangian). The grid carries only w, the velocity beyond the guide's. A soft prop's guide stands
still, so there w is all of it.
"""

import warp as wp

from ..articulation.arrays import Skeletons
from ..kinematics.clock import keyed_value
from ..kinematics.guide import Guide
from ..runtime.threads import Thread, own_item
from . import packs
from .arrays import PARTICLES_PER_CELL, Flesh, Material, load_tissue
from .decoupling import cell_rotation, decouple
from .jiggle import felt_jolt
from .kabsch import load_bones
from .materials import piola_stress, swelling_of
from .packs import Matrices, Pack, Vectors, add, dot, load, mul, store, sub, times  # noqa: F401
from .shape_preservation import preserve_shape
from .transfers import STENCIL_WIDTH, Cells, gather, place_in_cell, rows_of, scatter, spread
from .tuning import ANCHOR_DAMPING, STILL_OFFSET, STILL_SPEED
from .workspace import keep, recall_matrices, recall_vectors, workspace_in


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
def advance_particles(flesh: Flesh, cells: Cells, material: Material, dt: float) -> Pack:
    """Move them by w and ∇₀w. Returns each cell's mean J - 1."""
    kept, reach, most_strain = preserve_shape(material, dt), Pack(), Pack(material.greatest_strain)
    for place in range(packs.cells_per_thread()):
        reach = packs.with_item(reach, place, flesh.cells[cells.first + place].reach)
    width = STENCIL_WIDTH * material.cell_size
    step, lead = dt / width, material.viscous_time / width
    swelling, firmness, stir = Pack(), Pack(1e-30), Pack()
    for pack in range(cells.particles, cells.particles + PARTICLES_PER_CELL):
        vector, matrix = rows_of(pack - cells.particles)
        velocity = recall_vectors(cells.workspace, vector)
        gradient = recall_matrices(cells.workspace, matrix)
        tissue = load_tissue(flesh.tissues, pack, cells.place)
        share = packs.least(1e30 * tissue.mass, Pack(kept))  # 0 for an empty place
        offset = share * (load(flesh.offsets, pack, cells.place) + dt * velocity)
        strain = share * (load(flesh.strains, pack, cells.place) + step * gradient)
        distance, size = dot(offset, offset), dot(strain, strain)  # squared
        if packs.any_above(
            packs.greatest(distance - reach * reach, size - most_strain * most_strain), 0.0
        ):
            offset = packs.share_within(reach, distance) * offset
            strain = packs.share_within(most_strain, size) * strain
        store(flesh.offsets, pack, cells.place, offset)
        store(flesh.strains, pack, cells.place, strain)
        damped = packs.plus_identity(strain + lead * gradient)
        swelling += tissue.mass * tissue.lame * swelling_of(damped)
        firmness += tissue.mass * tissue.lame
        speed = (STILL_OFFSET / STILL_SPEED) ** 2.0 * share * dot(velocity, velocity)
        stir = packs.greatest(stir, packs.greatest(distance, speed))
    # Threads that wrote it every time would take its line of cache from each other.
    if (
        packs.any_above(stir, STILL_OFFSET**2.0)
        and flesh.stirred[cells.body] != flesh.clock[0].step
    ):
        flesh.stirred[cells.body] = flesh.clock[0].step
    return packs.over(swelling, firmness)


@wp.func
def load_momenta(
    flesh: Flesh, cells: Cells, material: Material, dt: float, jolt: Vectors
) -> tuple[Vectors, Matrices]:
    """Leave what they give back to the nodes in place of w. Returns the bone's Σ m d, and its
    moments about the cell's centre, in cells.

    Bone particles are sprung to their rigid places; Kabsch gives the skeleton the reaction.
    """
    share, frequency = transfer_share(material, dt), material.anchor_frequency
    damping, spring = 2.0 * ANCHOR_DAMPING / wp.max(frequency, 1.0), dt * frequency * frequency
    shifts, moments = Vectors(), Matrices()
    for slot in range(PARTICLES_PER_CELL):
        row, _matrix = rows_of(slot)
        tissue = load_tissue(flesh.tissues, cells.particles + slot, cells.place)
        velocity = recall_vectors(cells.workspace, row)
        heading = load(flesh.offsets, cells.particles + slot, cells.place) + damping * velocity
        heading = (tissue.anchor * tissue.mass) * heading
        momentum = (share * tissue.mass) * velocity + (tissue.jiggle * tissue.mass) * jolt
        keep(cells.workspace, row, momentum + -spring * heading)
        shifts += heading
        moments += spread(place_in_cell(slot), heading)
    return shifts, moments


@wp.func
def load_stresses(
    flesh: Flesh, cells: Cells, material: Material, dt: float, swelling: Pack
) -> None:
    """Likewise, in place of ∇₀w."""
    width = STENCIL_WIDTH * material.cell_size
    lead, push = (
        material.viscous_time / width,
        (flesh.recoveries[cells.body].loss - 1.0) * dt / width,
    )
    share = 0.25 * transfer_share(material, dt) / (STENCIL_WIDTH * STENCIL_WIDTH)
    for pack in range(cells.particles, cells.particles + PARTICLES_PER_CELL):
        _vector, row = rows_of(pack - cells.particles)
        tissue = load_tissue(flesh.tissues, pack, cells.place)
        gradient = recall_matrices(cells.workspace, row)
        damped = packs.plus_identity(load(flesh.strains, pack, cells.place) + lead * gradient)
        stress = piola_stress(material, tissue, damped, swelling)
        stress += ((1.0 / width) * tissue.viscosity) * (gradient + packs.transposed(gradient))
        keep(cells.workspace, row, (share * tissue.mass) * gradient + (push * tissue.mass) * stress)


@wp.kernel
def transfer_cells(guide: Guide, skeletons: Skeletons, flesh: Flesh, thread: Thread) -> None:
    """G2P2G for one thread's cells: read their nodes once, and add to each of them once."""
    number, first_place = wp.tid()
    pack = own_item(thread, number)
    first = packs.CELLS_PER_PACK * pack + first_place
    body = flesh.cells[first].body
    if not is_awake(flesh, body) or is_waiting(guide, flesh, body):
        return
    axes, jolts, jiggle = Matrices(), Vectors(), keyed_value(flesh.jiggles, flesh.clock[0], body)
    for place in range(packs.CELLS_PER_PACK):  # unrolled, so that each place is a constant
        if place < packs.cells_per_thread():
            cell = flesh.cells[first + place]
            axes = packs.with_item(axes, place, wp.quat_to_matrix(cell_rotation(skeletons, cell)))
            jolt = felt_jolt(skeletons, flesh, cell, jiggle, thread.index)
            jolts = packs.with_item(jolts, place, -jolt)
    workspace = workspace_in(flesh.workspaces[thread.index])
    cells = Cells(first, PARTICLES_PER_CELL * pack, first_place, body, axes, workspace)
    material, dt = flesh.materials[body], flesh.clock[0].dt
    gather(flesh, cells)
    swelling = advance_particles(flesh, cells, material, dt)
    shifts, moments = load_momenta(flesh, cells, material, dt, decouple(axes, jolts))
    load_bones(flesh, cells, thread.index, shifts, moments)
    load_stresses(flesh, cells, material, dt, swelling)
    scatter(flesh, cells, flesh.node_impulses[thread.index])
