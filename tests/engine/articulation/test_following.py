"""An avatar follows its animation."""

import numpy as np
import pytest
from piavatar.engine.shot import Shot
from piavatar.engine.simulation.solver import Solver
from scenes import FPS, Playback, floor, leg, leg_pose, run, swinging
from tracking import pose_errors, start_turned

# Half the paper's errors.
ROOT_DEGREES, JOINT_DEGREES, DISTANCE = 0.06, 0.16, 1.6e-3


def test_with_nothing_to_touch_the_running_solver_leaves_the_animation_alone():
    playback = Playback(Shot([leg(swinging, 25)], 25, sleeping=False))
    assert playback.greatest_offset(0) < 1e-4


def test_a_floor_that_the_animation_steps_into_pushes_nothing():
    def stamping(time):
        return leg_pose(0.5 * np.sin(6 * time), 0, (0, time, -0.1))

    playback = Playback(Shot([leg(stamping, 25), floor()], 25, sleeping=False))
    assert min(playback.animated(0, frame)[:, 2].min() for frame in range(25)) < -0.015
    assert playback.greatest_offset(0) < 1e-4


def test_400_frames_without_the_drives_keep_a_known_pose():
    solver = Solver(Shot([leg(swinging, 401, pose_pull=0)], 401, sleeping=False))
    turns = start_turned(solver, 25)
    root, joints, distances = pose_errors(run(solver, 400), turns)
    assert root < ROOT_DEGREES
    assert joints < JOINT_DEGREES
    assert distances.max() < DISTANCE


def test_the_drives_bring_a_pose_back_within_a_second():
    solver = Solver(Shot([leg(frames=FPS + 1)], FPS + 1))
    start_turned(solver, 20)
    errors = [pose_errors(run(solver, 1), None)[2].max() for _ in range(FPS)]
    assert errors[0] > 0.05
    assert max(errors[FPS // 3 :]) < 0.1 * errors[0]
    assert errors[-1] < 1e-3


def test_jiggle_carries_flesh_on_after_a_landing_and_then_settles():
    def landing(time):
        return leg_pose(0, 0, (0, 0, -min(time, 0.25)))

    def offsets(jiggle):
        return Playback(Shot([leg(landing, 40, jiggle=jiggle)], 40))

    full, half = offsets(1.0), offsets(0.5)
    assert np.abs(full.value(0, 5.5)).max() < 1e-5
    assert full.value(0, 6.5)[:, 2].min() < -3e-3
    assert full.greatest_offset(0) == pytest.approx(2 * half.greatest_offset(0), rel=0.15)
    assert np.abs(full.value(0, 39)).max() < 2e-4
