"""Rigs and meshes as artists really have them."""

from math import pi

import addon_utils
import bmesh
import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.starters import show_scene
from builders import (
    add_ball,
    add_empty,
    add_floor,
    add_kick,
    add_leg,
    closest_gap,
    furthest,
    new_file,
    only_when_touched,
    played,
    positions,
    reopen,
    report,
    select,
    shown,
    simulate,
    snapshot,
    stale,
    track,
)
from mathutils import Matrix


def test_a_second_bake_after_reopening_equals_the_first():
    _, leg, _ = add_kick()
    simulate()
    first, bent = played("Leg", "Ball"), positions(leg, 1)
    reopen()
    assert furthest(played("Leg", "Ball"), first) == 0
    simulate()
    assert furthest(played("Leg", "Ball"), first) == 0
    assert furthest(positions(bpy.data.objects["Leg"], 1), bent) < 1e-6


def never_keyed():
    rig, leg = add_leg()
    rig.animation_data_clear()
    rig.pose.bones["thigh"].rotation_euler.x = 0.5
    return rig, leg


def only_strips():
    rig, leg = add_leg()
    animation, action = rig.animation_data, rig.animation_data.action
    strip = animation.nla_tracks.new().strips.new("Kick", -3, action)
    strip.scale, animation.action = 1.5, None
    return rig, leg


def only_constraints():
    rig, leg = never_keyed()
    goal = add_empty("Goal")
    for frame, goal.location in ((1, (0, -0.3, 0.3)), (12, (0, 0.3, 0.4))):
        goal.keyframe_insert("location", frame=frame)
    reach = rig.pose.bones["shin"].constraints.new("IK")
    reach.target, reach.chain_count = goal, 2
    return rig, leg


def rigify():
    """A generated leg, moved by its foot's control. Its deforming bones are bendy."""
    addon_utils.enable("rigify", default_set=True)
    from rigify.rigs.limbs import leg as sample

    old, leg = add_leg()
    bpy.data.objects.remove(old)
    bpy.ops.object.armature_add()
    bpy.ops.object.mode_set(mode="EDIT")
    bones = bpy.context.object.data.edit_bones
    bones.remove(bones[0])
    sample.create_sample(bpy.context.object)
    bpy.context.object.data.collections.new("Leg").rigify_ui_row = 1
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.pose.rigify_generate()
    rig = bpy.context.object
    leg.data.transform(Matrix.Translation((0.1, 0, 0)) @ Matrix.Diagonal((1, 1, 0.72, 1)))
    leg.vertex_groups.clear()
    deforming = [bone for bone in rig.data.bones if bone.use_deform][:4]
    assert max(bone.bbone_segments for bone in deforming) > 1
    for bone in deforming:
        group, middle = (
            leg.vertex_groups.new(name=bone.name),
            (bone.head_local + bone.tail_local).z / 2,
        )
        for vertex in leg.data.vertices:
            group.add([vertex.index], np.exp(-(((vertex.co.z - middle) / 0.2) ** 2)), "REPLACE")
    leg.parent = leg.modifiers["Armature"].object = rig
    foot = rig.pose.bones["foot_ik.L"]
    for frame, foot.location in ((1, (0, 0.1, 0.2)), (12, (0, -0.3, 0.3))):
        foot.keyframe_insert("location", frame=frame)
    return rig, leg


@pytest.mark.parametrize("build", [never_keyed, only_strips, only_constraints, rigify])
def test_a_bake_starts_from_the_pose_that_the_viewport_shows(build):
    rig, leg = build()
    frames = (1, 2.5, 4, 9)
    animation = track(leg, frames)
    assert furthest(animation[0], [vertex.co for vertex in leg.data.vertices]) > 0.1
    aim = animation[-1][np.argsort(animation[-1][:, 2])[:600]].mean(axis=0)
    ball = add_ball(aim + np.array([1.0, 0, 0]), velocity=(-2.7, 0, 0), mass=10)
    select(rig)
    only_when_touched()
    simulate()
    assert furthest(track(leg, frames[:3]), animation[:3]) < 2e-4
    assert furthest(positions(leg, 9), animation[3]) > 0.005
    assert abs(closest_gap(leg, ball, np.arange(7, 10, 0.1))) < 0.01


