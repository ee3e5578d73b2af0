"""A bake under way: its solver, and what is read from that after each frame."""

import json
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from ..bodies.avatar import Avatar
from ..flesh.arrays import PARTICLES_PER_CELL
from ..flesh.particles import unpacked
from ..shot import Array, Shot
from .checks import check_shot
from .growing_ranges import GrowingRanges
from .overlaps import Overlap, Overlaps
from .solver import Solver
from .tracks import TimeSamples, Track


class Baking:
    """A bake under way. Iterating gives the time samples of each frame that is left."""

    def __init__(self, shot: Shot) -> None:
        check_shot(shot)
        self.solver = solver = Solver(shot)
        movers = [(index, each) for index, each in enumerate(solver.prepared) if each.mass]
        self.tracks = {index: Track(solver, each) for index, each in movers}
        self.overlaps = Overlaps(solver.prepared)
        self.ranges = GrowingRanges(solver)

    def __iter__(self) -> Iterator[list[TimeSamples | None]]:
        while self.solver.frame < self.solver.shot.frame_count - 1:
            yield self.step()

    def step(self) -> list[TimeSamples | None]:
        solver, frame = self.solver, self.solver.frame
        self.ranges.load(frame + 1)
        solver.step_frame()
        count = solver.guide.clock.numpy()["recorded"][0]
        times = frame + solver.guide.record_times.numpy()[:count].astype(float)
        samples = {index: track.read(times) for index, track in self.tracks.items()}
        bodies = [samples.get(index) for index in range(len(solver.prepared))]
        self.overlaps.measure(solver.frame, bodies)
        return bodies

    def bends(self) -> dict[tuple[int, int], Array]:
        """By tree and plant, for those that are off their wind at this frame: (J, 7).

        Each node's shift, m, and rotation about itself, in the world's axes.
        """
        return self.solver.grove.bends() if self.solver.grove else {}

    def snapshot(self) -> dict[str, Array]:
        """All that one frame hands to the next."""
        tracks = {
            f"track {index}": track.last_points.copy() for index, track in self.tracks.items()
        }
        overlap = np.array(json.dumps(self.overlaps.deepest and asdict(self.overlaps.deepest)))
        # Time samples between frames take their padding from the last whole frame's skin.
        skinned = self.solver.skins.skinned.numpy().copy()
        return {"overlap": overlap, "skinned": skinned, **tracks, **self.solver.save()}

    def restore(self, saved: dict[str, Array]) -> bool:
        """Whether it fits: one from another number of threads does not."""
        if not self.solver.restore(saved):
            return False
        if len(saved["skinned"]):
            self.solver.skins.skinned.assign(saved["skinned"])
        overlap = json.loads(str(saved["overlap"]))
        self.overlaps.deepest = overlap and Overlap(**overlap)
        for index, track in self.tracks.items():
            track.last_points, track.first = saved[f"track {index}"], None
        return True

    def legless(self) -> list[str]:
        """The avatars that give way, but in which no legs were found to step with."""
        avatars = (each for each in self.solver.prepared if isinstance(each, Avatar))
        return [each.body.name for each in avatars if each.body.gives_way and not each.physique]

    def particle_counts(self) -> list[int]:
        """By body. Only flesh is made of them."""
        solids = [prepared.solid for prepared in self.solver.prepared]
        return [len(solid.masses) if solid else 0 for solid in solids]

    def particle_layout(self) -> tuple[Array, Array, Array]:
        """(P,) each one's cell, (P, 3) its place from that cell's centre, m, and if it is bone."""
        table = self.solver.arrays.table
        if not self.solver.arrays.counts["cells"]:
            return np.zeros(0, int), np.zeros((0, 3)), np.zeros(0, bool)
        cells, slots = np.nonzero(table("cells")["masses"])
        sizes = table("materials")["cell_size"][table("cells")["body"][cells], None]
        places = sizes * ((slots[:, None] >> np.array([2, 1, 0]) & 1) - 0.5) / 2
        anchors = unpacked(table("tissues")["anchor"].copy())[:, 0]
        anchors = anchors[PARTICLES_PER_CELL * cells + slots]
        return cells, places.astype(np.float32), anchors > 0.5

    def deepest_dent(self, body: int) -> float:
        """m, in an avatar so far."""
        rows = self.solver.prepared[body].rows["vertices"]
        return float(self.solver.skins.vertex_dents.numpy()[rows].max())

    def deepest_overlap(self) -> Overlap | None:
        """Between the meshes as they are shown, at any frame so far."""
        return self.overlaps.deepest
