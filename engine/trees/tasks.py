"""What a worker does with a tree."""

from pathlib import Path

from ..runtime.protocol import FINISHED, Events, Home, load_record, save_record
from . import wind_bake
from .tree import Tree, Wind


def bake_wind(folder: Path, home: Home) -> Events:
    save_record(wind_bake.bake_wind(load_record(folder, "tree", (Tree, Wind))), folder, "wind")
    yield FINISHED
