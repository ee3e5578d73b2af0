"""Put baked wind on a tree's objects, in the form that the artist chose."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from math import tau
from typing import Any

import bpy
import numpy as np
from scipy import sparse

from ...engine.errors import BakeError
from ...engine.geometry.vectors import transformed
from ...engine.shot import Array
from ...engine.trees.posing import posed_frames
from ...engine.trees.weather import Weather
from ...engine.trees.wind_bake import WindBake
from ..bakes import point_cache
from ..bakes.clearing import clear_bakes
from ..bakes.influence import follow_lead
from ..bakes.record import Take, record_of, start_record
from ..bakes.shape_keys import KeyWriter
from ..common.fcurves import drive
from ..common.splats import has_splats
from .data_meshes import make_data_meshes
from .fluttering import leaf_keys
from .output_sizes import check_size
from .playback import wind_nodes
from .reading import Piece
from .selection import BRANCHES, PLANTS, STILL, WIND


def check_output(pieces: list[Piece], output: str) -> None:
    for piece in pieces:
        if output != "GEOMETRY_NODES" and (piece.obj.type != "MESH" or has_splats(piece.obj)):
            raise BakeError(
                f"'{piece.obj.name}' is a curve, a point cloud or splats, which only the "
                f"Geometry Nodes output can move"
            )


def check_weather(name: str, weather: Weather, output: str) -> None:
    if output == "SHAPE_KEYS" and not weather.is_steady:
        raise BakeError(
            f"The wind of '{name}' is keyed, and shape keys can only hold a loop: "
            f"choose Geometry Nodes or Point Cache as the output"
        )


class Bound:
    """One object's share of a bake."""

    def __init__(self, bake: WindBake, piece: Piece, start: int) -> None:
        own = slice(start, start + len(piece.points))
        self.bake, self.piece, self.cells = bake, piece, bake.rig.voxels.point_cells[own]
        self.flutter = bake.flutter and bake.flutter.part(own)
        self.to_rig = bake.rig.stance.to_rig @ piece.to_tree
        self.back = np.linalg.inv(self.to_rig[:3, :3]).T

    def spread(self, shifts: Array | float = 0.0) -> sparse.csr_matrix:
        """Which takes the voxels' offsets to those of its points, shifted so in rig space."""
        places = transformed(self.to_rig, self.piece.points) + shifts
        return replace(self.bake.rig.voxels, point_cells=self.cells).spread(places)

    def samples(self, frames: range) -> Iterator[Array]:
        """Its points at each, and at one more for the times between the last and a loop's seam."""
        weather, points = self.bake.weather, self.piece.points
        stretch = 1 if weather.is_steady else weather.stretch
        times = [stretch * whole for whole in range(frames.start, frames.stop + 1)]
        return posed_frames(self.bake, points, self.cells, self.flutter, self.to_rig, times)

    def keys(self, phase: str) -> Iterator[tuple[str, Array, str]]:
        """Each shape key's name, its offsets in rig space, and its driver."""
        spectrum, spread = self.bake.spectrum, self.spread()
        lean = spread @ spectrum.lean
        yield "Lean", lean, "1"
        for cycles, coefficients in zip(spectrum.cycles, spectrum.coefficients, strict=True):
            for wave, offsets in (("cos", coefficients.real), ("sin", -coefficients.imag)):
                yield f"{wave} {cycles}", spread @ offsets, f"{wave}({tau * cycles} * {phase})"
        if self.flutter:
            # Keys only add, so a leaf turns as it would on the tree's steady lean.
            swings, curls = (
                each + self.spread(each) @ spectrum.lean - lean
                for each in (self.flutter.swings, self.flutter.curls)
            )
            leaning = replace(self.flutter, swings=swings, curls=curls)
            yield from leaf_keys(leaning, self.bake.weather.leaf_turns[0], phase)


def frames_of(bake: WindBake) -> range:
    """One loop, or all of the keyed weather."""
    weather = bake.weather
    count = bake.timing.loop_frames if weather.is_steady else len(weather.speeds)
    return range(weather.first, weather.first + count)


def attach_wind(bake: WindBake, pieces: list[Piece], scene: bpy.types.Scene, output: str) -> None:
    """Replace each object's earlier bake with this one."""
    lead, weather, frames = pieces[0].obj, bake.weather, frames_of(bake)
    start, count = frames.start, len(frames)
    phase = f"(frame - {start}) / {count}"
    starts = np.cumsum([0, *(len(piece.points) for piece in pieces)])
    bound = [Bound(bake, piece, first) for piece, first in zip(pieces, starts, strict=False)]
    if output == "POINT_CACHE":
        check_size(pieces, output, len(frames))  # an automatic loop's length is known only now
        paths = point_cache.write_point_caches(
            (each.piece.obj, each.samples(frames)) for each in bound
        )
    if output == "GEOMETRY_NODES":
        # Made first, so that the new groups are users of any data mesh that is kept.
        meshes = make_data_meshes(pieces[0], bake)
        groups = [wind_nodes(each.piece, bake, meshes, each.cells, each.flutter) for each in bound]
    clear_bakes([piece.obj for piece in pieces])

    for index, piece in enumerate(pieces):
        obj, take = piece.obj, Take(frames, uuid.uuid4().hex[:8], piece.inputs)
        if output == "SHAPE_KEYS":
            after = obj.modifiers[piece.entry - 1].name if piece.entry else ""
            writer = KeyWriter(obj, scene, take, lead, piece.entry, after)
            for name, offsets, expression in bound[index].keys(phase):
                writer.add(name, offsets @ bound[index].back, expression)
            continue
        start_record(obj, take)["loops"] = weather.is_steady
        if output == "POINT_CACHE":
            point_cache.show_rendered_levels(obj, piece.entry)
            cache = point_cache.add_mesh_cache(obj, paths[index], piece.entry)
            looped = f"{count} * ({phase} - floor({phase}))"
            once = f"frame / {weather.stretch} - {start}"
            drive(cache, "eval_frame", looped if weather.is_steady else once)
        else:
            point_cache.add_modifier(obj, "NODES", piece.entry).node_group = groups[index]
        follow_lead(obj, lead)
    note_findings(bake, pieces[0], record_of(lead))


def note_findings(bake: WindBake, lead: Piece, record: Any) -> None:
    """For the panel and for Show Branches."""
    stance = bake.rig.stance
    root = stance.root_in(stance.to_rig)
    root /= lead.unit
    branches = bake.rig.branches
    to_lead = np.linalg.inv(stance.to_rig @ lead.to_tree)
    nodes = transformed(to_lead, branches.positions)
    starts = np.where(branches.parents < 0, np.arange(len(nodes)), branches.parents)
    record[BRANCHES] = np.c_[nodes[starts], nodes].astype("<f4").tobytes()
    firsts = bake.plants.node_starts[:-1] if bake.plants else np.zeros(0)
    still = bake.plants.still if bake.plants else np.zeros((0, 3))
    record[PLANTS] = firsts.astype("<i4").tobytes()
    record[STILL] = transformed(to_lead, still).astype("<f4").tobytes()
    record["generator"] = bake.generator
    record[WIND] = {
        "up": stance.up,
        "height": stance.height,
        "root": root.tolist(),
        "ground": max(stance.root[2], 0) / stance.height,
        "frequency": bake.timing.frequency,
        "speed_up": bake.timing.speed_up,
    }
