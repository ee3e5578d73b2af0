"""Hidden meshes that hold a tree's spectrum for Geometry Nodes. They are in no scene."""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...engine.errors import BakeError
from ...engine.records import pack, unpack
from ...engine.shot import Array
from ...engine.trees.wind_bake import RECORDS, WindBake
from ..attributes import get_attribute, new_points, set_attribute
from ..bake_record import nodes_of

VERSION = 1  # of the attributes below, and of the fields of `RECORDS`
STORED = "piavatar_wind"
LEAN, COSINE, SINE, CORNER, CELL = "lean", "cosine_{}", "sine_{}", "corner_{}", "cell"


@dataclass
class Carriers:
    """All in rig space."""

    voxels: bpy.types.Object  # with the spectrum
    cells: bpy.types.Object  # at their centres, with their voxels
    drags: bpy.types.Object  # its positions are the voxels' offsets


def wind_nodes_of(obj: bpy.types.Object) -> bpy.types.NodeTree:
    group = nodes_of(obj)
    if group is None:
        raise BakeError(f"'{obj.name}' cannot be dragged: bake wind on it as Geometry Nodes first")
    return group


def carrier(obj: bpy.types.Object, name: str) -> bpy.types.Object:
    return wind_nodes_of(obj).nodes[name].inputs["Object"].default_value


def reusable_drags(obj: bpy.types.Object, positions: Array) -> bpy.types.Object | None:
    """Recorded drags outlast a change of wind, which leaves the voxels as they were."""
    if nodes_of(obj) is None:
        return None
    before = get_attribute(carrier(obj, "Voxels").data, "position")
    return carrier(obj, "Drags") if np.array_equal(before, positions.astype(np.float32)) else None


def make_carriers(obj: bpy.types.Object, bake: WindBake) -> Carriers:
    """For a tree whose lead is `obj`, before its earlier bake is cleared."""
    name, grid, spectrum = obj.name, bake.rig.voxels, bake.spectrum
    voxels = new_points(f".{name} Voxels", grid.positions)
    set_attribute(voxels.data, LEAN, "FLOAT_VECTOR", spectrum.lean)
    for index, coefficients in enumerate(spectrum.coefficients):
        set_attribute(voxels.data, COSINE.format(index), "FLOAT_VECTOR", coefficients.real)
        set_attribute(voxels.data, SINE.format(index), "FLOAT_VECTOR", -coefficients.imag)
    cells = new_points(f".{name} Cells", grid.positions[grid.cells[:, 0]] + 0.5 * grid.size)
    for index, corners in enumerate(grid.cells.T):
        set_attribute(cells.data, CORNER.format(index), "INT", corners)

    # What dragging needs, less all that the attributes already hold.
    nothing = np.zeros(0)
    rig = replace(bake.rig, voxels=replace(grid, positions=nothing, point_cells=nothing))
    rest = replace(bake, rig=rig, spectrum=replace(spectrum, coefficients=nothing, lean=nothing))
    voxels.data[STORED] = {"version": VERSION, "bake": pack(rest)}
    drags = reusable_drags(obj, grid.positions)
    return Carriers(voxels, cells, drags or new_points(f".{name} Drags", 0 * grid.positions))


def load_bake(name: str, voxels: bpy.types.Object) -> WindBake:
    """All but which cell each point is in."""
    mesh = voxels.data
    if mesh[STORED]["version"] > VERSION:
        raise BakeError(f"'{name}' was baked by a newer PIAvatar: update the add-on")
    bake: WindBake = unpack(mesh[STORED]["bake"], RECORDS)
    bake.rig.voxels.positions = get_attribute(mesh, "position")
    bake.spectrum.lean = get_attribute(mesh, LEAN)
    bins = range(len(bake.spectrum.cycles))
    bake.spectrum.coefficients = np.array(
        [
            get_attribute(mesh, COSINE.format(n)) - 1j * get_attribute(mesh, SINE.format(n))
            for n in bins
        ]
    )
    return bake
