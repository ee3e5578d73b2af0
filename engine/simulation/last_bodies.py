"""Keep the last shot's flesh as it was built. An artist bakes one character again and again."""

import copy
import hashlib
import pickle
from dataclasses import dataclass, replace
from typing import Any

from ..bodies.prepared import Prepared
from ..kinematics.skinning import unskin
from ..runtime.arrays import Starts, Tables
from ..shot import Body, Shot

# Flesh is built without a look at these.
UNUSED = ("name", "vertices", "animation", "jiggle", "bulge", "pose_strength", "presence")


@dataclass
class Built:
    prepared: Prepared
    skin_tables: Tables

    def acting(self, body: Body) -> Prepared:
        """A copy, for a body that has the same key."""
        prepared = copy.copy(self.prepared)
        prepared.body, prepared.animation = body, unskin(body)[1]
        return prepared


def key_of(body: Body, shot: Shot, starts: Starts) -> bytes:
    skin, animation = unskin(body)
    blank: dict[str, Any] = dict.fromkeys(UNUSED)
    shape = (skin, animation.parents, animation.heads, replace(body, **blank), body.bulges)
    place = (shot.quality, str(shot.device), sorted((+starts).items()))
    return hashlib.sha256(pickle.dumps((shape, place))).digest()


def shelved(prepared: Prepared, skin_tables: Tables) -> Built:
    """Without its animation, whose files it would keep open."""
    kept = copy.copy(prepared)
    del kept.body, kept.animation
    return Built(kept, skin_tables)


LAST: dict[bytes, Built] = {}
