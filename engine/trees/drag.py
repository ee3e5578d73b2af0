"""Pull a point of a tree and let it spring back, by modal analysis.

Each mode is a damped oscillator, stepped by its exact solution, so no frame rate can add energy.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from ..shot import Array
from .beams import Frame
from .rigging import TreeRig
from .spectrum import VoxelSpectrum

MODES = 20
DAMPING = 0.08  # of critical
# Wood hardly gives along its length, so a cursor that pulled that way would bend the whole tree.
# For a cursor, a limb gives every way by at least this share of the most that it does.
LEAST_GIVE = 0.4
FAINTEST_MODE = 1e-3  # of the most that any mode gives at the point; fainter ones are left out
BUZZ = 12.0  # Hz; faster modes cannot be seen ringing, and are damped hard


@dataclass
class Basis:
    frequencies: Array  # (R,) Hz
    shapes: Array  # (R, n, 3) of the voxels, mass-normalised, 1/√kg


class BranchModes:
    """The default: eigenmodes of the branch graph, and the static response to the pull."""

    def __init__(self, rig: TreeRig, first_frequency: float) -> None:
        """The wood is made as stiff as gives that first frequency, Hz.

        The one that the wind plays.
        """
        self.rig, self.frame = rig, Frame(rig.branches)
        frequencies, self.modes = self.frame.modes(MODES)
        self.pace = first_frequency / frequencies[0]
        self.mass = float(self.frame.masses[::6].sum())  # kg

    def basis(self, voxel: int, follows_cursor: bool) -> Basis:
        """By Rayleigh-Ritz: the pull's static response is exact, and the shapes orthogonal."""
        rig, frame = self.rig, self.frame
        weights = rig.weights[voxel].toarray()[0][:, None]
        levers = rig.voxels.positions[voxel] - rig.branches.positions
        loads = np.array(
            [
                (weights * np.c_[np.tile(pull, (len(levers), 1)), np.cross(levers, pull)]).ravel()[
                    frame.free
                ]
                for pull in np.eye(3)
            ]
        )
        static = frame.static.solve(loads.T).T
        span = np.r_[self.modes, static / (np.sqrt(static**2 @ frame.masses)[:, None] + 1e-300)]
        overlaps, mixes = eigh((span * frame.masses) @ span.T)
        independent = overlaps > 1e-10
        span = (mixes[:, independent] / np.sqrt(overlaps[independent])).T @ span
        squares, mixes = eigh(span @ (frame.stiffness @ span.T))
        motions = frame.on_nodes(mixes.T @ span)

        rates = np.sqrt(squares)
        if follows_cursor:
            slides, rate = self._slides(loads, static), 2 * np.pi * BUZZ / self.pace
            motions, rates = np.r_[motions, rate * slides], np.r_[rates, np.full(3, rate)]
        return Basis(self.pace * rates / (2 * np.pi), rig.voxel_offsets(motions.astype(np.float32)))

    def _slides(self, loads: Array, static: Array) -> Array:
        """(3, J, 6) motions of the grabbed limb alone, in the directions where it is too stiff."""
        gives, directions = eigh(loads @ static.T)
        bend = np.linalg.norm(self.frame.on_nodes(directions[:, -1] @ static)[:, :3], axis=1)
        falloff = np.minimum(bend / (gives[-1] + 1e-300), 1)[:, None] ** 2
        lacking = np.sqrt(np.maximum(LEAST_GIVE * gives[-1] - gives, 0))
        slides = falloff * (directions * lacking).T[:, None]
        return np.concatenate([slides, 0 * slides], axis=2)


def spectrum_basis(spectrum: VoxelSpectrum, fps: float, mass: float) -> Basis:
    """The paper's: the spectrum's own shapes. They are global, so distant branches move in step.

    The tree's `mass`, kg, is spread evenly over its voxels.
    """
    shapes = np.r_[spectrum.coefficients.real, spectrum.coefficients.imag]
    sizes = np.sqrt(mass * (shapes**2).sum(axis=2).mean(axis=1)) + 1e-30
    frequencies = np.tile(spectrum.cycles * fps / spectrum.loop_frames, 2)
    return Basis(frequencies, (shapes / sizes[:, None, None]).astype(np.float32))


class Drag:
    """The modal response to a force on one voxel."""

    def __init__(self, basis: Basis, voxel: int) -> None:
        gives = (basis.shapes[:, voxel].astype(float) ** 2).sum(axis=1) / basis.frequencies**2
        moved = gives >= FAINTEST_MODE * gives.max()
        frequencies, self.shapes = basis.frequencies[moved], basis.shapes[moved]
        self.rates = 2 * np.pi * frequencies  # (R,) rad/s
        self.dampings = np.where(frequencies < 0.99 * BUZZ, DAMPING, 0.9)
        self.at_point = self.shapes[:, voxel].astype(float)  # (R, 3)
        self.amounts, self.speeds = np.zeros((2, len(self.rates)))

    def balance(self, force: Array) -> Array:
        """(R,) the amounts at which the modes hold a force, N."""
        return self.at_point @ force / self.rates**2

    def hold(self, offset: Array, view: Array | None = None) -> None:
        """Hold the point this far from rest, m. Along a unit `view` it goes where is easiest."""
        across = np.eye(3) if view is None else np.eye(3) - np.outer(view, view)
        compliance = across @ self.at_point.T @ (self.at_point / self.rates[:, None] ** 2) @ across
        self.amounts = self.balance(np.linalg.pinv(compliance, 1e-6) @ offset)
        self.speeds = np.zeros_like(self.amounts)

    def step(self, dt: float, force: Array | None = None) -> None:
        """Advance by `dt` s, under a steady force, N."""
        rest = 0.0 if force is None else self.balance(force)
        poles = self.rates * (-self.dampings + 1j * np.sqrt(1 - self.dampings**2))
        away = self.amounts - rest
        phasors = (away - 1j * (self.speeds - poles.real * away) / poles.imag) * np.exp(poles * dt)
        self.amounts, self.speeds = rest + phasors.real, (poles * phasors).real

    def energy(self) -> float:
        """J."""
        return float(0.5 * (self.speeds**2 + (self.rates * self.amounts) ** 2).sum())

    def offsets(self) -> Array:
        """(n, 3) of the voxels, m."""
        return np.einsum("r,rni->ni", self.amounts.astype(np.float32), self.shapes)


def condense(amounts: Array, shapes: Array, most: int = 8) -> tuple[Array, Array]:
    """A recording of (T, R) amounts as (T, r) weights within ±1, of a few (r, n, 3) shapes."""
    flat = shapes.reshape(len(shapes), -1).astype(float)
    energies, mixes = eigh(amounts @ (flat @ flat.T) @ amounts.T)
    weights = mixes[:, ::-1][:, : min(most, (energies > 1e-7 * energies[-1]).sum())]
    peaks = np.abs(weights).max(axis=0)
    return weights / peaks, np.tensordot((weights * peaks).T @ amounts, shapes, 1)
