"""Write a tree's motion as vertex animation textures, and give its still meshes their texels."""

from pathlib import Path

import bpy
import numpy as np

from ...engine.errors import MachineError
from ...engine.games.tree_glb import TEXEL
from ...engine.games.vertex_textures import Layout, Textures
from ...engine.shot import Array
from ..bakes.record import original_of
from ..common.changes import Changes
from ..common.meshes import local_positions, set_attribute
from ..common.timeline import fps_of
from .normal_fans import NormalFans
from .request import ExportRequest
from .tree_copies import Part, TreeCopy, loops
from .tree_sizes import check_texture


def save_image(path: Path, pixels: Array) -> None:
    """(height, width, 3) from the top, as half floats in an EXR file, or else as bytes in a PNG."""
    is_exr, (height, width) = path.suffix == ".exr", pixels.shape[:2]
    opaque = np.ones((height, width, 4), np.float32)
    opaque[::-1, :, :3] = pixels
    with Changes() as changes:
        image = bpy.data.images.new(path.stem, width, height, float_buffer=is_exr, is_data=True)
        changes.callback(bpy.data.images.remove, image)
        image.pixels.foreach_set(opaque.ravel())
        # Only a scene says how deep a file is, and how it is packed.
        scene = bpy.data.scenes.new("Image Settings")
        changes.callback(bpy.data.scenes.remove, scene)
        settings = scene.render.image_settings
        settings.file_format = "OPEN_EXR" if is_exr else "PNG"
        settings.color_mode, settings.color_depth = "RGB", "16" if is_exr else "8"
        settings.exr_codec, scene.render.dither_intensity = "ZIP", 0.0
        try:
            image.save_render(str(path), scene=scene)
        except RuntimeError as error:
            raise MachineError(f"Blender could not write '{path.name}': {error}") from error


class PartTextures:
    """A vertex on a sharp edge has a texel for each of its normals."""

    def __init__(self, part: Part, frames: int) -> None:
        self.part, self.mesh = part, part.plain.data
        self.rest, self.to_own = local_positions(self.mesh), np.linalg.inv(part.matrix[:3, :3]).T
        self.fans = None if part.is_points else NormalFans(self.mesh, self.rest)
        self.vertices = self.fans.vertices if self.fans else np.arange(len(self.rest))
        check_texture(part.name, len(self.vertices), frames)
        self.textures = Textures(len(self.vertices), frames)

    def add(self, frame: int, world_offsets: Array) -> None:
        offsets = world_offsets @ self.to_own
        self.textures.set_offsets(frame, offsets[self.vertices])
        if self.fans:
            self.textures.set_normals(frame, self.fans.normals_at(offsets))

    def write(self, path: Path, tree: TreeCopy) -> Layout:
        """Its files are named after `path`."""
        textures, texels = self.textures, self.textures.texels().astype(np.float32)
        set_attribute(self.mesh, "position", "FLOAT_VECTOR", self.rest)
        self.mesh.update()
        uv_set = len(self.mesh.uv_layers)
        if self.fans:  # a UV map, whose v the exporter turns over
            attribute = self.mesh.attributes.new("Texel", "FLOAT2", "CORNER")
            texels = np.c_[texels[:, 0], 1 - texels[:, 1]][self.fans.of_corners]
        else:
            attribute = self.mesh.attributes.new(TEXEL, "FLOAT2", "POINT")
        attribute.data.foreach_set("vector", texels.ravel())
        offsets = f"{path.stem}_offsets.exr"
        normals = f"{path.stem}_normals.png" if self.fans else None
        save_image(path.with_name(offsets), textures.offset_image())
        if normals:
            save_image(path.with_name(normals), textures.normal_image())
        clip = (len(tree.frames), fps_of(tree.evaluator.scene), loops(tree.lead))
        return Layout(
            self.mesh.name, offsets, normals, uv_set, textures.width, textures.rows, *clip
        )


def write_textures(request: ExportRequest, tree: TreeCopy) -> list[Layout]:
    parts = [PartTextures(part, len(tree.frames)) for part in tree.parts]
    for number, frame in enumerate(tree.frames):
        for part, offsets in zip(parts, tree.offsets(frame), strict=True):
            part.add(number, offsets)
    tree.retire()
    names = (original_of(obj).name for obj in request.objects)
    paths = dict(zip(names, request.paths(), strict=True))
    return [each.write(paths[each.part.name], tree) for each in parts]
