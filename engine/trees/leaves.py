"""Find the leaves of a modelled tree: small, flat pieces of mesh that no edge joins to the wood."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.grains import welded_pieces
from ..geometry.grouping import group_best, group_means, group_rows, group_sums
from ..shot import Array
from .planting import FEWEST_POINTS, Plant, Stance, with_surface_samples
from .tree import Tree

FEWEST_LEAVES, MOST_POINTS = 12, 2000  # of a tree, and of one leaf
LEAST_SHARE = 0.02  # of the faces. Fewer are the crumbs that any scanned mesh has
FLAT = 0.6  # the mean squared cosine between a leaf's faces and its normal. A tube's is 0.5
LONGEST_LEAF = 0.25  # of the height. A longer one is a frond or a blade, and has to bend
CARD_POINTS = 9  # a piece with no more cannot bend, and may be twice as long
STALK = 0.2  # of the way from a leaf's nearest point to its furthest still counts as its stalk
OWN_GAP = 0.05  # the weight of a leaf's own distances from the wood, against those of its like
FACING = 0.5  # of a leaf's area faces the wind, on average
ON_PLANT = 0.02  # of the height: wood that is further from all of the plant's points is ground


@dataclass
class Leaves:
    """In the space of the points that they were found among."""

    owners: Array  # (N,) each point's leaf, or -1
    stalks: Array  # (L, 3) where each is held
    stalk_points: Array  # (L,) its point that is nearest to the wood
    midribs: Array  # (L, 3) from the stalk to the tip
    normals: Array  # (L, 3)
    areas: Array  # (L,)


def stalk_ends(owners: Array, gaps: Array) -> tuple[Array, Array]:
    """Each leaf's point that holds it, and all that do, from the points' distances to the wood.

    Another twig may pass nearer to a leaf's tip. But leaves are copies of a few, with their points
    in the same order, so those with as many points vote.
    """

    def spanned(values: Array) -> Array:
        least, most = (values[group_best(owners, sign * values)][owners] for sign in (-1, 1))
        return (values - least) / (most - least + 1e-30)

    counts, gaps = np.bincount(owners), spanned(gaps)
    ranks = np.argsort(np.argsort(owners, kind="stable")) - (np.cumsum(counts) - counts)[owners]
    alike = group_rows(np.c_[counts[owners], ranks])
    gaps = spanned(OWN_GAP * gaps + (np.bincount(alike, gaps) / np.bincount(alike))[alike])
    return group_best(owners, -gaps), gaps <= STALK


def flat_pieces(points: Array, triangles: Array, labels: Array) -> tuple[Array, Array, Array]:
    """For each piece: whether it is flat, its normal and its area."""
    sides = points[triangles[:, 1:]] - points[triangles[:, :1]]
    facing = 0.5 * np.cross(sides[:, 0], sides[:, 1])
    facing /= np.linalg.norm(facing, axis=1, keepdims=True) ** 0.5 + 1e-30
    outer = facing[:, :, None] * facing[:, None]
    shares, axes = np.linalg.eigh(group_sums(labels[triangles[:, 0]], outer, labels.max() + 1))
    areas = shares.sum(axis=1)
    return shares[:, 2] > FLAT * areas, axes[:, :, 2], areas


def find_leaves(tree: Tree, stance: Stance, aloft: Array) -> Leaves | None:
    """Among the points with the numbers `aloft`: a blade that stands in the ground is no leaf."""
    points, triangles = tree.points, tree.triangles
    if triangles is None or len(triangles) < FEWEST_LEAVES:
        return None
    labels = welded_pieces(points, triangles)
    counts = np.bincount(labels)
    is_leaf = (counts <= MOST_POINTS) & (np.bincount(labels[aloft], None, len(counts)) == counts)
    small = triangles[is_leaf[labels[triangles[:, 0]]]]
    if len(small) < max(LEAST_SHARE * len(triangles), FEWEST_LEAVES):
        return None
    is_flat, normals, areas = flat_pieces(points, small, labels)
    reaches = np.zeros(len(counts))
    np.maximum.at(
        reaches, labels, np.linalg.norm(points - group_means(labels, points)[labels], axis=1)
    )
    longest = LONGEST_LEAF * stance.height / stance.scale * (1 + (counts <= CARD_POINTS))
    is_leaf &= is_flat & (2 * reaches < longest)
    owners = np.where(is_leaf, np.cumsum(is_leaf) - 1, -1)[labels]
    if is_leaf.sum() < FEWEST_LEAVES or (owners >= 0).all():
        return None

    (on_leaves,) = np.nonzero(owners >= 0)
    own, places = owners[on_leaves], points[on_leaves]
    gaps = cKDTree(wood_of(tree, owners)[0], balanced_tree=False).query(places, eps=0.1)[0]
    nearest, is_stalk = stalk_ends(own, gaps)
    stalks = group_means(own[is_stalk], places[is_stalk])
    midribs = 2 * (group_means(own, places) - stalks)
    return Leaves(owners, stalks, on_leaves[nearest], midribs, normals[is_leaf], areas[is_leaf])


def wood_of(tree: Tree, owners: Array) -> tuple[Array, Array]:
    """All points that are no leaf's and more from across their faces, with their pins."""
    assert tree.triangles is not None
    triangles = tree.triangles[owners[tree.triangles[:, 0]] < 0]
    points, pins = with_surface_samples(replace(tree, triangles=triangles))
    is_wood = np.r_[owners < 0, np.ones(len(points) - len(owners), bool)]
    return points[is_wood], pins[is_wood]


def on_stalks(tree: Tree, plant: Plant, leaves: Leaves) -> tuple[Plant, Array | None]:
    """The plant with each leaf drawn in to its stalk, and (M,) m² of foliage at its points.

    Leaves that touch then tie no limbs together, and each rides on its twig without stretching.
    """
    stance, count = plant.stance, len(plant.numbers)
    owners = leaves.owners[plant.numbers]
    samples, pins = (each[(leaves.owners < 0).sum() :] for each in wood_of(tree, leaves.owners))
    samples = stance.place(samples)
    search = cKDTree(plant.points, balanced_tree=False)
    gaps, nearest = search.query(samples, distance_upper_bound=ON_PLANT * stance.height)
    is_kept = np.isfinite(gaps) & (samples[:, 2] >= plant.points[:, 2].min())
    is_base = np.r_[plant.is_base[:count] & (owners < 0), plant.is_base[nearest[is_kept]]]
    if is_kept.sum() < FEWEST_POINTS or not is_base.any():
        return plant, None
    own = np.where(owners[:, None] < 0, plant.points[:count], stance.place(leaves.stalks)[owners])
    shares = leaves.areas / np.bincount(leaves.owners[leaves.owners >= 0])
    foliage = FACING * stance.scale**2 * shares[owners] * (owners >= 0)
    points, pins = np.r_[own, samples[is_kept]], np.r_[plant.pins[:count], pins[is_kept]]
    drawn_in = replace(plant, points=points, pins=pins, is_base=is_base)
    return drawn_in, np.r_[foliage, np.zeros(is_kept.sum())]
