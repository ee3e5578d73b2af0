"""All that contact knows of a body: a point's velocity, its inverse mass, and how to push it.

A point is on flesh or on a link. A body that moves in some third way answers these functions too.
"""

import warp as wp

from ..articulation.dynamics import is_dynamic, respond
from ..articulation.links import point_mobility, velocity_at
from ..geometry.spatial import impulse_at
from .arrays import Bodies

STENCIL = 27


@wp.struct
class BodyPoint:
    """A point of a body, as one end of a contact."""

    link: int
    lever: wp.vec3  # from the link's joint, m
    sample: int  # its flesh takes the impulse; if -1, the link does
    is_braced: int  # a prop that is pressed against something hard, and so cannot give way


@wp.func
def body_of(bodies: Bodies, point: BodyPoint) -> int:
    return bodies.skeletons.links[point.link].body


@wp.func
def point_velocity(bodies: Bodies, point: BodyPoint) -> wp.vec3:
    """Beyond its guide's, m/s."""
    velocity = velocity_at(bodies.skeletons, point.link, point.lever)
    if point.sample >= 0:
        cell = bodies.footprints[point.sample].cell
        for k in range(STENCIL):
            weight = bodies.footprints[point.sample].weights[k]
            velocity += weight * bodies.flesh.node_velocities[bodies.flesh.stencils[cell, k]]
    return velocity


@wp.func
def inverse_mass(bodies: Bodies, point: BodyPoint, split_weight: float) -> wp.mat33:
    """Velocity per impulse, 1/kg: with the mass that `split_weight` claims, or all of it for 0."""
    if point.sample >= 0:
        cell = bodies.footprints[point.sample].cell
        mobility = bodies.footprints[point.sample].mobility
        if split_weight > 0.0:
            mobility = float(0.0)
            for k in range(STENCIL):
                node = bodies.flesh.stencils[cell, k]
                weight = wp.abs(bodies.footprints[point.sample].weights[k])
                claimed = weight * bodies.node_split_weights[node]
                mobility += claimed * bodies.flesh.node_inverse_masses[node]
            mobility /= split_weight
        return mobility * wp.identity(3, float)
    if point.is_braced:
        return wp.mat33()
    whole = point_mobility(bodies.skeletons, point.link, point.lever)
    if split_weight > 0.0:
        return whole * (bodies.body_split_weights[body_of(bodies, point)] / split_weight)
    return whole


@wp.func
def claim_mass(bodies: Bodies, point: BodyPoint, split_weight: float) -> None:
    if point.sample >= 0:
        cell = bodies.footprints[point.sample].cell
        for k in range(STENCIL):
            weight = wp.abs(bodies.footprints[point.sample].weights[k])
            node = bodies.flesh.stencils[cell, k]
            wp.atomic_add(bodies.node_split_weights, node, weight * split_weight)
    elif not point.is_braced:
        wp.atomic_add(bodies.body_split_weights, body_of(bodies, point), split_weight)


@wp.func
def apply_impulse(bodies: Bodies, point: BodyPoint, impulse: wp.vec3, blow: float) -> None:
    """N s. `blow` is as much of it as flesh may pass on to its skeleton."""
    body = body_of(bodies, point)
    bodies.skeletons.statuses[body].has_departed = 1
    if not bodies.traits[body].is_driven:
        bodies.skeletons.statuses[body].is_falling = 1
    if point.sample >= 0:
        bodies.flesh.stirred[body] = bodies.clock[0].step
        bodies.flesh.recoveries[body].contact = bodies.clock[0].step
        wp.atomic_add(bodies.skeletons.blows, body, blow)
        cell = bodies.footprints[point.sample].cell
        for k in range(STENCIL):
            node = bodies.flesh.stencils[cell, k]
            weight = bodies.footprints[point.sample].weights[k]
            share = weight * bodies.flesh.node_inverse_masses[node]
            wp.atomic_add(bodies.flesh.node_velocities, node, share * impulse)
    elif is_dynamic(bodies.skeletons.models[body]) and not point.is_braced:
        wp.atomic_add(bodies.skeletons.impulses, point.link, impulse_at(point.lever, impulse))


@wp.func
def propagate_impulses(bodies: Bodies, index: int) -> bool:
    """Through a body's joints, once all contacts have pushed. Returns whether it had any."""
    skeleton = bodies.skeletons.models[index]
    is_pushed = bodies.body_split_weights[index] > 0.0 and is_dynamic(skeleton)
    if is_pushed:
        respond(bodies.skeletons, skeleton)
    bodies.body_split_weights[index] = 0.0
    return is_pushed
