"""Compare an avatar with a known pose, independently of the solver's own kinematics."""

import numpy as np
from piavatar.engine.kinematics.skinning import matrices_at, rotations_of
from scenes import particles
from scipy.spatial.transform import Rotation


def start_turned(solver, degrees):
    """Turn every joint of the first body by this much, each about an axis of its own."""
    links = solver.skeletons.states.numpy()
    count = len(solver.prepared[0].rig.bones)
    axes = np.random.default_rng(0).normal(size=(count, 3))
    turns = Rotation.from_rotvec(np.radians(degrees) * axes / np.linalg.norm(axes, axis=1)[:, None])
    links["turn"][solver.prepared[0].rows["links"]] = turns.as_quat()
    solver.skeletons.states.assign(links)
    return turns


def target_pose(solver, turns):
    """Each link's rotation and its joint's position, with the animation acting on `turns`."""
    prepared = solver.prepared[0]
    rig = prepared.rig
    bones = matrices_at(prepared.animation, np.array([solver.frame]))[0][rig.bones]
    animated = Rotation.from_matrix(rotations_of(bones))
    joints = np.einsum("nij,nj->ni", bones[..., :3], rig.joints) + bones[..., 3]
    turns = Rotation.identity(len(bones)) if turns is None else turns
    rotations, places = [turns[0] * animated[0]], [joints[0]]
    for link, parent in list(enumerate(rig.parents))[1:]:
        back = animated[parent].inv()
        rotations.append(rotations[parent] * turns[link] * back * animated[link])
        places.append(
            places[parent] + (rotations[parent] * back).apply(joints[link] - joints[parent])
        )
    return Rotation.concatenate(rotations), np.array(places)


def pose_errors(solver, turns):
    """Degrees at the root and at the worst joint, by scipy's Kabsch, and each particle's metres."""
    prepared = solver.prepared[0]
    rig, solid = prepared.rig, prepared.solid
    positions, links, offsets = particles(solver, 0)
    poses = solver.skeletons.states.numpy()["now"]["tracked"][prepared.rows["links"]]
    actual = Rotation.from_quat(poses[:, 3:])[links].apply(positions + offsets) + poses[links, :3]
    rotations, places = target_pose(solver, turns)
    wanted = rotations[links].apply(positions - rig.joints[links]) + places[links]

    fitted = []
    for link in range(len(poses)):
        bone = (solid.tissues.anchors == 1) & (links == link)
        bone = bone if bone.sum() > 8 else links == link
        centred = [points[bone] - points[bone].mean(axis=0) for points in (actual, positions)]
        fitted.append(Rotation.align_vectors(*centred)[0])
    fitted = Rotation.concatenate(fitted)
    above = rig.parents[1:]
    joints = (fitted[above].inv() * fitted[1:]).inv() * rotations[above].inv() * rotations[1:]
    root = fitted[0].inv() * rotations[0]
    return (
        np.degrees(root.magnitude()),
        np.degrees(joints.magnitude().max()),
        np.linalg.norm(actual - wanted, axis=1),
    )
