"""Run one scene on a GPU and on the CPU: do they agree, and how fast is each at each size?"""

import time
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..bodies.fleshy import SAMPLE_SPACING, Fleshy
from ..bodies.kinds import kind_of
from ..geometry.vectors import transformed
from ..shot import Array, Body, Quality, Shot
from .baking import Baking
from .trial_shot import trial_shot

SPACINGS = (0.02, 0.0065)  # m: about a third of a human at Draft, and most of one at Final
TOLERANCE = 0.005  # m, which is a Final bake's allowance for overlap


@dataclass
class Verdict:
    fault: str = ""  # why the GPU must not be used
    sizes: list[float] = field(default_factory=list)  # a small and a large, as `size_of` counts
    cpu: list[float] = field(default_factory=list)  # s for a substep, at each size
    gpu: list[float] = field(default_factory=list)

    def _pace(self, seconds: list[float], size: float) -> float:
        """A fixed cost and one for each point. Noise must not make either negative."""
        (small, large), (quick, slow) = self.sizes, seconds
        slope = float(np.clip((slow - quick) / (large - small), 0, slow / large))
        return slow + slope * (size - large)

    def is_faster(self, size: float) -> bool:
        return self._pace(self.gpu, size) < self._pace(self.cpu, size)


@dataclass
class Run:
    positions: Array  # (frames, V, 3) of all that moves, but for the animation, m
    seconds: float  # for a substep


def points_in(body: Body, quality: Quality) -> float:
    kind = kind_of(body)
    if not (issubclass(kind, Fleshy) and len(body.triangles)):
        return 0.0
    a, b, c = (body.vertices - body.vertices.mean(axis=0))[body.triangles.T]
    normals = np.cross(b - a, c - a)
    area, volume = np.linalg.norm(normals, axis=1).sum() / 2, abs((a * normals).sum()) / 6
    spacing = kind.particle_spacing(body, area, quality)
    flesh = min(volume, area**1.5 / 10)
    return float(area / (SAMPLE_SPACING * spacing) ** 2 + flesh / spacing**3) if area else 0.0


def size_of(shot: Shot) -> float:
    """Roughly its flesh's particles and surface samples, without the cost of making them."""
    return float(np.nansum([points_in(body, shot.quality) for body in shot.bodies]))


def run(shot: Shot) -> Run:
    baking, frames, paces = Baking(shot), [], []
    for _ in range(shot.frame_count - 1):
        start, substeps = time.perf_counter(), baking.solver.substeps_done
        bodies = baking.step()  # which waits for the device, to read its samples
        paces.append((time.perf_counter() - start) / (baking.solver.substeps_done - substeps))
        meshes = [
            samples.values[-1]
            if each.has_flesh
            else transformed(samples.values[-1], each.body.vertices)
            for each, samples in zip(baking.solver.prepared, bodies, strict=True)
            if samples
        ]
        frames.append(np.concatenate(meshes))
    # The first frame loads kernels, and flesh sleeps until it is touched.
    return Run(np.array(frames), float(np.median(paces[1:])))


def runs_on(device: str) -> Generator[dict[str, Any], None, list[Run]]:
    runs = []
    for spacing in SPACINGS:
        yield {"stage": "Comparing the GPU with the CPU (first use only)"}
        runs.append(run(replace(trial_shot(spacing), device=device)))
    return runs


def judge(on_gpu: list[Run], on_cpu: list[Run]) -> Verdict:
    pairs = zip(on_gpu, on_cpu, strict=True)
    gap = np.max([np.linalg.norm(a.positions - b.positions, axis=2).max() for a, b in pairs])
    if not gap <= TOLERANCE:
        return Verdict(f"The GPU's result for a test scene was {1e3 * gap:.0f} mm from the CPU's")
    sizes = [size_of(trial_shot(spacing)) for spacing in SPACINGS]
    return Verdict("", sizes, *([run.seconds for run in runs] for runs in (on_cpu, on_gpu)))
