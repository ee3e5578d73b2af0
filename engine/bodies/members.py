"""A shot once it is assembled for the solver."""

from dataclasses import dataclass, field
from typing import Any

import warp as wp

from ..shot import Array
from .prepared import Prepared


@dataclass(eq=False)
class Member:
    """A body, and the rows that it has in each table."""

    prepared: Prepared
    rows: dict[str, slice]
    meshes: list[wp.Mesh] = field(default_factory=list)  # of its shells

    @property
    def index(self) -> int:
        return int(self.rows["bodies"].start)


@dataclass
class Assembly:
    members: list[Member]  # in the shot's order
    tables: dict[str, Array]  # the model, on the host
    model: Any
    state: Any
    up: Array  # (3,)
