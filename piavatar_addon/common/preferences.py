"""What belongs to the machine, and not to a file."""

from dataclasses import dataclass

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty

from .extension import EXTENSION

DEVICES = {"AUTO": None, "GPU": "cuda", "CPU": "cpu"}


@dataclass
class Machine:
    device: str = "AUTO"  # a key of DEVICES
    threads: int = 0
    cache_folder: str = ""


class Preferences(bpy.types.AddonPreferences):
    bl_idname = EXTENSION

    device: EnumProperty(
        name="Device",
        description="Whether avatars and props are simulated on the processor or a graphics card",
        items=[
            (
                "AUTO",
                "Auto",
                "Use an NVIDIA card if it passes a test and is faster, or else the CPU",
                0,
            ),
            ("GPU", "GPU", "Always use the NVIDIA card. If it fails, the bake stops", 1),
            ("CPU", "CPU", "Use the processor. A scene then always gives the same bake", 2),
        ],
    )
    threads: IntProperty(
        name="CPU Threads", description="At 0, use as many as suit the shot, up to 8", min=0, max=64
    )
    cache_folder: StringProperty(
        name="Cache Folder",
        description="Where point caches are stored. If empty, they go beside the .blend file",
        subtype="DIR_PATH",
        options={"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set(),
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.row().prop(self, "device", expand=True)
        self.layout.prop(self, "threads", text="CPU Threads" if self.threads else "Threads (Auto)")
        self.layout.prop(self, "cache_folder", placeholder="Beside the .blend file")
        buttons = self.layout.row()
        buttons.operator("piavatar.forget_takes", icon="TRASH")
        buttons.operator("piavatar.retest_gpu", icon="FILE_REFRESH")
        buttons.operator("piavatar.copy_bug_report", icon="COPYDOWN")


def this_machine() -> Machine:
    entry = bpy.context.preferences.addons.get(EXTENSION)
    chosen = entry.preferences if entry else Machine()
    return Machine(chosen.device, chosen.threads, chosen.cache_folder)
