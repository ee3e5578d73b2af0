"""The shapes of an avatar's links, and the edges of its skin, which its creases need."""

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import cKDTree

from ..bodies.avatar import Avatar
from ..geometry.filling import Filling
from ..geometry.meshes import Mesh
from ..runtime.arrays import Starts, Tables, table
from ..shot import Array
from .arrays import Membrane
from .creases import HALO

THINNEST_CREASE = 0.012  # of the body's size, as a link's radius
BLUR = 0.8  # spacings, which takes the lattice's steps out of a distance
FEWEST_SHARED = 8  # samples, for two links to have a ring
BRANCH = 1.3  # times the volume of any other that hangs from its parent
LONG = 1.5  # radii, between the middles of two lengths of a limb


def link_axis(points: Array, radius: float) -> tuple[Array, Array]:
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
    is_off_rim = ~filled | ndimage.binary_erosion(filled)
    apart, nearest = ndimage.distance_transform_edt(is_off_rim, return_indices=True)
    stepped = np.where(filled, -apart, apart) - depths[tuple(nearest)]
    distances = ndimage.gaussian_filter(stepped, BLUR)
    return filling.spacing * distances, filling.origin + filling.spacing * corner


def shared_ring(points: Array, own: Array, parents: Array) -> tuple[Array, float]:
    """The centre and the radius of the skin on which two (N,) weights are about equal, m."""
    shared = (own * parents) ** 2
    if np.count_nonzero(shared > 1e-3) < FEWEST_SHARED:
        return np.zeros(3), 0.0
    centre = np.average(points, axis=0, weights=shared)
    return centre, np.sqrt(np.average(((points - centre) ** 2).sum(axis=1), weights=shared))


def add_rings(prepared: Avatar, fields: Array, starts: Starts) -> None:
    """To each link that carries a limb on, as a shin does. A thigh branches off instead."""
    rig, skin = prepared.rig, prepared.sample_skin
    below, weights = rig.hangs_from(), np.zeros((len(skin.positions), len(fields)))
    np.add.at(weights, (np.arange(len(weights))[:, None], rig.bone_links[skin.bones]), skin.weights)
    # A twist bone beside it may have the skin, in place of its parent.
    partners = ((weights**2).T @ weights**2 * ~below).argmax(axis=0)
    sizes = np.bincount(prepared.skin_links, minlength=len(below)) @ below
    is_leaf = below.sum(axis=0) == 1
    middles, radii = fields["axis_start"] + 0.5 * fields["axis_span"], fields["radius"]
    for link, partner in list(enumerate(partners))[1:]:
        is_rival = (rig.parents == rig.parents[link]) & (np.arange(len(below)) != link)
        is_rival &= ~(is_leaf & (np.arange(len(below)) == partner))
        length = np.linalg.norm(middles[link] - middles[partner])
        is_long = length > LONG * radii[[link, partner]].max()
        is_fleshy = radii[[link, partner]].all() and prepared.anatomy.ends.starts[link] > 0
        if is_fleshy and is_long and sizes[link] > sizes[is_rival].max(initial=0) * BRANCH:
            ring = shared_ring(skin.positions, weights[:, link], weights[:, partner])
            fields["ring_centre"][link], fields["ring_radius"][link] = ring
            fields["ring_link"][link] = partner + starts["links"]


def add_fields(prepared: Avatar, rows: Array, starts: Starts) -> Array:
    """Fill those in, and return their distances, m."""
    solid, pieces = prepared.solid, [np.zeros(0)]
    for link, radius in enumerate(prepared.anatomy.link_radii):
        filling = solid.filling.take((prepared.skin_links == link) & solid.tissues.is_flesh)
        if not len(filling.indices):
            continue
        row = rows[link]
        row["axis_start"], row["axis_span"] = link_axis(filling.positions, radius)
        if radius >= THINNEST_CREASE * prepared.size:
            margin = int(0.5 * HALO * radius / filling.spacing) + 2
            distances, row["origin"] = signed_distances(filling, margin)
            row["first"] = starts["distances"] + sum(map(len, pieces))
            row["shape"] = distances.shape
            row["spacing"], row["radius"] = filling.spacing, radius
            pieces.append(distances.ravel())
    add_rings(prepared, rows, starts)
    return np.concatenate(pieces)


def membrane_rows(mesh: Mesh, gives: Array, reaches: Array, starts: Starts) -> Tables:
    """A move dies away over each vertex's reach, m."""
    ends = (mesh.triangles.ravel(), np.roll(mesh.triangles, 1, axis=1).ravel())
    graph = sparse.csr_matrix((np.ones(len(ends[0])), ends), shape=(len(gives),) * 2)
    graph = (graph + graph.T).tocsr()
    counts = np.diff(graph.indptr)
    twins, (used,) = np.arange(len(gives)), np.nonzero(counts)
    twins[counts == 0] = used[cKDTree(mesh.vertices[used]).query(mesh.vertices[counts == 0])[1]]
    membranes = table(
        Membrane,
        len(gives),
        twin=twins + starts["vertices"],
        first_edge=graph.indptr[:-1] + starts["edges"],
        end_edge=graph.indptr[1:] + starts["edges"],
        give=gives,
        pull=gives / counts.clip(1) / (1 + mesh.vertex_areas() / (2 * reaches) ** 2),
    )
    return {"membranes": membranes, "edges": graph.indices + starts["vertices"]}
