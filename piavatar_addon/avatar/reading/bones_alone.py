"""Evaluate the scene without its characters' meshes, while only their bones are read."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from ...bakes.evaluation import Evaluator
from ...bakes.modifier_stack import PHYSICS
from ...common.changes import Changes
from ...common.dependencies import sources_of, with_sources
from ..cast import Actor
from .bodies import BodyReader
from .simulations import first_frames


def keep_evaluated(evaluator: Evaluator, rig: bpy.types.Object) -> None:
    """A hidden armature is posed only if something that is shown needs it."""
    mesh = evaluator.temporary(bpy.data.meshes.new("Anchor"))
    anchor = evaluator.temporary(bpy.data.objects.new("Anchor", mesh))
    anchor.modifiers.new("Armature", "ARMATURE").object = rig
    evaluator.scene.collection.objects.link(anchor)


@contextmanager
def bones_alone(
    evaluator: Evaluator, cast: list[Actor], readers: list[BodyReader]
) -> Iterator[None]:
    """Their flesh cannot be read again afterward."""
    objects = [obj for actor in cast for obj in (actor.owner, *actor.meshes, *actor.instancers)]
    # Blender would drop what its simulations have found, or find something else.
    is_simulated = any(
        True for obj in with_sources(objects) for _ in first_frames(obj, evaluator.scene)
    )
    needed = set(with_sources(source for obj in objects for source in sources_of(obj)))
    with Changes() as changes:
        for reader in () if is_simulated else readers:
            if not (reader.actor.has_flesh and reader.root.pose):
                continue
            keep_evaluated(evaluator, reader.root)
            for mesh in reader.meshes:
                for copy in mesh.copies:
                    evaluator.retire(copy)
                stack = mesh.obj.modifiers
                if mesh.obj not in needed and not any(each.type in PHYSICS for each in stack):
                    for modifier in stack:
                        changes.set(modifier, "show_viewport", False)
        yield
    evaluator.forget_frame()
