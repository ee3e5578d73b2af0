"""Force fields act on props, and on an avatar's links as far as those are weak.

A prop feels them at its centre of mass, and so is never turned by them.
"""

import warp as wp

from ..articulation.dynamics import is_dynamic
from ..articulation.links import add_impulse, keyed_travel, velocity_at
from ..flesh.arrays import PARTICLES_PER_CELL
from ..flesh.nodes import as_node, as_vector
from ..flesh.particles import offset_of
from ..geometry.spatial import impulse_at
from ..kinematics.clock import NEXT, NOW, frame_fraction
from ..runtime.arrays import scratch, system
from ..runtime.team_vectors import team_total
from ..runtime.threads import Thread, meet_team, own_item, team_size, team_sum
from .arrays import Bodies
from .field_forces import Effector, between, force_at

FULL_STRENGTH = 0.9999  # of a pose, to within rounding


@wp.struct
class Sail:
    """What fields act on in one link, or in the soft prop whose only link it is."""

    exposure: float  # how many props' force it gets while it is limp
    nodes: wp.vec2i  # the range of a soft prop's


@wp.struct
class Mote:
    """A sail at this instant."""

    exposure: float
    mass: float  # kg
    centre: wp.vec3  # of mass, m
    velocity: wp.vec3  # m/s


@system
class Fields:
    sails: wp.array[Sail]  # (links,)
    ends: wp.array2d[Effector] = scratch(2, "force_fields")  # of the frame
    gains: wp.array[float] = scratch("links")  # the most speed that they may add in it, m/s


@wp.func
def soft_mote(bodies: Bodies, link: int, nodes: wp.vec2i, member: int) -> Mote:
    """By a team. One particle stands for each cell's."""
    flesh, mote = bodies.flesh, Mote()
    material = flesh.materials[bodies.skeletons.links[link].body]
    mass, momentum, weight, moment = float(0.0), wp.vec3(), float(0.0), wp.vec3()
    for node in range(nodes[0] + member, nodes[1], team_size()):
        mass += 1.0 / flesh.node_inverse_masses[node]
        momentum += as_vector(flesh.node_velocities[0, node]) / flesh.node_inverse_masses[node]
    for cell in range(material.first_cell + member, material.end_cell, team_size()):
        slot = cell % PARTICLES_PER_CELL
        own = flesh.cells[cell].masses[slot]
        weight += own
        moment += own * offset_of(flesh, PARTICLES_PER_CELL * cell + slot)
    mote.mass = team_sum(mass)
    mote.velocity = team_total(momentum) / mote.mass
    mote.centre = bodies.skeletons.states[link].centre
    mote.centre = mote.centre + team_total(moment) / wp.max(team_sum(weight), 1e-30)
    return mote


@wp.func
def exposure_of(bodies: Bodies, fields: Fields, link: int) -> float:
    body, strength = bodies.skeletons.links[link].body, bodies.skeletons.states[link].strength
    traits = bodies.traits[body]
    if bodies.guide.absent[body] or not (
        traits.is_soft or is_dynamic(bodies.skeletons.models[body])
    ):
        return 0.0
    if traits.is_driven:
        return wp.where(strength < FULL_STRENGTH, 1.0 - strength, 0.0) * fields.sails[link].exposure
    return float(bodies.skeletons.statuses[body].is_falling) * fields.sails[link].exposure


@wp.func
def mote_of(bodies: Bodies, fields: Fields, link: int, exposure: float, member: int) -> Mote:
    skeletons, mote = bodies.skeletons, Mote()
    if bodies.traits[skeletons.links[link].body].is_soft:
        mote = soft_mote(bodies, link, fields.sails[link].nodes, member)
    else:
        mote.mass = skeletons.links[link].mass
        mote.centre = skeletons.states[link].centre
        mote.velocity = velocity_at(skeletons, link, mote.centre - skeletons.states[link].origin)
        if not bodies.guide.cuts[skeletons.links[link].body] and bodies.clock[0].dt > 0.0:
            travel = keyed_travel(skeletons, link, mote.centre)
            mote.velocity = mote.velocity + travel / bodies.clock[0].dt
    mote.exposure = exposure
    return mote


@wp.func
def speed_gained(fields: Fields, mote: Mote, fraction: float, duration: float) -> wp.vec3:
    """With the fields as they are at that fraction of the frame, m/s. No drag overshoots."""
    force, drag = wp.vec3(), float(0.0)
    for index in range(fields.ends.shape[1]):
        field = between(fields.ends[0, index], fields.ends[1, index], fraction)
        own_force, own_drag = force_at(field, mote.centre, wp.length(mote.velocity))
        force += own_force
        drag += own_drag
    ease = mote.exposure * duration / mote.mass
    return (force - drag * mote.velocity) * (ease / (1.0 + ease * wp.max(drag, 0.0)))


@wp.kernel
def blow_links(bodies: Bodies, fields: Fields, thread: Thread) -> None:
    """Before the skeletons are solved. A team shares a soft prop's nodes."""
    number, member = wp.tid()
    link, clock, skeletons = own_item(thread, number), bodies.clock[0], bodies.skeletons
    exposure = exposure_of(bodies, fields, link)
    if exposure == 0.0:
        return
    mote, body = mote_of(bodies, fields, link, exposure, member), skeletons.links[link].body
    middle = 0.5 * (frame_fraction(clock, NOW) + frame_fraction(clock, NEXT))
    gain, nodes = speed_gained(fields, mote, middle, clock.dt), fields.sails[link].nodes
    meet_team()
    for node in range(nodes[0] + member, nodes[1], team_size()):
        velocity = bodies.flesh.node_velocities[0, node]
        bodies.flesh.node_velocities[0, node] = velocity + as_node(gain)
    if member == 0 and not bodies.traits[body].is_soft and wp.length_sq(gain) > 0.0:
        lever = mote.centre - skeletons.states[link].origin
        add_impulse(skeletons, link, impulse_at(lever, mote.mass * gain))
        if not skeletons.statuses[body].has_departed:
            skeletons.statuses[body].has_departed = 1


@wp.kernel
def foresee_gains(bodies: Bodies, fields: Fields, thread: Thread, duration: float) -> None:
    """For a frame that long, s: where each link is, and where it is heading."""
    number, member = wp.tid()
    link, gain = own_item(thread, number), float(0.0)
    exposure = exposure_of(bodies, fields, link)
    if exposure > 0.0:
        mote = mote_of(bodies, fields, link, exposure, member)
        for half in range(3):
            own = speed_gained(fields, mote, 0.5 * float(half), duration)
            gain = wp.max(gain, wp.length(own))
            mote.centre = mote.centre + 0.5 * duration * mote.velocity
    fields.gains[link] = gain
