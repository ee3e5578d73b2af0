"""Put baked wind on a tree's objects, in the form that the artist chose."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import tau

import bpy
import numpy as np

from ...engine.errors import BakeError
from ...engine.geometry.vectors import transformed
from ...engine.shot import Array
from ...engine.trees.wind_bake import WindBake
from ..bakes import point_cache
from ..bakes.clearing import clear_bakes
from ..bakes.influence import follow_lead
from ..bakes.record import Take, record_of, start_record
from ..bakes.shape_keys import KeyWriter
from ..common.fcurves import drive
from ..common.splats import has_splats
from .data_meshes import make_data_meshes
from .playback import wind_nodes
from .reading import Piece
from .selection import BRANCHES, PLANTS, STILL, WIND

LARGEST_CACHE = 8 << 30  # bytes


def check_output(pieces: list[Piece], output: str) -> None:
    for piece in pieces:
        if output != "GEOMETRY_NODES" and (piece.obj.type != "MESH" or has_splats(piece.obj)):
            raise BakeError(
                f"'{piece.obj.name}' is a curve, a point cloud or splats, which only the "
                f"Geometry Nodes output can move"
            )


def devoxeliser(bake: WindBake, piece: Piece, cells: Array) -> Callable[[Array], Array]:
    """From the voxels' offsets to the object's, in its own space."""
    to_rig = bake.rig.stance.to_rig @ piece.to_tree
    spread = replace(bake.rig.voxels, point_cells=cells).spread(transformed(to_rig, piece.points))
    back = np.linalg.inv(to_rig[:3, :3]).T
    return lambda offsets: spread @ (offsets @ back)


def loop_samples(bake: WindBake, piece: Piece, cells: Array) -> Iterator[Array]:
    """The first comes again at the end, for the times between the last frame and the seam."""
    to_points = devoxeliser(bake, piece, cells)
    for frame in range(bake.spectrum.loop_frames + 1):
        yield piece.points + to_points(bake.spectrum.offsets(frame))


def attach_wind(bake: WindBake, pieces: list[Piece], scene: bpy.types.Scene, output: str) -> None:
    """Replace each object's earlier bake with this one."""
    lead, spectrum, start = pieces[0].obj, bake.spectrum, scene.frame_start
    frames = range(start, start + spectrum.loop_frames)
    ends = np.cumsum([len(piece.points) for piece in pieces])
    bound = list(zip(pieces, np.split(bake.rig.voxels.point_cells, ends[:-1]), strict=True))
    phase = f"(frame - {start}) / {len(frames)}"
    if output == "POINT_CACHE":
        if (size := 12 * int(ends[-1]) * len(frames)) > LARGEST_CACHE:
            raise BakeError(
                f"The point cache of '{lead.name}' would take {size >> 30} GB: "
                f"shorten the loop, or use Geometry Nodes"
            )
        paths = point_cache.write_point_caches(
            (piece.obj, loop_samples(bake, piece, cells)) for piece, cells in bound
        )
    if output == "GEOMETRY_NODES":
        # Made first, so that the new groups are users of any data mesh that is kept.
        meshes = make_data_meshes(pieces[0], bake)
        groups = [wind_nodes(piece, bake, meshes, cells, start) for piece, cells in bound]
    clear_bakes([piece.obj for piece in pieces])

    for index, (piece, cells) in enumerate(bound):
        obj, take = piece.obj, Take(frames, uuid.uuid4().hex[:8], piece.inputs)
        if output == "SHAPE_KEYS":
            after = obj.modifiers[piece.entry - 1].name if piece.entry else ""
            writer = KeyWriter(obj, scene, take, lead, piece.entry, after)
            to_points = devoxeliser(bake, piece, cells)
            writer.add("Lean", to_points(spectrum.lean), "1")
            for cycles, coefficients in zip(spectrum.cycles, spectrum.coefficients, strict=True):
                for wave, offsets in (("cos", coefficients.real), ("sin", -coefficients.imag)):
                    writer.add(
                        f"{wave} {cycles}", to_points(offsets), f"{wave}({tau * cycles} * {phase})"
                    )
            continue
        start_record(obj, take)
        if output == "POINT_CACHE":
            point_cache.show_rendered_levels(obj, piece.entry)
            cache = point_cache.add_mesh_cache(obj, paths[index], piece.entry)
            drive(cache, "eval_frame", f"{len(frames)} * ({phase} - floor({phase}))")
        else:
            point_cache.add_modifier(obj, "NODES", piece.entry).node_group = groups[index]
        follow_lead(obj, lead)

    stance = bake.rig.stance
    root = np.linalg.solve(stance.to_rig, np.r_[stance.root, 1])[:3]
    root /= scene.unit_settings.scale_length
    branches = bake.rig.branches
    to_lead = np.linalg.inv(stance.to_rig @ pieces[0].to_tree)
    nodes = transformed(to_lead, branches.positions)
    starts = np.where(branches.parents < 0, np.arange(len(nodes)), branches.parents)
    record_of(lead)[BRANCHES] = np.c_[nodes[starts], nodes].astype("<f4").tobytes()
    firsts = bake.plants.node_starts[:-1] if bake.plants else np.zeros(0)
    still = bake.plants.still if bake.plants else np.zeros((0, 3))
    record_of(lead)[PLANTS] = firsts.astype("<i4").tobytes()
    record_of(lead)[STILL] = transformed(to_lead, still).astype("<f4").tobytes()
    record_of(lead)["generator"] = bake.generator
    record_of(lead)[WIND] = {
        "up": stance.up,
        "height": stance.height,
        "root": root.tolist(),
        "ground": max(stance.root[2], 0) / stance.height,
        "frequency": bake.timing.frequency,
        "speed_up": bake.timing.speed_up,
    }
