"""An avatar follows its animation, and Kabsch tracks it."""

import numpy as np
import pytest
import warp as wp
from piavatar.engine.mpm import skeleton
from piavatar.engine.mpm.crew import Lane
from piavatar.engine.mpm.kabsch import closest_rotation
from piavatar.engine.mpm.packs import CELLS_PER_PACK, Vectors
from piavatar.engine.mpm.particles import packed
from piavatar.engine.mpm.solver import Solver
from piavatar.engine.shot import Shot
from scenes import FPS, Playback, floor, leg, leg_pose, particles, run, swinging
from scipy.spatial.transform import Rotation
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


def test_400_frames_without_the_pull_keep_a_known_pose():
    solver = Solver(Shot([leg(swinging, 401, pose_pull=0)], 401, sleeping=False))
    turns = start_turned(solver, 25)
    root, joints, distances = pose_errors(run(solver, 400), turns)
    assert root < ROOT_DEGREES
    assert joints < JOINT_DEGREES
    assert distances.max() < DISTANCE


def test_kabsch_recovers_a_pose_that_only_the_particles_have():
    solver = Solver(Shot([leg()], 2, sleeping=False))
    positions, parts, _ = particles(solver, 0)
    rng = np.random.default_rng(1)
    table = solver.assembly.tables["parts"]
    turns = Rotation.from_rotvec(rng.normal(0, 0.04, (len(table), 3)))
    shifts = rng.normal(0, 0.005, (len(table), 3))
    levers = positions - table["bone_centre"][parts]
    offsets = np.zeros((CELLS_PER_PACK * len(solver.state.offsets), 3), np.float32)
    places = solver.members[0].prepared.solid.grid.particle_places
    noise = rng.normal(0, 1e-4, positions.shape)
    offsets[places] = turns[parts].apply(levers) - levers + shifts[parts] + noise
    solver.state.offsets.assign(packed(offsets, Vectors))
    clock = solver.state.clock.numpy()
    clock["dt"] = 1e-7
    solver.state.clock.assign(clock)

    lane = Lane()
    lane.count = 1
    solver.substep._transfer(lane)
    wp.launch(skeleton.advance_parts, len(table), [solver.model, solver.state])

    fits = solver.state.parts.numpy()["bone_fit"]
    assert np.degrees(turns.magnitude()).min() > 1
    assert (
        np.degrees((Rotation.from_quat(fits[:, 3:]) * turns.inv()).magnitude()).max() < ROOT_DEGREES
    )
    assert np.linalg.norm(fits[:, :3] - shifts, axis=1).max() < DISTANCE


@wp.kernel(enable_backward=False)
def closest_rotations(matrices: wp.array[wp.mat33], rotations: wp.array[wp.quat]):
    rotations[wp.tid()] = closest_rotation(matrices[wp.tid()])


def test_kabsch_agrees_with_scipy_at_any_angle_on_long_noisy_bones():
    rng = np.random.default_rng(2)
    rests = rng.normal(size=(300, 40, 3)) * (0.03, 0.03, 0.15)
    turns = Rotation.random(len(rests), 3).as_matrix()
    moved = rests @ turns.swapaxes(1, 2) + rng.normal(0, 0.005, rests.shape)
    found = wp.empty(len(rests), dtype=wp.quat)
    wp.launch(
        closest_rotations,
        len(rests),
        [wp.array(moved.swapaxes(1, 2) @ rests, dtype=wp.mat33), found],
    )
    for rotation, after, before in zip(found.numpy(), moved, rests, strict=True):
        error = Rotation.align_vectors(after, before)[0].inv() * Rotation.from_quat(rotation)
        assert np.degrees(error.magnitude()) < 0.01


def test_the_pull_brings_a_pose_back_within_a_second():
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
