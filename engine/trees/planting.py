"""Stand a scan's plant up in rig space, without its ground, its pot and its strays."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..errors import BakeError
from ..geometry.grains import heading_of
from ..shot import Array
from ..sizes import TALLEST_TREE, plausible_size
from .parting import part_scan
from .standing import find_footing, footing_above, span
from .surveying import Site, survey
from .tree import Tree
from .up_axis import upright

FEWEST_POINTS = 20
TIPS = 0.02  # of the height
SURFACE_SAMPLES = 50_000  # that a mesh is filled up to, to show its structure


@dataclass
class Stance:
    """What was guessed or given.

    Rig space is upright, in metres, and starts at the plant's lowest point.
    """

    up: str
    height: float  # m
    to_rig: Array  # (4, 4) from the tree's own space
    root: Array = field(default_factory=lambda: np.zeros(3))  # rig space, m

    @property
    def scale(self) -> float:
        """m in a unit of the tree's own space."""
        return float(np.linalg.norm(self.to_rig[:3, 0]))

    def root_in(self, to_rig: Array) -> Array:
        """(3,) in the space that the (4, 4) `to_rig` is from."""
        return np.linalg.solve(to_rig, np.r_[self.root, 1])[:3]

    def heading(self, direction: Array | tuple[float, ...]) -> float:
        """rad from rig space's X, of a (3,) direction of the tree's own space."""
        x, y, _ = self.to_rig[:3, :3] @ direction
        return float(np.arctan2(y, x)) if np.hypot(x, y) > 1e-6 else 0.0

    def place(self, points: Array) -> Array:
        """(..., 3) points of the tree's own space, in rig space."""
        return points @ self.to_rig[:3, :3].T + self.to_rig[:3, 3]


@dataclass
class Plant:
    """All that stands above the ground."""

    stance: Stance
    heading: Array  # (3, 3) see `heading_of`
    points: Array  # (M, 3) rig space: first the tree's own, then samples of its faces
    pins: Array  # (M,)
    is_base: Array  # (M,) where stems leave the ground
    numbers: Array  # of those first ones, among the tree's points
    floaters: Array  # and of the strays that are near enough to move with them


def face_samples(tree: Tree, count: int) -> tuple[Array, Array]:
    """(count, 3) the vertices around each, and (count, 3) their weights. A cloud has none."""
    if tree.triangles is None or not len(tree.triangles):
        return np.zeros((0, 3), int), np.zeros((0, 3))
    a, b, c = tree.points[tree.triangles].transpose(1, 0, 2)
    # By area alone, thin branches would get too few samples to hold together.
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    sides = np.linalg.norm(b - a, axis=1) + np.linalg.norm(c - a, axis=1)
    shares = areas / (areas.sum() or 1) + sides / (sides.sum() or 1)
    marks = np.linspace(0, shares.sum(), count, endpoint=False)
    faces = np.searchsorted(np.cumsum(shares), marks)
    # An evenly spread sequence leaves no holes, as random places would.
    u, v = (np.arange(count) * np.array([[0.7548777], [0.5698403]])) % 1
    u, v = np.where(u + v > 1, (1 - u, 1 - v), (u, v))
    return tree.triangles[faces], np.c_[1 - u - v, u, v]


def with_surface_samples(tree: Tree, count: int = SURFACE_SAMPLES) -> tuple[Array, Array]:
    """The points and their pins, and after them more from across a coarse mesh's faces."""
    pins = np.zeros(len(tree.points)) if tree.pins is None else tree.pins
    corners, weights = face_samples(tree, count)
    if not len(corners):
        return tree.points, pins
    values = np.c_[tree.points, pins]
    values = np.r_[values, np.einsum("nk,nki->ni", weights, values[corners])]
    return values[:, :3], values[:, 3]


def stand_up(tree: Tree, up: str, points: Array, floaters: Array) -> Stance:
    """For the upright points of its plant. Floaters about its top are the tips of twigs."""
    top = points[:, 2].max() + TIPS * np.ptp(points[:, 2])
    low, high = span(np.r_[points[:, 2], floaters[floaters[:, 2] < top, 2]])
    if high - low <= 1e-4 * np.ptp(points, axis=0).max():
        raise BakeError(f"'{tree.name}' is flat: it has no height along its up axis, {up}")
    height = tree.height or plausible_size(high - low, TALLEST_TREE)
    to_rig = np.eye(4)
    to_rig[:3, :3] = height / (high - low) * upright(up)
    to_rig[:3, 3] = -height / (high - low) * np.r_[points[:, :2].mean(axis=0), low]
    return Stance(up, height, to_rig)


class Surveyed(NamedTuple):
    points: Array  # see `with_surface_samples`
    pins: Array
    site: Site


def survey_tree(tree: Tree) -> Surveyed:
    if not np.isfinite(tree.points).all():
        raise BakeError(f"'{tree.name}' has a point that is not a finite number")
    points, pins = with_surface_samples(tree)
    if len(points) < FEWEST_POINTS:
        raise BakeError(f"'{tree.name}' has only {len(points)} points, too few to show a tree")
    is_mesh = len(points) > len(tree.points)
    return Surveyed(points, pins, survey(points, "Z", tree.up, tree.ground is None, is_mesh))


def find_plant(tree: Tree, surveyed: Surveyed | None = None) -> Plant:
    points, pins, site = surveyed or survey_tree(tree)
    turn, count = upright(site.up), len(tree.points)
    parts = part_scan(points @ turn.T, site, not tree.height)
    if tree.triangles is not None:
        # Wide ground has taken most of the samples, which the plant's own faces need.
        is_own = np.isin(tree.triangles, np.r_[parts.plant, parts.floaters]).any(axis=1)
        if is_own.any() and not is_own.all():
            points, pins = with_surface_samples(replace(tree, triangles=tree.triangles[is_own]))
            parts = part_scan(points @ turn.T, site, not tree.height)

    stance = stand_up(tree, site.up, points[parts.plant] @ turn.T, points[parts.floaters] @ turn.T)
    points, height = stance.place(points[parts.plant]), stance.height
    heading = heading_of(points)
    if tree.ground is None:
        root = None if tree.root is None else heading @ stance.place(np.array(tree.root))
        footing = find_footing(points @ heading.T, height, root)
    else:
        footing = footing_above(points, tree.ground * height, height)
    is_base, is_moving = footing.is_base | np.isin(parts.plant, parts.bases), ~footing.is_ground
    numbers, floaters = parts.plant[is_moving], parts.floaters[parts.floaters < count]
    if is_moving.any():
        floaters = floaters[stance.place(tree.points[floaters])[:, 2] > points[is_moving, 2].min()]
    moving, own = points[is_moving], numbers[numbers < count]
    return Plant(stance, heading, moving, pins[numbers], is_base[is_moving], own, floaters)
