"""Props with parents and children, and avatars that are more than a skinned mesh."""

import gc
from pathlib import Path

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.measuring import misfit
from builders import (
    add_ball,
    add_empty,
    add_floor,
    add_kick,
    closest_gap,
    furthest,
    new_file,
    only_when_touched,
    played,
    positions,
    select,
    shown,
    simulate,
    snapshot,
    track,
)
from scenery import add_box, add_instance, add_nodes, bottom, centre, key, put_away, read

IMPACT = np.arange(4, 8, 0.05)


def widen(nodes, geometry):
    offset = nodes.weighted_sum((nodes.add("GeometryNodeInputNormal")[0], 0.08))
    return nodes.add("GeometryNodeSetPosition", {0: geometry, "Offset": offset})[0]


def by_nodes(leg):
    add_nodes(leg, widen)


def by_solidify(leg):
    shell = leg.modifiers.new("Solidify", "SOLIDIFY")
    shell.thickness, shell.offset = 0.08, 1


def by_remeshing(leg):
    """Into other faces at each frame."""

    def coat(nodes, mesh):
        level = nodes.math("MODULO", nodes.add("GeometryNodeInputSceneTime")["Frame"], 2)
        return nodes.add("GeometryNodeSubdivideMesh", {0: widen(nodes, mesh), "Level": level})[0]

    add_nodes(leg, coat)


@pytest.mark.parametrize("change", [by_nodes, by_solidify, by_remeshing])
def test_a_ball_meets_the_skin_that_later_modifiers_have_widened(change, scene):
    _, leg, ball = add_kick(location=(0, 0.3, 0.3))
    change(leg)
    scene.frame_end = 8
    simulate()
    assert abs(closest_gap(leg, ball, IMPACT)) < 0.01
    assert centre(ball, 8)[1] > 0.4


@pytest.mark.parametrize("is_soft", [False, True])
def test_a_table_stands_on_the_legs_that_are_its_children(is_soft):
    top = add_box("Top", (0, 0, 0.6), (0.6, 0.6, 0.1), "PROP")
    top.piavatar.bounce, top.piavatar.is_soft, top.piavatar.stiffness = 0, is_soft, 300
    corners = [(x, y, -0.3) for x in (-0.22, 0.22) for y in (-0.22, 0.22)]
    legs = [add_box("Leg", corner, (0.14, 0.14, 0.52), parent=top) for corner in corners]
    legs[0].piavatar.role = "NONE" if is_soft else "COLLIDER"
    add_floor()
    before = snapshot()
    simulate()
    assert [bottom(leg, 12) for leg in legs] == pytest.approx(
        [0] * 4, abs=0.015 if is_soft else 0.003
    )
    assert centre(top, 12)[2] == pytest.approx(0.56, abs=0.02)
    select(legs[1])
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


def test_a_turned_prop_keeps_its_shape_under_a_parent_that_is_scaled_unevenly():
    parent = add_empty("Parent")
    parent.scale = (2, 1, 1)
    box = add_box("Box", (0, 0, 0.5), (0.2, 0.2, 0.2), "PROP", parent)
    box.rotation_euler = (0.3, 0.5, 0.7)
    add_floor()
    before, start = snapshot(), positions(box, 1)
    simulate()
    assert furthest(positions(box, 1), start) < 1e-5
    assert max(misfit(mesh, start) for mesh in track(box, (4, 8.5, 12))) < 1e-4
    assert abs(track(box, np.arange(1, 12, 0.1))[..., 2].min()) < 0.005
    select(box)
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


def test_props_under_a_baked_parent_go_their_own_way_and_bake_the_same_again(scene):
    parent = add_box("Parent", (0, 0, 0.4), (0.2, 0.2, 0.2), "PROP")
    parent.rotation_euler.y, parent.piavatar.velocity = 0.5, (2, 0, 0)
    balls = [add_ball((0, y, 2), wait_for_touch=False, is_soft=y > 1) for y in (1, 2)]
    for ball in balls:
        ball.parent = parent
    add_floor()
    frames, bakes = (4, 7.3, 9.6, 12), []
    starts = np.array([centre(ball, 3) for ball in balls])
    for scene.frame_start in (3, 1, 3):
        simulate()
        bakes.append(played(parent, *balls, frames=frames))
    assert furthest(bakes[0], bakes[2]) < 1e-6
    for frame in frames:
        expected = starts - (0, 0, 4.905 * ((frame - 3) / 24) ** 2)
        assert furthest(np.array([centre(ball, frame) for ball in balls]), expected) < 0.01


def grow_object(rig, start):
    key(rig, "scale", {1: (start,) * 3, 4: (1, 1, 1)})


