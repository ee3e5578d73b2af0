"""Whether anything can look for a mesh that deforms, which is dear to keep up to date."""

import numpy as np

from ..bodies.prepared import Prepared
from ..shot import Array
from .assembly import Assembly


def is_still(prepared: Prepared) -> bool:
    return prepared.is_kinematic and not prepared.moves


class MeshSeekers:
    """A hard body looks only from its spikes. A ball has none, and a floor's are far off."""

    def __init__(self, assembly: Assembly) -> None:
        in_order = sorted(assembly.prepared, key=lambda each: each.index)
        bodies, self._has_trees = assembly.arrays.table("links")["body"], bool(assembly.shot.trees)
        self._deforms = np.array([each.deforms for each in in_order])[bodies]
        self._has_flesh = np.array([each.has_flesh for each in in_order])[bodies]
        self._may_move = ~np.array([is_still(each) for each in in_order])[bodies]
        self._pricks = self._may_move & np.array([len(p.spikes) > 0 for p in in_order])[bodies]
        still_spikes = [each.spikes for each in in_order if is_still(each)]
        self._spikes = np.concatenate([np.zeros((0, 3)), *still_spikes])

    def may_seek(self, first: Array, second: Array, boxes: Array) -> bool:
        """Given the pairs of links that may meet, and (2, links, 3) where each can get to, m."""
        is_sought = self._deforms[first]
        for_flesh = self._has_flesh[second] | self._pricks[second]
        seeks = np.where(self._has_flesh[first], for_flesh, self._may_move[second])
        if self._has_trees or (is_sought & seeks).any():
            return True
        lows, highs = boxes[:, first[is_sought]]
        low, high = lows.min(axis=0, initial=np.inf), highs.max(axis=0, initial=-np.inf)
        return bool(((self._spikes >= low) & (self._spikes <= high)).all(axis=1).any())
