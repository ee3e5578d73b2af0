"""Throwaway copies of the artist's objects, to evaluate part of a modifier stack without any bake.

A bake enters the stack just before the armature, so the armature still gives the arcs between
frames. The modifiers after that point which only move vertices are part of the guide.
"""

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ..engine.geometry import transformed
from ..engine.shot import Array
from .attributes import get_attribute
from .bake_record import local_copy, records_of
from .cast import is_loose
from .clearing import remove_modifier, remove_with_data, strip_bake

DEFORMERS = {
    "ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM",
    "LAPLACIANSMOOTH", "LATTICE", "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH",
    "SURFACE_DEFORM", "WARP", "WAVE",
}  # fmt: skip
PHYSICS = {"CLOTH", "SOFT_BODY", "COLLISION", "FLUID", "DYNAMIC_PAINT", "PARTICLE_SYSTEM"}
SUBDIVIDERS = {"SUBSURF", "MULTIRES"}
MOST_FACES_IN_VIEWPORT = 200_000
# A cage with more faces than this is within a millimetre or so of its subdivided surface.
MOST_FACES_TO_SUBDIVIDE = 8000


def entry_index(obj: bpy.types.Object) -> int:
    """Where a bake enters the stack.

    It needs one vertex count in the viewport and in a render, so it also goes before a modifier
    that only one of them shows, and before subdivision that is too dense to show in both.
    """
    faces = len(obj.data.polygons)
    for index, modifier in enumerate(obj.modifiers):
        varies = modifier.show_viewport != modifier.show_render
        if modifier.type in SUBDIVIDERS and modifier.show_render:
            faces *= 4**modifier.render_levels
            varies |= modifier.levels != modifier.render_levels and faces > MOST_FACES_IN_VIEWPORT
        if modifier.type == "ARMATURE" or modifier.type in PHYSICS or varies:
            return index
    return len(obj.modifiers)


def matrix_of(matrix: Any) -> Array:
    return np.array(matrix, dtype=float)


def local_positions(mesh: bpy.types.Mesh) -> Array:
    """(V, 3). An empty mesh may have no attribute for them."""
    return (
        get_attribute(mesh, "position")
        if "position" in mesh.attributes
        else np.zeros((0, 3), np.float32)
    )


def world_positions(evaluated: bpy.types.Object) -> Array:
    """(V, 3) in Blender's units."""
    return transformed(matrix_of(evaluated.matrix_world), local_positions(evaluated.data))


