"""One substep, as the kernels that it launches."""

import os
from functools import partial
from typing import Any

import warp as wp

from ..bodies.members import Assembly
from ..shot import Shot
from . import (
    bulging,
    contact,
    creasing,
    culling,
    detection,
    flesh,
    guide,
    hysteresis,
    imprints,
    jiggle,
    pairs,
    recording,
    rigid_contact,
    skeleton,
    surface,
    untangling,
)
from .crew import Stage, launch
from .packs import CELLS_PER_PACK
from .rigid_contact import LAST_CURB, PART, STOP
from .skin_rows import SkinRows
from .state import SKIN_ROW

CONTACT_ITERATIONS = {"DRAFT": 6, "FINAL": 8}
BRACED_ITERATIONS = 2  # the last
CONTACT_THREADS_ON_GPU, PATCH_THREADS_ON_GPU = 8192, 32


class Substep:
    def __init__(self, shot: Shot, assembly: Assembly, frames: Any, rows: Any) -> None:
        """`frames` is the `Guide`, and `rows` the `Recording`."""
        self.shot, self.frames, self.rows = shot, frames, rows
        self.model, self.state = assembly.model, assembly.state
        self.device = self.state.clock.device
        self._launch = partial(launch, self.device)
        deforms = assembly.tables["bodies"]["mesh_deforms"]
        self.deforming = [each for each in assembly.members if each.meshes and deforms[each.index]]
        self.skin_rows = SkinRows(assembly, frames, rows)

    def compile(self) -> None:
        """Side by side, which on first use is much quicker than as each is launched."""
        modules = [guide, skeleton, recording, imprints]
        if len(self.model.pairs):
            modules += [pairs, rigid_contact]
        if len(self.model.cells):
            modules += [detection, flesh, contact, culling, jiggle]
        if len(self.model.zones):
            modules += [bulging, creasing, untangling]
        loaded = [wp.get_module(module.__name__) for module in reversed(modules)]
        wp.force_load(self.device, loaded, max_workers=min(os.cpu_count() or 1, 4))

    def posing(self) -> list[Stage]:
        """Put the skeletons, and the meshes that deform, where they are now."""
        surfaces = [Stage(self._place_points, True), Stage(self._refit, True)]
        return [Stage(self._pose), *(surfaces if self.deforming else ())]

    def stages(self, with_contact: bool) -> list[Stage]:
        touching = [Stage(self._find, True), Stage(self._solve_contacts)]
        return [
            Stage(self._solve_skeletons),
            *(touching if with_contact else [Stage(self._release_props)]),
            *([Stage(self._jolt)] * any(body.jiggles for body in self.shot.bodies)),
            Stage(self._transfer, True),
            Stage(self._advance),
            *self.posing(),
            Stage(self._record_parts),
            *self.skin_rows.stages(SKIN_ROW, with_contact),
        ]

    def first_row(self, with_contact: bool) -> list[Stage]:
        """Find what the meshes touch as they start, and open a row for them.

        Only the second look knows which of them began in each other.
        """
        looking = [*[Stage(self._find, True)] * with_contact, Stage(self._tick)]
        return [*looking, *looking, Stage(self._record_parts)]

    def _solve_skeletons(self, _: Any) -> None:
        self._launch(skeleton.solve_skeletons, self.model.bodies, self.model, self.state)

    def _find(self, lane: Any) -> None:
        """A lane needs only its own patches' lists, so the threads need not meet in between."""
        inputs = (self.model, self.frames, self.state, lane)
        self._launch(culling.cull_patches, self.model.patches, *inputs)
        threads = PATCH_THREADS_ON_GPU if self.device.is_cuda else 1
        self._launch(detection.find_contacts, (len(self.model.patches), threads), *inputs, threads)
        if len(self.model.pairs):
            self._launch(pairs.find_pair_contacts, self.model.pairs, *inputs)

    def _solve_contacts(self, lane: Any) -> None:
        model, state = self.model, self.state
        threads = CONTACT_THREADS_ON_GPU if self.device.is_cuda else 1
        has_pairs = len(model.pairs) > 0
        if has_pairs:
            self._launch(rigid_contact.start_pairs, 1, model, state)
            self._launch(rigid_contact.solve_pairs, 1, model, state, STOP, STOP)
        for left in range(CONTACT_ITERATIONS[self.shot.quality] * (len(model.cells) > 0), 0, -1):
            if has_pairs and left == BRACED_ITERATIONS:
                self._launch(contact.brace_props, threads, model, state, threads)
            state.node_urgencies.zero_()
            self._launch(contact.measure_contacts, threads, model, state, threads)
            self._launch(contact.push_contacts, threads, model, state, threads)
            self._launch(contact.move_skeletons, model.bodies, model, state)
            if has_pairs:
                self._launch(rigid_contact.solve_pairs, 1, model, state, STOP, STOP)
        self._release_props(lane)

    def _release_props(self, _: Any) -> None:
        if any(body.kind == "RIGID" for body in self.shot.bodies):
            self._launch(rigid_contact.solve_pairs, 1, self.model, self.state, PART, LAST_CURB)

    def _jolt(self, _: Any) -> None:
        self._launch(jiggle.jolt_parts, self.model.parts, self.model, self.frames, self.state)

    def _transfer(self, lane: Any) -> None:
        threads = (
            len(self.model.cells) // CELLS_PER_PACK,
            CELLS_PER_PACK if self.device.is_cuda else 1,
        )
        self._launch(flesh.transfer_cells, threads, self.model, self.frames, self.state, lane)

    def _advance(self, lane: Any) -> None:
        if any(body.kind == "SOFT" for body in self.shot.bodies):
            self._launch(hysteresis.recover, self.model.bodies, self.model, self.state)
        self._launch(flesh.update_nodes, self.model.node_bodies, self.model, self.state)
        self._launch(skeleton.advance_parts, self.model.parts, self.model, self.state)
        self._tick(lane)

    def _tick(self, _: Any) -> None:
        self._launch(recording.tick, 1, self.state, self.rows)

    def _pose(self, _: Any) -> None:
        model, frames, state = self.model, self.frames, self.state
        self._launch(guide.animate_bones, frames.bones, frames, state)
        self._launch(guide.pose_parts, model.bodies, model, frames, state)
        self._launch(guide.track_bones, model.bone_parts, model, frames, state)

    def _place_points(self, lane: Any) -> None:
        for member in self.deforming:
            rows = member.rows["samples"]
            inputs = (self.model, self.frames, self.state, rows.start, lane)
            self._launch(surface.place_points, rows.stop - rows.start, *inputs)

    def _refit(self, lane: Any) -> None:
        meshes = [mesh for member in self.deforming for mesh in member.meshes]
        for mesh in sorted(meshes, key=lambda mesh: len(mesh.indices))[lane.index :: lane.count]:
            mesh.refit()

    def _record_parts(self, _: Any) -> None:
        self._launch(recording.record_parts, self.model.parts, self.state, self.rows)
