"""All that contact knows of a body: a point's velocity, its inverse mass, and how to push it.

A point is on flesh or on a link. A body that moves in some third way answers these functions too.
"""

import warp as wp

from ..articulation.dynamics import is_dynamic, respond
from ..articulation.links import point_mobility, velocity_at
from ..flesh import nodes
from ..geometry.spatial import impulse_at
from ..runtime.threads import total_of
from .arrays import Bodies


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
def is_held(bodies: Bodies, point: BodyPoint) -> bool:
    """Whether no impulse moves its link."""
    return point.is_braced != 0 or not is_dynamic(bodies.skeletons.models[body_of(bodies, point)])


@wp.func
def point_velocity(bodies: Bodies, point: BodyPoint) -> wp.vec3:
    """Beyond its guide's, m/s."""
    velocity = velocity_at(bodies.skeletons, point.link, point.lever)
    if point.sample >= 0:
        footprint, total = bodies.footprints[point.sample], wp.vec4()
        for row in range(bodies.flesh.node_velocities.shape[0]):
            for line in range(nodes.LINES):
                first = bodies.flesh.stencils[footprint.cell, line]
                weights = footprint.weights[line]
                total = nodes.mix_line(bodies.flesh.node_velocities[row], first, weights, total)
        velocity += nodes.as_vector(total)
    return velocity


@wp.func
def claimed_mobility(bodies: Bodies, sample: int) -> float:
    """Of flesh, times the weights of all the contacts that share its nodes, m/s/kg."""
    footprint, claimed = bodies.footprints[sample], wp.vec3()
    for row in range(bodies.node_split_weights.shape[0]):
        for line in range(nodes.LINES):
            first = bodies.flesh.stencils[footprint.cell, line]
            claims = nodes.line_of(bodies.node_split_weights[row], first)
            claimed += wp.cw_mul(wp.abs(footprint.weights[line]), claims)
    return claimed[0] + claimed[1] + claimed[2]


@wp.func
def inverse_mass(bodies: Bodies, point: BodyPoint, split_weight: float) -> wp.mat33:
    """Velocity per impulse, 1/kg: with the mass that `split_weight` claims, or all of it for 0."""
    if point.sample >= 0:
        mobility = bodies.footprints[point.sample].mobility
        if split_weight > 0.0:
            mobility = claimed_mobility(bodies, point.sample) / split_weight
        return mobility * wp.identity(3, float)
    if is_held(bodies, point):
        return wp.mat33()
    whole = point_mobility(bodies.skeletons, point.link, point.lever)
    if split_weight > 0.0:
        return whole * (total_of(bodies.body_split_weights, body_of(bodies, point)) / split_weight)
    return whole


@wp.func
def node_shares(bodies: Bodies, first: int, weights: wp.vec3) -> wp.vec3:
    """A line's velocity for each unit of impulse, 1/kg."""
    return wp.cw_mul(weights, nodes.line_of(bodies.flesh.node_inverse_masses, first))


@wp.func
def claim_mass(bodies: Bodies, thread: int, point: BodyPoint, split_weight: float) -> None:
    if point.sample >= 0:
        footprint = bodies.footprints[point.sample]
        for line in range(nodes.LINES):
            first = bodies.flesh.stencils[footprint.cell, line]
            claims = split_weight * node_shares(bodies, first, wp.abs(footprint.weights[line]))
            nodes.add_line(bodies.node_split_weights[thread], first, claims)
    elif not is_held(bodies, point):
        wp.atomic_add(bodies.body_split_weights, thread, body_of(bodies, point), split_weight)


@wp.func
def release_mass(bodies: Bodies, thread: int, point: BodyPoint) -> None:
    """Once all contacts have pushed."""
    if point.sample >= 0:
        cell = bodies.footprints[point.sample].cell
        for line in range(nodes.LINES):
            nodes.clear_line(bodies.node_split_weights[thread], bodies.flesh.stencils[cell, line])


@wp.func
def wake(bodies: Bodies, body: int, is_on_flesh: bool) -> None:
    """Threads that wrote these every time would take their lines of cache from each other."""
    status, step = bodies.skeletons.statuses[body], bodies.clock[0].step
    if not status.has_departed:
        bodies.skeletons.statuses[body].has_departed = 1
    if not (bodies.traits[body].is_driven or status.is_falling):
        bodies.skeletons.statuses[body].is_falling = 1
    if is_on_flesh and bodies.flesh.stirred[body] != step:
        bodies.flesh.stirred[body] = step
    if is_on_flesh and bodies.flesh.recoveries[body].contact != step:
        bodies.flesh.recoveries[body].contact = step


@wp.func
def apply_impulse(
    bodies: Bodies, thread: int, point: BodyPoint, impulse: wp.vec3, blow: float
) -> None:
    """N s. `blow` is as much of it as flesh may pass on to its skeleton."""
    body = body_of(bodies, point)
    wake(bodies, body, point.sample >= 0)
    if point.sample >= 0:
        if blow != 0.0:
            wp.atomic_add(bodies.skeletons.blows, thread, body, blow)
        footprint, velocities = (
            bodies.footprints[point.sample],
            bodies.flesh.node_velocities[thread],
        )
        for line in range(nodes.LINES):
            first = bodies.flesh.stencils[footprint.cell, line]
            shares = node_shares(bodies, first, footprint.weights[line])
            nodes.add_to_line(velocities, first, shares, nodes.as_node(impulse))
    elif not is_held(bodies, point):
        wp.atomic_add(bodies.skeletons.pushes, thread, point.link, impulse_at(point.lever, impulse))


@wp.func
def propagate_impulses(bodies: Bodies, index: int, member: int) -> bool:
    """Through a body's joints, by a team, once all contacts have pushed. Returns if it had any."""
    is_pushed = total_of(bodies.body_split_weights, index) > 0.0
    if is_pushed:
        respond(bodies.skeletons, bodies.skeletons.models[index], member)
        for row in range(bodies.body_split_weights.shape[0]):
            bodies.body_split_weights[row, index] = 0.0
    return is_pushed
