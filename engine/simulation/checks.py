"""Refuse a shot that cannot be simulated, before any work is done. Needs only numpy."""

from itertools import pairwise

import numpy as np

from ..errors import BakeError
from ..limits import MOST_BODIES, MOST_FRAMES, MOST_VERTICES, require_at_most
from ..shot import WORLD, Body, Joint, Shot, Trajectory, TreeBody


def check_body(body: Body) -> None:
    arrays = [body.vertices, np.array([body.mass, body.stiffness, body.spacing, *body.velocity])]
    arrays += map(np.asarray, (body.pose_strength, body.jiggle, body.bulge))
    if body.animation is not None:
        arrays.append(body.animation.matrices)
    if not all(np.isfinite(array).all() for array in arrays):
        raise BakeError(
            f"'{body.name}' has a vertex, a bone or a setting that is not a finite number"
        )
    full = body.animation.full_vertices if body.animation else None
    a, b, c = (body.vertices if full is None else full)[body.triangles].transpose(1, 0, 2)
    if not np.cross(b - a, c - a).any():
        raise BakeError(f"'{body.name}' has no faces with any area at the first frame")
    if min(body.mass, body.stiffness, body.spacing) < 0:
        raise BakeError(f"'{body.name}' has a negative mass, stiffness or spacing")
    if body.kind in ("SOFT", "RIGID") and body.animation is not None:
        raise BakeError(f"'{body.name}' is a prop, which moves by itself and takes no animation")
    if body.regions and any(
        values is not None and values.shape != (len(body.vertices),)
        for values in vars(body.regions).values()
    ):
        raise BakeError(f"'{body.name}' has a region that does not give one value for each vertex")
    bones = 1 if body.animation is None else len(body.animation.parents)
    if np.shape(body.pose_strength)[1:] not in ((), (bones,)):
        raise BakeError(f"'{body.name}' has a pose strength that is not one for each of its bones")


def is_sound(trajectory: Trajectory) -> bool:
    times, motions = trajectory.times, trajectory.motions
    is_whole = len(times) and motions.shape == (len(times), 3, 4)
    return bool(is_whole and np.isfinite(motions).all() and (np.diff(times) > 0).all())


def check_holds(body: Body, bodies: list[Body]) -> None:
    if body.is_carried and body.kind != "RIGID":
        raise BakeError(f"'{body.name}' is not a rigid prop, so it cannot be carried")
    for hold in body.holds or ():
        if not is_sound(hold):
            raise BakeError(f"'{body.name}' is carried by a motion that is not finite, or in order")
        if hold.holder == WORLD:
            continue
        holder = bodies[hold.holder] if 0 <= hold.holder < len(bodies) else body
        bones = len(holder.animation.parents) if holder.animation else 1
        if holder.kind not in ("AVATAR", "COLLIDER") or not 0 <= hold.bone < bones:
            raise BakeError(f"'{body.name}' is held by no bone of an avatar or a collider")
    if any(first.end > second.start for first, second in pairwise(body.holds or ())):
        raise BakeError(f"'{body.name}' has two holds at once")


def check_joint(joint: Joint, bodies: list[Body]) -> None:
    if joint.ends[0] == joint.ends[1] or not all(WORLD <= end < len(bodies) for end in joint.ends):
        raise BakeError(f"'{joint.name}' does not join two bodies of the shot")
    kinds = [bodies[end].kind for end in joint.ends if end != WORLD]
    if "RIGID" not in kinds or "SOFT" in kinds:
        raise BakeError(f"'{joint.name}' needs a rigid prop at one end, and no soft one")
    springs = np.r_[joint.stiffness, joint.damping]
    is_finite = np.isfinite(np.r_[joint.frame.ravel(), springs]).all()
    if not is_finite or (joint.anchor and not is_sound(joint.anchor)):
        raise BakeError(f"'{joint.name}' has a place or a spring that is not a finite number")
    if not (joint.limits[:, 0] <= joint.limits[:, 1]).all() or springs.min() < 0:
        raise BakeError(f"'{joint.name}' has a negative spring, or limits that are out of order")


def check_tree(tree: TreeBody, frame_count: int) -> None:
    if not (np.isfinite(tree.to_world).all() and np.linalg.det(tree.to_world)):
        raise BakeError(f"'{tree.name}' has a scale of zero, or a place that is not finite")
    if tuple(tree.wind.shape) != (frame_count, *tree.positions.shape):
        raise BakeError(f"'{tree.name}' has wind that does not give each node at each frame")


def check_vertex_counts(counts: dict[str, int]) -> None:
    """By the bodies' names."""
    subject = f"With '{max(counts, key=lambda name: counts[name])}', the shot"
    require_at_most(subject, sum(counts.values()), MOST_VERTICES, "vertices")


def check_shot(shot: Shot) -> None:
    if all(body.kind == "COLLIDER" for body in shot.bodies) and not (shot.trees and shot.bodies):
        raise BakeError("There is nothing to simulate: the shot has no avatar and no prop")
    if shot.frame_count < 2:
        raise BakeError("The frame range is empty: a shot needs at least two frames")
    if not np.isfinite(shot.gravity).all():
        raise BakeError("The scene's gravity is not a finite number")
    require_at_most("The shot", shot.frame_count, MOST_FRAMES, "frames")
    require_at_most("The shot", len(shot.bodies), MOST_BODIES, "bodies")
    check_vertex_counts({body.name: len(body.vertices) for body in shot.bodies})
    for body in shot.bodies:
        check_body(body)
        check_holds(body, shot.bodies)
    for joint in shot.joints:
        check_joint(joint, shot.bodies)
    for tree in shot.trees:
        check_tree(tree, shot.frame_count)
