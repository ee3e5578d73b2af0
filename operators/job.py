"""Operators that run a job: to its end from a script, in the background from a button."""

import time
from collections.abc import Generator
from typing import ClassVar

import bpy

from ..engine.errors import BakeError
from ..piavatar_addon.progress import Progress

TICK = 0.02  # s between looks at the job
SLICE = 0.25  # s of work between redraws


class SceneOperator(bpy.types.Operator):
    """Changes objects, so it waits for a running job and for edit modes to end."""

    bl_options = {"UNDO"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if JobOperator.running:
            cls.poll_message_set("A bake is running: press Esc to cancel it")
            return False
        cls.poll_message_set("Go to Object Mode or Pose Mode")
        return context.mode in {"OBJECT", "POSE"}

    def act(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            self.act(context)
        except BakeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class JobOperator(SceneOperator):
    running: ClassVar["JobOperator | None"] = None
    progress: Progress

    def start(self, context: bpy.types.Context) -> Generator[Progress, None, str]:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        self._steps = self.start(context)
        try:
            while not (outcome := self._work()):
                time.sleep(TICK * self.progress.is_waiting)
        finally:
            self._steps.close()
        return outcome

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        self._steps = self.start(context)
        if outcome := self._work():
            return outcome
        JobOperator.running = self
        self._timer = context.window_manager.event_timer_add(TICK, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == "ESC" or JobOperator.running is None:
            self.cancel(context)
            self.report({"INFO"}, "Bake cancelled: nothing was changed")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"} if self.progress.is_waiting else {"RUNNING_MODAL"}
        outcome = {"CANCELLED"}
        try:
            outcome = self._work()
        finally:
            if outcome:
                self.cancel(context)
        if not outcome:
            show_status(context, f"PIAvatar: {self.progress.text}. Press Esc to cancel")
        return outcome or {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Also Blender's own call, when a file is loaded or the window closes."""
        if JobOperator.running:
            JobOperator.running = None
            context.window_manager.event_timer_remove(self._timer)
            self._steps.close()
            show_status(context, None)

    def _work(self) -> set[str]:
        """Run the job for a moment. Returns the operator's result once it has ended."""
        deadline = time.monotonic() + SLICE
        try:
            self.progress = next(self._steps)
            while not self.progress.is_waiting and time.monotonic() < deadline:
                self.progress = next(self._steps)
        except StopIteration as finished:
            self.report({"INFO"}, finished.value)
            return {"FINISHED"}
        except (BakeError, OSError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return set()


def show_status(context: bpy.types.Context, text: str | None) -> None:
    for window in context.window_manager.windows:
        window.workspace.status_text_set(text)
        for area in window.screen.areas:
            for region in area.regions:
                if region.type == "UI":
                    region.tag_redraw()
