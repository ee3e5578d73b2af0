"""Simulate Avatar on whole scenes."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.kick import build_kick
from bl_ext.user_default.piavatar.examples.measuring import on_bones
from builders import (
    add_ball,
    add_floor,
    add_kick,
    add_leg,
    closest_gap,
    furthest,
    only_when_touched,
    positions,
    select,
    simulate,
    snapshot,
    track,
)
from mathutils.bvhtree import BVHTree


def test_the_demo_kick_sends_the_ball_off_and_the_selected_character_becomes_the_avatar():
    rig = build_kick()
    body, ball = bpy.data.objects["Body"], bpy.data.objects["Ball"]
    before, spot = track(body, (10, 22, 48)), positions(ball, 1)
    simulate()
    after = track(body, (10, 22, 48))
    assert rig.piavatar.role == "AVATAR"
    assert furthest(positions(ball, 19), spot) < 1e-3
    head, foot = (on_bones(body, bone, least=0.99) for bone in ("head", "ball_r"))
    assert furthest(after[0, head], before[0, head]) < 5e-3 < 0.01 < furthest(after[0], before[0])
    assert furthest(after[1, foot], before[1, foot]) > 0.01
    assert furthest(after[2, head | foot], before[2, head | foot]) < 1e-3
    assert positions(ball, 30).mean(axis=0)[1] < -3
    assert abs(closest_gap(body, ball, np.arange(20, 21.5, 0.02))) < 0.01


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_an_untouched_character_keeps_its_animation_between_frames_too(output):
    _, leg = add_leg()
    frames = np.arange(-1, 15, 0.37)
    before = track(leg, frames)
    select(leg)
    only_when_touched()
    simulate(output)
    assert furthest(track(leg, frames), before) < 1e-4


def test_a_scaled_turned_centimetre_scene_far_from_the_origin_gives_the_same_kick(scene):
    rig, leg, ball = add_kick()
    simulate()
    expected = positions(ball, 9).mean(axis=0), positions(leg, 8)
    world = bpy.data.objects.new("World", None)
    scene.collection.objects.link(world)
    rig.parent = ball.parent = world
    world.scale, world.rotation_euler.z, world.location.x = (100, 100, 100), np.pi / 2, 1e5
    scene.unit_settings.scale_length = 0.01
    simulate()
    back = np.array(world.matrix_world.inverted())
    ball_now, leg_now = (
        p @ back[:3, :3].T + back[:3, 3] for p in (positions(ball, 9), positions(leg, 8))
    )
    assert furthest(ball_now.mean(axis=0), expected[0]) < 0.05 * np.linalg.norm(expected[0])
    assert furthest(leg_now, expected[1]) < 0.01


def test_a_mesh_parented_to_a_bone_kicks_too():
    rig, _, ball = add_kick(location=(0.35, 0.2, 0.3))
    bpy.ops.mesh.primitive_cube_add(size=1)
    bat = bpy.context.object
    bat.parent, bat.parent_type, bat.parent_bone = rig, "BONE", "shin"
    bat.scale, bat.location = (0.9, 0.15, 0.1), (0, -0.2, 0)
    before = positions(bat, 8)
    simulate()
    assert positions(ball, 12).mean(axis=0)[1] > 0.5
    assert furthest(positions(bat, 8), before) > 0.02


@pytest.mark.parametrize("deforms", [False, True])
def test_an_animated_open_collider_lifts_a_prop(deforms):
    ball, floor = add_ball((0, 0, 0.11), wait_for_touch=False, bounce=0), add_floor()
    floor.scale = (0.05, 0.05, 1)
    if deforms:
        floor.shape_key_add()
        key = floor.shape_key_add()
        for point in key.data:
            point.co.z = 0.2
    for frame, share in ((1, 0), (12, 1)):
        if deforms:
            key.value = share
            key.keyframe_insert("value", frame=frame)
        else:
            floor.location.z = 0.2 * share
            floor.keyframe_insert("location", frame=frame)
    simulate()
    for frame in (4, 6.5, 12):
        assert positions(ball, frame)[:, 2].min() == pytest.approx(
            positions(floor, frame)[0, 2], abs=0.005
        )
    assert positions(ball, 12)[:, 2].min() > 0.19


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_a_soft_prop_squashes_on_the_floor(output):
    ball = add_ball((0, 0, 0.3), is_soft=True, stiffness=20, mass=5, velocity=(1, 0, -3))
    add_floor()
    simulate(output)
    meshes = track(ball, np.arange(1, 12, 0.1))
    assert np.ptp(meshes[..., 2], axis=1).min() < 0.8 * 0.22
    assert abs(meshes[..., 2].min()) < 0.005
    assert meshes[-1, :, 0].mean() > 0.2


def test_frames_are_seconds_at_any_rate_and_start(scene):
    ball = add_ball((0, 0, 0), wait_for_touch=False, velocity=(2, 0, 0))
    scene.render.fps, scene.render.fps_base = 30, 1.001
    scene.frame_end, scene.frame_start = 1016, 1001
    simulate()
    seconds = 15 * 1.001 / 30
    assert positions(ball, 1016).mean(axis=0) == pytest.approx(
        (2 * seconds, 0, -4.905 * seconds**2), abs=6e-3
    )
    for outside in (990, 1018):
        assert positions(ball, outside).mean(axis=0) == pytest.approx((0, 0, 0), abs=1e-5)


def test_the_subdivided_surface_does_the_touching():
    bpy.ops.mesh.primitive_cube_add(size=0.4, location=(0, 0, 0.25))
    blob = bpy.context.object
    blob.modifiers.new("Subdivision", "SUBSURF").render_levels = 3
    blob.piavatar.role, blob.piavatar.is_soft, blob.piavatar.bounce, blob.piavatar.mass = (
        "PROP",
        True,
        0.3,
        10,
    )
    add_floor()
    before = snapshot()
    simulate()
    assert abs(track(blob, np.arange(1, 12, 0.25))[..., 2].min()) < 0.005
    select(blob)
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


def test_a_prop_that_is_also_a_rigid_body_follows_the_bake():
    _, leg, ball = add_kick()
    bpy.ops.rigidbody.object_add()
    simulate()
    assert abs(closest_gap(leg, ball, np.arange(1, 7.5, 0.02))) < 0.01
    bpy.ops.piavatar.clear_bake()
    assert not ball.rigid_body.kinematic


@pytest.mark.parametrize(("quality", "bar"), [("DRAFT", 0.01), ("FINAL", 0.005)])
def test_a_boxs_edges_do_not_poke_between_vertices(quality, bar, scene):
    rig, leg = add_leg()
    rig.piavatar.role, scene.piavatar.quality, scene.frame_end = "AVATAR", quality, 6
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=(0.012, -0.25, 1.3), rotation=(0, 0, 0.7))
    box = bpy.context.object
    box.piavatar.role = "COLLIDER"
    box.keyframe_insert("location", frame=1)
    box.location.y = -0.19
    box.keyframe_insert("location", frame=4)
    simulate()
    skin = BVHTree.FromPolygons(
        positions(leg, 6).tolist(), [face.vertices[:] for face in leg.data.polygons]
    )
    corners = positions(box, 6)
    points = np.concatenate(
        [np.linspace(*corners[list(edge.vertices)], 20) for edge in box.data.edges]
    )
    gaps = [
        np.dot(point - near, normal)
        for point in points
        for near, normal, _, _ in [skin.find_nearest(point)]
    ]
    assert abs(min(gaps)) < bar
