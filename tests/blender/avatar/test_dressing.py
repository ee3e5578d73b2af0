"""Splats and loose garments on an avatar."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.engine.io.harmonics import harmonics
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import (
    get_attribute,
    new_points,
    set_attribute,
)
from builders import add_kick, add_leg, furthest, go_to, positions, select, shown, simulate
from scipy.spatial.transform import Rotation

ON_SHIN = np.arange(32 * 3, 32 * 25, 7)


def add_splats(leg):
    """On vertices of the shin, in a space of their own."""
    turn = Rotation.from_euler("x", np.pi / 2)
    splats = new_points("Splats", turn.inv().apply(positions(leg, 1)[ON_SHIN]) / 2)
    splats.rotation_euler.x, splats.scale = np.pi / 2, (2, 2, 2)
    set_attribute(
        splats.data, "scale", "FLOAT_VECTOR", np.tile((0.01, 0.002, 0.002), (len(ON_SHIN), 1))
    )
    set_attribute(splats.data, "rotation", "QUATERNION", np.tile((1, 0, 0, 0), (len(ON_SHIN), 1)))
    bpy.context.collection.objects.link(splats)
    select(splats)
    return splats


@pytest.mark.parametrize(("output", "is_shared"), [("POINT_CACHE", False), ("SHAPE_KEYS", True)])
def test_splats_follow_the_simulated_surface_and_then_the_cleared_one(output, is_shared):
    rig, leg, _ = add_kick(mass=8)
    if is_shared:
        bpy.data.objects.new("Twin", leg.data)
    animated, splats = positions(leg, 8)[ON_SHIN], add_splats(leg)
    splats.parent = rig
    assert bpy.ops.piavatar.bind_splats() == {"FINISHED"}
    simulate(output)
    assert (shown(leg) != leg) == is_shared
    assert furthest(positions(splats, 8), animated) > 0.05
    for frame in (1, 6.3, 8):
        assert furthest(positions(splats, frame), positions(shown(leg), frame)[ON_SHIN]) < 1e-4
    select(rig)
    bpy.ops.piavatar.clear_bake()
    assert furthest(positions(splats, 8), animated) < 1e-4


def test_splats_and_their_colours_turn_with_a_limb_at_any_angle():
    rig, leg = add_leg()
    leg.modifiers.new("Subdivision", "SUBSURF")
    splats, rng = add_splats(leg), np.random.default_rng(0)
    colours = rng.normal(size=(15, 3))
    for n, colour in enumerate(colours):
        set_attribute(
            splats.data, f"radiance:sh_{n}", "FLOAT_VECTOR", np.tile(colour, (len(ON_SHIN), 1))
        )
    bpy.ops.piavatar.bind_splats()
    leg.modifiers["Subdivision"].levels = 2
    rig.rotation_euler = (0.9, -2.0, 2.6)
    go_to(1)
    own = Rotation.from_euler("x", np.pi / 2)
    turn = own.inv() * Rotation.from_euler("xyz", rig.rotation_euler) * own
    mesh = splats.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    found = Rotation.from_quat(np.roll(mesh.attributes["rotation"].data[20].value, -1))
    assert (found * turn.inv()).magnitude() < 2e-3
    assert get_attribute(mesh, "scale")[20] == pytest.approx((0.01, 0.002, 0.002), rel=0.01)
    turned = np.array([get_attribute(mesh, f"radiance:sh_{n}")[20] for n in range(15)])
    views = Rotation.random(50, 0).apply((0, 0, 1))
    assert harmonics(turn.apply(views)) @ turned == pytest.approx(
        harmonics(views) @ colours, abs=0.02
    )


def test_splats_that_are_elsewhere_are_refused():
    splats = add_splats(add_leg()[1])
    splats.location.x = 3
    bpy.context.view_layer.update()
    with pytest.raises(RuntimeError, match="'Splats' is not on 'Leg Rig'"):
        bpy.ops.piavatar.bind_splats()
    assert not splats.modifiers


def test_a_skinned_cape_is_pinned_to_the_simulated_body_and_is_not_flesh():
    rig, leg, ball = add_kick(location=(0, -0.6, 1.3), mass=30, velocity=(0, 4, 0))
    bpy.ops.mesh.primitive_grid_add(size=1, location=(0, -0.19, 1.2), rotation=(np.pi / 2, 0, 0))
    cape = bpy.context.object
    cape.scale = (0.3, 0.5, 1)
    cape.vertex_groups.new(name="pelvis").add(range(len(cape.data.vertices)), 1.0, "REPLACE")
    cape.modifiers.new("Armature", "ARMATURE").object = rig
    cape.modifiers.new("Subdivision", "SUBSURF").levels = 0
    assert bpy.ops.piavatar.make_garment() == {"FINISHED"}
    assert [modifier.type for modifier in cape.modifiers] == ["ARMATURE", "CLOTH", "SUBSURF"]
    assert leg.modifiers[-1].type == "COLLISION"
    rest, top = positions(cape, 1), positions(leg, 1)[-96:].mean(axis=0)
    simulate()
    pinned = rest[:, 2] > 1.44
    moved = [
        positions(cape, frame)[pinned].mean(axis=0) - rest[pinned].mean(axis=0)
        for frame in range(1, 7)
    ]
    pushed = positions(leg, 6)[-96:].mean(axis=0) - top
    assert pushed[1] > 0.03
    assert moved[-1][1] == pytest.approx(pushed[1], rel=0.25)
    assert positions(ball, 3)[:, 1].max() > -0.17


def test_the_body_itself_is_no_garment():
    select(add_leg()[1])
    with pytest.raises(RuntimeError, match="'Leg' is all of 'Leg Rig'"):
        bpy.ops.piavatar.make_garment()
