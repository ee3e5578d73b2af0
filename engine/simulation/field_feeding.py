"""Feed a shot's force fields to the solver, one frame at a time."""

import numpy as np

from ..bodies.field_forces import Effector
from ..bodies.sails import foresight_stage
from ..force_field import FALLOFFS, KINDS, SHAPES, SIDES, ForceField
from ..runtime.arrays import Mirror, table
from ..shot import Array
from .assembly import Assembly

CHOICES = {"kind": KINDS, "shape": SHAPES, "falloff": FALLOFFS, "side": SIDES}


def field_row(field: ForceField, frame: int) -> Array:
    row = field.row(frame)
    row |= {name: choices.index(row[name]) for name, choices in CHOICES.items()}
    return table(Effector, 1, **row)


class FieldFeeder:
    def __init__(self, assembly: Assembly) -> None:
        self.shot, fields = assembly.shot, assembly.arrays.systems["fields"]
        self._ends, self._gains = Mirror(fields.ends), Mirror(fields.gains)
        self._foresee = assembly.program([foresight_stage(assembly.arrays, self.shot.fps)])

    def load(self, frame: int) -> Array:
        """Returns the (links,) room for a blast, which could else put a prop through a wall, m."""
        for end in range(2):
            rows = [field_row(field, frame + end) for field in self.shot.fields]
            self._ends.values[end] = np.concatenate(rows, dtype=rows[0].dtype)
        self._ends.values["weight"] *= frame >= 0  # a pre-roll has none
        self._ends.send()
        self._foresee()
        return np.asarray(self._gains.fetch() / self.shot.fps)
