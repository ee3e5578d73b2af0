"""What avatars and soft props share: they are filled with particles, and sampled all over."""

from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from scipy.spatial import cKDTree

from ..articulation.rig import Rig
from ..errors import BakeError
from ..flesh.arrays import PARTICLES_PER_CELL
from ..flesh.grid import build_grid
from ..flesh.nodes import LINES
from ..flesh.painting import Painter
from ..flesh.tables import Solid
from ..flesh.tissues import Tissues
from ..geometry.filling import Filling, fill, lattice_shape, thicknesses_behind
from ..geometry.grouping import group_sums
from ..geometry.mass_properties import Moments
from ..geometry.sampling import Sampling, sample_surface
from ..geometry.vectors import unit
from ..kinematics.skinning import Skin
from ..limits import MOST_PARTICLES, require_at_most
from ..runtime.arrays import Starts, Tables
from ..runtime.cores import side_by_side
from ..shot import Array, Body, Quality
from .prepared import Prepared
from .spikes import FleshRange

SAMPLE_SPACING = 0.75  # of the particles' spacing
MOST_LATTICE_POINTS = 100_000_000
# Between its vertices a mesh cannot show a dent, so a coarse one is squashed less.
COARSE_FACE = 0.035  # of the body's size
LEAST_SQUASH = 0.0012  # of the body's size


class Fleshy(Prepared, ABC):
    has_flesh = True
    surface_particles: ClassVar[dict[Quality, int]]  # the spacing is √(area / that)
    greatest_density = np.inf  # of its flesh, kg/m³; more mass than that is in its bones
    solid: Solid
    sampling: Sampling
    sample_skin: Skin

    @classmethod
    def particle_spacing(cls, body: Body, area: float, quality: Quality) -> float:
        """m."""
        return body.spacing or np.sqrt(area / cls.surface_particles[quality])

    @abstractmethod
    def find_rig(self, filling: Filling, masses: Array, cells: Skin, cell_masses: Array) -> Rig: ...

    @abstractmethod
    def find_tissues(self, painter: Painter) -> Tissues: ...

    def prepare(self, flesh: FleshRange) -> None:
        body, mesh, device = self.body, self.mesh, self.device
        spacing = self.particle_spacing(body, mesh.area(), self.quality)
        levers = mesh.vertices[mesh.triangles[:, 0]] - self.rig.joints
        volume = abs((mesh.face_normals() * levers).sum()) / 3
        count = min(volume, mesh.area() ** 1.5 / 10) / spacing**3  # at most a ball of that area
        require_at_most(f"'{body.name}'", count, MOST_PARTICLES, "particles")
        if lattice_shape(mesh, spacing).prod(dtype=float) > MOST_LATTICE_POINTS:
            raise BakeError(
                f"'{body.name}' has pieces too far apart, for their size, to be one body"
            )
        self.stride = self.spacing = SAMPLE_SPACING * spacing
        # From the vertices' centres of rotation, m; 0 where nothing is to be corrected
        self.levers = np.zeros(self.skin.positions.shape)
        filling = partial(fill, mesh, spacing, device, threads=self.threads)
        building = partial(self.build_solid, side_by_side(self.threads, self._sample, filling)[1])
        side_by_side(self.threads, building, self._measure_thicknesses)

    def _sample(self) -> None:
        self.sampling = sample_surface(self.mesh, self.spacing)
        self.sample_skin = self.skin.resampled(self.sampling.blend)

    def _measure_thicknesses(self) -> None:
        """Of the flesh at each sample, m; 0 on a sheet."""
        points, normals = self.sampling.mesh.vertices, self.sampling.mesh.vertex_normals()
        self.thicknesses = thicknesses_behind(points, normals, self.mesh, self.device)

    def build_solid(self, filling: Filling) -> None:
        """All that its mass and its stiffness bear on."""
        vars(self).pop("link_moments", None)
        body, mesh, device, samples = self.body, self.mesh, self.device, self.sample_skin
        painter = Painter(body, mesh, self.sampling, filling, device)
        volumes = filling.volumes * painter.densities
        density = body.mass / volumes.sum() or self.density
        masses, density = density * volumes, min(density, self.greatest_density)
        self.mass, grid = float(masses.sum()), build_grid(filling, density * volumes)
        cell_masses = np.bincount(grid.particle_cells, masses)
        moments = group_sums(grid.particle_cells, masses[:, None] * filling.positions)
        centres = moments / cell_masses[:, None]
        nearest = samples.take(cKDTree(samples.positions).query(centres)[1])
        cells = Skin(centres, nearest.bones, nearest.weights)
        self.rig = self.find_rig(filling, masses, cells, cell_masses)
        links = self.rig.bone_links[cells.bones[grid.particle_cells, 0]]
        tissues = self.find_tissues(painter)
        self.solid = Solid(filling, masses, density, links, tissues, grid, cells, not self.is_soft)

    def tables(self, starts: Starts) -> Tables:
        """With each sample tied to its nearest particle."""
        tables, skin, sampling = super().tables(starts), self.sample_skin, self.sampling
        samples, footprints = tables["samples"], tables["footprints"]
        grid, tissues, positions = self.solid.grid, self.solid.tissues, self.solid.filling.positions
        nearest = cKDTree(positions).query(skin.positions)[1]
        samples["thickness"] = self.thicknesses
        samples["normal"] = unit(sampling.mesh.vertex_normals())
        samples["lever"] = skin.positions - positions[nearest]
        samples["skin"]["lever"] = sampling.blend @ self.levers
        samples["reach"] = sampling.blend @ tissues.vertex_reaches
        samples["core"] = np.minimum(tissues.radii[nearest], 2 * samples["reach"])
        gives = sampling.blend @ tissues.rigid_vertices <= 0.5
        places = grid.particle_places + PARTICLES_PER_CELL * starts["cells"]
        samples["particle"] = np.where(gives, places[nearest], -1)
        samples["padding"] = gives * tissues.paddings
        fineness = np.clip(2 - 2 * sampling.coarseness / (COARSE_FACE * self.size), 0, 1)
        squashes = np.maximum(tissues.squashes * fineness, LEAST_SQUASH * self.size)
        samples["squash"] = gives * squashes
        weights, cells = grid.node_weights(nearest, samples["lever"]), grid.particle_cells[nearest]
        footprints["cell"], footprints["weights"] = (
            cells + starts["cells"],
            weights.reshape(-1, LINES, 3),
        )
        footprints["mobility"] = (weights**2 / grid.node_masses[grid.stencils[cells]]).sum(axis=1)
        return tables | {"insides": self.inner_points(self.link_moments[1])}

    @cached_property
    def link_moments(self) -> Moments:
        return self.solid.moments(self.solid.masses, 1.0, len(self.rig.bones))

    def inner_points(self, places: Array) -> Array:
        """(N, 3) in the flesh near those places. A thin link's particles can lie outside it."""
        particles, surface = self.solid.filling.positions, self.sampling.mesh
        points = particles[cKDTree(particles).query(places)[1]]
        distances, nearest = cKDTree(surface.vertices).query(points)
        normals, spacing = unit(surface.vertex_normals())[nearest], self.solid.filling.spacing
        depths = np.minimum(self.thicknesses[nearest] / 2, spacing)
        beneath = surface.vertices[nearest] - depths[:, None] * normals
        return np.where(distances[:, None] < spacing, beneath, points)