class StandIns:
    """Makes the copies, evaluates them at any time, and leaves the scene as it found it."""

    def __init__(
        self, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, pauses_cloth: bool = True
    ) -> None:
        self.scene, self.view_layer, self._pauses_cloth = scene, view_layer, pauses_cloth
        self._frame = (scene.frame_current, scene.frame_subframe)
        self._evaluated_frame: float | None = None
        self._temporary: list[bpy.types.ID] = []
        self._unbaked: dict[bpy.types.Object, bpy.types.Object] = {}

    def __enter__(self) -> "StandIns":
        # Cloth would simulate at every frame that is read, and keep what it found.
        garments = [obj for obj in self.scene.objects if is_loose(obj) and self._pauses_cloth]
        modifiers = [modifier for obj in garments for modifier in obj.modifiers]
        self._paused = [m for m in modifiers if m.type == "CLOTH" and m.show_viewport]
        for modifier in self._paused:
            modifier.show_viewport = False
        return self

    def __exit__(self, *_: object) -> None:
        bpy.data.batch_remove(self._temporary)
        for obj, copy in self._unbaked.items():
            if copy.data == obj.data:
                bpy.data.objects.remove(copy)
            else:
                remove_with_data(copy)
        # Blender 4.3 counts one user too many for a copied mesh's keys, so they outlive it.
        bpy.data.batch_remove([keys for keys in bpy.data.shape_keys if keys.user is None])
        self.scene.frame_set(self._frame[0], subframe=self._frame[1])
        for modifier in self._paused:
            modifier.show_viewport = True

    def temporary(self, data: bpy.types.ID) -> bpy.types.ID:
        """Have new data removed at the end."""
        self._temporary.append(data)
        self._evaluated_frame = None
        return data

    def go_to(self, frame: float) -> None:
        if frame != self._evaluated_frame:
            self.scene.frame_set(int(frame // 1), subframe=frame % 1)
            self._evaluated_frame = frame

    def evaluated(self, obj: bpy.types.Object) -> bpy.types.Object:
        return obj.evaluated_get(self.view_layer.depsgraph)

    def world_positions(self, copy: bpy.types.Object) -> Array:
        return world_positions(self.evaluated(copy))

    def unbaked(self, obj: bpy.types.Object) -> bpy.types.Object:
        """The object as it was before any bake. It is in no scene."""
        if obj not in self._unbaked:
            self._unbaked[obj] = copy = local_copy(obj)
            if any("keys" in record for record in records_of(obj).values()):
                copy.data = obj.data.copy()
            for name in records_of(obj):
                strip_bake(copy, name)
        return self._unbaked[obj]

    def whole(self, obj: bpy.types.Object) -> bpy.types.Object:
        """With every modifier, as it is rendered."""
        return self._copy(obj, lambda index, modifier: True)

    def bare(self, obj: bpy.types.Object) -> bpy.types.Object:
        """With no modifiers."""
        return self._copy(obj, lambda index, modifier: False)

    def base(self, obj: bpy.types.Object) -> bpy.types.Object:
        """With the modifiers that come before a bake."""
        entry = entry_index(self.unbaked(obj))
        return self._copy(obj, lambda index, modifier: index < entry)

    def guide(self, obj: bpy.types.Object, also: str = "") -> bpy.types.Object:
        """With those, and the later ones that only move vertices or are of the type `also`."""
        entry = entry_index(self.unbaked(obj))
        return self._copy(
            obj, lambda index, m: index < entry or m.type in DEFORMERS or m.type == also
        )

    def subdivided_guide(self, obj: bpy.types.Object) -> bpy.types.Object | None:
        """The surface that is rendered, if the guide is only a coarse cage around it."""
        unbaked = self.unbaked(obj)
        later = unbaked.modifiers[entry_index(unbaked) :]
        is_subdivided = any(
            m.type == "SUBSURF" and m.show_render and m.render_levels for m in later
        )
        if not is_subdivided or len(obj.data.polygons) > MOST_FACES_TO_SUBDIVIDE:
            return None
        copy = self.guide(obj, also="SUBSURF")
        for modifier in copy.modifiers[entry_index(unbaked) :]:
            if modifier.type == "SUBSURF" and len(obj.data.polygons) > MOST_FACES_TO_SUBDIVIDE // 4:
                modifier.levels = min(modifier.levels, 1)
        return copy

    def _copy(self, obj: bpy.types.Object, keeps: Callable[[int, Any], bool]) -> bpy.types.Object:
        return self.partial_copy(self.unbaked(obj), keeps)

    def partial_copy(
        self, obj: bpy.types.Object, keeps: Callable[[int, Any], bool]
    ) -> bpy.types.Object:
        """With the modifiers that it `keeps`, by their index, as they are rendered."""
        copy = self.temporary(local_copy(obj))
        for index, modifier in reversed(list(enumerate(copy.modifiers))):
            if modifier.type in PHYSICS or not keeps(index, modifier):
                remove_modifier(copy, modifier)
                continue
            modifier.show_viewport = modifier.show_render
            if modifier.type in SUBDIVIDERS:
                modifier.levels = modifier.render_levels
        copy.piavatar.role = "NONE"
        copy.hide_viewport, copy.display_type = False, "BOUNDS"
        self.scene.collection.objects.link(copy)
        return copy
