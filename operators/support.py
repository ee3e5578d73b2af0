"""The buttons of the preferences."""

import bpy

from ..engine.io.file_system import discard
from ..piavatar_addon.common.extension import user_folder
from ..piavatar_addon.common.preferences import this_machine
from ..piavatar_addon.jobs.bug_report import bug_report, verdicts_file


class PIAVATAR_OT_copy_bug_report(bpy.types.Operator):
    bl_idname = "piavatar.copy_bug_report"
    bl_label = "Copy Details for a Bug Report"
    bl_description = "Copy the versions, the device and the last error. Nothing is sent anywhere"

    def execute(self, context: bpy.types.Context) -> set[str]:
        machine = this_machine()
        context.window_manager.clipboard = bug_report(machine.device, machine.threads)
        self.report({"INFO"}, "Copied. Paste it into your bug report")
        return {"FINISHED"}


class PIAVATAR_OT_forget_takes(bpy.types.Operator):
    bl_idname = "piavatar.forget_takes"
    bl_label = "Delete Kept Frames"
    bl_description = "Free the disk of the frames that are kept for retakes. Your bakes still play"

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ..engine.simulation.takes import forget_all

        forget_all(user_folder("unfinished"))
        return {"FINISHED"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.report({"INFO"}, "The next bake will start from its first frame")
        return self.execute(context)


class PIAVATAR_OT_retest_gpu(bpy.types.Operator):
    bl_idname = "piavatar.retest_gpu"
    bl_label = "Test the GPU Again"
    bl_description = "Make Auto compare the GPU with the CPU again, at the start of the next bake"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("No GPU has been tested yet")
        return verdicts_file().exists()

    def execute(self, context: bpy.types.Context) -> set[str]:
        discard(verdicts_file())
        self.report({"INFO"}, "The next bake will test the GPU again")
        return {"FINISHED"}
