"""Operators that run a job: to its end from a script, in the background from a button."""

import time
from collections.abc import Generator
from typing import ClassVar

import bpy

from ..engine.errors import BakeError
from ..piavatar_addon.common.reports import Outcome
from ..piavatar_addon.jobs import live_preview, stale_bakes
from ..piavatar_addon.jobs.bug_report import note_error
from ..piavatar_addon.jobs.progress import TICK, Progress, run_to_end
from ..piavatar_addon.live.running import stop as stop_live

SLICE = 0.25  # s of work between redraws
REDRAW = 0.1  # s between redraws while a job only waits, since drawing takes from its cores


class SceneOperator(bpy.types.Operator):
    """Changes objects, so it waits for a running job and for edit modes to end."""

    bl_options = {"UNDO"}  # noqa: RUF012
    modes: ClassVar[set[str]] = {"OBJECT", "POSE"}

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        """What the artist has to do first, if anything."""
        return ""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if JobOperator.running:
            reason = f"{JobOperator.running.bl_label} is running: wait, or press Esc"
        elif context.mode not in cls.modes:
            reason = "Go to Object Mode or Pose Mode"
        elif not (reason := cls.lacks(context)):
            return True
        cls.poll_message_set(reason)
        return False

    def act(self, context: bpy.types.Context) -> Outcome | None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            outcome = self.act(context)
        except Exception as error:
            return self.conclude(error)
        return self.conclude(outcome)

    def conclude(self, end: Outcome | Exception | None) -> set[str]:
        if isinstance(end, Exception):
            note_error(end)
            if not isinstance(end, BakeError | OSError):
                raise end
            self.report({"ERROR"}, str(end))
            return {"CANCELLED"}
        stale_bakes.judge_soon()  # setting the frame has swallowed the update that would call it
        if end:
            self.report({"WARNING" if end.is_warning else "INFO"}, end.text)
        return {"FINISHED"}


class JobOperator(SceneOperator):
    running: ClassVar["JobOperator | None"] = None
    plays_result: ClassVar[bool] = True
    progress: Progress

    def start(self, context: bpy.types.Context) -> Generator[Progress, None, Outcome]:
        raise NotImplementedError

    def act(self, context: bpy.types.Context) -> Outcome:
        stop_live()
        return run_to_end(self.start(context))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        stop_live()
        live_preview.pause(context)
        self._steps, self._redrawn = self.start(context), 0.0
        if result := self._work():
            return result
        JobOperator.running = self
        self._timer = context.window_manager.event_timer_add(TICK, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        # During playback, Esc only stops that.
        is_escape = (event.type, event.value) == ("ESC", "PRESS")
        if JobOperator.running is None or (is_escape and not context.screen.is_animation_playing):
            self.cancel(context)
            kept = " The next bake goes on from its finished frames" * bool(self.progress.finished)
            self.report({"INFO"}, f"Cancelled, and the scene is as it was.{kept}")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"} if self.progress.is_waiting else {"RUNNING_MODAL"}
        result = {"CANCELLED"}
        try:
            result = self._work()
        finally:
            if result:
                self.cancel(context)
        if not result:
            self._show(context)
        elif result == {"FINISHED"} and self.plays_result:
            live_preview.play(context)
        return result or {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Also Blender's own call, when a file is loaded or the window closes."""
        if JobOperator.running:
            JobOperator.running = None
            context.window_manager.event_timer_remove(self._timer)
            self._steps.close()
            live_preview.stop(context)
            show_status(context, None)

    @classmethod
    def cancel_any(cls) -> None:
        if cls.running:
            cls.running.cancel(bpy.context)

    def _show(self, context: bpy.types.Context) -> None:
        if time.monotonic() - self._redrawn > REDRAW:
            if self.progress.finished:
                live_preview.show(context, self.progress.finished)
            show_status(context, f"PIAvatar: {self.progress.text}. Press Esc to cancel")
            self._redrawn = time.monotonic()

    def _work(self) -> set[str]:
        """Run the job for a moment. Returns the operator's result once it has ended."""
        start = time.monotonic()
        try:
            while True:
                self.progress = next(self._steps)
                if not self.progress.finished:
                    live_preview.stop(bpy.context)
                longest = TICK if self.progress.is_waiting else SLICE
                if self.progress.is_idle or time.monotonic() > start + longest:
                    return set()
        except StopIteration as finished:
            return self.conclude(finished.value)
        except Exception as error:
            return self.conclude(error)


def show_status(context: bpy.types.Context, text: str | None) -> None:
    for window in context.window_manager.windows:
        window.workspace.status_text_set(text)
    stale_bakes.redraw("UI")
