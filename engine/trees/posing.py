"""Devoxelise many frames at once, on all cores, for a point cache."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from ..geometry.products import product
from ..geometry.vectors import transformed
from ..runtime.cores import array_threads
from ..shot import Array
from .flutter import Flutter
from .spectrum import Voxels, by_rows
from .wind_bake import WindBake

BLOCK = 4096  # points, whose frames stay in a core's cache
MOST_FRAMES, MOST_BYTES = 16, 200_000_000  # of one batch. Two are held at a time


def transposed(vectors: Array) -> Array:
    """(A, 3 B) float32 as (B, 3 A). numpy copies whole vectors much faster than their numbers."""
    return np.ascontiguousarray(vectors.view("V12").T).view(np.float32)


class Block:
    """Some points of an object, in its own space, which the (4, 4) `to_rig` takes to rig space."""

    def __init__(
        self, voxels: Voxels, points: Array, flutter: Flutter | None, to_rig: Array
    ) -> None:
        def reading(weights: Array, first: int) -> sparse.csr_matrix:
            columns = 4 * voxels.point_cells[:, None] + np.arange(first, 4)
            return by_rows(weights.astype(np.float32), columns, 4 * len(voxels.cells))

        levers = voxels.from_centres(transformed(to_rig, points))
        self.rest = points.astype(np.float32)
        self.reading = reading(np.c_[np.ones(len(points)), levers], 0)
        # A cell's map is affine, so what it adds to a leaf's turn is in proportion to that.
        sizes, back = voxels.sizes[voxels.point_cells], np.linalg.inv(to_rig[:3, :3]).T
        self.groups = flutter.groups if flutter else None
        self.leaves = [
            ((own @ back).astype(np.float32), reading(own / sizes, 1))
            for own in ((flutter.swings, flutter.curls) if flutter else ())
        ]

    def pose(self, maps: Array, turns: Array, out: Array) -> None:
        """(F, N, 3) positions, for the (4 m, 3 F) `cell_maps` and the groups' (F, G) turns."""
        np.add(transposed(self.reading @ maps).reshape(out.shape), self.rest, out=out)
        for power, (own, reading) in enumerate(self.leaves, 1):
            moved = transposed(reading @ maps).reshape(out.shape) + own
            out += (turns**power)[:, self.groups, None] * moved


def posed_frames(
    bake: WindBake,
    points: Array,
    cells: Array,
    flutter: Flutter | None,
    to_rig: Array,
    frames: Sequence[float],
) -> Iterator[Array]:
    """An object's (N, 3) points at each frame of keys and drivers, where the tree was baked."""
    parts = [slice(start, start + BLOCK) for start in range(0, len(points), BLOCK)]
    count = int(np.clip(MOST_BYTES // (12 * max(len(points), 1)), 1, MOST_FRAMES))
    back = np.linalg.inv(to_rig[:3, :3]).T.astype(np.float32)
    shapes = bake.response.shapes.reshape(len(bake.response.shapes), -1)
    to_maps = bake.rig.voxels.cell_maps().astype(np.float32)

    def block_of(part: slice) -> Block:
        voxels = replace(bake.rig.voxels, point_cells=cells[part])
        return Block(voxels, points[part], flutter and flutter.part(part), to_rig)

    def start(batch: Sequence[float], out: Array) -> Iterator[None]:
        turn, home = bake.rig.stance.to_rig[:3, :3], np.zeros(3)
        amounts = np.array([bake.amounts(frame, turn, home) for frame in batch], np.float32)
        moved = product(product(amounts, shapes).reshape(-1, 3), back).reshape(len(batch), -1)
        maps = to_maps @ transposed(moved)
        turns = np.array(
            [bake.weather.at(f)[-1] * flutter.turns(bake.phase(f)) for f in batch if flutter], "f4"
        )
        return threads.map(lambda b, part: b.pose(maps, turns, out[:, part]), blocks, parts)

    # Each batch is worked out while the caller takes the one before it.
    with threadpool_limits(1), array_threads() as threads:
        blocks = list(threads.map(block_of, parts))
        done: Array = np.zeros((0, len(points), 3))
        for first in range(0, len(frames), count):
            batch = frames[first : first + count]
            posing = start(batch, out := np.empty((len(batch), len(points), 3), np.float32))
            yield from done
            list(posing)
            done = out
    yield from done
