"""Modal response: pull a point of a tree, and let it spring back.

Each mode is a damped oscillator, stepped by its exact solution, so no frame rate can add energy.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh, svd

from ..geometry.geodesics import subtree_sums
from ..shot import Array
from . import tuning
from .beams import Frame
from .rigging import TreeRig
from .spectrum import VoxelSpectrum

MODES = 20
TRUNK_LOAD = 0.3  # of the tree's wood
LOCALITY = 12.0  # how many times as far as the rest a limb follows a cursor
BENDS = 0.1  # of its greatest give; in a stiffer direction a limb slides instead
FAINTEST_MODE = 1e-3  # of the most that any mode gives at the point; fainter ones are left out
GREATEST_LEVERAGE = 4.0  # how many times as far as the grabbed point anything else may move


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
        self.modes = self.frame.modes(MODES)[1]
        self.pace = first_frequency / self.frame.sway_frequency()
        self.mass = float(self.frame.masses[::6].sum())  # kg
        # What bears much of the tree is trunk. With that held still, a pull bends only its limb.
        branches = rig.branches
        carried = subtree_sums(branches.parents, self.frame.lengths)
        is_trunk = carried > TRUNK_LOAD * carried.max()
        self.limbs = Frame(replace(branches, pins=np.maximum(branches.pins, is_trunk)))

    def _pull(self, frame: Frame, voxel: int) -> tuple[Array, Array, Array]:
        """A voxel's principal gives, m/N, their directions as rows, and the response to each."""
        weights = self.rig.weights[voxel].toarray()[0][:, None]
        levers = self.rig.voxels.positions[voxel] - self.rig.branches.positions
        wrenches = [
            np.c_[np.tile(pull, (len(levers), 1)), np.cross(levers, pull)] for pull in np.eye(3)
        ]
        loads = (weights * wrenches).reshape(3, -1)[:, frame.free]
        static = frame.static.solve(loads.T).T
        gives, directions = eigh(loads @ static.T)
        return gives, directions.T, directions.T @ static

    def basis(self, voxel: int, follows_cursor: bool) -> Basis:
        """By Rayleigh-Ritz: the pull's static response is exact, and the shapes orthogonal."""
        frame = self.frame
        gives, _, static = self._pull(frame, voxel)
        span = np.r_[self.modes, static / (np.sqrt(static**2 @ frame.masses)[:, None] + 1e-300)]
        overlaps, mixes = eigh((span * frame.masses) @ span.T)
        independent = overlaps > 1e-10
        span = (mixes[:, independent] / np.sqrt(overlaps[independent])).T @ span
        squares, mixes = eigh(span @ (frame.stiffness @ span.T))
        rates, motions = np.sqrt(squares), frame.on_nodes(mixes.T @ span)
        if follows_cursor:
            rate, local = self._limb_modes(voxel, gives[-1], frame.on_nodes(static))
            rates, motions = np.r_[rates, np.full(len(local), rate)], np.r_[motions, local]
        shapes = self.rig.voxel_offsets(motions.astype(np.float32))
        return Basis(self.pace * rates / (2 * np.pi), shapes)

    def _limb_modes(self, voxel: int, whole_give: float, whole: Array) -> tuple[float, Array]:
        """A rate, rad/s, and three modes that let the grabbed limb follow a cursor by itself.

        Wood alone would not: it hardly gives along its length, and a stiff limb on a slender trunk
        would take the whole crown along.
        """
        gives, directions, static = self._pull(self.limbs, voxel)
        if gives[-1] <= 1e-9 * whole_give:  # the trunk itself
            return 0.0, whole[:0]
        shapes = self.limbs.on_nodes(static) / np.maximum(gives, 1e-300)[:, None, None]
        bend = np.linalg.norm(shapes[-1, :, :3], axis=1)
        for way in np.nonzero(gives < BENDS * gives[-1])[0]:
            shapes[way] = np.minimum(bend, 1)[:, None] * np.r_[directions[way], 0, 0, 0]
        elsewhere = np.linalg.norm(whole[:, bend < 0.01, :3], axis=(0, 2)).max(initial=0)
        rate = np.sqrt(gives[-1] / (static[-1] ** 2 @ self.limbs.masses))
        rate = min(rate, 2 * np.pi * tuning.FASTEST_LIMB / self.pace)
        return rate, shapes * rate * np.sqrt(max(LOCALITY * elsewhere, gives[-1]))


