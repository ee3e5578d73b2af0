"""The trees of Simulate Avatar: read them into its shot, and put their contact on them."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path

import bpy

from ...engine.errors import BakeError
from ...engine.simulation.result_files import read_bends
from ...engine.trees.bends import bends_of, voxels_of
from ..avatar.reading.scene import Reading
from ..bakes.evaluation import Evaluator
from ..bakes.record import Take, record_of
from ..common.timeline import stretch_of
from ..wind.contact_playback import BentPlant, attach_contact
from ..wind.contact_reading import ReadTree, read_tree_body, require_still
from ..wind.contact_trees import marked_trees
from .progress import Bookmark


@dataclass
class ShotTree:
    marks: list[Bookmark]  # of its objects
    read: ReadTree
    plants: list[BentPlant]  # once it has been simulated


def read_trees(evaluator: Evaluator, reading: Reading) -> Generator[float, None, list[ShotTree]]:
    """They join the reading's shot."""
    scene, trees = evaluator.scene, []
    require_still(evaluator, marked := marked_trees(scene))
    for index, pieces in enumerate(marked):
        marks, file = [Bookmark(obj, "objects") for obj in pieces], f"wind{index}.npy"
        space = reading.space.matrix
        read = yield from read_tree_body(
            pieces, scene, reading.frames, space, reading.folder / file
        )
        trees.append(ShotTree(marks, read, []))
        reading.shot.trees.append(read.body)
    return trees


def convert_trees(trees: list[ShotTree], results: Path) -> Generator[float, None, None]:
    """Yields the share done. The worker's files are in `results`."""
    for index, tree in enumerate(trees):
        body, rig = tree.read.body, tree.read.rig
        if record_of(tree.marks[0].find()).get("id") != tree.read.wind_id:
            raise BakeError(f"The wind of '{body.name}' was changed during the bake")
        for plant, frames, motions in read_bends(results, index):
            nodes, bends = slice(*body.node_starts[plant : plant + 2]), []
            for bend in bends_of(rig, nodes, body.to_world, frames, motions):
                bends.append(bend)
                yield index / len(trees)
            if bends:
                tree.plants.append(BentPlant(voxels_of(rig, nodes), bends))


def attach_trees(trees: list[ShotTree], scene: bpy.types.Scene, take: Take) -> None:
    take = replace(take, stretch=stretch_of(scene))
    for tree in trees:
        if tree.plants:
            pieces = [mark.find() for mark in tree.marks]
            attach_contact(pieces, tree.plants, tree.read.rig.stance.height, take)
