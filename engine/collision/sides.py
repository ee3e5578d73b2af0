"""Which side of a surface a sample belongs on, and when a contact could only pull it."""

import warp as wp

from ..articulation.links import on_link
from ..bodies.arrays import Bodies, Sample
from ..bodies.surface import Placed, guide_travel, skin_normal
from .arrays import Collision, Touch
from .floors import is_at_floor_level
from .queries import Nearest, lies_between, mesh_pose
from .tuning import ABOVE, ASIDE, BEHIND, DOUBT, LEVEL, LOST, STILL_SPEED


@wp.func
def side_at_start(
    bodies: Bodies,
    collision: Collision,
    index: int,
    target: int,
    position: wp.vec3,
    nearest: Nearest,
) -> wp.vec3:
    """Roughly the direction from a surface to the side that the sample's body is on."""
    sample = bodies.samples[index]
    link = sample.skin.link
    inside = on_link(bodies.skeletons, link, bodies.insides[link])
    inside += ABOVE * bodies.traits[bodies.skeletons.links[link].body].spacing * bodies.up
    owner = bodies.traits[collision.shapes[target].body]
    if owner.is_driven:  # a room may hold what begins in it, but flesh must let it out
        across = owner.size * wp.vec3(0.8, 0.5, 0.3)
        if lies_between(bodies, collision, target, inside, inside + across):
            if lies_between(bodies, collision, target, inside, inside - across):
                return nearest.face_normal
    away = position - nearest.position
    if wp.length(away) < 1e-3 * wp.length(inside - position):  # resting on it
        inward = -wp.dot(skin_normal(bodies, index), nearest.face_normal)
        if sample.thickness > 0.0 and wp.abs(inward) > BEHIND:
            return nearest.face_normal * inward
        return nearest.face_normal * wp.dot(inside - position, nearest.face_normal)
    return wp.where(lies_between(bodies, collision, target, inside, position), -away, away)


@wp.func
def depth_in_seat(
    bodies: Bodies, collision: Collision, link: int, target: int, point: wp.vec3, deepest: float
) -> float:
    """Under a level face below the middle of its link, m. It may be right through a board."""
    inside = on_link(bodies.skeletons, link, bodies.insides[link])
    height = wp.clamp(wp.dot(inside - point, bodies.up), 0.0, deepest)
    back = wp.transform_inverse(mesh_pose(bodies, collision, target))
    start = wp.transform_point(back, point + height * bodies.up)
    down = wp.transform_vector(back, -bodies.up)
    hit = wp.mesh_query_ray(collision.shapes[target].mesh, start, down, height)
    return wp.where(hit.result and wp.abs(wp.dot(hit.normal, down)) > LEVEL, height - hit.t, 0.0)


@wp.func
def can_prick(
    bodies: Bodies, collision: Collision, index: int, placed: Placed, near: Nearest, owner: int
) -> bool:
    """A spike comes from outside. A still one by an avatar's feet is floor, which it walks on."""
    if wp.dot(placed.position - near.position, near.face_normal) <= 0.0:
        return False
    travel, _departure = guide_travel(bodies, index, placed)
    return not (
        bodies.traits[owner].is_driven
        and bodies.traits[bodies.samples[index].skin.body].is_kinematic
        and bodies.skeletons.states[bodies.traits[owner].first_link].ragdoll < 0.5
        and wp.length(travel) < STILL_SPEED * bodies.clock[0].dt
        and is_at_floor_level(bodies, collision, owner, placed.position)
    )


@wp.func
def is_in_flesh(bodies: Bodies, owner: int, nearest: Nearest, normal: wp.vec3) -> bool:
    """Whether a sample meets a body's skin from within, as it can after a crease has closed."""
    if not bodies.traits[owner].has_flesh or wp.dot(normal, nearest.face_normal) > -0.9:
        return False
    is_thick = bodies.samples[nearest.sample].thickness > bodies.traits[owner].spacing
    return is_thick and wp.dot(normal, skin_normal(bodies, nearest.sample)) < -0.7


@wp.func
def tangles(bodies: Bodies, collision: Collision, link: int, other: int) -> bool:
    """Avatars that begin deep in each other would hook. So those links pass freely until they are
    out, and so do the links that hang from them.
    """
    step, parent = bodies.clock[0].step, bodies.skeletons.links[link].parent
    if parent >= 0 and collision.tangled[step % 2, parent, other] == step:
        return True
    return collision.tangled[step % 2, link, other] == step


@wp.func
def facing_of(bodies: Bodies, index: int, push: wp.vec3) -> float:
    """The cosine between a push and the skin. A sheet or a spike faces whatever pushes it."""
    if bodies.samples[index].thickness == 0.0:
        return -1.0
    return wp.dot(skin_normal(bodies, index), push)


@wp.func
def is_behind(sample: Sample, facing: float, spacing: float) -> bool:
    """Skin that has got past a surface is not held there. Thin flesh needs both its sides."""
    return facing > BEHIND and sample.thickness > spacing


@wp.func
def is_doubtful(facing: float, gap: float, spacing: float) -> bool:
    return facing > BEHIND and gap < DOUBT * spacing


@wp.func
def is_lost(sample: Sample, touch: Touch, facing: float, spacing: float) -> bool:
    """Whether skin is through a surface that would drag it along, and must forget its side."""
    is_pulled = is_behind(sample, facing, spacing) and touch.slack == 0.0
    return facing > ASIDE and -touch.gap - touch.slack > wp.where(is_pulled, 0.0, LOST * spacing)
