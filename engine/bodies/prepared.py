"""One body made ready for the solver, at the resolution that the quality asks for."""

from dataclasses import dataclass

import numpy as np
import warp as wp
from scipy.spatial import cKDTree

from ..errors import BakeError
from ..geometry.grouping import group_sums
from ..limits import MOST_PARTICLES, require_at_most
from ..shot import Animation, Array, Body, Quality
from .anatomy import Anatomy
from .centres import rotation_levers
from .filling import Filling, fill, lattice_shape, thicknesses_behind
from .grid import Grid, build_grid
from .mass_properties import MassProperties, mass_properties
from .meshes import Mesh, mend, without_degenerate_faces
from .painting import Painter
from .rig import Rig, build_rig, single_part
from .sampling import Sampling, sample_surface, sample_vertices
from .skinning import Skin, unskin
from .spikes import FleshRange, with_spikes
from .tissues import Tissues, avatar_tissues, plain_tissues

# Particles per surface area: the spacing is √(area / count). A human gets 2 cm, or 1.1 cm.
SURFACE_PARTICLES = {
    "DRAFT": {"AVATAR": 4500, "SOFT": 700},
    "FINAL": {"AVATAR": 15000, "SOFT": 2200},
}
SAMPLE_SPACING = 0.75  # of the particles' spacing
RIGID_STRIDE = {"DRAFT": 0.06, "FINAL": 0.04}  # of a prop's size
LEAST_RIGID_STRIDE = 0.004  # m
DENSITIES = {"AVATAR": 1000.0, "SOFT": 100.0, "RIGID": 100.0}  # kg/m³, when no mass is given
MOST_LATTICE_POINTS = 100_000_000


@dataclass
class Solid:
    """The inside of an avatar or a soft prop."""

    filling: Filling
    masses: Array  # (P,) kg, that its skeleton has
    density: float  # of its flesh, kg/m³
    parts: Array  # (P,)
    tissues: Tissues
    grid: Grid
    cell_skin: Skin
    thicknesses: Array  # (S,) of the flesh behind each sample, m; 0 on a sheet
    anatomy: Anatomy | None  # of an avatar
    skin_parts: Array  # (P,) that of the nearest skin; `parts` go by whole cells
    bulge_shares: Array  # (V,) as painted
    levers: Array  # (V, 3) from the centres of rotation, m; 0 where nothing is to be corrected


@dataclass
class Prepared:
    body: Body
    animation: Animation  # from reference space
    skin: Skin  # of the vertices
    mesh: Mesh  # in reference space
    size: float  # m
    rig: Rig
    device: wp.Device
    mass: float = 0.0  # kg; 0 for a collider
    spacing: float = 0.0  # between samples, m
    stride: float = 0.0  # the length that motion in a substep is measured against, m
    deforms: bool = False  # or its mesh only moves rigidly
    sampling: Sampling | None = None  # None for a hard body that keeps its shape and has no spikes
    sample_skin: Skin | None = None
    solid: Solid | None = None
    rigid: MassProperties | None = None

    @property
    def moves(self) -> bool:
        is_keyed = self.animation.frames is not None or np.ptp(self.animation.matrices, 0).any()
        return bool(is_keyed or self.body.kind != "COLLIDER")


def moves_rigidly(animation: Animation) -> bool:
    axes = animation.matrices[..., :3]
    keeps_shape = np.allclose(axes @ axes.swapaxes(-1, -2), np.eye(3), atol=1e-4)
    return keeps_shape and animation.frames is None and len(animation.parents) == 1


def mended(body: Body, skin: Skin) -> Mesh:
    """Vertices that coincide at rest are no seam if they follow different bones."""
    if body.kind != "AVATAR":
        return mend(Mesh(skin.positions, body.triangles))
    apart = Mesh(skin.parted(), body.triangles)
    return without_degenerate_faces(Mesh(skin.positions, mend(apart).triangles))


def prepare(body: Body, quality: Quality, flesh: FleshRange, device: wp.Device) -> Prepared:
    """A hard body must not slip between the samples of that `flesh`."""
    skin, animation = unskin(body)
    mesh = mended(body, skin)
    middle = mesh.vertices.mean(axis=0)
    prepared = Prepared(
        body,
        animation,
        skin,
        mesh,
        mesh.size(),
        single_part(middle, len(animation.parents)),
        device,
    )
    if body.kind in ("AVATAR", "SOFT"):
        return with_flesh(prepared, quality, device)
    if body.kind == "RIGID":
        prepared.rigid = rigid = mass_properties(mesh)
        prepared.mass = body.mass or DENSITIES["RIGID"] * rigid.volume
        prepared.rig = single_part(rigid.centre)
        prepared.size = float(np.ptp(mesh.vertices[mesh.triangles.ravel()] @ rigid.axes.T, 0).max())
    prepared.deforms = not moves_rigidly(animation)
    prepared.spacing = flesh.spacing if np.isfinite(flesh.spacing) else 0.0
    stride = max(RIGID_STRIDE[quality] * prepared.size, LEAST_RIGID_STRIDE)
    prepared.stride = stride if prepared.rigid else np.inf
    sampling = sample_vertices(mesh, len(mesh.vertices) * prepared.deforms)
    if prepared.spacing:
        sampling = with_spikes(sampling, mesh, flesh, None if prepared.moves else body.vertices)
    if len(sampling.faces):
        prepared.sampling, prepared.sample_skin = sampling, skin.resampled(sampling.blend)
    return prepared


