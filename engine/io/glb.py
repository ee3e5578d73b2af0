"""Edit a binary glTF file, and add normals to its morph targets. Needs only numpy and scipy."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import orthogonal_procrustes

from ..shot import Array

FAN = "_PIAVATAR_FAN"  # an attribute: which row of its mesh's `Shading` a vertex has
FLOAT, UNSIGNED, ARRAY_BUFFER = 5126, 5125, 34962
WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}


@dataclass
class Shading:
    """A row for each fan: the corners round a vertex that share a normal."""

    positions: Array  # (N, 3) at rest
    normals: Array  # (N, 3) at rest
    changes: list[Array]  # (N, 3) of the normals, for each target


class Glb:
    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        end = 20 + struct.unpack_from("<I", data, 12)[0]
        self.document, self.binary = json.loads(data[20:end]), bytearray(data[end + 8 :])

    def read(self, number: int) -> Array:
        """Floats that lie side by side, as Blender writes a vertex attribute."""
        accessor = self.document["accessors"][number]
        view, width = self.document["bufferViews"][accessor["bufferView"]], WIDTHS[accessor["type"]]
        start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        values = np.frombuffer(self.binary, "<f4", width * accessor["count"], start)
        return values.reshape(-1, width).copy()

    def _add_view(self, values: Array) -> dict[str, int]:
        views = self.document["bufferViews"]
        views.append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": values.nbytes})
        self.binary += values.tobytes()
        return {"bufferView": len(views) - 1}

    def add(self, vectors: Array) -> int:
        """An accessor for (N, 3), which is sparse if that is smaller."""
        accessor: dict[str, Any] = {"componentType": FLOAT, "type": "VEC3", "count": len(vectors)}
        rows = np.flatnonzero(vectors.any(axis=1) | (np.arange(len(vectors)) == 0))
        if 4 * len(rows) < 3 * len(vectors):
            accessor["sparse"] = {
                "count": len(rows),
                "indices": {**self._add_view(rows.astype("<u4")), "componentType": UNSIGNED},
                "values": self._add_view(vectors[rows].astype("<f4")),
            }
        else:
            accessor |= self._add_view(vectors.astype("<f4"))
            self.document["bufferViews"][-1]["target"] = ARRAY_BUFFER
        self.document["accessors"].append(accessor)
        return len(self.document["accessors"]) - 1

    def replace(self, number: int, values: Array) -> None:
        """By no more bytes than it has, for an accessor that is alone in its view."""
        view = self.document["bufferViews"][self.document["accessors"][number]["bufferView"]]
        start, view["byteLength"] = view.get("byteOffset", 0), values.nbytes
        self.binary[start : start + values.nbytes] = values.tobytes()

    def pack(self) -> None:
        """Drop the bytes that are in no view."""
        old, self.binary = self.binary, bytearray()
        for view in self.document["bufferViews"]:
            start, view["byteOffset"] = view.get("byteOffset", 0), len(self.binary)
            self.binary += old[start : start + view["byteLength"]] + bytes(-view["byteLength"] % 4)

    def write(self, path: Path) -> None:
        self.document["buffers"][0]["byteLength"] = len(self.binary)
        text = json.dumps(self.document, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        with open(path, "wb") as file:
            file.write(struct.pack("<4sII", b"glTF", 2, 28 + len(text) + len(self.binary)))
            for kind, chunk in ((b"JSON", text), (b"BIN", self.binary)):
                file.write(struct.pack("<I4s", len(chunk), kind))
                file.write(chunk)


def directions(positions: Array, normals: Array) -> Array:
    """(2 N, 3) that turn with a mesh, whatever its place and size."""
    spokes = positions - positions.mean(axis=0)
    return np.r_[spokes / (np.abs(spokes).max() or 1), normals]


def add_morph_normals(path: Path, shadings: dict[str, Shading]) -> None:
    """By the names of meshes, which have the attribute FAN."""
    glb = Glb(path)
    for mesh in glb.document.get("meshes", ()):
        for primitive in mesh["primitives"] if mesh["name"] in shadings else ():
            shading, attributes = shadings[mesh["name"]], primitive["attributes"]
            fans = glb.read(attributes.pop(FAN))[:, 0].astype(int)
            # The exporter has turned the mesh to Y up, and by its rig's rotation.
            turn, _ = orthogonal_procrustes(
                directions(shading.positions[fans], shading.normals[fans]),
                directions(glb.read(attributes["POSITION"]), glb.read(attributes["NORMAL"])),
            )
            for target, changes in zip(primitive["targets"], shading.changes, strict=True):
                target["NORMAL"] = glb.add(changes[fans] @ turn)
    glb.write(path)
