"""Throwaway copies of the artist's objects, to evaluate part of a modifier stack without any bake.

A bake enters the stack just before the armature, so the armature still gives the arcs between
frames. The modifiers after that point which only move vertices are part of the guide.
"""

from collections.abc import Callable
from typing import Any

import bpy

from ...engine.shot import Array
from ..common.as_rendered import modifier_as_rendered, nodes_as_rendered, simplify_as_rendered
from ..common.changes import Changes
from ..common.hierarchy import is_loose
from ..common.meshes import triangles_of, world_positions
from ..common.nodes import Nodes
from .clearing import remove_modifier, remove_with_data, strip_bake
from .modifier_stack import (
    DEFORMERS,
    PHYSICS,
    SUBDIVIDERS,
    entry_index,
    has_shaping_nodes,
    is_reshaper,
)
from .record import local_copy, records_of

# A cage with more faces than this is within a millimetre or so of its subdivided surface.
MOST_FACES_TO_SUBDIVIDE = 8000
Keeps = Callable[[int, bpy.types.Modifier], bool]  # of each modifier, with its index


class Evaluator:
    """Makes the copies, evaluates them at any time, and leaves the scene as it found it."""

    def __init__(
        self, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, pauses_cloth: bool = True
    ) -> None:
        self.scene, self.view_layer, self._pauses_cloth = scene, view_layer, pauses_cloth
        self.changes, self._paused = Changes(), Changes()
        self.evaluations = 0
        self.after: dict[bpy.types.Object, str] = {}  # see `entry_index`
        self._frame = (scene.frame_current, scene.frame_subframe)
        self._evaluated_frame: float | None = None
        self._temporary: list[bpy.types.ID] = []
        self._unbaked: dict[bpy.types.Object, bpy.types.Object] = {}
        render = scene.render
        self._simplified = (render.simplify_subdivision, render.simplify_subdivision_render)

    def __enter__(self) -> "Evaluator":
        simplify_as_rendered(self.changes, self.scene)
        # Cloth would simulate at every frame that is read, and keep what it found.
        garments = [obj for obj in self.scene.objects if is_loose(obj) and self._pauses_cloth]
        for modifier in (m for obj in garments for m in obj.modifiers if m.type == "CLOTH"):
            self._paused.assign(modifier, "show_viewport", False)
        return self

    def __exit__(self, *_: object) -> None:
        self.changes.close()
        bpy.data.batch_remove(self._temporary)
        for obj, copy in self._unbaked.items():
            if copy.data == obj.data:
                bpy.data.objects.remove(copy)
            else:
                remove_with_data(copy)
        # Blender 4.3 counts one user too many for a copied mesh's keys, so they outlive it.
        bpy.data.batch_remove([keys for keys in bpy.data.shape_keys if keys.user is None])
        self.go_back()
        self._paused.close()

    def go_back(self) -> None:
        self.scene.frame_set(self._frame[0], subframe=self._frame[1])

    def temporary(self, data: bpy.types.ID) -> bpy.types.ID:
        """Have new data removed at the end."""
        self._temporary.append(data)
        self.forget_frame()
        return data

    def is_temporary(self, data: bpy.types.ID) -> bool:
        return data in self._temporary

    def forget_frame(self) -> None:
        """After a change, so that the next frame is evaluated even if it is the same one."""
        self._evaluated_frame = None

    def go_to(self, frame: float) -> None:
        if frame != self._evaluated_frame:
            self.scene.frame_set(int(frame // 1), subframe=frame % 1)
            self._evaluated_frame = frame
            self.evaluations += 1

    def evaluated(self, obj: bpy.types.ID) -> Any:
        return obj.evaluated_get(self.view_layer.depsgraph)

    def world_positions(self, copy: bpy.types.Object) -> Array:
        return world_positions(self.evaluated(copy))

    def surface(self, obj: bpy.types.Object) -> tuple[Array, Array]:
        """Its vertices in the world, and its triangles."""
        return self.world_positions(obj), triangles_of(self.evaluated(obj).data)

    def frozen_mesh(self, obj: bpy.types.Object) -> bpy.types.Mesh:
        """A new mesh, of the object as it is now."""
        return bpy.data.meshes.new_from_object(
            self.evaluated(obj), preserve_all_data_layers=True, depsgraph=self.view_layer.depsgraph
        )

    def retire(self, copy: bpy.types.Object) -> None:
        """Stop evaluating a copy."""
        self.scene.collection.objects.unlink(copy)
        self.forget_frame()

    def unbaked(self, obj: bpy.types.Object) -> bpy.types.Object:
        """The object as it was before any bake. It is in no scene."""
        if obj not in self._unbaked:
            self._unbaked[obj] = copy = local_copy(obj)
            if any("keys" in record for record in records_of(obj).values()):
                copy.data = obj.data.copy()
            for name in records_of(obj):
                strip_bake(copy, name)
        return self._unbaked[obj]

    def entry(self, obj: bpy.types.Object) -> int:
        return entry_index(self.unbaked(obj), self.after.get(obj, ""))

    def level_caps(self, obj: bpy.types.Object) -> list[int | None]:
        """For each bake that it needs, the most subdivision that comes before it; None for all.

        Simplify can give the viewport other vertices than a render, and so a cache of its own.
        """
        earlier = self.unbaked(obj).modifiers[: self.entry(obj)]
        levels = [m.render_levels for m in earlier if m.type in SUBDIVIDERS and m.show_render]
        viewport, render = (min(cap, max(levels, default=0)) for cap in self._simplified)
        return [None, viewport] if self.scene.render.use_simplify and viewport < render else [None]

    def bare(self, obj: bpy.types.Object) -> bpy.types.Object:
        """With no modifiers."""
        return self.partial_copy(self.unbaked(obj), lambda *_: False)

    def base(self, obj: bpy.types.Object, cap: int | None = None) -> bpy.types.Object:
        """With the modifiers that come before a bake."""
        return self._copy(obj, lambda *_: False, cap)

    def guide(self, obj: bpy.types.Object, cap: int | None = None) -> bpy.types.Object:
        """With those, and the later ones that only move vertices."""
        return self._copy(obj, lambda _, m: m.type in DEFORMERS, cap)

    def subdivided_guide(self, obj: bpy.types.Object) -> bpy.types.Object | None:
        """The surface that is rendered, if the guide is only a coarse cage around it."""
        is_subdivided = any(m.type == "SUBSURF" and m.render_levels for m in self._later(obj))
        if not is_subdivided or len(obj.data.polygons) > MOST_FACES_TO_SUBDIVIDE:
            return None
        return self._subdivided(obj, lambda _, m: m.type in DEFORMERS)

    def reshaped(self, obj: bpy.types.Object) -> bpy.types.Object | None:
        """With the later modifiers that make other faces too, if it has any, and real instances.

        A Mask is left out, since flesh that is hidden under clothes is still there.
        """
        later = [m for m in self._later(obj) if is_reshaper(m) and m.type not in DEFORMERS]
        if not later:
            return None
        copy = self._subdivided(obj, lambda _, m: m.type in DEFORMERS or is_reshaper(m))
        if any(map(has_shaping_nodes, later)):
            self.realize_instances(copy)
        return copy

    def realize_instances(self, copy: bpy.types.Object) -> None:
        nodes, (geometry,) = Nodes.new_group("Realize")
        group = nodes.finish(nodes.add("GeometryNodeRealizeInstances", {0: geometry})[0])
        copy.modifiers.new("Realize", "NODES").node_group = self.temporary(group)

    def _later(self, obj: bpy.types.Object) -> list[bpy.types.Modifier]:
        return [m for m in self.unbaked(obj).modifiers[self.entry(obj) :] if m.show_render]

    def _subdivided(self, obj: bpy.types.Object, keeps_later: Keeps) -> bpy.types.Object:
        faces = len(obj.data.polygons)
        is_coarse = faces <= MOST_FACES_TO_SUBDIVIDE
        copy = self._copy(obj, lambda n, m: is_coarse if m.type == "SUBSURF" else keeps_later(n, m))
        for modifier in copy.modifiers[self.entry(obj) :]:
            if modifier.type == "SUBSURF" and faces > MOST_FACES_TO_SUBDIVIDE // 4:
                modifier.levels = min(modifier.levels, 1)
        return copy

    def _copy(
        self, obj: bpy.types.Object, keeps_later: Keeps, cap: int | None = None
    ) -> bpy.types.Object:
        unbaked, entry = self.unbaked(obj), self.entry(obj)
        copy = self.partial_copy(unbaked, lambda index, m: index < entry or keeps_later(index, m))
        for modifier in copy.modifiers:
            if cap is not None and modifier.type in SUBDIVIDERS:
                modifier.levels = min(modifier.levels, cap)
        return copy

    def partial_copy(self, obj: bpy.types.Object, keeps: Keeps) -> bpy.types.Object:
        """With the modifiers that it `keeps`, by their index, as they are rendered."""
        copy = self.temporary(local_copy(obj))
        for index, modifier in reversed(list(enumerate(copy.modifiers))):
            if modifier.type in PHYSICS or not keeps(index, modifier):
                remove_modifier(copy, modifier)
        lasting = Changes()  # which go with the copy, unlike those to its node groups
        for modifier in copy.modifiers:
            modifier_as_rendered(lasting, modifier)
            nodes_as_rendered(self.changes, modifier)
        copy.piavatar.role, copy.display_type = "NONE", "BOUNDS"
        lasting.set(copy, "hide_viewport", False)
        self.scene.collection.objects.link(copy)
        return copy
