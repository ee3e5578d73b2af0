"""Bodies that pass through each other: a prop and the hand that holds it, or two that are jointed.

Once that ends, they go on passing until they have come apart, so that their overlap does nothing.
"""

import warp as wp

from ..bodies.arrays import Bodies
from .arrays import Collision, Touch

PARTED = 0.75  # sample spacings: where two surfaces cross, some sample is nearer than this
SHALLOW = 0.05  # of the smaller one's size: two hard bodies that overlap less only touch


@wp.func
def passes(collision: Collision, link: int, body: int) -> bool:
    return collision.passing[link, body] == collision.clock[0].frame


@wp.func
def touched_link(bodies: Bodies, collision: Collision, touch: Touch) -> int:
    """Of the flesh that a spike was near."""
    shape = collision.shapes[touch.target]
    sample = bodies.traits[shape.body].first_sample + wp.mesh_get_index(shape.mesh, 3 * touch.face)
    return bodies.samples[sample].skin.link


@wp.func
def is_parting(bodies: Bodies, collision: Collision, link: int, body: int) -> bool:
    """Whether it, or a link next to it, was in that body on the last substep."""
    clock, own = collision.clock[0], bodies.skeletons.links[link]
    if clock.substep == 0 and collision.passing[link, body] == clock.frame - 1:
        return True
    latest = collision.parting[clock.step % 2, link, body]
    if own.parent >= 0:
        latest = wp.max(latest, collision.parting[clock.step % 2, own.parent, body])
    for child in range(own.children[0], own.children[1]):
        latest = wp.max(latest, collision.parting[clock.step % 2, child, body])
    return latest == clock.step


@wp.func
def keep_parting(collision: Collision, link: int, body: int) -> None:
    step = collision.clock[0].step + 1
    collision.parting[step % 2, link, body] = step
