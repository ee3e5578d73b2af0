"""A sparse, tilted cloud of no known scale is stood up, and sways as the whole tree would."""

from functools import cache

import numpy as np
import pytest
from photographed import leafy, photographed
from piavatar.engine.trees.levelling import level
from piavatar.engine.trees.tree import Tree
from piavatar.engine.trees.wind_bake import bake_wind
from scipy.spatial.transform import Rotation


def tilt(found, up):
    return np.degrees(np.arccos(min(found.turn[2] @ up, 1)))


@pytest.mark.parametrize("rolls", [(0,), (90,), (-90,), (0, -90)])
@pytest.mark.parametrize("arc", [360, 70])
def test_cameras_give_the_level_and_the_scale_however_they_are_held(rolls, arc):
    rng = np.random.default_rng([arc, 90 + sum(rolls), len(rolls)])
    slope, garden = rng.uniform(0, 0.25), rng.integers(2)
    model = photographed(leafy(rng.integers(3)), rng, 1500, 0, slope, garden, rolls=rolls, arc=arc)
    found = level(model.points, "-Y", model.cameras)
    assert tilt(found, model.up) < 3
    # A model that is nearly the right size is left as it is.
    assert found.scale == pytest.approx(model.unit, rel=0.25 if found.scale == 1 else 0.1)
    assert not found.is_behind[model.tree].any() and not found.is_behind[model.lawn].any()
    assert found.is_behind[-2100:].mean() > 0.8 if garden else not found.is_behind.any()


def test_cameras_that_may_have_flown_give_no_scale():
    model = photographed(leafy(0), np.random.default_rng(0), eye=15.0)
    found = level(model.points, "-Y", model.cameras)
    assert tilt(found, model.up) < 3 and found.scale == 1


def test_with_no_cameras_a_tilted_lawn_is_levelled_and_a_true_slope_is_not():
    rng = np.random.default_rng(0)
    model = photographed(leafy(0), rng, 4000)
    assert tilt(level(model.points, "-Y"), model.up) < 1
    lawn = rng.uniform(-6, 6, (4000, 2)) @ [[1, 0, 0.3], [0, 1, 0]]
    y_up = np.r_[leafy(0)[::8], lawn][:, [0, 2, 1]] * (1, 1, -1)
    assert level(y_up, "Y").turn[2].tolist() == [0, 1, 0]


@pytest.mark.parametrize("roll", [0, 90, -90])
def test_with_no_cameras_the_lawn_is_told_from_a_wall_and_a_background(roll):
    model = photographed(leafy(1), np.random.default_rng(90 + roll), garden=True, rolls=(roll,))
    assert tilt(level(model.points, "-Y"), model.up) < 1


def test_a_level_scan_of_a_tree_by_a_wall_is_not_laid_on_that_wall():
    wall = np.random.default_rng(0).uniform((-6, 4, 0), (6, 4, 8), (6000, 3))
    assert not level(np.r_[leafy(0)[::4], wall], "Z").is_sure


def test_a_clipped_hedge_is_not_stood_on_its_flat_top():
    points = np.random.default_rng(0).uniform(0, (6, 2, 2.5), (6000, 3)).clip(max=(6, 2, 1.5))
    assert not level(points, "Z").is_sure


def reaches(points):
    """(N,) how far each moves from where it was scanned, m, and the first frequency, Hz."""
    bake = bake_wind(Tree("Tree", points, up="Z", generator="PHYSICAL"))
    stance = bake.rig.stance
    spread = bake.rig.voxels.spread(stance.place(points))
    offsets = [spread @ bake.spectrum.offsets(frame) for frame in range(0, 192, 24)]
    return np.linalg.norm(offsets, axis=2).max(axis=0), bake.timing.frequency


@cache
def whole(seed):
    points = leafy(seed)
    moved, frequency = reaches(points)
    return moved[points[:, 2] > 0.85 * points[:, 2].max()].mean(), frequency


@pytest.mark.parametrize(("seed", "count", "bare"), [(0, 600, 0), (0, 1500, 0.25), (1, 1500, 0)])
def test_a_few_points_sway_like_the_whole_tree_even_with_no_trunk(seed, count, bare):
    height = leafy(seed)[:, 2].max()
    model = photographed(leafy(seed), np.random.default_rng(count), count, bare * height)
    found = level(model.points, "-Y", model.cameras)
    points = model.points @ found.turn.T * found.scale
    moved, frequency = reaches(points)
    depths = (points[model.tree, 2].max() - points[model.tree, 2]) / height
    assert not moved[model.lawn].any()
    assert (moved[model.tree][depths < 0.6] > 0).all()
    ratios = np.divide((moved[model.tree][depths < 0.15].mean(), frequency), whole(seed))
    assert np.abs(np.log(ratios)).max() < np.log(2.5)


def test_a_gap_in_a_sparse_crown_is_not_taken_for_the_rim_of_a_pot():
    rng = np.random.default_rng(0)
    angles, heights = rng.uniform(0, (2 * np.pi, 2), (600, 2)).T
    trunk = np.c_[0.2 * np.cos(angles), 0.2 * np.sin(angles), heights]
    crown = rng.normal(size=(500, 3))
    crown *= 2 * rng.uniform(0.6, 1, (500, 1)) / np.linalg.norm(crown, axis=1, keepdims=True)
    moved = reaches(np.r_[trunk, crown + np.array([0, 0, 3.8])])[0]
    assert (moved[600:] > 0).mean() > 0.99


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(24))
def test_any_few_points_and_cameras_give_a_rotation_and_a_size(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rng.choice([1, 2, 25, 400]), 3)) * rng.choice([0, 1, 1, 1e4], 3)
    turns = Rotation.from_quat(rng.normal(size=(rng.choice([1, 2, 30]), 4))).as_matrix()
    places = rng.choice([0, -3]) * turns[:, :, 2:]
    found = level(points, "-Y", np.concatenate([turns, places], axis=2))
    assert found.turn @ found.turn.T == pytest.approx(np.eye(3))
    assert np.linalg.det(found.turn) > 0 and 0 < found.scale < np.inf and len(found.site.plant)
