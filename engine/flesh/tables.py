"""Set a body's flesh up."""

from dataclasses import dataclass

import numpy as np

from ..articulation.rig import Rig
from ..geometry.filling import Filling
from ..geometry.mass_properties import Moments, cube_moments
from ..kinematics.skinning import Skin
from ..runtime.arrays import Starts, Tables, table
from ..shot import Array, Body
from .arrays import Bone, Cell, Material, Tissue
from .grid import Grid
from .particles import packed
from .rates import greatest_viscosity, rates_of
from .tissues import Tissues
from .tuning import GREATEST_SHEAR, HIGHEST_FREQUENCY, STEADY_SHARE, UNLIMITED


@dataclass
class Solid:
    """The inside of a body that is made of particles."""

    filling: Filling
    masses: Array  # (P,) kg, that its skeleton has
    density: float  # of its flesh, kg/m³
    links: Array  # (P,)
    tissues: Tissues
    grid: Grid
    cell_skin: Skin
    is_anchored: bool  # see `Material`

    def moments(self, masses: Array, width: float, count: int) -> Moments:
        """Of its `count` links, with each particle as a cube of that `width`, in spacings."""
        positions, spacing = self.filling.positions, self.filling.spacing
        return cube_moments(positions, masses, width * spacing, self.links, count)

    def sound_modulus(self) -> float:
        """The square of the speed of sound where it is stiffest, m²/s²."""
        shears, lames = self.tissues.shears, self.tissues.lames
        anchored = np.maximum(lames, shears / GREATEST_SHEAR)
        return float((anchored if self.is_anchored else lames + 2 * shears).max() / self.density)


def tissue_rows(solid: Solid) -> Array:
    grid, tissues, modulus = solid.grid, solid.tissues, solid.sound_modulus()
    shears, lames = (each / solid.density for each in (tissues.shears, tissues.lames))
    if solid.is_anchored:
        # A nearly empty cell would ring faster than all the rest, and shorten the time step.
        fastest = STEADY_SHARE * modulus * (HIGHEST_FREQUENCY / grid.cell_size) ** 2
        shares = (fastest / (grid.pressure_rates(lames) + 1e-30)).clip(max=1)
        lames = lames * shares[grid.particle_cells]
    viscosities = np.minimum(
        shears * tissues.damping_times, greatest_viscosity(modulus, grid.cell_size)
    )
    columns = (shears, lames, viscosities, tissues.corotated, tissues.anchors, tissues.jiggles)
    values = np.stack([grid.cell_masses, *map(grid.by_place, columns)], axis=2)
    return packed(values.reshape(grid.cell_masses.size, -1), Tissue)


def cell_rows(solid: Solid, rig: Rig, starts: Starts) -> Array:
    grid, tissues = solid.grid, solid.tissues
    filled = np.arange(len(grid.cell_masses)).clip(max=grid.particle_cells.max())
    skin = solid.cell_skin.take(filled)
    links = rig.bone_links[skin.bones] + starts["links"]
    jiggling = grid.cell_masses * grid.by_place(tissues.jiggles)
    accelerations = (jiggling * grid.by_place(tissues.greatest_accelerations)).sum(axis=1)
    reaches = grid.by_place(tissues.radii).max(axis=1) + solid.filling.spacing
    return table(
        Cell,
        len(links),
        body=starts["materials"],
        link=links[:, 0],
        second_link=links[:, 1],
        second_weight=skin.weights[:, 1] / skin.weights[:, :2].sum(axis=1),
        centre=grid.cell_centres,
        reach=reaches if solid.is_anchored else UNLIMITED,
        jiggle_mass=jiggling.sum(axis=1),
        greatest_acceleration=accelerations / (jiggling.sum(axis=1) + 1e-30),
        masses=grid.cell_masses,
    )


def flesh_tables(solid: Solid | None, body: Body, rig: Rig, starts: Starts) -> Tables:
    if solid is None:
        blank = table(Material, 1, bounce=1.0)
        return {"materials": blank, "bone_particles": table(Bone, len(rig.bones))}
    grid, nodes = solid.grid, len(solid.grid.node_masses)
    rates = rates_of(body, solid.is_anchored, solid.sound_modulus(), grid.cell_size)
    rates["first_cell"] = starts["cells"]
    rates["end_cell"] = starts["cells"] + len(grid.cell_masses)
    # Kabsch sees points, but even a line of them must have some width to define a twist.
    anchored = grid.cell_masses.flat[grid.particle_places] * solid.tissues.anchors
    masses, centres, spreads = solid.moments(anchored, 0.1, len(rig.bones))
    return {
        "materials": table(Material, 1, can_sleep=solid.is_anchored, **rates),
        "bone_particles": table(Bone, len(masses), mass=masses, centre=centres, spread=spreads),
        "cells": cell_rows(solid, rig, starts),
        "tissues": tissue_rows(solid),
        "stencils": grid.stencils[:, ::3] + starts["nodes"],
        "nodes": np.full(nodes, starts["materials"]),
        "node_inverse_masses": 1 / grid.node_masses,
        "node_velocities": np.zeros((nodes, 4)) + (0 if solid.is_anchored else (*body.velocity, 0)),
    }
