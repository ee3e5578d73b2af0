"""Still copies of a tree's objects, and how the bake moves them as Blender evaluates it."""

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from ...engine.errors import BakeError
from ...engine.geometry.vectors import transformed, unit
from ...engine.shot import Array
from ...engine.trees.up_axis import upright
from ..bakes.evaluation import Evaluator
from ..bakes.record import baked_frames, lead_of, modifier_of, nodes_of, original_of, record_of
from ..common import splats
from ..common.changes import Changes
from ..common.hierarchy import is_points
from ..common.meshes import get_attribute, local_positions, matrix_of, set_attribute, values_of
from ..common.timeline import stretch_of
from ..wind.selection import ORIGIN, findings
from .request import ExportRequest

SEAM = 1e-3  # of the height: the most that a loop's end may be from its start


def is_tree(obj: bpy.types.Object) -> bool:
    return bool(findings(original_of(obj)))


def is_scan(obj: bpy.types.Object) -> bool:
    """Points or splats, whose modifiers after the wind only display them."""
    return is_points(obj) and (ORIGIN in obj or obj.type != "MESH" or splats.has_splats(obj))


def loops(obj: bpy.types.Object) -> bool:
    return bool(record_of(lead_of(obj)).get("loops", True))


def clip_of(obj: bpy.types.Object) -> range:
    """In the scene's frames. A loop has its first one again, to close it."""
    frames, stretch = baked_frames(obj), stretch_of(bpy.context.scene)
    if not loops(obj):
        return frames
    first = round(frames.start / stretch)
    return range(first, first + round(len(frames) / stretch) + 1)


def by_tree(objects: list[bpy.types.Object]) -> dict[bpy.types.Object, list[bpy.types.Object]]:
    """Those that are parts of trees, by their leads."""
    trees: dict[bpy.types.Object, list[bpy.types.Object]] = {}
    for obj in filter(is_tree, objects):
        trees.setdefault(lead_of(original_of(obj)), []).append(obj)
    return trees


def calm(changes: Changes, objects: list[bpy.types.Object]) -> None:
    """Turn their wind off. Exporters evaluate the whole scene at each frame, so it saves time."""
    for modifier in filter(None, map(modifier_of, objects)):
        changes.assign(modifier, "show_viewport", False)


def move_only(changes: Changes, obj: bpy.types.Object) -> None:
    """Have its wind leave the splats' turns and sizes, which take most of a frame, as they are."""
    for node in getattr(nodes_of(obj), "nodes", ()):
        if node.type == "STORE_NAMED_ATTRIBUTE":
            changes.assign(node, "mute", True)


def shown_copy(evaluator: Evaluator, obj: bpy.types.Object, is_baked: bool) -> bpy.types.Object:
    """As it is rendered, with real instances, or a scan's bare points."""
    source = obj if is_baked else evaluator.unbaked(original_of(obj))
    if is_scan(obj):
        wind = modifier_of(obj)
        count = obj.modifiers.find(wind.name) + is_baked if wind else 0
        return evaluator.partial_copy(source, lambda index, _: index < count)
    copy = evaluator.partial_copy(source, lambda *_: True)
    if any(modifier.type == "NODES" for modifier in obj.modifiers):
        evaluator.realize_instances(copy)
    return copy


def moving_for(evaluator: Evaluator, obj: bpy.types.Object) -> bpy.types.Object:
    """What is evaluated in its place. A copy's wind takes as long again, so only if need be."""
    wind = modifier_of(obj)
    is_plain = all(m == wind and m.show_viewport and m.show_render for m in obj.modifiers)
    return obj if is_plain else shown_copy(evaluator, obj, True)


def points_mesh(data: bpy.types.ID) -> bpy.types.Mesh:
    """With nothing but their colours."""
    mesh, points = bpy.data.meshes.new("Points"), local_positions(data)
    mesh.vertices.add(len(points))
    set_attribute(mesh, "position", "FLOAT_VECTOR", points)
    if getattr(data.attributes.get(splats.COLOUR), "data_type", "").endswith("_COLOR"):
        colours = mesh.color_attributes.new(splats.COLOUR, "BYTE_COLOR", "POINT")
        colours.data.foreach_set("color", get_attribute(data, splats.COLOUR, "color").ravel())
        mesh.color_attributes.active_color_index = mesh.color_attributes.render_color_index = 0
    return mesh


def still_mesh(
    evaluator: Evaluator, obj: bpy.types.Object, copy: bpy.types.Object
) -> bpy.types.Mesh:
    now = evaluator.evaluated(copy)
    if is_scan(obj):
        return points_mesh(now.data)
    mesh = evaluator.frozen_mesh(copy)
    for index, slot in enumerate(obj.material_slots[: len(mesh.materials)]):
        if slot.link == "OBJECT":
            mesh.materials[index] = slot.material
    return mesh


def is_mirrored_or_sheared(matrix: Array) -> bool:
    axes = unit(matrix[:3, :3].T)
    return bool(np.linalg.det(axes) < 0 or np.abs(axes @ axes.T - np.eye(3)).max() > 1e-4)


