"""Make a mesh's point cache while the worker still runs, if nothing but its bones moves it.

The map from where the bake enters to the world is then the blend of those bones, which have been
read already. So this needs nothing of the scene, where the artist may be at work. Any other mesh
is converted afterward, by `flesh_converter.py`.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from ....engine.io.point_caches import pc2_header
from ....engine.kinematics.skinning import matrices_at
from ....engine.runtime.cores import MOST_THREADS, array_threads
from ....engine.shot import Array
from ....engine.simulation.result_files import read_sample, read_times
from ..reading.scene import Reading
from .unskinning import solve_damped

SKINNING_ERROR = 1e-5  # of the body's size, which is rounding
# Bones are blended between the times at which they were read, which turns an offset by up to 0.3%
# of its length. Past this share of the body's size, such a sample is measured again afterward.
FURTHEST_OFFSET = 0.15
SAME_TIME = 1e-6  # frames
STEP = 400_000  # vertices that are converted between two looks at the worker


class SkinnedCache:
    """Its samples are those of `mesh_bake.cache_samples`."""

    def __init__(self, reading: Reading, index: int, mesh: int) -> None:
        mover, body = reading.movers[index], reading.shot.bodies[index]
        skinning, self.piece = mover.skinnings[mesh], mover.pieces[mesh][None]
        assert body.animation and skinning
        self.index, self.animation, self.shape = index, body.animation, body.vertices.shape
        self.base, self.to_rest = skinning.base, skinning.to_rest
        self.file = reading.folder / f"mesh{index}_{mesh}.pc2"
        self.size = float(np.ptp(body.vertices, axis=0).max())  # m
        self.holds = True  # until a frame shows that something else moves it
        self.rough: set[int] = set()  # samples that are past `FURTHEST_OFFSET`
        (vertices, bones), weights = skinning.weights[:, :2].T.astype(int), skinning.weights[:, 2]
        shares = (weights / np.bincount(vertices, weights)[vertices]).astype(np.float32)
        shape = (len(self.base), len(body.animation.parents))
        self._weights = sparse.csr_matrix((shares, (vertices, bones)), shape)
        self._base = np.ascontiguousarray(self.base.T)
        self.file.write_bytes(b"")

    def _columns(self, bones: Array) -> Array:
        """(4, 3, V) of each vertex's mean of the bones' (B, 3, 4) matrices."""
        blended = self._weights @ bones.swapaxes(1, 2).reshape(-1, 12).astype(np.float32)
        return np.ascontiguousarray(blended.T).reshape(4, 3, -1)

    def _write(self, row: int, positions: Array) -> None:
        with open(self.file, "r+b") as file:
            file.seek(len(pc2_header(0, 0)) + row * self.base.nbytes)
            file.write(np.ascontiguousarray(positions, "<f4").data)

    def convert(self, results: Path, times: Array, blanks: int, sample: int) -> None:
        """The worker's `results` lack the first `blanks` of them. Threads may call it at once."""
        time, offsets = times[sample], np.zeros(self.base.shape, np.float32)  # world, m
        if sample >= blanks:
            offsets = read_sample(results, self.index, sample - blanks, self.shape, self.piece)
        is_whole, is_moved = time % 1 == 0, offsets.any()
        if is_whole or is_moved:
            bones = matrices_at(self.animation, np.array([time]))[0] @ self.to_rest
            columns = self._columns(bones)
        if is_whole:
            skinned = (columns[:3] * self._base[:, None]).sum(axis=0) + columns[3]
            error = np.abs(skinned.T - self.animation.mesh_at(int(time))[self.piece]).max()
            if not error <= SKINNING_ERROR * max(self.size, np.abs(bones[..., 3]).max()):
                self.holds = False
        elif np.abs(offsets).max() > FURTHEST_OFFSET * self.size and self._is_blended(time):
            self.rough.add(sample)
        if is_moved:
            offsets = solve_damped(columns[:3].swapaxes(1, 2), offsets)
        self.put(sample, offsets)

    def _is_blended(self, time: float) -> bool:
        """Rather than read at that time, or still."""
        times, matrices = self.animation.times, self.animation.matrices
        before, after = np.searchsorted(times, [time + SAME_TIME, time - SAME_TIME]) - [1, 0]
        return not np.array_equal(matrices[before], matrices[after])

    def put(self, sample: int, offsets: Array) -> None:
        """(V, 3) where the bake enters."""
        self._write(1 + sample, self.base + offsets)

    def finish(self, samples: int) -> Path:
        for row in (0, samples + 1):
            self._write(row, self.base)
        with open(self.file, "r+b") as file:
            file.write(pc2_header(len(self.base), samples + 2))
            file.truncate(file.tell() + (samples + 2) * self.base.nbytes)
        return self.file


class SkinnedCaches:
    """Of all the meshes of a reading that may have one."""

    def __init__(self, reading: Reading) -> None:
        self.caches = {
            (index, mesh): SkinnedCache(reading, index, mesh)
            for index, mover in enumerate(reading.movers)
            for mesh, skinning in enumerate(mover.skinnings)
            if skinning
        }
        self.restart()

    def restart(self) -> None:
        self._done = dict.fromkeys(self.caches, 0)  # samples

    def catch_up(self, results: Path, frames: int) -> Iterator[None]:
        """With a worker that has finished that many frames, in short steps."""
        for key, cache in self.caches.items():
            solved = read_times(results, cache.index)
            solved = solved[: np.searchsorted(solved, frames, side="right")]
            times, step = np.union1d(0, solved), max(STEP // len(cache.base), MOST_THREADS)
            convert = partial(cache.convert, results, times, len(times) - len(solved))
            while cache.holds and (samples := range(self._done[key], len(times))[:step]):
                if len(samples) < step:  # it is keeping up, and the solver has the other cores
                    list(map(convert, samples))
                else:
                    with array_threads() as threads:
                        list(threads.map(convert, samples))
                self._done[key] = samples.stop
                yield

    def holds(self, index: int, mesh: int, samples: int) -> bool:
        """Whether that mesh of that body has one, with all those samples."""
        cache = self.caches.get((index, mesh))
        return bool(cache and cache.holds and self._done[index, mesh] == samples)
