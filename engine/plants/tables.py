"""Set a plant up: its rods and ties from its branch graph, and its probes."""

from dataclasses import fields, replace

import numpy as np
from scipy.spatial import cKDTree

from ..articulation.tables import IDENTITY_TURN
from ..geometry.geodesics import subtree_sums
from ..geometry.grouping import group_best, group_means, group_rows
from ..runtime.arrays import Tables, table
from ..shot import Array, TreeBody
from ..trees import beams, drag, living
from ..trees.branches import Branches
from . import tuning
from .arrays import Probe, Rod, Tie

LEAST_MASS = 1e-3  # of the mean node's; a lighter one would be lost in single precision
BARK = 0.6  # of its radius: the spacing of probes on thick wood, which is then smooth to 5%


def scale_of(tree: TreeBody) -> float:
    return float(np.cbrt(abs(np.linalg.det(tree.to_world[:3, :3]))))


def branches_of(tree: TreeBody, nodes: slice) -> Branches:
    """Those of one plant: upright, and at the size that it has in the shot."""
    names = [field.name for field in fields(Branches) if hasattr(tree, field.name)]
    whole, scale = Branches(**{name: getattr(tree, name) for name in names}), scale_of(tree)
    is_own = (whole.touching[:, 0] >= nodes.start) & (whole.touching[:, 0] < nodes.stop)
    return replace(
        whole,
        positions=scale * whole.positions[nodes],
        parents=np.maximum(whole.parents[nodes] - nodes.start, -1),
        radii=scale * whole.radii[nodes],
        overhangs=scale * whole.overhangs[nodes],
        leaf_areas=scale**2 * whole.leaf_areas[nodes],
        pins=np.array(whole.pins[nodes]),
        touching=whole.touching[is_own] - nodes.start,
        touch_widths=scale * whole.touch_widths[is_own],
    )


class Build:
    """A plant as rods, whose wood is made as stiff as gives it that first `frequency`, Hz.

    So it rings after a touch as it sways in its wind.
    """

    def __init__(self, branches: Branches, frequency: float) -> None:
        self.branches, self.frame = branches, beams.Frame(branches)
        frame, self.ends = self.frame, self.frame.pairs[:, 1]
        # (E,) N, on wood that hangs. Weight is all that holds a willow's strand.
        borne = subtree_sums(branches.parents, frame.node_masses)[self.ends]
        self.lengths = np.linalg.norm(frame.spans, axis=1) + 1e-9
        self.tensions = (-living.GRAVITY * borne * frame.spans[:, 2] / self.lengths).clip(0)
        strings = frame.joined(living.string_stiffnesses(frame.spans, self.tensions), frame.pairs)
        touches = frame.joined(beams.touch_stiffnesses(branches), branches.touching)
        frame.static = beams.factorised(frame.stiffness + strings - (1 - living.SLIDING) * touches)
        self.stiffening = (frequency / frame.sway_frequency()) ** 2
        rate, ratio = 2 * np.pi * frequency, drag.damping_of(branches, frame.lengths)
        self.damping = max(2 * ratio * rate - tuning.RELAXATION_TIME * rate**2, 0.0)  # 1/s

    def rods(self) -> Array:
        branches, frame, ends = self.branches, self.frame, self.ends
        radii = branches.radii[ends]
        rigidities = beams.YOUNG * np.pi / 4 * radii**4 * frame.painted[:, 0, 0]
        # A joint stands for the half of each beam that meets there.
        halves, stiffnesses = np.zeros((2, frame.count))
        lengths = np.maximum(self.lengths, beams.SHORTEST_BEAM * radii)
        halves[ends] = 0.5 * lengths / rigidities
        stiffnesses[ends] = 1 / (halves[ends] + halves[branches.parents[ends]])
        stiffnesses[ends] += self.tensions * self.lengths
        masses = np.maximum(frame.node_masses, LEAST_MASS * frame.node_masses.mean())
        areas = drag.LEAF_DRAG * branches.leaf_areas + 2 * branches.radii * frame.lengths
        slacks, widths = np.ones(frame.count), radii + 0.5 * np.sqrt(branches.leaf_areas[ends])
        slacks[ends] = np.clip(tuning.BENDING_STRAIN * lengths / widths, *tuning.JOINT_SLACKS)
        is_held = subtree_sums(branches.parents, branches.pins >= beams.PINNED) > 0
        return table(
            Rod,
            frame.count,
            parent=np.where(is_held, -1, branches.parents),
            mass=masses,
            inertia=masses * (0.25 * branches.radii**2 + branches.leaf_areas / 12),
            stiffness=self.stiffening * stiffnesses,
            slack=slacks,
            air=0.5 * drag.AIR_DENSITY * areas,
        )

    def ties(self) -> Array:
        branches = self.branches
        spans = np.diff(branches.positions[branches.touching], axis=1)[:, 0]
        modulus = self.stiffening * living.SLIDING * beams.FOLIAGE_MODULUS
        lengths = np.maximum(np.linalg.norm(spans, axis=1), np.median(self.lengths))
        return table(
            Tie,
            len(spans),
            rods=branches.touching,
            stiffness=modulus * branches.touch_widths,
            slack=tuning.TOUCH_SLACK * lengths,
        )

    def wood_probes(self, places: Array, spacing: float) -> Array:
        """Along each beam, whose nodes are at those (J, 3) places in the world."""
        branches, ends = self.branches, self.ends
        spans, radii = places[ends] - places[branches.parents[ends]], branches.radii[ends]
        apart = np.maximum(spacing, BARK * radii)
        counts = np.ceil(np.linalg.norm(spans, axis=1) / apart).astype(int).clip(1)
        owners = np.repeat(np.arange(len(ends)), counts)
        back = (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]) / counts[owners]
        strengths = tuning.WOOD_STRENGTH * radii**2
        return table(
            Probe,
            len(owners),
            rod=ends[owners],
            lever=-back[:, None] * spans[owners],
            radius=np.maximum(radii, 0.25 * spacing)[owners],
            strength=np.maximum(strengths, tuning.FOLIAGE_STRENGTH * spacing**2)[owners],
            is_wood=(strengths > tuning.FOLIAGE_STRENGTH * spacing**2)[owners],
        )


