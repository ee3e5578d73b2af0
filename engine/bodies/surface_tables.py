"""A prepared body's samples, patches, rendered vertices and facets, as rows of the model."""

import numpy as np
import warp as wp
from scipy.spatial import cKDTree

from ..geometry.grouping import group_best, group_means, group_rows, nearest_shares
from ..geometry.vectors import unit
from ..mpm import state
from ..shot import Array
from .faces import edge_bends, far_corners
from .filling import thicknesses_behind
from .meshes import Mesh
from .prepared import Prepared
from .rows import Starts, Tables, table
from .sampling import Sampling
from .skinning import Skin

# Between its vertices a mesh cannot show a dent, so a coarse one is squashed less.
COARSE_FACE = 0.035  # of the body's size
LEAST_SQUASH = 0.0012  # of the body's size
SEAT_ROOM = 1.3  # of the padding: how far a seat that pushes nothing back flattens flesh
STEEPEST_TAPER = 10.0
PATCH_WIDTH = 4  # samples
STRETCH = 1.5  # the most that a patch which deforms is taken to widen
PARTICLES_PER_VERTEX = 8


def skin_rows(prepared: Prepared, skin: Skin, starts: Starts) -> Array:
    return table(
        state.SkinPoint,
        len(skin.positions),
        body=starts["bodies"],
        part=prepared.rig.bone_parts[skin.bones[:, 0]] + starts["parts"],
        position=skin.positions,
        bones=skin.bones + starts["bone_parts"],
        weights=skin.weights,
    )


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
        state.Facet,
        len(samples),
        tapers=tapers[faces],
        vertices=vertices + starts["vertices"],
        shares=shares,
        thickness=thicknesses_behind(points, normals, mesh, device),
        sample=samples + starts["samples"],
    )


def flesh_rows(prepared: Prepared, samples: Array, footprints: Array, starts: Starts) -> Tables:
    """Tie the samples to particles, and give the rendered vertices and facets."""
    skin, solid, rows = prepared.sample_skin, prepared.solid, {}
    assert skin and prepared.sampling and solid
    particles = cKDTree(solid.filling.positions)
    places = solid.grid.particle_places + state.PARTICLES_PER_CELL * starts["cells"]
    nearest = particles.query(skin.positions)[1]
    samples["lever"] = skin.positions - solid.filling.positions[nearest]
    weights = solid.grid.node_weights(nearest, samples["lever"])
    cells = solid.grid.particle_cells[nearest]
    footprints["cell"], footprints["weights"] = cells + starts["cells"], weights
    footprints["mobility"] = (weights**2 / solid.grid.node_masses[solid.grid.stencils[cells]]).sum(
        axis=1
    )
    samples["reach"] = prepared.sampling.blend @ solid.tissues.vertex_reaches
    samples["core"] = np.minimum(solid.tissues.radii[nearest], 2 * samples["reach"])
    is_rigid = solid.tissues.rigid_vertices
    samples["particle"] = np.where(prepared.sampling.blend @ is_rigid > 0.5, -1, places[nearest])
    facets = facet_rows(prepared.mesh, prepared.sampling, starts, prepared.device)
    rows["facets"] = facets[~is_rigid[facets["vertices"] - starts["vertices"]].any(axis=1)]
    samples["padding"] = (samples["particle"] >= 0) * solid.tissues.paddings
    fineness = np.clip(2 - 2 * prepared.sampling.coarseness / (COARSE_FACE * prepared.size), 0, 1)
    samples["squash"] = (samples["particle"] >= 0) * np.maximum(
        solid.tissues.squashes * fineness, LEAST_SQUASH * prepared.size
    )

    vertices = prepared.skin.positions
    near, weights = nearest_shares(particles, vertices, PARTICLES_PER_VERTEX)
    near_samples, near_shares = nearest_shares(cKDTree(skin.positions), vertices, 4)
    paddings = SEAT_ROOM * (solid.tissues.paddings[near_samples] * near_shares).sum(axis=1)
    on_faces = np.bincount(prepared.body.triangles.ravel(), minlength=len(vertices)) > 0
    rows["vertices"] = table(
        state.Vertex,
        len(vertices),
        skin=skin_rows(prepared, prepared.skin, starts),
        sample=np.where(on_faces & ~is_rigid, near_samples[:, 0] + starts["samples"], -1),
        padding=paddings * solid.tissues.vertex_gives * solid.bulge_shares,
        reach=solid.tissues.vertex_reaches,
        levers=vertices[:, None] - solid.filling.positions[near],
        particles=places[near],
        particle_weights=~is_rigid[:, None] * weights,
    )
    rows["vertices"]["skin"]["lever"] = solid.levers
    samples["skin"]["lever"] = prepared.sampling.blend @ solid.levers
    return rows


def patch_rows(prepared: Prepared, samples: Array, starts: Starts) -> Tables:
    """Group the samples that look for contacts: a hard body's spikes, or all of flesh's."""
    assert prepared.sampling
    is_spike = np.arange(len(samples))[::-1] < prepared.sampling.spike_count
    looking = np.nonzero(is_spike | bool(prepared.solid))[0]
    rows = {"sample_patches": np.full(len(samples), -1)}
    if len(looking):
        skin = samples["skin"][looking]
        positions = skin["position"].astype(float)
        cubes = np.floor(positions / (PATCH_WIDTH * prepared.spacing)).astype(np.int64)
        patches = group_rows(np.c_[cubes, skin["part"], is_spike[looking]])
        means = group_means(patches, positions)
        middles = group_best(patches, -np.linalg.norm(positions - means[patches], axis=1))
        reaches = np.linalg.norm(positions - positions[middles][patches], axis=1)
        rows["sample_patches"][looking] = patches + starts["patches"]
        rows["patch_samples"] = looking[np.argsort(patches, kind="stable")] + starts["samples"]
        ends = starts["patch_samples"] + np.cumsum(np.bincount(patches))
        rows["patches"] = table(
            state.Patch,
            len(middles),
            sample=looking[middles] + starts["samples"],
            radius=(STRETCH if prepared.deforms else 1.0) * reaches[group_best(patches, reaches)],
            first_sample=ends - np.bincount(patches),
            end_sample=ends,
            is_spike=is_spike[looking[middles]],
        )
    return rows


def surface_rows(prepared: Prepared, starts: Starts) -> Tables:
    """Samples and their patches; for flesh, the rendered vertices too."""
    skin, sampling = prepared.sample_skin, prepared.sampling
    if skin is None or sampling is None:
        return {}
    samples = table(
        state.Sample, len(skin.positions), skin=skin_rows(prepared, skin, starts), particle=-1
    )
    footprints = table(state.Footprint, len(samples))
    rows = {"samples": samples, "footprints": footprints, **patch_rows(prepared, samples, starts)}
    if prepared.solid:
        samples["thickness"] = prepared.solid.thicknesses
        samples["normal"] = unit(sampling.mesh.vertex_normals())
        rows |= flesh_rows(prepared, samples, footprints, starts)
    return rows
