"""Props that Blender's keys, parents and constraints carry, let go and catch."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.engine.shot import WORLD
from builders import (
    add_empty,
    add_floor,
    add_leg,
    furthest,
    go_to,
    new_file,
    only_when_touched,
    report,
    select,
    simulate,
    snapshot,
    stale,
    track,
)
from scenery import add_box, centre, child_of, interpolate, key, read

FPS, GRAVITY = 24, 9.81


def add_crate(place=(0, 0, 1), **settings):
    crate = add_box("Crate", place, (0.1, 0.2, 0.3), "PROP")
    for name, value in settings.items():
        setattr(crate.piavatar, name, value)
    return crate


def add_hand(name="Hand"):
    """An empty that flies at 2 m/s along X, and turns at 3 rad/s about Z."""
    hand = add_empty(name, (0, 0, 1))
    key(hand, "location", {1: (0, 0, 1), 25: (2, 0, 1)})
    key(hand, "rotation_euler", {1: (0, 0, 0), 25: (0, 0, 3)})
    interpolate(hand, "LINEAR")
    go_to(1)
    return hand


def spans():
    """The frames at which each of the last prop's holds starts and ends."""
    body = [body for body in read().shot.bodies if body.kind == "RIGID"][-1]
    return [(hold.start + 1, hold.end + 1) for hold in body.holds or ()]


def by_its_last_key():
    crate = add_crate()
    key(crate, "location", {1: (0, 0, 1), 7: (0.5, 0, 1)})
    key(crate, "rotation_euler", {1: (0, 0, 0), 7: (0, 0, 0.75)})
    interpolate(crate, "LINEAR")
    return crate


def by_a_strip_that_ends():
    crate = by_its_last_key()
    animation = crate.animation_data
    animation.nla_tracks.new().strips.new("Throw", 1, animation.action)
    animation.action = None
    return crate


def by_an_influence_that_fades():
    crate = add_crate()
    key(child_of(crate, add_hand()), "influence", {7: 1, 10: 0})
    return crate


def by_an_influence_that_steps():
    crate = add_crate()
    key(child_of(crate, add_hand()), "influence", {1: 1, 7: 0})
    interpolate(crate, "CONSTANT")
    return crate


def by_the_animated_box():
    crate = add_crate()
    bpy.ops.rigidbody.object_add()
    child_of(crate, add_hand())
    key(crate.rigid_body, "kinematic", {1: True, 7: False})
    return crate


@pytest.mark.parametrize(
    "release",
    [
        by_its_last_key,
        by_a_strip_that_ends,
        by_an_influence_that_fades,
        by_an_influence_that_steps,
        by_the_animated_box,
    ],
)
def test_a_prop_flies_on_with_its_speed_and_spin_and_its_keys_are_left_alone(release):
    crate = release()
    keyed, before = track(crate, (1, 3.5, 6)), snapshot()
    simulate()
    assert furthest(track(crate, (1, 3.5, 6)), keyed) < 1e-4
    assert centre(crate, 12) == pytest.approx(
        (2 * 11 / FPS, 0, 1 - GRAVITY / 2 * (5 / FPS) ** 2), abs=0.003
    )
    assert crate.matrix_world.to_euler()[:] == pytest.approx((0, 0, 3 * 11 / FPS), abs=0.005)
    assert not stale()
    first = track(crate, (5, 12))
    simulate()
    assert furthest(track(crate, (5, 12)), first) < 1e-6
    select(crate)
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before
    assert not crate.rigid_body or crate.rigid_body.type == "ACTIVE"


def test_keys_that_hide_the_jump_at_a_release_are_no_speed():
    """As an animator sets them: the prop's own place is keyed to where the hand has left it."""
    crate = add_crate()
    key(child_of(crate, add_hand()), "influence", {6: 1, 7: 0})
    key(crate, "location", {6: (0, 0, 1), 7: (0.5, 0, 1)})
    simulate()
    assert centre(crate, 12) == pytest.approx((2 * 11 / FPS, 0, 1 - GRAVITY / 32), abs=0.003)


