"""Set collision up: the patches that look for contacts, and the shapes that they look for."""

import itertools

import numpy as np
import warp as wp

from ..bodies.prepared import Prepared
from ..geometry.grouping import group_best, group_means, group_rows
from ..geometry.meshes import Mesh
from ..geometry.sampling import without_slivers
from ..geometry.simplifying import simplified
from ..runtime.arrays import Arrays, Starts, Tables, table
from ..shot import Array
from .arrays import Patch, Shape
from .hard_meshes import bound_rows, face_rows, in_tree_order
from .limbs import limb_shapes, touching_links
from .tuning import FLOOR_ZONE, START_OVERLAP

PATCH_WIDTH = 4  # samples
STRETCH = 1.5  # the most that a patch which deforms is taken to widen


def patch_tables(prepared: Prepared, samples: Array, starts: Starts) -> Tables:
    """Group the samples that look for contacts: a hard body's spikes, or all of flesh's."""
    assert prepared.sampling
    is_spike = np.arange(len(samples))[::-1] < prepared.sampling.spike_count
    looking = np.nonzero(is_spike | prepared.has_flesh)[0]
    rows = {"sample_patches": np.full(len(samples), -1)}
    if len(looking):
        skin = samples["skin"][looking]
        positions = skin["position"].astype(float)
        cubes = np.floor(positions / (PATCH_WIDTH * prepared.spacing)).astype(np.int64)
        patches = group_rows(np.c_[cubes, skin["link"], is_spike[looking]])
        means = group_means(patches, positions)
        middles = group_best(patches, -np.linalg.norm(positions - means[patches], axis=1))
        reaches = np.linalg.norm(positions - positions[middles][patches], axis=1)
        rows["sample_patches"][looking] = patches + starts["patches"]
        rows["patch_samples"] = looking[np.argsort(patches, kind="stable")] + starts["samples"]
        ends = starts["patch_samples"] + np.cumsum(np.bincount(patches))
        rows["patches"] = table(
            Patch,
            len(middles),
            sample=looking[middles] + starts["samples"],
            radius=(STRETCH if prepared.deforms else 1.0) * reaches[group_best(patches, reaches)],
            first_sample=ends - np.bincount(patches),
            end_sample=ends,
            is_spike=is_spike[looking[middles]],
        )
    return rows


def is_looked_for(own: Prepared, bodies: list[Prepared], up: Array) -> bool:
    """Whether anything looks for that body. If not, no mesh of it need follow its flesh."""
    heights = own.body.vertices @ up
    floor = heights.min() + FLOOR_ZONE * own.size if own.is_driven and not own.roams else -np.inf
    for other in (each for each in bodies if each is not own):
        if other.has_flesh:
            return True
        if len(spikes := other.spikes) and (other.moves or (spikes @ up).max() > floor):
            return True
    return False


def add_shapes(arrays: Arrays, bodies: list[Prepared], up: Array) -> list[list[wp.Mesh]]:
    """Returns each body's meshes, which live only as long as they are kept."""
    shapes, device = [(index, 0) for index in range(len(bodies))], arrays.device
    patch_limbs: list[int] = []
    hard, all_meshes = {}, []
    for prepared in bodies:
        index, rows = prepared.index, prepared.rows
        is_met = not prepared.has_flesh or is_looked_for(prepared, bodies, up)
        if not (prepared.deforms and prepared.sampling):
            hard[index] = in_tree_order(without_slivers(simplified(prepared.mesh, device)))
            meshes = [hard[index].to_warp(device)]
        else:
            surface = prepared.sampling.mesh
            if not prepared.has_flesh:
                hard[index] = surface
            limbs: list[Array] = []
            prepared.touching = touching_links(prepared)
            if prepared.touching.any():
                patches = arrays.table("patches")[rows["patches"]]
                limbs, can_touch = limb_shapes(prepared, patches["sample"] - rows["samples"].start)
                patches["end_limb"] = len(patch_limbs) + np.cumsum(can_touch.sum(axis=1))
                patches["first_limb"] = patches["end_limb"] - can_touch.sum(axis=1)
                patch_limbs += list(len(shapes) + np.nonzero(can_touch)[1])
            points = arrays.systems["bodies"].points[rows["samples"]]
            points.assign(surface.vertices.astype(np.float32))
            meshes = [
                wp.Mesh(points, wp.array(faces.ravel(), dtype=wp.int32, device=device))
                for faces in [surface.triangles] * is_met + limbs
            ]
            shapes += [(index, mesh.id) for mesh in meshes[is_met:]]
        if is_met:
            shapes[index] = (index, meshes[0].id)
        all_meshes.append(meshes)
    owners, ids = zip(*shapes, strict=True)
    arrays.add({"shapes": table(Shape, len(ids), body=owners, mesh=ids)})
    arrays.add({"patch_limbs": np.array(patch_limbs, np.int32)})
    add_pairs(arrays, hard)
    return all_meshes


def add_pairs(arrays: Arrays, hard: dict[int, Mesh]) -> None:
    """The pairs of hard bodies, given by index, that have a prop in them, and what those need."""
    bodies, shapes = arrays.table("bodies"), arrays.table("shapes")
    pairs = np.array(list(itertools.combinations(sorted(hard), 2)), np.int32).reshape(-1, 2)
    pairs = pairs[bodies["is_rigid"][pairs[:, 0]]]
    for index, mesh in hard.items():
        shapes["face_size"][index] = mesh.face_size()
    # The finer mesh is the one that is walked, since small faces have few others near them.
    sizes = np.where(bodies["mesh_deforms"], np.inf, shapes["face_size"][: len(bodies)])[pairs]
    pairs = np.where(sizes[:, 1:] < sizes[:, :1], pairs[:, ::-1], pairs)
    arrays.add({"pairs": pairs})
    for index in np.unique(pairs):
        mesh, deforms = hard[index], bool(bodies["mesh_deforms"][index])
        shapes["first_face"][index] = arrays.add({"faces": face_rows(mesh, deforms)})["faces"].start
        if not deforms:
            bounds = bound_rows(mesh, index in pairs[:, 0])
            shapes["first_bound"][index] = arrays.add({"bounds": bounds})["bounds"].start
            shapes["bound_count"][index] = len(bounds)


def allow_overlaps(arrays: Arrays, bodies: list[Prepared]) -> None:
    """Have the next substep look deep enough to find what already overlaps."""
    for prepared in bodies:
        if (rows := prepared.rows["patches"]).stop > rows.start:
            arrays.systems["collision"].patch_depths[rows].fill_(START_OVERLAP * prepared.size)
