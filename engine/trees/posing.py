"""Devoxelise many frames at once, on all cores, for a point cache."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from ..geometry.products import product
from ..runtime.cores import array_threads
from ..shot import Array
from .flutter import Flutter
from .spectrum import Voxels
from .wind_bake import WindBake

BLOCK = 8192  # points, whose frames stay in a core's cache
MOST_FRAMES, MOST_BYTES = 16, 200_000_000  # of one batch. Two are held at a time


class Block:
    """Some points of an object, in its own space, which the (4, 4) `to_rig` takes to rig space."""

    def __init__(
        self, voxels: Voxels, points: Array, flutter: Flutter | None, to_rig: Array
    ) -> None:
        places, back = points @ to_rig[:3, :3].T + to_rig[:3, 3], np.linalg.inv(to_rig[:3, :3]).T
        spread = voxels.spread(places)
        self.rest, self.spread = points.astype(np.float32), spread.astype(np.float32)
        # A cell's map is affine, so what it adds to a leaf's turn is in proportion to that.
        self.groups = flutter.groups if flutter else None
        self.leaves = [
            ((own @ back).astype(np.float32), (voxels.spread(places + own) - spread).astype("f4"))
            for own in ((flutter.swings, flutter.curls) if flutter else ())
        ]

    def pose(self, offsets: Array, turns: Array, out: Array) -> None:
        """(F, N, 3) positions, for the voxels' (n, 3 F) offsets and the groups' (F, G) turns."""

        def by_frame(moved: Array) -> Array:
            return moved.reshape(len(moved), -1, 3).swapaxes(0, 1)

        # As whole points, which numpy copies several times as fast as three numbers.
        np.copyto(out.view("V12")[..., 0], (self.spread @ offsets).view("V12").T)
        for power, (own, spread) in enumerate(self.leaves, 1):
            out += (turns**power)[:, self.groups, None] * (own + by_frame(spread @ offsets))
        out += self.rest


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

    def block_of(part: slice) -> Block:
        voxels = replace(bake.rig.voxels, point_cells=cells[part])
        return Block(voxels, points[part], flutter and flutter.part(part), to_rig)

    def start(batch: Sequence[float], out: Array) -> Iterator[None]:
        turn, home = bake.rig.stance.to_rig[:3, :3], np.zeros(3)
        amounts = np.array([bake.amounts(frame, turn, home) for frame in batch], np.float32)
        moved = product(product(amounts, shapes).reshape(-1, 3), back).reshape(len(batch), -1)
        offsets = np.ascontiguousarray(moved.view("V12").T).view(np.float32)
        turns = np.array(
            [bake.weather.at(f)[-1] * flutter.turns(bake.phase(f)) for f in batch if flutter], "f4"
        )
        return threads.map(lambda b, part: b.pose(offsets, turns, out[:, part]), blocks, parts)

    # Each batch is worked out while the caller takes the one before it.
    with threadpool_limits(1), array_threads() as threads:
        blocks, done = list(threads.map(block_of, parts)), np.zeros(0)
        for first in range(0, len(frames), count):
            batch = frames[first : first + count]
            posing = start(batch, out := np.empty((len(batch), len(points), 3), np.float32))
            yield from done
            list(posing)
            done = out
    yield from done
