"""Level a scan that was made from photographs, which has the tilt of a camera and no scale."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ..geometry.vectors import unit
from ..shot import Array
from .floors import Floor, find_floor
from .planting import FEWEST_POINTS
from .strays import some_of
from .subject import focus_of, surroundings
from .surveying import MOST_SEARCHED, Site, survey
from .tree import AXES
from .up_axis import upright

# Cameras that all face one way fit any of their axes. Down in the picture is the likeliest.
LIKELIER = 0.03
ALIKE = 0.2  # the scores of two guesses, between which the ground decides
ROUNDS, DOUBT = 3, 1e-3  # the weight of the first guess, where the cameras leave the tilt open
EYE_LEVEL = 1.5  # m, at which a camera is held
TO_SCALE = 1.25  # times: a scan that is as near as this to its guessed size may be measured
FROM_ABOVE = np.sin(np.radians(15))  # cameras that look down more steeply may have flown
LEAST_TILT = np.sin(np.radians(3))
FAR_MORE = 1.5  # times as many points
BOLE, COLUMN = 0.6, 1 / 40  # of the plants' height


@dataclass
class Levelled:
    turn: Array  # (3, 3) from the scan's own axes to upright ones
    site: Site  # in those, and in the scan's own units
    scale: float = 1.0  # m in one of those
    is_behind: Array | None = None  # (N,) see `subject.surroundings`
    is_sure: bool = False  # of which way is up, for reasons that a bake's own survey cannot see


def axis_nearest(direction: Array) -> str:
    return max(AXES, key=lambda name: direction @ AXES[name])


def turn_to(up: Array) -> Array:
    """(3, 3) the least rotation that takes a direction to Z."""
    nearest = upright(axis_nearest(up))
    return Rotation.align_vectors([[0, 0, 1]], [nearest @ up])[0].as_matrix() @ nearest


def plumbed(cameras: Array, up: Array) -> Array:
    """(3,) near `up`. Whichever way a camera is held, one side of its picture is about level."""
    sides = cameras[:, :, :2].transpose(0, 2, 1)
    for _ in range(ROUNDS):
        level = sides[np.arange(len(sides)), np.abs(sides @ up).argmin(axis=1)]
        misses = np.abs(level @ up)
        level = level[misses <= 3 * np.median(misses)]
        best = np.linalg.eigh(level.T @ level / len(level) - DOUBT * np.outer(up, up))[1][:, 0]
        up = best * np.copysign(1, best @ up)
    return up


def surveyed_along(points: Array, up: Array, is_certain: bool) -> Levelled:
    turn, some = turn_to(up), some_of(points, MOST_SEARCHED)
    site = survey(some @ turn.T, up="Z" if is_certain else None)
    thinning = site.thinning * len(points) / len(some)
    return Levelled(upright(site.up) @ turn, replace(site, up="Z", thinning=thinning))


class Guess(NamedTuple):
    score: float
    up: Array  # (3,)
    may_be_down: bool = False


def guesses_from(cameras: Array) -> list[Guess]:
    """Of cameras that go round a tree, only the sides that are plumb all point one way.

    A phone that is held upright stores its pictures on their side, mostly with the left at the top.
    """
    sides, forward = cameras[:, :, :2].transpose(0, 2, 1), cameras[:, :, 2].mean(axis=0)
    guesses = [Guess(float(np.linalg.norm(forward)) - LIKELIER, -unit(forward))]
    for way in sides[len(sides) // 2]:
        is_wide = np.abs(sides @ way).argmax(axis=1)  # 1 where the picture is stored as it was seen
        plumb = sides[np.arange(len(sides)), is_wide]
        signs = np.sign(plumb @ way)
        mean, votes = signs @ plumb / len(signs), signs @ (1 + len(signs) * is_wide)
        score = np.linalg.norm(mean) + LIKELIER * is_wide.mean()
        guesses.append(Guess(score, -np.copysign(1, votes) * unit(mean), not is_wide.any()))
    return guesses


def stood_up(points: Array, cameras: Array) -> Levelled:
    """The points decide only what the cameras leave open."""
    best = max(guesses := guesses_from(cameras), key=lambda guess: guess.score)
    up = plumbed(cameras, best.up)
    for way in (up, -up) if best.may_be_down else (up,):
        if (found := surveyed_along(points, way, is_certain=True)).site.terrain:
            return found
    found = surveyed_along(points, up, is_certain=False)
    if found.turn[2] @ up > 0.5:
        return found
    other = max(guesses, key=lambda guess: abs(guess.up @ found.turn[2]))
    is_shown = found.site.terrain and other.score > best.score - ALIKE
    if is_shown or (other is best and best.may_be_down):
        up = plumbed(cameras, found.turn[2])
    return surveyed_along(points, up, is_certain=True)


def scale_of(found: Levelled, cameras: Array) -> float:
    terrain = found.site.terrain
    if not terrain or np.median(cameras[:, :, 2] @ found.turn[2]) < -FROM_ABOVE:
        return 1.0
    height = float(np.median(terrain.clearances(cameras[:, :, 3] @ found.turn.T)))
    is_measured = 1 / TO_SCALE < height / EYE_LEVEL < TO_SCALE
    return 1.0 if is_measured or height <= terrain.thickness else EYE_LEVEL / height


def by_cameras(points: Array, cameras: Array) -> Levelled:
    near = points
    if focus := focus_of(cameras):
        near = points[np.linalg.norm(points - focus.place, axis=1) < focus.reach]
    if not focus or len(near) < FEWEST_POINTS:
        focus, near = None, points
    found = stood_up(near, cameras)
    found.scale = scale_of(found, cameras)
    if focus:
        focus = focus._replace(place=found.turn @ focus.place)
        found.is_behind = surroundings(points @ found.turn.T, focus, found.site.terrain)
    return found


def is_tilted(normal: Array, standing: Array, clearances: Array) -> bool:
    """Whether stems and walls stand square on their ground. On a true slope they stand plumb.

    Seen along the way that they stand, their (N, 3) upright points crowd together most.
    """
    height = np.percentile(clearances, 99)
    some = some_of(standing[clearances <= BOLE * height], 2000)
    if np.linalg.norm(normal[:2]) < LEAST_TILT or not len(some):
        return False
    plans = (cKDTree((some @ turn.T)[:, :2]) for turn in (np.eye(3), turn_to(normal)))
    plumb, square = (plan.count_neighbors(plan, COLUMN * height) for plan in plans)
    return bool(square > plumb)


def missed_floor(points: Array, site: Site, usual: str) -> Floor | None:
    """One that the survey has passed over, or that holds far more than the ground that it chose."""
    if not (floor := find_floor(points)):
        return None
    if axis_nearest(-floor.normal) == usual:  # the top of a clipped hedge, or a roof
        return None
    turn = upright(site.up)
    # A format with an up axis of its own comes from a device that is level, so what is plumb is a
    # wall. That of COLMAP and of splats is only the top of one photograph.
    if usual != "-Y" and abs(floor.normal @ upright(usual)[2]) < LEAST_TILT:
        return None
    if axis_nearest(floor.normal) == site.up and (site.terrain or site.up == "Z"):
        return None
    if site.terrain:
        clearances = site.terrain.clearances(some_of(points, 2000) @ turn.T)
        if floor.share < FAR_MORE * np.mean(np.abs(clearances) < site.terrain.thickness):
            return None
    return floor


def level(
    points: Array, usual: str, cameras: Array | None = None, is_mesh: bool = False
) -> Levelled:
    """See `Scan.cameras`. With Z up and none, it comes from a scanner that was itself level."""
    if cameras is not None:
        return replace(by_cameras(points, cameras), is_sure=True)
    site = survey(points, usual, is_mesh=is_mesh)
    if not is_mesh and (floor := missed_floor(points, site, usual)):
        turn = upright(axis := axis_nearest(floor.normal))
        is_off = axis != "Z" and is_tilted(
            turn @ floor.normal, floor.standing @ turn.T, floor.clearances
        )
        found = surveyed_along(points, floor.normal if is_off else turn[2], is_certain=True)
        return replace(found, is_sure=True)
    if site.up != "Z" and site.terrain:
        normal = unit(np.r_[-site.terrain.slopes, 1])
        if is_tilted(normal, site.plant, site.terrain.clearances(site.plant)):
            return surveyed_along(points, normal @ upright(site.up), is_certain=True)
    return Levelled(upright(site.up), replace(site, up="Z"))
