"""Hidden meshes that hold a tree's spectrum for Geometry Nodes. They are in no scene."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import bpy
import numpy as np
from scipy.spatial import cKDTree

from ...engine.errors import BakeError
from ...engine.geometry.vectors import transformed
from ...engine.io.records import pack, unpack
from ...engine.shot import Array
from ...engine.trees.wind_bake import RECORDS, WindBake
from ..bakes.migration import refuse_newer
from ..bakes.record import nodes_of
from ..bakes.staleness import has_same_shape
from ..common.fcurves import keys_on
from ..common.keyframes import new_curve, set_keys
from ..common.meshes import get_attribute, new_points, set_attribute, values_of
from .gusting import Tables, make_tables
from .holding import end_live
from .migration import from_spectrum
from .reading import Piece

VERSION = 3  # of the attributes below, and of the fields of `RECORDS`
STORED = "piavatar_wind"
SHAPE, CORNER, CELL = "shape_{}", "corner_{}", "cell"
PER_SIZE = "per_size"  # 1/m, of a cell. Only a capture has it, since its plants' cells differ


@dataclass
class DataMeshes:
    """All in rig space."""

    voxels: bpy.types.Object  # with the response's shapes
    cells: bpy.types.Object  # at their centres, with their voxels
    drags: bpy.types.Object  # its positions are the voxels' offsets
    tables: Tables


def wind_nodes_of(obj: bpy.types.Object) -> bpy.types.NodeTree:
    group = nodes_of(obj)
    if group is None:
        raise BakeError(f"'{obj.name}' cannot be dragged: bake wind on it as Geometry Nodes first")
    return group


def data_mesh(obj: bpy.types.Object, name: str) -> bpy.types.Object:
    return wind_nodes_of(obj).nodes[name].inputs["Object"].default_value


def kept_drags(lead: Piece, bake: WindBake) -> bpy.types.Object:
    """Recorded drags outlast another bake of the same shape, even one that has other voxels."""
    obj, places = lead.obj, bake.rig.voxels.positions
    if nodes_of(obj):
        before = get_attribute(data_mesh(obj, "Voxels").data, "position")
        layer = data_mesh(obj, "Drags")
        if np.array_equal(before, places.astype(np.float32)):
            end_live(layer)
            return layer
    drags = new_points(f".{obj.name} Drags", 0 * places)
    if nodes_of(obj) and layer.data.shape_keys and has_same_shape(obj):
        old_rig = np.reshape(wind_nodes_of(obj)["to_rig"], (4, 4))
        to_new = bake.rig.stance.to_rig @ lead.to_tree @ np.linalg.inv(old_rig)
        nearest = cKDTree(transformed(to_new, before)).query(places)[1]
        is_free = bake.rig.weights.sum(axis=1).A > 0
        copy_keys(layer, drags, lambda offsets: is_free * offsets[nearest] @ to_new[:3, :3].T)
    return drags


def copy_keys(
    old: bpy.types.Object, new: bpy.types.Object, moved: Callable[[Array], Array]
) -> None:
    """With their animation."""
    new.shape_key_add(name="Basis")
    for key in old.data.shape_keys.key_blocks[1:]:
        for curve in keys_on(key, "value"):
            copy = new.shape_key_add(name=key.name, from_mix=False)
            copy.slider_min = key.slider_min
            offsets = moved(values_of(key.points, "co", 3))
            copy.points.foreach_set("co", offsets.astype(np.float32).ravel())
            keys = values_of(curve.keyframe_points, "co", 2)
            set_keys(new_curve(copy.id_data, copy.path_from_id("value"), 0), *keys.T)


def make_data_meshes(lead: Piece, bake: WindBake) -> DataMeshes:
    """Before the tree's earlier bake is cleared."""
    name, grid = lead.obj.name, bake.rig.voxels
    voxels = new_points(f".{name} Voxels", grid.positions)
    for index, shape in enumerate(bake.response.shapes):
        set_attribute(voxels.data, SHAPE.format(index), "FLOAT_VECTOR", shape)
    cells = new_points(f".{name} Cells", grid.positions[grid.cells[:, 0]] + 0.5 * grid.sizes)
    if bake.plants:
        set_attribute(cells.data, PER_SIZE, "FLOAT", 1 / grid.sizes[:, 0])
    for index, corners in enumerate(grid.cells.T):
        set_attribute(cells.data, CORNER.format(index), "INT", corners)

    # What dragging needs, less all that the attributes already hold.
    nothing = np.zeros(0)
    rig = replace(bake.rig, voxels=replace(grid, positions=nothing, point_cells=nothing))
    rest = replace(bake, rig=rig, response=replace(bake.response, shapes=nothing), flutter=None)
    voxels.data[STORED] = {"version": VERSION, "bake": pack(rest)}
    return DataMeshes(voxels, cells, kept_drags(lead, bake), make_tables(name, bake))


def load_bake(name: str, voxels: bpy.types.Object) -> WindBake:
    """All but which cell each point is in, and its leaves' flutter."""
    mesh = voxels.data
    refuse_newer(name, mesh[STORED], VERSION)
    if mesh[STORED]["version"] < VERSION:
        bake = from_spectrum(mesh, mesh[STORED]["bake"])
    else:
        bake = unpack(mesh[STORED]["bake"], RECORDS)
        numbers = range(bake.response.table.shape[-1])
        bake.response.shapes = np.array([get_attribute(mesh, SHAPE.format(n)) for n in numbers])
    bake.rig.voxels.positions = get_attribute(mesh, "position")
    return bake
