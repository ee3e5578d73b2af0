"""Read the selected objects as one tree."""

from dataclasses import dataclass

import bpy
import numpy as np

from ...engine.errors import BakeError
from ...engine.geometry.vectors import transformed
from ...engine.limits import MOST_POINTS, require_at_most
from ...engine.shot import Array
from ...engine.trees.tree import Tree, Wind
from ...engine.trees.weather import Weather
from ..bakes.evaluation import Evaluator
from ..bakes.record import baked_in, check_takes_bake, lead_of, original_of, record_of
from ..bakes.staleness import encode_inputs
from ..common import meshes
from ..common.timeline import fps_of
from ..common.vertex_groups import GroupWeights
from .inputs import tree_inputs
from .modifier_stack import grown_copy
from .selection import TESSELLATED, can_sway, findings, settings_owner
from .spots import spots_of
from .weather import read_weather


@dataclass
class Piece:
    """One object of a tree."""

    obj: bpy.types.Object
    points: Array  # (N, 3) in its own space
    world: Array  # (4, 4) in Blender's units
    to_tree: Array  # (4, 4) to the space of `Tree.points`
    entry: int  # how many of its modifiers come before the wind; see `modifier_stack`
    inputs: str = ""  # see `staleness`

    @property
    def unit(self) -> float:
        """m in one of Blender's units."""
        return float(np.linalg.norm(self.to_tree[:3]) / np.linalg.norm(self.world[:3]))

    @property
    def is_generated(self) -> bool:
        """If so, a render may have other points than the viewport."""
        return bool(self.entry) or self.obj.type in TESSELLATED


def with_rest_of_tree(
    found: list[bpy.types.Object], scene: bpy.types.Scene
) -> list[bpy.types.Object]:
    """Baking the bark again must not leave its leaves on the old wind. Duplicates are left out."""
    lead = lead_of(found[0])
    if not findings(lead) or any(lead_of(obj) != lead for obj in found):
        return found
    pieces = [obj for obj in baked_in(scene) if lead_of(obj) == lead]
    takes = [record_of(obj)["id"] for obj in pieces]
    return found + [obj for obj, take in zip(pieces, takes, strict=True) if takes.count(take) == 1]


