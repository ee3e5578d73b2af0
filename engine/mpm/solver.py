"""The host side of the solver: plan each frame, and replay one captured substep through it."""

import math

import numpy as np
import warp as wp

from ..bodies.assembly import Member, assemble
from ..bodies.guide_frames import GuideFrames
from ..bodies.tables import table
from ..errors import BakeError
from ..shot import Array, Shot
from . import contact, detection, flesh, guide, recording, skeleton, surface
from .state import Clock
from .timestep import stable_step

CONTACT_ITERATIONS = {"DRAFT": 6, "FINAL": 8}
CONTACT_THREADS_ON_GPU = 8192
LONGEST_SUBSTEP = 1 / 480  # s
MOST_SUBSTEPS = 4000  # a frame; flesh that needs more is refused
MOST_SUBSTEPS_FOR_SPEED = 192  # a frame; past this, contacts are looked for further ahead instead
STRIDE = 1.4  # sample spacings that the fastest surface may travel in a substep
CLOSING_SPEED = 2.0  # of the fastest surface's: two may meet head on, or one rebound from another
REGULAR_ROWS = (2, 8)  # least and most in a frame, apart from impacts
ROW_BUDGET = 30_000_000  # vertices recorded in one frame


class Solver:
    """Simulates a shot frame by frame. `members` are its bodies, in the shot's order."""

    def __init__(self, shot: Shot) -> None:
        self.shot = shot
        self.device = wp.get_device(shot.device)
        self.assembly = assemble(shot, self.device)
        self.members, self.model, self.state = self.assembly.members, self.assembly.model, self.assembly.state
        self.guide_frames = GuideFrames(self.assembly, self.device)
        self.frame = 0
        self.substeps_done = 0
        self._least_substeps = max(self._substeps_for_sound(member) for member in self.members)
        self.recording = self._blank_recording()
        self.guide_frames.load(0)
        self.state.clock.assign(table(Clock, 1, dt=1 / shot.fps, substeps=1))
        self._pose()
        with wp.ScopedCapture(self.device, force_module_load=False) as capture:
            self._substep()
        self._graph = capture.graph

    def step_frame(self) -> None:
        """Advance to the next frame. The host neither waits nor reads until it is done."""
        travel = self.guide_frames.load(self.frame) + self._fastest_departure() / self.shot.fps
        clock = self._plan_frame(travel)
        self.state.clock.assign(clock)
        self._pose()
        for _ in range(clock["substeps"][0]):
            wp.capture_launch(self._graph)
        self.frame += 1
        self.substeps_done += int(clock["substeps"][0])

    def _substeps_for_sound(self, member: Member) -> int:
        longest = min(stable_step(self.assembly.tables["bodies"]["flesh"][member.index]), LONGEST_SUBSTEP)
        substeps = math.ceil(1 / (self.shot.fps * longest))
        if substeps > MOST_SUBSTEPS:
            raise BakeError(
                f"'{member.prepared.body.name}' is too stiff for its size and mass: it needs "
                f"{substeps} substeps a frame, and the limit is {MOST_SUBSTEPS}. "
                "Lower its stiffness, raise its mass, or make it rigid"
            )
        return substeps

    def _fastest_departure(self) -> float:
        """m/s, by the end of the coming frame."""
        velocities = self.state.parts.numpy()["velocity"]
        if self.frame == 0:
            velocities[:, 3:] = max((body.velocity for body in self.shot.bodies), key=np.linalg.norm)
        nodes = self.state.node_velocities.numpy()
        fastest = 0.0
        for member in self.members:
            parts = velocities[member.rows["parts"]]
            radius = 0.5 * member.prepared.size / math.sqrt(len(parts))
            speeds = np.linalg.norm(parts[:, 3:], axis=1) + radius * np.linalg.norm(parts[:, :3], axis=1)
            own_nodes = np.linalg.norm(nodes[member.rows["node_bodies"]], axis=1)
            fastest = max(fastest, speeds.max() + own_nodes.max(initial=0))
        return float(fastest + np.linalg.norm(self.shot.gravity) / self.shot.fps)

    def _plan_frame(self, travel: float) -> Array:
        """The clock for a frame in which surfaces move up to `travel`, m."""
        spacings = [member.prepared.spacing for member in self.members if member.prepared.solid]
        strides = travel / (STRIDE * min(spacings))
        for_speed = min(strides, MOST_SUBSTEPS_FOR_SPEED) if len(self.members) > 1 else 0
        rows = int(np.clip(strides / 2, *REGULAR_ROWS))
        record_every = math.ceil(max(self._least_substeps, for_speed) / rows)
        substeps = rows * record_every
        return table(
            Clock,
            1,
            dt=1 / (self.shot.fps * substeps),
            substeps=substeps,
            step=self.substeps_done,
            margin=CLOSING_SPEED * travel / substeps,
            record_every=record_every,
            impact_until=self.state.clock.numpy()["impact_until"],
        )

    def _blank_recording(self) -> recording.Recording:
        vertices, parts = len(self.model.vertices), len(self.model.parts)
        rows = int(np.clip(ROW_BUDGET // max(vertices, 1), 2 * REGULAR_ROWS[1], 128))
        blank = recording.Recording()
        blank.times = wp.zeros(rows, dtype=float, device=self.device)
        blank.offsets = wp.empty((rows, vertices), dtype=wp.vec3, device=self.device)
        blank.animated = wp.zeros((rows, parts), dtype=wp.quat, device=self.device)
        blank.departures = wp.zeros((rows, parts), dtype=wp.transform, device=self.device)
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
        self._launch(recording.record_vertices, len(model.vertices), model, frames, state, self.recording)
