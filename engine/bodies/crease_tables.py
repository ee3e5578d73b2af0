"""The shapes of an avatar's parts, and the edges of its skin, which its creases need."""

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import cKDTree

from ..mpm import skin_state
from ..mpm.creases import HALO
from ..shot import Array
from .filling import Filling
from .meshes import Mesh
from .prepared import Prepared
from .rows import Starts, Tables, table

THINNEST_CREASE = 0.012  # of the body's size, as a part's radius
BLUR = 0.8  # spacings, which takes the lattice's steps out of a distance
FEWEST_SHARED = 8  # samples, for two parts to have a ring
LONG = 1.5  # radii, between the middles of two lengths of a limb


def part_axis(points: Array, radius: float) -> tuple[Array, Array]:
    """The start and the span of a segment along its longest way, a radius from each end, m."""
    middle = points.mean(axis=0)
    way = np.linalg.eigh((points - middle).T @ (points - middle))[1][:, -1]
    low, high = np.percentile((points - middle) @ way, [1, 99])
    half = max(0.5 * (high - low) - radius, 0)
    return middle + (0.5 * (low + high) - half) * way, 2 * half * way


def signed_distances(filling: Filling, margin: int) -> tuple[Array, Array]:
    """On a lattice around it, m, and that lattice's (3,) origin, m."""
    filled, corner = filling.lattice(margin)
    depths = np.zeros(filled.shape)
    depths[tuple((filling.indices - corner).T)] = filling.volumes / filling.spacing**3 - 0.5
    # Each of the outermost particles knows how deep it is, which is finer than the lattice.
    apart, nearest = ndimage.distance_transform_edt(
        ~filled | ndimage.binary_erosion(filled), return_indices=True
    )
    distances = ndimage.gaussian_filter(
        np.where(filled, -apart, apart) - depths[tuple(nearest)], BLUR
    )
    return filling.spacing * distances, filling.origin + filling.spacing * corner


def shared_ring(points: Array, own: Array, parents: Array) -> tuple[Array, float]:
    """The centre and the radius of the skin on which two (N,) weights are about equal, m."""
    shared = (own * parents) ** 2
    if np.count_nonzero(shared > 1e-3) < FEWEST_SHARED:
        return np.zeros(3), 0.0
    centre = np.average(points, axis=0, weights=shared)
    return centre, np.sqrt(np.average(((points - centre) ** 2).sum(axis=1), weights=shared))


def is_limb(prepared: Prepared, fields: Array, part: int) -> bool:
    """Whether a part carries on from its parent, as a shin does. A thigh branches off instead."""
    assert prepared.solid
    parents, parent = prepared.rig.parents, prepared.rig.parents[part]
    sizes = (
        np.bincount(prepared.solid.skin_parts, minlength=len(parents)) @ prepared.rig.hangs_from()
    )
    middles = fields["axis_start"] + 0.5 * fields["axis_span"]
    is_long = (
        np.linalg.norm(middles[part] - middles[parent])
        > LONG * fields["radius"][[part, parent]].max()
    )
    return bool(parent >= 0 and is_long and sizes[part] > 0.6 * sizes[parents == parent].sum())


def field_rows(prepared: Prepared, starts: Starts) -> Tables:
    solid, rig, skin = prepared.solid, prepared.rig, prepared.sample_skin
    rows, pieces = table(skin_state.Field, len(rig.bones), axis_start=rig.joints), [np.zeros(0)]
    if not (prepared.body.bulges and solid and solid.anatomy and skin):
        return {"fields": rows}
    for part, radius in enumerate(solid.anatomy.part_radii):
        filling = solid.filling.take((solid.skin_parts == part) & solid.tissues.is_flesh)
        if not len(filling.indices):
            continue
        row = rows[part]
        row["axis_start"], row["axis_span"] = part_axis(filling.positions, radius)
        if radius >= THINNEST_CREASE * prepared.size:
            distances, row["origin"] = signed_distances(
                filling, int(0.5 * HALO * radius / filling.spacing) + 2
            )
            row["first"], row["shape"] = (
                starts["distances"] + sum(map(len, pieces)),
                distances.shape,
            )
            row["spacing"], row["radius"] = filling.spacing, radius
            pieces.append(distances.ravel())
        if row["radius"] and solid.anatomy.ends.starts[part] > 0 and is_limb(prepared, rows, part):
            own, parents = (
                (skin.weights * (rig.bone_parts[skin.bones] == each)).sum(axis=1)
                for each in (part, rig.parents[part])
            )
            row["ring_centre"], row["ring_radius"] = shared_ring(skin.positions, own, parents)
    return {"fields": rows, "distances": np.concatenate(pieces)}


def membrane_rows(mesh: Mesh, gives: Array, reaches: Array, starts: Starts) -> Tables:
    """A move dies away over each vertex's reach, m."""
    ends = (mesh.triangles.ravel(), np.roll(mesh.triangles, 1, axis=1).ravel())
    graph = sparse.csr_matrix((np.ones(len(ends[0])), ends), shape=(len(gives),) * 2)
    graph = (graph + graph.T).tocsr()
    counts = np.diff(graph.indptr)
    twins, (used,) = np.arange(len(gives)), np.nonzero(counts)
    twins[counts == 0] = used[cKDTree(mesh.vertices[used]).query(mesh.vertices[counts == 0])[1]]
    membranes = table(
        skin_state.Membrane,
        len(gives),
        twin=twins + starts["vertices"],
        first_edge=graph.indptr[:-1] + starts["edges"],
        end_edge=graph.indptr[1:] + starts["edges"],
        give=gives,
        pull=gives / counts.clip(1) / (1 + mesh.vertex_areas() / (2 * reaches) ** 2),
    )
    return {"membranes": membranes, "edges": graph.indices + starts["vertices"]}
