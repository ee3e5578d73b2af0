"""Bake Wind from start to finish."""

from collections.abc import Generator

import bpy

from ..common.reports import Outcome
from ..wind.reading import read_tree, read_wind, selected_objects
from ..wind.selection import hosts_of
from .progress import Bookmark, Progress, wait_for_object_mode
from .tree_worker import READY, Watch, baking, summary


def bake_wind(context: bpy.types.Context) -> Generator[Progress, None, Outcome]:
    """Closing it early cancels the bake, and changes nothing."""
    if hosts := hosts_of(context):
        from .bake_forest import bake_forest

        if outcome := (yield from bake_forest(context, hosts)):
            return outcome
    objects = selected_objects(context)
    wind, weather = read_wind(objects[0], context.scene)
    tree, pieces = read_tree(context, objects, wind)
    output, scene = context.scene.piavatar.wind_output, Bookmark(context.scene, "scenes")
    watch = Watch(pieces)

    def check() -> None:
        from ..wind.output_sizes import check_size, fewest_frames
        from ..wind.write_back import check_output, check_weather

        check_output(pieces, output)
        check_weather(tree.name, weather, output)
        check_size(pieces, output, fewest_frames(wind, weather))

    bake = yield from baking(tree, weather, check)
    yield from wait_for_object_mode(READY)
    watch.find()
    from ..wind.write_back import attach_wind

    with bpy.context.temp_override(scene=scene.find()):
        attach_wind(bake, pieces, scene.find(), output)
    bpy.context.view_layer.update()
    count = len(bake.plants.frequencies) if bake.plants else 1
    return Outcome(summary(f"{count} plants in " * (count > 1) + f"'{tree.name}'", bake))
