"""Rigid body constraints hold props as they hold Blender's own rigid bodies."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.hinges import carried_by, join
from builders import (
    add_empty,
    add_leg,
    furthest,
    go_to,
    only_when_touched,
    report,
    select,
    simulate,
    snapshot,
    stale,
    track,
)
from scenery import add_box, centre, key, read

HOLDS_WITHIN = 0.005  # m
PIVOT = (0, 0, 2)


def limits(**ranges):
    settings = {}
    for axis, (low, high) in ranges.items():
        settings |= {f"use_limit_{axis}": True, f"limit_{axis}_lower": low}
        settings[f"limit_{axis}_upper"] = high
    return settings


def springs(**stiffnesses):
    settings = {}
    for axis, stiffness in stiffnesses.items():
        settings |= {f"use_spring_{axis}": True, f"spring_stiffness_{axis}": stiffness}
        settings[f"spring_damping_{axis}"] = stiffness / 10
    return settings


def as_rigid_body(obj, kind="ACTIVE", mass=2.0):
    select(obj)
    bpy.ops.rigidbody.object_add(type=kind)
    body = obj.rigid_body
    body.mass, body.linear_damping, body.angular_damping = mass, 0, 0
    body.collision_shape, body.use_margin, body.collision_margin = "BOX", True, 0
    return obj


def add_block(place=(0.4, 0.2, 2), mass=2.0):
    block = add_box("Block", place, (0.3, 0.2, 0.1), "PROP")
    block.piavatar.mass = mass
    return block


def add_post(role="NONE"):
    return add_box("Post", (0, 0, 3), (0.1, 0.1, 0.1), role)


STILL = (0, 0)
LOCKED = limits(**dict.fromkeys(("lin_x", "lin_y", "lin_z", "ang_x", "ang_y", "ang_z"), STILL))
UNEVEN = (-0.25, 0.6)
KINDS = [
    ("FIXED", {}),
    ("POINT", {}),
    ("HINGE", limits(ang_z=UNEVEN)),
    ("SLIDER", limits(lin_x=UNEVEN)),
    ("PISTON", limits(lin_x=UNEVEN, ang_x=UNEVEN)),
    *(("GENERIC", LOCKED | limits(**{f"ang_{axis}": UNEVEN})) for axis in "xyz"),
    ("GENERIC", LOCKED | limits(lin_y=UNEVEN, lin_z=(-0.1, 0.3))),
    *(("GENERIC_SPRING", LOCKED | limits(**{f"ang_{axis}": UNEVEN})) for axis in "xyz"),
    ("GENERIC_SPRING", LOCKED | {"use_limit_lin_y": False} | springs(y=80)),
    ("GENERIC_SPRING", LOCKED | {"use_limit_ang_x": False} | springs(ang_x=8)),
]


@pytest.mark.parametrize(("is_swapped", "unit"), [(False, 1.0), (True, 0.5)])
def test_each_type_moves_as_in_bullet(scene, is_swapped, unit):
    """Each is askew, and swings or slides to a limit. Bullet takes no notice of the unit scale."""
    scene.frame_end, scene.unit_settings.scale_length, blocks = 20, unit, []
    for number, (kind, settings) in enumerate(KINDS):
        ends = [add_post(), add_block()]
        for obj, state in zip(ends, ("PASSIVE", "ACTIVE"), strict=True):
            obj.location.y += 3 * number
            as_rigid_body(obj, state)
        blocks.append(ends[1])
        empty = join(kind, (0, 3 * number, 2), *ends[:: -1 if is_swapped else 1], **settings)
        empty.rotation_euler, empty.scale = (0.9, 0.5, 0.2), (2, 2, 2)
    scene.rigidbody_world.substeps_per_frame = scene.rigidbody_world.solver_iterations = 50

    frames = range(1, 21)
    theirs = np.array([[track(each, [frame])[0] for each in blocks] for frame in frames])
    scene.gravity.z = -9.81 * unit
    simulate()
    ours = np.array([[track(each, [frame])[0] for each in blocks] for frame in frames])
    errors = np.linalg.norm(ours - theirs, axis=3).max(axis=(0, 2))
    moves = np.linalg.norm(theirs - theirs[0], axis=3).max(axis=(0, 2))
    assert (moves[1:] > 0.05).all()
    assert (errors < HOLDS_WITHIN + 0.01 * moves).all()


@pytest.mark.parametrize("role", ["NONE", "COLLIDER"])
def test_a_scaled_prop_keeps_to_a_frame_that_moves_until_the_constraint_is_disabled(role):
    post, block = add_post(role), add_block(mass=50)
    block.scale, post.scale = (2, -1, 0.5), (3, 1, 2)
    key(post, "location", {1: (0, 0, 3), 12: (1, 0, 3)})
    key(post, "rotation_euler", {1: (0, 0, 0), 12: (0, 0, 1)})
    go_to(1)
    key(join("POINT", PIVOT, post, block).rigid_body_constraint, "enabled", {1: True, 9: False})
    before = snapshot()
    simulate()
    own, other = (carried_by(obj, PIVOT, np.arange(1, 13)) for obj in (block, post))
    assert furthest(own[:9], other[:9]) < HOLDS_WITHIN < 0.05 < furthest(own[-1], other[-1])
    assert not report()["warnings"]
    select(block)
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


def test_a_prop_hangs_from_an_avatar():
    rig, leg = add_leg()
    rig.piavatar.role = "AVATAR"
    only_when_touched()
    tip = track(leg, [1])[0, 0]
    block = add_block(tip - (0, 0, 0.25))
    join("POINT", tip, leg, block)
    simulate()
    frames = np.arange(1, 13)
    assert furthest(carried_by(block, tip, frames), track(leg, frames)[:, 0]) < HOLDS_WITHIN


def test_a_constraint_breaks_under_the_load_that_breaks_it_in_bullet(scene):
    blocks = [add_block((3 * n, 0, 2), mass) for n, mass in enumerate((8.0, 12.0))]
    post = as_rigid_body(add_post(), "PASSIVE")
    for block in blocks:
        as_rigid_body(block, mass=block.piavatar.mass)
        join("FIXED", block.location, post, block, use_breaking=True, breaking_threshold=98.1 / 240)

    def have_fallen():
        heights = [[centre(block, frame)[2] for block in blocks] for frame in range(1, 13)]
        return [height < 1.9 for height in heights[-1]]

    assert have_fallen() == [False, True]
    simulate()
    assert have_fallen() == [False, True]


@pytest.mark.parametrize("is_disabled", [False, True])
def test_the_two_ends_collide_unless_that_is_disabled(is_disabled):
    table, block = add_box("Table", (0, 0, 1.7), (2, 2, 0.2), "COLLIDER"), add_block()
    slider = join("SLIDER", PIVOT, table, block, disable_collisions=is_disabled)
    slider.rotation_euler.y = np.pi / 2
    simulate()
    assert (centre(block, 12)[2] < 1.8) == is_disabled


def test_editing_a_constraint_makes_the_bake_stale():
    post = add_post()
    hinge = join("HINGE", PIVOT, post, add_block())
    simulate()
    go_to(7)
    assert not stale()
    for data, name, value in (
        (hinge.rigid_body_constraint, "use_limit_ang_z", True),
        (hinge.rigid_body_constraint, "enabled", False),
        (hinge.rigid_body_constraint, "object1", add_empty("Hook")),
        (hinge.rotation_euler, "x", 1),
        (post.location, "x", 1),
    ):
        before = getattr(data, name)
        setattr(data, name, value)
        assert "'Hinge'" in stale()
        setattr(data, name, before)
        assert not stale()


def with_a_motor(joint, *_):
    joint.type = "MOTOR"


def with_old_springs(joint, *_):
    joint.type, joint.spring_type, joint.use_spring_x = "GENERIC_SPRING", "SPRING1", True


def with_a_keyed_limit(joint, *_):
    key(joint, "limit_ang_z_upper", {1: 0, 9: 1})


def with_a_soft_prop(_, __, block):
    block.piavatar.is_soft = True


def with_an_active_post(_, post, __):
    as_rigid_body(post)
    select()


def with_an_avatar_and_no_prop(joint, *_):
    rig, joint.object2 = add_leg()
    rig.piavatar.role = "AVATAR"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (with_a_motor, "is a Motor"),
        (with_old_springs, "has Blender 2.7 springs"),
        (with_a_keyed_limit, "has keys or a driver on limit_ang_z_upper"),
        (with_a_soft_prop, "joins 'Block', which is soft"),
        (with_an_active_post, "joins 'Post', which Blender simulates"),
        (with_an_avatar_and_no_prop, "ties an avatar to something that is not a prop"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(spoil, cause):
    ends = add_post(), add_block()
    spoil(join("HINGE", PIVOT, *ends).rigid_body_constraint, *ends)
    with pytest.raises(RuntimeError, match=f"The rigid body constraint 'Hinge' {cause}"):
        simulate()


def test_a_rig_s_own_rigid_bodies_are_left_to_blender():
    """Imported hair and skirts often hang from a bone in this way."""
    rig, _ = add_leg()
    rig.piavatar.role = "AVATAR"
    root, strand = as_rigid_body(add_post(), "PASSIVE"), as_rigid_body(add_post())
    root.parent, root.parent_type, root.parent_bone = rig, "BONE", "pelvis"
    root.hide_render = True
    join("GENERIC_SPRING", PIVOT, root, strand)
    assert read().shot.joints == []
