"""What a worker does with a tree."""

from pathlib import Path

from ..runtime.protocol import FINISHED, Events, Home, load_record, save_record
from . import wind_bake
from .tree import Tree, Wind


def bake_wind(folder: Path, home: Home) -> Events:
    steps = wind_bake.wind_steps(load_record(folder, "tree", (Tree, Wind)))
    try:
        while True:
            yield dict(zip(("stage", "share"), next(steps), strict=True))
    except StopIteration as end:
        save_record(end.value, folder, "wind")
    yield FINISHED
