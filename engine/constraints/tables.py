"""Set a shot's holds and joints up, once its bodies have their links."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.spatial.transform import Rotation

from ..bodies.prepared import Prepared
from ..kinematics.skinning import matrices_at, rotations_of
from ..runtime.arrays import Arrays, table
from ..shot import WORLD, Array, Joint
from .arrays import AXES, Coupling, Row
from .tuning import SOFTNESS

UNLIMITED = 1e20  # m or rad


def as_poses(matrices: Array) -> Array:
    """(N, 7) for kernels, of (N, 3, 4) matrices."""
    return np.c_[matrices[:, :, 3], Rotation.from_matrix(rotations_of(matrices)).as_quat()]


def axis_order(joint: Joint) -> Array:
    """(3,) Euler angles cannot go past a right angle about their middle axis, as a hinge must."""
    turns_about_y_alone = not joint.limits[[3, 5]].any()
    return np.roll(np.arange(3), int(turns_about_y_alone))


def attachment(joint: Joint, end: int, bodies: list[Prepared]) -> tuple[int, Array]:
    """The link at that end, or -1, and the joint's (3, 4) frame on it."""
    frame = joint.frame[:, [*axis_order(joint), 3]]
    if joint.ends[end] == WORLD:
        return -1, frame
    prepared, bone = bodies[joint.ends[end]], joint.bone
    rig = prepared.rig
    if bone < 0 or not prepared.is_driven:
        nearest = np.linalg.norm(prepared.body.vertices - frame[:, 3], axis=1).argmin()
        bone = prepared.skin.bones[nearest, 0]
    link = rig.bone_links[bone]
    first = matrices_at(prepared.animation, np.zeros(1))[0, rig.bones[link]]
    frame[:, 3] -= first @ np.r_[rig.joints[link], 1]
    return prepared.rows["links"].start + link, rotations_of(first[None])[0].T @ frame


def rows_of(joint: Joint) -> Array:
    axes = np.r_[axis_order(joint), 3 + axis_order(joint)]
    limits = joint.limits[axes].clip(-UNLIMITED, UNLIMITED)
    stiffness, damping = joint.stiffness[axes], joint.damping[axes]
    order = np.arange(AXES)
    stops = table(Row, AXES, axis=order, limits=limits)
    springs = table(Row, AXES, axis=order, is_spring=1, stiffness=stiffness, damping=damping)
    is_limited = np.abs(limits).min(axis=1) < UNLIMITED
    is_sprung = (stiffness + damping > 0) & (limits[:, 0] < limits[:, 1])
    return np.concatenate([stops[is_limited], springs[is_sprung]], dtype=stops.dtype)


def neighbours(links: Array, count: int) -> sparse.csr_matrix:
    """Which joints share a link, of their (J, 2) and that many."""
    joints, ends = np.nonzero(links >= 0)
    entries = (np.ones(len(joints)), (joints, links[joints, ends]))
    touching = sparse.csr_matrix(entries, shape=(len(links), count))
    return touching @ touching.T


def softnesses(links: Array, own: Array) -> Array:
    """(J, 2) from the heaviest prop that each is joined to, however indirectly."""
    islands = connected_components(neighbours(links, len(own)))[1]
    inertias = np.c_[own["mass"], np.trace(own["inertia"], axis1=1, axis2=2)]
    heaviest = np.zeros((len(links), 2))
    np.maximum.at(heaviest, islands, np.r_[inertias, [[0, 0]]][links].max(axis=1))
    return SOFTNESS / heaviest[islands]


def add_joints(arrays: Arrays, joints: list[Joint], bodies: list[Prepared]) -> list[Joint]:
    """Returns them in the order of the tables, which keeps the factor narrow."""
    if not joints:
        return []
    ends = [[attachment(joint, end, bodies) for end in range(2)] for joint in joints]
    links = np.array([[link for link, _ in both] for both in ends])
    order = reverse_cuthill_mckee(neighbours(links, arrays.counts["links"]), symmetric_mode=True)
    joints, links = [joints[index] for index in order], links[order]
    frames = np.array([[frame for _, frame in ends[index]] for index in order])
    own_rows = [rows_of(joint) for joint in joints]
    counts = np.array([len(each) for each in own_rows])
    starts, rows = np.cumsum(counts) - counts, np.concatenate(own_rows, dtype=own_rows[0].dtype)
    rows["coupling"] = np.repeat(np.arange(len(joints)), counts)
    earliest = [each.indices.min() for each in neighbours(links, arrays.counts["links"])]
    rows["first_column"] = starts[earliest][rows["coupling"]]
    widths = np.arange(len(rows)) - rows["first_column"] + 1
    rows["diagonal"], arrays.counts["joint_factor"] = np.cumsum(widths) - 1, int(widths.sum())
    couplings = table(
        Coupling,
        len(joints),
        links=links,
        first_frame=as_poses(frames[:, 0]),
        second_frame=as_poses(frames[:, 1]),
        rows=np.c_[starts, starts + counts],
        softness=softnesses(links, arrays.table("links")),
        breaking_impulses=np.minimum([joint.breaking_impulses for joint in joints], UNLIMITED),
        breaking_time=[joint.breaking_time for joint in joints],
    )
    jointed = np.unique(links[links >= 0]).astype(np.int32)
    arrays.add({"couplings": couplings, "joint_rows": rows, "jointed_links": jointed})
    return joints


def add_ties(arrays: Arrays, joints: list[Joint], bodies: list[Prepared]) -> list[Joint]:
    """See `add_joints`. Held props are in the order of `bodies`."""
    carried = [each for each in bodies if each.body.is_carried]
    jointed = [bodies[end] for joint in joints for end in joint.ends if end != WORLD]
    ties = np.zeros(len(bodies), np.int32)
    ties[[each.index for each in (*carried, *jointed) if each.is_rigid]] = 1
    links = np.array([each.rows["links"].start for each in carried], np.int32)
    arrays.add({"ties": ties, "carried_links": links})
    return add_joints(arrays, joints, bodies)
