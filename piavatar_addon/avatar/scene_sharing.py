"""One character in several scenes: each shot keeps its own bake.

A bake plays wherever its object is, as a lighting scene needs, except in scenes that mute it. Its
drivers read that from the scene that is being evaluated, so it needs no add-on.
"""

from typing import Any

import bpy

from ...engine.errors import BakeError
from ..bakes.record import MUTES, Take, modifiers_of, record_of
from ..bakes.shape_keys import needs_copy
from ..common.fcurves import drive, path_to
from ..common.timeline import fps_of, frames_of, stretch_of
from .cast import marked_in

MUTE = "mute"  # a driver's variable


def bodies_in(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    return set(marked_in(scene))


def other_shots(scene: bpy.types.Scene, obj: bpy.types.Object) -> list[bpy.types.Scene]:
    """The scenes that have the object too, with other bodies or other frames."""

    def shot(each: bpy.types.Scene) -> tuple[object, ...]:
        return bodies_in(each), frames_of(each), fps_of(each), stretch_of(each)

    others = [each for each in obj.users_scene if each != scene and not each.library]
    return [other for other in others if shot(other) != shot(scene)]


def is_another_shots(scene: bpy.types.Scene, obj: bpy.types.Object) -> bool:
    """Whether the bake that it plays in this scene was made in a different one."""
    take = record_of(obj).get("id", "")
    return any(other.get(MUTES, {}).get(take) == 0 for other in other_shots(scene, obj))


def rivals(scene: bpy.types.Scene, obj: bpy.types.Object) -> list[bpy.types.Scene]:
    """Those where a new bake would be wrong: they have another body, or their own bake."""

    def has_bake(other: bpy.types.Scene) -> bool:
        with bpy.context.temp_override(scene=other):
            return bool(other.get(MUTES, {}).get(record_of(obj).get("id", "")) == 0)

    shots = other_shots(scene, obj)
    return [other for other in shots if bodies_in(other) - bodies_in(scene) or has_bake(other)]


def check_sharing(scene: bpy.types.Scene, obj: bpy.types.Object, has_flesh: bool) -> None:
    """A generated copy hides its original in every scene, so it cannot be one scene's."""
    if others := rivals(scene, obj):
        subject = f"'{obj.name}' is also in the scene '{others[0].name}', and a copy of it"
        if "was_hidden" in record_of(obj) and is_another_shots(scene, obj):
            raise BakeError(f"{subject} is baked there: bake that one as a Point Cache first")
        if has_flesh and scene.piavatar.output == "SHAPE_KEYS" and needs_copy(obj):
            raise BakeError(f"{subject} would show in both: choose the Point Cache output")


def add_gates(obj: bpy.types.Object, record: Any) -> None:
    """Have each driver that plays a bake fall to 0 where it is muted."""
    played = [
        *((modifier, ("show_viewport", "show_render")) for modifier in modifiers_of(obj, record)),
        (obj.constraints.get(record.get("constraint", "")), ("enabled",)),
        *((obj.data.shape_keys.key_blocks.get(key), ("value",)) for key in record.get("keys", ())),
    ]
    for item, name in ((item, name) for item, names in played if item for name in names):
        curve = item.id_data.animation_data_create().drivers.find(path_to(item, name))
        driver = (curve or drive(item, name, "1")).driver
        if MUTE not in driver.variables:
            variable = driver.variables.new()
            variable.name, variable.type = MUTE, "CONTEXT_PROP"
            target = variable.targets[0]
            target.context_property, target.use_fallback_value = "ACTIVE_SCENE", True
            target.data_path = f'["{MUTES}"]["{record["id"]}"]'
            driver.expression = f"({driver.expression}) * (1 - {MUTE})"


def set_mute(scene: bpy.types.Scene, take: str, mute: int) -> None:
    scene[MUTES] = {**scene.get(MUTES, {}), take: mute}
    scene.update_tag()


def set_aside(scene: bpy.types.Scene, objects: list[bpy.types.Object]) -> None:
    """Before a bake: mute here, and so keep, what other shots have baked on these objects."""
    kept = [(obj, record_of(obj)) for obj in objects if is_another_shots(scene, obj)]
    for obj, record in kept:
        add_gates(obj, record)
        for alike in set(obj.users_scene) - set(other_shots(scene, obj)):
            set_mute(alike, record["id"], 1)


def claim(
    scene: bpy.types.Scene, take: Take, muted: dict[bpy.types.Object, list[bpy.types.Scene]]
) -> None:
    """After a bake. `muted` has each object's `rivals`, as they were before it."""
    set_mute(scene, take.id, 0)
    for obj, others in muted.items():
        if others:
            add_gates(obj, record_of(obj))
        for other in others:
            set_mute(other, take.id, 1)
