"""List the meshes that Blender shows for each rigid prop and collider: their own, and instances."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import bpy
from mathutils import Matrix

from ...bakes.evaluation import Evaluator
from ...bakes.record import shown_for
from ...common.dependencies import (
    data_instanced_by,
    instanced_by,
    instances_children,
    nodes_in,
    with_sources,
)
from ...common.timeline import probe_frames
from ..cast import Actor

# Modifiers and nodes that do the same at every frame, unless something is keyed.
STEADY_MODIFIERS = {
    "BEVEL", "COLLISION", "DECIMATE", "EDGE_SPLIT", "MIRROR", "MULTIRES", "NODES", "REMESH",
    "SOLIDIFY", "SUBSURF", "TRIANGULATE", "WEIGHTED_NORMAL", "WELD",
}  # fmt: skip
TIMED_NODES = ("Time", "Simulation", "Bake", "Image", "Camera")  # parts of their types' names


class MeshInstance(NamedTuple):
    key: Hashable  # the same at every frame
    holder: bpy.types.Object  # the object in the scene that shows it
    source: bpy.types.Object  # the object whose mesh it is
    mesh: bpy.types.Mesh  # evaluated
    matrix: list[tuple[float, ...]]  # (3, 4) to Blender's world


def nodes_can_change(modifier: bpy.types.Modifier) -> bool:
    return any(
        node.id_data.animation_data or any(word in node.bl_idname for word in TIMED_NODES)
        for node in nodes_in(modifier)
    )


def can_change(obj: bpy.types.Object) -> bool:
    """False only if, by itself, it is surely the same at every frame."""
    data = (obj, obj.data, getattr(obj.data, "shape_keys", None))
    return bool(
        any(getattr(each, "animation_data", None) for each in data)
        or obj.constraints
        or obj.rigid_body
        or obj.type in {"META", "ARMATURE"}
        or any(m.type not in STEADY_MODIFIERS or nodes_can_change(m) for m in obj.modifiers)
    )


def parts_shown(actor: Actor) -> list[bpy.types.Object]:
    return [shown_for(obj) if actor.role == "COLLIDER" else obj for obj in actor.meshes]


def shows_own_mesh(obj: bpy.types.Object) -> bool:
    is_instancer = instances_children(obj) or obj.particle_systems
    return obj.type == "MESH" and (obj.show_instancer_for_render or not is_instancer)


def may_have_instances(obj: bpy.types.Object) -> bool:
    """Blender also lists the mesh of a curve, a text or a metaball as an instance."""
    return bool(obj.type != "MESH" or data_instanced_by(obj) or any(map(nodes_in, obj.modifiers)))


def rows_of(matrix: Matrix) -> list[tuple[float, ...]]:
    return [matrix[0][:], matrix[1][:], matrix[2][:]]


class InstanceLister:
    """One pass over the scene's instances serves every actor."""

    def __init__(self, evaluator: Evaluator, actors: list[Actor]) -> None:
        self.evaluator = evaluator
        in_scene = set(evaluator.scene.objects)
        self.parts = {a.owner: [obj for obj in parts_shown(a) if obj in in_scene] for a in actors}
        self.owners = {obj: owner for owner, parts in self.parts.items() for obj in parts}
        # By an instancer and a source. Geometry Nodes keep only the name of the source's mesh.
        self.sources: dict[tuple[bpy.types.Object, Hashable], bpy.types.Object] = {}
        for actor in (actor for actor in actors if actor.instancers):
            sources = [each for obj in actor.meshes for each in (obj, *instanced_by(obj))]
            names = [*sources, *(obj.data.name for obj in sources if obj.data)]
            self.sources |= {(by, name): actor.owner for by in actor.instancers for name in names}
        self.instancers = {by for by, _ in self.sources}
        self.listed = {a.owner for a in actors if any(map(may_have_instances, parts_shown(a)))}
        self._taken: tuple[int, dict[bpy.types.Object, list[MeshInstance]]] = (-1, {})
        self._find_real_instancers(actors)

    def _find_real_instancers(self, actors: list[Actor]) -> None:
        """Nodes often name a floor only to scatter on it, and listing all their grass is slow."""
        found = {
            obj for obj in self.instancers if obj.instance_type != "NONE" or obj.particle_systems
        }
        for frame in probe_frames(self.evaluator.scene) if self.instancers - found else ():
            self.evaluator.go_to(frame)
            found |= {each.holder for own in self._instances().values() for each in own}
        self.instancers &= found
        self.listed |= {a.owner for a in actors if not self.instancers.isdisjoint(a.instancers)}

    def can_change(self, actor: Actor) -> bool:
        objects = [*parts_shown(actor), *self.instancers.intersection(actor.instancers)]
        return any(map(can_change, with_sources(objects)))

    def of(self, actor: Actor) -> list[MeshInstance]:
        """Now. The meshes last until another frame is evaluated."""
        shown = []
        for obj in filter(shows_own_mesh, self.parts[actor.owner]):
            now = self.evaluator.evaluated(obj)
            shown.append(MeshInstance(obj, obj, obj, now.data, rows_of(now.matrix_world)))
        return shown + (self._instances()[actor.owner] if actor.owner in self.listed else [])

    def _instances(self) -> dict[bpy.types.Object, list[MeshInstance]]:
        if self._taken[0] != self.evaluator.evaluations:
            found = defaultdict(list)
            for instance in self.evaluator.view_layer.depsgraph.object_instances:
                if not instance.is_instance:
                    continue
                holder = instance.parent.original
                owner = self.owners.get(holder)
                if (owner or holder in self.instancers) and (obj := instance.object).type == "MESH":
                    source, mesh = obj.original, obj.data
                    name = mesh.name if source == holder else source
                    if owner := owner or self.sources.get((holder, name)):
                        key = (holder, source, instance.persistent_id[:])
                        matrix = rows_of(instance.matrix_world)
                        found[owner].append(MeshInstance(key, holder, source, mesh, matrix))
            self._taken = (self.evaluator.evaluations, found)
        return self._taken[1]
