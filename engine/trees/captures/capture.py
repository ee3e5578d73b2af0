"""Tell whether a scan is a whole capture, and if so, which of its points are of which plant."""

from dataclasses import dataclass

import numpy as np

from ...errors import BakeError
from ...geometry.geodesics import spreads_of
from ...geometry.grains import thin, welded_pieces
from ...geometry.grouping import group_best
from ...shot import Array
from ...sizes import TALLEST_TREE, plausible_size
from ..planting import Stance
from ..strays import is_lonely, rough_size, some_of
from ..tree import Tree
from ..up_axis import upright
from .ground import find_ground, floor_under
from .modelled import BUILT, SIMPLE, UNKNOWN
from .segmenting import FEWEST_GRAINS, LOWEST_PLANT, Segmenter
from .stems import STILL, has_several_trunks
from .structures import has_walls
from .upstanding import thinned, upstanding
from .verdicts import Cloud, cloud_of, verdicts_on

GRAIN, FINEST, COARSEST = 1 / 120, 0.02, 0.12  # of its height; and the bounds of that, m
MOST_SAMPLES, LARGE = 3_000_000, 500_000  # points, of which a sample may miss the ground
SURVEYED, STRAYS = 50_000, 0.1  # points; and the per cent of them, at each end, that may be strays
LOWEST, NARROWEST = 1.5, 4.0  # m: less than both is a potted plant on a table, or not to scale
LEAF, MOSTLY = 0.3, 0.7  # m from its middle; the share of a larger piece that decides for all of it
RIVAL = 0.02  # of the largest plant's grains: with nothing built or as large, it is one tree


@dataclass
class Capture:
    """Its points are in rig space: first the tree's own, and then samples of its faces."""

    stance: Stance
    points: Array  # (M, 3) m
    pins: Array  # (M,)
    owners: Array  # (M,) a plant, or STILL
    is_base: Array  # (M,) where stems leave the ground
    built: Array  # (B, 3) some of what stands on the ground and stays still, m


def stance_of(tree: Tree, up: str, points: Array) -> tuple[Stance, Array]:
    """And (2, 3) the corners of all but its strays, in rig space."""
    turned = some_of(points, SURVEYED) @ upright(up).T
    turned = turned[~is_lonely(turned, rough_size(turned)[1])]
    low, high = np.percentile(turned, (STRAYS, 100 - STRAYS), axis=0)
    # On a hillside, its plants are far shorter than it is.
    across = np.c_[turned[:, :2] - low[:2], np.ones(len(turned))]
    lifts = turned[:, 2] - across @ np.linalg.lstsq(across, turned[:, 2], rcond=None)[0]
    height = min(np.ptp(np.percentile(lifts, (STRAYS, 100 - STRAYS))), high[2] - low[2]) or 1.0
    scale = (tree.height or plausible_size(height, TALLEST_TREE)) / height
    origin = np.r_[(low[:2] + high[:2]) / 2, low[2]]
    to_rig = np.eye(4)
    to_rig[:3, :3], to_rig[:3, 3] = scale * upright(up), -scale * origin
    return Stance(up, scale * height, to_rig), scale * (np.array([low, high]) - origin)


def is_within(points: Array, corners: Array) -> Array:
    return ((points > corners[0]) & (points < corners[1])).all(axis=1)


def sample_count(tree: Tree, stance: Stance, grain: float) -> int:
    """Enough for every grain of its faces to have a few."""
    if tree.triangles is None or not len(tree.triangles):
        return 0
    a, b, c = stance.place(tree.points[some_of(tree.triangles, SURVEYED)]).transpose(1, 0, 2)
    area = 0.5 * np.linalg.norm(np.cross(b - a, c - a), axis=1).mean() * len(tree.triangles)
    return int(np.clip(8 * area / grain**2, SURVEYED, MOST_SAMPLES))


def keep_pieces_whole(owners: Array, is_base: Array, points: Array, triangles: Array) -> None:
    """Of a mesh's vertices. One corner would else drag a wall, or a leaf stretch between trees."""
    labels = welded_pieces(points, triangles)
    pairs, votes = np.unique(labels.astype(np.int64) << 16 | (owners + 1), return_counts=True)
    winners = group_best(pairs >> 16, votes)
    usual, counts = ((pairs[winners] & 0xFFFF) - 1)[labels], np.bincount(labels)
    is_leaf = spreads_of(labels, points) < LEAF
    # A scan may be all one piece, with its ground and several plants in it.
    has_other_foot = np.bincount(labels, is_base & (owners >= 0) & (owners != usual)) > 0
    is_one_thing = ((votes[winners] > MOSTLY * counts) | (counts < SIMPLE / 2)) & ~has_other_foot
    is_taken = is_leaf[labels] | (is_one_thing[labels] & (owners >= 0))
    owners[is_taken] = usual[is_taken]


