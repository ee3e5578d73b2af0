"""Feed a shot's force fields to the solver, one frame at a time."""

from dataclasses import replace

import numpy as np

from ..bodies.blowing import Fields, Sail, blow_links, foresee_gains
from ..bodies.field_forces import Effector
from ..bodies.prepared import Prepared
from ..force_field import FALLOFFS, KINDS, SHAPES, SIDES, ForceField
from ..runtime.arrays import Mirror, table
from ..runtime.graphs import Stage
from ..shot import Array
from .assembly import Assembly
from .feeding import Sweep

# The skin that catches as much as one prop does, m². A man then catches as much as a ragdoll of 11
# rigid bodies would in Blender, however many bones he has.
PROP_AREA = 0.16
CHOICES = {"kind": KINDS, "shape": SHAPES, "falloff": FALLOFFS, "side": SIDES}


def field_row(field: ForceField, frame: int) -> Array:
    row = field.row(frame)
    row |= {name: choices.index(row[name]) for name, choices in CHOICES.items()}
    return table(Effector, 1, **row)


def exposures_of(prepared: Prepared) -> Array:
    """(links,) see `Sail`."""
    if not prepared.is_driven:
        return np.full(len(prepared.rig.bones), float(not prepared.is_kinematic))
    links = prepared.rig.bone_links[prepared.skin.bones]
    areas = prepared.mesh.vertex_areas()[:, None] * prepared.skin.weights
    return np.bincount(links.ravel(), areas.ravel(), len(prepared.rig.bones)) / PROP_AREA


class FieldFeeder:
    """For as many fields as the arrays count when this is made."""

    def __init__(self, assembly: Assembly) -> None:
        self.shot, arrays = assembly.shot, assembly.arrays
        if not arrays.counts["sails"]:
            sails = table(Sail, arrays.counts["links"])
            for each in assembly.prepared:
                own, nodes = sails[each.rows["links"]], each.rows["nodes"]
                own["exposure"] = exposures_of(each)
                own["nodes"] = (nodes.start, nodes.stop) if each.is_soft else 0
            arrays.add({"sails": sails})
        fields, items = arrays.build("fields", Fields), ("links", arrays.team)
        self._ends, self._gains = Mirror(fields.ends), Mirror(fields.gains)
        self.stage = Stage(arrays.kernel(blow_links, items))
        foresight = arrays.kernel(foresee_gains, items, 1 / self.shot.fps)
        self._foresee = assembly.program([Stage(foresight)])

    def load(self, frame: int, sweep: Sweep) -> Sweep:
        """Returns that sweep with room for a blast, which could else put a prop through a wall."""
        for end in range(2):
            rows = [field_row(field, frame + end) for field in self.shot.fields]
            self._ends.values[end] = np.concatenate(rows, dtype=rows[0].dtype)
        self._ends.send()
        self._foresee()
        travels = self._gains.fetch() / self.shot.fps
        return replace(sweep, travels=sweep.travels + travels, slack=sweep.slack + travels)
