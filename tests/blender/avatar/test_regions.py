"""Materials by mesh and by paint."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.measuring import misfit, offsets
from builders import add_ball, add_leg, furthest, positions, select, simulate


@pytest.fixture
def struck(scene):
    """A still leg, and a ball that is about to hit its trunk."""
    rig, leg = add_leg()
    rig.animation_data_clear()
    rig.piavatar.role, scene.frame_end = "AVATAR", 3
    add_ball((0, -0.3, 1.3), mass=3, velocity=(0, 3, 0))
    return rig, leg


def dent(obj):
    frames = np.arange(1, 3, 0.1)
    rest = positions(obj, 1)
    chosen = rest[:, 2] > 1.15
    return max(misfit((rest + moved)[chosen], rest[chosen]) for moved in offsets(obj, frames))


@pytest.mark.parametrize(
    ("paint", "weight", "least", "most"),
    [("softness", 1.0, 1.3, 10), ("follow", 1.0, 0, 0.01), ("squash", 0.05, 0, 0.6)],
)
def test_paint_changes_a_dent(struck, paint, weight, least, most):
    rig, leg = struck
    if paint == "softness":
        bpy.data.objects["Ball"].piavatar.mass = 0.4  # so that it is not squashed to the bone
    simulate()
    plain = dent(leg)
    select(leg)
    assert bpy.ops.piavatar.paint(paint=paint) == {"FINISHED"}
    assert bpy.context.mode == "PAINT_WEIGHT"
    bpy.ops.object.mode_set(mode="OBJECT")
    group = leg.vertex_groups[getattr(rig.piavatar, f"{paint}_group")]
    group.add(range(len(leg.data.vertices)), weight, "REPLACE")
    simulate()
    assert least <= dent(leg) / plain <= most


def test_softer_presets_dent_more_whatever_the_bones_are_called(struck):
    rig, leg = struck
    bpy.data.objects["Ball"].piavatar.mass = 0.6  # so that no preset is squashed to the bone
    dents = []
    for preset in ("FIRM", "FLESHY", "JELLY"):
        rig.piavatar.flesh_preset = preset
        simulate()
        dents.append(dent(leg))
    assert (np.diff(dents) > 5e-3).all()
    rig.data.bones["pelvis"].name = "mixamorig:Head"
    simulate()
    assert dent(leg) == dents[-1]


def test_an_accessory_on_one_bone_stays_rigid_and_still_takes_the_blow(struck):
    rig, _ = struck
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=4, radius=0.16, location=(0, 0, 1.3))
    helmet = bpy.context.object
    helmet.parent = rig
    simulate()
    assert dent(helmet) < 1e-5
    assert furthest(offsets(helmet, [2])) > 2e-3
    helmet.piavatar.tissue = "JELLY"
    simulate()
    assert dent(helmet) > 5e-3


def test_tight_clothes_follow_the_jiggle_that_is_painted_beneath_them():
    rig, leg = add_leg()
    shirt = leg.copy()
    shirt.data = leg.data.copy()
    bpy.context.collection.objects.link(shirt)
    for vertex in shirt.data.vertices:
        vertex.co.xy *= 1.02
    leg.vertex_groups.new(name="Calf").add(range(32 * 30), 1.0, "REPLACE")
    rig.piavatar.jiggle, rig.piavatar.jiggle_group, rig.piavatar.flesh_preset = 1, "Calf", "JELLY"
    select(rig)
    simulate()
    skin, cloth = (offsets(obj, np.arange(2, 12, 0.5)) for obj in (leg, shirt))
    assert furthest(skin) > 5e-3
    assert furthest(cloth, skin) < 0.1 * furthest(skin)


def test_a_missing_group_is_named(struck):
    struck[0].piavatar.softness_group = "Belly"
    with pytest.raises(RuntimeError, match="'Leg Rig' has no vertex group named 'Belly'"):
        simulate()
