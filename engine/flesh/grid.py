"""A body's sparse grid: its particles sorted into cells of eight, and the nodes that they reach."""

import itertools
from dataclasses import dataclass

import numpy as np

from ..geometry.filling import Filling
from ..geometry.grouping import group_best, group_means, group_rows
from ..shot import Array
from .arrays import PARTICLES_PER_CELL
from .packs import CELLS_PER_PACK
from .transfers import SPLINE_WEIGHTS

STENCIL_STEPS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))


@dataclass
class Grid:
    cell_size: float  # m
    particle_cells: Array  # (P,)
    particle_places: Array  # (P,) 8 * cell + slot: where the solver keeps each particle
    cell_centres: Array  # (C, 3) m
    cell_masses: Array  # (C, 8) kg
    stencils: Array  # (C, 27) nodes
    node_positions: Array  # (N, 3) m
    node_masses: Array  # (N,) kg

    def node_weights(self, particles: Array, levers: Array) -> Array:
        """(S, 27) the nodes' shares in points that particles carry, on (S, 3) levers, m."""
        sides = self.particle_places[particles, None] >> np.array([2, 1, 0]) & 1
        weights = np.array(SPLINE_WEIGHTS)[sides[:, None], STENCIL_STEPS + 1].prod(axis=2)
        to_nodes = STENCIL_STEPS - (sides[:, None] - 0.5) / 2
        return weights * (1 + 4 * np.einsum("ski,si->sk", to_nodes, levers / self.cell_size))

    def by_place(self, values: Array) -> Array:
        """(C, 8) from (P,), with 0 in the empty places."""
        placed = np.zeros(self.cell_masses.shape)
        placed.flat[self.particle_places] = values
        return placed

    def pressure_rates(self, moduli: Array) -> Array:
        """(C,) Gershgorin's bound on the square of the frequency that each cell's pressure rings
        at, 1/s², for (P,) bulk moduli per unit density.
        """
        weights = np.array(SPLINE_WEIGHTS)
        slopes = 4 * weights * (np.arange(-1, 2) - np.array([[-0.25], [0.25]])) / self.cell_size
        firmness = self.cell_masses * self.by_place(moduli)
        totals = firmness.sum(axis=1, keepdims=True) + 1e-30
        rates = np.zeros(len(totals))
        for axis in range(3):
            x, y, z = (slopes if each == axis else weights for each in range(3))
            pushes = np.abs(firmness @ np.kron(np.kron(x, y), z))
            loads = np.bincount(self.stencils.ravel(), pushes.ravel()) / self.node_masses
            rates += (pushes / totals * loads[self.stencils]).sum(axis=1)
        return rates


def build_grid(filling: Filling, masses: Array) -> Grid:
    """Cells and nodes are in lattice order, so that neighbours are near in memory."""
    cells = group_rows(filling.indices // 2)
    coordinates = filling.indices[group_best(cells, masses)] // 2
    places = PARTICLES_PER_CELL * cells + (filling.indices % 2) @ np.array([4, 2, 1])
    # Empty cells fill up the last pack.
    coordinates = np.pad(coordinates, ((0, -len(coordinates) % CELLS_PER_PACK), (0, 0)), "edge")
    cell_masses = np.zeros((len(coordinates), PARTICLES_PER_CELL))
    cell_masses.flat[places] = masses

    reached = (coordinates[:, None] + STENCIL_STEPS).reshape(-1, 3)
    nodes = group_rows(reached)
    axis = np.array(SPLINE_WEIGHTS)
    node_masses = np.bincount(nodes, (cell_masses @ np.kron(np.kron(axis, axis), axis)).ravel())
    node_coordinates = group_means(nodes, reached)

    cell_size = 2 * filling.spacing
    first_node = filling.origin + 0.5 * filling.spacing
    centres, stencils = first_node + cell_size * coordinates, nodes.reshape(-1, len(STENCIL_STEPS))
    positions = first_node + cell_size * node_coordinates
    return Grid(cell_size, cells, places, centres, cell_masses, stencils, positions, node_masses)
