"""PlayCanvas's SOG splats, versions 1 to 3: each splat is one pixel of several pictures."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from ...errors import BakeError
from ...limits import require_modest_expansion
from ...shot import Array
from .pictures import Decoder
from .scan import (
    HARMONIC_COUNTS,
    Scan,
    Splats,
    as_discs,
    check_count,
    splat_scan,
    whole_quaternions,
)
from .sog_files import SogFiles, sog_files

BYTES = np.arange(256)
PALETTE_ROW, LARGEST_PALETTE = 64, 1 << 18  # entries
PLACE_BYTES = 6  # of a splat. Its other fields can well be the same throughout
OPAQUE = 204  # in version 3, whose byte goes with the square root of the opacity


def read_sog(path: Path, decode: Decoder) -> Scan:
    with sog_files(path, decode) as files:
        meta = files.meta()
        try:
            return decode_splats(meta, files)
        except KeyError as error:
            raise BakeError(f"it is damaged: its description lacks {error}") from None
        except (TypeError, ValueError, IndexError, OverflowError):
            raise BakeError("it is damaged: its description has a wrong value") from None


def decode_splats(meta: Any, files: SogFiles) -> Scan:
    if (version := int(meta.get("version", 1))) not in (1, 2, 3):
        raise BakeError(f"it is SOG version {version}, and only versions 1 to 3 are read")
    check_count(count := int(meta["count"] if version > 1 else meta["means"]["shape"][0]))
    packed = sum(map(files.size, meta["means"]["files"]))
    require_modest_expansion("it", packed + 1, PLACE_BYTES * count)

    def pixels(field: str, number: int = 0) -> Array:
        """(count, 4) bytes."""
        return files.picture(meta[field]["files"][number], count, count).reshape(-1, 4)[:count]

    low, high = (np.array(meta["means"][end], float).reshape(3) for end in ("mins", "maxs"))
    steps = pixels("means", 1)[:, :3].astype(np.uint16) << 8 | pixels("means")[:, :3]
    logs = low + steps * ((high - low) / 65535)
    colours, base = pixels("sh0"), levels(meta["sh0"], 4)
    opacities = (expit(base[3]), BYTES / 255, np.minimum(BYTES / OPAQUE, 1) ** 2)[version - 1]
    splats = Splats(
        scales=looked_up(np.exp(levels(meta["scales"], 3)), pixels("scales")),
        rotations=(from_exponential_map if version > 2 else from_smallest_three)(pixels("quats")),
        opacities=opacities[colours[:, 3]],
        base=looked_up(base, colours),
        harmonics=np.empty((count, 0, 3)),
    )
    if meta.get("model") == "2dgs":
        splats.scales = as_discs(splats.scales)
    if "shN" in meta:
        labels = pixels("shN", 1)[:, : 3 if version > 2 else 2]
        entries = labels @ 256 ** np.arange(labels.shape[1])
        splats.harmonics = palette_of(meta["shN"], files, entries.max())[entries]
    return splat_scan(np.copysign(np.expm1(np.abs(logs)), logs), splats, "-Y")


def levels(field: Any, channels: int) -> Array:
    """(channels, 256) what each byte stands for. Version 1 has ranges, and the rest a codebook."""
    if "codebook" in field:
        # A small scene may not fill its codebook.
        given = np.array(field["codebook"], np.float32)
        values = np.r_[given, np.full(256 - len(given), np.nan, np.float32)]
    else:
        values = np.linspace(field["mins"], field["maxs"], 256, dtype=np.float32, axis=-1)
    return np.broadcast_to(values, (channels, 256))


def looked_up(tables: Array, pixels: Array) -> Array:
    """(..., 3) for red, green and blue."""
    return np.stack([tables[channel].take(pixels[..., channel]) for channel in range(3)], axis=-1)


def from_smallest_three(pixels: Array) -> Array:
    """(N, 4) quaternions. Alpha is 252 plus the place of the largest component."""
    smallest = (pixels[:, :3] / np.float32(127.5) - 1) * np.float32(np.sqrt(0.5))
    return whole_quaternions(smallest, pixels[:, 3] & 3)


def from_exponential_map(pixels: Array) -> Array:
    """(N, 4) quaternions. A pixel is the axis, and is 127 long for a half turn."""
    turns = (pixels[:, :3].astype(np.float32) - 128) * np.float32(np.pi / 2 / 127)
    halves = np.sqrt(np.einsum("ni,ni->n", turns, turns))[:, None]
    return np.c_[np.cos(halves), turns * np.sinc(halves / np.float32(np.pi))]


def palette_of(field: Any, files: SogFiles, last: int) -> Array:
    """(entries, K, 3) harmonics, which must have the entry `last`. Each is a run of K pixels."""
    pixels = files.picture(field["files"][0], 1, LARGEST_PALETTE * HARMONIC_COUNTS[3] // 2)
    count = pixels.shape[1] / PALETTE_ROW
    if count not in HARMONIC_COUNTS[1:4] or last >= len(pixels) * PALETTE_ROW:
        raise BakeError("it is damaged: its palette of colours does not fit its splats")
    return looked_up(levels(field, 3), pixels).reshape(-1, int(count), 3)
