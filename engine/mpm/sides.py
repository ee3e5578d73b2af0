"""Which side of a surface a sample belongs on, and when a contact could only pull it."""

import warp as wp

from .floors import LEVEL, STILL_SPEED, is_at_floor_level
from .state import AVATAR, COLLIDER, SOFT, Guide, Model, Sample, State, Touch
from .surface import Nearest, Placed, guide_travel, lies_between, mesh_pose, skin_normal

ABOVE = 0.01  # sample spacings: what is just as much over a surface as under it is over it
# Cosines between a push and the skin's outward normal. A push is inward, and a pull is outward.
BEHIND, ASIDE = 0.3, -0.5
LOST = 1.5  # sample spacings through a surface that is aside
DOUBT = 0.3  # sample spacings


@wp.func
def side_at_start(
    model: Model, state: State, index: int, target: int, position: wp.vec3, nearest: Nearest
) -> wp.vec3:
    """Roughly the direction from a surface to the side that the sample's body is on."""
    sample = model.samples[index]
    part = sample.skin.part
    inside = wp.transform_point(state.parts[part].now.tracked, model.parts[part].inside)
    inside += ABOVE * model.bodies[model.parts[part].body].spacing * model.up
    owner = model.bodies[model.shells[target].body]
    if owner.kind == AVATAR:  # a room may hold what begins in it, but flesh must let it out
        across = owner.size * wp.vec3(0.8, 0.5, 0.3)
        if lies_between(model, state, target, inside, inside + across):
            if lies_between(model, state, target, inside, inside - across):
                return nearest.face_normal
    away = position - nearest.position
    if wp.length(away) < 1e-3 * wp.length(inside - position):  # resting on it
        inward = -wp.dot(skin_normal(model, state, index), nearest.face_normal)
        if sample.thickness > 0.0 and wp.abs(inward) > BEHIND:
            return nearest.face_normal * inward
        return nearest.face_normal * wp.dot(inside - position, nearest.face_normal)
    return wp.where(lies_between(model, state, target, inside, position), -away, away)


@wp.func
def depth_in_seat(
    model: Model, state: State, part: int, target: int, point: wp.vec3, deepest: float
) -> float:
    """Under a level face below the middle of its part, m. It may be right through a board."""
    inside = wp.transform_point(state.parts[part].now.tracked, model.parts[part].inside)
    height = wp.clamp(wp.dot(inside - point, model.up), 0.0, deepest)
    back = wp.transform_inverse(mesh_pose(model, state, target))
    start, down = (
        wp.transform_point(back, point + height * model.up),
        wp.transform_vector(back, -model.up),
    )
    hit = wp.mesh_query_ray(model.shells[target].mesh, start, down, height)
    return wp.where(hit.result and wp.abs(wp.dot(hit.normal, down)) > LEVEL, height - hit.t, 0.0)


@wp.func
def can_prick(
    model: Model, guide: Guide, state: State, index: int, placed: Placed, near: Nearest, owner: int
) -> bool:
    """A spike comes from outside. A still one by an avatar's feet is floor, which it walks on."""
    if wp.dot(placed.position - near.position, near.face_normal) <= 0.0:
        return False
    travel, _departure = guide_travel(model, guide, state, index, placed)
    return not (
        model.bodies[owner].kind == AVATAR
        and model.bodies[model.samples[index].skin.body].kind == COLLIDER
        and state.parts[model.bodies[owner].first_part].limpness < 0.5
        and wp.length(travel) < STILL_SPEED * state.clock[0].dt
        and is_at_floor_level(model, guide, state, owner, placed.position)
    )


@wp.func
def is_in_flesh(model: Model, state: State, owner: int, nearest: Nearest, normal: wp.vec3) -> bool:
    """Whether a sample meets a body's skin from within, as it can after a crease has closed."""
    if model.bodies[owner].kind > SOFT or wp.dot(normal, nearest.face_normal) > -0.9:
        return False
    is_thick = model.samples[nearest.sample].thickness > model.bodies[owner].spacing
    return is_thick and wp.dot(normal, skin_normal(model, state, nearest.sample)) < -0.7


@wp.func
def tangles(model: Model, state: State, part: int, other: int) -> bool:
    """Avatars that begin deep in each other would hook. So those parts pass freely until they are
    out, and so do the parts that hang from them.
    """
    step, parent = state.clock[0].step, model.parts[part].parent
    if parent >= 0 and state.tangled[step % 2, parent, other] == step:
        return True
    return state.tangled[step % 2, part, other] == step


@wp.func
def facing_of(model: Model, state: State, index: int, push: wp.vec3) -> float:
    """The cosine between a push and the skin. A sheet or a spike faces whatever pushes it."""
    if model.samples[index].thickness == 0.0:
        return -1.0
    return wp.dot(skin_normal(model, state, index), push)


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
