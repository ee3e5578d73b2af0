"""The same response for a whole hard body, which lets a solver sweep over a pair's contacts."""

import warp as wp

from ..geometry.transforms import vector_from_rotation
from .arrays import Bodies


@wp.func
def rigid_mass(bodies: Bodies, body: int) -> float:
    return bodies.skeletons.links[bodies.traits[body].first_link].mass


@wp.func
def rigid_velocity(bodies: Bodies, body: int) -> wp.spatial_vector:
    """Beyond its keys', about its centre and of it."""
    return bodies.skeletons.states[bodies.traits[body].first_link].velocity


@wp.func
def set_rigid_velocity(bodies: Bodies, body: int, velocity: wp.spatial_vector) -> None:
    bodies.skeletons.states[bodies.traits[body].first_link].velocity = velocity


@wp.func
def move_rigidly(bodies: Bodies, body: int, velocity: wp.spatial_vector) -> None:
    """In this substep alone: it does not keep that speed."""
    bodies.skeletons.statuses[body].motion = velocity


@wp.func
def let_fall(bodies: Bodies, body: int) -> None:
    bodies.skeletons.statuses[body].is_falling = 1


@wp.func
def inverse_inertia(bodies: Bodies, body: int) -> wp.mat33:
    return bodies.skeletons.joints[bodies.traits[body].first_link].mobility[:3, :3]


@wp.func
def response(bodies: Bodies, body: int, impulse: wp.spatial_vector) -> wp.spatial_vector:
    """Its change of velocity."""
    return bodies.skeletons.joints[bodies.traits[body].first_link].mobility * impulse


@wp.func
def is_immovable(bodies: Bodies, body: int) -> bool:
    """A collider is, and so is a prop that is firmly held."""
    return bodies.skeletons.joints[bodies.traits[body].first_link].mobility[3, 3] == 0.0


@wp.func
def kinetic_energy(bodies: Bodies, body: int) -> float:
    velocity = rigid_velocity(bodies, body)
    inertia = bodies.skeletons.joints[bodies.traits[body].first_link].inertia
    return 0.5 * wp.dot(velocity, inertia * velocity)


@wp.func
def keyed_spin(bodies: Bodies, body: int) -> wp.vec3:
    """rad/s."""
    link = bodies.skeletons.states[bodies.traits[body].first_link]
    now, ahead = link.now.animated, link.next.animated
    return vector_from_rotation(ahead * wp.quat_inverse(now)) / bodies.clock[0].dt
