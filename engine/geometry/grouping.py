"""Sum, average and choose among rows that share a key. Needs only numpy."""

import math
from typing import Any

import numpy as np

from ..shot import Array


def group_rows(keys: Array) -> Array:
    """Number the distinct rows of an integer array, in sorted order, and give each row's number."""
    columns = [column - column.min(initial=0) for column in np.ascontiguousarray(keys.T, np.int64)]
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    if math.prod(sizes) < 2**62:  # one key sorts several times as fast
        return np.unique(np.ravel_multi_index(columns, sizes), return_inverse=True)[1]
    order = np.lexsort(columns[::-1])
    starts_group = np.r_[False, (np.diff(keys[order], axis=0) != 0).any(axis=1)]
    groups = np.empty(len(keys), np.int64)
    groups[order] = np.cumsum(starts_group)
    return groups


def group_sums(groups: Array, values: Array, count: int = 0) -> Array:
    """(groups, ...) sums of the rows of `values`."""
    columns = values.reshape(len(values), -1).T
    sums = np.stack([np.bincount(groups, column, count) for column in columns], axis=1)
    return sums.reshape(-1, *values.shape[1:])


def group_best(groups: Array, scores: Array) -> Array:
    """The row with the highest score in each group, or the last of those that tie."""
    highest, scores = np.full(groups.max(initial=-1) + 1, -np.inf), scores.astype(float)
    np.maximum.at(highest, groups, scores)
    (rows,) = np.nonzero(~(scores < highest[groups]))
    best = np.zeros(len(highest), np.int64)
    np.maximum.at(best, groups[rows], rows)
    return best


def next_in_group(groups: Array) -> Array:
    """For each row, the next of the same group, and for the last the first."""
    order = np.argsort(groups, kind="stable")
    following = np.arange(1, len(order) + 1)
    ends = np.nonzero(np.diff(groups[order], append=-1))[0]
    following[ends] = np.r_[0, ends[:-1] + 1]
    rings = np.empty(len(order), np.int32)
    rings[order] = order[following]
    return rings


def group_heaviest(
    groups: Array, labels: Array, weights: Array, shape: tuple[int, int], otherwise: int = 0
) -> tuple[Array, Array]:
    """Of that `shape`: each group's heaviest labels, and their weights, which sum to 1.

    Spare places repeat the heaviest label, and a group with no rows has only `otherwise`.
    """
    order = np.lexsort((-weights, groups))
    groups, labels, weights = groups[order], labels[order], weights[order]
    ranks = np.arange(len(groups)) - np.searchsorted(groups, groups)
    heavy = ranks < shape[1]
    chosen, shares = np.full(shape, otherwise, np.int32), np.zeros(shape, weights.dtype)
    shares[:, 0] = 1
    chosen[groups[ranks == 0]] = labels[ranks == 0, None]
    chosen[groups[heavy], ranks[heavy]] = labels[heavy]
    shares[groups[heavy], ranks[heavy]] = weights[heavy]
    return chosen, shares / shares.sum(axis=1, keepdims=True)


def nearest_shares(tree: Any, points: Array, count: int) -> tuple[Array, Array]:
    """(N, count) the nearest points of a k-d tree, and weights for them that sum to 1.

    A weight fades to nothing just as its point leaves the nearest, so there are no seams.
    """
    distances, near = tree.query(points, np.minimum(np.arange(1, count + 2), tree.n))
    weights = (1 - (distances[:, :-1] / (distances[:, -1:] + 1e-30)) ** 2) ** 2 + 1e-9
    return near[:, :-1], weights / weights.sum(axis=1, keepdims=True)


def group_means(groups: Array, values: Array, count: int = 0) -> Array:
    """(groups, 3) means of the rows of (N, 3) `values`."""
    return group_sums(groups, values, count) / np.bincount(groups, minlength=count).clip(1)[:, None]
