"""What an avatar's skin needs to crease and to bulge, as rows of the model."""

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import cKDTree

from ..grouping import group_best, group_rows, group_sums, nearest_shares
from ..mpm import state
from ..mpm.creases import HALO
from ..shot import Array
from .filling import Filling
from .meshes import Mesh
from .prepared import Prepared
from .rows import Starts, Tables, table

THINNEST_CREASE = 0.012  # of the body's size, as a part's radius
BLUR = 0.8  # spacings, which takes the lattice's steps out of a distance
FEWEST_SHARED = 8  # samples, for two parts to have a ring
ZONES = 300  # about; each is a cube's share of the skin
# Of a limb's radius
LONG = 1.5  # between the middles of two lengths of it
LIP = 0.35  # how far skin follows its neighbours into a crease
SPREAD, RIM, RING = 1.1, 0.6, 0.9  # how far volume goes: over the skin, from a dent, along a limb
FURTHEST_LINK = 2.7  # times those
LEAST_FREE = 0.03  # of the skin that volume spreads over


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
    rows, pieces = table(state.Field, len(rig.bones), axis_start=rig.joints), [np.zeros(0)]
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


def outward_at(surface: Mesh, points: Array, spacing: float) -> Array:
    """(N, 3) the mean of the skin's normals, within a few times that spacing."""
    low, sizes = surface.vertices.min(axis=0) - 3 * spacing, np.ptp(surface.vertices, axis=0)
    shape = np.ceil(sizes / spacing).astype(int) + 7
    nodes, shares = np.divmod((surface.vertices - low) / spacing, 1)
    steps = np.indices((2, 2, 2)).reshape(3, -1).T[:, None]
    corners = np.ravel_multi_index(tuple((nodes.astype(int) + steps).T), tuple(shape)).ravel()
    weights = np.where(steps, shares, 1 - shares).prod(axis=2).T
    normals = surface.vertex_normals()
    *sums, areas = (
        ndimage.map_coordinates(
            ndimage.gaussian_filter(
                np.bincount(corners, (weights * column[:, None]).ravel(), shape.prod()).reshape(
                    shape
                ),
                1.0,
            ),
            (points - low).T / spacing,
            order=1,
        )
        for column in (*normals.T, np.linalg.norm(normals, axis=1))
    )
    means = np.transpose(sums) / (areas[:, None] + 1e-30)
    return means / np.hypot(np.linalg.norm(means, axis=1), 0.2)[:, None]


def axis_points(prepared: Prepared, fields: Array) -> Array:
    """(V, 3) the middle of the limb beneath each vertex, m."""
    skin = prepared.skin
    own = fields[prepared.rig.bone_parts[skin.bones]]
    starts, spans = own["axis_start"], own["axis_span"]
    along = ((skin.positions[:, None] - starts) * spans).sum(axis=2) / (
        (spans**2).sum(axis=2) + 1e-12
    )
    return np.einsum("vk,vki->vi", skin.weights, starts + along.clip(0, 1)[..., None] * spans)


def reproducing_slopes(shares: Array, levers: Array) -> Array:
    """Moving least squares: with plain (N, K) shares, an even slope would show as terraces."""
    shares, levers = shares.astype(np.float32), levers.astype(np.float32)
    middles = shares[:, None] @ levers
    levers = levers - middles
    spreads = (levers * shares[..., None]).swapaxes(1, 2) @ levers
    spreads += np.eye(3) * (0.02 * np.trace(spreads, axis1=1, axis2=2) + 1e-8)[:, None, None]
    return shares * (1 - levers @ np.linalg.solve(spreads, middles.swapaxes(1, 2)))[..., 0]


def link_rows(zones: Array, places: Array, areas: Array, width: float, starts: Starts) -> Array:
    """`places` are (Z, 6): on the skin, and on the axis, which tells one thigh from the other."""
    radii = np.maximum(zones["radius"], width)
    radii = 0.5 * (radii[:, None] + radii)
    on_skin, on_axis = (
        (each**2).sum(axis=1)[:, None] + (each**2).sum(axis=1) - 2 * each @ each.T
        for each in (places[:, :3], places[:, 3:])
    )
    apart = 0.8 * on_skin + 0.4 * on_axis
    wide, close, rings = (
        (np.exp(-0.5 * squares / (reach * radii) ** 2) - np.exp(-0.5 * FURTHEST_LINK**2)).clip(0)
        for squares, reach in ((apart, SPREAD), (apart, RIM), (on_axis, RING))
    )
    rings *= areas[:, None]
    rings /= rings.sum(axis=0)
    firsts, seconds = np.nonzero(wide + rings)
    counts = np.bincount(firsts, minlength=len(zones))
    zones["end_link"] = starts["zone_links"] + np.cumsum(counts)
    zones["first_link"] = zones["end_link"] - counts
    zones["least_areas"] = LEAST_FREE * np.c_[wide @ areas, close @ areas]
    return table(
        state.ZoneLink,
        len(firsts),
        zone=seconds + starts["zones"],
        nearness=np.c_[wide[firsts, seconds], close[firsts, seconds]],
        ring_share=rings[firsts, seconds],
    )


