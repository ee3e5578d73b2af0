"""Drawing in the viewport and the timeline. numpy is only imported once there is work for it."""

from functools import cache
from typing import Any

import bpy
import gpu
from gpu_extras.batch import batch_for_shader

from ..piavatar_addon.bakes.record import lead_of
from ..piavatar_addon.jobs import stale_bakes
from ..piavatar_addon.jobs.live_preview import Live
from ..piavatar_addon.wind.selection import STILL, findings, settings_owner, sway_objects
from ..piavatar_addon.wind.spots import spots_of

FRESH, STALE, RUNNING = (0.3, 0.7, 0.35, 0.9), (0.9, 0.55, 0.15, 0.9), (0.3, 0.55, 0.95, 0.9)
BUILT, ROOT = (1.0, 1.0, 1.0, 0.8), (0.95, 0.15, 0.15, 1.0)
SPOTS, OUTLINE = {"STILL": (1.0, 1.0, 1.0, 1.0), "PLANT": (0.2, 0.9, 0.2, 1.0)}, (0, 0, 0, 1.0)
STRIP = 4  # pixels high


def draw(name: str, primitive: str, content: Any, indices: Any = None, **uniforms: Any) -> None:
    shader = gpu.shader.from_builtin(name)
    shader.bind()
    for uniform, value in uniforms.items():
        shader.uniform_float(uniform, value)
    batch_for_shader(shader, primitive, content, indices=indices).draw(shader)


@cache
def point_shader() -> gpu.types.GPUShader:
    """On Metal and Vulkan only a shader can size a point, and Blender's own do so from 4.5."""
    passed = gpu.types.GPUStageInterfaceInfo("piavatar_point")
    passed.flat("VEC4", "shade")
    info = gpu.types.GPUShaderCreateInfo()
    info.push_constant("MAT4", "ModelViewProjectionMatrix")
    info.push_constant("FLOAT", "pixels")
    info.vertex_in(0, "VEC3", "pos")
    info.vertex_in(1, "VEC4", "color")
    info.vertex_out(passed)
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(
        "void main() { gl_Position = ModelViewProjectionMatrix * vec4(pos, 1.0);"
        "gl_PointSize = pixels; shade = vec4(pow(color.rgb, vec3(2.2)), color.a); }"
    )
    info.fragment_source("void main() { result = shade; }")
    return gpu.shader.create_from_info(info)


def draw_points(places: Any, colours: Any, pixels: float) -> None:
    shader = point_shader()
    shader.bind()
    shader.uniform_float("pixels", pixels * bpy.context.preferences.system.ui_scale)
    gpu.state.program_point_size_set(True)
    batch_for_shader(shader, "POINTS", {"pos": places, "color": colours}).draw(shader)
    gpu.state.program_point_size_set(False)


def draw_finished_frame(context: bpy.types.Context) -> None:
    finished, scene = Live.finished, context.scene
    if finished and finished.scene_uid == scene.session_uid:
        view = context.region_data.view_matrix
        gpu.state.depth_test_set("LESS_EQUAL")
        gpu.state.depth_mask_set(True)
        for surface in finished.surfaces(scene.frame_current):
            content = {"pos": surface.vertices, "color": surface.lit(view[1][:3], view[2][:3])}
            draw("SMOOTH_COLOR", "TRIS", content, surface.triangles)
        gpu.state.depth_mask_set(False)
        gpu.state.depth_test_set("NONE")


def draw_particles(scene: bpy.types.Scene) -> None:
    from ..piavatar_addon.jobs.overlays import particles_of

    if (particles := particles_of(scene)) and len((dots := particles.dots(scene))[0]):
        draw_points(*dots, pixels=2.5)


def draw_branches(context: bpy.types.Context) -> None:
    if (owner := settings_owner(context)) and findings(owner):
        from ..piavatar_addon.jobs.overlays import dots_in, plants_of

        if len(still := dots_in(lead_of(owner), STILL)):
            draw_points(still, [BUILT] * len(still), pixels=2.5)
        size, shader = (context.region.width, context.region.height), "POLYLINE_UNIFORM_COLOR"
        for ends, colour in plants_of(lead_of(owner)):
            if len(ends):
                draw(shader, "LINES", {"pos": ends}, color=colour, lineWidth=1.5, viewportSize=size)
                draw_points(ends[:1], [ROOT], pixels=11)


def draw_spots(context: bpy.types.Context) -> None:
    objects = sway_objects(context)
    for kind, colour in SPOTS.items():
        if places := spots_of(objects, kind):
            draw_points(places, [OUTLINE] * len(places), pixels=15)
            draw_points(places, [colour] * len(places), pixels=11)


def draw_in_viewport() -> None:
    context, settings = bpy.context, bpy.context.scene.piavatar
    draw_finished_frame(context)
    if context.space_data.overlay.show_overlays:
        gpu.state.blend_set("ALPHA")
        if settings.show_particles or settings.show_bones or settings.show_strain:
            draw_particles(context.scene)
        if settings.show_branches:
            draw_branches(context)
        draw_spots(context)
        gpu.state.blend_set("NONE")


def draw_in_timeline() -> None:
    """A strip under the baked frames, like that of Blender's own caches."""
    strips = {
        span: STALE if stale_bakes.reasons[uid] else FRESH
        for uid, span in stale_bakes.frames.items()
    }
    if Live.finished and Live.finished.scene_uid == bpy.context.scene.session_uid:
        strips = {(Live.finished.span[0], Live.finished.span[-1]): RUNNING}
    view, scale = bpy.context.region.view2d, bpy.context.preferences.system.ui_scale
    bottom, top = 14 * scale, (14 + STRIP) * scale  # above the scroll bar
    for (first, last), colour in strips.items():
        left, right = (view.view_to_region(x, 0, clip=False)[0] for x in (first - 0.5, last + 0.5))
        corners = [(left, bottom), (right, bottom), (left, top), (right, top)]
        draw("UNIFORM_COLOR", "TRI_STRIP", {"pos": corners}, color=colour)
