"""Modifiers after the armature that move the skin far, such as Geometry Nodes that widen a limb.

They work along normals, which a dent turns, so they would distort a bake that came before them.
"""

import bpy
import numpy as np

from ...bakes.evaluation import Evaluator
from ...bakes.modifier_stack import DEFORMERS, SUBDIVIDERS, entry_index, first_obstacle, is_reshaper
from ...common.fcurves import is_any_animated
from ...common.meshes import topology_of
from ...common.timeline import probe_frames
from .instances import nodes_can_change
from .surface_binding import nearest_on

CLOSE = 0.003  # of a mesh's size: faces that lie this near to its plain surface add nothing to it
POINTS_COMPARED = 2000
MOST_FACES = 500_000  # more are fur or scales, and not skin


def stands_out(evaluator: Evaluator, plain: bpy.types.Object, other: bpy.types.Object) -> bool:
    """Whether the other is ever seen to differ from the plain surface by more than a lining."""
    for frame in probe_frames(evaluator.scene):
        evaluator.go_to(frame)
        before, after = evaluator.surface(plain), evaluator.surface(other)
        if not (len(before[1]) and 0 < len(after[1]) <= MOST_FACES):
            return False
        limit = CLOSE * np.ptp(before[0], axis=0).max()
        for (points, _), mesh, counts_inside in ((after, before, False), (before, after, True)):
            points = points[:: len(points) // POINTS_COMPARED + 1]
            places, normals, _ = nearest_on(points, *mesh)
            gaps = np.linalg.norm(points - places, axis=1)
            is_inside = ((points - places) * normals).sum(axis=1) < -0.5 * gaps
            if (gaps[counts_inside | ~is_inside] > limit).any():
                return True
    return False


def takes_cache(evaluator: Evaluator, copy: bpy.types.Object) -> bool:
    """Whether it keeps its faces, and shows nothing else that a cache would leave behind."""
    topologies = set()
    for frame in probe_frames(evaluator.scene):
        evaluator.go_to(frame)
        topologies.add(topology_of(evaluator.evaluated(copy).data))
    instances = evaluator.view_layer.depsgraph.object_instances
    return len(topologies) == 1 and not any(
        each.is_instance and each.parent.original == copy for each in instances
    )


def last_to_follow(evaluator: Evaluator, obj: bpy.types.Object) -> str:
    """The name of the last such modifier that a bake can come after; "" if there is none."""
    unbaked = evaluator.unbaked(obj)
    entry, stack = entry_index(unbaked), unbaked.modifiers
    places = [n for n in range(entry, first_obstacle(unbaked)) if is_reshaper(stack[n])]
    for last in reversed(places):
        kept = DEFORMERS | SUBDIVIDERS | {"MASK"}
        plain = [n for n in range(last) if n < entry or (stack[n].type in kept and n not in places)]
        before, after = (
            evaluator.partial_copy(unbaked, lambda n, _, some=some: n in some)  # type: ignore[misc]
            for some in (plain, range(last + 1))
        )
        changes = any(is_any_animated(stack[n]) or nodes_can_change(stack[n]) for n in places)
        matters = changes or stands_out(evaluator, before, after)
        fits = matters and takes_cache(evaluator, after)
        evaluator.retire(before)
        evaluator.retire(after)
        if fits or not matters:
            return stack[last].name if fits else ""
    return ""
