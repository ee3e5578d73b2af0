"""A point cache's frames are those that devoxelising each one by itself gives."""

import numpy as np
import pytest
from piavatar.engine.geometry.vectors import transformed
from piavatar.engine.trees.flutter import GROUPS, Flutter
from piavatar.engine.trees.growing import grow
from piavatar.engine.trees.posing import posed_frames
from piavatar.engine.trees.tree import Tree, Wind
from piavatar.engine.trees.wind_bake import bake_wind
from scipy.spatial.transform import Rotation

RNG = np.random.default_rng(0)
POINTS = grow(3, orders=2).scan(9000, RNG)[0]


@pytest.fixture(scope="module")
def bake():
    return bake_wind(Tree("Tree", POINTS, generator="PHYSICAL", wind=Wind(direction=(1, 2, 0))))


def test_batches_of_a_turned_and_stretched_object_with_leaves_equal_single_frames(bake):
    to_rig, voxels = np.eye(4), bake.rig.voxels
    to_rig[:3] = np.c_[Rotation.from_rotvec((0.4, -1, 2)).as_matrix() * (0.5, 2, -1), (3, 4, 5)]
    places = bake.rig.stance.place(POINTS)
    swings, curls = RNG.normal(0, 0.05, (2, *POINTS.shape))
    beats = RNG.uniform(1, 9, (GROUPS, 4))
    flutter = Flutter(RNG.integers(GROUPS, size=len(POINTS)), swings, curls, beats)
    own, frames = transformed(np.linalg.inv(to_rig), places), np.arange(0, 50, 1.3)
    posed = posed_frames(bake, own, voxels.point_cells, flutter, to_rig, frames)
    for frame, points in zip(frames, posed, strict=True):
        turns = bake.weather.at(frame)[-1] * flutter.turns(bake.phase(frame))[flutter.groups, None]
        turned = places + turns * swings + turns**2 * curls
        offsets = bake.offsets(frame, bake.rig.stance.to_rig[:3, :3], np.zeros(3))
        expected = turned + voxels.spread(turned) @ offsets
        assert np.abs(transformed(to_rig, points) - expected).max() < 1e-5


def test_the_baked_wind_moves_only_the_first_shapes_and_a_turned_tree_the_others_too(bake):
    usual, turn = 1 + 2 * len(bake.cycles), bake.rig.stance.to_rig[:3, :3]
    own, turned = (
        np.abs(bake.amounts(7.0, each, np.array([5.0, 3, 0])))
        for each in (turn, turn @ Rotation.from_euler("z", 1).as_matrix())
    )
    assert own[usual:].max() < 1e-6 * own.max() < 1e-3 * turned[usual:].max()
