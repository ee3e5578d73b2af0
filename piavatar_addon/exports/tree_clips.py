"""A tree's objects as one clip for a skeleton to be fitted to, in shares of its height."""

from collections.abc import Iterable

import numpy as np

from ...engine.games.decomposition import STILL, Clip
from ...engine.shot import Array
from ...engine.trees.leaves import find_leaves
from ...engine.trees.planting import Stance
from ...engine.trees.tree import Tree
from ..common.fcurves import is_animated
from ..common.meshes import triangles_of, values_of
from .tree_copies import TreeCopy


def joined(tree: TreeCopy, indices: Iterable[Array]) -> Array:
    """Each part's numbers of vertices, as those of the whole tree."""
    starts = np.cumsum([0, *(len(part.rest) for part in tree.parts[:-1])])
    return np.concatenate([own + start for own, start in zip(indices, starts, strict=True)])


def fluttering(tree: TreeCopy, rest: Array, offsets: Array) -> Array:
    """(V,) which are on leaves. A piece that stays still somewhere, in `offsets`, is no leaf."""
    settings = tree.lead.piavatar
    if settings.flutter or is_animated(settings, "flutter"):
        triangles = joined(tree, (triangles_of(part.plain.data) for part in tree.parts))
        aloft = np.flatnonzero(np.abs(offsets).max(axis=(1, 2)) > STILL)
        stance = Stance("Z", 1.0, np.eye(4))  # of which only the height is used
        if leaves := find_leaves(Tree(tree.lead.name, rest, triangles), stance, aloft):
            return leaves.owners >= 0
    return np.zeros(len(rest), bool)


def read_clip(tree: TreeCopy, origin: Array) -> Clip:
    height, count = tree.height, len(tree.frames)
    rest = np.concatenate([(part.rest - origin) / height for part in tree.parts]).astype(np.float32)
    edges = (values_of(part.plain.data.edges, "vertices", 2, kind=np.int32) for part in tree.parts)

    def read(numbers: Array) -> Array:
        offsets = np.empty((len(rest), len(numbers), 3), np.float32)
        for column, number in enumerate(numbers):
            offsets[:, column] = np.concatenate(tree.offsets(tree.frames[number])) / height
        return offsets

    flutters = fluttering(tree, rest, read(np.arange(4) * (count - 1) // 3))
    return Clip(rest, joined(tree, edges), flutters, count, read)
