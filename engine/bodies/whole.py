"""The response of all of a soft body at once, for what is too coarse in time to dent it.

`nodes` is the body's range of the grid's.
"""

import warp as wp

from ..flesh.nodes import as_node, as_vector
from .arrays import Bodies


@wp.func
def mean_velocity(bodies: Bodies, nodes: wp.vec2i) -> wp.vec3:
    momentum, mass = wp.vec3(), float(0.0)
    for node in range(nodes[0], nodes[1]):
        momentum += (
            as_vector(bodies.flesh.node_velocities[0, node])
            / bodies.flesh.node_inverse_masses[node]
        )
        mass += 1.0 / bodies.flesh.node_inverse_masses[node]
    return momentum / mass


@wp.func
def push_evenly(bodies: Bodies, body: int, nodes: wp.vec2i, change: wp.vec3) -> None:
    """By that velocity, m/s."""
    bodies.skeletons.statuses[body].is_falling = 1
    bodies.flesh.stirred[body] = bodies.clock[0].step
    for node in range(nodes[0], nodes[1]):
        wp.atomic_add(bodies.flesh.node_velocities, 0, node, as_node(change))
