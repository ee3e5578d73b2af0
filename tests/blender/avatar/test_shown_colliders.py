"""Colliders are what a render shows, where it shows them."""

import bpy
import numpy as np
import pytest
from builders import (
    add_ball,
    add_empty,
    add_floor,
    add_leg,
    furthest,
    positions,
    select,
    simulate,
    snapshot,
    stale,
)
from scenery import (
    TOP,
    add_box,
    add_instance,
    add_nodes,
    add_points,
    add_shelf,
    bottom,
    centre,
    drop_ball,
    key,
    put_away,
    read,
    rendered,
    solid_at,
)
from scipy.spatial import cKDTree


def test_instances_hold_a_ball_up_and_their_excluded_source_does_not():
    marked, plain = put_away(add_shelf(0)), put_away(add_shelf(0, "NONE"))
    add_instance(marked, (2, 0, 0))
    select(add_instance(plain, (4, 0, 0)))
    bpy.ops.piavatar.set_role(role="COLLIDER")
    add_instance(plain, (6, 0, 0))
    balls = [drop_ball(x) for x in (2, 4, 0, 6)]
    simulate()
    assert [bottom(ball, 12) for ball in balls[:2]] == pytest.approx([TOP] * 2, abs=0.003)
    assert max(bottom(ball, 12) for ball in balls[2:]) < TOP - 0.9
    assert not stale()


def test_an_instance_is_a_prop_by_its_own_role_or_by_its_sources():
    source = add_box("Crate", (3, 0, 0), (0.2, 0.2, 0.2), "PROP")
    source.piavatar.bounce, crates = 0, put_away(source)
    own, heir = (add_instance(crates, (0, y, 0.2)) for y in (0, 1))
    select(own)
    bpy.ops.piavatar.set_role(role="PROP")
    own.piavatar.bounce = 0
    add_floor()
    simulate()
    shown = rendered([12])[0]
    for y, crate in enumerate((own, heir)):
        assert shown[crate.name].mean(axis=0) == pytest.approx((3, y, 0.1), abs=0.003)
    assert not source.constraints
    assert not stale()


def test_instances_that_move_apart_each_lift_their_own_ball():
    def tiles(nodes, geometry):
        rise = nodes.math("MULTIPLY", nodes.add("GeometryNodeInputSceneTime")["Frame"], 0.0003)
        lift = nodes.math("MULTIPLY", rise, nodes.add("GeometryNodeInputIndex")[0])
        offset = nodes.add("ShaderNodeCombineXYZ", {2: lift})[0]
        points = nodes.add("GeometryNodeSetPosition", {0: geometry, "Offset": offset})[0]
        tile = nodes.add("GeometryNodeMeshCube", {0: (0.4, 0.4, 0.1)})[0]
        return nodes.add("GeometryNodeInstanceOnPoints", {0: points, "Instance": tile})[0]

    stairs = add_points([(0.4 * n, 0, TOP - 0.05) for n in range(60)])
    add_nodes(stairs, tiles)
    stairs.piavatar.role = "COLLIDER"
    balls = {n: drop_ball(0.4 * n) for n in (0, 20, 57)}
    simulate()
    for n, ball in balls.items():
        assert bottom(ball, 12) == pytest.approx(TOP + 0.0036 * n, abs=0.005)


@pytest.mark.parametrize("is_baked", [False, True])
def test_a_collider_that_blenders_rigid_body_world_moves_pushes_where_it_is_shown(is_baked, scene):
    weight = add_box("Weight", (0, 0, 0.6), (0.4, 0.4, 0.2), "COLLIDER")
    bpy.ops.rigidbody.object_add()
    ball = add_ball((0, 0, 0), bounce=0)
    bpy.ops.rigidbody.object_add()
    ball.rigid_body.kinematic = ball.rigid_body.collision_collections[1] = is_baked
    ball.rigid_body.collision_collections[0] = not is_baked
    scene.rigidbody_world.point_cache.frame_end = 12
    if is_baked:
        bpy.ops.ptcache.bake_all()
    simulate()
    gaps = [positions(weight, f)[:, 2].min() - positions(ball, f)[:, 2].max() for f in range(1, 13)]
    assert abs(min(gaps)) < 0.005
    assert 2.5 < 24 * furthest(centre(ball, 12), centre(ball, 11)) < 5.5
    assert scene.rigidbody_world.point_cache.is_baked == is_baked


def remeshed(nodes, mesh):
    level = nodes.math("MODULO", nodes.add("GeometryNodeInputSceneTime")["Frame"], 3)
    return nodes.add("GeometryNodeSubdivideMesh", {0: mesh, "Level": level})[0]


def test_a_remeshed_floor_lifts_a_ball_though_its_faces_keep_changing():
    shelf = add_shelf()
    lift = shelf.modifiers.new("Lift", "DISPLACE")
    lift.direction, lift.mid_level = "Z", 0
    key(lift, "strength", {1: 0, 12: 0.2})
    add_nodes(shelf, remeshed)
    ball = drop_ball()
    assert len({len(positions(shelf, frame)) for frame in (6, 7, 8)}) == 3
    simulate()
    for frame in (6, 9, 12):
        assert bottom(ball, frame) == pytest.approx(positions(shelf, frame)[:, 2].max(), abs=0.01)


def nested():
    inner = put_away(shelf := add_shelf(role="NONE"), is_linked=False)
    key(shelf, "rotation_euler", {1: (0, 0, 0), 12: (0, 1, 0)})
    outer = put_away(*(add_instance(inner, (x, 0, 0)) for x in (0, 1)), is_linked=False)
    top = add_instance(outer, (0, 3, 0))
    key(top, "scale", {1: (1, 1, 1), 12: (-2, 1, 1)})
    return top


