"""Bake Wind on a scatter: each kind of plant in turn, and then the forest."""

from collections.abc import Generator
from contextlib import ExitStack, suppress
from dataclasses import replace

import bpy

from ...engine.errors import BakeError, MachineError
from ...engine.trees.stands import is_boulder
from ...engine.trees.tree import Tree, Wind
from ..bakes.clearing import remove_with_data
from ..bakes.record import check_takes_bake
from ..bakes.staleness import encode_inputs
from ..common.reports import Outcome
from ..wind.forests.planting import Baked, place_model, plant_forest
from ..wind.forests.scatters import Stand, read_stands, stand_up
from ..wind.inputs import scatter_inputs
from ..wind.reading import Piece, read_tree, read_wind
from ..wind.selection import can_sway
from .progress import Bookmark, Progress, wait_for_object_mode
from .tree_worker import READY, Watch, baking, summary

DETAIL = 0.35  # of a lone tree's voxels, since several variants play at once


def read_stand(
    context: bpy.types.Context, stand: Stand, wind: Wind, lead: bpy.types.Object
) -> tuple[Tree, list[Piece]] | None:
    """None if it cannot be a plant."""
    place_model(stand)
    objects = [obj for obj, _ in stand.pieces if can_sway(obj)]
    if not (objects and stand_up(stand.matrices)):
        return None
    tree, pieces = read_tree(context, objects, wind)
    if is_boulder(tree):
        return None
    settings = lead.piavatar
    stiffness = tree.stiffness * (settings.wood_stiffness if lead.data != objects[0].data else 1)
    own = {"stiffness": stiffness, "generator": settings.generator, "detail": DETAIL}
    return replace(tree, name=stand.name, up=tree.up or "Z", **own), pieces


def discard(marks: list[Bookmark]) -> None:
    for mark in marks:
        with suppress(BakeError):
            remove_with_data(mark.find())


def bake_forest(
    context: bpy.types.Context, hosts: list[bpy.types.Object]
) -> Generator[Progress, None, Outcome | None]:
    """None if what they show is one tree, and not many."""
    if not (stands := read_stands(context, hosts)):
        return None
    lead, scene, name = hosts[0], Bookmark(context.scene, "scenes"), hosts[0].name
    models = [[Bookmark(obj, "objects") for obj, _ in stand.pieces] for stand in stands]
    with ExitStack() as undoing:
        undoing.callback(discard, [mark for marks in models for mark in marks])
        if context.scene.piavatar.wind_output != "GEOMETRY_NODES":
            raise BakeError(f"'{name}' is a forest, which only the Geometry Nodes output can move")
        for host in hosts:
            check_takes_bake(host)
        wind, weather = read_wind(lead, context.scene)
        read = [read_stand(context, stand, wind, lead) for stand in stands]
        inputs = [encode_inputs({h.name: scatter_inputs(h, lead, context.scene)}) for h in hosts]
        marks = [Bookmark(host, "objects") for host in hosts]
        watch = Watch([piece for each in filter(None, read) for piece in each[1]])

        bakes: list[Baked | None] = [None] * len(stands)
        refusals = []
        for number, each in enumerate(read):
            span = (READY * number / len(stands), READY * (number + 1) / len(stands))
            try:
                bakes[number] = each and Baked(
                    (yield from baking(each[0], weather, span=span)), each[1]
                )
            except MachineError:
                raise
            except BakeError as error:  # such as a rock's
                refusals.append(str(error))
        if not any(bakes):
            raise BakeError(f"'{name}' scatters no plant. {'. '.join(refusals[:1])}".strip())
        yield from wait_for_object_mode(READY)
        watch.find()
        for stand, own in zip(stands, models, strict=True):
            stand.pieces = [
                (m.find(), matrix) for m, (_, matrix) in zip(own, stand.pieces, strict=True)
            ]
        hosts = [mark.find() for mark in marks]
        with bpy.context.temp_override(scene=scene.find()):
            plant_forest(hosts, stands, bakes, inputs)
        undoing.pop_all()
    bpy.context.view_layer.update()
    count = sum(len(stand.matrices) for stand, baked in zip(stands, bakes, strict=True) if baked)
    text = summary(f"a forest of {count:,}", next(filter(None, bakes)).bake)
    return Outcome(f"{text}. The rest stays still: {refusals[0]}" if refusals else text)
