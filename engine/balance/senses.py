"""What reflexes know of the world: the shoves that a character gets, and the ground."""

from dataclasses import dataclass

import numpy as np
import warp as wp

from ..articulation.links import keyed_travel
from ..bodies.arrays import Bodies
from ..bodies.response import BodyPoint, body_of
from ..collision.arrays import Collision
from ..collision.queries import cast_ray, mesh_pose
from ..collision.tuning import LEVEL, STILL_SPEED
from ..contact.arrays import Contacts
from ..contact.multi_field import contact_count
from ..contact.stages import THREADS_ON_GPU
from ..runtime.arrays import Arrays, Mirror
from ..runtime.graphs import Stage
from ..runtime.threads import WHOLE, Thread
from ..shot import Array
from .arrays import Balance


@wp.func
def feel_push(
    bodies: Bodies, balance: Balance, thread: int, own: BodyPoint, other: BodyPoint, push: wp.vec3
) -> None:
    body, pusher = body_of(bodies, own), body_of(bodies, other)
    if body == pusher or not bodies.traits[body].is_driven:
        return
    if bodies.traits[pusher].is_kinematic:
        place = bodies.skeletons.states[other.link].origin + other.lever
        travel = wp.length(keyed_travel(bodies.skeletons, other.link, place))
        if not bodies.traits[pusher].mesh_deforms and travel < STILL_SPEED * bodies.clock[0].dt:
            wp.atomic_add(balance.rebuffs, thread, body, push)
            return
    wp.atomic_add(balance.shoves, thread, body, push)


@wp.kernel
def feel_shoves(
    bodies: Bodies, contacts: Contacts, balance: Balance, thread: Thread, stride: int
) -> None:
    """Once the substep's contacts are solved. What a character stands on does not shove it."""
    for index in range(wp.tid(), contact_count(contacts, thread.index), stride):
        contact = contacts.pool[thread.index, index]
        if wp.abs(wp.dot(contact.normal, bodies.up)) < LEVEL:
            push = contact.impulse
            feel_push(bodies, balance, thread.index, contact.source, contact.target, push)
            feel_push(bodies, balance, thread.index, contact.target, contact.source, -push)


def shove_stage(arrays: Arrays) -> Stage:
    threads = THREADS_ON_GPU if arrays.device.is_cuda else 1
    return Stage(arrays.kernel(feel_shoves, threads, threads, block=WHOLE))


@wp.kernel
def find_ground(
    bodies: Bodies, collision: Collision, rays: wp.array[wp.vec4], found: wp.array[wp.vec2]
) -> None:
    """Each ray is a start and a length, straight down. It finds a height and a friction."""
    ray = rays[wp.tid()]
    start, length = wp.vec3(ray[0], ray[1], ray[2]), float(ray[3])
    ground = wp.vec2(-wp.inf, 0.0)
    for body in range(bodies.traits.shape[0]):
        if bodies.traits[body].is_kinematic and not bodies.guide.absent[body] and length > 0.0:
            pose = mesh_pose(bodies, collision, body)
            hit = cast_ray(collision.shapes[body].mesh, pose, start, -length * bodies.up)
            if hit.result:
                length = hit.t
                ground = wp.vec2(wp.dot(start, bodies.up) - hit.t, bodies.traits[body].friction)
    found[wp.tid()] = ground


@dataclass
class Ground:
    heights: Array  # along up, m; minus infinity where there is none
    frictions: Array


class GroundProbe:
    """Finds the colliders beneath a few points."""

    def __init__(self, arrays: Arrays, up: Array, most_points: int) -> None:
        self.up, self._rays = up, Mirror.of(arrays, most_points, wp.vec4)
        self._found = Mirror.of(arrays, most_points, wp.vec2)
        self._launch = arrays.kernel(find_ground, most_points, self._rays.array, self._found.array)

    def under(self, points: Array, above: float, below: float) -> Ground:
        """The highest that is at most so far above or below each of (N, 3) points, m."""
        self._rays.values[:] = 0
        self._rays.values[: len(points), :3] = points + above * self.up
        self._rays.values[: len(points), 3] = above + below
        self._rays.send()
        self._launch()
        return Ground(*self._found.fetch()[: len(points)].T.astype(np.float64))
