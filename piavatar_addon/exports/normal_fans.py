"""A mesh's normals as Blender shades it: with its sharp edges, flat faces and custom normals."""

import bpy
import numpy as np

from ...engine.io.glb import FAN
from ...engine.shot import Array
from ..common.meshes import set_attribute, values_of


class NormalFans:
    """The corners round each vertex that share a normal, in any shape. It moves the mesh."""

    def __init__(self, mesh: bpy.types.Mesh, rest: Array) -> None:
        self.mesh, self.rest = mesh, rest
        vertices = values_of(mesh.loops, "vertex_index", kind=np.int32)
        # Crumpled, since flat faces that lie in one plane at rest can part later.
        noise = np.random.default_rng(0).normal(0, 1e-3 * np.ptp(rest, axis=0).max(), rest.shape)
        _, self.corners, self.of_corners = np.unique(
            np.c_[vertices, self._corner_normals(noise)], True, True, axis=0
        )
        self.vertices = vertices[self.corners]

    def _corner_normals(self, offsets: Array) -> Array:
        set_attribute(self.mesh, "position", "FLOAT_VECTOR", self.rest + offsets)
        self.mesh.update()
        return values_of(self.mesh.corner_normals, "vector", 3)

    def normals_at(self, offsets: Array) -> Array:
        """(fans, 3) for (V, 3) offsets from the rest."""
        return self._corner_normals(offsets)[self.corners]

    def mark(self) -> None:
        """For the exporter, which numbers vertices anew and writes attributes that start with _."""
        attribute = self.mesh.attributes.new(FAN, "FLOAT", "CORNER")
        attribute.data.foreach_set("value", self.of_corners.astype(np.float32).ravel())