def test_a_still_parent_or_a_key_at_the_start_leaves_it_free():
    crate = add_crate()
    crate.parent = add_empty("Set")
    key(crate.parent, "location", {1: (0, 0, 0), 9: (0, 0, 0)})
    child_of(crate, add_empty("Shelf"))
    key(crate, "location", {1: (0, 0, 1)})
    assert spans() == []
    key(crate, "location", {5: (0, 0, 1)})
    assert spans() == [(1, 5)]


def test_a_moving_parent_carries_it_until_that_stops():
    crate = add_crate()
    crate.parent = add_empty("Cart")
    key(crate.parent, "location", {1: (0, 0, 0), 9: (1, 0, 0)})
    assert spans() == [(1, 9)]


def test_it_is_passed_from_hand_to_hand_with_no_jump():
    crate, first, second = add_crate(), add_hand(), add_empty("Other Hand", (0, 1, 1))
    key(second, "location", {5: (0, 1, 1), 12: (0, 1, 1.5)})
    key(giving := child_of(crate, first), "influence", {1: 1, 5: 0})
    interpolate(crate, "CONSTANT")
    go_to(4.999)
    key(child_of(crate, second, crate.matrix_world.copy()), "influence", {1: 0, 5: 1})
    interpolate(crate, "CONSTANT")
    keyed = track(crate, range(1, 13))
    simulate()
    assert furthest(track(crate, range(1, 13)), keyed) < 0.001
    key(giving, "influence", {4: 0})
    assert "'Crate'" in stale()


def test_editing_what_carries_it_makes_the_bake_stale():
    crate, hand = add_crate(), add_hand()
    constraint = child_of(crate, hand)
    simulate()
    constraint.use_location_x = False
    assert "'Crate'" in stale()
    constraint.use_location_x = True
    assert not stale()
    key(hand, "location", {9: (0, 1, 1)})
    assert "'Crate'" in stale()


def test_a_carried_prop_pushes_another():
    add_floor()
    other = add_box("Other", (0.5, 0, 0.1), (0.2, 0.2, 0.2), "PROP")
    crate = add_crate((0, 0, 0.16))
    key(crate, "location", {1: (0, 0, 0.16), 12: (0.8, 0, 0.16)})
    simulate()
    assert centre(crate, 12) == pytest.approx((0.8, 0, 0.16), abs=1e-5)
    assert centre(other, 12)[0] > 0.8 + 0.149


def on_a_shin(mass):
    """Of an armature that is scaled, as an imported one often is."""
    rig, leg = add_leg()
    rig.piavatar.role, rig.scale = "AVATAR", (1.2, 1.2, 1.2)
    only_when_touched()
    go_to(1)
    crate = add_crate(track(leg, [1])[0, 0], mass=mass)
    place = crate.matrix_world.copy()
    crate.parent, crate.parent_type, crate.parent_bone = rig, "BONE", "shin"
    bpy.context.view_layer.update()
    crate.matrix_world = place
    return rig, leg, crate


@pytest.mark.parametrize("strength", [1.0, 0.5])
def test_a_prop_on_a_bone_stays_on_the_simulated_limb_and_drags_only_a_weak_one(strength):
    rig, leg, crate = on_a_shin(mass=20)
    rig.pose.bones["thigh"].piavatar_strength = strength
    keyed = track(crate, range(1, 13))
    simulate()
    baked, tips = track(crate, range(1, 13)), track(leg, range(1, 13))[:, :320:40]
    distances = np.linalg.norm(baked[:, :, None] - tips[:, None], axis=3)
    assert np.abs(distances - distances[0]).max() < 0.005
    assert furthest(baked, keyed) > 0.1 if strength < 1 else furthest(baked, keyed) < 1e-4
    assert not report()["warnings"]


