"""Bend a branch graph far, without making it longer.

A motion is kept as each node's turn. The nodes are then placed so that every link between two of
them has turned with its ends, as in rotation-strain coordinates.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation

from ..geometry.vectors import unit
from ..shot import Array
from .beams import PINNED, Frame
from .branches import Branches
from .drag import Drag
from .rigging import TreeRig, carried

TOUCH = 2.0  # of the thinnest wood's hold, between nodes that only touch
STEPS = 16  # toward the balance of drag and stiffness
LONGEST_STEP = 0.3  # rad


@dataclass
class Pose:
    turns: Array  # (J, 3) rotation vectors from rest, rad
    positions: Array  # (J, 3) m
    spans: Array  # (E, 3) of the links, m


class Skeleton:
    def __init__(self, branches: Branches) -> None:
        self.branches, count = branches, len(branches.parents)
        self.ends = ends = np.nonzero(branches.parents >= 0)[0]
        self.links = links = np.r_[np.c_[branches.parents[ends], ends], branches.touching]
        self.spans = np.diff(branches.positions[links], axis=1)[:, 0]
        self.free = (branches.parents >= 0) & (branches.pins < PINNED)
        lengths = np.linalg.norm(self.spans, axis=1)
        holds = np.r_[branches.radii[ends], [TOUCH * branches.radii.min()] * len(branches.touching)]
        holds /= np.maximum(lengths, 0.3 * lengths.mean())
        entries = np.tile((-1.0, 1.0), len(links)), links.ravel(), 2 * np.arange(len(links) + 1)
        differences = sparse.csr_matrix(entries, (len(links), count))[:, self.free]
        self._gather = differences.T @ sparse.diags(holds)
        self._solve = splu((self._gather @ differences).tocsc()).solve
        bears = sparse.csc_matrix((np.ones(len(ends)), links[: len(ends)].T), (count, count))
        self._own = sparse.identity(count, format="csc") - bears
        self._subtree_sums = splu(self._own, "NATURAL").solve

    def _shifts(self, changes: Array) -> Array:
        """(C, J, 3) of the nodes that best give (C, E, 3) real or complex changes of the links."""
        columns = np.ascontiguousarray(changes.transpose(1, 0, 2)).reshape(len(self.links), -1)
        solved = np.ascontiguousarray(self._solve(self._gather @ columns.view(float)))
        shifts = np.zeros((len(self.free), columns.shape[1]), changes.dtype)
        shifts[self.free] = solved.view(changes.dtype)
        return shifts.reshape(len(shifts), -1, 3).transpose(1, 0, 2)

    def _of_links(self, turns: Array) -> Array:
        return 0.5 * (turns[..., self.links[:, 0], :] + turns[..., self.links[:, 1], :])

    def pose(self, turns: Array) -> Pose:
        spans = Rotation.from_rotvec(self._of_links(turns)).apply(self.spans)
        shifts = self._shifts((spans - self.spans)[None])[0]
        return Pose(turns, self.branches.positions + shifts, spans)

    def motions(self, turns: Array, about: Pose | None = None) -> Array:
        """(C, J, 6) for small (C, J, 3) turns about a pose, or else about rest."""
        spans = about.spans if about else self.spans
        return np.concatenate([self._shifts(np.cross(self._of_links(turns), spans)), turns], axis=2)

    def _give(self, frame: Frame, drag: Drag, pose: Pose) -> Array:
        """(J, 3) turns of the wood under the moments that the drag has in this pose."""
        ends, places = self.ends, pose.positions
        grain = np.tile((0.0, 0.0, 1.0), (len(places), 1))
        grain[ends] = unit(pose.spans[: len(ends)] + np.array([0, 0, 1e-12]))
        forces = drag.steady(grain)
        sums = self._subtree_sums(np.c_[forces, np.cross(places, forces)])
        middles = 0.5 * (places + places[self.branches.parents])
        moments = self._own @ (sums[:, 3:] - np.cross(middles, sums[:, :3]))
        load = np.c_[0 * moments, moments].ravel()[frame.free]
        return frame.on_nodes(frame.static.solve(load))[:, 3:]

    def lean(self, frame: Frame, drag: Drag, softness: float) -> tuple[Array, Array]:
        """(J, 3) turns at which the wood holds the drag, and (J,) their share of a linear answer.

        A limb that has swung down the wind shows it less, and on a shorter lever.
        """
        turns = np.zeros((len(self.free), 3))
        wanted = softness * self._give(frame, drag, self.pose(turns))
        linear = np.linalg.norm(wanted, axis=1, keepdims=True)
        for _ in range(STEPS):
            step = (wanted - turns) / (1 + linear)  # or a limp twig would overshoot
            sizes = np.linalg.norm(step, axis=1, keepdims=True)
            turns = turns + step / np.maximum(sizes / LONGEST_STEP, 1)
            if sizes.max() <= 0.005 * linear.max() / (1 + linear.max()):
                break
            wanted = softness * self._give(frame, drag, self.pose(turns))
        shares = (np.linalg.norm(turns, axis=1) + 0.05) / (linear[:, 0] + 0.05)
        return turns, np.minimum(shares, 1)


def voxel_motion(
    rig: TreeRig, pose: Pose, motions: Array, chosen: Array | slice = slice(None)
) -> tuple[Array, Array]:
    """The voxels' (n, 3) lean in a pose, and (C, n, 3) offsets for (C, J, 6) motions about it."""
    weights, places = rig.weights[chosen], rig.voxels.positions[chosen]
    changes = Rotation.from_rotvec(pose.turns).as_matrix() - np.eye(3)
    rest = rig.branches.positions
    at_origin = pose.positions - rest - np.einsum("jab,jb->ja", changes, rest)
    blended = (weights @ changes.reshape(-1, 9)).reshape(-1, 3, 3)
    lean = weights @ at_origin + np.einsum("nab,nb->na", blended, places)
    return lean, carried(weights, pose.positions, places + lean, motions.astype(np.complex64))


def node_maps(rest: Array, pose: Pose, motions: Array) -> Array:
    """(1 + 2 C, J, 4, 3) for the pose, then the cosine and sine of (C, J, 6) motions about it.

    A node's map is its own offset, m, and how that changes along each axis from its `rest`.
    """
    axes = Rotation.from_rotvec(pose.turns).as_matrix().swapaxes(1, 2)
    waves = np.stack([motions.real, -motions.imag], axis=1, dtype=np.float32)
    waves = waves.reshape(-1, len(rest), 2, 3)
    maps = np.empty((1 + len(waves), len(rest), 4, 3), np.float32)
    maps[0, :, 0], maps[0, :, 1:] = pose.positions - rest, axes - np.eye(3)
    maps[1:, :, 0], maps[1:, :, 1:] = waves[:, :, 0], np.cross(waves[:, :, 1:], axes.astype("f4"))
    return maps
