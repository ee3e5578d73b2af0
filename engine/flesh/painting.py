"""Carry the regions of a mesh inward, to its particles."""

import numpy as np
import warp as wp
from scipy.spatial import cKDTree

from ..geometry.filling import Filling, fill
from ..geometry.meshes import Mesh
from ..geometry.sampling import Sampling
from ..shot import Array, Body, Regions

COVER_DENSITY = 0.15  # of flesh's
THICKEST_COVER = 0.06  # of the body's size: beneath that, clothes with no body in them are flesh


class Painter:
    def __init__(
        self, body: Body, mesh: Mesh, sampling: Sampling, filling: Filling, device: wp.Device
    ) -> None:
        self.regions, self.sampling, self.filling = body.regions or Regions(), sampling, filling
        self.count = len(mesh.vertices)
        self.covers = self.on_vertices(self.regions.cover, 0.0) > 0.5
        self.depths, self.nearest = cKDTree(sampling.mesh.vertices).query(filling.positions)
        self.is_cover = cover_particles(mesh, self.covers, filling, device)
        self.is_cover &= self.depths < THICKEST_COVER * mesh.size()
        self.densities = np.where(self.is_cover, COVER_DENSITY, 1.0)  # of flesh's

    def on_vertices(self, values: Array | None, usual: float) -> Array:
        return np.full(self.count, usual) if values is None else np.nan_to_num(values, nan=usual)

    def painted(self, values: Array | None, usual: float, places: Array | None = None) -> Array:
        """Of the nearest sample that has a number: at the particles, or at other `places`."""
        on_samples = self.sampling.blend @ self.on_vertices(values, np.nan)
        known = np.isfinite(on_samples)
        if places is None and known.all():
            return on_samples[self.nearest]
        places = self.filling.positions if places is None else places
        if not known.any():
            return np.full(len(places), usual)
        return on_samples[known][cKDTree(self.sampling.mesh.vertices[known]).query(places)[1]]

    def layered(self, values: Array | None, usual: float) -> Array:
        """Flesh never takes the material of what covers it, nor the other way round."""
        if values is None or not self.covers.any():
            return self.painted(values, usual)
        of_cover, of_flesh = (
            self.painted(np.where(on, values, np.nan), usual) for on in (self.covers, ~self.covers)
        )
        return np.where(self.is_cover, of_cover, of_flesh)


def cover_particles(mesh: Mesh, covers: Array, filling: Filling, device: wp.Device) -> Array:
    """(P,) those that only hair or cloth encloses."""
    flesh = Mesh(mesh.vertices, mesh.triangles[~covers[mesh.triangles].all(axis=1)])
    is_cover = np.full(len(filling.indices), covers.any())
    if covers.any() and len(flesh.triangles):
        inner = fill(flesh, filling.spacing, device, whole=mesh).indices
        is_cover = cKDTree(inner).query(filling.indices)[0] > 0
    return is_cover
