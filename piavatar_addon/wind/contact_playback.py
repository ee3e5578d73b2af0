"""Layer a tree's simulated bends over its wind, as keyed shapes that Geometry Nodes add to it."""

import uuid
from dataclasses import dataclass

import bpy
import numpy as np

from ...engine.geometry.vectors import transformed
from ...engine.shot import Array
from ...engine.trees.bends import Bend
from ..bakes.influence import HOLD
from ..bakes.record import Take
from ..common.keyframes import new_curve, set_keys
from ..common.meshes import matrix_of, new_points, set_attribute
from ..common.nodes import Nodes, Socket
from .contact_layers import GATE, LABEL, ROWS, STORED, VERSION
from .data_meshes import data_mesh, wind_nodes_of

ROW = "row"  # a voxel's place among those of all the plants that are bent, or -1
SAME_PLACE = 1e-3  # of the tree's size
ROUNDING = 1e-6  # of its distance from the world's origin


@dataclass
class BentPlant:
    voxels: Array  # that it moves
    bends: list[Bend]


def keyed_mesh(name: str, plant: BentPlant, first_row: int, take: Take) -> bpy.types.Object:
    """Its positions are the offsets of that plant's voxels."""
    layer = new_points(name, np.zeros((len(plant.voxels), 3)))
    set_attribute(layer.data, ROW, "INT", first_row + np.arange(len(plant.voxels)))
    layer.shape_key_add(name="Basis")
    for bend in plant.bends:
        frames, last = take.frames[0] + bend.frames, take.frames[0] + bend.frames[-1]
        held = [last + HOLD] * int(last == take.frames[-1])
        frames = take.stretch * np.r_[frames[0] - 1, frames, held, last + 1]
        for weights, shape in zip(bend.weights.T, bend.shapes, strict=True):
            key = layer.shape_key_add(name="Contact", from_mix=False)
            key.slider_min, key.value = -1.0, 0.0
            key.points.foreach_set("co", shape.ravel())
            values = np.r_[0, weights, [weights[-1]] * len(held), 0]
            set_keys(new_curve(key.id_data, key.path_from_id("value"), 0), frames, values)
    return layer


def stands_here(nodes: Nodes, obj: bpy.types.Object, height: float) -> Socket:
    """Whether the object that plays the group is placed as this one is now."""
    from_rig = np.linalg.inv(np.reshape(wind_nodes_of(obj)["to_rig"], (4, 4)))
    marks = transformed(from_rig, height * np.array([[0, 0, 0], [1, 0.6, 1]]))
    places = transformed(matrix_of(obj.matrix_world), marks)
    placed = nodes.own_transform()
    misses = [
        nodes.add(
            "ShaderNodeVectorMath",
            {0: nodes.transformed(mark, placed), 1: place},
            operation="DISTANCE",
        )["Value"]
        for mark, place in zip(marks, places, strict=True)
    ]
    slack = SAME_PLACE * np.linalg.norm(places[1] - places[0]) + ROUNDING * np.abs(places).max()
    return nodes.math("LESS_THAN", nodes.math("MAXIMUM", *misses), slack)


def add_to_drags(
    obj: bpy.types.Object,
    key: str,
    rows: bpy.types.Object,
    layers: list[bpy.types.Object],
    height: float,
) -> None:
    """All that read the group's recorded drags then read those with the contact added."""
    group = wind_nodes_of(obj)
    nodes, earlier, drags = Nodes(group), set(group.nodes), group.nodes["Drags"].outputs["Geometry"]
    readers = [link.to_socket for link in drags.links]
    bent, *others = (nodes.geometry_of(layer, "Contact") for layer in layers)
    if others:
        inputs = {"Geometry": nodes.join(bent, *others), "Sort Weight": nodes.attribute(ROW, "INT")}
        bent = nodes.add("GeometryNodeSortElements", inputs)[0]
    listed = nodes.geometry_of(rows, ROWS.format(key))
    row = nodes.sample(listed, nodes.attribute(ROW, "INT"), nodes.index(), "INT")
    inputs = {"Geometry": drags, "Offset": nodes.sample(bent, nodes.position(), row)}
    added = nodes.add("GeometryNodeSetPosition", inputs)[0]
    inputs = {"Switch": stands_here(nodes, obj, height), "False": drags, "True": added}
    gate = nodes.add("GeometryNodeSwitch", inputs, input_type="GEOMETRY", name=GATE.format(key))[0]
    for socket in readers:
        group.links.new(gate, socket)
    left, top = drags.node.location.x, max(node.location.y for node in earlier)
    for number, node in enumerate(node for node in group.nodes if node not in earlier):
        node.label, node.location = LABEL.format(key), (left + 200 * number, top + 400)


def attach_contact(
    pieces: list[bpy.types.Object], plants: list[BentPlant], height: float, take: Take
) -> None:
    """On the objects of one tree, which is of that `height` in its rig space."""
    name, key = pieces[0].name, uuid.uuid4().hex[:8]
    numbers = np.full(len(data_mesh(pieces[0], "Voxels").data.vertices), -1)
    layers, count = [], 0
    for plant in plants:
        layers.append(keyed_mesh(f".{name} Contact", plant, count, take))
        numbers[plant.voxels] = count + np.arange(len(plant.voxels))
        count += len(plant.voxels)
    rows = new_points(f".{name} Contact Rows", np.zeros((len(numbers), 3)))
    set_attribute(rows.data, ROW, "INT", numbers)
    rows.data[STORED] = {
        "version": VERSION,
        "key": key,
        "id": take.id,
        "frames": (take.frames[0], take.frames[-1]),
        "inputs": take.inputs,
        "pieces": [{"name": o.name, "matrix": np.ravel(o.matrix_world).tolist()} for o in pieces],
    }
    for obj in {wind_nodes_of(obj): obj for obj in pieces}.values():
        add_to_drags(obj, key, rows, layers, height)
