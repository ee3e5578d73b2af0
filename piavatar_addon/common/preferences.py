"""What belongs to the machine, and not to a file."""

import os
from dataclasses import dataclass

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty

from ...engine.judge.address import DEFAULT_ADDRESS, DEFAULT_PATIENCE, Server
from .extension import EXTENSION

DEVICES = {"AUTO": None, "GPU": "cuda", "CPU": "cpu"}
# In memory only, since Blender saves its preferences as a .blend file too.
secrets = {"key": os.environ.get("PIAVATAR_JUDGE_KEY", "")}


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
    judge_address: StringProperty(
        name="Judge Address",
        description="The server that judges pictures for Match: Ollama, llama.cpp or vLLM. One on "
        "another computer needs Allow Online Access",
        default=DEFAULT_ADDRESS,
    )
    judge_model: StringProperty(
        name="Judge Model", description="A model that sees pictures, as its server names it"
    )
    judge_key: StringProperty(
        name="Judge Key",
        description="If the server asks for one. It is not saved, and is gone when Blender quits",
        subtype="PASSWORD",
        get=lambda _: secrets["key"],
        set=lambda _, key: secrets.update(key=key),
    )
    judge_timeout: FloatProperty(
        name="Judge Timeout",
        description="How long Match waits for each of the judge's answers",
        default=DEFAULT_PATIENCE,
        min=0.1,
        max=3600.0,
        step=1000,
        unit="TIME_ABSOLUTE",
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.row().prop(self, "device", expand=True)
        self.layout.prop(self, "threads", text="CPU Threads" if self.threads else "Threads (Auto)")
        self.layout.prop(self, "cache_folder", placeholder="Beside the .blend file")
        judge = self.layout.column(align=True)
        judge.prop(self, "judge_address", placeholder=DEFAULT_ADDRESS)
        judge.prop(self, "judge_model", placeholder="The server's only one")
        judge.prop(self, "judge_key")
        judge.prop(self, "judge_timeout")
        buttons = self.layout.row()
        buttons.operator("piavatar.forget_takes", icon="TRASH")
        buttons.operator("piavatar.retest_gpu", icon="FILE_REFRESH")
        buttons.operator("piavatar.copy_bug_report", icon="COPYDOWN")


def this_machine() -> Machine:
    entry = bpy.context.preferences.addons.get(EXTENSION)
    chosen = entry.preferences if entry else Machine()
    return Machine(chosen.device, chosen.threads, chosen.cache_folder)


def this_judge() -> Server:
    server = Server(key=secrets["key"].strip(), may_go_online=bpy.app.online_access)
    if entry := bpy.context.preferences.addons.get(EXTENSION):
        chosen = entry.preferences
        server.address, server.model = chosen.judge_address, chosen.judge_model
        server.patience = chosen.judge_timeout
    return server
