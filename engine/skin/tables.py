"""Set a body's rendered skin up."""

from collections.abc import Callable
from functools import partial

import numpy as np
import warp as wp
from scipy.spatial import cKDTree

from ..bodies.avatar import Avatar
from ..bodies.fleshy import Fleshy
from ..bodies.prepared import Prepared
from ..flesh.arrays import PARTICLES_PER_CELL
from ..geometry.filling import thicknesses_behind
from ..geometry.grouping import group_rows, nearest_shares
from ..geometry.meshes import WIDEST_SEAM, Mesh, edge_bends, far_corners
from ..geometry.sampling import Sampling
from ..kinematics.skinning import Skin
from ..runtime.arrays import Starts, Tables, table
from ..shot import Array
from .arrays import Facet, Field, Membrane, Swelling, Vertex
from .bulge_tables import bulge_rows
from .crease_tables import add_fields

SEAT_ROOM = 1.3  # of the padding: how far a seat that pushes nothing back flattens flesh
STEEPEST_TAPER = 10.0
PARTICLES_PER_VERTEX = 8
PARTING = 3.0  # sample spacings that a pose puts between two points, for each unit of their marks


def face_tapers(mesh: Mesh) -> Array:
    """(N, 3) by the corner that is opposite each edge, 1/m. See `Facet`."""
    points, normals = mesh.vertices[mesh.triangles], mesh.face_normals()
    beyond = points.reshape(-1, 3)[far_corners(mesh)].reshape(-1, 3, 3) - points
    is_convex = np.einsum("nki,ni->nk", beyond, normals) < 0
    is_convex &= (mesh.across != np.arange(len(mesh.across))).reshape(-1, 3)
    slopes = is_convex * np.tan(edge_bends(mesh).reshape(-1, 3) / 2).clip(0, STEEPEST_TAPER)
    lengths = np.linalg.norm(np.roll(points, -1, axis=1) - points, axis=2)
    return np.roll(slopes * lengths / (2 * np.linalg.norm(normals, axis=1))[:, None], -1, axis=1)


def facet_rows(mesh: Mesh, sampling: Sampling, starts: Starts, device: wp.Device) -> Array:
    nearest = cKDTree(sampling.mesh.vertices).query(mesh.vertices[mesh.triangles].mean(axis=1))[1]
    samples = np.r_[nearest, : len(sampling.faces)]
    vertices = np.r_[mesh.triangles, sampling.faces]
    faces, tapers = group_rows(vertices), np.zeros(vertices.shape)
    tapers[faces[: len(mesh.triangles)]] = face_tapers(mesh)
    shares = np.r_[np.full(mesh.triangles.shape, 1 / 3), sampling.shares]
    # Drawn in from the edges, along which a ray would only graze the next face.
    points = np.einsum("nk,nki->ni", 0.7 * shares + 0.1, mesh.vertices[vertices])
    normals = Mesh(mesh.vertices, vertices).face_normals()
    return table(
        Facet,
        len(samples),
        tapers=tapers[faces],
        vertices=vertices + starts["vertices"],
        shares=shares,
        thickness=thicknesses_behind(points, normals, mesh, device),
        sample=samples + starts["samples"],
    )


def own_samples(skin: Skin, samples: Skin, spacing: float) -> Array:
    """(V,) a sample near each vertex. The nearest may be on another piece, and leave in a pose."""
    vertices, places = (np.c_[s.positions, PARTING * spacing * s.marks()] for s in (skin, samples))
    return cKDTree(places).query(vertices)[1]


def twin_rows(prepared: Fleshy, starts: Starts) -> Array:
    """Importers split vertices at every seam and sharp edge. Each is worked out only once."""
    places, links = prepared.skin.parted(), prepared.rig.bone_links[prepared.skin.bones[:, 0]]
    on_faces = (
        np.bincount(each.triangles.ravel(), minlength=len(places)) > 0
        for each in (prepared.mesh, prepared.body)
    )
    is_used, was_used = on_faces
    (used,), (welded,) = np.nonzero(is_used), np.nonzero(was_used & ~is_used)
    distances, nearest = cKDTree(places[used]).query(places[welded])
    is_twin = (distances < 2 * WIDEST_SEAM) & (links[used[nearest]] == links[welded])
    is_rigid = prepared.solid.tissues.rigid_vertices
    is_twin &= is_rigid[used[nearest]] == is_rigid[welded]
    twins = np.arange(len(places))
    twins[welded[is_twin]] = used[nearest[is_twin]]
    return twins + starts["vertices"]


def vertex_rows(prepared: Fleshy, starts: Starts) -> Array:
    solid, tissues, vertices = prepared.solid, prepared.solid.tissues, prepared.skin.positions
    near, weights = nearest_shares(cKDTree(solid.filling.positions), vertices, PARTICLES_PER_VERTEX)
    samples, shares = nearest_shares(cKDTree(prepared.sample_skin.positions), vertices, 4)
    own = own_samples(prepared.skin, prepared.sample_skin, prepared.spacing)
    on_faces = np.bincount(prepared.body.triangles.ravel(), minlength=len(vertices)) > 0
    rows = table(
        Vertex,
        len(vertices),
        skin=prepared.skin_points(prepared.skin, starts),
        sample=np.where(on_faces & ~tissues.rigid_vertices, own + starts["samples"], -1),
        padding=SEAT_ROOM * (tissues.paddings[samples] * shares).sum(axis=1) * tissues.vertex_gives,
        reach=tissues.vertex_reaches,
        levers=vertices[:, None] - solid.filling.positions[near],
        particles=solid.grid.particle_places[near] + PARTICLES_PER_CELL * starts["cells"],
        particle_weights=~tissues.rigid_vertices[:, None] * weights,
    )
    rows["skin"]["lever"] = prepared.levers
    return rows


def facet_tables(prepared: Fleshy, starts: Starts) -> Tables:
    facets = facet_rows(prepared.mesh, prepared.sampling, starts, prepared.device)
    is_rigid = prepared.solid.tissues.rigid_vertices[facets["vertices"] - starts["vertices"]]
    return {"facets": facets[~is_rigid.any(axis=1)]}


def vertex_tables(prepared: Fleshy, starts: Starts) -> Tables:
    return {"vertices": vertex_rows(prepared, starts), "twins": twin_rows(prepared, starts)}


def swelling_tables(prepared: Prepared, starts: Starts) -> Tables:
    tables = {"fields": table(Field, len(prepared.rig.bones), axis_start=prepared.rig.joints)}
    if isinstance(prepared, Avatar) and prepared.body.bulges:
        tables["distances"] = add_fields(prepared, tables["fields"], starts)
        tables |= bulge_rows(prepared, tables["fields"], starts)
    elif isinstance(prepared, Fleshy):
        tables["swellings"] = table(Swelling, len(prepared.skin.positions))
        tables["membranes"] = table(Membrane, len(prepared.skin.positions), twin=-1)
    return tables


def skin_jobs(prepared: Prepared, starts: Starts) -> list[Callable[[], Tables]]:
    """They make its tables, and may run side by side."""
    jobs: list[Callable[[], Tables]] = [partial(swelling_tables, prepared, starts)]
    if isinstance(prepared, Fleshy):
        jobs += [partial(each, prepared, starts) for each in (facet_tables, vertex_tables)]
    return jobs
