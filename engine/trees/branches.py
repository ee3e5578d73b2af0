"""The branch graph: nodes along a tree's wood, with radii fitted to its points."""

from dataclasses import dataclass

import numpy as np

from ..geometry.geodesics import Paths, Slices, slice_up, spreads_of, subtree_sums
from ..geometry.grains import Grains, rung
from ..geometry.grouping import group_best, group_sums
from ..shot import Array
from .stems import USUAL_RADIUS, find_stem

MOST_NODES = 1500
SLICE = 1 / 60  # of the height
LINKS_IN_SLICE = 3.0  # at least, or a sparse scan's rings fall apart
WIDEST_CLUMP = 0.035  # of the height, or this many trunk radii:
TRUNKS_IN_CLUMP = 2.0
TRUNK_SLICES = 5
RING_ERROR = 0.3  # of its radius: how far from a circle the points of bare wood may be
RING_POINTS = 6  # at least
THICKENING = 1.15  # the most that wood can be of the radius before it
CROWN = 2.0  # whatever is this many times as wide is foliage
SWELLING = 1.3  # and so is what is this many times as wide, unless it is a ring
THINNING = 0.85  # the least that wood can be of what its load calls for
SPARE_PIPES = 3.0  # the most section that a branch has, over its share of its parent's
MEMORY = 0.92  # how much of a radius still counts one node on
FOOT_NODES, FLARING = 9, 1.4  # a foot is at most that many times as thick as so many nodes
TAPER = 0.3  # where no wood shows, radius goes as this power of the bending load
LEAST_TAPER = 0.39  # and never as a higher one from the foot: no crown hangs by a twig
FOOT_LOAD = 0.8
MISFIT = 1.3  # times the stem's own ring: a foot that is thicker is more than that stem
# Stems side by side are one beam, thicker by this power of their count. At 1/4 it would be as
# stiff as they are, but it is also lighter.
BUNDLING = 0.17
STOUTEST = 1 / 70  # radius, of the height, of a stem that shows no ring. Most have half of it
LOWEST_TREE = 4.5  # m. A lower plant may be a bundle of stems, of any width
LEAST_CLUMP = 1 / 250  # of the height: anything that spreads less is a twig
THINNEST = 1 / 1500  # of the height


@dataclass
class Branches:
    """Nodes in an order that has parents first. Those with no parent are fixed in the ground."""

    positions: Array  # (J, 3) m
    parents: Array  # (J,)
    radii: Array  # (J,) of the wood from the parent, m
    overhangs: Array  # (J,) wood beyond a tip's node, m
    leaf_areas: Array  # (J,) m²
    pins: Array  # (J,) 0 to 1
    touching: Array  # (E, 2) nodes that touch but do not grow from each other
    touch_widths: Array  # (E,) the area where they do, over its thickness, m


def main_children(parents: Array, weights: Array) -> Array:
    """(J,) the child that carries most, or the node itself at a tip."""
    children = np.arange(len(parents))
    order = np.argsort(weights, kind="stable")
    order = order[parents[order] >= 0]
    children[parents[order]] = order
    return children