def bulge_and_levers(prepared: Prepared, painter: Painter, tissues: Tissues) -> tuple[Array, Array]:
    """See `Solid`."""
    skin, regions = prepared.skin, painter.regions
    shares = painter.painted(regions.bulge, 1.0, skin.positions)
    if regions.bulge is not None:
        shares = np.where(np.isnan(regions.bulge), shares, regions.bulge).clip(0, 1)
    if not prepared.body.bulges:
        return shares, np.zeros(skin.positions.shape)
    is_left = tissues.rigid_vertices | (painter.on_vertices(regions.keeps_volume, 0.0) > 0.5)
    return shares, (shares * ~is_left)[:, None] * rotation_levers(
        skin, prepared.mesh.vertex_areas()
    )


def with_flesh(prepared: Prepared, quality: Quality, device: wp.Device) -> Prepared:
    body, mesh = prepared.body, prepared.mesh
    spacing = body.spacing or np.sqrt(mesh.area() / SURFACE_PARTICLES[quality][body.kind])
    volume = abs(np.linalg.det(mesh.vertices[mesh.triangles] - prepared.rig.joints).sum()) / 6
    count = min(volume, mesh.area() ** 1.5 / 10) / spacing**3  # no more than a ball of that area
    require_at_most(f"'{body.name}'", count, MOST_PARTICLES, "particles")
    if lattice_shape(mesh, spacing).prod(dtype=float) > MOST_LATTICE_POINTS:
        raise BakeError(f"'{body.name}' has pieces too far apart, for their size, to be one body")
    prepared.spacing, prepared.deforms = SAMPLE_SPACING * spacing, True
    prepared.stride = prepared.spacing
    prepared.sampling = sample_surface(mesh, prepared.spacing)
    prepared.sample_skin = samples = prepared.skin.resampled(prepared.sampling.blend)

    filling = fill(mesh, spacing, device)
    painter = Painter(body, mesh, prepared.sampling, filling, device)
    volumes = filling.volumes * painter.densities
    density = body.mass / volumes.sum() or DENSITIES[body.kind]
    masses = density * volumes
    prepared.mass = float(masses.sum())
    if body.kind == "AVATAR":
        # More mass than that is in its bones: it pushes harder, and its flesh rings as ever.
        density = min(density, DENSITIES["AVATAR"])
    grid = build_grid(filling, density * volumes)
    cell_masses = np.bincount(grid.particle_cells, masses)
    centres = (
        group_sums(grid.particle_cells, masses[:, None] * filling.positions) / cell_masses[:, None]
    )
    nearest = samples.take(cKDTree(samples.positions).query(centres)[1])
    cell_skin = Skin(centres, nearest.bones, nearest.weights)
    prepared.rig = single_part(np.average(filling.positions, axis=0, weights=masses))
    if body.kind == "AVATAR":
        prepared.rig = build_rig(prepared.animation, cell_skin, cell_masses, prepared.size)
    parts = prepared.rig.bone_parts[nearest.bones[grid.particle_cells, 0]]
    surface = prepared.sampling.mesh
    thicknesses = thicknesses_behind(surface.vertices, surface.vertex_normals(), mesh, device)
    # Shells that overlap have skin inside the body too, which says nothing of what is there.
    skin_parts = prepared.rig.bone_parts[samples.bones[painter.nearest[filling.nearest_outer()], 0]]
    if body.kind == "AVATAR":
        tissues, anatomy = avatar_tissues(
            body, painter, mesh, prepared.skin, prepared.rig, skin_parts
        )
    else:
        tissues, anatomy = plain_tissues(body, painter), None
    shares, levers = bulge_and_levers(prepared, painter, tissues)
    prepared.solid = Solid(
        filling,
        masses,
        density,
        parts,
        tissues,
        grid,
        cell_skin,
        thicknesses,
        anatomy,
        skin_parts,
        shares,
        levers,
    )
    return prepared
