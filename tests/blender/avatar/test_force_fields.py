"""Force fields move a prop as they move Blender's own rigid bodies, and count only if shown."""

from math import pi

import bpy
import numpy as np
import pytest
from builders import go_to, report, simulate, stale, track
from scenery import add_box, key

PLACES = [(0.5, 0.3, 1.2), (-1.0, 1.5, 0.4), (2.0, -0.5, -0.8), (0.2, 0.4, 3.0)]
NEAR_AND_FAR = {"use_min_distance": True, "distance_min": 0.5, "falloff_power": 1.0}
NEAR_AND_FAR |= {"use_max_distance": True, "distance_max": 2.5}
TUBE = {"falloff_type": "TUBE", "radial_falloff": 2.0, "use_radial_min": True, "radial_min": 0.3}
CONE = {"falloff_type": "CONE", "radial_falloff": 0.3, "use_radial_max": True, "radial_max": 100}


def add_field(kind="WIND", **settings):
    bpy.ops.object.effector_add(type=kind, location=(0.1, -0.2, 0), rotation=(0.2, 0.3, 0))
    field = bpy.context.object
    for name, value in ({"strength": 40} | settings).items():
        setattr(field.field, name, value)
    return field


def add_props(scene, places=PLACES):
    scene.use_gravity = False
    props = [add_box("Prop", place, (0.1, 0.1, 0.1), "PROP") for place in places]
    for prop in props:
        prop.piavatar.mass = 4
    return props


def moves(props):
    last = bpy.context.scene.frame_end
    paths = []
    for frame in range(1, last + 1):  # in order, as Blender's own simulation needs
        go_to(frame)
        paths.append([prop.matrix_world.translation[:] for prop in props])
    return np.subtract(paths[-1], paths[0])


def in_both(scene, props):
    """How far they move as rigid bodies, and as props."""
    for prop in props:
        bpy.context.view_layer.objects.active = prop
        bpy.ops.rigidbody.object_add()
        prop.rigid_body.mass, prop.rigid_body.linear_damping = prop.piavatar.mass, 0
    theirs = moves(props)
    for prop in props:
        bpy.context.view_layer.objects.active = prop
        bpy.ops.rigidbody.object_remove()
    go_to(1)
    simulate()
    return theirs, moves(props)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("WIND", {"flow": 3, **NEAR_AND_FAR}),
        ("WIND", {"z_direction": "POSITIVE", "falloff_power": 0.5, **TUBE}),
        ("FORCE", {"strength": -40, **CONE}),
        ("FORCE", {"shape": "LINE", "use_gravity_falloff": True, "strength": 10}),
        ("FORCE", {"shape": "PLANE", "z_direction": "NEGATIVE"}),
        ("VORTEX", {"shape": "POINT", "strength": 10}),
        ("VORTEX", {"strength": 3}),
    ],
)
def test_a_prop_moves_as_a_rigid_body_does(scene, kind, settings):
    scene.frame_end, scene.render.fps = 25, 30
    add_field(kind, **settings)
    theirs, ours = in_both(scene, add_props(scene))
    error = np.linalg.norm(ours - theirs, axis=1)
    assert np.abs(theirs).max() > 0.01
    assert (error <= 0.04 * np.linalg.norm(theirs, axis=1) + 1e-5).all()


def test_so_it_does_in_keyed_fields_with_drag_and_field_weights(scene):
    """Blender gives each frame the field that ends it, and so is half a frame early."""
    scene.frame_end = 97
    wind = add_field(flow=0)
    key(wind, "rotation_euler", {1: (0, 0, 0), 97: (0, pi / 2, 0)})
    key(wind.field, "strength", {1: 40, 97: 90})
    add_field("DRAG", strength=0.5, linear_drag=1.5)
    bpy.ops.rigidbody.world_add()
    scene.rigidbody_world.effector_weights.wind = 0.5
    theirs, ours = in_both(scene, add_props(scene, PLACES[:1]))
    assert np.linalg.norm(ours - theirs) < 0.04 * np.linalg.norm(theirs)


