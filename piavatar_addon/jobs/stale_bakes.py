"""Whether the scene's bakes are stale, kept up to date for the panels without slowing any edit."""

import json

import bpy

from ..avatar.cast import Actor, has_trees, marked_cast
from ..bakes.record import baked_in, record_of
from ..wind.contact_layers import Contact, contacts_in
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


def inputs_now(scene: bpy.types.Scene, cast: list[Actor]) -> str:
    """Of the shot with that cast, and with the scene's trees."""
    from ..avatar.inputs import shot_inputs

    if not has_trees(scene):
        return shot_inputs(scene, cast, {})
    from ..wind.contact_reading import trees_inputs

    return shot_inputs(scene, cast, trees_inputs(scene))


def why_contact_stale(scene: bpy.types.Scene, contacts: list[Contact]) -> list[str]:
    """A shot of only colliders and trees has no other bake to ask."""
    found = []
    for stored in {contact.record["inputs"] for contact in contacts}:
        from ..bakes.staleness import VERSION, differences

        version, before = json.loads(stored)
        if version == VERSION:
            found += differences(before, json.loads(inputs_now(scene, marked_cast(scene)))[1])
    return list(dict.fromkeys(found))


def why_stale(scene: bpy.types.Scene, objects: list[bpy.types.Object]) -> list[str]:
    """Of these baked objects. Nothing if their bakes are fresh, or cannot be judged."""
    # Imported on first use: numpy would slow Blender's start.
    from ..bakes.staleness import VERSION, differences, missing_playback, stored_inputs
    from ..wind.inputs import tree_differences

    found, shot = [], ""
    for obj in objects:
        found += missing_playback(obj)
        version, before = stored_inputs(obj)
        if version == VERSION and findings(obj):
            found += tree_differences(obj, before, scene)
        elif version == VERSION:
            shot = shot or inputs_now(scene, marked_cast(scene))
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
        for contact in [] if bodies else contacts_in(scene)[:1]:
            reasons[contact.rows.session_uid] = why_contact_stale(scene, [contact])
            frames[contact.rows.session_uid] = tuple(contact.record["frames"])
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
