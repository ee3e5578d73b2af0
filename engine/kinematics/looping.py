"""Make jiggle loop: the end of the shot becomes the pre-roll to its start."""

import math
from dataclasses import replace

import numpy as np

from ..shot import PRE_ROLL, Animation, Array, Body, Shot
from .skinning import matrices_at

SEAM_KNOTS = 16
SAME_POSE = 0.3  # of the motion in one frame
SMOOTH_SEAM = 0.7  # of that motion: how much it may change across the seam
FEWEST_FRAMES = 6


def cycle_of(animation: Animation, last: int) -> tuple[int, Array]:
    """A loop's period, in frames, and its (3,) travel, m.

    Artists either end on the first pose again, or one frame short of it.
    """
    poses = matrices_at(animation, np.array([0, 1, last - 1, last]))
    heads = np.einsum("tbij,bj->tbi", poses[..., :3], animation.heads) + poses[..., 3]
    first, second, before, end = heads.mean(axis=1)

    def apart(a: int, b: int) -> float:
        return float(np.linalg.norm(poses[a, ..., :3] - poses[b, ..., :3]))

    step = 0.5 * (second - first + end - before)
    gap = np.linalg.norm(end - first)
    turning = 0.5 * (apart(0, 1) + apart(2, 3))
    travels = gap > 2 * np.linalg.norm(step)
    if apart(0, 3) <= SAME_POSE * turning and (travels or gap <= SAME_POSE * np.linalg.norm(step)):
        return last, end - first
    return last + 1, (end + step - first) * travels


def is_cycle(animation: Animation, last: int) -> bool:
    """Whether the shot runs on into its own start, in place or as it travels."""
    if last < FEWEST_FRAMES:
        return False
    poses = matrices_at(animation, np.arange(last + 1))
    heads = np.einsum("tbij,bj->tbi", poses[..., :3], animation.heads) + poses[..., 3]
    middles, span = heads.mean(axis=1), np.ptp(animation.heads, axis=0).max() or 1.0
    shapes = np.c_[
        poses[..., :3].reshape(last + 1, -1),
        (heads - middles[:, None]).reshape(last + 1, -1) / span,
    ]

    def closes(path: Array) -> bool:
        steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
        seam = 0.5 * (steps[0] + steps[-1])
        same = np.linalg.norm(path[-1] - path[0]) < SAME_POSE * max(seam, 0.1 * steps.max())
        # One frame short, it bends across the seam no more than it does on either side.
        bends = np.linalg.norm(np.diff(np.r_[path[-4:], path[:4]], 2, axis=0), axis=1)
        one_short = bends[2:4].max() < max(1.5 * bends[[0, 1, 4, 5]].max(), SMOOTH_SEAM * seam)
        one_short &= np.linalg.norm(path[-1] - path[0]) < 2 * max(steps[0], steps[-1])
        return bool(same or one_short)

    first, end = middles[1] - middles[0], middles[-1] - middles[-2]
    strides_on = np.linalg.norm(end - first) < SMOOTH_SEAM * np.linalg.norm(first)
    return closes(np.c_[shapes, middles / span]) or bool(strides_on and closes(shapes))


def with_loop_as_lead_in(body: Body, shot: Shot) -> Body:
    animation, last = body.animation, shot.frame_count - 1
    if not (body.jiggles and animation):
        return body
    if not (body.loops or (animation.times[0] == 0 and is_cycle(animation, last))):
        return body
    period, travel = cycle_of(animation, last)
    shift = np.c_[np.zeros((3, 3)), travel]
    in_shot = animation.times >= 0
    once = in_shot & (animation.times < period)
    lap_times, lap_matrices = animation.times[once], animation.matrices[once]
    if period > last:  # the frame from the last pose back to the first is not in the shot
        ends = matrices_at(animation, np.array([last - 1, last - 0.5, last, 0, 0.5, 1]))
        ends[3:] += shift
        seam = last + np.arange(1, SEAM_KNOTS) / SEAM_KNOTS
        fit = np.polynomial.polynomial.polyfit([-1, -0.5, 0, 1, 1.5, 2], ends.reshape(6, -1), 5)
        curve = np.polynomial.polynomial.polyval(seam - last, fit).T.reshape(-1, *ends.shape[1:])
        lap_times, lap_matrices = np.r_[lap_times, seam], np.r_[lap_matrices, curve]
    frames = math.ceil(PRE_ROLL * shot.fps)
    laps = range(-math.ceil(frames / period), 0)
    times = np.concatenate([lap_times + lap * period for lap in laps])
    matrices = np.concatenate([lap_matrices + lap * shift for lap in laps])
    times, matrices = times[times >= -frames], matrices[times >= -frames]
    led_in = replace(
        animation,
        times=np.r_[times, animation.times[in_shot]],
        matrices=np.r_[matrices, animation.matrices[in_shot]],
    )
    return replace(body, animation=led_in)