def no_plant_in(tree: Tree) -> BakeError:
    return BakeError(
        f"'{tree.name}' has no plant in it: it is all ground, walls or other smooth things. "
        "If some of it is a plant after all, click it with Mark Plant"
    )


def has_structures(tree: Tree, stance: Stance, some: Array) -> bool:
    """Whether something is built, in a scan with no ground. `some` are of its points, m."""
    if tree.triangles is None or not len(tree.triangles):
        return has_walls(some)
    cloud, floor = cloud_of(tree, stance, SURVEYED), floor_under(some)
    verdicts = verdicts_on(tree, stance, cloud, floor)[0]
    if (verdicts[floor.clearances(cloud.points) > FINEST] == BUILT).all():
        raise no_plant_in(tree)
    return BUILT in verdicts or has_walls(some_of(cloud.points[verdicts == UNKNOWN], SURVEYED))


def capture_of(
    tree: Tree, stance: Stance, cloud: Cloud, inside: Array, segmenter: Segmenter, plants: Array
) -> Capture:
    """From each grain's plant to each point's. The segmenter has seen the points `inside`."""
    scene, points = segmenter.scene, cloud.points
    own, grains = inside[scene.numbers], scene.point_grains
    owners, is_base = np.full(len(points), STILL, np.int16), np.zeros(len(points), bool)
    owners[own] = np.where(segmenter.is_on_structure(scene.points, grains), STILL, plants[grains])
    is_base[own] = segmenter.is_base(scene.points, grains, plants)
    if tree.triangles is not None and len(tree.triangles):
        vertices = slice(len(tree.points))
        keep_pieces_whole(owners[vertices], is_base[vertices], points[vertices], tree.triangles)
    built = some_of(np.r_[scene.built, scene.grains[plants == STILL]], SURVEYED)
    return Capture(stance, points, cloud.pins, owners, is_base, built)


def segmented(
    tree: Tree, stance: Stance, bounds: Array, grain: float, has_several: bool
) -> Capture | None:
    """Of what is within the (2, 3) `bounds`, m. It needs ground, unless it `has_several` things."""
    cloud = cloud_of(tree, stance, sample_count(tree, stance, grain))
    (inside,) = np.nonzero(is_inside := is_within(cloud.points, bounds))
    near = cloud.points if is_inside.all() else cloud.points[inside]
    thin_cloud = thinned(near, grain, stance.height)
    ground = find_ground(kept := thin_cloud.grains[~thin_cloud.is_stray], thin_cloud.grain)
    if not (ground or has_several):
        return None
    ground = ground or floor_under(kept)
    verdicts, spots = verdicts_on(tree, stance, cloud, ground)
    spots, is_any_built = np.searchsorted(inside, spots[is_inside[spots]]), BUILT in verdicts
    if not (scene := upstanding(near, thin_cloud, ground, verdicts[inside], spots, stance.height)):
        if is_any_built:
            raise no_plant_in(tree)
        return None
    plants = (segmenter := Segmenter(scene)).plants()
    if not (sizes := np.bincount(plants + 1)[1:]).size:
        raise no_plant_in(tree)
    built = np.sum(segmenter.is_built & (scene.clearances > LOWEST_PLANT))
    is_alone = sizes[1:].max(initial=0) < RIVAL * sizes[0] and built < FEWEST_GRAINS / 2
    if is_alone and not (is_any_built or len(spots)):
        return None
    return capture_of(tree, stance, cloud, inside, segmenter, plants)


def find_capture(tree: Tree, up: str, points: Array) -> Capture | None:
    """None for a single plant. `points` are the tree's, with some samples of its faces."""
    stance, (low, high) = stance_of(tree, up, points)
    widths = (high - low)[:2]
    grain = float(np.clip(GRAIN * stance.height, FINEST, COARSEST))
    bounds = np.array([low - stance.height, high + stance.height])
    some = stance.place(some_of(points, SURVEYED))
    some = some[is_within(some, bounds)]
    rough = max(grain, np.sqrt(widths.prod() / len(some)))
    is_small = stance.height < LOWEST and widths.min() < NARROWEST
    if tree.still_spots:
        return segmented(tree, stance, bounds, grain, True)
    # A quick look at a sample settles it for most single trees.
    if not is_small and find_ground(some[thin(some, rough)[0]], rough):
        return segmented(tree, stance, bounds, grain, False)
    has_several = has_structures(tree, stance, some) or has_several_trunks(some)
    is_wide = len(points) > LARGE and widths.min() > stance.height
    if is_small or not (has_several or is_wide):
        return None
    return segmented(tree, stance, bounds, grain, has_several)
