"""Find and remove the contact that Simulate Avatar has layered on trees' wind. Needs only bpy.

A contact is a few nodes in the group that plays the wind, and hidden meshes that those read.
Duplicates share that group, so the contact plays only on the object that stands where it was made.
"""

from dataclasses import dataclass
from typing import Any

import bpy

from ..bakes.clearing import all_records, clear_bakes, remove_with_data
from ..bakes.migration import refuse_newer
from ..bakes.record import MUTES, nodes_of
from .selection import findings

VERSION = 1
STORED = "piavatar_contact"  # on the mesh that lists the voxels which it moves
LABEL = "Contact {}"  # of all its nodes, by its key. Two of them also have these names:
ROWS, GATE = "Contact Rows {}", "Contact Gate {}"
SAME_PLACE = 1e-4  # of the greatest number in an object's matrix


@dataclass
class Contact:
    """As one object of a tree plays it."""

    obj: bpy.types.Object
    rows: bpy.types.Object

    @property
    def record(self) -> Any:
        return self.rows.data[STORED]


def stands_as(obj: bpy.types.Object, matrix: Any) -> bool:
    now = [number for row in obj.matrix_world for number in row]
    misses = (abs(number - was) for number, was in zip(now, matrix, strict=True))
    return bool(max(misses) <= SAME_PLACE * max(map(abs, now)))


def contacts_of(obj: bpy.types.Object) -> list[Contact]:
    """Its own, and not its duplicates'. It may have been renamed since, or moved."""
    nodes = [node for node in getattr(nodes_of(obj), "nodes", ()) if node.type == "OBJECT_INFO"]
    meshes = [node.inputs["Object"].default_value for node in nodes]
    found = [Contact(obj, mesh) for mesh in meshes if mesh and STORED in (mesh.data or ())]
    return [
        contact
        for contact in found
        if any(
            piece["name"] == obj.name or stands_as(obj, piece["matrix"])
            for piece in contact.record["pieces"]
        )
    ]


def all_rows() -> list[bpy.types.Object]:
    """One for each contact in the file."""
    meshes = {mesh for mesh in bpy.data.meshes if STORED in mesh and not mesh.library}
    return [obj for obj in bpy.data.objects if obj.data in meshes] if meshes else []


def contacts_in(scene: bpy.types.Scene) -> list[Contact]:
    return [each for obj in (scene.objects if all_rows() else ()) for each in contacts_of(obj)]


def remove_contact(rows: bpy.types.Object) -> None:
    """From all the objects of its tree."""
    stored = rows.data[STORED]
    refuse_newer(stored["pieces"][0]["name"], stored, VERSION)
    key, meshes = stored["key"], {rows}
    for group in bpy.data.node_groups:
        if gate := group.nodes.get(GATE.format(key)):
            source = gate.inputs["False"].links[0].from_socket
            for socket in [link.to_socket for link in gate.outputs[0].links]:
                group.links.new(source, socket)
            for node in [node for node in group.nodes if node.label == LABEL.format(key)]:
                if node.type == "OBJECT_INFO":
                    meshes.add(node.inputs["Object"].default_value)
                group.nodes.remove(node)
    for mesh in meshes - {None}:
        remove_with_data(mesh)


def remove_contacts(scene: bpy.types.Scene) -> None:
    """Before a new simulation: those of its trees, and any that its last one left behind."""
    made_here = {take for take, mute in scene.get(MUTES, {}).items() if not mute}
    left = {rows for rows in all_rows() if rows.data[STORED]["id"] in made_here}
    for rows in left | {contact.rows for contact in contacts_in(scene)}:
        remove_contact(rows)


def clear_before_wind(baked: list[bpy.types.Object]) -> None:
    """Clear Bake. A tree that was in the simulation which is cleared keeps its wind.

    Its contact goes when the tree is among these objects, or with the last of that shot's bodies.
    """
    own = [contact for obj in baked for contact in contacts_of(obj)]
    kept = {contact.obj for contact in own}
    if own or not all(map(findings, baked)):
        kept |= {obj for obj in baked if findings(obj) and obj.piavatar.role == "TREE"}
    for rows in {contact.rows for contact in own}:
        remove_contact(rows)
    before = {record["id"] for record in all_records()}
    clear_bakes([obj for obj in baked if obj not in kept])
    gone = before - {record["id"] for record in all_records()}
    for rows in [rows for rows in all_rows() if rows.data[STORED]["id"] in gone]:
        remove_contact(rows)