def rebuild_in(rig, leg, matrix):
    """Give the objects this transform, and their data the opposite one."""
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.transform(matrix.inverted())
    bpy.ops.object.mode_set(mode="OBJECT")
    leg.data.transform(matrix.inverted())
    rig.matrix_world = matrix


def imported_from_fbx(rig, leg, ball):
    rebuild_in(rig, leg, Matrix.Rotation(pi / 2, 4, "X") @ Matrix.Scale(0.01, 4))


def unevenly_scaled(rig, leg, ball):
    for obj, scale in ((leg, (0.5, 2, 3)), (ball, (3, 1, 0.4))):
        obj.data.transform(Matrix.Diagonal((*scale, 1)).inverted())
        obj.scale = scale


def mirrored(rig, leg, ball):
    for obj, root in ((leg, rig), (ball, ball)):
        obj.data.transform(Matrix.Scale(-1, 4, (1, 0, 0)))
        obj.data.flip_normals()
        root.scale.x = -1


def enlarged(rig, ball, scale):
    for obj in (rig, ball):
        obj.location, obj.scale = scale * obj.location, scale * obj.scale
    return scale


def in_centimetres(rig, leg, ball):
    bpy.context.scene.unit_settings.scale_length = 0.01
    return enlarged(rig, ball, 100)


def test_transforms_and_units_leave_the_result_in_the_world_alone(tmp_path):
    results = {}
    for change in (None, imported_from_fbx, unevenly_scaled, mirrored, in_centimetres):
        new_file(tmp_path / "shot.blend")
        rig, leg, ball = add_kick()
        scale = (change and change(rig, leg, ball)) or 1
        simulate()
        results[change] = (
            played(leg, frames=(6.4, 8, 12)) / scale,
            played(ball).mean(axis=1) / scale,
        )
    skin, centres = results.pop(None)
    flight = furthest(centres[-1], centres[0])
    assert flight > 0.5
    for change, (other_skin, other_centres) in results.items():
        assert furthest(other_skin, skin) < 0.005, change
        assert furthest(other_centres, centres) < 0.03 * flight, change


def test_a_giant_gets_a_real_size_that_is_shown_and_can_be_changed(scene):
    rig, leg, ball = add_kick(wait_for_touch=False, location=(3, 0, 0))
    scale = enlarged(rig, ball, 79 / np.ptp(positions(leg, 1), axis=0).max())
    falls = []
    for scene.piavatar.real_size in (0, 1.58):
        simulate()
        falls.append(-positions(ball, 12)[:, 2].mean() / scale)
        assert report()["real_size"] == pytest.approx(scene.piavatar.real_size or 0.79)
        assert any("is taken as 0.79 m" in text for text in report()["warnings"]) == (
            len(falls) == 1
        )
    assert falls[0] == pytest.approx(2 * falls[1], rel=0.01)


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_a_full_modifier_stack_bakes_as_it_is_and_the_face_still_acts(output):
    rig, leg, ball = add_kick()
    mesh = bmesh.new()
    mesh.from_mesh(leg.data)
    bmesh.ops.delete(mesh, geom=[vertex for vertex in mesh.verts if vertex.co.x < -1e-4])
    mesh.to_mesh(leg.data)
    leg.shape_key_add(name="Basis")
    smile = leg.shape_key_add(name="Smile")
    for point in smile.data:
        point.co.y += 0.05 * (point.co.z > 1.3)
    driver = smile.driver_add("value").driver
    target = driver.variables.new().targets[0]
    target.id, target.data_path = rig, 'pose.bones["thigh"].rotation_euler[0]'
    driver.expression = "0.5 + 0.5 * var"
    hidden = [vertex.index for vertex in leg.data.vertices if 1.1 < vertex.co.z < 1.15]
    leg.vertex_groups.new(name="Hidden").add(hidden, 1, "REPLACE")
    for kind, settings in {
        "MIRROR": {"use_mirror_merge": True},
        "MASK": {"vertex_group": "Hidden", "invert_vertex_group": True},
        "SUBSURF": {"levels": 1, "render_levels": 2},
        "SOLIDIFY": {"thickness": 0.004},
    }.items():
        modifier = leg.modifiers.new(kind, kind)
        for name, value in settings.items():
            setattr(modifier, name, value)
    leg.modifiers.move(1, 0)
    frames = (1, 5, 9, 12)
    only_when_touched()
    animation, before = track(leg, frames), snapshot()
    face = animation[0, :, 2] > 1.35
    assert furthest(animation[0, face], animation[-1, face]) > 0.03

    simulate(output)
    baked = played(leg, frames=frames)
    assert furthest(baked[:2], animation[:2]) < 1e-4
    assert furthest(baked[-1, face], animation[-1, face]) < 0.005
    assert abs(closest_gap(shown(leg), ball, np.arange(5.5, 7.5, 0.05))) < 0.01
    select(rig, ball)
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


