"""Add the settings, the handlers and the command line to Blender."""

from contextlib import ExitStack

import bpy
from bpy.props import PointerProperty

from .avatar.properties import BONE_STRENGTH, BodySettings
from .avatar.scene_properties import ShotSettings
from .bakes import cache_files
from .common import settings, trial_strip
from .common.extension import register_classes
from .common.preferences import Preferences
from .common.settings import KEYABLE
from .jobs import command_line, live_preview, stale_bakes, warm_worker
from .wind.properties import Spot, WindSceneSettings, WindSettings


class ObjectSettings(WindSettings, BodySettings, bpy.types.PropertyGroup):
    pass


class SceneSettings(WindSceneSettings, ShotSettings, bpy.types.PropertyGroup):
    pass


PROPERTIES = {
    (bpy.types.Object, "piavatar"): PointerProperty(type=ObjectSettings, **KEYABLE),
    (bpy.types.Object, "piavatar_keeper"): PointerProperty(type=bpy.types.Object, **KEYABLE),
    (bpy.types.PoseBone, "piavatar_strength"): BONE_STRENGTH,
    (bpy.types.Scene, "piavatar"): PointerProperty(type=SceneSettings, **KEYABLE),
}


def register(undo: ExitStack) -> None:
    register_classes(undo, (Preferences, Spot, ObjectSettings, SceneSettings))
    for (kind, name), declaration in PROPERTIES.items():
        setattr(kind, name, declaration)
        undo.callback(delattr, kind, name)
    for module in (cache_files, live_preview, settings, stale_bakes):
        for event, handler in module.HANDLERS.items():
            getattr(bpy.app.handlers, event).append(handler)
            undo.callback(getattr(bpy.app.handlers, event).remove, handler)
    command = bpy.utils.register_cli_command("piavatar", command_line.main)
    undo.callback(bpy.utils.unregister_cli_command, command)
    undo.callback(cache_files.delete_replaced_caches)
    stale_bakes.judge_soon()
    undo.callback(stale_bakes.stop)
    undo.callback(warm_worker.stop)
    undo.callback(trial_strip.forget_all)
    sidebar = bpy.types.SpaceView3D.draw_handler_add(warm_worker.notice_tab, (), "UI", "POST_PIXEL")
    undo.callback(bpy.types.SpaceView3D.draw_handler_remove, sidebar, "UI")
