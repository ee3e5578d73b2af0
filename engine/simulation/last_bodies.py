"""Keep the last shot's flesh as it was built. An artist bakes one character again and again."""

import copy
import hashlib
import pickle
from dataclasses import dataclass, replace
from typing import Any

from ..articulation.rig import detail_of
from ..bodies.fleshy import Fleshy
from ..bodies.prepared import Prepared
from ..kinematics.skinning import unskin
from ..runtime.arrays import Starts, Tables
from ..shot import Body, Shot

# A body's shape is worked out without a look at these.
UNUSED = (
    "name vertices animation jiggle bulge pose_strength presence friction bounce velocity "
    "wait_for_touch pose_pull shape_rate stays_upright self_contact loops mass stiffness holds "
    "may_give_way"
)


@dataclass
class Built:
    prepared: Fleshy
    skin_tables: Tables
    material: tuple[float, float]  # its mass and its stiffness

    def acting(self, body: Body) -> Prepared:
        """A copy, for a body that has the same key."""
        prepared = copy.copy(self.prepared)
        prepared.body, prepared.animation = body, unskin(body)[1]
        if self.material != (body.mass, body.stiffness):
            prepared.build_solid(prepared.solid.filling)
        return prepared


def key_of(body: Body, shot: Shot, starts: Starts) -> bytes:
    skin, animation = unskin(body)
    blank: dict[str, Any] = dict.fromkeys(UNUSED.split())
    shape = (skin, animation.parents, animation.heads, replace(body, **blank), body.bulges)
    place = (shot.quality, str(shot.device), sorted((+starts).items()))
    return hashlib.sha256(pickle.dumps((shape, detail_of(body), place))).digest()


def shelved(prepared: Fleshy, skin_tables: Tables) -> Built:
    """Without its animation, whose files it would keep open."""
    kept = copy.copy(prepared)
    del kept.body, kept.animation
    return Built(kept, skin_tables, (prepared.body.mass, prepared.body.stiffness))


LAST: dict[bytes, Built] = {}
