"""The default button on Blender's own skinning, its correctives and its keys."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.staging import key
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import local_positions
from builders import add_leg, furthest, played, positions, select, shown, simulate, snapshot, track

TWIST = np.radians(120)
KNEE_RADIUS = 0.075  # m


@pytest.fixture
def twisted(scene):
    """A leg whose shin is twisted throughout, so that no frame shows its rest shape."""
    rig, leg = add_leg()
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.rotation_euler.x = 0
    rig.pose.bones["shin"].rotation_euler.y, scene.frame_end = TWIST, 3
    select(rig)
    return rig, leg


def knee_radii(leg, frame=2):
    """Of its radius at rest."""
    at_knee = np.abs(local_positions(leg.data)[:, 2] - 0.55) < 0.07
    return np.linalg.norm(positions(shown(leg), frame)[at_knee, :2], axis=1) / KNEE_RADIUS


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_a_twist_keeps_its_radius_from_the_first_frame_and_clears_exactly(twisted, output):
    rig, leg = twisted
    before = snapshot()
    assert knee_radii(leg).min() < 0.55
    simulate(output)
    assert knee_radii(leg, 1) == pytest.approx(1, abs=0.06)
    assert rig.data.pose_position == "POSE"
    bpy.ops.piavatar.clear_bake()
    rig.piavatar.property_unset("role")
    assert snapshot() == before


def test_preserve_volume_is_not_corrected_twice(twisted):
    _, leg = twisted
    leg.modifiers["Armature"].use_deform_preserve_volume = True
    before = positions(leg, 2)
    simulate()
    assert furthest(positions(leg, 2), before) < 1e-3


def test_a_driven_corrective_is_not_corrected_twice(twisted):
    rig, leg = twisted
    rest = local_positions(leg.data)
    pinch = np.linalg.norm(positions(leg, 1)[:, :2], axis=1) / (
        np.linalg.norm(rest[:, :2], axis=1) + 1e-9
    )
    leg.shape_key_add(name="Basis")
    corrective = leg.shape_key_add(name="Corrective")
    corrective.points.foreach_set(
        "co", np.c_[rest[:, :2] / pinch[:, None].clip(0.1), rest[:, 2]].ravel()
    )
    driver = corrective.driver_add("value").driver
    target = driver.variables.new().targets[0]
    target.id, target.data_path = rig, 'pose.bones["shin"].rotation_euler[1]'
    driver.expression = f"var / {TWIST}"
    assert knee_radii(leg) == pytest.approx(1, abs=0.03)
    simulate()
    assert knee_radii(leg) == pytest.approx(1, abs=0.06)


def test_a_bendy_bone_that_spreads_a_twist_is_not_swollen(twisted):
    rig, leg = twisted
    rig.data.bones["thigh"].bbone_segments = 8
    simulate()
    assert knee_radii(leg) == pytest.approx(1, abs=0.08)


def test_bulge_can_be_keyed_and_painted_away(twisted):
    rig, leg = twisted
    key(rig.piavatar, "bulge", {1: 0.0, 3: 1.0})
    before = positions(leg, 1)
    simulate()
    assert furthest(positions(leg, 1), before) < 1e-4
    assert knee_radii(leg, 3).min() > 0.9
    select(leg)
    bpy.ops.piavatar.paint(paint="bulge")
    bpy.ops.object.mode_set(mode="OBJECT")
    leg.vertex_groups[rig.piavatar.bulge_group].add(range(len(before)), 0.0, "REPLACE")
    simulate()
    assert furthest(positions(leg, 3), before) < 1e-4


def test_flesh_that_is_scaled_away_does_not_wobble_out_of_nothing(scene):
    rig, leg = add_leg()
    key(rig, "location", {1: (0, 0, 0), 3: (0, 0, 0.3), 5: (0, 0, 0)})
    key(rig, "scale", {5: (1, 1, 1), 6: (0, 0, 0)})
    scene.frame_end = 8
    select(rig)
    before = track(leg, (4, 7))
    simulate()
    after = played(leg, frames=(4, 7))
    assert furthest(after[1], before[1]) < 1e-4 < 0.01 < furthest(after[0], before[0])
