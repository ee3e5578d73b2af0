"""The host side of the solver: plan each frame, and replay one captured substep through it."""

import numpy as np
import warp as wp

from ..bodies.assembly import assemble
from ..bodies.guide_frames import GuideFrames
from ..bodies.tables import table
from ..shot import Shot
from . import contact, detection, flesh, guide, recording, skeleton, surface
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
        self.guide_frames.load(0)
        self.state.clock.assign(table(Clock, 1, dt=1 / shot.fps, substeps=1))
        self._pose()
        with wp.ScopedCapture(self.device, force_module_load=False) as capture:
            self._substep()
        self._graph = capture.graph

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
        for index, mesh in self.assembly.meshes.items():
            body = self.assembly.tables["bodies"][index]
            if body["mesh_deforms"]:
                first = int(body["first_sample"])
                self._launch(surface.place_points, len(mesh.points), model, frames, state, first)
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

    def _substep(self) -> None:
        model, frames, state = self.model, self.guide_frames.guide, self.state
        if any(body.jiggle for body in self.shot.bodies):
            self._launch(flesh.jiggle_cells, len(model.cells), model, state)
        self._launch(skeleton.solve_skeletons, len(model.bodies), model, state)
        if len(model.bodies) > 1:
            self._solve_contacts()
        self._launch(flesh.transfer_cells, len(model.cells), model, state)
        self._launch(flesh.update_nodes, len(model.node_bodies), model, state)
        self._launch(skeleton.advance_parts, len(model.parts), model, state)
        self._launch(recording.tick, 1, state, self.recording)
        self._pose()
        self._launch(recording.record_parts, len(model.parts), state, self.recording)
        self._launch(
            recording.record_vertices, len(model.vertices), model, frames, state, self.recording
        )
        if len(model.bodies) > 1:
            self._launch(recording.measure_faces, len(model.facets), model, state, self.recording)
            self._launch(recording.clear_faces, len(model.vertices), model, state, self.recording)
