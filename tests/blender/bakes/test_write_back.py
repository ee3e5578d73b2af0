"""Both outputs, beside the artist's own data, and Clear Bake."""

import shutil
import struct
from pathlib import Path

import addon_utils
import bmesh
import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.piavatar_addon.bakes.influence import influence_of
from builders import (
    add_kick,
    closest_gap,
    furthest,
    go_to,
    key_influence,
    only_when_touched,
    positions,
    select,
    shown,
    simulate,
    snapshot,
    track,
)

ADDON = "bl_ext.user_default.piavatar"
IMPACT = np.arange(5.5, 7.5, 0.02)
both_outputs = pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])


def add_animated_key(leg):
    """Swells the trunk, over and beyond the baked range."""
    leg.shape_key_add(name="Basis")
    key = leg.shape_key_add(name="Breath")
    for point in key.data:
        point.co.y *= 1.3 if point.co.z > 1.1 else 1
    for frame, value in ((-5, 0), (20, 1)):
        key.value = value
        key.keyframe_insert("value", frame=frame)


def mirror(leg):
    mesh = bmesh.new()
    mesh.from_mesh(leg.data)
    bmesh.ops.delete(mesh, geom=[vertex for vertex in mesh.verts if vertex.co.x < -1e-4])
    mesh.to_mesh(leg.data)
    leg.modifiers.new("Mirror", "MIRROR")
    leg.modifiers.move(1, 0)


def subdivide(leg):
    modifier = leg.modifiers.new("Subdivision", "SUBSURF")
    modifier.levels, modifier.render_levels = 1, 2


def preserve_volume(leg):
    leg.modifiers["Armature"].use_deform_preserve_volume = True


def share_mesh(leg):
    bpy.context.collection.objects.link(bpy.data.objects.new("Twin", leg.data))


@both_outputs
@pytest.mark.parametrize(
    "changes",
    [(add_animated_key, preserve_volume), (mirror, subdivide), (share_mesh,)],
    ids=["keys", "modifiers", "shared"],
)
def test_a_bake_sits_beside_the_artists_data_and_clears_exactly(output, changes):
    rig, leg, ball = add_kick()
    for change in changes:
        change(leg)
    only_when_touched()
    before = snapshot()
    untouched, struck = (-3, 1, 3.5, 15), (8,)
    animation = track(leg, untouched + struck)
    simulate(output)

    has_own_keys = shown(leg) == leg
    played = track(shown(leg), untouched + struck)
    assert has_own_keys == (output == "POINT_CACHE" or add_animated_key in changes)
    assert furthest(played[:-1], animation[:-1]) < 1e-4
    assert furthest(played[-1], animation[-1]) > 0.03
    assert abs(closest_gap(shown(leg), ball, IMPACT)) < 0.01

    select(rig, ball)
    assert bpy.ops.piavatar.clear_bake() == {"FINISHED"}
    assert snapshot() == before


def test_both_outputs_and_a_second_bake_give_the_same_motion():
    _, leg, ball = add_kick()
    frames = np.arange(5, 12, 0.3)
    results = []
    for output in ("POINT_CACHE", "SHAPE_KEYS", "SHAPE_KEYS", "POINT_CACHE"):
        simulate(output)
        results.append(np.concatenate([track(leg, frames), track(ball, frames)], axis=1))
    assert max(furthest(result, results[0]) for result in results) < 1e-4
    assert [modifier.type for modifier in leg.modifiers] == ["MESH_CACHE", "ARMATURE"]
    assert not bpy.data.shape_keys
    assert len(bpy.data.objects) == 4


@both_outputs
def test_one_keyed_influence_fades_all_of_an_avatars_meshes(output):
    _, leg, _ = add_kick()
    sock = leg.copy()
    sock.data = leg.data.copy()
    bpy.context.collection.objects.link(sock)
    animation = positions(sock, 8)
    simulate(output)
    baked = positions(sock, 8)
    key_influence(influence_of(sock), {7: 0.0, 9: 1.0})
    for obj in (leg, sock):
        assert furthest(positions(obj, 8), 0.5 * (animation + baked)) < 1e-4


