"""The host side of the solver: plan each frame, and replay one captured substep through it."""

from collections.abc import Callable

import numpy as np
import warp as wp

from ..bodies.assembly import assemble
from ..bodies.guide_frames import GuideFrames
from ..bodies.rows import array_fields, table
from ..bodies.starting import allow_overlaps, restart
from ..runtime.devices import choose_device
from ..shot import Array, Shot
from . import pools, probing
from .crew import Crew
from .planning import REGULAR_ROWS, Planner
from .recording import INSTANTS
from .skin_state import Recording
from .state import WHOLE_ROW, Clock, State
from .substep import Substep

ROW_BUDGET = 30_000_000  # vertices recorded in one frame


class Solver:
    """Simulates a shot frame by frame. `members` are its bodies, in the shot's order."""

    def __init__(self, shot: Shot) -> None:
        self.shot = shot
        self.device = choose_device(shot.device)
        self.assembly = assemble(shot, self.device)
        self.members, self.model, self.state = (
            self.assembly.members,
            self.assembly.model,
            self.assembly.state,
        )
        self.guide_frames = GuideFrames(self.assembly, shot.fps, self.device)
        self.crew = Crew(self.device, len(self.state.contact_counts))
        self.frame = 0
        self.substeps_done = 0
        self.planner = Planner(shot, self.assembly)
        self.recording = self._blank_recording()
        self.substep = Substep(shot, self.assembly, self.guide_frames.guide, self.recording)
        self.substep.compile()
        self._pre_roll()
        self._capture(with_contact=len(self.model.shells) > 1)
        self._start()
        self._record_first_row()

    def _capture(self, with_contact: bool) -> None:
        """Again whenever an array of the state is replaced."""
        self.with_contact = with_contact
        self._pose = self.crew.program(self.substep.posing())
        self._step = self.crew.program(self.substep.stages(with_contact))
        self._last_row = self.crew.program(self.substep.skin_rows.stages(WHOLE_ROW, with_contact))
        self._spares = [(each, wp.empty_like(each)) for each in self.lasting_arrays().values()]

    def _start(self) -> None:
        self.guide_frames.load(self.frame)
        self.state.clock.assign(table(Clock, 1, dt=1 / self.shot.fps, substeps=1))
        self._pose()

    def _pre_roll(self) -> None:
        """Let flesh arrive at the first frame already jiggling."""
        lead_ins = [-int(member.prepared.animation.times[0]) for member in self.members]
        self.pre_rolled = [
            member
            for member, frames in zip(self.members, lead_ins, strict=True)
            if frames and member.prepared.body.jiggles
        ]
        if self.pre_rolled:
            self.frame = -max(lead_ins)
            self._capture(with_contact=False)
            self._start()
            while self.frame < 0:
                self.step_frame()
            restart(self.assembly, keeping=self.pre_rolled)

    def _record_first_row(self) -> None:
        """For the bodies that differ from their animation at the very start."""
        self.with_first_row = [
            member
            for member in self.members
            if member in self.pre_rolled or member.prepared.body.bulges
        ]
        if self.with_first_row:
            clock = self.planner.plan(self.guide_frames.load(0), 0)
            clock["substeps"], clock["record_every"], clock["skin_every"] = (INSTANTS,) * 3
            self.state.clock.assign(clock)
            while not self._try(
                lambda: self.crew.program(self.substep.first_row(self.with_contact))()
            ):
                pass
            layers = wp.clone(self.state.layers)
            self._undo()
            wp.copy(self.state.layers, layers)

    def step_frame(self) -> None:
        """Advance to the next frame. The host neither waits nor reads until it is done."""
        clock = self.planner.plan(self.guide_frames.load(self.frame), self.frame)
        if self.guide_frames.is_after_cut(self.frame):
            clock["first_step"] = clock["step"]
            allow_overlaps(self.assembly)
        self.state.clock.assign(clock)
        self._pose()
        while not self._try(lambda: self._step(), int(clock["substeps"][0])):
            pass
        self.frame += 1
        self.substeps_done += int(clock["substeps"][0])

    def _try(self, step: Callable[[], None], count: int = 1) -> bool:
        """Whether all its contacts found room. If not, it is undone, and more room is made."""
        for array, spare in self._spares:
            wp.copy(spare, array)
        for _ in range(count):
            step()
        if self.frame >= 0:
            self._last_row()
        shortages = self.state.shortages.numpy().copy()
        if shortages.any():
            self._undo()
            pools.grow(self.state, shortages)
            self._capture(self.with_contact)
            self._pose()
        return not shortages.any()

    def _undo(self) -> None:
        for array, spare in self._spares:
            wp.copy(array, spare)

    def restore(self, frame: int, arrays: dict[str, Array]) -> bool:
        """Go on from saved `lasting_arrays`, if they fit: those of other threads do not."""
        for name, array in self.lasting_arrays().items():
            axes = slice(-1 if name in pools.POOLS else None)
            if np.shape(arrays.get(name, ()))[axes] != array.numpy().shape[axes]:
                return False
        for name in pools.POOLS.keys() & self.lasting_arrays().keys():
            pools.resize(self.state, name, arrays[name].shape[-1])
        for name, array in self.lasting_arrays().items():
            array.assign(arrays[name])
        self.frame = frame
        self._capture(self.with_contact)
        return True

    def lasting_arrays(self) -> dict[str, wp.array]:
        """The state that outlasts a substep."""
        names = array_fields(State).keys() - {"contacts", "velocities", "gradients"}
        arrays = {name: getattr(self.state, name) for name in names}
        return {name: array for name, array in arrays.items() if array.size}

    def probe(self) -> tuple[Array, Array]:
        """Each cell's (C, 7) position and rotation, and the (C,) size of its Green strain."""
        count = len(self.model.cells)
        poses, strains = (
            wp.empty(count, dtype=kind, device=self.device) for kind in (wp.transform, float)
        )
        inputs = [self.model, self.state, poses, strains]
        wp.launch(probing.probe_cells, count, inputs, device=self.device)
        return poses.numpy(), strains.numpy()

    def _blank_recording(self) -> Recording:
        vertices, parts = len(self.model.vertices), len(self.model.parts)
        rows = int(np.clip(ROW_BUDGET // max(vertices, 1), 2 * REGULAR_ROWS[1], 128))
        zones, lanes = len(self.model.zones), self.crew.lanes
        shapes = {
            **dict.fromkeys(["times", "kinds"], rows),
            "offsets": (rows, vertices),
            **dict.fromkeys(["animated", "departures"], (rows, parts)),
            **dict.fromkeys(
                ["positions", "unpressed", "rises", "risen", "risings", "freedoms", "passes"],
                vertices,
            ),
            **dict.fromkeys(["face_pushes", "face_depths"], (lanes, vertices)),
            **dict.fromkeys(
                ["neighbours", "totals", "shortfalls", "closenesses", "lifts", "heights"], zones
            ),
            "skinned": vertices * bool(zones),
            **dict.fromkeys(["retreats", "mends", "is_folding"], vertices),
            "folds": (2, vertices),
            "is_tangled": 1,
            **dict.fromkeys(["skins", "body_volumes"], len(self.model.bodies)),
            "volumes": (lanes, zones),
        }
        blank = Recording()
        for name, kind in array_fields(Recording).items():
            make = wp.empty if name == "offsets" else wp.zeros  # most of its rows are never used
            setattr(blank, name, make(shapes[name], dtype=kind.dtype, device=self.device))
        return blank
