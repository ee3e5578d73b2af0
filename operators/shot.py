"""Cast a shot, check it, and match it to a target."""

from collections.abc import Generator

import bpy
from bpy.props import EnumProperty, IntProperty

from ..piavatar_addon.avatar.cast import give_role, takes_role
from ..piavatar_addon.avatar.properties import ROLES
from ..piavatar_addon.common.reports import Outcome, go_to_overlap, report_of
from ..piavatar_addon.common.trial_strip import strip_of
from ..piavatar_addon.jobs.progress import Progress
from ..piavatar_addon.wind.contact_trees import with_whole_trees
from .job import JobOperator, SceneOperator


class PIAVATAR_OT_set_role(SceneOperator):
    bl_idname = "piavatar.set_role"
    bl_label = "Set Role"
    bl_description = "Give the selected objects a role in Simulate Avatar"

    role: EnumProperty(name="Role", items=ROLES)

    @classmethod
    def description(cls, context: bpy.types.Context, properties: "PIAVATAR_OT_set_role") -> str:
        meaning = next(text for role, _, text, *_ in ROLES if role == properties.role)
        return f"Give the selected objects the role {properties.role.title()}: {meaning.lower()}"

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        fits = any(map(takes_role, context.selected_objects))
        return "" if fits else "Select a character, a mesh, a curve or an instance"

    def act(self, context: bpy.types.Context) -> None:
        give_role(with_whole_trees(context, self.role), self.role)


class PIAVATAR_OT_check(JobOperator):
    bl_idname = "piavatar.check"
    bl_label = "Check"
    bl_description = "Look for problems, and find how much time, memory and disk a bake will take"
    plays_result = False

    def start(self, context: bpy.types.Context) -> Generator[Progress, None, Outcome]:
        from ..piavatar_addon.jobs.check import check_shot

        return check_shot(context)


class PIAVATAR_OT_show_overlap(SceneOperator):
    bl_idname = "piavatar.show_overlap"
    bl_label = "Go There"
    bl_description = "Go to the frame of the deepest overlap, and put the 3D cursor on it"

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        report = report_of(context.scene)
        return "" if report and report.overlap else "The last bake found no overlap"

    def act(self, context: bpy.types.Context) -> None:
        go_to_overlap(context)


class PIAVATAR_OT_match_target(JobOperator):
    bl_idname = "piavatar.match_target"
    bl_label = "Match"
    bl_description = "Find the mass or stiffness that reaches the goal, set it, and bake with it"

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        settings = context.scene.piavatar
        if settings.match_goal == "DESCRIPTION":
            is_wordless = not (settings.match_word and settings.match_opposite)
            return "Type a Word and its Opposite, such as lying and standing" * is_wordless
        is_aimless = settings.match_goal == "LANDING" and not settings.match_target
        return "Choose a Target, such as an empty, for the prop to land at" * is_aimless

    def start(self, context: bpy.types.Context) -> Generator[Progress, None, Outcome]:
        from ..piavatar_addon.jobs.match import match_target
        from ..piavatar_addon.jobs.match_description import match_description

        is_described = context.scene.piavatar.match_goal == "DESCRIPTION"
        return (match_description if is_described else match_target)(context)


class PIAVATAR_OT_pick_trial(JobOperator):
    bl_idname = "piavatar.pick_trial"
    bl_label = "Pick Trial"
    bl_description = "Set this trial's values, and bake with them"

    index: IntProperty(name="Trial", description="Its place in the strip, from 0", min=0)

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        return "" if strip_of(context.scene) else "Match a Description first"

    def start(self, context: bpy.types.Context) -> Generator[Progress, None, Outcome]:
        from ..piavatar_addon.jobs.match_description import pick_trial

        return pick_trial(context, self.index)