@both_outputs
def test_a_moved_folder_plays_without_the_addon_or_scripts(output, tmp_path):
    _, leg, ball = add_kick()
    leg.name = "../Bäume & 木"
    simulate(output)
    names, frames = (leg.name, ball.name), (9, 6.3, 2)
    expected = [track(bpy.data.objects[name], frames) for name in names]
    bpy.ops.wm.save_mainfile()
    moved = Path(shutil.move(tmp_path, tmp_path.with_name(tmp_path.name + " Bäume & 木")))
    bpy.ops.wm.open_mainfile(filepath=str(moved / "shot.blend"), use_scripts=False)
    addon_utils.disable(ADDON)
    try:
        for name, meshes in zip(names, expected, strict=True):
            assert furthest(track(bpy.data.objects[name], frames), meshes) < 1e-6
        owners = [data for data in (*bpy.data.objects, *bpy.data.shape_keys) if data.animation_data]
        assert all(
            curve.driver.is_simple_expression
            for data in owners
            for curve in data.animation_data.drivers
        )
    finally:
        addon_utils.enable(ADDON)


def test_samples_closer_than_a_hundredth_of_a_frame_are_all_played():
    _, leg, _ = add_kick(velocity=(0, -60, 0), location=(0, 12.5, 0.3))
    simulate()
    keys = np.array([key.co for key in leg.animation_data.drivers[0].keyframe_points])
    assert np.diff(keys[:, 0]).min() < 0.01
    assert set(keys[:, 1]) == set(range(int(keys[-1, 1]) + 1))


def test_replaced_caches_are_deleted_unless_a_saved_file_may_play_them(tmp_path):
    _, leg, _ = add_kick()
    names = []
    for is_saved in (True, False, False):
        simulate()
        names.append(bpy.path.basename(leg.modifiers[0].filepath))
        if is_saved:
            bpy.ops.wm.save_mainfile()
    assert len(list((tmp_path / "piavatar_cache").iterdir())) == 3
    bpy.ops.wm.read_homefile(use_empty=True)
    assert {path.name for path in (tmp_path / "piavatar_cache").iterdir()} == {names[0], names[2]}


def test_the_point_cache_is_a_whole_pc2_file_beside_the_blend_file(tmp_path):
    _, leg, _ = add_kick()
    simulate()
    (path,) = (tmp_path / "piavatar_cache").iterdir()
    signature, version, vertices, _, _, rows = struct.unpack_from("<12siiffi", path.read_bytes())
    assert (signature, version, vertices) == (b"POINTCACHE2\0", 1, len(leg.data.vertices))
    assert path.stat().st_size == 32 + 12 * vertices * rows


@both_outputs
def test_cycles_blurs_motion_that_only_the_bake_has(output, scene, tmp_path):
    rig, leg, _ = add_kick(is_soft=True, velocity=(8, 0, 0), location=(-1, 2, 0))
    bpy.data.batch_remove([rig, leg])
    simulate(output)
    bpy.ops.object.camera_add(location=(0, 2, 3))
    scene.camera = bpy.context.object
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 16, False
    scene.render.resolution_x = scene.render.resolution_y = 64
    scene.render.film_transparent = True
    go_to(4)
    widths = []
    for scene.render.use_motion_blur in (False, True):
        scene.render.filepath = str(tmp_path / f"{len(widths)}.png")
        bpy.ops.render.render(write_still=True)
        alpha = np.reshape(bpy.data.images.load(scene.render.filepath).pixels[:], (64, 64, 4))[
            ..., 3
        ]
        widths.append((alpha.max(axis=0) > 0.05).sum())
    assert widths[0] > 4
    assert widths[1] >= widths[0] + 3
