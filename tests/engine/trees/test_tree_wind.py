"""Wind on scans as they really come, and the voxel spectrum."""

from dataclasses import replace

import numpy as np
import pytest
from piavatar.engine.errors import BakeError
from piavatar.engine.io.records import pack, unpack
from piavatar.engine.trees.growing import grow
from piavatar.engine.trees.tree import GENERATORS, Tree, Wind
from piavatar.engine.trees.voxelising import compress
from piavatar.engine.trees.wind_bake import RECORDS, bake_wind
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

RNG = np.random.default_rng(0)
WOOD = grow(2, orders=2)
BARE = WOOD.scan(20_000, RNG)[0]
LEAFY = np.r_[
    BARE, RNG.choice(WOOD.ends[WOOD.orders == 2], 10_000) + RNG.normal(0, 0.08, (10_000, 3))
]
HEIGHT = np.ptp(LEAFY[:, 2])


EITHER = pytest.mark.parametrize("generator", GENERATORS)


def played(tree):
    """The bake, and the points' offsets in metres at instants through the loop."""
    bake = bake_wind(tree)
    spread = bake.rig.voxels.spread(bake.rig.stance.place(tree.points))
    frames = np.arange(24) * 0.7549 % 1 * bake.spectrum.loop_frames
    return bake, np.array([spread @ bake.spectrum.offsets(frame) for frame in frames])


def reach(tree):
    return np.linalg.norm(played(tree)[1], axis=2).max(axis=0)


def disc(radius, count):
    angles, radii = RNG.uniform(0, 2 * np.pi, count), radius * np.sqrt(RNG.random(count))
    return np.c_[radii * np.cos(angles), radii * np.sin(angles), np.zeros(count)]


def slope():
    ground = disc(5, 20_000)
    ground[:, 2] = 0.1 * ground[:, 0] + RNG.normal(0, 0.01, len(ground))
    return ground


def pot():
    wall = disc(1, 6000)
    wall *= 0.8 / np.linalg.norm(wall, axis=1, keepdims=True)
    wall[:, 2] = RNG.uniform(-1.5, 0.2, len(wall))
    return np.r_[wall, disc(0.8, 3000), disc(0.8, 1000) - (0, 0, 1.5)]


@pytest.mark.parametrize("points", [BARE, LEAFY], ids=["bare", "in leaf"])
@pytest.mark.parametrize("seed", range(2))
@EITHER
def test_tips_sway_the_base_stays_and_neighbours_keep_their_distance(points, seed, generator):
    offsets = played(Tree("Tree", points, wind=Wind(seed=seed), generator=generator))[1]
    reaches, levels = np.linalg.norm(offsets, axis=2).max(axis=0), points[:, 2] / HEIGHT
    assert reaches[levels < 0.03].max() < 1e-4
    assert 0.01 < reaches[levels > 0.9].mean() / HEIGHT < 0.05
    assert reaches[levels > 0.3].min() > 3e-4  # a trunk this stout hardly bends
    distances, nearest = cKDTree(points).query(points, [2])
    moved = points + offsets
    lengths = np.linalg.norm(moved - moved[:, nearest[:, 0]], axis=2)
    assert np.percentile(np.abs(lengths / distances[:, 0] - 1).max(axis=0), 99) < 0.05


def test_sway_grows_with_speed_and_falls_with_stiffness():
    tree = Tree("Tree", BARE)
    sways = [reach(replace(tree, wind=Wind(speed=speed))).max() for speed in (0, 4, 10, 20)]
    assert sways[0] == 0
    # Bare wood does not streamline, so its drag grows as the square of the speed, until it bends.
    winds = (Wind(speed=speed, gustiness=0, flutter=0) for speed in (4, 10))
    breeze, wind = (reach(replace(tree, wind=each)).max() for each in winds)
    assert wind / breeze == pytest.approx((10 / 4) ** 2, rel=0.15)
    assert sways[2] / sways[1] > wind / breeze  # more of the quicker gusts are at its resonance
    assert 2 < sways[3] / sways[2] < 5
    assert reach(replace(tree, stiffness=3.0)).max() < 0.5 * sways[2]


@EITHER
def test_the_tree_leans_down_the_wind_and_only_leans_without_gusts(generator):
    offsets = played(
        Tree(
            "Tree",
            LEAFY,
            wind=Wind(direction=(0, -3, 0), gustiness=0, flutter=0),
            generator=generator,
        )
    )[1]
    lean = offsets.mean(axis=(0, 1))
    assert np.ptp(offsets, axis=0).max() < 1e-9
    assert lean[1] < -5 * np.abs(lean[[0, 2]]).max()


def test_leaves_flutter_faster_than_the_trunk_sways():
    bake = bake_wind(Tree("Tree", LEAFY, wind=Wind(gustiness=0)))
    sizes = np.abs(bake.spectrum.coefficients).max(axis=(1, 2))
    assert sizes.max() > 3e-4
    assert bake.spectrum.cycles[sizes > 0].min() > bake.timing.first_cycles