def add_part(rig, bone, location, is_skinned):
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.02, location=location, segments=8, ring_count=4)
    part = bpy.context.object
    if is_skinned:
        part.vertex_groups.new(name=bone).add(range(len(part.data.vertices)), 1, "REPLACE")
        part.modifiers.new("Armature", "ARMATURE").object = rig
    else:
        part.parent, part.parent_type, part.parent_bone = rig, "BONE", bone
    return part


def test_no_part_of_a_messy_mesh_is_left_behind():
    rig, leg, _ = add_kick(mass=30)
    mesh = bmesh.new()
    mesh.from_mesh(leg.data)
    mesh.faces.ensure_lookup_table()
    faces, weights = list(mesh.faces), mesh.verts.layers.deform.active
    bmesh.ops.dissolve_faces(mesh, faces=faces[1000:1005])
    bmesh.ops.delete(mesh, geom=faces[330:336] + faces[362:368], context="FACES")
    corner = faces[500].verts[0]
    mesh.faces.new([mesh.verts.new(corner.co, corner) for _ in range(3)])
    loose = mesh.verts.new(corner.co * 1.01, corner)
    for vertex in faces[2800].verts:
        vertex[weights].clear()
    mesh.verts.index_update()
    loose, corner = loose.index, corner.index
    mesh.to_mesh(leg.data)
    parts = [
        add_part(rig, "shin", (0.06, 0, 0.3), True),
        add_part(rig, "shin", (0.07, -0.2, 0), False),
    ]
    animation = played(leg, *parts, frames=[8])[0]
    simulate()
    moved = played(leg, *parts, frames=[8])[0] - animation
    count = len(leg.data.vertices)
    assert np.isfinite(played(leg, *parts)).all()
    assert furthest(moved[corner]) > 0.05
    assert furthest(moved[loose], moved[corner]) < 0.01
    nearest = np.linalg.norm(animation[count:, None] - animation[:count], axis=2).argmin(axis=1)
    assert furthest(moved[count:], moved[nearest]) < 0.25 * furthest(moved[count:])


def test_what_intersects_at_the_start_launches_nothing(scene):
    scene.frame_end = 5
    legs = [add_leg(name) for name in ("Left", "Right")]
    for (rig, _), x in zip(legs, (0, 0.14), strict=True):
        rig.animation_data_clear()
        for bone in rig.pose.bones:
            bone.rotation_euler.x = 0
        rig.location, rig.piavatar.role = (x, 0, -0.09), "AVATAR"
    folded = legs[0][0]
    folded.pose.bones["shin"].rotation_euler.x, folded.piavatar.self_contact = 3.05, "ON"
    add_floor()
    objects = [*(leg for _, leg in legs), add_ball((0.14, 0.15, 0.1), wait_for_touch=False)]
    animated = played(*objects, frames=[1])
    simulate()
    start = played(*objects, frames=[1])
    assert furthest(played(*objects, frames=(2, 5)), start) < 0.003
    assert furthest(start[animated[..., 2] > 1.3], animated[animated[..., 2] > 1.3]) < 0.003