def grow_bone(rig, start):
    key(rig.pose.bones["thigh"], "scale", {1: (start,) * 3, 4: (1, 1, 1)})


def test_the_scale_at_the_first_frame_does_not_change_a_later_blow(tmp_path):
    strays = []
    for grow, start in ((grow_object, 1), (grow_object, 0.3), (grow_bone, 0)):
        new_file(tmp_path / "shot.blend", last_frame=9)
        rig, leg, _ = add_kick(location=(0, 0.4, 0.17))
        grow(rig, start)
        only_when_touched()
        animation = track(leg, range(1, 10))
        simulate()
        strays.append(track(leg, range(1, 10)) - animation)
    assert furthest(strays[0]) > 0.005
    assert furthest(np.array(strays), strays[0]) < 0.003


def add_follower(kind):
    """The leg is the cage, and the body lies 2 cm inside it."""
    rig, cage, ball = add_kick()
    body = bpy.data.objects.new("Body", cage.data.copy())
    bpy.context.collection.objects.link(body)
    body.vertex_groups.clear()
    for vertex in cage.data.vertices:
        vertex.co += 0.02 * body.data.vertices[vertex.index].normal
    cage.modifiers.new("Weld", "WELD")
    cage.modifiers.new("Coarse", "DECIMATE").ratio = 0.05
    cage.modifiers.move(0, 2)
    rig.data.pose_position, modifier = "REST", body.modifiers.new(kind, kind)
    select(body)
    if kind == "MESH_DEFORM":
        modifier.object, modifier.precision, cage.hide_render = cage, 4, True
        bpy.ops.object.meshdeform_bind(modifier=kind)
    elif kind == "SURFACE_DEFORM":
        modifier.target = cage
        bpy.ops.object.surfacedeform_bind(modifier=kind)
        bpy.context.view_layer.update()
        put_away(cage)
    else:
        cage.hide_render, modifier.object = True, add_lattice(rig)
    rig.data.pose_position = "POSE"
    return rig, body, ball


def add_lattice(rig):
    lattice = bpy.data.objects.new("Lattice", bpy.data.lattices.new("Lattice"))
    bpy.context.collection.objects.link(lattice)
    lattice.location, lattice.scale, lattice.data.points_w = (0, 0, 0.8), (0.4, 0.4, 1.6), 12
    for index, point in enumerate(lattice.data.points):
        height = 0.8 + 1.6 * point.co.z
        name = "pelvis" if height > 1 else "thigh" if height > 0.55 else "shin"
        group = lattice.vertex_groups.get(name) or lattice.vertex_groups.new(name=name)
        group.add([index], 1, "REPLACE")
    lattice.modifiers.new("Armature", "ARMATURE").object = rig
    return lattice


@pytest.mark.parametrize(
    ("kind", "output"),
    [("MESH_DEFORM", "POINT_CACHE"), ("SURFACE_DEFORM", "SHAPE_KEYS"), ("LATTICE", "POINT_CACHE")],
)
def test_a_body_that_follows_a_skinned_cage_is_the_avatar(kind, output, scene):
    scene.frame_end = 8
    rig, body, ball = add_follower(kind)
    frames = (1, 3.3, 4.5, 8)
    only_when_touched()
    before, animation = snapshot(), track(body, frames)
    assert furthest(animation[0], animation[-1]) > 0.5
    simulate(output)
    baked = played(body, frames=frames)
    assert furthest(baked[:-1], animation[:-1]) < 0.002
    assert furthest(baked[-1], animation[-1]) > 0.02
    assert abs(closest_gap(shown(body), ball, IMPACT)) < 0.01
    assert centre(ball, 8)[1] > 0.3
    select(rig, ball)
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


def test_reading_leaves_no_file_open_or_mapped():
    """Windows could neither delete nor replace it."""
    add_kick()
    reading = read()
    frames = reading.shot.bodies[0].animation.frames
    assert furthest(frames[0], frames[-1]) > 0.5
    assert not any(isinstance(each, np.memmap) for each in gc.get_objects())
    if (own := Path("/proc/self")).exists():
        held = (own / "maps").read_text() + str([fd.resolve() for fd in (own / "fd").iterdir()])
        assert str(frames.path.parent) not in held


def test_what_cannot_be_baked_where_it_is_shown_gets_a_warning():
    rig, leg, ball = add_kick()
    rig.constraints.new("TRACK_TO").target = ball
    add_instance(put_away(rig, leg), (3, 0, 0))
    warnings = " ".join(read().warnings)
    assert "'Leg Rig' follows the prop 'Ball'" in warnings
    assert "'Leg Rig' is baked where it is, not where its instances are" in warnings
