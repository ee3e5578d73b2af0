"""Small scenes, and ways to look at them."""

import json

import bpy
import numpy as np
from bl_ext.user_default.piavatar.examples.measuring import furthest, go_to, positions, track
from bl_ext.user_default.piavatar.piavatar_addon.bakes.record import baked_in
from bl_ext.user_default.piavatar.piavatar_addon.common.fcurves import curves_of
from bl_ext.user_default.piavatar.piavatar_addon.jobs.stale_bakes import why_stale

__all__ = ["furthest", "track"]  # for the tests

BALL_RADIUS = 0.11
SETTINGS = ("piavatar", "piavatar_keeper")  # which Blender 4 lists among custom properties


def shown(obj):
    """The object, or the generated copy that stands in its place."""
    return bpy.data.objects.get(f"{obj.name} Baked", obj)


def select(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def add_leg(name="Leg"):
    """A skinned limb that swings from rest through the vertical, toward +Y, at frame 6."""
    rig = bpy.data.objects.new(f"{name} Rig", bpy.data.armatures.new(name))
    bpy.context.collection.objects.link(rig)
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    parent = None
    for bone_name, head, tail in (("pelvis", 1.5, 1.0), ("thigh", 1.0, 0.55), ("shin", 0.55, 0.1)):
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail, bone.parent = (0, 0, head), (0, 0, tail), parent
        parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone_name, angles in (("thigh", (-0.6, 0.0, 0.7)), ("shin", (-1.0, 0.0, 0.1))):
        bone = rig.pose.bones[bone_name]
        bone.rotation_mode = "XYZ"
        for frame, angle in zip((2, 6, 10), angles, strict=True):
            bone.rotation_euler.x = angle
            bone.keyframe_insert("rotation_euler", frame=frame)

    heights = np.linspace(0.08, 1.5, 96)
    radii = np.interp(
        heights, (0.08, 0.1, 0.15, 0.9, 1.1, 1.45, 1.5), (0, 0.045, 0.07, 0.08, 0.15, 0.15, 0)
    )
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False) + np.pi / 2
    points = [
        (r * np.cos(a), r * np.sin(a), z)
        for r, z in zip(radii, heights, strict=True)
        for a in angles
    ]
    around = [(n, n - n % 32 + (n + 1) % 32) for n in range(len(points) - 32)]
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points, [], [(a, b, b + 32, a + 32) for a, b in around])
    leg = bpy.data.objects.new(name, mesh)
    bpy.context.collection.objects.link(leg)
    leg.parent = rig
    groups = [leg.vertex_groups.new(name=bone.name) for bone in rig.pose.bones]
    for index, (_, _, z) in enumerate(points):
        hip, knee = np.clip([(1.05 - z) / 0.1, (0.6 - z) / 0.1], 0, 1)
        for group, weight in zip(groups, (1 - hip, hip - knee, knee), strict=True):
            if weight:
                group.add([index], weight, "REPLACE")
    leg.modifiers.new("Armature", "ARMATURE").object = rig
    return rig, leg


def add_ball(location=(0, 0.18, 0.17), **settings):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=4, radius=BALL_RADIUS, location=location)
    ball = bpy.context.object
    ball.name = "Ball"
    for name, value in {"role": "PROP", "mass": 2.0, "wait_for_touch": True, **settings}.items():
        setattr(ball.piavatar, name, value)
    return ball


def add_floor():
    bpy.ops.mesh.primitive_plane_add(size=40)
    bpy.context.object.piavatar.role = "COLLIDER"
    return bpy.context.object


def add_kick(**ball_settings):
    rig, leg = add_leg()
    ball = add_ball(**ball_settings)
    rig.piavatar.role = "AVATAR"
    return rig, leg, ball


def simulate(output="POINT_CACHE"):
    bpy.context.scene.piavatar.output = output
    assert bpy.ops.piavatar.simulate_avatar() == {"FINISHED"}


def only_when_touched():
    """Turn off what every character's flesh does by itself, so that it keeps its animation."""
    for rig in (obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE"):
        rig.piavatar.jiggle = rig.piavatar.bulge = 0


def played(*objects, frames=(5, 6.4, 8, 12)):
    """(frames, V, 3) of objects or their names."""
    found = [bpy.data.objects[obj] if isinstance(obj, str) else obj for obj in objects]
    return np.concatenate([track(shown(obj), frames) for obj in found], axis=1)


def reopen(path=None):
    """Save first, unless another file is named. Returns the scene."""
    if path is None:
        bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=str(path or bpy.data.filepath))
    return bpy.context.scene


def new_file(path, last_frame=12):
    bpy.ops.wm.read_homefile(use_empty=True)
    # Blender 4's context keeps the scene whose tool settings a script last read, even once that is
    # freed, and its glTF importer and exporter then crash. This gives it the new scene.
    assert bpy.context.tool_settings
    bpy.context.scene.frame_end = last_frame
    if path:
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return bpy.context.scene


def add_empty(name, location=(0, 0, 0)):
    empty = bpy.data.objects.new(name, None)
    empty.location = location
    bpy.context.collection.objects.link(empty)
    return empty


def stale():
    return " ".join(why_stale(bpy.context.scene, baked_in(bpy.context.scene)))


def report():
    return json.loads(bpy.context.scene.piavatar.report)


def key_influence(influence, values):
    data, name = influence
    for frame, value in values.items():
        if name.startswith("["):
            data[name[2:-2]] = value
        else:
            setattr(data, name, value)
        data.keyframe_insert(name, frame=frame)


def closest_gap(obj, ball, frames):
    """From a mesh's vertices to a rigid ball; negative for an overlap."""
    distances = [
        np.linalg.norm(positions(obj, f) - positions(ball, f).mean(axis=0), axis=1).min()
        for f in frames
    ]
    return min(distances) - BALL_RADIUS


def values_of(struct):
    simple = {"BOOLEAN", "INT", "FLOAT", "STRING", "ENUM"}
    return {
        prop.identifier: repr(getattr(struct, prop.identifier))
        for prop in struct.bl_rna.properties
        if prop.type in simple and not prop.is_readonly and prop.identifier != "tag"
    }


def animation_of(data):
    animation = data and data.animation_data
    return animation and (
        repr(animation.action),
        [driver.data_path for driver in animation.drivers],
        [values_of(strip) for track in animation.nla_tracks for strip in track.strips],
    )


def snapshot():
    """All that a bake could alter, to compare before and after."""
    go_to(1)
    state = {
        kind: sorted(getattr(bpy.data, kind).keys())
        for kind in ("objects", "meshes", "actions", "shape_keys", "node_groups")
    }
    for action in bpy.data.actions:
        curves = curves_of(action)
        state[f"action {action.name}"] = [[key.co[:] for key in c.keyframe_points] for c in curves]
    for obj in bpy.data.objects:
        keys = obj.type == "MESH" and obj.data.shape_keys
        state[obj.name] = {
            "flags": (obj.hide_viewport, obj.hide_render, obj.active_shape_key_index),
            "matrix": np.array(obj.matrix_world).tolist(),
            "properties": [key for key in obj.keys() if key not in SETTINGS],  # noqa: SIM118
            "stack": [values_of(item) for item in (*obj.modifiers, *obj.constraints)],
            "animation": (animation_of(obj), animation_of(keys)),
            "keys": keys
            and [(values_of(key), [p.co[:] for p in key.data]) for key in keys.key_blocks],
            "vertices": obj.type == "MESH" and [vertex.co[:] for vertex in obj.data.vertices],
        }
    return state
