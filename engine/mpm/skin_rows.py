"""The kernels that put the rendered vertices in a row."""

from functools import partial
from typing import Any

import warp as wp

from ..bodies.members import Assembly, Member
from . import bulging, creasing, imprints, recording, untangling
from .crew import Stage, launch
from .state import WHOLE_ROW


class SkinRows:
    def __init__(self, assembly: Assembly, frames: Any, rows: Any) -> None:
        """`frames` is the `Guide`, and `rows` the `Recording`."""
        self.model, self.state, self.frames, self.rows = (
            assembly.model,
            assembly.state,
            frames,
            rows,
        )
        self.device = self.state.clock.device
        self._launch = partial(launch, self.device)
        self.skins = [self._skin_of(each) for each in assembly.members if each.prepared.body.bulges]

    def _skin_of(self, member: Member) -> wp.Mesh:
        """A mesh of its vertices as they are recorded."""
        points, mesh = self.rows.risen[member.rows["vertices"]], member.prepared.mesh
        points.assign(mesh.vertices.astype("f"))
        skin = wp.Mesh(points, wp.array(mesh.triangles.ravel(), dtype=wp.int32, device=self.device))
        self.rows.skins[member.index : member.index + 1].fill_(skin.id)
        return skin

    def stages(self, kind: int, with_contact: bool) -> list[Stage]:
        """They do nothing unless the clock asks for a row of that kind."""
        clock = self.state.clock.numpy()  # on a CPU, a view

        def is_due(turn: int = 0) -> bool:
            return bool(clock["recording"][0] == kind and clock["face_pass"][0] >= turn)

        press = Stage(partial(self._on_vertices, recording.press_vertices, kind), True, is_due)
        stages = [Stage(partial(self._on_vertices, recording.record_vertices, kind), True, is_due)]
        stages += self._bulging(press) if kind == WHOLE_ROW and self.skins else [press]
        stages += [
            Stage(partial(step, kind, turn), is_shared, partial(is_due, turn))
            for turn in range(imprints.FACE_PASSES * with_contact)
            for step, is_shared in ((self._measure_faces, True), (self._clear_faces, False))
        ]
        return stages + (self._untangling() if kind == WHOLE_ROW and self.skins else [])

    def _bulging(self, press: Stage) -> list[Stage]:
        """Crease and press the skin, raise it by the volume that is missing, and do that again."""
        retreat = Stage(partial(self._on_vertices, creasing.find_retreats, None), True)
        folding = [Stage(self._refit), retreat, Stage(self._relax), press]
        rising = Stage(partial(self._on_vertices, recording.raise_vertices, None), True)
        stages = [Stage(self._find_neighbours), *folding]
        for turn in range(bulging.ROUNDS):
            measuring = Stage(partial(self._measure_volumes, turn), True)
            stages += [measuring, Stage(partial(self._share_volumes, turn)), rising, *folding]
        return [*stages, Stage(self._blend_layers)]

    def _untangling(self) -> list[Stage]:
        model, state, rows = self.model, self.state, self.rows
        is_tangled = rows.is_tangled.numpy()  # on a CPU, a view

        def start(_: Any) -> None:
            self._launch(
                untangling.start_untangling, model.vertices, model, self.frames, state, rows
            )

        def step(gives_up: bool, _: Any) -> None:
            self._launch(untangling.measure_tangles, model.skin_faces, model, rows, gives_up)
            self._launch(untangling.untangle, model.vertices, model, rows)

        def finish(_: Any) -> None:
            self._launch(untangling.finish_untangling, model.vertices, model, state, rows)

        steps = (
            Stage(
                partial(step, gives_up), False, lambda: bool(is_tangled[0]), untangling.ITERATIONS
            )
            for gives_up in (False, True)
        )
        return [Stage(start), *steps, Stage(finish)]

    def _on_vertices(self, kernel: wp.Kernel, kind: int | None, lane: Any) -> None:
        inputs = (self.model, self.frames, self.state, self.rows, lane)
        self._launch(kernel, self.model.vertices, *inputs, *([] if kind is None else [kind]))

    def _find_neighbours(self, _: Any) -> None:
        self._launch(creasing.find_neighbours, self.model.zones, self.model, self.frames, self.rows)

    def _refit(self, _: Any) -> None:
        for mesh in self.skins:
            mesh.refit()

    def _relax(self, _: Any) -> None:
        for turn in range(creasing.RELAXATIONS):
            self._launch(creasing.relax_folds, self.model.vertices, self.model, self.rows, turn)

    def _measure_volumes(self, turn: int, lane: Any) -> None:
        self._launch(
            bulging.measure_volumes, self.model.skin_faces, self.model, self.rows, turn, lane
        )

    def _share_volumes(self, turn: int, _: Any) -> None:
        model, rows = self.model, self.rows
        self._launch(bulging.add_lanes, model.zones, model, rows, turn)
        self._launch(bulging.share_volumes, model.zones, model, self.frames, self.state, rows, turn)
        self._launch(bulging.raise_zones, model.zones, model, rows)

    def _blend_layers(self, _: Any) -> None:
        inputs = (self.model, self.frames, self.state, self.rows)
        self._launch(recording.blend_layers, self.model.vertices, *inputs)

    def _measure_faces(self, kind: int, turn: int, lane: Any) -> None:
        inputs = (self.model, self.state, self.rows, kind, turn, lane)
        self._launch(imprints.measure_faces, self.model.facets, *inputs)

    def _clear_faces(self, kind: int, turn: int, _: Any) -> None:
        inputs = (self.model, self.state, self.rows, kind, turn)
        self._launch(imprints.clear_faces, self.model.vertices, *inputs)
