"""Bake Wind from start to finish."""

from collections.abc import Generator

import bpy

from ...engine.errors import BakeError
from ..common.meshes import point_count
from ..common.reports import Outcome
from ..wind.reading import read_tree, read_wind, selected_objects
from .progress import Bookmark, Progress, wait_for_object_mode
from .worker import Worker


def bake_wind(context: bpy.types.Context) -> Generator[Progress, None, Outcome]:
    """Closing it early cancels the bake, and changes nothing."""
    objects = selected_objects(context)
    wind, weather = read_wind(objects[0], context.scene)
    tree, pieces = read_tree(context, objects, wind)
    output, scene = context.scene.piavatar.wind_output, Bookmark(context.scene, "scenes")
    marks = [Bookmark(piece.obj, "objects") for piece in pieces]
    counts = [point_count(piece.obj) for piece in pieces]
    with Worker("trees.bake_wind", f"'{tree.name}'") as worker:
        worker.send("tree", tree)
        # These load scipy, which can happen while the worker is at it.
        from ...engine.trees.wind_bake import RECORDS
        from ..wind.write_back import attach_wind, check_output, check_weather

        check_output(pieces, output)
        check_weather(tree.name, weather, output)
        yield from worker.wait(
            lambda: Progress(
                worker.facts.get("stage", "Reading the points"), 0.9 * worker.facts.get("share", 0)
            )
        )
        bake = worker.receive("wind", RECORDS)
    bake.weather = weather
    yield from wait_for_object_mode(0.9)
    for piece, mark, count in zip(pieces, marks, counts, strict=True):
        piece.obj = mark.find()
        if point_count(piece.obj) != count:
            raise BakeError(f"'{piece.obj.name}' was edited during the bake")
    with bpy.context.temp_override(scene=scene.find()):
        attach_wind(bake, pieces, scene.find(), output)
    bpy.context.view_layer.update()
    count = len(bake.plants.frequencies) if bake.plants else 1
    subject = f"{count} plants in " * (count > 1) + f"'{tree.name}'"
    length = f"a loop of {bake.timing.loop_frames} frames" if weather.is_steady else "keyed weather"
    return Outcome(f"Baked wind on {subject}: {length}")
