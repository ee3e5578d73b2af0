"""Mark Still and Mark Plant, which correct what Bake Wind took a thing for."""

import bpy
from bpy.props import FloatVectorProperty
from bpy_extras import view3d_utils
from mathutils import Vector

from ..piavatar_addon.jobs.stale_bakes import redraw
from ..piavatar_addon.wind.selection import sway_objects
from ..piavatar_addon.wind.spots import add_spot
from .job import SceneOperator

VIEW_EVENTS = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NUMPAD", "NDOF")


def place_under(context: bpy.types.Context, event: bpy.types.Event) -> Vector | None:
    """The button was pressed in the sidebar, so the context's own region is not the view."""
    from ..piavatar_addon.wind.picking import pick_place

    areas = [area for area in context.screen.areas if area.type == "VIEW_3D"]
    for region in (each for area in areas for each in area.regions if each.type == "WINDOW"):
        mouse, view = (event.mouse_x - region.x, event.mouse_y - region.y), region.data
        if 0 <= mouse[0] < region.width and 0 <= mouse[1] < region.height:
            origin = view3d_utils.region_2d_to_origin_3d(region, view, mouse)
            way = view3d_utils.region_2d_to_vector_3d(region, view, mouse)
            size = 0.0 if view.is_perspective else 2 / view.window_matrix[0][0]
            return pick_place(sway_objects(context), origin, way, size)
    return None


class MarkOperator(SceneOperator):
    kind: str

    location: FloatVectorProperty(
        name="Location",
        description="A place on the thing, in the world, at rest",
        subtype="TRANSLATION",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        return "" if sway_objects(context) else "Select a scan or a model"

    def act(self, context: bpy.types.Context) -> None:
        add_spot(context, self.location, self.kind)
        redraw("UI", "WINDOW")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        context.window.cursor_modal_set("EYEDROPPER")
        context.workspace.status_text_set(f"{self.bl_label}: click a thing, or press Esc")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type in {"ESC", "RIGHTMOUSE"}:
            self.cancel(context)
            return {"CANCELLED"}
        if (event.type, event.value) != ("LEFTMOUSE", "PRESS"):
            return {"PASS_THROUGH" if event.type.startswith(VIEW_EVENTS) else "RUNNING_MODAL"}
        self.cancel(context)
        if (place := place_under(context, event)) is None:
            self.report({"WARNING"}, "Nothing was marked: click on one of the selected objects")
            return {"CANCELLED"}
        self.location = place
        return self.execute(context)

    def cancel(self, context: bpy.types.Context) -> None:
        context.window.cursor_modal_restore()
        context.workspace.status_text_set(None)


class PIAVATAR_OT_mark_still(MarkOperator):
    bl_idname = "piavatar.mark_still"
    bl_label = "Mark Still"
    bl_description = "Click a thing that sways but should not, and then bake again"
    kind = "STILL"


class PIAVATAR_OT_mark_plant(MarkOperator):
    bl_idname = "piavatar.mark_plant"
    bl_label = "Mark Plant"
    bl_description = (
        "Click a plant that was taken for a wall, a rock or a post, and then bake again"
    )
    kind = "PLANT"


class PIAVATAR_OT_clear_marks(SceneOperator):
    bl_idname = "piavatar.clear_marks"
    bl_label = "Clear Marks"
    bl_description = "Remove all that Mark Still and Mark Plant put on the selected objects"

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        is_marked = any(obj.piavatar.spots for obj in sway_objects(context))
        return "" if is_marked else "Nothing that is selected has a mark"

    def act(self, context: bpy.types.Context) -> None:
        for obj in sway_objects(context):
            obj.piavatar.spots.clear()
        redraw("UI", "WINDOW")