def leaf_probes(places: Array, points: Array, nodes: Array, wood: Array, spacing: float) -> Array:
    """One for each small cube of the (N, 3) points that the `wood`'s probes do not cover."""
    gaps, nearest = cKDTree(places[wood["rod"]] + wood["lever"]).query(points)
    is_bare = gaps < 1.3 * wood["radius"][nearest] + 0.5 * spacing
    points, nodes = points[~is_bare], nodes[~is_bare]
    if not len(points):
        return table(Probe, 0)
    # A coarse probe stands for leaves that would part by themselves, so it pushes no harder.
    strength, most = tuning.FOLIAGE_STRENGTH * spacing**2, tuning.MOST_LEAF_PROBES
    while (cubes := group_rows(np.floor(points / spacing).astype(int))).max() >= most:
        spacing *= max(1.1, (cubes.max() / most) ** 0.4)
    means = group_means(cubes, points)
    middles = group_best(cubes, -np.linalg.norm(points - means[cubes], axis=1))
    return table(
        Probe,
        len(middles),
        rod=nodes[middles],
        lever=means - places[nodes[middles]],
        radius=0.4 * spacing,
        strength=strength,
    )


def plant_tables(build: Build, places: Array, points: Array, nodes: Array) -> Tables:
    """Its nodes' (J, 3) places and its (N, 3) points are in the world. `nodes` carry those."""
    size = float(np.ptp(places, axis=0).max())
    spacing = min(tuning.PROBE_SPACING, size / tuning.FEWEST_PROBES_ACROSS)
    wood = build.wood_probes(places, spacing)
    probes = [wood, leaf_probes(places, points, nodes, wood, spacing)]
    return {
        "rods": build.rods(),
        "ties": build.ties(),
        "probes": np.concatenate(probes, dtype=wood.dtype),
        "turns": np.tile(IDENTITY_TURN, (len(places), 1)),
    }
