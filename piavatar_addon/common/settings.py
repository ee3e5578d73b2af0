"""What the add-on's settings have in common. Files store enum items by number: never reuse one."""

from math import log
from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty

# Every setting can be changed on a library override. A bake reads most once, so they take no keys.
KEYABLE: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE"}}
FIXED: dict[str, Any] = {**KEYABLE, "options": set()}


def share(name: str, description: str, default: float, kind: dict[str, Any] = FIXED) -> Any:
    return FloatProperty(
        name=name,
        description=description,
        default=default,
        min=0.0,
        max=1.0,
        subtype="FACTOR",
        **kind,
    )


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
        description=f"A preset for its {setting.replace('_', ' ')}",
        items=[(key, key.title(), f"{value:g} {unit}") for key, value in values.items()],
        get=nearest,
        set=choose,
        **FIXED,
    )


def switch(name: str, description: str) -> Any:
    return BoolProperty(name=name, description=description, **FIXED)
