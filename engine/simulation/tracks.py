"""Read a body's motion from the solver, and keep only the time samples that playback needs."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..bodies.prepared import Prepared
from ..errors import BakeError
from ..kinematics.clock import RECORD_SKIN
from ..shot import Array
from .solver import Solver

# Playback is linear between samples. It may stray this far from the solver, as a share of a body's
# sample spacing: 0.9 mm for a human at Draft, and 0.5 mm at Final.
PLAYBACK_TOLERANCE = 0.06
WIDEST_TOLERANCE = 1.5e-3  # m
LONGEST_MOVE = 1e6  # m in a frame; single precision holds nothing of a prop that goes further


@dataclass
class TimeSamples:
    """A body's motion over one frame.

    Avatars and soft props: `values` is (samples, V, 3), each vertex's offset from the animation, m.
    Rigid props: (samples, 3, 4), the motion from where they start. All is in the world's axes.
    """

    times: (
        Array  # (samples,) frames since the first; the last is whole. An avatar may have one at 0
    )
    values: Array
    bones: Array | None = None  # avatars: (B, 3, 4) the tracked pose over the animated, at the last


def samples_to_keep(times: Array, points: Array, tolerance: float) -> list[int]:
    """Douglas-Peucker in time, on (samples, N, 3) points. The first sample is not returned."""
    if len(times) > 2:
        shares = ((times - times[0]) / (times[-1] - times[0])).astype(points.dtype)
        strays = points[0] + shares[1:-1, None, None] * (points[-1] - points[0]) - points[1:-1]
        errors = np.einsum("rni,rni->rn", strays, strays).max(axis=1)
        if errors.max() > tolerance**2:
            split = int(errors.argmax()) + 1
            later = samples_to_keep(times[split:], points[split:], tolerance)
            earlier = samples_to_keep(times[: split + 1], points[: split + 1], tolerance)
            return earlier + [split + row for row in later]
    return [len(times) - 1]


class Track:
    """Reads one body's time samples from the solver's recording."""

    def __init__(self, solver: Solver, prepared: Prepared) -> None:
        self.solver, self.prepared = solver, prepared
        self.is_rigid = not prepared.has_flesh
        vertices = prepared.mesh.vertices
        self.extremes = vertices[np.r_[vertices.argmin(axis=0), vertices.argmax(axis=0)]]
        self.last_points = self.extremes if self.is_rigid else np.zeros(vertices.shape, np.float32)
        self.first = None
        if not self.is_rigid:
            vertex_links = solver.arrays.table("vertices")["skin"]["link"]
            self.links = vertex_links[prepared.rows["vertices"]].copy()
        if prepared in solver.differ_at_start:
            offsets = solver.skins.offsets[0].numpy()
            self.last_points = offsets[prepared.rows["vertices"]].copy()
            self.first = self._in_world(0, self.last_points)

    def read(self, times: Array) -> TimeSamples:
        recording, rows, count = self.solver.recording, self.prepared.rows, len(times)
        if self.is_rigid:
            motions = recording.departures[:count].numpy()[:, rows["links"].start].astype(float)
            self._require_finite(motions, np.ptp(motions, axis=0).max() < LONGEST_MOVE)
            axes = Rotation.from_quat(motions[:, 3:]).as_matrix()
            kept = self._thin(times, self.extremes @ axes.swapaxes(1, 2) + motions[:, None, :3])
            matrices = np.concatenate([axes, motions[:, :3, None]], axis=2)
            return TimeSamples(times[kept], matrices[kept])
        (skinned,) = np.nonzero(self.solver.guide.record_kinds.numpy()[:count] >= RECORD_SKIN)
        offsets = self.solver.skins.offsets[:count].numpy()[skinned, rows["vertices"]]
        self._require_finite(offsets)
        kept = self._thin(times[skinned], offsets)
        values = [self._in_world(skinned[row], offsets[row]) for row in kept]
        read = TimeSamples(times[skinned[kept]], np.array(values))
        if self.first is not None:
            read = TimeSamples(np.r_[0, read.times], np.r_[self.first[None], read.values])
            self.first = None
        if self.prepared.is_driven:
            read.bones = self._bone_departures()
        return read

    def _in_world(self, row: int, offsets: Array) -> Array:
        axes = Rotation.from_quat(self.solver.recording.animated.numpy()[row]).as_matrix()
        return np.einsum("nij,nj->ni", axes.astype(np.float32)[self.links], offsets)

    def _bone_departures(self) -> Array:
        guide, bones = self.solver.guide, self.prepared.rows["bones"]
        animated, changes = guide.bones.numpy()[0, bones], guide.bone_departures.numpy()[0, bones]
        last_rows = np.broadcast_to([0.0, 0.0, 0.0, 1.0], (len(animated), 1, 4))
        square = np.concatenate([animated, last_rows], axis=1)
        return np.eye(3, 4) + changes @ np.linalg.pinv(square)

    def _thin(self, times: Array, points: Array) -> Array:
        tolerance = min(PLAYBACK_TOLERANCE * self.prepared.stride, WIDEST_TOLERANCE)
        times = np.r_[times[-1] - 1, times]
        kept = samples_to_keep(times, np.concatenate([self.last_points[None], points]), tolerance)
        self.last_points = points[-1].copy()
        return np.array(kept) - 1

    def _require_finite(self, values: Array, is_in_range: bool = True) -> None:
        if not (np.isfinite(values).all() and is_in_range):
            raise BakeError(
                f"The solver lost '{self.prepared.body.name}' {self.solver.frame} frames "
                "into the shot: its motion is no longer finite. Check its mass, stiffness and speed"
            )
