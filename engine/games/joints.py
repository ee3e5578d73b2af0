"""Lay fitted bones along the branch graph, so that each grows from the one below it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.spatial import cKDTree, distance_matrix

from ..shot import Array
from .skin import Skin

MOST_VOTERS, VOTES = 50_000, 6  # vertices in all, and for a node
OWN = 0.25  # the least weight on the wood that a bone lies along
SHORTEST = 0.01  # of the height


@dataclass
class Joints:
    """Parents come first. Lengths are shares of the height."""

    bones: Array  # (B,) which of the skin's each one is
    parents: Array  # (B,) -1 for the root
    heads: Array  # (B, 3)
    tails: Array  # (B, 3)


def parents_of(segments: Array) -> Array:
    """(J,) for (J, 2, 3) segments, which start where an earlier one ends, or else at the ground."""
    ends: dict[bytes, int] = {}
    parents = np.full(len(segments), -1)
    for node, (start, end) in enumerate(segments):
        parents[node] = ends.get(start.tobytes(), -1)
        ends.setdefault(end.tobytes(), node)
    return parents


def segments_between(skin: Skin, rest: Array, up: Array) -> Array:
    """For a bake with no branch graph: the shortest tree from the foot through all the bones."""
    table = skin.table()[:, 1:].T
    middles = table @ rest / (table @ np.ones((len(rest), 1)))
    nodes = np.r_[[rest[(rest @ up).argmin()]], middles]
    shortest = minimum_spanning_tree(distance_matrix(nodes, nodes) + SHORTEST)
    order, parents = breadth_first_order(shortest, 0, directed=False)
    return np.stack([nodes[parents[order].clip(0)], nodes[order]], axis=1)


def place_joints(skin: Skin, rest: Array, segments: Array, up: Array) -> Joints:
    """A bone starts at the fork below the most of its wood, and runs along the most of it."""
    segments = segments if len(segments) else segments_between(skin, rest, up)
    parents, nodes, table = parents_of(segments), segments[:, 1], skin.table()
    step = len(rest) // MOST_VOTERS + 1
    voters = cKDTree(rest[::step])
    near = voters.query(nodes, np.arange(1, min(VOTES, voters.n) + 1))[1]
    is_own = np.mean([table[step * column].toarray() for column in near.T], axis=0) >= OWN
    bare = np.flatnonzero(~is_own.any(axis=0))  # such as a bone of a few leaves
    is_own[cKDTree(nodes).query(rest[table[:, bare].argmax(axis=0).A1])[1], bare] = True
    carried = is_own.astype(np.int32)
    for node in np.flatnonzero(parents >= 0)[::-1]:
        carried[parents[node]] += carried[node]
    firsts = (carried * is_own).argmax(axis=0)

    order = np.r_[0, 1 + np.argsort(firsts[1:], kind="stable")]
    joints = Joints(order, np.full(len(order), -1), *np.tile(segments[0, 0], (2, len(order), 1)))
    latest: dict[int, int] = {-1: 0}  # by node, the last joint that starts there
    for joint, bone in enumerate(order[1:], 1):
        below = node = last = firsts[bone]
        while below not in latest:
            below = parents[below]
        joints.parents[joint], latest[node] = latest[below], joint
        while carried[children := np.flatnonzero(parents == node), bone].any():
            node = children[carried[children, bone].argmax()]
            last = node if is_own[node, bone] else last
        joints.heads[joint], joints.tails[joint] = segments[firsts[bone], 0], nodes[last]
    is_short = np.linalg.norm(joints.tails - joints.heads, axis=1) < SHORTEST
    joints.tails[is_short] = joints.heads[is_short] + SHORTEST * up
    return joints
