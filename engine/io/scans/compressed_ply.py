"""PlayCanvas's compressed PLY: four words a splat, as fractions of its chunk's ranges."""

import numpy as np

from ...errors import BakeError
from ...shot import Array
from .ply_fields import columns, harmonics, names
from .scan import Scan, Splats, base_from_colours, splat_scan, whole_quaternions

CHUNK_SIZE = 256


def fractions(words: Array, widths: tuple[int, ...]) -> Array:
    """(N, len(widths)) bit fields from 0 to 1. The last is in the lowest bits."""
    shifts = sum(widths) - np.cumsum(widths)
    masks = 2 ** np.array(widths) - 1
    return ((words[:, None] >> shifts) & masks) / masks


def decode_compressed(elements: dict[str, Array]) -> Scan:
    vertices = elements["vertex"]
    count = len(vertices)
    if len(elements.get("chunk", ())) != -(-count // CHUNK_SIZE):
        raise BakeError("it is damaged: its chunks do not match its number of splats")
    chunks = elements["chunk"]
    owners = np.arange(count) // CHUNK_SIZE

    def within(shares: Array, *quantities: str) -> Array:
        low = columns(chunks, [f"min_{name}" for name in quantities], np.float64)[owners]
        high = columns(chunks, [f"max_{name}" for name in quantities], np.float64)[owners]
        return low + shares * (high - low)

    packed = [f"packed_{name}" for name in ("position", "rotation", "scale", "color")]
    position, rotation, scale, colour = columns(vertices, packed, np.uint32).T
    rgba = fractions(colour, (8, 8, 8, 8))
    # Early files have no colour ranges.
    rgb = within(rgba[:, :3], "r", "g", "b") if "min_r" in names(chunks) else rgba[:, :3]
    smallest = (fractions(rotation, (10, 10, 10)) - 0.5) * np.sqrt(2)
    splats = Splats(
        scales=np.exp(within(fractions(scale, (11, 10, 11)), "scale_x", "scale_y", "scale_z")),
        rotations=whole_quaternions(smallest, rotation >> 30),
        opacities=rgba[:, 3],
        base=base_from_colours(rgb),
        harmonics=np.empty((count, 0, 3)),
    )
    if "sh" in elements:
        if len(elements["sh"]) != count:
            raise BakeError("it is damaged: its harmonics do not match its number of splats")
        # A byte names one of 256 bins from -4 to 4.
        splats.harmonics = (harmonics(elements["sh"]) + 0.5) / 32 - 4
    return splat_scan(within(fractions(position, (11, 10, 11)), "x", "y", "z"), splats, "-Y")
