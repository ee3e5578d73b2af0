"""Have the viewport's depsgraph, the only one that a script can step, evaluate as a render does."""

from typing import Any

import bpy

from .changes import Changes
from .dependencies import closure, data_instanced_by, nodes_in, objects_in

# By the type of a modifier: its settings for the viewport, and for a render.
RENDER_SETTINGS = {
    "SUBSURF": ("levels", "render_levels"),
    "MULTIRES": ("levels", "render_levels"),
    "SCREW": ("steps", "render_steps"),
    "OCEAN": ("viewport_resolution", "resolution"),
}


def simplify_as_rendered(changes: Changes, scene: bpy.types.Scene) -> None:
    if scene.render.use_simplify:
        for name in ("simplify_subdivision", "simplify_child_particles"):
            changes.match(scene.render, name, f"{name}_render")


def modifier_as_rendered(changes: Changes, modifier: bpy.types.Modifier) -> None:
    changes.match(modifier, "show_viewport", "show_render")
    if settings := RENDER_SETTINGS.get(modifier.type):
        changes.match(modifier, *settings)


def nodes_as_rendered(changes: Changes, modifier: bpy.types.Modifier) -> None:
    for node in nodes_in(modifier):
        if node.bl_idname == "GeometryNodeIsViewport":
            changes.set(node, "mute", True)  # and so false


def shape_as_rendered(changes: Changes, obj: bpy.types.Object) -> None:
    for modifier in obj.modifiers:
        modifier_as_rendered(changes, modifier)
        nodes_as_rendered(changes, modifier)
    for system in obj.particle_systems:
        changes.set(system.settings, "display_method", "RENDER")
        changes.set(system.settings, "display_percentage", 100)
        changes.match(system.settings, "child_percent", "rendered_child_count")
    if obj.type == "META":
        changes.match(obj.data, "resolution", "render_resolution")
    elif getattr(obj.data, "render_resolution_u", 0):
        changes.match(obj.data, "resolution_u", "render_resolution_u")


def instances_as_rendered(
    changes: Changes, instancers: list[bpy.types.Object], revealed: set[bpy.types.Object]
) -> None:
    """All that they instance, at any depth. Those that were `revealed` stay so."""

    def below(data: Any) -> list[bpy.types.ID]:
        is_object = isinstance(data, bpy.types.Object)
        return data_instanced_by(data) if is_object else [*data.children, *data.objects]

    found = closure([data for obj in instancers for data in below(obj)], below)
    for each in dict.fromkeys(obj for obj in objects_in(found) if obj not in revealed):
        shape_as_rendered(changes, each)
        changes.match(each, "hide_viewport", "hide_render")
    for collection in (each for each in found if isinstance(each, bpy.types.Collection)):
        changes.match(collection, "hide_viewport", "hide_render")


def keep_selection(changes: Changes, layer: bpy.types.ViewLayer) -> None:
    """Blender deselects whatever is hidden, even for a moment."""
    for obj in layer.objects.selected:
        changes.callback(obj.select_set, True, view_layer=layer)


def reveal(
    changes: Changes,
    objects: list[bpy.types.Object],
    scene: bpy.types.Scene,
    layer: bpy.types.ViewLayer,
) -> None:
    """From behind their eyes and their collections: Blender evaluates only what is visible."""
    layer.update()
    hidden = [obj for obj in objects if not obj.visible_get(view_layer=layer)]
    for obj in [obj for obj in hidden if obj.hide_get(view_layer=layer)]:
        obj.hide_set(False, view_layer=layer)
        changes.callback(obj.hide_set, True, view_layer=layer)
    for obj in hidden:
        if scene.collection not in obj.users_collection:
            scene.collection.objects.link(obj)
            changes.callback(scene.collection.objects.unlink, obj)