def test_noise_adds_as_much_as_it_does_on_rigid_bodies(scene):
    scene.frame_end = 120
    add_field(strength=0, noise=10, flow=0, seed=1)
    theirs, ours = in_both(scene, add_props(scene, PLACES[:1]))
    assert np.linalg.norm(ours - theirs) < 0.5 * np.linalg.norm(theirs)


def test_turbulence_is_as_strong_as_on_rigid_bodies(scene):
    scene.frame_end = 4
    add_field("TURBULENCE", size=0.7)
    places = np.indices((4, 4, 3)).reshape(3, -1).T + np.random.default_rng(0).random((48, 3)) / 2
    theirs, ours = in_both(scene, add_props(scene, places))
    assert ours.std() == pytest.approx(theirs.std(), rel=0.25)


def test_fields_that_are_hidden_or_kept_off_do_nothing(scene):
    props = add_props(scene, PLACES[:1])
    add_field().hide_render = True
    add_field().hide_set(True)
    add_field(apply_to_location=False)
    add_field("FORCE")
    outside = add_field()
    bpy.ops.rigidbody.world_add()
    weights = scene.rigidbody_world.effector_weights
    weights.force, weights.collection = 0, bpy.data.collections.new("Fields")
    for obj in scene.objects:
        if obj != outside:
            weights.collection.objects.link(obj)
    simulate()
    assert not moves(props).any()
    assert not report()["warnings"]


@pytest.mark.parametrize("flag", ["hide_render", "hide_viewport"])
def test_a_field_starts_when_its_keys_show_it(scene, flag):
    (prop,) = add_props(scene, PLACES[:1])
    key(add_field(flow=0), flag, {1: True, 6: False})
    simulate()
    start, waiting, end = track(prop, (1, 6, 12)).mean(axis=1)
    assert np.allclose(start, waiting, atol=1e-6)
    assert np.linalg.norm(end - start) == pytest.approx(40 / 24 / 4 * 0.25**2 / 2, rel=0.02)


def test_what_cannot_be_followed_is_named_in_the_report(scene):
    props = add_props(scene, PLACES[:1])
    add_field("MAGNET").name = "Lodestone"
    fan = add_field()
    fan.name, fan.parent = "Fan", props[0]
    simulate()
    warnings = " ".join(report()["warnings"])
    assert "'Lodestone' is ignored: it is a Magnetic field" in warnings
    assert "'Fan' is ignored: it moves with the prop 'Prop'" in warnings
    assert not moves(props).any()


def test_a_wind_that_only_slows_props_is_named_too(scene):
    """As the one that is meant for trees does, with Blender's own settings."""
    add_props(scene, PLACES[:1])
    wind = add_field(strength=1)
    simulate()
    assert "'Wind' only slows props" in " ".join(report()["warnings"])
    wind.field.flow = 0
    simulate()
    assert not report()["warnings"]


def test_editing_a_field_makes_the_bake_stale_and_changing_the_frame_does_not(scene):
    add_props(scene, PLACES[:1])
    wind = add_field(noise=2)
    key(wind.field, "flow", {1: 0, 9: 2})
    simulate()
    go_to(7)
    bpy.ops.rigidbody.world_add()
    assert not stale()
    for data, name, value, reason in (
        (wind.field, "strength", 3, "The settings of 'Wind' changed"),
        (wind.field, "falloff_type", "TUBE", "The settings of 'Wind' changed"),
        (scene.rigidbody_world.effector_weights, "all", 0.5, "The settings of 'Wind' changed"),
        (wind.rotation_euler, "z", 1, "'Wind' was moved"),
        (wind, "hide_render", True, "'Wind' has left the shot"),
    ):
        before = getattr(data, name)
        setattr(data, name, value)
        assert reason in stale()
        setattr(data, name, before)
        assert not stale()
    add_field("FORCE")
    assert "'Force' has joined the shot" in stale()
