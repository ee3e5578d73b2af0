"""Read a body's motion from the solver, and keep only the time samples that playback needs."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from ..bodies.prepared import Prepared
from ..errors import BakeError
from ..kinematics.clock import RECORD_SKIN
from ..runtime.arrays import Mirror
from ..shot import Array
from .solver import Solver
from .thinning import SkinSamples, chord_strays, samples_to_keep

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


class Track:
    """Reads one body's time samples from the solver's recording."""

    def __init__(self, solver: Solver, prepared: Prepared) -> None:
        self.solver, self.prepared = solver, prepared
        self.is_rigid = not prepared.has_flesh
        vertices = prepared.mesh.vertices
        self.extremes = vertices[np.r_[vertices.argmin(axis=0), vertices.argmax(axis=0)]]
        self.last_points = self.extremes if self.is_rigid else np.zeros(vertices.shape, np.float32)
        self.tolerance = min(PLAYBACK_TOLERANCE * prepared.stride, WIDEST_TOLERANCE)  # m
        self._departures = Mirror(solver.recording.departures)
        self._kinds = Mirror(solver.guide.record_kinds)
        self._skin = SkinSamples(solver, prepared) if prepared.has_flesh else None
        self.first = None
        if self._skin and prepared in solver.differ_at_start:
            self.first, self.last_points = self._skin.in_world([0])

    def read(self, times: Array) -> TimeSamples:
        if not self._skin:
            return self._read_motions(times)
        (rows,) = np.nonzero(self._kinds.fetch()[: len(times)] >= RECORD_SKIN)
        self._skin.start_from(self.last_points, rows, times[rows] - (times[-1] - 1))
        kept = rows[np.array(samples_to_keep(self._skin.strays, 0, len(rows), self.tolerance)) - 1]
        values, self.last_points = self._skin.in_world(kept)
        self._require_finite(values)
        read = TimeSamples(times[kept], values)
        if self.first is not None:
            read = TimeSamples(np.r_[0, read.times], np.r_[self.first, read.values])
            self.first = None
        if self.prepared.is_driven:
            read.bones = self._bone_departures()
        return read

    def _read_motions(self, times: Array) -> TimeSamples:
        link = self.prepared.rows["links"].start
        motions = self._departures.fetch()[: len(times), link].astype(float)
        self._require_finite(motions, np.ptp(motions, axis=0).max() < LONGEST_MOVE)
        axes = Rotation.from_quat(motions[:, 3:]).as_matrix()
        points = np.r_[
            [self.last_points], self.extremes @ axes.swapaxes(1, 2) + motions[:, None, :3]
        ]
        strays = partial(chord_strays, np.r_[times[-1] - 1, times], points)
        kept = np.array(samples_to_keep(strays, 0, len(times), self.tolerance)) - 1
        self.last_points = points[-1]
        return TimeSamples(times[kept], np.concatenate([axes, motions[:, :3, None]], axis=2)[kept])

    def _bone_departures(self) -> Array:
        guide, bones = self.solver.guide, self.prepared.rows["bones"]
        animated, changes = guide.bones.numpy()[0, bones], guide.bone_departures.numpy()[0, bones]
        last_rows = np.broadcast_to([0.0, 0.0, 0.0, 1.0], (len(animated), 1, 4))
        square = np.concatenate([animated, last_rows], axis=1)
        return np.eye(3, 4) + changes @ np.linalg.pinv(square)

    def _require_finite(self, values: Array, is_in_range: bool = True) -> None:
        if not (np.isfinite(values).all() and is_in_range):
            raise BakeError(
                f"The solver lost '{self.prepared.body.name}' {self.solver.frame} frames "
                "into the shot: its motion is no longer finite. Check its mass, stiffness and speed"
            )
