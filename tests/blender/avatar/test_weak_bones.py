"""A bone's own strength on rigs with control bones, and what cannot step."""

import bpy
import pytest
from bl_ext.user_default.piavatar.examples.staging import add_player
from builders import (
    add_ball,
    add_floor,
    add_kick,
    add_leg,
    furthest,
    only_when_touched,
    report,
    select,
    simulate,
    snapshot,
    track,
)

FRAMES = range(1, 13)


def add_control(rig):
    """A bone that lies on the shin, and deforms nothing."""
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    shin, control = rig.data.edit_bones["shin"], rig.data.edit_bones.new("control")
    control.head, control.tail, control.parent = shin.head, shin.tail, shin.parent
    control.use_deform = False
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig.pose.bones["control"]


def test_a_weak_control_weakens_the_bone_that_copies_it():
    rig, leg = add_leg()
    add_control(rig)
    copying = rig.pose.bones["shin"].constraints.new("COPY_TRANSFORMS")
    copying.target, copying.subtarget = rig, "control"
    only_when_touched()
    animated, paths = track(leg, FRAMES), []
    for weak, firm in (("shin", "control"), ("control", "shin")):
        rig.pose.bones[weak].piavatar_strength, rig.pose.bones[firm].piavatar_strength = 0.4, 1
        simulate()
        paths.append(track(leg, FRAMES))
    assert furthest(paths[0], animated) > 0.05
    assert furthest(*paths) < 1e-4


def test_a_weak_bone_that_leads_no_skin_is_refused():
    rig, _ = add_leg()
    add_control(rig).piavatar_strength = 0.4
    before = snapshot()
    with pytest.raises(RuntimeError, match=r"'control' of 'Leg Rig' .* no skin follows"):
        simulate()
    assert snapshot() == before


@pytest.mark.parametrize("strength", [0.6, 1.0])
def test_a_weakened_rig_with_no_legs_is_named(strength):
    rig, _, _ = add_kick()
    rig.piavatar.pose_strength = strength
    simulate()
    is_named = any("'Leg Rig' cannot step" in warning for warning in report()["warnings"])
    assert is_named == (strength < 1)


@pytest.mark.parametrize("has_floor", [False, True])
def test_a_character_with_nothing_to_step_on_is_named(scene, has_floor):
    add_player("Player", pose_strength=0.6)
    add_ball((0, -1, 1))
    if has_floor:
        add_floor()
    scene.frame_end = 2
    simulate()
    warnings = " ".join(report()["warnings"])
    assert ("nothing to step on" in warnings) != has_floor
    assert "cannot step" not in warnings
