"""Bodies as collision and contact see them: their traits, and the samples of their surfaces."""

from typing import TypeAlias

import warp as wp

from ..articulation.arrays import Skeletons
from ..flesh.arrays import Flesh
from ..flesh.nodes import LINES
from ..kinematics.clock import Clock
from ..kinematics.guide import Guide, SkinPoint
from ..runtime.arrays import fixed, scratch, state, system

Weights: TypeAlias = wp.types.matrix((LINES, 3), wp.float32)  # type: ignore[valid-type]


@wp.struct
class Traits:
    """Kernels ask these, and never what kind of body it is. `Prepared` explains the flags."""

    has_flesh: bool
    is_soft: bool
    is_driven: bool
    is_rigid: bool
    is_kinematic: bool
    mesh_deforms: int  # the mesh's points are the samples, in the world; else in reference space
    first_link: int
    first_sample: int
    friction: float
    bounce: float  # by Newton's rule, if it is rigid
    bounce_share: float  # that it leaves of another's
    size: float  # m
    spacing: float  # between samples, m
    rolling_lever: float  # half the width of the patch that it lies on, m


@wp.struct
class Sample:
    """A point of a surface, where contact is judged."""

    skin: SkinPoint
    particle: int  # the nearest; -1 where there is no flesh to dent
    lever: wp.vec3  # from that, reference, m
    squash: float  # the dent at which bone takes the load, m
    padding: float  # the same for a seat, which even a coarse mesh can show, m
    reach: float  # the greatest dent that shows, m
    core: float  # a depth that is still inside, however it is dented, m
    normal: wp.vec3  # outward, reference
    thickness: float  # of the flesh behind it, m; 0 on a sheet, such as a cape


@wp.struct
class Footprint:
    """The nodes that move a sample, and that take its impulses."""

    cell: int
    mobility: float  # 1/kg
    weights: Weights


@system
class Bodies:
    clock: wp.array[Clock]
    up: wp.vec3
    guide: Guide
    skeletons: Skeletons
    flesh: Flesh
    traits: wp.array[Traits] = fixed("bodies")
    insides: wp.array[wp.vec3]  # (links,) a point in its flesh near its centre, reference, m
    samples: wp.array[Sample]
    footprints: wp.array[Footprint]  # (samples,)
    # What the samples have beyond skinning, at both ends of the frame, m
    residuals: wp.array2d[wp.vec3] = scratch(2, "samples")
    points: wp.array[wp.vec3] = state("samples")  # of the meshes that deform, m
    # The sums of the mass-splitting weights of the contacts that share each, m/s
    node_split_weights: wp.array2d[float] = scratch("threads", "nodes")
    body_split_weights: wp.array2d[float] = scratch("threads", "bodies")
