"""Kabsch tracking finds the pose that bone particles have."""

import numpy as np
import warp as wp
from piavatar.engine.flesh.packs import CELLS_PER_PACK, Vectors
from piavatar.engine.flesh.particles import packed
from piavatar.engine.flesh.stages import kabsch_stage, mpm_stages
from piavatar.engine.geometry.transforms import closest_rotation
from piavatar.engine.shot import Shot
from piavatar.engine.simulation.solver import Solver
from scenes import leg, particles
from scipy.spatial.transform import Rotation

ROOT_DEGREES, DISTANCE = 0.06, 1.6e-3  # half the paper's errors


def test_kabsch_recovers_a_pose_that_only_the_particles_have():
    solver = Solver(Shot([leg()], 2, sleeping=False))
    positions, links, _ = particles(solver, 0)
    rng = np.random.default_rng(1)
    table = solver.arrays.table("bone_particles")
    turns = Rotation.from_rotvec(rng.normal(0, 0.04, (len(table), 3)))
    shifts = rng.normal(0, 0.005, (len(table), 3))
    levers = positions - table["centre"][links]
    offsets = np.zeros((CELLS_PER_PACK * len(solver.flesh.offsets), 3), np.float32)
    places = solver.prepared[0].solid.grid.particle_places
    noise = rng.normal(0, 1e-4, positions.shape)
    offsets[places] = turns[links].apply(levers) - levers + shifts[links] + noise
    solver.flesh.offsets.assign(packed(offsets, Vectors))
    clock = solver.guide.clock.numpy()
    clock["dt"] = 1e-7
    solver.guide.clock.assign(clock)

    solver.program([*mpm_stages(solver.arrays), kabsch_stage(solver.arrays)])()

    fits = solver.flesh.bone_fits.numpy()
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
