"""Fit a free field of offsets to a rig's nodes, so that what is joined stays joined."""

import numpy as np
from scipy import sparse

from ..shot import Array
from . import tuning
from .beams import PAINTED_STIFFENING, PINNED, assemble, cross_matrices, factorised, parting
from .branches import Branches
from .rigging import TreeRig

GIRTH = 0.02  # of the height: how far from a joint its bending is felt as stretch
TOUCH = 0.15  # of a joint's hold, between nodes that only touch


def stiffened(branches: Branches, motions: Array) -> Array:
    """(C, J, 6) motions in which painted wood bends less, and all beyond it follows."""
    gives = np.where(branches.pins < PINNED, PAINTED_STIFFENING**-branches.pins, 0)
    if (gives == 1).all():
        return motions
    lost = np.zeros_like(motions)
    for node, parent in enumerate(branches.parents):
        if parent >= 0:
            carry = np.eye(6)
            carry[3:, :3] = cross_matrices(np.diff(branches.positions[[parent, node]], axis=0))[0]
            own = motions[:, node] - motions[:, parent] @ carry
            lost[:, node] = lost[:, parent] @ carry + (1 - gives[node]) * own
    return motions - lost


def joint_stiffness(branches: Branches, height: float) -> sparse.csc_matrix:
    """Against any parting or bending between nodes, whatever their wood."""
    ends = np.nonzero(branches.parents >= 0)[0]
    pairs = np.r_[np.c_[branches.parents[ends], ends], branches.touching]
    spans = np.diff(branches.positions[pairs], axis=1)[:, 0]
    apart, bent = parting(spans), GIRTH * height * np.kron([0, -1, 0, 1], np.eye(3))
    holds = np.r_[np.ones(len(ends)), np.full(len(branches.touching), TOUCH)]
    holds /= (spans**2).sum(axis=1) + (GIRTH * height) ** 2
    blocks = holds[:, None, None] * (apart.swapaxes(1, 2) @ apart + bent.T @ bent)
    return assemble(blocks, pairs, len(branches.parents))


def fit_nodes(rig: TreeRig, voxels: Array, offsets: Array) -> Array:
    """(C, J, 6) motions that give some of the rig's voxels (C, V, 3) offsets."""
    branches, height = rig.branches, rig.stance.height
    count, held = len(branches.parents), rig.weights[voxels].tocoo()
    levers = cross_matrices(branches.positions[held.col] - rig.voxels.positions[voxels][held.row])
    # Each node answers for the voxels that it carries, as though it carried them alone.
    carry = np.concatenate([np.broadcast_to(np.eye(3), levers.shape), levers], axis=2)
    shares = held.data * count / held.data.sum()
    by_node = sparse.csr_matrix((shares, (held.col, np.arange(held.nnz))), (count, held.nnz))
    inertias = (by_node @ (carry.swapaxes(1, 2) @ carry).reshape(-1, 36)).reshape(-1, 6, 6)
    inertia = sparse.bsr_matrix((inertias, np.arange(count), np.arange(count + 1)))
    gather = sparse.csr_matrix((shares, (held.col, held.row)), (count, len(voxels)))
    places = rig.voxels.positions[voxels]
    wrenches = np.concatenate([offsets, np.cross(places, offsets)], axis=2)
    loads = np.array([gather @ wrench for wrench in wrenches])
    loads[..., 3:] -= np.cross(branches.positions, loads[..., :3])

    free = np.repeat(branches.parents >= 0, 6)
    joints, loads = joint_stiffness(branches, height), loads.reshape(len(loads), -1)[:, free].T
    matrix = (inertia + (tuning.FIT_REACH * height) ** 2 * joints).tocsc()[free][:, free]
    solve, motions = factorised(matrix).solve, np.zeros((len(offsets), 6 * count), complex)
    motions[:, free] = (solve(loads.real) + 1j * solve(loads.imag)).T
    return stiffened(branches, motions.reshape(-1, count, 6))
