"""What flesh is made of. Offsets and strains are in the guide's axes, velocities in the world's."""

from typing import TypeAlias

import warp as wp

from ..geometry.transforms import Affine
from ..kinematics.clock import LONG_AGO, Clock
from ..runtime.arrays import fixed, scratch, state, system
from .packs import READ, Matrices, Pack, Vectors
from .workspace import WORKSPACE_ROWS

PARTICLES_PER_CELL = 8
Vec8: TypeAlias = wp.types.vector(8, wp.float32)  # type: ignore[valid-type]


@wp.struct
class Material:
    """What all of a body's particles share. Moduli are per unit density."""

    first_cell: int
    end_cell: int
    is_anchored: int  # to a skeleton, whose acceleration it feels; else it moves freely
    can_sleep: int
    bounce: float  # below `ELASTIC_BOUNCE`, it has hysteresis
    greatest_strain: float  # |F - I|
    stiffening: float  # of the shear modulus, for each unit of strain energy over that modulus
    sharing: float  # 1 if a cell's particles share one pressure
    greatest_shear: float  # m²/s²
    viscous_time: float  # Kelvin-Voigt retardation, s
    cell_size: float  # m
    transfer_rate: float  # how fast the particles' momentum replaces the grid's, 1/s
    anchor_frequency: float  # of the spring between bone particles and the skeleton, rad/s
    shape_rate: float  # 1/s
    longest_step: float  # that is stable, s


@wp.struct
class Tissue:
    """The material of a pack of particles."""

    mass: Pack  # kg; 0 for an empty place
    shear: Pack  # m²/s²
    lame: Pack  # m²/s²
    viscosity: Pack  # in shear, beyond the body's, m²/s
    corotated: Pack  # 0 or 1
    anchor: Pack  # 1 for a bone particle; less holds it more loosely to the tracked pose
    jiggle: Pack


@wp.struct
class Cell:
    """Up to eight particles around one grid node. They share its 27-node stencil."""

    body: int
    link: int
    second_link: int
    second_weight: float
    centre: wp.vec3  # reference, m
    reach: float  # greatest offset of its particles, m
    jiggle_mass: float  # the sum of its particles' masses times their jiggle, kg
    greatest_acceleration: float  # that its flesh feels as jiggle, m/s²
    masses: Vec8  # kg; 0 for an empty place


@wp.struct
class Bone:
    """A link's bone particles."""

    mass: float  # kg
    centre: wp.vec3  # reference, m
    spread: wp.mat33  # the sum of m r rᵀ about that, kg m²


@wp.struct
class Jolt:
    """A link's velocity at each reference point, m/s."""

    felt: Affine  # as its flesh has felt it so far
    change: Affine  # of that, in this substep


@wp.struct
class Recovery:
    """How a soft prop springs back."""

    contact: int  # the last step at which it was pushed
    strain: float  # the sum of m |E|² over its particles, kg
    peak: float  # the greatest of that since it was last struck; 0 once it has recovered
    loss: float  # the share of its stress that it withholds


@system
class Flesh:
    clock: wp.array[Clock]
    materials: wp.array[Material]  # (bodies,)
    bones: wp.array[Bone] = fixed("bone_particles")  # (links,)
    cells: wp.array[Cell]
    tissues: wp.array[Tissue]  # (packs of particles,)
    stencils: wp.array2d[int]  # (cells, LINES) the first node of each
    node_bodies: wp.array[int] = fixed("nodes")
    node_inverse_masses: wp.array[float]  # 1/kg
    jiggles: wp.array2d[float] = scratch(2, "materials")  # at both ends of the frame

    stirred: wp.array[int] = state("materials", start=LONG_AGO)  # the last step at which it moved
    recoveries: wp.array[Recovery] = state("materials")
    offsets: wp.array[Vectors] = state("tissues")  # from the tracked pose, m
    strains: wp.array[Matrices] = state("tissues")  # F - I
    workspaces: wp.array2d[Pack] = scratch("threads", WORKSPACE_ROWS)
    # m/s. They are in the first row. Other threads' contacts add to rows of their own for a while.
    node_velocities: wp.array2d[wp.vec4] = state("threads", "nodes", start="node_velocities")
    node_impulses: wp.array2d[wp.vec4] = scratch("threads", "nodes")  # N s; 0 between substeps

    jolts: wp.array[Jolt] = state("links")
    jiggle_impulses: wp.array2d[wp.spatial_vector] = scratch("threads", "links")  # N m s, N s
    # Sums over bone particles that are displaced by d: m d, kg m, and m d rᵀ, kg m²
    bone_shifts: wp.array2d[wp.vec3] = scratch("threads", "links")
    bone_moments: wp.array2d[wp.mat33] = scratch("threads", "links")
    bone_fits: wp.array[wp.transform] = scratch("links")  # from the tracked pose to those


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
