"""A shot's plants: which bodies come near each in a frame, and when it is stepped between them."""

import math
from itertools import pairwise

import numpy as np
import warp as wp

from ..bodies.prepared import Prepared
from ..bodies.surface import place_points
from ..collision.arrays import Collision, Shape
from ..plants.standing import Standing
from ..plants.touching import Box, Visitor
from ..plants.tuning import LONGEST_STEP, STRIDE
from ..runtime.arrays import Tables, table
from ..shot import Array
from .assembly import Assembly

SWING = 0.15  # of a bent plant's size: how far its own motion may take it in a frame


class Grove:
    def __init__(self, assembly: Assembly) -> None:
        self.assembly, shot, arrays = assembly, assembly.shot, assembly.arrays
        self.plants = {
            (index, number): Standing(tree, number, assembly.bodies, shot.fps)
            for index, tree in enumerate(shot.trees)
            for number in range(len(tree.frequencies))
        }
        self.prepared = sorted(assembly.prepared, key=lambda each: each.index)
        self.link_bodies = arrays.table("links")["body"]
        self.is_still = np.array([not (each.has_flesh or each.moves) for each in self.prepared])
        # Flesh that no other body looks for has no mesh, so it gets one that only plants see.
        shapes = arrays.table("shapes").copy()
        unseen = [each for each in self.prepared if not shapes["mesh"][each.index]]
        self.meshes = {each.index: self._mesh_of(each) for each in unseen}
        shapes["mesh"][list(self.meshes)] = [mesh.id for mesh in self.meshes.values()]
        self.collision = Collision()
        self.collision.shapes = wp.array(shapes, dtype=Shape, device=arrays.device)
        self.due: dict[int, list[tuple[Standing, int]]] = {}  # by substep, with how many it takes
        self._before: dict[Standing, Tables] = {}  # those that are stepped in this frame
        self._moving: set[int] = set()  # of the `meshes`

    def _mesh_of(self, prepared: Prepared) -> wp.Mesh:
        assert prepared.sampling
        faces, device = prepared.sampling.mesh.triangles.ravel(), self.assembly.arrays.device
        points = self.assembly.bodies.points[prepared.rows["samples"]]
        return wp.Mesh(points, wp.array(faces, dtype=wp.int32, device=device))

    def start_frame(
        self, frame: int, substeps: int, lows: Array, highs: Array, travels: Array
    ) -> None:
        """Each link stays in its (links, 3) box, and travels so far, m."""
        fps, device = self.assembly.shot.fps, self.assembly.arrays.device
        self.frame, self.substeps = frame, substeps
        self.due, self._before, self._moving = {}, {}, set()
        is_there = self.assembly.guide.cuts.numpy()[self.link_bodies] == 0
        moves = ~self.is_still[self.link_bodies]
        for plant in self.plants.values():
            low, high = plant.blow(frame)
            swing = SWING * plant.size * plant.is_bent
            is_near = (lows < high.max(axis=0) + swing) & (highs > low.min(axis=0) - swing)
            is_near = is_near.all(axis=1) & is_there
            if not plant.is_bent:  # and then only what moves can bend it
                links = np.nonzero(is_near & moves)[0]
                if not ((lows[links, None] < high) & (highs[links, None] > low)).all(2).any():
                    plant.forget()
                    continue
            links = np.nonzero(is_near)[0]
            speeds = fps * travels[links]
            boxes = table(Box, len(links), low=lows[links], high=highs[links], speed=speeds)
            visitors = self._visitors(self.link_bodies[links], boxes)
            plant.receive(
                wp.array(visitors, dtype=Visitor, device=device),
                wp.array(boxes, dtype=Box, device=device),
            )
            self._moving |= self.meshes.keys() & visitors["body"].tolist()
            self._before[plant] = plant.save()
            count = max(1 / (fps * LONGEST_STEP), travels[links].max(initial=0) / STRIDE)
            marks = np.linspace(0, substeps, 1 + min(math.ceil(count - 1e-6), substeps))
            for start, end in pairwise(marks.round().astype(int).tolist()):
                self.due.setdefault(start, []).append((plant, end - start))

    def _visitors(self, bodies: Array, boxes: Array) -> Array:
        """From the boxes of their links, whose `bodies` are in order."""
        found, starts, counts = np.unique(bodies, return_index=True, return_counts=True)
        prepared = [self.prepared[body] for body in found]
        nodes = [(each.rows["nodes"].start, each.rows["nodes"].stop) for each in prepared]
        return table(
            Visitor,
            len(found),
            body=found,
            low=np.minimum.reduceat(boxes["low"], starts),
            high=np.maximum.reduceat(boxes["high"], starts),
            boxes=np.c_[starts, starts + counts],
            nodes=np.reshape(nodes, (-1, 2)),
            mass=[each.mass for each in prepared],
            is_still=self.is_still[found],
        )

    def before_substep(self, number: int) -> None:
        """Step the plants that are due, and push the bodies that they touch."""
        if due := self.due.get(number):
            for body in self._moving:
                rows = self.prepared[body].rows["samples"]
                self.assembly.arrays.kernel(place_points, rows.stop - rows.start, rows.start)()
                self.meshes[body].refit()
            for plant, span in due:
                dt = span / (self.substeps * self.assembly.shot.fps)
                plant.step(self.collision, number / self.substeps, dt)

    def finish_frame(self) -> None:
        for plant in self._before:
            plant.finish_frame()

    def undo_frame(self) -> None:
        for plant, saved in self._before.items():
            plant.restore(saved)

    def bends(self) -> dict[tuple[int, int], Array]:
        return {key: plant.motions for key, plant in self.plants.items() if plant.is_bent}

    def save(self) -> Tables:
        return {
            f"plant {key} {name}": array
            for key, plant in self.plants.items()
            for name, array in plant.save().items()
        }

    def restore(self, saved: Tables) -> None:
        for key, plant in self.plants.items():
            start = f"plant {key} "
            plant.restore({n[len(start) :]: saved[n] for n in saved if n.startswith(start)})
