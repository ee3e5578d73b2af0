"""Turn any armature into a tree of links that are big enough for the grid."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.spatial import cKDTree

from ..kinematics.skinning import Skin
from ..shot import Animation, Array, Body
from .loose import weakened_bones

LEAST_LINK_SHARE = 0.004  # of the body's mass: a hand is a link, a finger is not
LEAST_LOOSE_SHARE = 0.04  # of all that a weakened bone carries: so an ear is a link too
LOWER_LEGS = (0.025, 0.3)  # of its height: where ankles and knees are. Toes are lower
CLEAR_WEIGHT = 0.3  # a bone that has no more of any skin only helps another
MOST_POINTS_COMPARED = 400  # per link, to find where links meet


@dataclass
class Rig:
    """Links in breadth-first order."""

    bones: Array  # (links,) the bone that each follows
    parents: Array  # (links,) -1 for the root
    joints: Array  # (links, 3) reference, m
    bone_links: Array  # (bones,)

    def hangs_from(self) -> Array:
        """(links, links) whether the first is the second, or hangs from it."""
        hangs = np.eye(len(self.parents), dtype=bool)
        for link in range(1, len(hangs)):
            hangs[link] |= hangs[self.parents[link]]
        return hangs


class Detail(NamedTuple):
    """Where a body needs links that are smaller than usual."""

    weakened: tuple[int, ...]  # bones
    has_steps: bool  # so even a thin leg must keep its joints


def detail_of(body: Body) -> Detail:
    return Detail(tuple(weakened_bones(body).tolist()), body.gives_way or body.may_give_way)


def single_link(joint: Array, bone_count: int = 1) -> Rig:
    return Rig(np.zeros(1, int), np.array([-1]), joint[None], np.zeros(bone_count, int))


def nearest_ancestors(parents: Array, wanted: Array) -> Array:
    """For each bone, its nearest ancestor that is `wanted`, or -1."""
    ancestors = parents.copy()
    while (climbing := (ancestors >= 0) & ~wanted[ancestors]).any():
        ancestors[climbing] = parents[ancestors[climbing]]
    return ancestors


def depths_of(parents: Array) -> Array:
    depths, ancestors = np.zeros(len(parents), int), parents.copy()
    while (climbing := ancestors >= 0).any():
        depths += climbing
        ancestors[climbing] = parents[ancestors[climbing]]
    return depths


def leg_bones(animation: Animation, cells: Skin) -> Array:
    """(bones,) whether each may be one: those that begin low down, and the two above them."""
    heights = (animation.heads[:, 2] - cells.positions[:, 2].min()) / np.ptp(cells.positions[:, 2])
    is_low = (heights > LOWER_LEGS[0]) & (heights < LOWER_LEGS[1])
    for _ in range(2):
        is_low |= np.isin(np.arange(len(is_low)), animation.parents[is_low])
    return np.asarray(is_low)


def claim_cells(cells: Skin, samples: Skin, bones: Array) -> None:
    """Give each of those bones that carries skin, but is too slight to lead a cell, one to lead."""
    for bone in np.setdiff1d(bones, cells.bones[:, 0]):
        weights = (samples.weights * (samples.bones == bone)).sum(axis=1)
        if weights.max() > CLEAR_WEIGHT:
            middle = np.average(samples.positions, axis=0, weights=weights**2)
            is_spare = np.bincount(cells.bones[:, 0])[cells.bones[:, 0]] > 1
            distances = np.linalg.norm(cells.positions - middle, axis=1)
            cell = np.where(is_spare, distances, np.inf).argmin()
            cells.bones[cell], cells.weights[cell] = bone, np.eye(1, cells.weights.shape[1])


def least_masses(animation: Animation, carried: Array, detail: Detail, is_leg: Array) -> Array:
    """(bones,) that each must carry to have a link of its own, kg."""
    least = np.where(is_leg, 0.0, min(LEAST_LINK_SHARE * carried.sum(), carried.max()))
    for bone in detail.weakened:
        is_top = np.arange(len(least)) == bone
        below = is_top | (nearest_ancestors(animation.parents, is_top) >= 0)
        least[below] = np.minimum(least[below], LEAST_LOOSE_SHARE * carried[below].sum())
        least[bone] = 0.0
    return least


def choose_leaders(animation: Animation, cells: Skin, carried: Array, least: Array) -> Array:
    """For each bone, the bone whose link it belongs to. Small bones follow their parent."""
    count, has_flesh, carried = len(carried), carried > 0, carried.copy()
    parents = nearest_ancestors(animation.parents, has_flesh)
    for bone in np.argsort(-depths_of(animation.parents), kind="stable"):
        if carried[bone] < least[bone] and parents[bone] >= 0:
            carried[parents[bone]] += carried[bone]
    leads = has_flesh & (carried >= least)
    leaders = np.where(leads, np.arange(count), nearest_ancestors(animation.parents, leads))
    # Controls and loose ends have no such parent: they join the nearest flesh.
    placed = leaders[cells.bones[:, 0]] >= 0
    nearest = cKDTree(cells.positions[placed]).query(animation.heads[leaders < 0])[1]
    leaders[leaders < 0] = leaders[cells.bones[placed, 0][nearest]]
    return leaders


def junctions(positions: Array, links: Array) -> tuple[Array, Array]:
    """For each pair of links, the gap between them, m, and the middle of where they meet."""
    groups = [positions[links == link] for link in range(links.max() + 1)]
    groups = [group[:: len(group) // MOST_POINTS_COMPARED + 1] for group in groups]
    gaps, middles = np.zeros((len(groups),) * 2), np.zeros((len(groups), len(groups), 3))
    for i, group in enumerate(groups):
        tree = cKDTree(group)
        for j, other in enumerate(groups[:i]):
            distances, nearest = tree.query(other)
            close = distances <= 1.2 * distances.min()
            gaps[i, j] = gaps[j, i] = distances.min()
            middles[i, j] = middles[j, i] = 0.5 * (other + group[nearest])[close].mean(axis=0)
    return gaps, middles


def build_rig(
    animation: Animation, samples: Skin, cells: Skin, masses: Array, size: float, detail: Detail
) -> Rig:
    """Join links where their flesh meets, as the armature does where it can.

    Real hierarchies mislead: IK feet hang from the root, and Rigify's deform bones from controls.
    """
    is_leg = leg_bones(animation, cells) & detail.has_steps
    is_wanted = is_leg | np.isin(np.arange(len(is_leg)), detail.weakened)
    claim_cells(cells, samples, np.flatnonzero(is_wanted))
    carried = np.bincount(cells.bones[:, 0], masses, len(is_leg))
    least = least_masses(animation, carried, detail, is_leg)
    leaders = choose_leaders(animation, cells, carried, least)
    bones, bone_links = np.unique(leaders, return_inverse=True)
    links = bone_links[cells.bones[:, 0]]
    gaps, middles = junctions(cells.positions, links)
    above = nearest_ancestors(animation.parents, np.isin(np.arange(len(bone_links)), bones))[bones]
    is_child = above[:, None] == bones
    shared = np.zeros(gaps.shape)
    np.add.at(shared, (links, bone_links[cells.bones[:, 1]]), cells.weights[:, 1])
    costs = 20 * gaps / size + 1 / (1 + shared + shared.T) + np.where(is_child | is_child.T, 0, 2)

    # The root is the heaviest of the links that hang from nothing, with all that hangs from it.
    hanging = np.bincount(links, masses)
    for link in np.argsort(-depths_of(animation.parents)[bones], kind="stable"):
        hanging[is_child[link]] += hanging[link]
    tree = minimum_spanning_tree(np.triu(costs, 1))
    order, parents = breadth_first_order(tree, int(hanging.argmax()), directed=False)

    heads = animation.heads[bones]
    joints = np.empty_like(heads)
    for link in order[1:]:
        middle = middles[link, parents[link]]
        choices = np.array([heads[link], heads[parents[link]], middle])
        handicaps = size * np.array([0.0, 0.04, 0.12])
        if (detail.has_steps or is_wanted[bones[link]]) and is_child[link, parents[link]]:
            handicaps[1:] = np.inf  # it must turn about the joint that the artist gave it
        joints[link] = choices[(np.linalg.norm(choices - middle, axis=1) + handicaps).argmin()]
    in_root = links == order[0]
    joints[order[0]] = np.average(cells.positions[in_root], axis=0, weights=masses[in_root])
    ranks = np.argsort(order)
    return Rig(bones[order], np.r_[-1, ranks[parents[order[1:]]]], joints[order], ranks[bone_links])
