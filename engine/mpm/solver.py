"""The host side of the solver: plan each frame, and replay one captured substep through it."""

import numpy as np
import warp as wp

from ..bodies.assembly import assemble
from ..bodies.guide_frames import GuideFrames
from ..bodies.starting import restart
from ..bodies.tables import table
from ..shot import Shot
from . import contact, detection, flesh, guide, jiggle, recording, skeleton, surface
from .planning import REGULAR_ROWS, Planner
from .state import Clock

CONTACT_ITERATIONS = {"DRAFT": 6, "FINAL": 8}
CONTACT_THREADS_ON_GPU = 8192
ROW_BUDGET = 30_000_000  # vertices recorded in one frame


class Solver:
    """Simulates a shot frame by frame. `members` are its bodies, in the shot's order."""

    def __init__(self, shot: Shot) -> None:
        self.shot = shot
        self.device = wp.get_device(shot.device)
        self.assembly = assemble(shot, self.device)
        self.members, self.model, self.state = (
            self.assembly.members,
            self.assembly.model,
            self.assembly.state,
        )
        self.guide_frames = GuideFrames(self.assembly, self.device)
        self.frame = 0
        self.substeps_done = 0
        self.planner = Planner(shot, self.assembly)
        self.recording = self._blank_recording()
        self._start()
        self._pre_roll()
        self._graph = self._capture(with_contact=len(self.state.contacts) > 0)

    def _start(self) -> None:
        self.guide_frames.load(self.frame)
        self.state.clock.assign(table(Clock, 1, dt=1 / self.shot.fps, substeps=1))
        self._pose()

    def _capture(self, with_contact: bool) -> wp.Graph:
        with wp.ScopedCapture(self.device, force_module_load=False) as capture:
            self._substep(with_contact)
        return capture.graph

    def _pre_roll(self) -> None:
        """Let flesh arrive at the first frame already jiggling. That frame is then recorded."""
        lead_ins = [-int(member.prepared.animation.times[0]) for member in self.members]
        self.pre_rolled = [
            member
            for member, frames in zip(self.members, lead_ins, strict=True)
            if frames and member.prepared.body.jiggle
        ]
        if self.pre_rolled:
            self.frame, self._graph = -max(lead_ins), self._capture(with_contact=False)
            self._start()
            while self.frame < 0:
                self.step_frame()
            self.first_row = int(self.state.clock.numpy()["rows"][0]) - 1
            restart(self.assembly, keeping=self.pre_rolled)
            self._start()

    def step_frame(self) -> None:
        """Advance to the next frame. The host neither waits nor reads until it is done."""
        clock = self.planner.plan(self.guide_frames.load(self.frame))
        self.state.clock.assign(clock)
        self._pose()
        for _ in range(clock["substeps"][0]):
            wp.capture_launch(self._graph)
        self.frame += 1
        self.substeps_done += int(clock["substeps"][0])

    def _blank_recording(self) -> recording.Recording:
        vertices, parts = len(self.model.vertices), len(self.model.parts)
        rows = int(np.clip(ROW_BUDGET // max(vertices, 1), 2 * REGULAR_ROWS[1], 128))
        blank = recording.Recording()
        blank.times = wp.zeros(rows, dtype=float, device=self.device)
        blank.offsets = wp.empty((rows, vertices), dtype=wp.vec3, device=self.device)
        blank.animated = wp.zeros((rows, parts), dtype=wp.quat, device=self.device)
        blank.departures = wp.zeros((rows, parts), dtype=wp.transform, device=self.device)
        blank.positions = wp.zeros(vertices, dtype=wp.vec3, device=self.device)
        blank.face_pushes = wp.zeros(vertices, dtype=wp.vec3, device=self.device)
        blank.face_depths = wp.zeros(vertices, dtype=float, device=self.device)
        return blank

    def _launch(self, kernel: wp.Kernel, count: int | tuple[int, ...], *inputs: object) -> None:
        wp.launch(kernel, count, inputs, device=self.device)

    def _pose(self) -> None:
        model, frames, state = self.model, self.guide_frames.guide, self.state
        self._launch(guide.animate_bones, frames.bones.shape, frames, state)
        self._launch(guide.pose_parts, len(model.bodies), model, frames, state)
        self._launch(guide.track_bones, len(model.bone_parts), model, frames, state)
        for member in self.members:
            if member.meshes and self.assembly.tables["bodies"]["mesh_deforms"][member.index]:
                rows = member.rows["samples"]
                count = rows.stop - rows.start
                self._launch(surface.place_points, count, model, frames, state, rows.start)
                for mesh in member.meshes:
                    mesh.refit()

    def _solve_contacts(self) -> None:
        model, frames, state = self.model, self.guide_frames.guide, self.state
        threads = CONTACT_THREADS_ON_GPU if self.device.is_cuda else 1
        self._launch(detection.cull_patches, len(model.patches), model, frames, state)
        self._launch(detection.find_contacts, len(model.samples), model, frames, state)
        for _ in range(CONTACT_ITERATIONS[self.shot.quality]):
            state.node_urgencies.zero_()
            self._launch(contact.measure_contacts, threads, model, state, threads)
            self._launch(contact.push_contacts, threads, model, state, threads)
            self._launch(contact.move_skeletons, len(model.bodies), model, state)

    def _substep(self, with_contact: bool) -> None:
        model, frames, state = self.model, self.guide_frames.guide, self.state
        self._launch(skeleton.solve_skeletons, len(model.bodies), model, state)
        if with_contact:
            self._solve_contacts()
        if any(body.jiggle for body in self.shot.bodies):
            self._launch(jiggle.jiggle_cells, len(model.cells), model, state)
        self._launch(flesh.transfer_cells, len(model.cells), model, state)
        self._launch(flesh.update_nodes, len(model.node_bodies), model, state)
        self._launch(skeleton.advance_parts, len(model.parts), model, state)
        self._launch(recording.tick, 1, state, self.recording)
        self._pose()
        self._launch(recording.record_parts, len(model.parts), state, self.recording)
        self._launch(
            recording.record_vertices, len(model.vertices), model, frames, state, self.recording
        )
        if with_contact:
            self._launch(recording.measure_faces, len(model.facets), model, state, self.recording)
            self._launch(recording.clear_faces, len(model.vertices), model, state, self.recording)
