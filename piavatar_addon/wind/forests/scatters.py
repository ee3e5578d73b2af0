"""Read what a scatter shows as stands: each is one plant, and all the places that it is put."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

import bpy
import numpy as np
from scipy.spatial import cKDTree

from ....engine.errors import BakeError
from ....engine.geometry.vectors import transformed
from ....engine.limits import require_at_most
from ....engine.shot import Array
from ....engine.trees.stands import own_ups, typical_placement
from ...bakes.evaluation import Evaluator
from ...bakes.record import local_copy, modifier_of
from ...common.as_rendered import modifier_as_rendered, nodes_as_rendered
from ...common.dependencies import instanced_by
from ...common.meshes import local_positions, matrix_of
from ..selection import instances_collection, may_scatter

MOST_INSTANCES, MOST_PIECES, MOST_STANDS = 1_000_000, 64, 64
UPRIGHT = 0.9  # the mean cosine between the instances' own ups. Leaves point every way
FLAT = 0.15  # of its width: a lower thing is a leaf
TERRAIN = 1.5  # times its height: a narrower host is the wood of one tree
NO_LEVEL = 2**31 - 1  # pads an instance's persistent id
Placed = list[tuple[bpy.types.Object, Array]]  # objects, and their (4, 4) matrices


@dataclass
class Stand:
    pieces: Placed  # new objects in no scene, in the space of the first
    matrices: Array  # (N, 4, 4) of that, in the world
    name: str

    @cached_property
    def model(self) -> Array:
        """(4, 4) where the first piece is baked."""
        return typical_placement(self.matrices)


def as_rendered(evaluator: Evaluator, host: bpy.types.Object) -> bpy.types.Object:
    copy = evaluator.temporary(local_copy(evaluator.unbaked(host)))
    for modifier in copy.modifiers:
        modifier_as_rendered(evaluator.changes, modifier)
        nodes_as_rendered(evaluator.changes, modifier)
    for system in copy.particle_systems:
        evaluator.changes.assign(system.settings, "display_percentage", 100)
    evaluator.changes.set(copy, "hide_viewport", False)
    evaluator.scene.collection.objects.link(copy)
    return copy


def instanced_plants(evaluator: Evaluator, copies: set[bpy.types.Object]) -> Iterator[Placed]:
    """What each outermost instance has in it. Bare geometry is given an object of its own."""
    found: dict[Hashable, dict[bpy.types.Object, tuple[int, list[Array]]]] = defaultdict(dict)
    frozen: dict[int, bpy.types.Object] = {}
    for each in evaluator.view_layer.depsgraph.object_instances:
        if not each.is_instance or (host := each.parent.original) not in copies:
            continue
        levels, source = [n for n in each.persistent_id if n != NO_LEVEL], each.object.original
        if source == host:
            if (data := each.object.data).as_pointer() not in frozen:
                copy = bpy.data.objects.new(data.name, evaluator.temporary(data.copy()))
                frozen[data.as_pointer()] = evaluator.temporary(copy)
            source = frozen[data.as_pointer()]
        # An object's own instances, such as its leaves, come with it.
        outer = (
            host,
            *([] if instances_collection(host) else levels[-1 - bool(each.particle_system) :]),
        )
        depth, matrices = found[outer].get(source, (NO_LEVEL, []))
        if len(levels) < depth:
            found[outer][source] = (len(levels), [matrix_of(each.matrix_world)])
        elif len(levels) == depth:
            matrices.append(matrix_of(each.matrix_world))
            require_at_most(f"One instance of '{source.name}'", len(matrices), MOST_PIECES, "parts")
        require_at_most("The scatter", len(found), MOST_INSTANCES, "instances")
    for sources in found.values():
        yield [(source, each) for source, (_, matrices) in sources.items() for each in matrices]


def duplicated_plants(objects: list[bpy.types.Object]) -> list[Placed]:
    """Objects that always stand the same way to each other, such as bark and leaves, are one."""
    sharing = defaultdict(list)
    for obj in objects:
        sharing[obj.data].append(obj)
    kinds: list[list[tuple[bpy.types.Object, Array]]] = []
    for alike in sharing.values():
        own = np.array([matrix_of(obj.matrix_world) for obj in alike])
        for kind in kinds:
            firsts = kind[0][1]
            paired = own[cKDTree(own[:, :3, 3]).query(firsts[:, :3, 3])[1]]
            if len(own) == len(firsts) and np.ptp(np.linalg.solve(firsts, paired), 0).max() < 1e-2:
                kind.append((alike[0], paired))
                break
        else:
            kinds.append([(alike[0], own)])
    return [
        [(obj, each[n]) for obj, each in kind] for kind in kinds for n in range(len(kind[0][1]))
    ]


def extents_of(points: Array) -> tuple[float, float]:
    """The width and the height of (N, 3) points."""
    sides = np.ptp(points, axis=0) if len(points) else np.zeros(3)
    return float(sides[:2].max()), float(sides[2])


def own_points(obj: bpy.types.Object) -> Array:
    has_points = hasattr(obj.data, "attributes")
    return local_positions(obj.data) if has_points else np.array(obj.bound_box)


def are_plants(plants: list[Placed]) -> bool:
    """Whether some of one kind stand up as plants do, and are not the leaves of one."""
    points = np.concatenate([transformed(matrix, own_points(obj)) for obj, matrix in plants[0]])
    width, height = extents_of(points)
    return stand_up(np.array([plant[0][1] for plant in plants])) and height >= FLAT * width


def stand_up(matrices: Array) -> bool:
    return bool(np.linalg.norm(own_ups(matrices).mean(axis=0)) > UPRIGHT)


def read_stands(context: bpy.types.Context, hosts: list[bpy.types.Object]) -> list[Stand]:
    """Empty if they make up one tree. The caller owns the new objects of each."""
    with Evaluator(context.scene, context.view_layer) as evaluator:
        for source in {each for host in hosts for each in instanced_by(host)}:
            if modifier := modifier_of(source):
                evaluator.changes.set(modifier, "show_viewport", False)
        are_instances = may_scatter(hosts[0])
        copies = [as_rendered(evaluator, host) for host in hosts if are_instances]
        evaluator.go_to(context.scene.frame_current)
        for copy in (copy for copy in copies if copy.type != "EMPTY"):
            width, height = extents_of(evaluator.world_positions(copy))
            if width < TERRAIN * height:
                return []
        kinds = defaultdict(list)
        for plant in (
            instanced_plants(evaluator, set(copies)) if are_instances else duplicated_plants(hosts)
        ):
            if np.linalg.det(plant[0][1]):
                places = np.linalg.solve(plant[0][1], [matrix for _, matrix in plant])
                kinds[(*(obj for obj, _ in plant), *places.round(1).ravel().tolist())].append(plant)
        is_alone = sum(map(len, kinds.values())) < 2 and hosts[0].type != "EMPTY"
        if is_alone or not any(map(are_plants, kinds.values())):
            return []
        if len(kinds) > MOST_STANDS:
            raise BakeError(
                f"'{hosts[0].name}' scatters {len(kinds)} different things, and the limit is "
                f"{MOST_STANDS}: scatter the trees with an object of their own"
            )
        return [stand_of(evaluator, plants) for plants in kinds.values()]


def stand_of(evaluator: Evaluator, plants: list[Placed]) -> Stand:
    pieces, (first, base) = [], plants[0][0]
    for source, matrix in plants[0]:
        piece = local_copy(source if evaluator.is_temporary(source) else evaluator.unbaked(source))
        if piece.data and (piece.data != source.data or evaluator.is_temporary(piece.data)):
            piece.data = piece.data.copy()
        piece.name, piece.parent = f".{source.name} Variant", None
        piece.constraints.clear()
        piece.animation_data_clear()
        piece.hide_viewport = piece.hide_render = False
        piece.piavatar.role, piece.piavatar.tree_root = "NONE", None
        pieces.append((piece, np.linalg.solve(base, matrix)))
    return Stand(pieces, np.array([plant[0][1] for plant in plants]), first.name)
