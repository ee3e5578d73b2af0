"""Turn the time samples of an avatar or a soft prop into bakes of its meshes."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from ....engine.errors import BakeError
from ....engine.shot import Array
from ....engine.simulation.result_files import read_sample, read_times
from ...bakes.evaluation import Evaluator
from ...common.dependencies import with_sources
from ...common.hierarchy import binders_of
from ...common.meshes import local_positions
from ..reading.instances import can_change
from ..reading.scene import Reading
from .mesh_bake import MeshBake
from .skinned_cache import SkinnedCache, SkinnedCaches
from .unskinning import Unskinner

# A time sample holds whole positions, and plays straight to the next. So a mesh that has already
# been moved where its bake enters needs more of them to keep to its arcs.
SAMPLES_ON_ARCS = 8  # in a frame


class FleshConverter:
    def __init__(
        self,
        evaluator: Evaluator,
        reading: Reading,
        index: int,
        turns: list[Array],
        results: Path,
        caches: SkinnedCaches,
    ) -> None:
        """`turns` are the frames at which the props that it hangs from change their course."""
        self.evaluator, self.index, self.results = evaluator, index, results
        actor, frames = reading.cast[index], reading.frames
        self.space, self.body = reading.space, reading.shot.bodies[index]
        self.mover, self.is_prop = reading.movers[index], actor.role == "PROP"
        solved = read_times(results, index)
        self.solved = frames[0] + np.union1d(0, solved)
        self.blank_samples = len(self.solved) - len(solved)  # 0 after a pre-roll
        self.sample = lru_cache(2)(self._sample)

        arcs = np.zeros(0)
        evaluator.after |= dict(zip(actor.meshes, self.mover.afters, strict=True))
        if self.body.animation and any(evaluator.after[o] or binders_of(o) for o in actor.meshes):
            arcs = np.round(SAMPLES_ON_ARCS * self.body.animation.times.clip(0)) / SAMPLES_ON_ARCS
        above = with_sources(filter(None, [actor.owner.parent])) if self.is_prop else []
        if turns or any(map(can_change, above)):
            arcs = np.arange(0, len(frames) - 1, 1 / SAMPLES_ON_ARCS)
        extra = np.unique(np.concatenate([frames[0] + arcs, *turns]))
        # Samples that all but coincide would be one key of the driver.
        self.times = np.union1d(self.solved, extra[~np.isin(extra.round(3), self.solved.round(3))])

        self.bakes: list[MeshBake] = []
        self.pending: list[tuple[Unskinner, MeshBake, slice]] = []  # with no cache yet
        self.rough: list[tuple[Unskinner, SkinnedCache, slice]] = []  # with samples to redo
        for mesh, (obj, pieces) in enumerate(zip(actor.meshes, self.mover.pieces, strict=True)):
            for cap, piece in pieces.items():
                base, file = (
                    evaluator.base(obj, cap),
                    reading.folder / f"mesh{index}_{len(self.bakes)}",
                )
                varies = bool(base.modifiers or base.data.shape_keys)
                bake = MeshBake(
                    obj, file, self.times, varies, evaluator.after[obj], cap is not None
                )
                self.bakes.append(bake)
                if caches.holds(index, mesh, len(self.times)):
                    evaluator.go_to(frames[0])
                    cache = caches.caches[index, mesh]
                    # The artist may have edited the mesh meanwhile.
                    if np.array_equal(local_positions(evaluator.evaluated(base).data), cache.base):
                        bake.cache = cache.finish(len(self.times))
                        if cache.rough:
                            self.rough.append((Unskinner(evaluator, obj, cap, base), cache, piece))
                        else:
                            evaluator.retire(base)
                if not bake.cache:
                    self.pending.append((Unskinner(evaluator, obj, cap, base), bake, piece))

    def times_due(self) -> Array:
        rough = sorted(set().union(*(cache.rough for _, cache, _ in self.rough)))
        return self.times if self.pending else self.times[rough]

    def start(self) -> None:
        """A prop's offsets are from where it started, whatever its keys or its parents do."""
        if self.is_prop:
            self.evaluator.go_to(self.mover.start)
            self.starts = [self.evaluator.world_positions(each.guide) for each, *_ in self.pending]

    def _sample(self, sample: int) -> Array:
        if sample < self.blank_samples:
            return np.zeros(self.body.vertices.shape, np.float32)
        return read_sample(
            self.results, self.index, sample - self.blank_samples, self.body.vertices.shape
        )

    def _moved(self, time: float) -> Array:
        """(V, 3) in Blender's units."""
        sample, share = divmod(float(np.interp(time, self.solved, np.arange(len(self.solved)))), 1)
        moved = self.sample(int(sample))
        if share:
            moved = moved + share * (self.sample(int(sample) + 1) - moved)
        return moved / self.space.metres_per_unit

    def convert(self, time: float) -> None:
        """Once for each of its `times_due`, in order."""
        moved, sample = self._moved(time), int(np.searchsorted(self.times, time))
        for unskinner, cache, piece in self.rough:
            if sample in cache.rough:
                self.evaluator.go_to(time)
                cache.put(sample, unskinner.local_offsets(moved[piece]))
        for number, (unskinner, bake, piece) in enumerate(self.pending):
            offsets = moved[piece]
            if time == self.times[0] or self.is_prop or bake.base_varies or offsets.any():
                self.evaluator.go_to(time)
            base = unskinner.base_positions()
            if len(base) != len(offsets):
                raise BakeError(f"'{bake.obj.name}' was edited during the bake")
            if self.is_prop:
                animated = self.evaluator.world_positions(unskinner.guide)
                offsets = offsets + self.starts[number] - animated
            bake.append(base, unskinner.local_offsets(offsets) if offsets.any() else offsets)
