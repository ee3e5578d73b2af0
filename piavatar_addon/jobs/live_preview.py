"""Live preview: while a bake runs from its button, its finished frames stand in for the bodies."""

from typing import TYPE_CHECKING

import bpy

from .stale_bakes import redraw

if TYPE_CHECKING:
    from .finished_frames import FinishedFrames

# A scene's custom property, with the objects that are hidden, and whether each was selected. It is
# undone together with their hiding, so they can always be shown again.
HIDDEN = "piavatar_previewed"


class Live:
    finished: "FinishedFrames | None" = None
    span = range(0)  # as it was last drawn
    first_frame = 0  # the artist's own
    followed: int | None = None  # where we last put the playhead, until the artist takes it


def pause(context: bpy.types.Context) -> None:
    if context.screen and context.screen.is_animation_playing:
        bpy.ops.screen.animation_cancel(restore_frame=False)


def play(context: bpy.types.Context) -> None:
    if not context.screen.is_animation_playing:
        bpy.ops.screen.animation_play()


def hide(context: bpy.types.Context, finished: "FinishedFrames") -> None:
    if HIDDEN not in context.scene and context.mode in {"OBJECT", "POSE"}:
        objects = [obj for obj in context.visible_objects if obj.session_uid in finished.replaced]
        layer = context.view_layer.name
        context.scene[HIDDEN] = [
            {"object": o, "layer": layer, "selected": o.select_get()} for o in objects
        ]
        for obj in objects:
            obj.hide_set(True)


@bpy.app.handlers.persistent
def reveal(*_: object) -> None:
    for scene in [scene for scene in bpy.data.scenes if HIDDEN in scene]:
        for entry in scene[HIDDEN]:
            obj, layer = entry["object"], scene.view_layers.get(entry["layer"])
            if obj and layer and obj.name in layer.objects:
                obj.hide_set(False, view_layer=layer)
                obj.select_set(bool(entry["selected"]), view_layer=layer)
        del scene[HIDDEN]


def show(context: bpy.types.Context, finished: "FinishedFrames") -> None:
    """The playhead follows the bake until the artist moves it. Playback loops over what is done."""
    scene, span = context.scene, finished.span
    if scene.session_uid != finished.scene_uid:
        return
    if Live.finished is None:
        Live.first_frame = Live.followed = scene.frame_current
    if Live.span != span:
        redraw("WINDOW")
    Live.finished, Live.span = finished, span
    hide(context, finished)
    if context.screen.is_animation_playing:
        Live.followed = None
        if scene.frame_current not in span:
            scene.frame_current = span[0]
    elif scene.frame_current != Live.followed:
        Live.followed = None
    elif scene.frame_current != span[-1] and context.mode in {"OBJECT", "POSE"}:
        scene.frame_current = Live.followed = span[-1]


def stop(context: bpy.types.Context) -> None:
    if Live.finished:
        pause(context)
        is_home = context.scene.session_uid == Live.finished.scene_uid
        if is_home and context.scene.frame_current == Live.followed:
            context.scene.frame_current = Live.first_frame
        Live.finished, Live.span = None, range(0)
        reveal()
        redraw("WINDOW")


HANDLERS = dict.fromkeys(("save_pre", "undo_post", "redo_post", "load_post"), reveal)
