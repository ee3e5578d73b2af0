"""Read a body's motion from the solver, and keep only the instants that playback needs."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..bodies.members import Member
from ..errors import BakeError
from ..mpm.solver import Solver
from ..mpm.state import SKIN_ROW
from ..shot import Array

# Playback is linear between rows. It may stray this far from the solver, as a share of a body's
# sample spacing: 0.9 mm for a human at Draft, and 0.5 mm at Final.
PLAYBACK_TOLERANCE = 0.06
WIDEST_TOLERANCE = 1.5e-3  # m
LONGEST_MOVE = 1e6  # m in a frame; single precision holds nothing of a prop that goes further


@dataclass
class Rows:
    """A body's motion over one frame.

    Avatars and soft props: `values` is (rows, V, 3), each vertex's offset from the animation, m.
    Rigid props: (rows, 3, 4), the motion from where they start. All is in the world's axes.
    """

    times: Array  # (rows,) frames since the first; the last is whole. An avatar may have one at 0
    values: Array
    bones: Array | None = None  # avatars: (B, 3, 4) the tracked pose over the animated, at the last


def rows_to_keep(times: Array, points: Array, tolerance: float) -> list[int]:
    """Douglas-Peucker in time, on (rows, N, 3) points. The first row is not returned."""
    if len(times) > 2:
        shares = ((times - times[0]) / (times[-1] - times[0])).astype(points.dtype)
        strays = points[0] + shares[1:-1, None, None] * (points[-1] - points[0]) - points[1:-1]
        errors = np.einsum("rni,rni->rn", strays, strays).max(axis=1)
        if errors.max() > tolerance**2:
            split = int(errors.argmax()) + 1
            later = rows_to_keep(times[split:], points[split:], tolerance)
            earlier = rows_to_keep(times[: split + 1], points[: split + 1], tolerance)
            return earlier + [split + row for row in later]
    return [len(times) - 1]


class Track:
    """Reads one body's rows from the solver's recording."""

    def __init__(self, solver: Solver, member: Member) -> None:
        self.solver, self.member = solver, member
        self.is_rigid = member.prepared.body.kind == "RIGID"
        vertices = member.prepared.mesh.vertices
        self.extremes = vertices[np.r_[vertices.argmin(axis=0), vertices.argmax(axis=0)]]
        self.last_points = self.extremes if self.is_rigid else np.zeros(vertices.shape, np.float32)
        self.first = None
        if not self.is_rigid:
            self.parts = solver.assembly.tables["vertices"]["skin"]["part"][
                member.rows["vertices"]
            ].copy()
        if member in solver.with_first_row:
            offsets = solver.recording.offsets[0].numpy()
            self.last_points = offsets[member.rows["vertices"]].copy()
            self.first = self._in_world(0, self.last_points)

    def read(self, times: Array) -> Rows:
        recording, rows, count = self.solver.recording, self.member.rows, len(times)
        if self.is_rigid:
            motions = recording.departures[:count].numpy()[:, rows["parts"].start].astype(float)
            self._require_finite(motions, np.ptp(motions, axis=0).max() < LONGEST_MOVE)
            axes = Rotation.from_quat(motions[:, 3:]).as_matrix()
            kept = self._thin(times, self.extremes @ axes.swapaxes(1, 2) + motions[:, None, :3])
            return Rows(times[kept], np.concatenate([axes, motions[:, :3, None]], axis=2)[kept])
        (skinned,) = np.nonzero(recording.kinds.numpy()[:count] >= SKIN_ROW)
        offsets = recording.offsets[:count].numpy()[skinned, rows["vertices"]]
        self._require_finite(offsets)
        kept = self._thin(times[skinned], offsets)
        values = [self._in_world(skinned[row], offsets[row]) for row in kept]
        read = Rows(times[skinned[kept]], np.array(values))
        if self.first is not None:
            read = Rows(np.r_[0, read.times], np.r_[self.first[None], read.values])
            self.first = None
        if self.member.prepared.body.kind == "AVATAR":
            read.bones = self._bone_departures()
        return read

    def _in_world(self, row: int, offsets: Array) -> Array:
        axes = Rotation.from_quat(self.solver.recording.animated.numpy()[row]).as_matrix()
        return np.einsum("nij,nj->ni", axes.astype(np.float32)[self.parts], offsets)

    def _bone_departures(self) -> Array:
        guide, bones = self.solver.guide_frames.guide, self.member.rows["bone_parts"]
        animated, changes = (
            each.numpy()[0, bones] for each in (guide.bones, guide.bone_departures)
        )
        last_rows = np.broadcast_to([0.0, 0.0, 0.0, 1.0], (len(animated), 1, 4))
        return np.eye(3, 4) + changes @ np.linalg.pinv(
            np.concatenate([animated, last_rows], axis=1)
        )

    def _thin(self, times: Array, points: Array) -> Array:
        tolerance = min(PLAYBACK_TOLERANCE * self.member.prepared.stride, WIDEST_TOLERANCE)
        times = np.r_[times[-1] - 1, times]
        kept = rows_to_keep(times, np.concatenate([self.last_points[None], points]), tolerance)
        self.last_points = points[-1].copy()
        return np.array(kept) - 1

    def _require_finite(self, values: Array, is_in_range: bool = True) -> None:
        if not (np.isfinite(values).all() and is_in_range):
            raise BakeError(
                f"The solver lost '{self.member.prepared.body.name}' {self.solver.frame} frames "
                "into the shot: its motion is no longer finite. Check its mass, stiffness and speed"
            )
