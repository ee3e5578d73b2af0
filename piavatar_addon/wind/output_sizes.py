"""Refuse a tree that is too large for the output that the artist chose, before it is baked."""

from ...engine.errors import BakeError
from ...engine.trees.spectrum import FREQUENCIES
from ...engine.trees.timing import LOOP_SECONDS
from ...engine.trees.tree import Wind
from ...engine.trees.weather import Weather
from ..common.reports import amount
from .reading import Piece

LARGEST_CACHE = 8 << 30  # bytes
LARGEST_KEYS = 2 * 10**9  # bytes. Blender holds them again to play them, and in each undo step
KEYS = 2 * FREQUENCIES + 1  # a sine and a cosine for each bin, and the lean. Leaves add more
POINT = 12  # bytes


def fewest_frames(wind: Wind, weather: Weather) -> int:
    """An automatic loop is longer than this if the tree turns out to be slow."""
    if not weather.is_steady:
        return len(weather.speeds)
    return wind.loop_frames or round(LOOP_SECONDS * wind.fps)


def check_size(pieces: list[Piece], output: str, frames: int) -> None:
    name, shape = pieces[0].obj.name, POINT * sum(len(piece.points) for piece in pieces)
    if output == "SHAPE_KEYS" and KEYS * shape > LARGEST_KEYS:
        raise BakeError(
            f"The shape keys of '{name}' would take {amount(KEYS * shape)}, and the limit is "
            f"{amount(LARGEST_KEYS)}: set Output to Geometry Nodes"
        )
    if output == "POINT_CACHE" and frames * shape > LARGEST_CACHE:
        raise BakeError(
            f"The point cache of '{name}' would take {amount(frames * shape)}, and the limit is "
            f"{amount(LARGEST_CACHE)}: set Output to Geometry Nodes, or bake at most "
            f"{LARGEST_CACHE // shape:,} frames"
        )
