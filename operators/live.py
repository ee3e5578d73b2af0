"""Turn Live on and off."""

from typing import ClassVar

import bpy

from ..piavatar_addon.live import running
from .job import SceneOperator


class PIAVATAR_OT_live(SceneOperator):
    bl_idname = "piavatar.live"
    bl_label = "Live"
    bl_description = (
        "Simulate in the viewport as you play the timeline, pose or change a setting. "
        "Nothing is baked, and the file stays as it is"
    )
    bl_options: ClassVar[set[str]] = set()  # type: ignore[misc]  # there is nothing to undo

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        return "Live needs a window" * bpy.app.background

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return running.Live.session is not None or super().poll(context)

    def act(self, context: bpy.types.Context) -> None:
        if running.Live.session:
            running.stop()
        else:
            running.start(context)
