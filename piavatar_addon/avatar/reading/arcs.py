"""Read bones between the frames, wherever their paths are curved, and before the first frame."""

import math

import numpy as np

from ....engine.shot import KNOTS_PER_FRAME, PRE_ROLL, Array
from ...bakes.evaluation import Evaluator
from ...common.timeline import frames_of
from .bodies import BodyReader
from .solids import ColliderReader
from .trajectories import TrajectoryReader

Reader = BodyReader | ColliderReader | TrajectoryReader
# How far the guide may stray from the animation between frames, as a share of a body's size.
ARC_TOLERANCE = {"DRAFT": 6e-4, "FINAL": 3e-4}
# An eased move is straight through its middle, so long moves are split whatever that shows.
LONGEST_MOVE = 0.15  # of a body's size


def read_poses(readers: list[Reader], time: float) -> list[Array]:
    for reader in readers:
        reader.times.append(time)
        reader.matrices.append(reader.pose())
    return [reader.matrices[-1] for reader in readers]


def follow_arcs(
    evaluator: Evaluator,
    readers: list[Reader],
    span: tuple[float, float],
    before: list[Array],
    after: list[Array],
) -> None:
    """Read the bones in the middle of a span of time, and again in each half while it is curved."""
    moves = [reader.distance(a, b) for reader, a, b in zip(readers, before, after, strict=True)]
    tolerance = ARC_TOLERANCE[evaluator.scene.piavatar.quality]
    if span[1] - span[0] <= 1 / KNOTS_PER_FRAME or max(moves, default=0) < tolerance:
        return
    time = 0.5 * (span[0] + span[1])
    evaluator.go_to(frames_of(evaluator.scene)[0] + time)
    middle = read_poses(readers, time)
    poses = zip(readers, before, middle, after, strict=True)
    bulge = max(reader.distance(0.5 * (a + b), mid) for reader, a, mid, b in poses)
    if bulge / 4 > tolerance or max(moves) > LONGEST_MOVE:  # halving a span quarters its bulge
        follow_arcs(evaluator, readers, (span[0], time), before, middle)
        follow_arcs(evaluator, readers, (time, span[1]), middle, after)


def follow_frame(
    evaluator: Evaluator, readers: list[Reader], end: int, before: list[Array], after: list[Array]
) -> None:
    """Up to frame `end`. Stepped keys are a style: their bodies move evenly, not all at once."""
    # An instance that has just appeared was waiting where it is.
    before = [
        first if len(first) == len(last) else np.r_[first, last[len(first) :]]
        for first, last in zip(before, after, strict=True)
    ]
    counts = [len(reader.times) for reader in readers]
    follow_arcs(evaluator, readers, (end - 1, end), before, after)
    for reader, count, first, last in zip(readers, counts, before, after, strict=True):
        if first is not last and all(np.array_equal(first, p) for p in reader.matrices[count:]):
            if isinstance(reader, BodyReader) and not np.array_equal(first, last):
                reader.is_stepped = True
            shares = (time - (end - 1) for time in reader.times[count:])
            reader.matrices[count:] = [first + share * (last - first) for share in shares]


def read_pre_roll(evaluator: Evaluator, readers: list[Reader], fps: float) -> None:
    """Bones before the range, for jiggling avatars that are already in motion as it starts."""
    start, tolerance = frames_of(evaluator.scene)[0], ARC_TOLERANCE["FINAL"]
    readers = [reader for reader in readers if reader.needs_pre_roll]
    if readers:
        evaluator.go_to(start - 1)
        readers = [r for r in readers if r.distance(r.pose(), r.matrices[0]) > tolerance]
    after = [reader.matrices[0] for reader in readers]
    for time in range(-1, -1 - math.ceil(PRE_ROLL * fps), -1) if readers else ():
        evaluator.go_to(start + time)
        before = read_poses(readers, time)
        follow_arcs(evaluator, readers, (time, time + 1), before, after)
        after = before
