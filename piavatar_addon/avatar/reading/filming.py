"""Read what the pictures of a shot's trials need: the scene's camera, and each body's colours."""

import bpy
import numpy as np

from ....engine.errors import BakeError
from ....engine.judge.description import Filming, View
from ....engine.shot import Array
from ...bakes.evaluation import Evaluator
from ...common.meshes import matrix_of
from ..cast import Actor
from .scene import Reading

# Of what has no material, so that a character stands out from its floor. Linear.
PLAIN = {"AVATAR": (0.7, 0.45, 0.33), "PROP": (0.1, 0.25, 0.7), "COLLIDER": (0.25, 0.25, 0.25)}


def frames_shown(scene: bpy.types.Scene, frames: range) -> list[int]:
    choice = scene.piavatar.match_frames
    if choice == "CURRENT" and scene.frame_current not in frames[1:]:
        raise BakeError(
            f"Match shows the current frame, and nothing is simulated at frame "
            f"{scene.frame_current}: go to one from {frames[0] + 1} to {frames[-1]}"
        )
    if choice == "FOUR":
        return [frames[-(-quarter * (len(frames) - 1) // 4)] for quarter in (1, 2, 3, 4)]
    return [scene.frame_current if choice == "CURRENT" else frames[-1]]


def base_colour(obj: bpy.types.Object, role: str) -> tuple[float, ...]:
    """Its material's Base Color, or its viewport colour if nodes or a texture give that."""
    if not (material := obj.active_material):
        return PLAIN[role]
    nodes = material.node_tree.nodes if material.node_tree else ()
    sockets = [node.inputs["Base Color"] for node in nodes if node.type == "BSDF_PRINCIPLED"]
    is_flat = sockets and not sockets[0].is_linked
    return tuple(sockets[0].default_value if is_flat else material.diffuse_color)[:3]


def colours_of(reading: Reading) -> list[Array]:
    """By body, (V, 3). Each mesh of an avatar has its own."""
    actors: dict[str, Actor] = {actor.owner.name: actor for actor in reading.cast}
    colours = []
    for index, body in enumerate(reading.shot.bodies):
        actor = actors[body.name]
        first = base_colour(next(iter(actor.meshes), actor.owner), actor.role)
        colours.append(np.tile(np.array(first, np.float32), (len(body.vertices), 1)))
        pieces = reading.movers[index].pieces if actor.has_flesh else []
        for obj, slices in zip(actor.meshes, pieces, strict=False):
            colours[-1][min(own.start for own in slices.values()) :] = base_colour(obj, actor.role)
    return colours


def read_filming(
    context: bpy.types.Context, reading: Reading, subject: int, frames: list[int]
) -> Filming:
    scene, render = context.scene, context.scene.render
    shape = {
        "x": render.resolution_x,
        "y": render.resolution_y,
        "scale_x": render.pixel_aspect_x,
        "scale_y": render.pixel_aspect_y,
    }
    views, aspect = [View(frame - reading.frames[0]) for frame in frames], 1.0
    if scene.camera and scene.camera.type == "CAMERA":
        aspect = shape["x"] * shape["scale_x"] / (shape["y"] * shape["scale_y"])
        with Evaluator(scene, context.view_layer) as evaluator:
            for view, frame in zip(views, frames, strict=True):
                evaluator.go_to(frame)  # where a marker may cut to another camera
                camera = evaluator.evaluated(scene.camera)
                lens = camera.calc_matrix_camera(context.view_layer.depsgraph, **shape)
                placed = reading.space.matrix @ matrix_of(camera.matrix_world.normalized())
                if not np.linalg.det(placed):
                    raise BakeError(f"The camera '{camera.name}' has no size at frame {frame}")
                view.projection = matrix_of(lens) @ np.linalg.inv(placed)
    return Filming(subject, views, aspect, colours_of(reading))
