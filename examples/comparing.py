"""Film a shot twice in one picture: as it is skinned on the left, and simulated on the right."""

from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

from ..engine.shot import Array
from .filming import stage
from .measuring import offsets
from .paint import paint
from .showcase import Showing

SIDE = 360  # pixels, of each half


def add_twin(objects: list[bpy.types.Object], shift: Vector) -> None:
    """Copies that take no part in the bake."""
    holder = bpy.data.objects.new("Skinning", None)
    holder.location = shift
    copies = {obj: obj.copy() for obj in objects}
    for obj, copy in copies.items():
        copy.parent, copy.piavatar.role = copies.get(obj.parent, holder), "NONE"
        for modifier in copy.modifiers:
            if modifier.type == "ARMATURE":
                modifier.object = copies[modifier.object]
    for obj in (holder, *copies.values()):
        bpy.context.scene.collection.objects.link(obj)
        obj.select_set(False)


def add_caption(text: str, place: tuple[float, float], height: float) -> None:
    """In front of the camera, at a place in metres from the middle of its view."""
    caption = bpy.data.objects.new(text, bpy.data.curves.new(text, "FONT"))
    caption.data.body, caption.data.size = text, height
    caption.parent, caption.location = bpy.context.scene.camera, (*place, -0.2)
    caption.visible_shadow = False
    paint(caption, (0.0, 0.0, 0.0))
    bpy.context.scene.collection.objects.link(caption)


def compare(showing: Showing) -> None:
    """Bake the current scene, beside a copy that is left as it is animated."""
    scene, width = bpy.context.scene, showing.width
    scene.frame_end = showing.frames
    bpy.data.objects["Pitch"].hide_render = True
    cast = [obj for obj in scene.objects if obj.name != "Pitch"]
    eye = Vector(showing.target) + 5 * Vector(showing.view).normalized()
    stage(tuple(eye), showing.target, lens=50)
    axes = scene.camera.rotation_euler.to_matrix()
    add_twin(cast, -width * axes.col[0])
    scene.camera.location -= 0.5 * width * axes.col[0]
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 2 * width
    # A light from above and beside shows a dent best.
    sun = next(obj for obj in scene.objects if obj.type == "LIGHT")
    sun.rotation_euler = (axes @ Vector((0.5, 0.75, 0.6))).to_track_quat("Z", "Y").to_euler()
    sun.data.energy, sun.data.angle = 3.2, 0.3
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.3, 0.33, 0.38, 1)
    for text, left in (("Skinning", -1), ("PIAvatar", 0)):
        add_caption(text, (width * (left + 0.03), 0.43 * width), 0.06 * width)
    scene.render.resolution_x, scene.render.resolution_y = 2 * SIDE, SIDE
    scene.render.use_motion_blur = False
    scene.piavatar.output = "POINT_CACHE"
    bpy.ops.piavatar.simulate_avatar()


def render_still(showing: Showing, path: Path) -> Array:
    """(rows, columns, 4) from the bottom up, at the frame where the two differ most."""
    scene, moved = bpy.context.scene, offsets(showing.body, range(1, showing.frames + 1))
    scene.frame_set(1 + int((moved**8).sum(axis=(1, 2)).argmax()))
    scene.render.filepath, samples, scene.cycles.samples = str(path), scene.cycles.samples, 48
    # Only for the still, since subdividing is slower than the bake.
    bodies = [obj for obj in scene.objects if obj.data == showing.body.data]
    for obj in bodies:
        smoothing = obj.modifiers.new("Subdivision", "SUBSURF")
        smoothing.render_levels, smoothing.show_viewport = 1, False
    bpy.ops.render.render(write_still=True)
    scene.cycles.samples = samples
    for obj in bodies:
        obj.modifiers.remove(obj.modifiers["Subdivision"])
    return np.reshape(bpy.data.images.load(str(path)).pixels, (SIDE, 2 * SIDE, 4))


def save_sheet(stills: list[Array], path: Path) -> None:
    """Two to a row."""
    rows = [np.hstack(stills[first : first + 2]) for first in range(0, len(stills), 2)]
    pixels = np.vstack(rows[::-1])
    image = bpy.data.images.new(path.name, pixels.shape[1], pixels.shape[0])
    image.pixels.foreach_set(pixels.astype("f").ravel())
    image.file_format = "WEBP"
    image.save(filepath=str(path), quality=85)
