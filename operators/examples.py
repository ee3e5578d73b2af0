"""Add Example."""

import bpy
from bpy.props import EnumProperty

from ..piavatar_addon.common.reports import Outcome
from .job import SceneOperator

STARTERS = [
    ("KICK", "Kick", "A footballer, a ball and a pitch, ready for Simulate Avatar", "SPHERE", 0),
    ("PUNCH", "Punch", "Two avatars, ready for Simulate Avatar", "COMMUNITY", 1),
    ("TREE", "Tree", "A tree with no rig, ready for Bake Wind", "FORCE_WIND", 2),
    ("FOREST", "Forest", "Scattered trees in a rising storm, ready for Bake Wind", "PARTICLES", 4),
    ("BUSH", "Bush", "A walk through a bush in wind, ready for Simulate Avatar", "STRANDS", 3),
]


class PIAVATAR_OT_add_example(SceneOperator):
    bl_idname = "piavatar.add_example"
    bl_label = "Add Example"
    bl_description = "Open an example in a new scene. Your own scene stays as it is"
    modes = {"OBJECT"}  # noqa: RUF012

    example: EnumProperty(name="Example", items=STARTERS)

    def act(self, context: bpy.types.Context) -> Outcome:
        from ..examples.starters import open_starter

        button = "Bake Wind" if self.example in {"TREE", "FOREST"} else "Simulate Avatar"
        name = open_starter(context, self.example).name
        return Outcome(f"Added the scene '{name}'. Press {button}, in the sidebar's PIAvatar tab")


def draw_add_entry(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator_menu_enum(
        "piavatar.add_example", "example", text="PIAvatar Example", icon="PHYSICS"
    )