def selected_objects(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The one with the settings comes first. An empty stands for what hangs from it."""
    selected = [original_of(obj) for obj in context.selected_objects]
    if not selected:
        raise BakeError("Nothing is selected: select a tree's meshes, point clouds or splats")
    if metaball := next((obj for obj in selected if obj.type == "META"), None):
        raise BakeError(f"'{metaball.name}' is a metaball, which cannot sway: convert it to a mesh")
    found = [obj for obj in selected if can_sway(obj)]
    found = found or [
        child for obj in selected for child in obj.children_recursive if can_sway(child)
    ]
    found = [obj for obj in found if meshes.point_count(obj) or obj.modifiers]
    if not found:
        raise BakeError(
            f"'{selected[0].name}' has no points: wind needs a mesh, a cloud or a bevelled curve"
        )
    found = with_rest_of_tree(found, context.scene)
    for obj in found:
        check_takes_bake(obj)
    counts = (meshes.point_count(obj) for obj in found)
    require_at_most(f"'{found[0].name}'", sum(counts), MOST_POINTS, "points")
    owner = settings_owner(context)
    return sorted(dict.fromkeys(found), key=lambda obj: obj != owner)


def weights_of(obj: bpy.types.Object, data: bpy.types.ID, name: str) -> Array | None:
    """Of an evaluated object, and its geometry."""
    attribute = data.attributes.get(name)
    if attribute and (attribute.data_type, attribute.domain) == ("FLOAT", "POINT"):
        return meshes.get_attribute(data, name).clip(0, 1)
    return GroupWeights(obj, data).total([name]) if name in obj.vertex_groups else None


def read_piece(
    evaluator: Evaluator, obj: bpy.types.Object, tree: list[bpy.types.Object]
) -> tuple[Piece, Array, Array | None, Array | None]:
    """With its triangles, its pins and its marks, as they are where the wind enters."""
    scene = evaluator.scene
    copy, entry = grown_copy(evaluator, obj, tree, scene.piavatar.wind_output == "GEOMETRY_NODES")
    evaluator.go_to(scene.frame_current)
    now = evaluator.evaluated(copy)
    world = meshes.matrix_of(now.matrix_world)
    if not np.linalg.det(world):
        raise BakeError(f"'{obj.name}' has a scale of zero")
    to_tree = np.diag([*[scene.unit_settings.scale_length] * 3, 1.0]) @ world
    data = meshes.geometry_of(now)
    piece = Piece(obj, meshes.local_positions(data), world, to_tree, entry)
    is_mesh = isinstance(data, bpy.types.Mesh)
    triangles = meshes.triangles_of(data) if is_mesh else np.zeros((0, 3), np.int32)
    names = (tree[0].piavatar.pin_group, tree[0].piavatar.plant_group)
    return piece, triangles, weights_of(now, data, names[0]), weights_of(now, data, names[1])


def read_wind(owner: bpy.types.Object, scene: bpy.types.Scene) -> tuple[Wind, Weather]:
    settings, weather = owner.piavatar, read_weather(owner, scene)
    wind = Wind(loop_frames=settings.loop_frames, fps=fps_of(scene), seed=settings.seed)
    return weather.prevailing(wind), weather


def joined(name: str, group: str, weights: list[Array | None], counts: list[int]) -> Array | None:
    """Each piece's weights of a group, if the tree of that `name` names one."""
    if not group:
        return None
    if all(own is None for own in weights):
        raise BakeError(f"'{name}' has no vertex group or float attribute named '{group}'")
    pairs = zip(weights, counts, strict=True)
    return np.concatenate([np.zeros(count) if own is None else own for own, count in pairs])


def read_tree(
    context: bpy.types.Context, objects: list[bpy.types.Object], wind: Wind
) -> tuple[Tree, list[Piece]]:
    """The first of its objects has the settings."""
    scene = context.scene
    name, settings = objects[0].name, objects[0].piavatar
    with Evaluator(scene, context.view_layer) as evaluator:
        read = [read_piece(evaluator, obj, objects) for obj in objects]
    if not (read := [each for each in read if len(each[0].points)]):
        raise BakeError(f"'{name}' has no points: wind needs a mesh, a cloud or a bevelled curve")
    pieces, faces, pins, marks = map(list, zip(*read, strict=True))
    for piece in pieces:
        inputs = tree_inputs(piece.obj, [each.obj for each in pieces], scene)
        piece.inputs = encode_inputs({piece.obj.name: inputs})
    counts = [len(piece.points) for piece in pieces]
    require_at_most(f"'{name}'", sum(counts), MOST_POINTS, "points")
    starts = np.cumsum([0, *counts[:-1]])
    root, metres = settings.tree_root, scene.unit_settings.scale_length
    tree = Tree(
        name,
        np.concatenate([transformed(piece.to_tree, piece.points) for piece in pieces]),
        triangles=np.concatenate([each + start for each, start in zip(faces, starts, strict=True)]),
        pins=joined(name, settings.pin_group, pins, counts),
        up=None if settings.up_axis == "AUTO" else settings.up_axis,
        height=settings.real_height or None,
        root=root and tuple(root.matrix_world.translation * metres),
        ground=settings.ground if settings.use_ground else None,
        stiffness=settings.wood_stiffness,
        wind=wind,
        generator=settings.generator,
        marks=joined(name, settings.plant_group, marks, counts),
        plant_spots=tuple((metres * place)[:] for place in spots_of(objects, "PLANT")),
        still_spots=tuple((metres * place)[:] for place in spots_of(objects, "STILL")),
    )
    return tree, pieces
