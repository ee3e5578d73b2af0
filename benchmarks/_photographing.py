"""Runs in Blender, for `photographs.py`: walk round a tree on a lawn, and photograph it by hand."""

import json
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import world_positions
from bl_ext.user_default.piavatar.piavatar_addon.common.nodes import Nodes
from mathutils import Matrix, Vector

LENS = 26.0  # mm, as on a phone
PIXELS = (800, 600)
BARK, LAWN = (0.25, 0.18, 0.1, 1.0), (0.1, 0.17, 0.05, 1.0)
BEHIND = ((0, 2.6, (1, 0.6, 0.9)), (-2, 0, (0.1, 1.5, 0.35)), (1, -2.2, (1.5, 0.1, 0.3)))  # heights
EYE, SHAKE = 1.55, 0.04  # m; rad by which the hand is off level, and off its aim


def mottled(tint: tuple[float, ...], scale: float, picture: object = None) -> bpy.types.Material:
    """With detail at every size, which is what COLMAP matches. It emits, so it has no noise."""
    material = bpy.data.materials.new("Mottled")
    if material.node_tree is None:
        material.use_nodes = True
    material.node_tree.nodes.clear()
    nodes = Nodes(material.node_tree)
    colour, alpha = nodes.add("ShaderNodeTexImage", image=picture) if picture else (tint, 1.0)
    place = nodes.add("ShaderNodeNewGeometry")["Position"]
    inputs = {"Vector": place, "Scale": scale, "Detail": 2.0, "Roughness": 0.8}
    share = nodes.math("MULTIPLY_ADD", nodes.add("ShaderNodeTexNoise", inputs)[0], 7.0, -2.2)
    light = nodes.add("ShaderNodeEmission", {0: colour, 1: nodes.math("MAXIMUM", share, 0.1)})[0]
    layers = {0: alpha, 1: nodes.add("ShaderNodeBsdfTransparent")[0], 2: light}
    nodes.add("ShaderNodeOutputMaterial", {0: nodes.add("ShaderNodeMixShader", layers)[0]})
    material.cycles.emission_sampling = "NONE"
    return material


def plant(path: Path, height: float) -> np.ndarray:
    """With its foot at the origin. Returns its (N, 3) points, m."""
    bpy.ops.piavatar.import_scan(filepath=str(path))
    parts = bpy.context.selected_objects
    points = np.concatenate([world_positions(obj) for obj in parts])
    low, tall = points[:, 2].min(), np.ptp(points[:, 2])
    foot = np.r_[np.median(points[points[:, 2] < low + 0.03 * tall, :2], axis=0), low]
    placing = Matrix.Scale(height / tall, 4) @ Matrix.Translation(-foot)
    for obj in parts:
        obj.matrix_world = placing @ obj.matrix_world
        for node in (node for modifier in obj.modifiers for node in modifier.node_group.nodes):
            if "Material" in node.inputs:
                node.inputs["Material"].default_value = mottled(BARK, 5.0)
        for slot in obj.material_slots:
            pictures = (
                node.image for node in slot.material.node_tree.nodes if "image" in dir(node)
            )
            slot.material = mottled(BARK, 5.0, next(pictures, None))
    return (points - foot) * height / tall


def stage(height: float, slope: float) -> None:
    scene = bpy.context.scene
    bpy.ops.mesh.primitive_plane_add(size=12 * height, rotation=(0, -np.arctan(slope), 0))
    bpy.context.object.data.materials.append(mottled(LAWN, 2.0))
    bpy.ops.object.camera_add()
    scene.camera, scene.world = bpy.context.object, bpy.data.worlds.new("Sky")
    scene.camera.data.lens, scene.world.color = LENS, (0.6, 0.7, 0.9)
    scene.render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 3, 0, False
    scene.render.resolution_x, scene.render.resolution_y = PIXELS
    scene.render.threads_mode, scene.render.threads = "FIXED", 1
    scene.render.use_persistent_data, scene.render.image_settings.file_format = True, "JPEG"


def photograph(folder: Path, plan: dict) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    height, rng, scene = plan["height"], np.random.default_rng(plan["seed"]), bpy.context.scene
    plant(Path(plan["tree"]), height)
    stage(height, plan["slope"])
    for x, y, size in BEHIND if plan["garden"] else ():
        bpy.ops.mesh.primitive_cube_add(location=(height * x, height * y, 0))
        bpy.context.object.scale = height * np.array(size)
        bpy.context.object.data.materials.append(mottled(BARK, 1.0))
    places = {}
    for number, angle in enumerate(np.radians(np.linspace(0, plan["arc"], plan["views"], False))):
        x, y = height * (1.1 + 0.1 * np.sin(3 * angle)) * np.array([np.cos(angle), np.sin(angle)])
        place = Vector((x, y, plan["slope"] * x + rng.normal(EYE, 0.05)))
        aim = (Vector((0, 0, 0.45 * height)) - place).to_track_quat("-Z", "Y").to_euler()
        scene.camera.location, scene.camera.rotation_euler = place, aim
        # A phone that is held upright stores its picture on its side.
        turns = rng.normal(0, SHAKE, 3) + np.array([0, 0, np.pi / 2 * plan["portrait"]])
        for axis, turn in zip("XYZ", turns, strict=True):
            scene.camera.rotation_euler.rotate_axis(axis, turn)
        places[name := f"{number:03}.jpg"] = place[:]
        scene.render.filepath = str(folder / "images" / name)
        bpy.ops.render.render(write_still=True)
    (folder / "cameras.json").write_text(json.dumps(places))


if __name__ == "__main__":
    photograph(Path(sys.argv[-2]), json.loads(sys.argv[-1]))
