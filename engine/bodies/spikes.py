"""Tips and knife edges, which would slip between another body's samples.

So they get samples of their own, which look for the bodies that would otherwise do the looking.
"""

import numpy as np

from ..geometry import unit
from ..grouping import group_best, group_rows, group_sums
from ..shot import Array
from .meshes import Mesh
from .sampling import Sampling

# The angle that a tip's faces lack of a full turn, rad. A box's corner lacks a quarter.
TIP_IF_MOVING, TIP_IF_STILL = 1.4, 1.75
KNIFE = 1.0  # the length of the sum of an edge's unit normals: they are over 120° apart
MOST_TIPS, MOST_EDGE_SAMPLES = 300, 400  # more edge than that is the border of a floor


def sharp_points(mesh: Mesh, spacing: float, least_defect: float) -> tuple[Array, Array]:
    """(S, 2) the vertices that each lies between, and (S,) how far along it is."""
    starts, ends = mesh.triangles.ravel(), np.roll(mesh.triangles, -1, axis=1).ravel()
    sides = (mesh.vertices[ends] - mesh.vertices[starts]).reshape(-1, 3, 3)
    cosines = -(unit(sides) * np.roll(unit(sides), 1, axis=1)).sum(axis=2)
    defects = 2 * np.pi - np.bincount(starts, np.arccos(cosines.clip(-1, 1)).ravel())

    pairs = np.sort(np.c_[starts, ends], axis=1)
    edges = group_rows(pairs)
    pairs, is_open = pairs[group_best(edges, starts)], np.bincount(edges) == 1
    normals = group_sums(edges, np.repeat(unit(mesh.face_normals()), 3, axis=0))
    knives = pairs[is_open | (np.linalg.norm(normals, axis=1) < KNIFE)]
    lengths = np.linalg.norm(np.diff(mesh.vertices[knives], axis=1)[:, 0], axis=1)
    counts = np.ceil(lengths / spacing).astype(np.int64)
    counts *= counts.sum() <= MOST_EDGE_SAMPLES
    steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)

    tips = np.setdiff1d(starts, pairs[is_open])
    tips = tips[np.argsort(-defects[tips], kind="stable")[:MOST_TIPS]]
    tips = np.union1d(tips[defects[tips] > least_defect], knives[counts > 0])
    along = np.r_[np.zeros(len(tips)), (steps + 0.5) / np.repeat(counts, counts)]
    return np.r_[np.c_[tips, tips], np.repeat(knives, counts, axis=0)], along


def with_spikes(sampling: Sampling, mesh: Mesh, spacing: float, moves: bool) -> Sampling:
    pairs, along = sharp_points(mesh, spacing, TIP_IF_MOVING if moves else TIP_IF_STILL)
    faces, shares = pairs[:, [0, 1, 1]], np.c_[1 - along, along, 0 * along]
    points = np.einsum("sk,ski->si", shares, mesh.vertices[faces])
    return Sampling(
        np.r_[sampling.faces, faces],
        np.r_[sampling.shares, shares],
        Mesh(np.r_[sampling.mesh.vertices, points], sampling.mesh.triangles),
        np.r_[sampling.coarseness, 0 * along],
        sampling.vertex_count,
        spike_count=len(faces),
    )
