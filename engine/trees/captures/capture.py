"""Tell whether a scan is a whole capture, and if so, which of its points are of which plant."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ...errors import BakeError
from ...geometry.geodesics import spreads_of
from ...geometry.grains import pieces, thin
from ...geometry.grouping import group_best, group_means
from ...shot import Array
from ...sizes import TALLEST_TREE, plausible_size
from ..planting import Stance, with_surface_samples
from ..strays import is_lonely, rough_size, some_of, spacing_of
from ..tree import Tree
from ..up_axis import upright
from .ground import Ground, find_ground
from .segmenting import Segmenter
from .stems import STILL
from .structures import ROOF, find_structures, neighbourhoods_of

GRAIN, FINEST, COARSEST = 1 / 120, 0.02, 0.12  # of its height; and the bounds of that, m
MOST_GRAINS, MOST_SAMPLES = 1_500_000, 3_000_000
FEWEST_STANDING, LARGE = 50, 500_000  # grains; points, of which a sample may miss the ground
SURVEYED, STRAYS = 50_000, 0.1  # points; and the per cent of them, at each end, that may be strays
FLOATING = 0.05  # of its height: the furthest that a stray follows a plant from
LOWEST = 1.5  # m: less is a potted plant on a table, or not to scale
LEAF, MOSTLY = 0.3, 0.7  # m from its middle; the share of a larger piece that decides for all of it
DEEP, UNDERNEATH = 0.15, 0.002  # of the height, under the ground; the share of grains that are
STACKED = 0.35  # the most cells in plan that those fill, for each of them
STEM_HEIGHT, STEM_WIDTH = 0.03, 0.35  # of the height and the width of all that it bears
RIVAL = 0.02  # of the largest plant's grains: with no more built or growing apart, it is one tree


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
    labels = pieces(np.r_[triangles[:, :2], triangles[:, 1:]], len(points))
    pairs, votes = np.unique(labels.astype(np.int64) << 16 | (owners + 1), return_counts=True)
    winners = group_best(pairs >> 16, votes)
    usual, counts = ((pairs[winners] & 0xFFFF) - 1)[labels], np.bincount(labels)
    is_leaf = spreads_of(labels, points) < LEAF
    # A scan may be all one piece, with its ground and several plants in it.
    has_other_foot = np.bincount(labels, is_base & (owners >= 0) & (owners != usual)) > 0
    is_one_thing = (votes[winners] > MOSTLY * counts) & ~has_other_foot
    is_taken = is_leaf[labels] | (is_one_thing[labels] & (owners >= 0))
    owners[is_taken] = usual[is_taken]


def no_plant_in(tree: Tree) -> BakeError:
    return BakeError(
        f"'{tree.name}' has no plant in it: it is all ground, walls or other smooth things. "
        "If some of it is a plant after all, mark that with a Plant Group"
    )


def is_on_a_stem(points: Array) -> bool:
    """As a modelled tree is, however flat its faces. A building is as wide at its foot."""
    low = points[points[:, 2] < points[:, 2].min() + STEM_HEIGHT * np.ptp(points[:, 2]), :2]
    return bool(np.ptp(low, axis=0).max() < STEM_WIDTH * np.ptp(points[:, :2], axis=0).min())


def is_building(points: Array, height: float) -> bool:
    """Whether upright points are nearly all flat faces, with a top. Crossed cards have none."""
    grain = max(height, np.ptp(points, axis=0).max()) / 25
    grains = group_means(thin(points, grain)[1], points)
    around = neighbourhoods_of(grains)
    if around.is_smooth.mean() < 0.4 or is_on_a_stem(points):
        return False
    lifts = grains[:, 2] - grains[:, 2].min()
    is_built, planes = find_structures(grains, lifts, around, lifts < 0)
    has_top = any(abs(np.linalg.eigh(np.cov(face.T))[1][2, 0]) > 0.5 for face in planes)
    return bool(has_top and is_built.mean() > 0.95 and sum(map(len, planes)) > 0.4 * len(grains))


def is_aloft(ground: Ground, grains: Array, grain: float, height: float) -> bool:
    """Whether it is a roof or the underside of a solid crown, with walls or a trunk below it."""
    width = np.ptp(grains[:, :2], axis=0).min()
    depth = STEM_HEIGHT if width < height and is_on_a_stem(grains) else DEEP
    below = grains[ground.clearances(grains) < -depth * height]
    if len(below) < UNDERNEATH * len(grains) or width > 4 * height:
        return False
    # A lower terrace is below it too, but is spread out and not stacked up.
    return len(thin(below * (1, 1, 0), grain)[0]) < STACKED * len(below)


def find_capture(tree: Tree, up: str, points: Array) -> Capture | None:
    """None for a single plant. `points` are the tree's, with some samples of its faces."""
    stance, (low, high) = stance_of(tree, up, points)
    if stance.height < LOWEST:
        return None
    grain = float(np.clip(GRAIN * stance.height, FINEST, COARSEST))
    some = stance.place(some_of(points, SURVEYED))
    bounds = np.array([low - stance.height, high + stance.height])
    some = some[is_within(some, bounds)]
    rough = max(grain, np.sqrt((high - low)[:2].prod() / len(some)))
    if len(points) <= LARGE or (high - low)[:2].min() <= stance.height:
        ground = find_ground(spread := some[thin(some, rough)[0]], rough)
        if not ground or is_aloft(ground, spread, rough, stance.height):
            if tree.marks is None and is_building(some, stance.height):
                raise no_plant_in(tree)
            return None  # by a quick look, as most single trees do

    # Marks ride through the sampling as pins below 0.
    pins = np.zeros(len(tree.points)) if tree.pins is None else tree.pins
    marked = replace(
        tree, pins=pins if tree.marks is None else np.where(tree.marks > 0.5, -1, pins)
    )
    points, pins = with_surface_samples(marked, sample_count(tree, stance, grain))
    points = stance.place(points)
    (inside,) = np.nonzero(is_within(points, bounds))
    near = points if len(inside) == len(points) else points[inside]
    grain = max(grain, min(0.8 * spacing_of(near), 2 * grain))
    while (point_grains := thin(near, grain)[1]).max() >= MOST_GRAINS:
        grain *= 1.1 * np.sqrt(point_grains.max() / MOST_GRAINS)
    grains = group_means(point_grains, near)
    is_stray = is_lonely(grains, 3 * stance.height)
    ground = find_ground(kept := grains[~is_stray], grain)
    if ground is None or is_aloft(ground, kept, grain, stance.height):
        return None
    clearances = ground.clearances(grains)
    if len(standing := np.nonzero((clearances > ground.top) & ~is_stray)[0]) < FEWEST_STANDING:
        return None

    numbers = np.full(len(grains), -1)
    numbers[standing] = np.arange(len(standing))
    # A stray has no say in any shape, but goes with what it is near.
    (strays,) = np.nonzero(is_stray & (clearances > ground.top))
    search, reach = cKDTree(grains[standing], balanced_tree=False), FLOATING * stance.height
    gaps, nearest = search.query(grains[strays], distance_upper_bound=reach)
    numbers[strays] = np.where(gaps < reach, nearest, -1)
    (above,) = np.nonzero(numbers[point_grains] >= 0)
    point_grains = numbers[point_grains[above]]
    is_marked = np.bincount(point_grains, pins[inside[above]] < -0.1) > 0
    # A scan from the air may show a roof and no walls. In a mesh, that is a card of leaves.
    roof = np.inf if len(points) > len(tree.points) else ROOF
    grains, clearances = grains[standing], clearances[standing]
    segmenter = Segmenter(grains, clearances, is_marked, grain, ground.top, roof)
    plants = segmenter.plants(near[above], point_grains)
    if (plants < 0).mean() > 0.5 and is_on_a_stem(np.c_[grains[:, :2], clearances]):
        return None
    if not (sizes := np.bincount(plants + 1)[1:]).size:
        raise no_plant_in(tree)
    if max(sizes[1:].max(initial=0), segmenter.is_built.sum()) < RIVAL * sizes[0]:
        return None

    owners, is_base = np.full(len(points), STILL, np.int16), np.zeros(len(points), bool)
    is_wall = segmenter.is_on_structure(near[above], point_grains)
    owners[inside[above]] = np.where(is_wall, STILL, plants[point_grains])
    is_base[inside[above]] = segmenter.is_foot[point_grains]
    is_base[is_base] = ground.clearances(points[is_base]) < ground.top + 1.5 * grain
    if tree.triangles is not None and len(tree.triangles):
        own = slice(len(tree.points))
        keep_pieces_whole(owners[own], is_base[own], points[own], tree.triangles)
    built = some_of(grains[plants == STILL], SURVEYED)
    return Capture(stance, points, pins.clip(0), owners, is_base, built)
