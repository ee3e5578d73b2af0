"""Drag Branch: the viewport tool."""

import time

import bpy
from bpy_extras import view3d_utils
from mathutils import Vector

from ..engine.errors import BakeError
from ..piavatar_addon.bakes.record import baked_objects
from ..piavatar_addon.wind.selection import draggable
from .wind import TreeOperator

TICK = 1 / 60  # s
VIEW_EVENTS = {"TIMER", "MOUSEMOVE", "MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE"}


def mouse_of(event: bpy.types.Event) -> Vector:
    return Vector((event.mouse_region_x, event.mouse_region_y))


class PIAVATAR_OT_drag_branch(TreeOperator):
    bl_idname = "piavatar.drag_branch"
    bl_label = "Drag Branch"
    bl_description = "Pull a branch of the selected tree with the mouse, and let it spring back"

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        from ..piavatar_addon.wind.dragging import Pull, pick

        picked = pick(context, baked_objects(draggable(context)), mouse_of(event))
        if picked is None:
            return {"CANCELLED", "PASS_THROUGH"}
        obj, place, point = picked
        try:
            self._pull = Pull(obj, context.scene, place, point)
        except BakeError as error:
            self.report({"WARNING"}, str(error))
            return {"CANCELLED"}
        self._place, self._grab = Vector(place), mouse_of(event)
        self._is_held, self._time = True, time.monotonic()
        self._start = context.scene.frame_current
        self._timer = context.window_manager.event_timer_add(TICK, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == "ESC":
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "LEFTMOUSE" and event.value == "RELEASE":
            self._is_held = False
        if event.type == "TIMER":
            self._advance(context, event)
        # Any click or key but those that move the view ends the ringing: it may change the scene.
        interrupts = event.value == "PRESS" and event.type not in VIEW_EVENTS
        if self._is_held:
            return {"PASS_THROUGH"} if event.type == "TIMER" else {"RUNNING_MODAL"}
        if not (interrupts or self._pull.is_still()):
            return {"PASS_THROUGH"}
        self.cancel(context)
        if not context.scene.piavatar.record_drag:
            return {"CANCELLED", "PASS_THROUGH"}
        self._pull.record(self._start)
        return {"FINISHED", "PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        context.window_manager.event_timer_remove(self._timer)
        self._pull.hide()

    def _advance(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        before, self._time = self._time, time.monotonic()
        if self._is_held:
            view = (context.region, context.region_data)
            start, end = (
                view3d_utils.region_2d_to_location_3d(*view, mouse, self._place)
                for mouse in (self._grab, mouse_of(event))
            )
            ray = view3d_utils.region_2d_to_vector_3d(*view, mouse_of(event))
            self._pull.hold(self._time - before, end - start, ray)
        else:
            self._pull.push(self._time - before)
        self._pull.show()


class DragBranchTool(bpy.types.WorkSpaceTool):
    bl_space_type = "VIEW_3D"
    bl_context_mode = "OBJECT"
    bl_idname = "piavatar.drag_branch_tool"
    bl_label = "Drag Branch"
    bl_description = PIAVATAR_OT_drag_branch.bl_description
    bl_icon = "ops.generic.select_lasso"
    bl_cursor = "HAND"
    bl_keymap = (("piavatar.drag_branch", {"type": "LEFTMOUSE", "value": "PRESS"}, None),)
