"""Whether the scene's bakes are stale, kept up to date for the panels without slowing any edit."""

import json

import bpy

from ..avatar.cast import marked_cast
from ..bakes.record import baked_in, record_of
from ..wind.selection import findings

SETTLING = 0.3  # s after the last edit
# By session_uid: why each baked object's bake is stale. Empty until it has been judged.
reasons: dict[int, list[str]] = {}
frames: dict[int, tuple[int, int]] = {}  # and the range of each that is no tree


def redraw(*kinds: str) -> None:
    """Those kinds of region, in viewports and timelines."""
    areas = [area for window in bpy.context.window_manager.windows for area in window.screen.areas]
    for area in areas:
        for region in area.regions if area.type in {"VIEW_3D", "DOPESHEET_EDITOR"} else ():
            if region.type in kinds:
                region.tag_redraw()


def why_stale(scene: bpy.types.Scene, objects: list[bpy.types.Object]) -> list[str]:
    """Of these baked objects. Nothing if their bakes are fresh, or cannot be judged."""
    # Imported on first use: numpy would slow Blender's start.
    from ..avatar.inputs import shot_inputs
    from ..bakes.staleness import VERSION, differences, missing_playback, stored_inputs
    from ..wind.inputs import tree_differences

    found, shot = [], ""
    for obj in objects:
        found += missing_playback(obj)
        version, before = stored_inputs(obj)
        if version == VERSION and findings(obj):
            found += tree_differences(obj, before, scene)
        elif version == VERSION:
            shot = shot or shot_inputs(scene, marked_cast(scene))
            found += differences(before, json.loads(shot)[1])
    return list(dict.fromkeys(found))


def judge() -> float | None:
    if bpy.context.mode.startswith("EDIT") or bpy.app.is_job_running("RENDER"):
        return None
    before = (dict(reasons), dict(frames))
    reasons.clear()
    frames.clear()
    scene = bpy.context.scene
    if baked := baked_in(scene):
        bodies = [obj for obj in baked if not findings(obj)]
        shot = why_stale(scene, bodies)
        for obj in baked:
            reasons[obj.session_uid] = shot if obj in bodies else why_stale(scene, [obj])
        frames.update({obj.session_uid: tuple(record_of(obj)["frames"]) for obj in bodies})
    if before != (reasons, frames):
        redraw("UI", "WINDOW")
    return None


def stop() -> None:
    if bpy.app.timers.is_registered(judge):
        bpy.app.timers.unregister(judge)


@bpy.app.handlers.persistent
def judge_soon(*_: object) -> None:
    if not bpy.app.background:
        stop()
        bpy.app.timers.register(judge, first_interval=SETTLING)


HANDLERS = dict.fromkeys(("depsgraph_update_post", "load_post", "undo_post"), judge_soon)