def fit_rings(grains: Grains, slices: Slices, axes: Array) -> tuple[Array, Array, Array]:
    """Each node's centre and radius about its axis, and whether its points lie on that ring."""
    nodes, counts = slices.grain_nodes, np.bincount(slices.grain_nodes)
    first = np.cross(axes, np.eye(3)[np.abs(axes).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    planes = np.stack([first, np.cross(axes, first)], axis=1)
    flat = np.einsum("nij,nj->ni", planes[nodes], grains.positions - slices.centres[nodes])
    squares = (flat**2).sum(axis=1)
    spreads = np.sqrt(np.bincount(nodes, squares) / np.maximum(counts - 1, 1)) + 1e-9
    # |x - c|² = r² is linear in c, and x has mean zero.
    moments = group_sums(nodes, flat[:, :, None] * flat[:, None])
    moments += 1e-3 * spreads[:, None, None] ** 2 * np.eye(2)
    sums = group_sums(nodes, flat * squares[:, None])
    centres = 0.5 * np.linalg.solve(moments, sums[..., None])[..., 0]
    distances = np.linalg.norm(flat - centres[nodes], axis=1)
    radii = np.bincount(nodes, distances) / counts
    errors = np.sqrt(np.bincount(nodes, (distances - radii[nodes]) ** 2) / counts)
    is_ring = (errors < RING_ERROR * spreads) & (radii < 1.6 * spreads) & (counts >= RING_POINTS)
    shifts = np.einsum("nij,ni->nj", planes, centres) * is_ring[:, None]
    fitted = np.where(is_ring, radii, spreads)
    for base in np.nonzero(slices.parents < 0)[0]:  # only its upper half is surely not ground
        own = nodes == base
        upper = flat[own][grains.positions[own, 2] >= np.median(grains.positions[own, 2])]
        if len(upper) > 2 and not is_ring[base]:
            fitted[base] = np.linalg.norm(upper.std(axis=0, ddof=1)) + 1e-9
    return slices.centres + shifts, fitted, is_ring


def steadied(parents: Array, heirs: Array, fitted: Array, is_ring: Array) -> Array:
    """With each stem's foot as thick as the rings above it: all of its wood is judged from there.

    Bits of ground make a foot seem stouter, and a ragged rim thinner.
    """
    fitted = fitted.copy()
    for base in np.nonzero(parents < 0)[0]:
        stem = main_line(heirs, int(base))[:FOOT_NODES]
        above = stem[1:]
        if len(rings := fitted[above][is_ring[above]]) > 2:
            usual = np.percentile(rings, 40, method="nearest")
            foot = stem[: 1 + int(np.argmax(fitted[above] == usual))]
            fitted[foot] = fitted[foot].clip(usual, FLARING * usual)
        elif len(stem) == FOOT_NODES:
            fitted[base] = min(fitted[base], FLARING * np.percentile(fitted[above], 25))
    return fitted


def widened(parents: Array, heirs: Array, fitted: Array, counts: Array, height: float) -> Array:
    """A few points of a stem's foot seem thin, since they show only one side of it."""
    fitted = fitted.copy()
    for base in np.nonzero(parents < 0)[0]:
        stem = np.array(main_line(heirs, int(base))[:FOOT_NODES])
        few = stem[counts[stem] < RING_POINTS]
        fitted[few] = fitted[few].clip(min(np.percentile(fitted[stem], 75), USUAL_RADIUS * height))
    return fitted


def main_line(heirs: Array, base: int) -> list[int]:
    line = [base]
    while heirs[line[-1]] != line[-1]:
        line.append(heirs[line[-1]])
    return line


def radius_limits(
    grains: Grains, parents: Array, carried: Array, positions: Array, fitted: Array, is_ring: Array
) -> Array:
    """(J,) m. Also moves the `positions` of a crowded stem onto its own rings.

    Where branches or other stems crowd a foot, a slice through it is far wider than its wood.
    """
    limits, bases = np.full(len(parents), np.inf), np.nonzero(parents < 0)[0]
    heirs, main = main_children(parents, carried), bases[carried[bases].argmax()]
    height = float(np.ptp(grains.positions[:, 2]))
    if height < LOWEST_TREE:
        return limits
    stem = find_stem(grains.positions, positions[main], height)
    stoutest = np.percentile(stem.radii, 75) * stem.count**BUNDLING if stem else STOUTEST * height
    for base in bases:
        if is_ring[main_line(heirs, int(base))[:FOOT_NODES]].mean() < 0.5 and not (
            stem and base == main
        ):
            limits[base] = stoutest * np.sqrt(carried[base] / carried[main])
    if stem:
        # No wood above it is thicker, however close the limbs of a fork run.
        is_above = positions[:, 2] > stem.centres[-1, 2]
        limits[is_above] = THICKENING * np.median(stem.radii[-3:]) * stem.count**BUNDLING
        line = np.array(main_line(heirs, main))
        if np.median(fitted[line[:FOOT_NODES]]) > MISFIT * np.percentile(stem.radii, 75):
            on = line[~is_above[line]]
            limits[on] = stoutest
            for axis in (0, 1):
                positions[on, axis] = np.interp(positions[on, 2], *stem.centres[:, [2, axis]].T)
    return limits


def wood_radii(
    parents: Array, fitted: Array, is_ring: Array, carried: Array, loads: Array, limits: Array
) -> Array:
    """Trust a fit while it could be wood.

    Where foliage hides that, trees grow to bear their load.
    """
    radii = np.minimum(fitted, limits)
    recent = radii.copy()  # `recent` outlasts one thin fit of few points
    bases, feet = np.arange(len(parents)), np.arange(len(parents))
    for node, parent in enumerate(parents):
        if parent >= 0:
            # The foot itself may flare, so a stem is judged a little above it.
            is_low = loads[node] > FOOT_LOAD * loads[bases[parent]]
            bases[node], feet[node] = bases[parent], node if is_low else feet[parent]
            called_for = most = radii[parent] * (loads[node] / loads[parent]) ** TAPER
            share = np.sqrt(SPARE_PIPES * carried[node] / carried[parent])
            allowed = recent[parent] * min(share, 1)
            if fitted[node] < (CROWN if is_ring[node] else SWELLING) * recent[parent]:
                most = max(called_for, allowed * (THICKENING if is_ring[node] else 1.0))
            radii[node] = max(min(fitted[node], most, limits[node]), THINNING * called_for)
            recent[node] = max(radii[node], MEMORY * allowed)
    return np.maximum(radii, radii[feet] * (loads / loads[feet]) ** LEAST_TAPER)


def choose_slices(grains: Grains, paths: Paths, height: float, most: int) -> Slices:
    height = rung(height)
    thickness = max(SLICE * height, rung(LINKS_IN_SLICE * float(np.median(grains.lengths()))))
    # The narrowest of a few slices, since ground may widen the foot and the crown may start low.
    levels = (paths.distances / thickness).astype(int)
    is_low = (levels < TRUNK_SLICES) & (levels > 0)
    slabs = np.unique(levels[is_low], return_inverse=True)[1]
    spreads = spreads_of(slabs, grains.positions[is_low] * (1, 1, 0)) if is_low.any() else [0]
    trunk_radius = min(*spreads, 0.1 * height)
    stoutness = max(TRUNKS_IN_CLUMP * trunk_radius / (WIDEST_CLUMP * height), 1)
    widest = WIDEST_CLUMP * height * rung(stoutness**0.25) ** 4
    while len((slices := slice_up(grains, paths, thickness, widest)).parents) > most:
        coarser = rung(max(1.15, (len(slices.parents) / most) ** 0.4))
        thickness, widest = thickness * coarser, widest * coarser
    return slices


def find_branches(
    grains: Grains, paths: Paths, height: float, areas: Array, pins: Array, most: int = MOST_NODES
) -> tuple[Branches, Array]:
    """`areas`, m², and `pins` are the grains'. It has at `most` so many nodes.

    Also returns each grain's node.
    """
    slices = choose_slices(grains, paths, height, most)
    nodes, parents = slices.grain_nodes, slices.parents
    counts, node_areas = np.bincount(nodes), np.bincount(nodes, areas)
    carried = subtree_sums(parents, node_areas)
    before = np.where(parents < 0, np.arange(len(parents)), parents)
    after = main_children(parents, carried)
    axes = slices.centres[after] - slices.centres[before] + (0, 0, 1e-9)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    positions, fitted, is_ring = fit_rings(grains, slices, axes)

    fitted = steadied(parents, after, widened(parents, after, fitted, counts, height), is_ring)
    limits = radius_limits(grains, parents, carried, positions, fitted, is_ring)

    along = np.bincount(nodes, paths.distances) / counts
    is_base, is_tip = parents < 0, after == np.arange(len(parents))
    positions[is_base] -= (along[:, None] * axes)[is_base]
    overhangs = (paths.distances[group_best(nodes, paths.distances)] - along) * is_tip
    lengths = np.linalg.norm(positions - positions[before], axis=1) + overhangs
    # In a sparse scan, what a node carries can be nearer to the foot than it is.
    reaches = (subtree_sums(parents, node_areas * along) / carried - along).clip(0)
    reaches += 0.5 * SLICE * height
    radii = wood_radii(parents, fitted, is_ring, carried, carried * reaches, limits)
    radii = np.maximum(radii, THINNEST * height)
    is_leafy = fitted > np.maximum(CROWN * radii, LEAST_CLUMP * height)
    leaf_areas = np.maximum(node_areas - np.pi * radii * lengths, 0) * is_leafy

    ends = np.sort(nodes[grains.links], axis=1)
    apart = (ends[:, 0] != ends[:, 1]) & (parents[ends[:, 1]] != ends[:, 0])
    touching, pairs = np.unique(ends[apart] @ (len(parents), 1), return_inverse=True)
    touch_areas = np.bincount(pairs, areas[grains.links[apart]].min(axis=1))
    pinned, widths = np.bincount(nodes, pins) / counts, np.sqrt(touch_areas)
    pairs = np.column_stack(np.divmod(touching, len(parents)))
    branches = Branches(positions, parents, radii, overhangs, leaf_areas, pinned, pairs, widths)
    return branches, nodes