def apply_to(mesh: bpy.types.Mesh, linear: Array) -> None:
    """A (3, 3) map. Its faces stay the right way out, and keep their custom normals."""

    def corner_order() -> Array:
        """One that flipping the faces does not change."""
        sizes = values_of(mesh.polygons, "loop_total", kind=np.int32)
        vertices = values_of(mesh.loops, "vertex_index", kind=np.int32)
        return np.lexsort((vertices, np.repeat(np.arange(len(sizes)), sizes)))

    normals = values_of(mesh.corner_normals, "vector", 3)[corner_order()]
    mesh.transform(Matrix(linear.tolist()).to_4x4())
    if np.linalg.det(linear) < 0:
        mesh.flip_normals()
    if mesh.has_custom_normals:
        turned = unit(normals @ np.linalg.inv(linear))
        mesh.normals_split_custom_set(turned[np.argsort(corner_order())].tolist())


@dataclass
class Part:
    """One object of a tree."""

    obj: bpy.types.Object  # as it is shown
    plain: bpy.types.Object  # is exported, and has no modifiers and no wind
    matrix: Array  # (4, 4) from the plain one's space to the world
    rest: Array  # (V, 3) in the world

    @property
    def name(self) -> str:
        return str(original_of(self.obj).name)

    @property
    def is_points(self) -> bool:
        return not self.plain.data.polygons


def copy_part(evaluator: Evaluator, obj: bpy.types.Object, frame: int) -> Part:
    still, name = shown_copy(evaluator, obj, False), original_of(obj).name
    evaluator.go_to(frame)
    mesh = evaluator.temporary(still_mesh(evaluator, obj, still))
    matrix = matrix_of(evaluator.evaluated(still).matrix_world)
    evaluator.retire(still)
    if not np.linalg.det(matrix):
        raise BakeError(f"'{name}' has a scale of zero")
    if is_mirrored_or_sheared(matrix):  # which an engine's skins and nodes cannot be
        apply_to(mesh, matrix[:3, :3])
        matrix[:3, :3] = np.eye(3)
    plain = evaluator.temporary(bpy.data.objects.new(f"{name}_baked", mesh))
    mesh.name, plain.matrix_world = plain.name, Matrix(matrix.tolist())
    plain.vertex_groups.clear()
    evaluator.scene.collection.objects.link(plain)
    rest = transformed(matrix, local_positions(mesh))
    return Part(obj, plain, matrix, rest)


class TreeCopy:
    def __init__(
        self, evaluator: Evaluator, lead: bpy.types.Object, parts: list[Part], frames: range
    ) -> None:
        self.evaluator, self.lead, self.parts, self.frames = evaluator, lead, parts, frames
        self._moving = [moving_for(evaluator, part.obj) for part in parts]

    @property
    def up(self) -> Array:
        """(3,) in the world."""
        return upright(findings(self.lead)["up"])[2]

    @property
    def height(self) -> float:
        """In Blender's units."""
        return float(np.ptp(np.concatenate([part.rest @ self.up for part in self.parts]))) or 1.0

    def offsets(self, frame: int) -> list[Array]:
        """Each part's (V, 3), in the world."""
        self.evaluator.go_to(frame)
        moved = [self.evaluator.world_positions(obj) for obj in self._moving]
        for part, points in zip(self.parts, moved, strict=True):
            if len(points) != len(part.rest):
                raise BakeError(
                    f"'{part.name}' changes its number of vertices at frame {frame}: "
                    "export it as Alembic or USD"
                )
        return [points - part.rest for part, points in zip(self.parts, moved, strict=True)]

    def jumps(self) -> bool:
        """Whether its last frame is not its first."""
        first, last = (np.concatenate(self.offsets(self.frames[end])) for end in (0, -1))
        return bool(np.abs(last - first).max() > SEAM * self.height)

    def retire(self) -> None:
        """Once its motion has been read."""
        for part, moving in zip(self.parts, self._moving, strict=True):
            if moving != part.obj:
                self.evaluator.retire(moving)


def copy_trees(request: ExportRequest, has_own_frames: bool) -> list[TreeCopy]:
    """Each is read over its own clip, or else over the request's frames."""
    evaluator, trees = request.evaluator, []
    for lead, objects in by_tree(request.objects).items():
        frames = clip_of(lead) if has_own_frames else request.frames
        with Changes() as changes:
            calm(changes, objects)  # leaves may follow the bark's own object
            parts = [copy_part(evaluator, obj, frames[0]) for obj in objects]
        for obj in filter(splats.has_splats, objects):
            move_only(evaluator.changes, obj)
        evaluator.forget_frame()
        trees.append(tree := TreeCopy(evaluator, lead, [p for p in parts if len(p.rest)], frames))
        if not tree.parts:
            raise BakeError(f"'{lead.name}' has no vertices to export")
        is_loop = loops(lead) and (has_own_frames or all(map(is_tree, request.objects)))
        if is_loop and tree.jumps():
            cause = "its keys or drags move it" if frames == clip_of(lead) else "export it alone"
            request.warnings.append(f"The clip of '{lead.name}' jumps as it repeats: {cause}")
        if any(map(splats.has_splats, objects)):
            request.warnings.append(
                f"The splats of '{lead.name}' are only coloured points: Splat Sequence keeps them"
            )
    return trees