def spectrum_basis(spectrum: VoxelSpectrum, fps: float, mass: float) -> Basis:
    """The paper's: the spectrum's own shapes. They are global, so distant branches move in step.

    The tree's `mass`, kg, is spread evenly over its voxels.
    """
    shapes = np.r_[spectrum.coefficients.real, spectrum.coefficients.imag]
    sizes = np.sqrt(mass * (shapes**2).sum(axis=2).mean(axis=1)) + 1e-30
    frequencies = np.tile(spectrum.cycles * fps / spectrum.loop_frames, 2)
    return Basis(frequencies, (shapes / sizes[:, None, None]).astype(np.float32))


class ModalResponse:
    """The modal response to a force on one voxel."""

    def __init__(self, basis: Basis, voxel: int) -> None:
        gives = (basis.shapes[:, voxel].astype(float) ** 2).sum(axis=1) / basis.frequencies**2
        moved = gives >= FAINTEST_MODE * gives.max()
        frequencies = basis.frequencies[moved]
        self.shapes = np.ascontiguousarray(basis.shapes[moved])
        self.rates = 2 * np.pi * frequencies  # (R,) rad/s
        self.dampings = np.where(frequencies < 0.99 * tuning.BUZZ, tuning.DRAG_DAMPING, 0.9)
        self.at_point = self.shapes[:, voxel].astype(float)  # (R, 3)
        self.peaks = np.abs(self.shapes).max(axis=(1, 2))
        self.amounts, self.speeds = np.zeros((2, len(self.rates)))
        # A point that is held bends the tree in only three ways, which are quicker to sum.
        self._bends = np.linalg.qr(self.at_point / self.rates[:, None] ** 2)[0]  # (R, 3)
        self._bent = np.einsum("rb,rni->bni", self._bends.astype(np.float32), self.shapes)
        self._is_held = False

    def balance(self, force: Array) -> Array:
        """(R,) the amounts at which the modes hold a force, N."""
        return self.at_point @ force / self.rates**2

    def hold(self, offset: Array, view: Array | None = None) -> None:
        """Hold the point this far from rest, m. Along a unit `view` it goes where is easiest."""
        across = np.eye(3) if view is None else np.eye(3) - np.outer(view, view)
        compliance = across @ self.at_point.T @ (self.at_point / self.rates[:, None] ** 2) @ across
        gives, directions = np.linalg.eigh(compliance)
        gives, directions = (part[..., gives > 1e-9 * gives[-1]] for part in (gives, directions))
        per_metre = self.at_point @ directions / gives / self.rates[:, None] ** 2
        # Where the point hardly gives, as up a trunk, following would fling the rest about.
        leverage = np.linalg.norm(self.peaks[:, None] * per_metre, axis=0)
        shares = np.minimum(GREATEST_LEVERAGE / leverage, 1) ** 2
        self.amounts = per_metre @ (offset @ directions * shares)
        self.speeds, self._is_held = np.zeros_like(self.amounts), True

    def step(self, dt: float, force: Array | None = None) -> None:
        """Advance by `dt` s, under a steady force, N."""
        rest = 0.0 if force is None else self.balance(force)
        poles = self.rates * (-self.dampings + 1j * np.sqrt(1 - self.dampings**2))
        away = self.amounts - rest
        phasors = (away - 1j * (self.speeds - poles.real * away) / poles.imag) * np.exp(poles * dt)
        self.amounts, self.speeds = rest + phasors.real, (poles * phasors).real
        self._is_held = False

    def energy(self) -> float:
        """J."""
        return float(0.5 * (self.speeds**2 + (self.rates * self.amounts) ** 2).sum())

    def offsets(self) -> Array:
        """(n, 3) of the voxels, m."""
        amounts, shapes = (
            (self.amounts @ self._bends, self._bent)
            if self._is_held
            else (self.amounts, self.shapes)
        )
        return np.einsum("r,rni->ni", amounts.astype(np.float32), shapes)


def condense(amounts: Array, shapes: Array, most: int = 8) -> tuple[Array, Array]:
    """A recording of (T, R) amounts as (T, r) weights within ±1, of a few (r, n, 3) shapes."""
    flat = shapes.reshape(len(shapes), -1).astype(float)
    overlaps, axes = eigh(flat @ flat.T)
    mixes, sizes, _ = svd(amounts @ axes * np.sqrt(overlaps.clip(0)), full_matrices=False)
    weights = mixes[:, : min(most, (sizes**2 > 1e-7 * sizes[0] ** 2).sum())]
    peaks = np.abs(weights).max(axis=0)
    return weights / peaks, np.tensordot((weights * peaks).T @ amounts, shapes, 1)
