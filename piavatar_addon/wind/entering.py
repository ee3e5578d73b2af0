"""Where the wind enters a modifier stack: after all that makes the tree or puts it in place.

Before a Mirror, the halves would lean opposite ways. Before nodes that scatter leaves on the bark,
those would come and go as it stretches.
"""

import bpy

from ..bake_record import NAME
from .selection import ORIGIN, TESSELLATED

COPIERS = {"ARRAY", "MIRROR", "SCREW"}
PLACERS = {
    *COPIERS, "BOOLEAN", "CAST", "CURVE", "LATTICE", "REMESH", "SHRINKWRAP", "SIMPLE_DEFORM",
    "SKIN", "WARP",
}  # fmt: skip


def shaping_count(obj: bpy.types.Object, with_nodes: bool = True) -> int:
    """How many of the artist's modifiers it takes to make the tree."""
    modifiers = [m for m in obj.modifiers if not m.name.startswith(NAME)]
    if obj.type in TESSELLATED:  # some act on a curve's own points only while they come first
        return len(modifiers)
    # The nodes on an imported scan only show its points.
    kinds = PLACERS | ({"NODES"} if with_nodes and ORIGIN not in obj else set())
    places = [n + 1 for n, m in enumerate(modifiers) if m.type in kinds and m.show_render]
    return max(places, default=0) if obj.type == "MESH" else 0
