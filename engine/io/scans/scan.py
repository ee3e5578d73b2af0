"""A scan as plain arrays, in its file's own axes. Needs only numpy.

It is in metres if the file names its units, and else in those.
"""

from dataclasses import dataclass

import numpy as np

from ...errors import BakeError
from ...limits import MOST_POINTS, require_at_most
from ...shot import Array

# The spherical harmonic of degree 0: a splat's mean colour is 0.5 + SH_0 * base.
SH_0 = 0.28209479177387814
# Coefficients above degree 0, for each channel, at degrees 0 to 4.
HARMONIC_COUNTS = (0, 3, 8, 15, 24)
FLATNESS = 0.01  # of its width: a splat with no thickness at all cannot be drawn


@dataclass
class Splats:
    scales: Array  # (N, 3) standard deviations
    rotations: Array  # (N, 4) unit quaternions, w, x, y, z
    opacities: Array  # (N,) 0 to 1
    base: Array  # (N, 3) coefficients of degree 0, f_dc
    harmonics: Array  # (N, K, 3) higher coefficients in the 3DGS order; K is 0, 3, 8 or 15


@dataclass
class Scan:
    positions: Array  # (N, 3) float64, so that map coordinates keep their precision
    colours: Array | None = None  # (N, 3) sRGB, 0 to 1
    face_sizes: Array | None = None  # (F,) corners of each polygon
    face_vertices: Array | None = None  # (sum of face_sizes,) indices into positions
    splats: Splats | None = None
    usual_up: str = "Z"  # what the format normally has: "Z", "Y" or "-Y"
    # (C, 3, 4) if it was made from photographs: as columns, each camera's right, down and
    # forward, and its place
    cameras: Array | None = None


def check_count(count: int) -> None:
    if count <= 0:
        raise BakeError("it has no points")
    require_at_most("it", count, MOST_POINTS, "points")


def unit_colours(values: Array) -> Array:
    """(N, 3) colours from 0 to 1. Formats do not fix the range: LAS often has 8 bits in its 16."""
    colours = np.nan_to_num(values.astype(np.float32), posinf=0.0, neginf=0.0)
    peak = colours.max()
    # Fractions may overshoot 1 a little.
    full = 1 if values.dtype.kind == "f" and peak < 2 else 255 if peak <= 255 else 65535
    return np.clip(colours / full, 0.0, 1.0)


def base_from_colours(colours: Array) -> Array:
    return (colours - 0.5) / SH_0


def colours_from_base(base: Array) -> Array:
    return np.clip(np.nan_to_num(0.5 + SH_0 * base), 0.0, 1.0)


def as_discs(scales: Array) -> Array:
    """(N, 3) for 2D Gaussians, which lie across their third axis."""
    return np.c_[scales[:, :2], FLATNESS * scales[:, :2].min(axis=1)]


def whole_quaternions(smallest: Array, omitted: Array) -> Array:
    """(N, 4) unit quaternions from (N, 3) components and the (N,) place of the largest."""
    is_largest = np.arange(4) == omitted[:, None]
    quaternions = np.empty((len(smallest), 4), np.float32)
    quaternions[~is_largest] = smallest.ravel()
    quaternions[is_largest] = np.sqrt(np.maximum(1.0 - (smallest**2).sum(axis=1), 0.0))
    return quaternions


def splat_scan(positions: Array, splats: Splats, usual_up: str) -> Scan:
    """A scan of splats as decoded: rotations of any length, harmonics up to degree 4."""
    lengths = np.linalg.norm(splats.rotations.astype(np.float64), axis=1, keepdims=True)
    rotations = np.where(lengths == 0, (1.0, 0.0, 0.0, 0.0), splats.rotations / lengths)
    parts = (splats.scales, rotations, splats.opacities, splats.base, splats.harmonics[:, :15])
    splats = Splats(*(np.ascontiguousarray(part, np.float32) for part in parts))
    colours = colours_from_base(splats.base)
    return Scan(positions.astype(np.float64), colours, splats=splats, usual_up=usual_up)
