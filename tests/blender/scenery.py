"""Furniture for scenes, and ways to see what a render or the solver makes of it."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.piavatar.piavatar_addon.avatar.cast import find_cast
from bl_ext.user_default.piavatar.piavatar_addon.common.fcurves import keys_of
from bl_ext.user_default.piavatar.piavatar_addon.common.nodes import Nodes
from bl_ext.user_default.piavatar.piavatar_addon.common.preferences import this_machine
from bl_ext.user_default.piavatar.piavatar_addon.common.timeline import frames_of
from bl_ext.user_default.piavatar.piavatar_addon.jobs.progress import run_to_end
from bl_ext.user_default.piavatar.piavatar_addon.jobs.simulate import read_shot
from builders import BALL_RADIUS, add_ball, add_empty, positions
from mathutils import Matrix

TOP = 1.0  # m, the height of a shelf


def add_box(name, location, size, role="NONE", parent=None):
    bpy.ops.mesh.primitive_cube_add(size=1, location=location)
    box = bpy.context.object
    box.data.transform(Matrix.Diagonal((*size, 1)))
    box.name, box.piavatar.role, box.parent = name, role, parent
    return box


def add_shelf(x=0, role="COLLIDER"):
    return add_box("Shelf", (x, 0, TOP - 0.05), (0.6, 0.6, 0.1), role)


def drop_ball(x=0, y=0, **settings):
    """From just above a shelf."""
    return add_ball((x, y, TOP + BALL_RADIUS + 0.02), wait_for_touch=False, bounce=0, **settings)


def bottom(obj, frame):
    return positions(obj, frame)[:, 2].min()


def centre(obj, frame):
    return positions(obj, frame).mean(axis=0)


def key(item, name, values):
    for frame, value in values.items():
        setattr(item, name, value)
        item.keyframe_insert(name, frame=frame)


def interpolate(obj, kind):
    for point in (point for curve in keys_of(obj) for point in curve.keyframe_points):
        point.interpolation = kind


def child_of(obj, target, place=None, bone=""):
    """With its inverse set, so that the object is now in that `place`, or stays where it is."""
    bpy.context.view_layer.update()
    place = place or obj.matrix_world.copy()
    constraint = obj.constraints.new("CHILD_OF")
    constraint.target, constraint.subtarget = target, bone
    parent = target.matrix_world @ (target.pose.bones[bone].matrix if bone else Matrix())
    constraint.inverse_matrix = parent.inverted() @ place @ obj.matrix_basis.inverted()
    return constraint


def put_away(*objects, is_linked=True):
    """In an excluded collection, or one that is in no scene."""
    collection = bpy.data.collections.new("Assets")
    for obj in objects:
        obj.users_collection[0].objects.unlink(obj)
        collection.objects.link(obj)
    if is_linked:
        bpy.context.scene.collection.children.link(collection)
        bpy.context.view_layer.layer_collection.children[collection.name].exclude = True
    return collection


def add_instance(collection, location):
    empty = add_empty("Instance", location)
    empty.instance_type, empty.instance_collection = "COLLECTION", collection
    return empty


def add_points(points, faces=()):
    mesh = bpy.data.meshes.new("Points")
    mesh.from_pydata(points, [], faces)
    obj = bpy.data.objects.new("Points", mesh)
    bpy.context.collection.objects.link(obj)
    return obj


def add_nodes(obj, build):
    """`build` takes the nodes and the geometry that comes in, and returns what goes out."""
    nodes, (geometry,) = Nodes.new_group("Shaping")
    obj.modifiers.new("Nodes", "NODES").node_group = nodes.finish(build(nodes, geometry))


def rendered(frames):
    """For each frame, the (V, 3) vertices in the world of all that a render shows, by object."""
    scene, found = bpy.context.scene, []

    class Witness(bpy.types.RenderEngine):
        bl_idname = bl_label = "WITNESS"

        def render(self, depsgraph):
            for frame in frames:
                self.frame_set(int(frame), frame % 1)
                found.append({})
                for each in depsgraph.object_instances:
                    if each.object.type == "MESH" and each.show_self and each.object.data.polygons:
                        points = [each.matrix_world @ v.co for v in each.object.data.vertices]
                        found[-1].setdefault((each.parent or each.object).name, []).extend(points)

    bpy.utils.register_class(Witness)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    engine, scene.render.engine, scene.render.resolution_percentage = (
        scene.render.engine,
        "WITNESS",
        1,
    )
    try:
        bpy.ops.render.render()
    finally:
        scene.render.engine = engine
        bpy.utils.unregister_class(Witness)
        bpy.data.objects.remove(scene.camera)
    return [{name: np.reshape(own, (-1, 3)) for name, own in each.items()} for each in found]


def read():
    """All that the solver would be told, without running it."""
    context = bpy.context
    folder = Path(tempfile.mkdtemp(dir=bpy.app.tempdir))
    cast, frames = find_cast(context), frames_of(context.scene)
    return run_to_end(read_shot(context, cast, frames, folder, this_machine(), 1))[0]


def solid_at(reading, index):
    """(V, 3) of the colliders that are there, that many frames after the first."""
    found = [np.zeros((0, 3))]
    for body in reading.shot.bodies:
        if body.kind != "COLLIDER" or (body.presence is not None and not body.presence[index]):
            continue
        animation, points = body.animation, body.vertices
        if animation and animation.frames is not None:
            points = animation.mesh_at(index)
        elif animation:
            bones = animation.vertex_bones[:, 0]
            full, now = animation.full_matrices, animation.matrices[animation.times == index][0]
            rest = animation.full_vertices - full[bones, :, 3]
            points = np.einsum("vij,vj->vi", now[bones, :, :3], rest) + now[bones, :, 3]
        found.append(points)
    return reading.space.in_blender(np.concatenate(found))
