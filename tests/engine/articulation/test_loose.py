"""A tail whose bones are weaker than the rest."""

import numpy as np
import pytest
from piavatar.engine.bake import bake
from piavatar.engine.shot import Shot
from scenes import FPS
from walkers import QUADRUPED, bones_of, part, walker

IS_TAIL = np.isin(list(bones_of(QUADRUPED)), ("tail", "tip"))


def offsets(strength, path, frames=30):
    """(frames, 3) of the tail's tip from its animation, and the most of any paw, m."""
    strengths = np.tile(np.where(IS_TAIL, strength, 1), (frames, 1))
    body = walker(QUADRUPED, frames, path, pose_strength=strengths)
    values = np.array([own.values[-1] for (own,) in bake(Shot([body], frames))])
    paws = part(QUADRUPED, body, "foot_l", "foot_r", "hand_l", "hand_r")
    return values[:, body.vertices[:, 1].argmax()], np.abs(values[:, paws]).max()


def sidestep(time):
    return 0.15 * (1 - np.cos(np.pi * min(time / 0.35, 1))), 0, 0


def test_it_lags_the_more_the_weaker_it_is_and_overshoots_and_shakes_nothing_else():
    tips, paws = zip(*(offsets(s, sidestep) for s in (1, 0.95, 0.7, 0.4, 0.2)), strict=True)
    lags = [-tip[: FPS // 3, 0].min() for tip in tips]
    assert lags[0] == 0 and lags[1] < 0.02 and (np.diff(lags) > 0).all() and lags[3] > 0.05
    assert tips[3][:, 0].max() > 0.03
    assert max(paws) < 1e-3


def test_a_steady_acceleration_bends_it_as_a_spring_whose_stiffness_is_the_odds_of_its_strength():
    bends = [offsets(s, lambda t: (0.5 * t * t, 0, 0), 40)[0][-8:, 0].mean() for s in (0.5, 0.25)]
    assert bends[0] < -0.002 and bends[1] / bends[0] == pytest.approx(3, rel=0.1)


def test_it_droops_only_near_no_strength():
    heights = [offsets(s, lambda time: (0, 0, 0), 16)[0][:, 2].min() for s in (0.15, 0.0)]
    assert heights[0] > -1e-3 and heights[1] < -0.3