def nested_source():
    nested().piavatar.role, bpy.data.objects["Shelf"].piavatar.role = "NONE", "COLLIDER"
    key(bpy.data.objects["Shelf"], "hide_render", {1: False, 4: True, 7: False})


def on_vertices(kind="VERTS"):
    points = add_points([(0, 0, 0), (2, 0, 0), (0, 2, 1)], [(0, 1, 2)])
    points.instance_type, points.show_instancer_for_render = kind, False
    add_shelf(role="NONE").parent = points
    key(points, "location", {1: (0, 0, 0), 12: (1, 0, 0)})
    return points


def on_faces_by_source():
    on_vertices("FACES")
    bpy.data.objects["Shelf"].piavatar.role = "COLLIDER"


def particles():
    put_away(source := add_shelf(role="NONE"))
    emitter = add_box("Emitter", (0, 0, 0), (1, 1, 1))
    settings = emitter.modifiers.new("Particles", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_end, settings.lifetime = 20, 9, 5
    settings.render_type, settings.instance_object = "OBJECT", source
    return emitter


def scattered_source():
    put_away(source := add_shelf())
    source.modifiers.new("Bevel", "BEVEL")

    def scatter(nodes, points):
        shelf = nodes.geometry_of(source, "Shelf")
        return nodes.add("GeometryNodeInstanceOnPoints", {0: points, "Instance": shelf})[0]

    add_nodes(add_points([(x, 1, 0) for x in range(400)]), scatter)


def bevelled_curve():
    bpy.ops.curve.primitive_bezier_circle_add()
    ring = bpy.context.object
    ring.data.render_resolution_u = 20
    key(ring.data, "bevel_depth", {1: 0.1, 12: 0.3})
    return ring


def text():
    bpy.ops.object.text_add()
    bpy.context.object.data.extrude = 0.1
    return bpy.context.object


def metaballs():
    for x in (0, 1):
        bpy.ops.object.metaball_add(radius=1, location=(x, 0, 0))
    key(bpy.context.object, "location", {1: (1, 0, 0), 12: (2, 0, 0)})
    return bpy.context.object


def built():
    shelf = add_shelf()
    shelf.modifiers.new("Build", "BUILD").frame_duration = 6
    return shelf


def with_children():
    group = add_empty("Table")
    top = add_box("Top", (0, 0, 1), (1, 1, 0.1), parent=group)
    add_box("Cutter", (0, 0, 0), (3, 3, 3), parent=top).hide_render = True
    key(add_box("Flap", (1, 0, 0), (1, 1, 0.1), parent=top), "hide_render", {1: False, 5: True})
    key(
        add_box("Drawer", (0, 0, 0), (1, 1, 1), parent=top),
        "location",
        {1: (0, 0, 0), 9: (1, 0, 0)},
    )
    return group


def for_the_render_only():
    shelf = add_shelf()
    shelf.modifiers.new("Subdivision", "SUBSURF").render_levels = 3
    shelf.modifiers.new("Array", "ARRAY").show_viewport = False
    shelf.modifiers.new("Bevel", "BEVEL").show_render = False
    key(shelf.modifiers.new("Displace", "DISPLACE"), "show_render", {1: False, 5: True})

    def moved_in_viewport(nodes, geometry):
        offset = nodes.add("GeometryNodeIsViewport")[0]
        return nodes.add("GeometryNodeSetPosition", {0: geometry, "Offset": offset})[0]

    add_nodes(shelf, moved_in_viewport)
    shelf.hide_set(True)
    return shelf


def growing_from_nothing():
    key(shelf := add_shelf(), "scale", {1: (0, 0, 0), 6: (1, 1, 1)})
    return shelf


def scaled_flat():
    key(floor := add_floor(), "rotation_euler", {1: (0, 0, 0), 12: (0.3, 0, 0)})
    floor.scale.z = 0
    return floor


def skinned_and_remeshed():
    rig, leg = add_leg()
    leg.modifiers.new("Decimate", "DECIMATE").ratio = 0.1
    return rig


def cloth():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=4, y_subdivisions=4)
    bpy.context.object.modifiers.new("Cloth", "CLOTH")
    return bpy.context.object


BUILDS = [
    nested, nested_source, on_vertices, on_faces_by_source, particles, scattered_source,
    bevelled_curve, text, metaballs, built, with_children, for_the_render_only,
    growing_from_nothing, scaled_flat, skinned_and_remeshed, cloth,
]  # fmt: skip


@pytest.mark.parametrize("build", BUILDS)
def test_the_solver_is_given_the_vertices_that_a_render_shows(build):
    if obj := build():
        obj.piavatar.role = "COLLIDER"
    add_ball((0, 0, 5))
    before = snapshot()
    reading = read()
    assert snapshot() == before
    assert not reading.warnings
    frames = range(1, 13)
    for frame in frames:
        bpy.context.scene.frame_set(frame)
    for index, shown in enumerate(rendered(frames)):
        expected = np.concatenate([np.zeros((0, 3)), *(v for n, v in shown.items() if n != "Ball")])
        given = solid_at(reading, index)
        assert len(given) == len(expected), index
        if len(given):
            assert cKDTree(given).query(expected)[0].max() < 1e-3, index
    assert len(given)


def test_faces_that_change_more_often_than_there_can_be_bodies_are_followed_less_often(scene):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=20, y_subdivisions=20)
    grid, scene.frame_end = bpy.context.object, 300
    grid.piavatar.role, grid.modifiers.new("Build", "BUILD").frame_duration = "COLLIDER", 300
    add_ball()
    reading = read()
    assert "only every 2 frames" in reading.warnings[0]
    assert len(solid_at(reading, 298)) == len(positions(grid, 299))
