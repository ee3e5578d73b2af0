"""Change a body's stiffness, mass and other such settings in a solver that is running.

Filling a body again takes most of a second. These settings leave its particles where they are.
"""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..bodies.fleshy import Fleshy
from ..bodies.prepared import Prepared
from ..bodies.props import RigidProp
from ..flesh.grid import build_grid
from ..flesh.painting import Painter
from ..flesh.tissues import plain_tissues
from ..runtime.arrays import Tables
from ..shot import Body
from ..simulation.solver import Solver

RANGES = ("middle_turn", "range_axes", "range_low", "range_high")
MOMENTA = ("momentum", "spin", "guide_momentum", "guide_spin")


def tuning_of(body: Body) -> tuple[object, ...]:
    """All that `Retuner` can change."""
    material = (body.stiffness, body.mass, body.friction, body.bounce)
    return *material, *body.velocity, body.wait_for_touch, body.stays_upright


class Retuner:
    def __init__(self, solver: Solver, prepared: Prepared) -> None:
        self.solver, self.prepared = solver, prepared
        self.first_body, self.first_solid = replace(prepared.body), prepared.solid
        self.tuning = tuning_of(prepared.body)

    @cached_property
    def _painter(self) -> Painter:
        own = self.prepared
        assert isinstance(own, Fleshy)
        return Painter(own.body, own.mesh, own.sampling, own.solid.filling, own.device)

    def _retune_flesh(self, prepared: Fleshy) -> None:
        assert self.first_solid
        body, painter, first = prepared.body, self._painter, self.first_solid.tissues
        # Meshes with a tissue of their own keep it.
        old, new = (plain_tissues(b, painter, first.radii).shears for b in (self.first_body, body))
        tissues = replace(
            first,
            shears=first.shears * new / old,
            lames=first.lames * new / old,
            damping_times=first.damping_times * np.sqrt(old / new),
            greatest_accelerations=first.greatest_accelerations * np.sqrt(new / old),
        )
        volumes = painter.filling.volumes * painter.densities
        density = body.mass / volumes.sum() or prepared.density
        masses, density = density * volumes, min(density, prepared.greatest_density)
        grid = build_grid(painter.filling, density * volumes)
        prepared.solid = replace(
            self.first_solid, masses=masses, density=density, tissues=tissues, grid=grid
        )
        prepared.mass = float(masses.sum())
        vars(prepared).pop("link_moments", None)

    def retune(self, fresh: Tables) -> bool:
        """To its `Body` as that is now, and `fresh`, its saved start, too. Whether it differed."""
        prepared, arrays = self.prepared, self.solver.arrays
        if self.tuning == (tuning := tuning_of(prepared.body)):
            return False
        self.tuning, rows, mass = tuning, prepared.rows, prepared.mass
        if isinstance(prepared, Fleshy):
            self._retune_flesh(prepared)
        elif isinstance(prepared, RigidProp):
            prepared.mass = prepared.body.mass or prepared.density * prepared.shape.volume
        tables = prepared.tables(Counter({name: own.start for name, own in rows.items()}))
        for name in RANGES:
            tables["links"][name] = arrays.table("links")[name][rows["links"]]
        for name, table in tables.items():
            arrays.table(name)[rows[name]] = table
        for (system, field), layout in arrays._layouts.items():
            if isinstance(name := layout.start, str) and name in tables:
                if layout.lasts:
                    saved = fresh[f"{system}.{field}"]
                    (saved[0] if layout.shape[0] == "threads" else saved)[rows[name]] = tables[name]
                else:
                    getattr(arrays.systems[system], field).assign(arrays.table(name))
        states = self.solver.skeletons.states.numpy()
        for name in MOMENTA if mass else ():  # so that it keeps its speed
            states[name][rows["links"]] *= prepared.mass / mass
        return True
