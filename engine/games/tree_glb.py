"""What Blender's glTF exporter leaves to do for a tree."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ..io.glb import Glb

# It writes no UVs for points, but it writes any attribute that starts with _.
TEXEL = "_PIAVATAR_TEXEL"
UNSIGNED_SHORT = 5123


def halve_weights(glb: Glb, number: int) -> None:
    """Floats would outweigh a scan's own points, and bytes would dent thin twigs."""
    accessor = glb.document["accessors"][number]
    if accessor["componentType"] != UNSIGNED_SHORT:
        glb.replace(number, np.round(65535 * glb.read(number)).astype("<u2"))
        accessor |= {"componentType": UNSIGNED_SHORT, "normalized": True}


def lift(document: dict[str, Any], number: int) -> None:
    """Make a node a root. glTF ignores the parents of a skinned mesh, but not all engines do."""
    for node in document["nodes"]:
        if number in node.get("children", ()):
            node["children"].remove(number)
            document["scenes"][0]["nodes"].append(number)


def finish_trees(path: Path, names: Collection[str]) -> None:
    """For the meshes of those names."""
    glb = Glb(path)
    for number, node in enumerate(glb.document["nodes"]):
        mesh = glb.document["meshes"][node["mesh"]] if "mesh" in node else {}
        if mesh.get("name") not in names:
            continue
        if "skin" in node:
            lift(glb.document, number)
        for attributes in (primitive["attributes"] for primitive in mesh["primitives"]):
            if "WEIGHTS_0" in attributes:
                halve_weights(glb, attributes["WEIGHTS_0"])
            if TEXEL in attributes:
                attributes["TEXCOORD_0"] = attributes.pop(TEXEL)
    glb.pack()
    glb.write(path)
