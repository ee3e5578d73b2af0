"""A tree as plain arrays, and the wind that is asked for. Needs only numpy."""

from dataclasses import dataclass, field

from ..presets import WIND_SPEEDS
from ..shot import Array

Spots = tuple[tuple[float, float, float], ...]  # places, in the space of `Tree.points`
GENERATORS = ("PHYSICAL", "LEARNED")
AXES = {
    "Z": (0.0, 0.0, 1.0), "Y": (0.0, 1.0, 0.0), "-Y": (0.0, -1.0, 0.0),
    "X": (1.0, 0.0, 0.0), "-X": (-1.0, 0.0, 0.0), "-Z": (0.0, 0.0, -1.0),
}  # fmt: skip


@dataclass
class Wind:
    speed: float = WIND_SPEEDS["WIND"]  # m/s
    direction: tuple[float, float, float] = (1.0, 0.0, 0.0)  # that it blows toward
    gustiness: float = 0.5  # 0 to 1
    flutter: float = 0.5  # 0 to 1
    loop_frames: int = 0  # 0 chooses a length that suits the tree
    fps: float = 24.0
    seed: int = 0
    slowest: float | None = None  # m/s, if the speed varies. Then `speed` is the fastest


@dataclass
class Tree:
    """Anything that is None is guessed."""

    name: str
    points: Array  # (N, 3), m if `height` is None and that is plausible
    triangles: Array | None = None  # (T, 3), for the points that are a mesh's vertices
    pins: Array | None = None  # (N,) 0 is free, 1 is pinned, and between is stiffer
    up: str | None = None  # a key of AXES
    height: float | None = None  # real, m
    root: tuple[float, float, float] | None = None  # where the trunk leaves the ground
    ground: float | None = None  # all below this share of the height stays still
    stiffness: float = 1.0  # times that of green wood
    wind: Wind = field(default_factory=Wind)
    generator: str = "LEARNED"  # one of GENERATORS
    detail: float = 1.0  # the share of the most voxels that it gets
    marks: Array | None = None  # (N,) in a capture, whatever has a point over 0.5 is a plant
    plant_spots: Spots = ()  # and so is whatever is at one of these
    still_spots: Spots = ()  # whatever is at one of these stays still
