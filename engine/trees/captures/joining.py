"""Rig each plant of a capture by itself, and join the rigs and their spectra into one."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import sparse

from ...errors import BakeError
from ...geometry.grains import heading_of
from ...shot import Array
from ..branches import Branches
from ..generating import Generator
from ..planting import Plant, Stance
from ..rigging import TreeRig, rig_plant
from ..spectrum import Voxels
from ..tree import Tree
from .capture import Capture

# All plants together have as much detail as this many would have alone, which bounds the time, the
# file and the playback.
WHOLE_PLANTS, LEAST_DETAIL = 6.0, 0.03


@dataclass
class Planted:
    generator: Generator
    numbers: Array  # of its points, among the capture's
    origin: Array  # (3,) of its rig space, in the capture's, m


def details_of(counts: Array) -> Array:
    """The share of a lone tree's voxels that each plant gets, for its number of points."""
    return np.clip(WHOLE_PLANTS * np.sqrt(counts) / np.sqrt(counts).sum(), LEAST_DETAIL, 1)


def plant_alone(capture: Capture, tree: Tree, numbers: Array, detail: float) -> Planted | None:
    """None if nothing of it can move."""
    points, is_base = capture.points[numbers], capture.is_base[numbers]
    origin = np.r_[points[:, :2].mean(axis=0), points[:, 2].min()]
    points, pins = points - origin, capture.pins[numbers]
    stance = Stance("Z", float(points[:, 2].max()), np.eye(4))
    is_base = is_base if is_base.any() else points[:, 2] == 0
    own = np.arange(len(points))
    plant = Plant(stance, heading_of(points), points, pins, is_base, own, own[:0])
    direction = tuple(capture.stance.to_rig[:3, :3] @ tree.wind.direction)
    wind = replace(tree.wind, direction=direction, seed=tree.wind.seed * 1000 + int(numbers[0]))
    alone = Tree(tree.name, points, pins=pins, stiffness=tree.stiffness, wind=wind)
    try:
        rig = rig_plant(alone, plant, detail)
    except BakeError:
        return None
    return Planted(Generator(rig, alone, points), numbers, origin)


def starts_of(counts: Sequence[int]) -> Array:
    return np.r_[0, np.cumsum(counts)]


def joined_branches(plants: list[Planted]) -> Branches:
    moved, starts = [], starts_of([len(each.generator.rig.branches.parents) for each in plants])
    for plant, start in zip(plants, starts, strict=False):
        own = plant.generator.rig.branches
        parents, positions = np.where(own.parents < 0, -1, own.parents + start), own.positions
        own = replace(own, parents=parents, touching=own.touching + start)
        moved.append(replace(own, positions=positions + plant.origin))
    columns = ([getattr(each, field.name) for each in moved] for field in fields(Branches))
    return Branches(*(np.concatenate(each) if np.ndim(each[0]) else each[0] for each in columns))


def joined_rig(capture: Capture, plants: list[Planted], count: int) -> TreeRig:
    """For the capture's first `count` points."""
    rigs = [plant.generator.rig for plant in plants]
    grids = [rig.voxels for rig in rigs]
    voxel_starts = starts_of([len(grid.positions) for grid in grids])
    cell_starts = starts_of([len(grid.cells) for grid in grids])
    point_cells = np.full(len(capture.points), cell_starts[-1] - 1, np.int32)  # a still one
    for plant, grid, start in zip(plants, grids, cell_starts, strict=False):
        point_cells[plant.numbers] = grid.point_cells + start
    voxels = Voxels(
        np.repeat([grid.size for grid in grids], np.diff(cell_starts)),
        np.concatenate(
            [g.positions + plant.origin for g, plant in zip(grids, plants, strict=True)]
        ),
        np.concatenate(
            [g.cells + n for g, n in zip(grids, voxel_starts, strict=False)], dtype="i4"
        ),
        point_cells[:count],
    )
    weights = sparse.block_diag([rig.weights for rig in rigs], "csr", np.float32)
    stance = replace(capture.stance, root=rigs[0].stance.root + plants[0].origin)
    rows = (weights.data, weights.indices, weights.indptr)
    return TreeRig(stance, voxels, joined_branches(plants), rows)
