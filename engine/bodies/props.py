"""Props, which move freely: soft ones by their particles, and rigid ones as a single link."""

from typing import ClassVar

import numpy as np

from ..articulation.rig import Rig, single_link
from ..articulation.tables import set_free
from ..flesh.anatomy import depths_and_radii
from ..flesh.painting import Painter
from ..flesh.tissues import Tissues, plain_tissues
from ..geometry.filling import Filling
from ..geometry.mass_properties import mass_properties
from ..kinematics.skinning import Skin
from ..runtime.arrays import Starts, Tables
from ..shot import Array
from .fleshy import Fleshy
from .prepared import Prepared
from .spikes import FleshRange

RIGID_STRIDE = {"DRAFT": 0.06, "FINAL": 0.04}  # of its size
LEAST_RIGID_STRIDE = 0.004  # m
ROLLING_LEVER = 0.04  # of its least width


class SoftProp(Fleshy):
    is_soft = True
    surface_particles: ClassVar = {"DRAFT": 700, "FINAL": 2200}

    def find_rig(self, filling: Filling, masses: Array, cells: Skin, cell_masses: Array) -> Rig:
        return single_link(np.average(filling.positions, axis=0, weights=masses))

    def find_tissues(self, painter: Painter) -> Tissues:
        radii = depths_and_radii(painter.filling)[1] + 0.25 * painter.filling.spacing
        return plain_tissues(self.body, painter, radii)


class RigidProp(Prepared):
    is_rigid = True

    def prepare(self, flesh: FleshRange) -> None:
        self.shape = shape = mass_properties(mesh := self.mesh)
        self.mass = self.body.mass or self.density * shape.volume
        self.rig = single_link(shape.centre)
        self.size = float(np.ptp(mesh.vertices[mesh.triangles.ravel()] @ shape.axes.T, 0).max())
        self.stride = max(RIGID_STRIDE[self.quality] * self.size, LEAST_RIGID_STRIDE)
        super().prepare(flesh)

    def tables(self, starts: Starts) -> Tables:
        tables = super().tables(starts)
        set_free(tables, self.mass, self.shape, self.body.velocity)
        widths = np.ptp(self.mesh.vertices @ self.shape.axes.T, axis=0)
        tables["bodies"]["rolling_lever"] = ROLLING_LEVER * widths.min()
        tables["bodies"]["bounce"] = self.body.bounce
        return tables
