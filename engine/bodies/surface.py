"""Where surfaces are: the guide, plus the flesh's offset carried out from its particles."""

import warp as wp

from ..articulation.links import link_rotation
from ..flesh.materials import cofactor
from ..flesh.particles import local_dent, strain_of, to_world_axes
from ..geometry.transforms import at_most
from ..kinematics.centred_skinning import undo_collapse
from ..kinematics.clock import NEXT, NOW
from ..kinematics.guide import place_on_guide
from ..runtime.threads import Thread, own_item
from .arrays import Bodies


@wp.struct
class Placed:
    """A sample at this instant."""

    position: wp.vec3  # m
    departure: wp.vec3  # of the tracked pose from the animation, m
    correction: wp.vec3  # of skinning's collapse, m
    dent: wp.vec3  # of the flesh from there, m


@wp.func
def sample_on_guide(bodies: Bodies, index: int, instant: int) -> tuple[wp.vec3, wp.vec3]:
    return place_on_guide(
        bodies.guide, bodies.samples[index].skin, bodies.residuals, index, instant
    )


@wp.func
def place_sample(bodies: Bodies, index: int) -> Placed:
    sample = bodies.samples[index]
    animated, departure = sample_on_guide(bodies, index, NOW)
    placed = Placed()
    if sample.particle >= 0:
        dent = local_dent(bodies.flesh, sample.particle, sample.lever)
        dent = at_most(dent, sample.reach)
        placed.dent = to_world_axes(bodies.skeletons, bodies.flesh, sample.particle, dent)
    placed.departure = departure
    placed.correction = undo_collapse(bodies.guide, sample.skin, bodies.residuals, index)
    placed.position = animated + departure + placed.correction + placed.dent
    return placed


@wp.func
def skin_normal(bodies: Bodies, index: int) -> wp.vec3:
    """Out of the flesh at a sample, as it is now."""
    sample = bodies.samples[index]
    if sample.particle < 0:
        return wp.quat_rotate(link_rotation(bodies.skeletons, sample.skin.link), sample.normal)
    deformation = wp.identity(3, float) + strain_of(bodies.flesh, sample.particle)
    normal = cofactor(deformation) * sample.normal
    return to_world_axes(bodies.skeletons, bodies.flesh, sample.particle, wp.normalize(normal))


@wp.func
def guide_travel(bodies: Bodies, index: int, placed: Placed) -> tuple[wp.vec3, wp.vec3]:
    """How far the guide alone moves a sample in this substep, and its departure after that, m."""
    animated, departure = sample_on_guide(bodies, index, NEXT)
    return animated + departure + placed.correction + placed.dent - placed.position, departure


@wp.kernel
def place_points(bodies: Bodies, thread: Thread, first_sample: int) -> None:
    """Update the points of a mesh that deforms."""
    index = first_sample + own_item(thread, wp.tid())
    bodies.points[index] = place_sample(bodies, index).position