def test_a_bone_that_does_not_deform_hands_its_prop_to_its_parent():
    rig, _, crate = on_a_shin(mass=1)
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    socket = rig.data.edit_bones.new("socket")
    socket.tail, socket.parent, socket.use_deform = (0, 0.1, 0), rig.data.edit_bones["thigh"], False
    bpy.ops.object.mode_set(mode="OBJECT")
    crate.parent_bone = "socket"
    reading = read()
    (hold,) = reading.shot.bodies[1].holds
    assert hold.holder != WORLD and reading.movers[0].bone_names[hold.bone] == "thigh"


def test_an_avatar_may_follow_a_prop_for_as_long_as_that_is_keyed():
    rig, _ = add_leg()
    rig.piavatar.role, crate = "AVATAR", by_its_last_key()
    rig.pose.bones["shin"].constraints.new("IK").target = crate
    assert "'Leg Rig' follows the prop 'Crate'" in " ".join(read().warnings)
    key(crate, "location", {12: (1, 0, 1)})
    assert not read().warnings


def test_match_finds_the_mass_with_which_a_throw_lands_in_a_wind(scene):
    crate, scene.frame_end = by_an_influence_that_fades(), 20
    bpy.ops.object.effector_add(type="WIND", rotation=(0, np.pi / 2, 0))
    bpy.context.object.field.strength, bpy.context.object.field.flow = 96, 0
    fall = np.sqrt(2 * (1 - 1.1 * 0.15) / GRAVITY)
    scene.piavatar.match_target = add_empty("Spot", (0.5 + 2 * fall + 4 / 2 * fall**2 / 0.5, 0, 0))
    bpy.ops.piavatar.match_target()
    assert crate.piavatar.mass == pytest.approx(0.5, rel=0.05)


def test_a_late_release_keeps_the_earlier_frames_and_equals_a_whole_bake(scene):
    scene.frame_end, crate = 30, add_crate()
    constraint = child_of(crate, add_hand())
    key(constraint, "influence", {35: 1, 36: 0})
    simulate()
    scene.frame_end = 40
    key(constraint, "influence", {33: 1, 34: 0, 35: 0})
    simulate()
    retake = track(crate, (20, 40))
    assert report()["resumed_at"] == 29
    bpy.ops.piavatar.forget_takes()
    simulate()
    assert furthest(track(crate, (20, 40)), retake) == 0


def test_an_export_shows_the_throw(tmp_path):
    crate = by_an_influence_that_fades()
    simulate()
    expected = track(crate, (3, 7, 12)).mean(axis=1)
    bpy.ops.piavatar.export_bake(filepath=str(tmp_path / "throw.glb"))
    new_file(None)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "throw.glb"))
    (crate,) = (obj for obj in bpy.data.objects if obj.type == "MESH")
    assert furthest(track(crate, (2, 6, 11)).mean(axis=1), expected) < 5e-4


def test_what_cannot_be_carried_is_refused_by_name():
    crate = add_crate(is_soft=True)
    constraint = child_of(crate, add_hand())
    with pytest.raises(RuntimeError, match="'Crate' is soft, so keys"):
        simulate()
    crate.piavatar.is_soft = False
    constraint.target = add_box("Tray", (0, 0, 0), (1, 1, 0.1), "PROP")
    with pytest.raises(RuntimeError, match="makes 'Crate' follow 'Tray' while that is a free prop"):
        simulate()
    crate.constraints.clear()
    crate.modifiers.new("Armature", "ARMATURE").object = rig = add_leg()[0]
    rig.piavatar.role = "AVATAR"
    with pytest.raises(RuntimeError, match="'Crate' is a rigid prop, but the avatar 'Leg Rig'"):
        simulate()


def test_what_does_nothing_is_named_in_the_report():
    crate = by_its_last_key()
    crate.piavatar.velocity = (1, 0, 0)
    assert "'Crate' starts out carried, so its Velocity" in " ".join(read().warnings)
    bpy.ops.rigidbody.object_add()
    assert "nothing carries it until its Animated box is on" in " ".join(read().warnings)