def membrane_rows(mesh: Mesh, gives: Array, reaches: Array, starts: Starts) -> Tables:
    """A move dies away over each vertex's reach, m."""
    ends = (mesh.triangles.ravel(), np.roll(mesh.triangles, 1, axis=1).ravel())
    graph = sparse.csr_matrix((np.ones(len(ends[0])), ends), shape=(len(gives),) * 2)
    graph = (graph + graph.T).tocsr()
    counts = np.diff(graph.indptr)
    twins, (used,) = np.arange(len(gives)), np.nonzero(counts)
    twins[counts == 0] = used[cKDTree(mesh.vertices[used]).query(mesh.vertices[counts == 0])[1]]
    membranes = table(
        state.Membrane,
        len(gives),
        twin=twins + starts["vertices"],
        first_edge=graph.indptr[:-1] + starts["edges"],
        end_edge=graph.indptr[1:] + starts["edges"],
        give=gives,
        pull=gives / counts.clip(1) / (1 + mesh.vertex_areas() / (2 * reaches) ** 2),
    )
    return {"membranes": membranes, "edges": graph.indices + starts["vertices"]}


def bulge_rows(prepared: Prepared, starts: Starts) -> Tables:
    rows, solid, positions = field_rows(prepared, starts), prepared.solid, prepared.skin.positions
    if not (prepared.body.bulges and solid and solid.anatomy and prepared.sampling):
        count = len(positions) * bool(solid)
        return rows | {
            "swellings": table(state.Swelling, count),
            "membranes": table(state.Membrane, count, twin=-1),
        }
    centres, areas = axis_points(prepared, rows["fields"]), prepared.mesh.vertex_areas()
    places, gives = np.c_[positions, centres], solid.tissues.vertex_gives * solid.bulge_shares
    (used,) = np.nonzero(areas)
    width = np.sqrt(areas.sum() / ZONES)
    groups = group_rows(np.floor(positions[used] / width).astype(np.int64))
    zone_areas = np.bincount(groups, areas[used])
    means = group_sums(groups, areas[used, None] * places[used]) / zone_areas[:, None]
    middles = used[group_best(groups, -np.linalg.norm(places[used] - means[groups], axis=1))]
    nearest, shares = nearest_shares(cKDTree(places[middles]), places, state.ZONES_PER_VERTEX)
    shares = reproducing_slopes(shares, positions[middles][nearest] - positions[:, None])
    reaches = np.zeros(len(middles))
    np.maximum.at(
        reaches,
        nearest[:, 0],
        np.linalg.norm(positions - positions[middles][nearest[:, 0]], axis=1),
    )
    zones = table(
        state.Zone,
        len(middles),
        vertex=middles + starts["vertices"],
        reach=reaches,
        radius=np.maximum(
            solid.anatomy.part_radii[prepared.rig.bone_parts[prepared.skin.bones[middles, 0]]],
            solid.filling.spacing,
        ),
        give=np.bincount(groups, (areas * gives)[used]) / zone_areas,
    )
    rows["zone_links"] = link_rows(zones, places[middles], zone_areas, 0.7 * width, starts)
    rows["zones"], rows["skin_faces"] = zones, prepared.mesh.triangles + starts["vertices"]
    radii = (zones["radius"][nearest] * shares.clip(0)).sum(axis=1)
    rows["swellings"] = table(
        state.Swelling,
        len(positions),
        give=gives,
        radius=radii,
        outward=outward_at(
            prepared.sampling.mesh, positions, max(0.22 * width, solid.filling.spacing)
        ),
        centre=centres,
        zones=nearest + starts["zones"],
        zone_weights=shares,
    )
    folding = np.minimum(gives, 1 - solid.tissues.vertex_firmness)
    return rows | membrane_rows(prepared.mesh, folding, LIP * radii, starts)
