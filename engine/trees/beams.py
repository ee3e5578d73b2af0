"""The branch graph as a frame of round Euler-Bernoulli beams, all of one wood.

A node has six freedoms: its offset, m, and its turn, rad.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, SuperLU, eigsh, splu

from ..shot import Array
from .branches import Branches

YOUNG = 9e9  # Pa, of green wood
SHEAR = YOUNG / 2.6  # Pa
DENSITY = 850.0  # kg/m³
FOLIAGE_MASS = 1.3  # kg/m² of crown, with its twigs
FOLIAGE_MODULUS = 4e3  # Pa: leaves and twigs that touch drag each other along
SHORTEST_BEAM = 0.05  # of its radius; anything shorter is as stiff as this
PINNED = 0.95
PAINTED_STIFFENING = 100.0  # just short of pinned


def cross_matrices(vectors: Array) -> Array:
    """(N, 3, 3) that take x to vector × x."""
    return np.cross(np.eye(3), vectors[:, None])


def assemble(blocks: Array, pairs: Array, count: int) -> sparse.csc_matrix:
    """Sum (E, 12, 12) matrices on (E, 2) pairs of nodes."""
    freedoms = (6 * pairs[:, :, None] + np.arange(6)).reshape(-1, 12)
    rows, columns = np.repeat(freedoms, 12, axis=1), np.tile(freedoms, 12)
    entries = (blocks.ravel(), (rows.ravel(), columns.ravel()))
    return sparse.csc_matrix(entries, shape=(6 * count,) * 2)


def parting(spans: Array) -> Array:
    """(E, 3, 12) how far what two nodes carry moves apart, halfway along their (E, 3) span."""
    lever = cross_matrices(0.5 * spans)
    one = np.broadcast_to(np.eye(3), lever.shape)
    return np.concatenate([-one, lever, one, lever], axis=2)


def beam_stiffnesses(spans: Array, radii: Array) -> Array:
    """(E, 12, 12): a beam resists its ends parting, and turning against each other."""
    lengths = np.linalg.norm(spans, axis=1)[:, None, None]
    along = spans[:, :, None] * spans[:, None] / np.maximum(lengths, 1e-12) ** 2
    across, radii = np.eye(3) - along, radii[:, None, None]
    lengths = np.maximum(lengths, SHORTEST_BEAM * radii)
    area, second_moment = np.pi * radii**2, np.pi / 4 * radii**4
    shear = YOUNG * (area / lengths * along + 12 * second_moment / lengths**3 * across)
    bending = second_moment / lengths * (2 * SHEAR * along + YOUNG * across)
    apart, turning = parting(spans), np.kron([0, -1, 0, 1], np.eye(3))
    return apart.swapaxes(1, 2) @ shear @ apart + turning.T @ bending @ turning


def touch_stiffnesses(branches: Branches) -> Array:
    """(E, 12, 12) springs between the nodes that touch."""
    apart = parting(np.diff(branches.positions[branches.touching], axis=1)[:, 0])
    return FOLIAGE_MODULUS * branches.touch_widths[:, None, None] * apart.swapaxes(1, 2) @ apart


def factorised(matrix: sparse.spmatrix) -> SuperLU:
    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})


class Frame:
    """Stiffness and lumped mass, on the freedoms that are not fixed."""

    def __init__(self, branches: Branches) -> None:
        self.count = count = len(branches.parents)
        ends = np.nonzero(branches.parents >= 0)[0]
        starts = branches.parents[ends]
        spans = branches.positions[ends] - branches.positions[starts]

        sections = np.pi * branches.radii**2
        self.lengths = branches.overhangs.copy()  # (J,) of wood that each node stands for, m
        masses = DENSITY * sections * branches.overhangs + FOLIAGE_MASS * branches.leaf_areas
        halves = 0.5 * np.linalg.norm(spans, axis=1)
        for nodes in (starts, ends):
            self.lengths += np.bincount(nodes, halves, count)
            masses += np.bincount(nodes, DENSITY * sections[ends] * halves, count)
        masses += 1e-9 * masses.max()
        turning = masses * (0.25 * branches.radii**2 + branches.leaf_areas / 12)
        self.free = np.repeat((branches.parents >= 0) & (branches.pins < PINNED), 6)
        self.masses = np.repeat(np.c_[masses, turning], 3, axis=1).ravel()[self.free]

        self.painted = PAINTED_STIFFENING ** branches.pins[ends, None, None]
        self.pairs, self.spans, self.node_masses = np.c_[starts, ends], spans, masses
        beams = beam_stiffnesses(spans, branches.radii[ends]) * self.painted
        self.stiffness = self.joined(beams, self.pairs)
        self.stiffness += self.joined(touch_stiffnesses(branches), branches.touching)
        self.static = factorised(self.stiffness)

    def joined(self, blocks: Array, pairs: Array) -> sparse.csc_matrix:
        """On the free freedoms, from (E, 12, 12) matrices on (E, 2) pairs of nodes."""
        return assemble(blocks, pairs, self.count)[self.free][:, self.free]

    def on_nodes(self, values: Array) -> Array:
        """(..., J, 6) from (..., free freedoms)."""
        full = np.zeros((*values.shape[:-1], 6 * self.count), values.dtype)
        full[..., self.free] = values
        return full.reshape(*values.shape[:-1], self.count, 6)

    def as_load(self, forces: Array) -> Array:
        """(free freedoms,) from (J, 3) forces, N."""
        return np.c_[forces, 0 * forces].ravel()[self.free]

    def sway_frequency(self, added: sparse.spmatrix | None = None) -> float:
        """Hz, by Rayleigh's quotient of its sag under sideways gravity, in the mean of two ways.

        The lowest mode may be that of one loose twig. This is the whole tree's. A small stiffness
        can be `added`.
        """
        pulls = np.array([self.as_load(np.tile(way, (self.count, 1))) for way in np.eye(3)[:2]])
        sags = self.static.solve((self.masses * pulls).T).T
        work = (self.masses * pulls * sags).sum()
        if added is not None:
            work += (sags.T * (added @ sags.T)).sum()
        return float(np.sqrt(work / (self.masses * sags**2).sum()) / (2 * np.pi))

    def modes(self, count: int) -> tuple[Array, Array]:
        """The lowest natural frequencies, Hz, and their mass-normalised shapes, as rows."""
        roots, size = np.sqrt(self.masses), len(self.masses)
        compliance = LinearOperator(
            (size, size), lambda x: roots * self.static.solve(roots * x), dtype=float
        )
        start = np.random.default_rng(0).normal(size=size)
        values, vectors = eigsh(compliance, min(count, size - 1), v0=start, tol=1e-4)
        return 1 / (2 * np.pi * np.sqrt(values[::-1])), vectors.T[::-1] / roots