def link_character(folder, last_frame=12):
    """Save a kicking leg in a library, and override it in a new shot. Returns the overrides."""
    character = bpy.data.collections.new("Character")
    for obj in add_leg():
        bpy.context.scene.collection.objects.unlink(obj)
        character.objects.link(obj)
    bpy.context.scene.collection.children.link(character)
    (folder / "assets").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "assets" / "character.blend"))
    scene = new_file(folder / "shot.blend", last_frame)
    with bpy.data.libraries.load("//assets/character.blend", link=True, relative=True) as ends:
        ends[1].collections = ["Character"]
    (linked,) = ends[1].collections
    scene.collection.children.link(linked)
    linked.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
    scene.collection.children.unlink(linked)
    return overrides()


def overrides():
    return [bpy.context.scene.objects[name] for name in ("Leg Rig", "Leg")]


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_a_library_override_keeps_its_settings_and_its_bake(output, tmp_path):
    rig, leg = link_character(tmp_path)
    library = (tmp_path / "assets" / "character.blend").read_bytes()
    add_ball(mass=30)
    rig.piavatar.role, rig.piavatar.stiffness, leg.piavatar.tissue = "AVATAR", 25.0, "FLESHY"
    animation = played(leg)
    simulate(output)
    baked = played(leg)
    assert furthest(baked, animation) > 0.05

    for _ in range(2):
        reopen()
        rig, leg = overrides()
        settings = (rig.piavatar.role, rig.piavatar.stiffness, leg.piavatar.tissue)
        assert settings == ("AVATAR", 25.0, "FLESHY")
        assert furthest(played(leg), baked) < 1e-6
        assert not stale()
    simulate(output)
    assert furthest(played(leg), baked) < 1e-6
    select(rig)
    bpy.ops.piavatar.clear_bake()
    reopen()
    assert furthest(played(overrides()[1]), animation) < 1e-6
    assert (tmp_path / "assets" / "character.blend").read_bytes() == library


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_linked_duplicates_do_not_mix(output):
    rig, leg, _ = add_kick(mass=30)
    other_rig, other = rig.copy(), leg.copy()
    other.name, other_rig.location.x = "Other", 2
    other.parent = other.modifiers["Armature"].object = other_rig
    for obj in (other_rig, other):
        bpy.context.collection.objects.link(obj)
    animations = played("Leg"), played("Other")
    only_when_touched()
    simulate(output)
    reopen()
    assert furthest(played("Leg"), animations[0]) > 0.05
    assert furthest(played("Other"), animations[1]) < 1e-4


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_one_rig_in_two_scenes_has_a_bake_in_each(output, scene):
    rig, leg, _ = add_kick(mass=30)
    animation = played(leg)
    second = bpy.data.scenes.new("Second")
    second.frame_end = 12
    for obj in (rig, leg):
        second.collection.objects.link(obj)
    show_scene(bpy.context, second)
    add_ball((0.2, 0.5, 0.4), mass=5, velocity=(-1, -2, 0))

    def in_scene(name):
        show_scene(bpy.context, bpy.data.scenes[name])
        return played("Leg")

    bakes = {}
    for name in (scene.name, second.name):
        assert furthest(in_scene(name), animation) < 1e-6
        simulate(output)
        bakes[name] = played(leg)
    assert furthest(*bakes.values()) > 0.02
    reopen()
    for name, baked in bakes.items():
        assert furthest(in_scene(name), baked) < 1e-6
        assert not stale()
    select(bpy.data.objects["Leg"])
    bpy.ops.piavatar.clear_bake()
    assert furthest(in_scene("Second"), animation) < 1e-6
    assert furthest(in_scene("Scene"), bakes["Scene"]) < 1e-6
