"""One body made ready for the solver, at the resolution that the quality asks for."""

from dataclasses import dataclass

import numpy as np
import warp as wp
from scipy.spatial import cKDTree

from ..errors import BakeError
from ..grouping import group_sums
from ..shot import Animation, Array, Body, Quality
from .filling import Filling, fill, lattice_shape
from .grid import Grid, build_grid
from .meshes import Mesh, mend
from .rig import Rig, build_rig, single_part
from .sampling import Sampling, sample_surface, sample_vertices
from .skinning import Skin, unskin
from .tissues import Tissues, find_tissues

# Particles per surface area: the spacing is √(area / count). A human gets 2 cm, or 1.1 cm.
SURFACE_PARTICLES = {
    "DRAFT": {"AVATAR": 4500, "SOFT": 700, "RIGID": 900},
    "FINAL": {"AVATAR": 15000, "SOFT": 2200, "RIGID": 1800},
}
SAMPLE_SPACING = 0.75  # of the particles' spacing
SAMPLES_ACROSS_SMALLEST_PROP = 2.5
DENSITIES = {"AVATAR": 1000.0, "SOFT": 100.0, "RIGID": 100.0}  # kg/m³, when no mass is given
MOST_LATTICE_POINTS = 100_000_000


@dataclass
class Solid:
    """The inside of an avatar or a prop."""

    filling: Filling
    masses: Array  # (P,) kg
    parts: Array  # (P,)
    tissues: Tissues
    grid: Grid | None = None  # if it deforms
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
    sampling: Sampling | None = None  # None for a collider that moves rigidly
    sample_skin: Skin | None = None
    solid: Solid | None = None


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
    if body.kind == "COLLIDER":
        if not moves_rigidly(animation):
            prepared.sampling, prepared.sample_skin = sample_vertices(mesh), skin
        return prepared

    spacing = body.spacing or np.sqrt(mesh.area() / SURFACE_PARTICLES[quality][body.kind])
    if lattice_shape(mesh, spacing).prod(dtype=float) > MOST_LATTICE_POINTS:
        raise BakeError(f"'{body.name}' has pieces too far apart, for their size, to be one body")
    finest = max(smallest_prop / SAMPLES_ACROSS_SMALLEST_PROP, 0.3 * spacing)
    prepared.spacing = min(SAMPLE_SPACING * spacing, finest)
    prepared.sampling = sample_surface(mesh, prepared.spacing)
    prepared.sample_skin = samples = skin.resampled(prepared.sampling.blend)

    filling = fill(mesh, spacing, device)
    tissues = find_tissues(body, mesh, prepared.sampling, filling, device)
    masses = filling.volumes * tissues.densities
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
