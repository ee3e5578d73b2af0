"""Show a result by moving Blender's evaluated copies of the artist's objects.

The viewport draws those copies, with all of their shading. They are not saved or undone, and a
render makes its own. Blender makes a copy afresh whenever its object changes or is tagged.
"""

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from ...engine.geometry.vectors import transformed
from ...engine.shot import Array
from ..common.meshes import local_positions, matrix_of, set_attribute

PLACEMENT = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


class View:
    """A scene's viewport. It finds objects by `session_uid`, which outlasts an undo."""

    def __init__(self, scene: bpy.types.Scene, layer_name: str) -> None:
        self.scene, self.layer_name = scene, layer_name
        self.objects = {obj.session_uid: obj for obj in bpy.data.objects}

    @property
    def layer(self) -> bpy.types.ViewLayer:
        """A reference to one that has been removed would crash Blender."""
        return self.scene.view_layers[self.layer_name]

    def copy_of(self, uid: int) -> bpy.types.Object | None:
        """None if it is hidden, since Blender then has no copy that is up to date."""
        obj = self.objects[uid]
        if not obj.visible_get(view_layer=self.layer):
            return None
        copy = obj.evaluated_get(self.layer.depsgraph)
        return copy if copy.is_evaluated else None

    def matrix(self, uid: int) -> Array:
        """(4, 4) as the artist has it, wherever its copy has been put."""
        return matrix_of(self.objects[uid].matrix_world)

    def put(self, uid: int, matrix: Array) -> None:
        if copy := self.copy_of(uid):
            # Setting the matrix also sets these, from which the next frame's would be made.
            placement = {name: getattr(copy, name)[:] for name in PLACEMENT}
            copy.matrix_world = Matrix(matrix.tolist())
            for name, values in placement.items():
                setattr(copy, name, values)


@dataclass
class ShownMesh:
    """One object's mesh as the viewport has it, after all of its modifiers."""

    uid: int
    plain: Array  # (V, 3) in its own space, as Blender last made it
    written: Array | None = None  # likewise, as we left it

    def _mesh(self, view: View) -> bpy.types.Mesh | None:
        """None while it has other vertices than it was read with."""
        copy = view.copy_of(self.uid)
        if not (copy and len(copy.data.vertices) == len(self.plain)):
            return None
        positions = local_positions(copy.data)
        if self.written is None or not np.array_equal(positions, self.written):
            self.plain, self.written = positions, None
        return copy.data

    def read(self, view: View) -> Array | None:
        """(V, 3) in Blender's world, with nothing of ours."""
        return transformed(view.matrix(self.uid), self.plain) if self._mesh(view) else None

    def write(self, view: View, positions: Array) -> None:
        """(V, 3) in Blender's world."""
        if not (mesh := self._mesh(view)):
            return
        obj, matrix = view.objects[self.uid], view.matrix(self.uid)
        if obj.data.users > 1 and not any(modifier.show_viewport for modifier in obj.modifiers):
            # Such duplicates share one copy of their mesh, so each can only move as a whole.
            points = np.c_[self.plain, np.ones(len(self.plain))]
            matrix[:3] += np.linalg.lstsq(points, positions - points @ matrix[:3].T, 1e-4)[0].T
            view.put(self.uid, matrix)
        else:
            self.written = transformed(np.linalg.pinv(matrix), positions).astype(np.float32)
            self._set(mesh, self.written)

    def restore(self, view: View) -> None:
        if (mesh := self._mesh(view)) and self.written is not None:
            self._set(mesh, self.plain)
            self.written = None
        view.put(self.uid, view.matrix(self.uid))

    @staticmethod
    def _set(mesh: bpy.types.Mesh, positions: Array) -> None:
        set_attribute(mesh, "position", "FLOAT_VECTOR", positions)
        mesh.update()
        mesh.update_gpu_tag()
