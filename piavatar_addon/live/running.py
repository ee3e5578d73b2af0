"""Run Live from Blender's timer and handlers. A modal operator would hold back every autosave."""

import inspect
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import bpy
from bpy.app.handlers import persistent

from ...engine.errors import BakeError
from ..jobs.bug_report import note_error
from ..jobs.stale_bakes import redraw

if TYPE_CHECKING:
    from .session import Session

BUSY, STARTING, IDLE = 0.004, 0.05, 0.5  # s between ticks
EDIT_DELAY = 0.5  # s between looks for edits
MODES = {"OBJECT", "POSE"}
SHAPES = (bpy.types.Mesh, bpy.types.Curve, bpy.types.MetaBall)


class Live:
    session: "Session | None" = None
    status = error = ""  # for the panel
    is_edited = is_reshaped = False  # perhaps, since the last look
    is_unsafe = False  # until the next look, objects may be gone or have other bones
    is_hidden = False  # from a script
    next_look = next_frame = 0.0  # s


def start(context: bpy.types.Context) -> None:
    from .session import Session  # numpy would slow Blender's start

    Live.error, Live.session = "", Session(context)
    Live.is_edited = Live.is_reshaped = Live.is_unsafe = False
    wake()


@persistent
def stop(*_: object) -> None:
    session, Live.session = Live.session, None
    Live.status = Live.error = ""
    if session:
        session.close()
        redraw("UI")


def unregister() -> None:
    stop()
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)


def wake() -> None:
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
    bpy.app.timers.register(tick)


def is_playing() -> bool:
    screens = [window.screen for window in bpy.context.window_manager.windows]
    return screens[0].is_animation_playing and not any(each.is_scrubbing for each in screens)


def is_dragging() -> bool:
    running = (op for window in bpy.context.window_manager.windows for op in window.modal_operators)
    return any(op and op.bl_idname.startswith("TRANSFORM_OT") for op in running)


def is_paused() -> bool:
    return bpy.context.mode not in MODES or bpy.app.is_job_running("RENDER")


@contextmanager
def ending_on_error() -> Iterator[None]:
    try:
        yield
    except ReferenceError:  # an object has been deleted
        Live.is_unsafe = True
    except Exception as error:
        note_error(error)
        stop()
        Live.error = str(error)
        if not isinstance(error, BakeError):
            raise


def tell(status: str) -> None:
    if status != Live.status:
        Live.status = status
        redraw("UI")


def work(session: "Session") -> float:
    """Returns the seconds until it should be called again."""
    if is_paused():
        if not Live.is_unsafe:
            session.give_back()
        Live.is_unsafe = True
        tell("Live waits for Object Mode or Pose Mode" * (bpy.context.mode not in MODES))
        return IDLE
    now = time.monotonic()
    if Live.is_unsafe or (Live.is_edited and now > Live.next_look and not is_dragging()):
        session.follow_edits(Live.is_reshaped or Live.is_unsafe)
        Live.is_hidden |= Live.is_unsafe
        Live.is_edited = Live.is_reshaped = Live.is_unsafe = False
        Live.next_look = now + EDIT_DELAY
    tell("" if session.is_ready else session.worker.starting("Building flesh"))
    if is_playing() and session.is_ready:
        return STARTING
    if session.collect() or Live.is_hidden:
        Live.is_hidden = False
        session.refresh()
    if not session.is_ready:
        return STARTING
    if not session.asked and now >= Live.next_frame:
        if not session.ask(is_dragging=is_dragging()):
            return IDLE
        Live.next_frame = max(Live.next_frame + 1 / session.fps, now)
    return BUSY


def tick() -> float | None:
    if session := Live.session:
        windows = bpy.context.window_manager.windows
        is_seen = any(
            (window.scene.session_uid, window.view_layer.name) == (session.scene.uid, session.layer)
            for window in windows
        )
        if not is_seen:
            stop()
            return None
        with ending_on_error():
            return work(session)
    return BUSY if Live.session else None


def session_to_show(depsgraph: bpy.types.Depsgraph, is_script: bool) -> "Session | None":
    """Only the viewport sees Live. A render, a bake or an exporter gets the scene as it is."""
    session = Live.session
    if not session or threading.current_thread() is not threading.main_thread():
        return None
    scene, layer = depsgraph.scene.session_uid, depsgraph.view_layer.name
    if (scene, layer) != (session.scene.uid, session.layer) or depsgraph.mode != "VIEWPORT":
        return None
    if Live.is_unsafe:
        return None
    if is_script or is_paused():
        session.restore()
        Live.is_hidden = True
        return None
    return session if depsgraph == session.view.layer.depsgraph else None


def is_from_script() -> bool:
    """For a handler. When Blender updates the scene by itself, no Python has called that."""
    frame = inspect.currentframe()
    return bool(frame and frame.f_back and frame.f_back.f_back)


@persistent
def after_update(_: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if Live.session:
        Live.is_edited = True
        Live.is_reshaped |= any(isinstance(each.id, SHAPES) for each in depsgraph.updates)
        with ending_on_error():
            if session := session_to_show(depsgraph, is_from_script()):
                session.show()
                wake()


@persistent
def after_frame(_: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    """In playback the worker simulates each frame while the one before is drawn."""
    with ending_on_error():
        if session := session_to_show(depsgraph, is_from_script()):
            if not is_playing():
                wake()
            elif session.is_ready:
                session.play_frame(is_dragging())
            session.show()


@persistent
def before_undo(*_: object) -> None:
    if Live.session:
        Live.is_unsafe = True


@persistent
def after_undo(*_: object) -> None:
    if Live.session:
        with suppress(BakeError):  # its scene has gone, and the next tick ends it
            Live.session.find_objects()
        wake()


HANDLERS = {
    "depsgraph_update_post": after_update,
    "frame_change_post": after_frame,
    "load_pre": stop,
    **dict.fromkeys(("undo_pre", "redo_pre"), before_undo),
    **dict.fromkeys(("undo_post", "redo_post"), after_undo),
}
