"""Shove a character with a ball, and judge what it does from its meshes, as Blender plays them."""

import bpy
import numpy as np

from ..engine.shot import Array
from ..piavatar_addon.common.hierarchy import parent_bone
from .measuring import Figure, on_bones, positions, track
from .staging import add_ball, key

# Of the character's height
BALL_RADIUS, CHEST = 0.09, 0.68
DOWN, LIFTED, LYING = 0.004, 0.012, 0.012  # a sole's gap, a step's lift, and any other part's gap
HOME = 0.01  # m
FPS = 24
FEET = [[f"foot_{side}", f"ball_{side}"] for side in "lr"]  # of the footballer


def add_shove(
    points: Array, heading: float, speed: float, mass: float, frame: int, stays: bool = True
) -> bpy.types.Object:
    """A ball of that mass, kg, that flies level and strikes those points just after that frame.

    `heading` is its way, rad from +Y. Unless it `stays`, it is gone before it can fall on a foot.
    """
    way, height = np.array([np.sin(heading), np.cos(heading), 0]), np.ptp(points[:, 2])
    radius, level = BALL_RADIUS * height, points[:, 2].min() + CHEST * height
    aim = np.r_[np.median(points[np.abs(points[:, 2] - level) < radius, :2], axis=0), level]
    in_line = points[np.linalg.norm(np.cross(points - aim, way), axis=1) < 1.5 * radius]
    back = 1.15 * radius - ((in_line - aim) @ way).min(initial=0) + speed * (frame - 1) / FPS
    flight = {"mass": mass, "velocity": tuple(speed * way), "bounce": 0.2, "wait_for_touch": True}
    ball = add_ball("Ball", tuple(aim - back * way), radius, **flight)
    if not stays:
        key(ball, "hide_render", {1: False, frame + 7: True})
    return ball


class Watch:
    """Made before the bake, to see the animation, and then told to `look` after it."""

    def __init__(
        self, meshes: list[bpy.types.Object], feet: list[list[str]], head: list[str], frames: int
    ) -> None:
        """`feet` and `head` are the names of their bones."""
        self.meshes, self.frames = meshes, range(1, frames + 1)
        self.feet, self.head = [self.part(*names) for names in feet], self.part(*head)
        self.animated = self.shown = self.play()
        self.height = np.ptp(self.animated[0, :, 2])

    def part(self, *bones: str) -> Array:
        masks = [on_bones(mesh, *bones) | (parent_bone(mesh) in bones) for mesh in self.meshes]
        return np.concatenate(masks)

    def play(self) -> Array:
        if len(self.meshes) == 1:
            return track(self.meshes[0], self.frames)
        return np.array([np.vstack([positions(m, f) for m in self.meshes]) for f in self.frames])

    def look(self) -> None:
        self.shown = self.play()

    def steps(self, until: int | None = None) -> int:
        """How often a foot is lifted, or set down, well away from its animation."""
        count = 0
        for foot in self.feet:
            is_down = self.shown[:until, foot, 2].min(axis=1) < LIFTED * self.height
            offsets = (self.shown - self.animated)[:until, foot, :2].mean(axis=1)
            (stances,) = np.nonzero(is_down)
            moves = np.linalg.norm(np.diff(offsets[stances], axis=0), axis=1)
            count += ((np.diff(stances) > 1) & (moves > 2 * HOME)).sum()
        return int(count)

    def slide(self, until: int | None = None) -> float:
        """The furthest that a foot goes while it is down, beyond what its animation slides, m.

        A foot that rolls does not slide, so its stillest point on the floor is followed.
        """
        furthest = 0.0
        for foot in self.feet:
            shown, keyed = self.shown[:until, foot], self.animated[:until, foot]
            is_down = shown[..., 2] < max(keyed[..., 2].min(), 0) + DOWN * self.height
            moves = np.diff([shown, shown - keyed], axis=1)[..., :2].swapaxes(0, 1)
            slid = np.zeros(2)
            for own, stays in zip(moves, is_down[1:] & is_down[:-1], strict=True):
                own = own[:, stays].reshape(-1, 2)
                slid = slid + own[np.linalg.norm(own, axis=1).argmin()] if len(own) else 0 * slid
                furthest = max(furthest, float(np.linalg.norm(slid)))
        return furthest

    def distances(self) -> Array:
        """(frames,) from the animation, of the whole, the head or a foot, whichever is most, m."""
        offsets = self.shown - self.animated
        parts = (np.ones_like(self.head), self.head, *self.feet)
        return np.max([np.linalg.norm(offsets[:, p].mean(axis=1), axis=1) for p in parts], axis=0)

    def seconds_away(self) -> float:
        (away,) = np.nonzero(self.distances() > HOME)
        if len(away) and away[-1] == len(self.frames) - 1:
            return np.inf
        return (np.ptp(away) + 1) / FPS if len(away) else 0.0

    def landing(self, part: Array) -> int:
        """The index of the first frame at which it is on the floor, or else the count of frames."""
        return int(np.r_[self.shown[:, part, 2].min(axis=1) < LYING * self.height, True].argmax())

    def recovery(self) -> list[Figure]:
        return [
            Figure("He is shoved by, m", self.distances().max(), 0.15),
            Figure("His steps", self.steps(), 2),
            Figure("His feet slide, mm", 1e3 * self.slide(), most=10),
            Figure("He is back after, s", self.seconds_away(), most=3),
        ]


def watch_player(body: bpy.types.Object, frames: int) -> Watch:
    return Watch([body], FEET, ["head"], frames)
