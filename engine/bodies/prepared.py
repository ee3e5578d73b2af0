"""One body made ready for the solver, at the resolution that the quality asks for."""

from dataclasses import dataclass

import numpy as np
import warp as wp
from scipy.spatial import cKDTree

from ..errors import BakeError
from ..grouping import group_sums
from ..limits import MOST_PARTICLES, require_at_most
from ..shot import Animation, Array, Body, Quality
from .filling import Filling, fill, lattice_shape
from .grid import Grid, build_grid
from .meshes import Mesh, mend
from .rig import Rig, build_rig, single_part
from .sampling import Sampling, sample_surface, sample_vertices
from .skinning import Skin, unskin
from .spikes import with_spikes
from .tissues import Tissues, find_tissues

# Particles per surface area: the spacing is √(area / count). A human gets 2 cm, or 1.1 cm.
SURFACE_PARTICLES = {
    "DRAFT": {"AVATAR": 4500, "SOFT": 700, "RIGID": 900},
    "FINAL": {"AVATAR": 15000, "SOFT": 2200, "RIGID": 1800},
}
SAMPLE_SPACING = 0.75  # of the particles' spacing
SAMPLES_ACROSS_SMALLEST_PROP = 2.5
WIDEST_EDGE_SPACING = 0.04  # m
DENSITIES = {"AVATAR": 1000.0, "SOFT": 100.0, "RIGID": 100.0}  # kg/m³, when no mass is given
MOST_LATTICE_POINTS = 100_000_000


@dataclass
class Solid:
    """The inside of an avatar or a prop."""

    filling: Filling
    masses: Array  # (P,) kg
    parts: Array  # (P,)
    tissues: Tissues | None  # these three if it deforms
    grid: Grid | None = None
    cell_skin: Skin | None = None


@dataclass
class Prepared:
    body: Body
    animation: Animation  # from reference space
    skin: Skin  # of the vertices
    mesh: Mesh  # in reference space
    size: float  # m
    rig: Rig
    spacing: float = 0.0  # between samples, m
    deforms: bool = False  # or its mesh only moves rigidly
    sampling: Sampling | None = None  # None for a collider that keeps its shape and has no spikes
    sample_skin: Skin | None = None
    solid: Solid | None = None

    @property
    def moves(self) -> bool:
        is_keyed = self.animation.frames is not None or np.ptp(self.animation.matrices, 0).any()
        return bool(is_keyed or self.body.kind != "COLLIDER")


def moves_rigidly(animation: Animation) -> bool:
    axes = animation.matrices[..., :3]
    keeps_shape = np.allclose(axes @ axes.swapaxes(-1, -2), np.eye(3), atol=1e-4)
    return keeps_shape and animation.frames is None and len(animation.parents) == 1


def prepare(body: Body, quality: Quality, smallest_prop: float, device: wp.Device) -> Prepared:
    """`smallest_prop`, m, is what the body's samples must not let through."""
    skin, animation = unskin(body)
    mesh = mend(Mesh(skin.positions, body.triangles))
    middle = mesh.vertices.mean(axis=0)
    prepared = Prepared(
        body, animation, skin, mesh, mesh.size(), single_part(middle, len(animation.parents))
    )
    edge_spacing = min(smallest_prop / SAMPLES_ACROSS_SMALLEST_PROP, WIDEST_EDGE_SPACING)
    if body.kind == "COLLIDER":
        prepared.deforms, prepared.spacing = not moves_rigidly(animation), edge_spacing
        corners = sample_vertices(mesh, len(mesh.vertices) * prepared.deforms)
        sampling = with_spikes(corners, mesh, edge_spacing, prepared.moves)
        if len(sampling.faces):
            prepared.sampling, prepared.sample_skin = sampling, skin.resampled(sampling.blend)
        return prepared

    spacing = body.spacing or np.sqrt(mesh.area() / SURFACE_PARTICLES[quality][body.kind])
    volume = abs(np.linalg.det(mesh.vertices[mesh.triangles] - middle).sum()) / 6
    count = min(volume, mesh.area() ** 1.5 / 10) / spacing**3  # no more than a ball of that area
    require_at_most(f"'{body.name}'", count, MOST_PARTICLES, "particles")
    if lattice_shape(mesh, spacing).prod(dtype=float) > MOST_LATTICE_POINTS:
        raise BakeError(f"'{body.name}' has pieces too far apart, for their size, to be one body")
    finest = max(smallest_prop / SAMPLES_ACROSS_SMALLEST_PROP, 0.3 * spacing)
    prepared.spacing = min(SAMPLE_SPACING * spacing, finest)
    prepared.sampling = sample_surface(mesh, prepared.spacing)
    prepared.deforms = body.kind != "RIGID"
    if not prepared.deforms:
        prepared.sampling = with_spikes(prepared.sampling, mesh, edge_spacing, prepared.moves)
    prepared.sample_skin = samples = skin.resampled(prepared.sampling.blend)

    filling = fill(mesh, spacing, device)
    tissues = None
    if prepared.deforms:
        tissues = find_tissues(body, mesh, prepared.sampling, filling, device)
    masses = filling.volumes * (tissues.densities if tissues else 1.0)
    masses *= body.mass / masses.sum() or DENSITIES[body.kind]
    prepared.solid = solid = Solid(filling, masses, np.zeros(len(masses), int), tissues)
    prepared.rig = single_part(np.average(filling.positions, axis=0, weights=masses))
    if body.kind == "RIGID":
        return prepared

    solid.grid = grid = build_grid(filling, masses)
    cell_masses = grid.cell_masses.sum(axis=1)
    centres = (
        group_sums(grid.particle_cells, masses[:, None] * filling.positions) / cell_masses[:, None]
    )
    nearest = samples.take(cKDTree(samples.positions).query(centres)[1])
    solid.cell_skin = Skin(centres, nearest.bones, nearest.weights)
    if body.kind == "AVATAR":
        prepared.rig = build_rig(animation, solid.cell_skin, cell_masses, prepared.size)
        solid.parts = prepared.rig.bone_parts[nearest.bones[grid.particle_cells, 0]]
    return prepared
