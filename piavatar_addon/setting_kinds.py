"""What the add-on's settings have in common."""

from typing import Any

from bpy.props import FloatProperty

# Every setting can be changed on a library override. A bake reads most once, so they take no keys.
KEYABLE: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE"}}
FIXED: dict[str, Any] = {**KEYABLE, "options": set()}
# A preset only stands for another setting, which it would overwrite as an override is applied.
PRESET: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE", "NO_COMPARISON"}, "options": set()}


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
