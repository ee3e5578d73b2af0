"""A camera, daylight, and render settings that are quick on any machine."""

from pathlib import Path

import bpy
from mathutils import Vector

from .staging import Point


def stage(camera: Point, target: Point, lens: float) -> None:
    scene = bpy.context.scene
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.location, scene.camera.data.lens = camera, lens
    scene.camera.rotation_euler = (
        (Vector(target) - Vector(camera)).to_track_quat("-Z", "Y").to_euler()
    )
    sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.rotation_euler = 4.0, (0.8, 0.0, -0.9)
    for obj in (scene.camera, sun):
        scene.collection.objects.link(obj)
    scene.world = bpy.data.worlds.new("Sky")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.42, 0.56, 0.8, 1.0)
    scene.view_settings.view_transform = "Standard"
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 16, 2, False
    scene.render.resolution_x, scene.render.resolution_y = 768, 432
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 0.3


def render_clip(path: Path) -> None:
    render = bpy.context.scene.render
    if hasattr(render.image_settings, "media_type"):
        render.image_settings.media_type = "VIDEO"
    render.image_settings.file_format = "FFMPEG"
    render.ffmpeg.format, render.ffmpeg.codec = "MPEG4", "H264"
    render.ffmpeg.constant_rate_factor = "HIGH"
    render.filepath = str(path)
    bpy.ops.render.render(animation=True)
