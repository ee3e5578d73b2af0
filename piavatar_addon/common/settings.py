"""What the add-on's settings have in common. Files store enum items by number: never reuse one."""

from math import log
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty

# Every setting can be changed on a library override. A bake reads most once, so they take no keys.
KEYABLE: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE"}}
FIXED: dict[str, Any] = {**KEYABLE, "options": set()}
SETTINGS = "piavatar"


def share(name: str, description: str, default: float, kind: dict[str, Any] = FIXED) -> Any:
    bounds = {"min": 0.0, "max": 1.0, "subtype": "FACTOR"}
    return FloatProperty(name=name, description=description, default=default, **bounds, **kind)


def preset(name: str, setting: str, values: dict[str, float], unit: str) -> Any:
    """It stores nothing: it sets another setting, and shows the value that is nearest to that."""
    choices = list(values.values())

    def nearest(settings: Any) -> int:
        now = max(getattr(settings, setting), 1e-6)
        return choices.index(min(choices, key=lambda value: abs(log(value / now))))

    def choose(settings: Any, index: int) -> None:
        # Blender sets it again whenever it applies a library override.
        if not (settings.id_data.override_library and index == nearest(settings)):
            setattr(settings, setting, choices[index])

    return EnumProperty(
        name=name,
        description=f"Set the {setting.replace('_', ' ')} to a preset",
        items=[(key, key.title(), f"{value:g} {unit}") for key, value in values.items()],
        get=nearest,
        set=choose,
        **FIXED,
    )


def switch(name: str, description: str, default: bool = False) -> Any:
    return BoolProperty(name=name, description=description, default=default, **FIXED)


def choice(name: str, description: str, *items: tuple[Any, ...], **more: Any) -> Any:
    return EnumProperty(name=name, description=description, items=items, **more, **FIXED)


def number(name: str, description: str, **more: Any) -> Any:
    """Not negative, unless it is given a `min`."""
    return FloatProperty(name=name, description=description, **{"min": 0.0, **FIXED, **more})


@bpy.app.handlers.persistent
def compare_settings_singly(*_: object) -> None:
    """Keep the settings of library overrides.

    Where the linked object has no group of settings, Blender 5 overrides the group as a whole, and
    then fails to apply that. With an empty group to compare to, it overrides each setting.
    """
    for obj in bpy.data.objects:
        if (override := obj.override_library) and override.reference and not obj.library:
            getattr(override.reference, SETTINGS)  # which makes the group, in memory only
            for whole in [each for each in override.properties if each.rna_path == SETTINGS]:
                override.properties.remove(whole)


HANDLERS = dict.fromkeys(("load_post", "save_pre"), compare_settings_singly)
