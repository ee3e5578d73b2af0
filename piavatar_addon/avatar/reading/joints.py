"""Turn Blender's rigid body constraints into joints, with Bullet's axes and signs."""

from collections.abc import Generator
from itertools import product

import bpy
import numpy as np

from ....engine.kinematics.skinning import rotations_of
from ....engine.shot import WORLD, Array, Joint, Trajectory
from ...bakes.evaluation import Evaluator
from ...common.dependencies import with_sources
from ...common.fcurves import is_animated
from ...common.hierarchy import parent_bone
from ...common.meshes import matrix_of
from ...common.timeline import fps_of
from ..cast import Actor
from ..joints import AXES, Jointing
from ..units import Space
from .arcs import Reader, follow_frame, read_poses
from .holds import Holders, bone_for
from .instances import can_change
from .trajectories import TrajectoryReader, in_order, keep_placed

LIMITS = ("lin_x", "lin_y", "lin_z", "ang_x", "ang_y", "ang_z")
# The axes that each type leaves to its limits. A Point has none, and the other axes are locked.
MOVING = {"FIXED": (), "POINT": (3, 4, 5), "HINGE": (5,), "SLIDER": (0,), "PISTON": (0, 3)}
USUAL_SUBSTEPS = 10  # of a rigid body world, in a frame


def limits_of(settings: bpy.types.RigidBodyConstraint, space: Space) -> Array:
    """(6, 2) m and rad. Bullet counts angles clockwise, but for a Piston's."""
    limits = np.zeros((6, 2))
    for axis in MOVING.get(settings.type, range(6)):
        low, high = (getattr(settings, f"limit_{LIMITS[axis]}_{end}") for end in ("lower", "upper"))
        is_limited = getattr(settings, f"use_limit_{LIMITS[axis]}") and settings.type != "POINT"
        limits[axis] = (low, high) if is_limited and low <= high else (-np.inf, np.inf)
    limits[:3] *= space.metres_per_unit
    if settings.type != "PISTON":
        limits[3:] = -limits[3:, ::-1]
    return limits


def springs_of(settings: bpy.types.RigidBodyConstraint, name: str, space: Space) -> Array:
    """(6,) their stiffness or their damping, in the engine's units."""
    are_on = [
        settings.type == "GENERIC_SPRING" and getattr(settings, f"use_spring_{a}") for a in AXES
    ]
    values = np.multiply(are_on, [getattr(settings, f"spring_{name}_{axis}") for axis in AXES])
    return np.asarray(values * np.repeat([1, space.metres_per_unit**2], 3))


def joint_of(
    jointing: Jointing, evaluator: Evaluator, actors: list[Actor], holders: Holders, space: Space
) -> Joint:
    """As it is now. `actors` are those of the shot's bodies."""
    settings, scene = jointing.settings, evaluator.scene
    matrix = matrix_of(evaluator.evaluated(jointing.obj).matrix_world)
    axes = matrix[:3, :3] / (np.linalg.norm(matrix[:3, :3], axis=0) + 1e-30)
    axes *= np.sign(np.linalg.det(axes))
    bodies = [[n for n, actor in enumerate(actors) if actor is end] for end in jointing.actors]
    first, second = (bodies[end][0] if jointing.is_simulated(end) else WORLD for end in range(2))
    joint = Joint(
        jointing.obj.name,
        (first, second),
        np.c_[rotations_of(axes[None])[0], space.points(matrix[:3, 3])],
        limits_of(settings, space),
        springs_of(settings, "stiffness", space),
        springs_of(settings, "damping", space),
        passing=list(product(bodies[0], bodies[1])) * settings.disable_collisions,
    )
    for obj, actor in zip(jointing.objects, jointing.actors, strict=True):
        if obj and actor and actor.role == "AVATAR" and (bone := parent_bone(obj)):
            rig = evaluator.evaluated(actor.owner)
            joint.bone = bone_for(holders[actor.owner][1], rig, bone, evaluator.evaluated(obj))
    if settings.use_breaking:
        impulse, world = settings.breaking_threshold * space.metres_per_unit, scene.rigidbody_world
        joint.breaking_impulses = impulse, impulse * space.metres_per_unit
        substeps = world.substeps_per_frame if world else USUAL_SUBSTEPS
        joint.breaking_time = 1 / (fps_of(scene) * substeps)
    return joint


def has_moving_anchor(jointing: Jointing) -> bool:
    return bool(jointing.anchor and any(map(can_change, with_sources([jointing.anchor]))))


def keep_joints_placed(evaluator: Evaluator, jointings: list[Jointing]) -> None:
    for obj in {obj for each in jointings for obj in (each.obj, each.anchor) if obj}:
        keep_placed(evaluator, obj)


def read_joints(
    evaluator: Evaluator,
    jointings: list[Jointing],
    actors: list[Actor],
    holders: Holders,
    frames: range,
    space: Space,
) -> Generator[float, None, list[Joint]]:
    if not jointings:
        return []
    keep_joints_placed(evaluator, jointings)
    evaluator.go_to(frames[0])
    joints = [joint_of(each, evaluator, actors, holders, space) for each in jointings]
    anchors, switches = {}, {}
    for number, (jointing, joint) in enumerate(zip(jointings, joints, strict=True)):
        if has_moving_anchor(jointing):
            around = joint.frame[:, 3] + np.array([[-0.5], [0.5]])
            anchors[number] = TrajectoryReader(evaluator, jointing.anchor, space, around)
        if is_animated(jointing.settings, "enabled"):
            switches[number] = np.zeros(len(frames), bool)
    readers: list[Reader] = [*anchors.values()]
    before: list[Array] = []
    for index, frame in enumerate(frames if anchors or switches else ()):
        evaluator.go_to(frame)
        for number, values in switches.items():
            values[index] = evaluator.evaluated(jointings[number].obj).rigid_body_constraint.enabled
        poses = read_poses(readers, index)
        if index:
            follow_frame(evaluator, readers, index, before, poses)
        before = poses
        yield 1.0
    for number, joint in enumerate(joints):
        joint.enabled = switches.get(number)
        if number in anchors:
            joint.anchor = Trajectory(*in_order(anchors[number].between(-1, len(frames))))
    return joints
