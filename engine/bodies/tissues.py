"""Carry the materials of a mesh's regions inward, to its particles."""

from dataclasses import dataclass

import numpy as np
import warp as wp
from scipy.spatial import cKDTree

from ..presets import TISSUE_STIFFNESSES
from ..shot import Array, Body, Regions
from .filling import Filling, fill, find_bone_particles
from .meshes import Mesh
from .sampling import Sampling

SQUASH = 0.45  # of a limb's radius
SOFTEST = 1 / 30  # of the stiffness, at a softness of 1
COVER_DENSITY = 0.15  # of flesh's
THICKEST_COVER = 0.06  # of the body's size: beneath that, clothes with no body in them are flesh
FIRM_DENT = 0.002  # of the body's size, in a region that keeps its shape
RIGID = 0.99  # as a weight to follow


@dataclass
class Tissues:
    """Of each particle, unless it says otherwise."""

    densities: Array  # of flesh's
    stiffnesses: Array  # Young's modulus over that density, Pa
    corotated: Array
    anchors: Array  # 1 for bone
    jiggles: Array
    radii: Array  # of the limb around it, m
    squashes: Array  # (S,) the deepest dent at each sample, m
    rigid_vertices: Array  # (V,)
    vertex_reaches: Array  # (V,) the furthest that skin leaves the tracked pose, m


def nearest_values(sources: Array, values: Array, places: Array, usual: float) -> Array:
    """Of the nearest source that has a number."""
    known = np.isfinite(values)
    if not known.any():
        return np.full(len(places), usual)
    return values[known][cKDTree(sources[known]).query(places)[1]]


def cover_particles(mesh: Mesh, covers: Array, filling: Filling, device: wp.Device) -> Array:
    """(P,) those that only hair or cloth encloses."""
    flesh = Mesh(mesh.vertices, mesh.triangles[~covers[mesh.triangles].all(axis=1)])
    is_cover = np.full(len(filling.indices), covers.any())
    if covers.any() and len(flesh.triangles):
        inner = fill(flesh, filling.spacing, device, whole=mesh).indices
        is_cover = cKDTree(inner).query(filling.indices)[0] > 0
    return is_cover


def find_tissues(
    body: Body, mesh: Mesh, sampling: Sampling, filling: Filling, device: wp.Device
) -> Tissues:
    regions, is_avatar = body.regions or Regions(), body.kind == "AVATAR"
    samples, positions = sampling.mesh.vertices, filling.positions
    covers, rigid, firm = (
        np.zeros(len(mesh.vertices)) if values is None else np.nan_to_num(values)
        for values in (regions.cover, regions.follow, regions.keeps_shape)
    )
    covers, rigid = covers > 0.5, rigid >= RIGID
    stiffness = regions.stiffness
    if stiffness is not None:
        own = (
            body.stiffness
            * max(1e3 * TISSUE_STIFFNESSES["FIRM"] / (body.stiffness or 1), 1) ** firm
        )
        stiffness = np.where(stiffness == 0, own, stiffness)
    on_cover = sampling.blend @ covers > 0.5
    is_cover = cover_particles(mesh, covers, filling, device)
    if is_cover.any():
        is_cover &= cKDTree(samples).query(positions)[0] < THICKEST_COVER * mesh.size()

    def painted(values: Array | None, usual: float, places: Array = positions) -> Array:
        if values is None:
            return np.full(len(places), usual)
        return nearest_values(samples, sampling.blend @ values, places, usual)

    def layered(values: Array | None, usual: float) -> Array:
        """Flesh never takes the material of what covers it, nor the other way round."""
        if values is None or not covers.any():
            return painted(values, usual)
        of_cover, of_flesh = (
            painted(np.where(on, values, np.nan), usual) for on in (covers, ~covers)
        )
        return np.where(is_cover, of_cover, of_flesh)

    is_bone, radii = find_bone_particles(filling)
    follows = layered(regions.follow, 0.0).clip(0, 1) * is_avatar
    anchors = np.maximum(is_avatar * is_bone * ~is_cover, follows**4)
    squashes = SQUASH * radii[cKDTree(positions).query(samples)[1]]
    if on_cover.any() and not on_cover.all():
        beneath = cKDTree(samples[~on_cover]).query(samples[on_cover])[0]
        squashes[on_cover] += np.minimum(beneath, THICKEST_COVER * mesh.size())
    densities = np.where(is_cover, COVER_DENSITY, 1.0)
    softness = painted(regions.softness, 0.0).clip(0, 1)
    reaches = FIRM_DENT * mesh.size() / firm.clip(0.03, 1) ** 2
    squashes = (body.squash_depth or squashes) * painted(regions.squash, 1.0, samples).clip(0, 1)
    return Tissues(
        densities,
        layered(stiffness, body.stiffness) * SOFTEST**softness / densities,
        layered(regions.corotated, body.material == "COROTATED") > 0.5,
        anchors,
        body.jiggle * is_avatar * painted(regions.jiggle, 1.0).clip(0, 1) * (1 - anchors),
        radii,
        np.minimum(squashes, sampling.blend @ reaches),
        rigid & is_avatar,
        reaches if is_avatar else np.full(len(firm), np.finfo(np.float32).max ** 0.4),
    )