@EITHER
def test_a_seed_always_gives_its_own_motion(generator):
    first, again, other = (
        played(Tree("Tree", BARE, wind=Wind(seed=seed), generator=generator))[1]
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert np.abs(first - other).max() > 0.03


@pytest.mark.parametrize("frames", [2, 10, 48])
@EITHER
def test_a_short_loop_keeps_the_sways_size(frames, generator):
    tree = Tree("Tree", BARE, wind=Wind(loop_frames=frames), generator=generator)
    assert 0.015 < reach(tree)[BARE[:, 2] > 0.9 * HEIGHT].mean() / HEIGHT < 0.05
    assert bake_wind(tree).spectrum.loop_frames == frames


@pytest.mark.parametrize("footing", [slope, pot])
@EITHER
def test_ground_and_pots_stay_still(footing, generator):
    still = footing()
    reaches = reach(Tree("Tree", np.r_[still, LEAFY], generator=generator))
    assert reaches[: len(still)].max() < 1e-3
    assert reaches[len(still) :][LEAFY[:, 2] > 0.3 * HEIGHT].min() > 1e-3


def test_a_gap_across_the_trunk_and_floaters_leave_nothing_behind():
    floaters = RNG.normal((0, 0, 3.5), 0.8, (10, 3))
    points = np.r_[BARE[np.abs(BARE[:, 2] - 1) > 0.15], floaters]
    bake, offsets = played(Tree("Tree", points))
    least = reach(Tree("Tree", BARE))[BARE[:, 2] > 1.5].min()
    assert (
        np.linalg.norm(offsets, axis=2).max(axis=0)[points[:, 2] > 1.5].min() > 0.8 * least > 1e-4
    )
    assert bake.timing.frequency == pytest.approx(
        bake_wind(Tree("Tree", BARE)).timing.frequency, rel=0.2
    )


@pytest.mark.parametrize(("turn", "up"), [(90, "-Y"), (-90, "Y"), (180, "-Z")])
def test_up_and_a_real_height_are_guessed_in_any_units_and_place(turn, up):
    points = 100 * Rotation.from_euler("x", turn, degrees=True).apply(BARE) + (4e8, 5e8, 100)
    stance = bake_wind(Tree("Tree", points)).rig.stance
    assert stance.up == up
    assert stance.height == pytest.approx(
        np.ptp(np.percentile(BARE[:, 2], (0.05, 99.95))), rel=1e-3
    )


@pytest.mark.parametrize("override", [{"ground": 0.75 / HEIGHT}, {"root": (0.0, 0.0, 0.75)}])
def test_the_ground_can_be_set(override):
    bake = bake_wind(Tree("Tree", BARE, **override))
    assert bake.rig.stance.root[2] == pytest.approx(0.75, abs=0.1)


@EITHER
def test_paint_pins_or_stiffens(generator):
    limb = BARE[:, 0] > 0.6 * BARE[:, 0].max()
    assert reach(Tree("Tree", BARE, pins=1.0 * limb, generator=generator))[limb].max() == 0
    trunk = np.hypot(*BARE[:, :2].T) < 0.3
    free, stiffened = (
        bake_wind(Tree("Tree", BARE, pins=pin * trunk)).timing.frequency for pin in (0, 0.5)
    )
    assert stiffened > 1.3 * free


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (Tree("Few", BARE[:5]), "'Few' has only 5 points"),
        (Tree("Flat", disc(1, 500)), "'Flat' is flat"),
        (Tree("Bad", np.r_[BARE, [[np.nan] * 3]]), "'Bad' has a point that is not"),
        (Tree("Held", BARE, pins=np.ones(len(BARE))), "Nothing of 'Held' can move"),
        (Tree("Buried", BARE, ground=1.0), "Nothing of 'Buried' can move"),
    ],
)
def test_what_is_no_tree_is_refused_by_name(tree, message):
    with pytest.raises(BakeError, match=message):
        bake_wind(tree)


@pytest.mark.parametrize("seed", range(8))
@EITHER
def test_any_cloud_gives_finite_motion_or_a_message(seed, generator):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(int(10 ** rng.uniform(1.4, 3.7)), 3)) * 10 ** rng.uniform(-2, 2, 3)
    try:
        assert np.isfinite(
            played(Tree("Cloud", points.round(seed % 4 + 1), generator=generator))[1]
        ).all()
    except BakeError as error:
        assert "'Cloud'" in str(error)


def test_an_existing_animation_compresses_to_a_spectrum():
    times = np.arange(60)[:, None, None] * 2 * np.pi / 60
    bend = (BARE[:, 2:] / HEIGHT) ** 2
    frames = BARE + bend * (
        0.05 + np.sin(2 * times) * (0.2, 0, 0) + np.cos(23 * times + BARE[:, :1]) * (0, 0.03, 0)
    )
    voxels, spectrum = compress(BARE, frames)
    assert len(spectrum.cycles) == 16
    for frame in (0, 17, 59):
        assert (
            np.abs(BARE + voxels.spread(BARE) @ spectrum.offsets(frame) - frames[frame]).max()
            < 1e-3
        )


def test_a_bake_survives_being_stored():
    bake = bake_wind(Tree("Tree", BARE))
    stored = unpack(pack(bake), RECORDS)
    assert np.array_equal(stored.spectrum.offsets(3.3), bake.spectrum.offsets(3.3))
    assert (stored.rig.weights != bake.rig.weights).nnz == 0
