"""What an avatar's skin needs to keep its volume."""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ..bodies.avatar import Avatar
from ..bodies.prepared import Prepared
from ..flesh.armour import ONE_BONE
from ..geometry.grouping import group_best, group_rows, group_sums, nearest_shares
from ..geometry.meshes import Mesh
from ..runtime.arrays import Starts, Tables, table
from ..shot import Array
from .arrays import ZONES_PER_VERTEX, Swelling, Zone, ZoneTie
from .crease_tables import membrane_rows

ZONES = 300  # about; each is a cube's share of the skin
# Of a limb's radius
LIP = 0.35  # how far skin follows its neighbours into a crease
SPREAD, RIM, RING = 1.1, 0.6, 0.9  # how far volume goes: over the skin, from a dent, along a limb
FURTHEST_TIE = 2.7  # times those
LEAST_FREE = 0.03  # of the skin that volume spreads over
PLATE_SHARE = 1e-3  # of its area, that armour counts for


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
    links = prepared.rig.bone_links[skin.bones]
    starts, spans = fields["axis_start"][links], fields["axis_span"][links]
    along = ((skin.positions[:, None] - starts) * spans).sum(axis=2)
    along /= (spans**2).sum(axis=2) + 1e-12
    return np.einsum("vk,vki->vi", skin.weights, starts + along.clip(0, 1)[..., None] * spans)


def reproducing_slopes(shares: Array, levers: Array) -> Array:
    """Moving least squares: with plain (N, K) shares, an even slope would show as terraces."""
    shares, levers = shares.astype(np.float32), levers.astype(np.float32)
    middles = shares[:, None] @ levers
    levers = levers - middles
    spreads = (levers * shares[..., None]).swapaxes(1, 2) @ levers
    spreads += np.eye(3) * (0.02 * np.trace(spreads, axis1=1, axis2=2) + 1e-8)[:, None, None]
    return shares * (1 - levers @ np.linalg.solve(spreads, middles.swapaxes(1, 2)))[..., 0]


def tie_rows(zones: Array, places: Array, areas: Array, width: float, starts: Starts) -> Array:
    """`places` are (Z, 6): on the skin, and on the axis, which tells one thigh from the other."""
    radii = np.maximum(zones["radius"], width)
    radii = 0.5 * (radii[:, None] + radii)
    on_skin, on_axis = (
        (each**2).sum(axis=1)[:, None] + (each**2).sum(axis=1) - 2 * each @ each.T
        for each in (places[:, :3], places[:, 3:])
    )
    apart = 0.8 * on_skin + 0.4 * on_axis
    wide, close, rings = (
        (np.exp(-0.5 * squares / (reach * radii) ** 2) - np.exp(-0.5 * FURTHEST_TIE**2)).clip(0)
        for squares, reach in ((apart, SPREAD), (apart, RIM), (on_axis, RING))
    )
    rings *= areas[:, None]
    rings /= rings.sum(axis=0)
    firsts, seconds = np.nonzero(wide + rings)
    counts = np.bincount(firsts, minlength=len(zones))
    zones["end_tie"] = starts["zone_ties"] + np.cumsum(counts)
    zones["first_tie"] = zones["end_tie"] - counts
    zones["least_areas"] = LEAST_FREE * np.c_[wide @ areas, close @ areas]
    return table(
        ZoneTie,
        len(firsts),
        zone=seconds + starts["zones"],
        nearness=np.c_[wide[firsts, seconds], close[firsts, seconds]],
        ring_share=rings[firsts, seconds],
    )


def led_by_flesh(triangles: Array, gives: Array) -> Array:
    """Each from the corner with most of the (V,) gives, in whose zone its volume is counted.

    A long face that runs from an elbow to a paw would else be counted where nothing can rise.
    """
    firsts = gives[triangles].argmax(axis=1)
    return np.take_along_axis(triangles, (firsts[:, None] + np.arange(3)) % 3, axis=1)


def bulge_rows(prepared: Avatar, fields: Array, starts: Starts) -> Tables:
    rows, solid, positions = {}, prepared.solid, prepared.skin.positions
    centres, areas = axis_points(prepared, fields), prepared.mesh.vertex_areas()
    places, gives = np.c_[positions, centres], solid.tissues.vertex_gives
    (used,) = np.nonzero(areas)
    width = np.sqrt(areas.sum() / ZONES)
    # Strands and scattered pieces fill many more cubes than their area would.
    while (groups := group_rows((positions[used] // width).astype(np.int64))).max() > 3 * ZONES:
        width *= 1.3
    zone_areas = np.bincount(groups, areas[used])
    means = group_sums(groups, areas[used, None] * places[used]) / zone_areas[:, None]
    middles = used[group_best(groups, -np.linalg.norm(places[used] - means[groups], axis=1))]
    nearest, shares = nearest_shares(cKDTree(places[middles]), places, ZONES_PER_VERTEX)
    shares = reproducing_slopes(shares, positions[middles][nearest] - positions[:, None])
    reaches = np.zeros(len(middles))
    apart = np.linalg.norm(positions - positions[middles][nearest[:, 0]], axis=1)
    np.maximum.at(reaches, nearest[:, 0], apart)
    # A shield loses no volume, and must take no share of what the elbow beside it has lost.
    is_plate = solid.tissues.rigid_vertices & (prepared.skin.weights[:, 0] >= ONE_BONE)
    sharing = areas * np.where(is_plate, PLATE_SHARE, 1.0)
    zone_areas = np.bincount(groups, sharing[used])
    zones = table(
        Zone,
        len(middles),
        vertex=middles + starts["vertices"],
        reach=reaches,
        radius=np.maximum(
            prepared.anatomy.link_radii[prepared.rig.bone_links[prepared.skin.bones[middles, 0]]],
            solid.filling.spacing,
        ),
        give=np.bincount(groups, (sharing * gives)[used]) / zone_areas,
    )
    rows["zone_ties"] = tie_rows(zones, places[middles], zone_areas, 0.7 * width, starts)
    faces = led_by_flesh(prepared.mesh.triangles, zones["give"][nearest[:, 0]])
    rows["zones"], rows["skin_faces"] = zones, faces + starts["vertices"]
    radii = (zones["radius"][nearest] * shares.clip(0)).sum(axis=1)
    rows["swellings"] = table(
        Swelling,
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
    welded = Mesh(prepared.skin.parted(), prepared.mesh.triangles)
    return rows | membrane_rows(welded, folding, LIP * radii, starts)
