"""The skin weights that best give a set of poses, from the bones' motions in them."""

import numpy as np
from scipy import sparse

from ..geometry.grouping import group_heaviest, group_rows
from ..geometry.products import product
from ..runtime.cores import array_threads
from ..shot import Array
from .skin import INFLUENCES, Skin, homogeneous

CANDIDATES = 8  # the bones that would each carry a vertex best by themselves
# The cost of a bone, as a share of its own miss. It spreads weights smoothly, and over near bones.
RIDGE = 0.02
BLOCK = 640  # vertices at a time, whose candidates stay in a core's cache
REACH = 0.01  # of the height: an edge this short ties its ends as much as their fit holds them
ROUNDS, STEP = 30, 0.8  # whole steps would swap the weights of neighbours for ever
# Of a weight. Each is whole in 16 bits, and large enough that Blender's exporter keeps it.
STEPS = 65535 // 15
SAME_PLACE = 1e-6  # of the height


def rigid_misses(points: Array, offsets: Array, motions: Array) -> Array:
    """(V, bones) squared, less each vertex's own constant. `motions` is (bones, 4, 3 poses)."""
    squares = (motions @ motions.swapaxes(1, 2)).reshape(len(motions), -1)
    pairs = (points[:, :, None] * points[:, None]).reshape(len(points), -1)
    rows = product(offsets, motions.swapaxes(0, 1).reshape(-1, motions.shape[2]).T)
    along = np.einsum("vib,vi->vb", rows.reshape(len(points), 4, -1), points)
    return product(pairs, squares.T) - 2 * along


def on_simplex(costs: Array) -> tuple[Array, Array]:
    """(V, INFLUENCES) columns, and weights w for them that make wᵀ costs w small."""
    rows = np.arange(len(costs))[:, None]
    kept = np.broadcast_to(np.arange(costs.shape[1]), costs.shape[:2])
    while True:
        weights = np.linalg.solve(costs, np.ones((*kept.shape, 1)))[..., 0]
        if kept.shape[1] <= INFLUENCES:
            break
        best = np.argsort(-weights, axis=1)[:, : max(kept.shape[1] - 2, INFLUENCES)]
        kept, costs = kept[rows, best], costs[rows[..., None], best[..., None], best[:, None]]
    free = np.ones(weights.shape, bool)
    while len(wrong := np.flatnonzero((weights < 0).any(axis=1))):
        free[wrong, weights[wrong].argmin(axis=1)] = False
        own = free[wrong]
        held = np.where(own[..., None] & own[:, None], costs[wrong], np.eye(own.shape[1]))
        weights[wrong] = np.linalg.solve(held, own[..., None].astype(float))[..., 0]
    padding = ((0, 0), (0, INFLUENCES - kept.shape[1]))
    return np.pad(kept, padding), np.pad(weights / weights.sum(axis=1, keepdims=True), padding)


def fit_weights(rest: Array, offsets: Array, motions: Array) -> Skin:
    """For (V, poses, 3) offsets, and (bones, 4, poses, 3) motions."""
    count, shape = len(motions), (len(rest), INFLUENCES)
    skin = Skin(np.zeros(shape, np.int32), np.zeros(shape, np.float32), count)
    motions = motions.reshape(count, 4, -1).astype(np.float32)

    def fit(block: slice) -> None:
        points = homogeneous(rest[block])
        moved = offsets[block].reshape(len(points), -1)
        near = np.argsort(rigid_misses(points, moved, motions), axis=1)[:, :CANDIDATES]
        left = (points[:, None, None] @ motions[near])[:, :, 0] - moved[:, None]
        costs = (left @ left.swapaxes(1, 2)).astype(float)
        costs += np.eye(near.shape[1]) * (RIDGE * costs + 1e-14)
        columns, skin.weights[block] = on_simplex(costs)
        skin.bones[block] = np.take_along_axis(near, columns, axis=1)

    with array_threads() as threads:
        list(threads.map(fit, [slice(n, n + BLOCK) for n in range(0, len(rest), BLOCK)]))
    return skin


def smoothed(skin: Skin, rest: Array, edges: Array) -> Skin:
    """Along (E, 2) edges. A jump in the weights that a limb hides would crumple a thin twig.

    Vertices in one place get the same weights, so no seam opens. Bones with none are dropped.
    """
    places = group_rows(np.round(rest / SAME_PLACE).astype(np.int64))
    firsts = np.unique(places, return_index=True)[1]
    first, second = places[edges[places[edges[:, 0]] != places[edges[:, 1]]]].T
    lengths = np.linalg.norm(rest[firsts[first]] - rest[firsts[second]], axis=1)
    ties = sparse.csr_matrix(((REACH / lengths) ** 2, (first, second)), (len(firsts),) * 2)
    ties = ties + ties.T
    own = skin[firsts]
    table = fitted = own.table()
    shares = sparse.diags(1 / (1 + ties @ np.ones(len(firsts))))
    # What stands still, such as the foot of the trunk, stays wholly on the root.
    is_free = sparse.diags(1.0 * (own.weights * (own.bones > 0)).sum(axis=1).round(3).astype(bool))
    for _ in range(ROUNDS):
        table = table + STEP * is_free @ (shares @ (fitted + ties @ table) - table)
    table = table.tocoo()
    bones, weights = group_heaviest(table.row, table.col, table.data, own.bones.shape)
    steps = np.diff(np.round(STEPS * weights.cumsum(axis=1)), axis=1, prepend=0)
    bones = np.where(steps > 0, bones, 0)
    used = np.union1d(0, bones)
    return Skin(np.searchsorted(used, bones), (steps / STEPS).astype(np.float32), len(used))[places]
