"""Simulate Avatar and Clear Bake."""

from collections.abc import Generator

import bpy

from ..piavatar_addon.bake_record import clear_bake
from ..piavatar_addon.cast import baked_objects
from ..piavatar_addon.progress import Progress
from .job import JobOperator, SceneOperator


class PIAVATAR_OT_simulate_avatar(JobOperator):
    bl_idname = "piavatar.simulate_avatar"
    bl_label = "Simulate Avatar"
    bl_description = (
        "Bake every avatar and prop over the scene's frame range. "
        "With no avatar marked, the selected character becomes one"
    )

    def start(self, context: bpy.types.Context) -> Generator[Progress, None, str]:
        # Imported on first use: numpy would slow Blender's start.
        from ..piavatar_addon.avatar_job import simulate_avatar

        return simulate_avatar(context)


class PIAVATAR_OT_clear_bake(SceneOperator):
    bl_idname = "piavatar.clear_bake"
    bl_label = "Clear Bake"
    bl_description = "Return the selected objects to their state before the bake"

    def act(self, context: bpy.types.Context) -> None:
        baked = {found for obj in context.selected_objects for found in baked_objects(obj)}
        if not baked:
            self.report({"INFO"}, "None of the selected objects has a bake")
        for obj in baked:
            clear_bake(obj)


CLASSES = (PIAVATAR_OT_simulate_avatar, PIAVATAR_OT_clear_bake)
