"""How far plants bend in wind, and in what patterns."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from flexibility import natural_frequencies
from piavatar.engine.trees import drag, tuning
from piavatar.engine.trees.beams import YOUNG, Frame
from piavatar.engine.trees.bending import Skeleton
from piavatar.engine.trees.branches import Branches
from piavatar.engine.trees.diffusion.model import Sampler, SpectrumModel
from piavatar.engine.trees.generating import Generator
from piavatar.engine.trees.growing import Order, grow, grow_by
from piavatar.engine.trees.living import LivingFrame
from piavatar.engine.trees.physical import Buffeting
from piavatar.engine.trees.planting import find_plant
from piavatar.engine.trees.rigging import rig_plant
from piavatar.engine.trees.stems import find_stem
from piavatar.engine.trees.timing import choose_cycles, choose_timing
from piavatar.engine.trees.tree import GENERATORS, Tree, Wind
from piavatar.engine.trees.wind_bake import bake_wind
from piavatar.models.dataset.forms import FORMS
from piavatar.models.dataset.specimens import grow_specimen
from rigs import rig_tree
from scipy.integrate import solve_bvp
from scipy.spatial import cKDTree

EITHER = pytest.mark.parametrize("generator", GENERATORS)


def rod(length, radius, count=60):
    """Upright, or hanging if its length is negative."""
    nothing = np.zeros(count + 1)
    positions = np.linspace((0, 0, 0), (0, 0, length), count + 1)
    parents, touching = np.arange(count + 1) - 1, np.zeros((0, 2), int)
    return Branches(
        positions, parents, nothing + radius, nothing, nothing, nothing, touching, np.zeros(0)
    )


def grown(slimming, in_leaf=True):
    rng, wood = np.random.default_rng(0), grow(2, orders=2)
    wood.radii *= slimming
    leaves = rng.choice(wood.ends[wood.orders == 2], 8000) + rng.normal(0, 0.08, (8000, 3))
    return np.r_[wood.scan(16_000, rng)[0], leaves[: len(leaves) * in_leaf]]


def motion(points, generator="PHYSICAL", ground=None, **wind):
    """The (N, 3) lean and (K, N, 3) amplitudes of the points, m."""
    tree = Tree("Tree", points, up="Z", ground=ground, wind=Wind(**wind), generator=generator)
    bake = bake_wind(tree)
    spread = bake.rig.voxels.spread(bake.rig.stance.place(points))
    return spread @ bake.spectrum.lean, np.array([spread @ k for k in bake.spectrum.coefficients])


def sway_of(amplitudes):
    return np.sqrt((np.abs(amplitudes) ** 2).sum(axis=(0, 2)) / 2)


@pytest.mark.parametrize("speed", [3, 25, 60])
def test_a_rod_in_wind_bends_as_the_elastica_does_and_keeps_its_length(speed):
    length, radius = 4.0, 0.008
    branches = rod(length, radius)
    frame, skeleton = Frame(branches), Skeleton(branches)
    air = drag.Drag(branches, frame.lengths, length, np.eye(3), speed)
    per_metre = 0.5 * 1.2 * speed**2 * 2 * radius
    air.on_wood = per_metre * frame.lengths  # with no profile
    bent = skeleton.pose(skeleton.lean(frame, air, 1.0)[0]).positions

    def held(foot, tip):
        return np.r_[foot[[0, 4, 5]], tip[1:4]]

    def rates(share, _, state):
        angle, moment, force_x, force_z = state[:4]
        cosine, sine = np.cos(angle), np.sin(angle)
        normal = share * per_metre * cosine**2
        bending = moment / (YOUNG * np.pi * radius**4 / 4)
        shear = force_x * cosine - force_z * sine
        return np.array([bending, -shear, -normal * cosine, normal * sine, sine, cosine])

    along = np.linspace(0, length, 50)
    states = np.zeros((6, 50))
    for share in np.geomspace(0.01, 1, 12):  # each solution is the guess for a stronger wind
        exact = solve_bvp(partial(rates, share), held, along, states)
        states = exact.sol(along)
    assert exact.success
    assert bent[-1, [0, 2]] == pytest.approx(exact.y[4:, -1], rel=0.03)
    assert np.linalg.norm(np.diff(bent, axis=0), axis=1).sum() == pytest.approx(length, rel=1e-6)


@EITHER
def test_a_scanned_pole_leans_as_the_beam_formula_says(generator):
    length, radius, rng = 5.0, 0.04, np.random.default_rng(0)
    angles, levels = rng.uniform(0, 2 * np.pi, 20_000), rng.uniform(0, length, 20_000)
    lean = motion(np.c_[radius * np.cos(angles), radius * np.sin(angles), levels], generator)[0]
    stiffness, power = YOUNG * np.pi * radius**4 / 4, drag.PROFILE
    at_top = 0.5 * 1.2 * (tuning.OPEN_WIND * 10) ** 2 * 2 * radius  # N/m
    x = 0.75  # of the length: above that, wood is taken to be young
    shape = x**2 / (2 * (power + 2)) - x**3 / (6 * (power + 1))
    shape += x ** (power + 4) / np.prod(power + np.arange(1, 5))
    there = np.abs(levels / length - x) < 0.01
    assert lean[there, 0].mean() == pytest.approx(at_top * length**4 / stiffness * shape, rel=0.1)


def test_a_limp_strand_swings_as_a_hanging_chain_does():
    first = LivingFrame(rod(-3.0, 2e-4)).modes(2)[0][0]
    assert first == pytest.approx(2.4048 / (4 * np.pi) * np.sqrt(9.81 / 3), rel=0.03)


def test_a_crown_streamlines_as_in_the_wind_tunnel():
    """Vollsinger et al. 2005."""
    assert 0.15 <= drag.leaf_drag(20) <= 0.22
    assert np.log2(drag.leaf_drag(20) * 4 / drag.leaf_drag(10)) == pytest.approx(1, abs=0.15)


@EITHER
def test_a_sapling_bends_five_times_as_far_as_a_stout_tree_whose_twigs_still_move(generator):
    sapling, stout = grown(0.35), 3 * grown(1.7)  # trunks of 7 cm and 1 m
    (thin, _), (thick, amplitudes) = motion(sapling, generator), motion(stout, generator)
    thin, thick = (
        lean[points[:, 2] > 0.8 * points[:, 2].max(), 0].mean()
        for lean, points in ((thin, sapling), (thick, stout))
    )
    assert thin / sapling[:, 2].max() > 5 * thick / stout[:, 2].max()
    assert thin > 2 * thick
    assert np.median(sway_of(amplitudes)[16_000:]) > 0.02


@EITHER
def test_in_a_storm_a_sapling_bows_and_its_wood_grows_no_longer(generator):
    points = grown(0.35)
    breeze, storm = (motion(points, generator, speed=speed)[0] for speed in (4, 20))
    top = points[:, 2] > 0.9 * points[:, 2].max()
    assert storm[top, 0].mean() > 0.15 * points[:, 2].max()
    scaled = breeze * (breeze * storm).sum() / (breeze**2).sum()
    assert np.linalg.norm(storm - scaled) > 0.15 * np.linalg.norm(storm)
    gaps, nearest = cKDTree(points[:16_000]).query(points[:16_000], [8])

    def stretch(lean):
        moved = (points + lean)[:16_000]
        lengths = np.linalg.norm(moved - moved[nearest[:, 0]], axis=1)
        return np.percentile(np.abs(lengths / gaps[:, 0] - 1), 95)

    assert stretch(storm) < 0.04 < stretch(scaled)


@EITHER
def test_two_patterns_do_not_hold_a_broad_crowns_motion(generator):
    points = grown(1.0)
    crown = motion(points, generator, flutter=0)[1][:, points[:, 2] > 2.5]
    shapes = np.r_[crown.real, crown.imag].reshape(2 * len(crown), -1)
    energies = np.linalg.eigvalsh(shapes @ shapes.T)
    assert energies[-2:].sum() < 0.85 * energies.sum()


@pytest.mark.parametrize(("in_leaf", "damping"), [(False, 0.05), (True, 0.12)])
def test_a_tree_resonates_as_sharply_as_the_field_data_say(in_leaf, damping):
    rig = rig_tree(Tree("Tree", grown(0.6, in_leaf)))
    beams = Buffeting(rig.branches, rig.stance.height)
    ratios = np.geomspace(0.5, 2, 401) * beams.frequencies[0] / beams.resonance
    assert np.abs(beams.gains(ratios, 10)[1:-1, 0]).max() == pytest.approx(0.5 / damping, rel=0.05)


def test_a_mode_between_two_bins_still_rings_in_the_nearer():
    beams = Buffeting(rod(8.0, 0.05), 8.0)
    own = beams.frequencies[2] / beams.resonance
    gains = np.abs(beams.gains(np.array([1, 0.5 * own, 0.85 * own, 1.5 * own]), 10)[:, 2])
    assert gains.argmax() == 2
    assert gains[2] > 4


def skirted(rng):
    """A conifer of 16 m with a 23 cm trunk, and needles on branches down to the ground."""
    habit = (
        Order(1, 1.0, 0.0, wobble=0.003, pieces=30),
        Order(700, 0.085, 1.6, (0.0, 1.0), 0.7, 0.0, 0.05, 3),
    )
    wood = grow_by(habit, 16.0, rng)
    wood.radii *= np.where(wood.orders == 0, 0.45, 0.06)
    wood.starts[wood.orders > 0, 2] -= 0.35
    wood.ends[wood.orders > 0, 2] -= 0.35
    bark, owners = wood.scan(50_000, rng)
    needles = rng.choice(bark[wood.orders[owners] > 0], 60_000) + rng.normal(0, 0.05, (60_000, 3))
    points = np.r_[bark, needles]
    return points[points[:, 2] > 0], wood.radii[2]


@pytest.mark.parametrize("seed", range(3))
def test_a_conifer_with_branches_to_the_ground_sways_as_it_does_with_those_pruned(seed):
    points, radius = skirted(np.random.default_rng(seed))
    rig = rig_tree(Tree("Spruce", points, up="Z", ground=-1.0))
    assert rig.branches.radii.max() == pytest.approx(radius, rel=0.2)
    kept = (points[:, 2] > 5) | (np.hypot(*points[:, :2].T) < 1.3 * radius)
    pruned = rig_tree(Tree("Spruce", points[kept], up="Z", ground=-1.0))
    own, expected = (LivingFrame(each.branches).first_frequency for each in (rig, pruned))
    assert own == pytest.approx(expected, rel=0.15)


def forked(rng):
    """Two stems that part just above the ground, and run close together."""
    habit = (
        Order(1, 0.03, 0.0, pieces=1, wobble=0.0),
        Order(2, 30.0, 0.02, (1.0, 1.0), 0.0, 0.0, 0.004, 20),
        Order(7, 0.2, 0.8, (0.5, 1.0)),
    )
    wood = grow_by(habit, 16.0, rng)
    wood.radii *= np.array([0.6, 0.9, 0.5])[wood.orders]
    return wood


@pytest.mark.parametrize("seed", range(3))
def test_a_close_fork_has_the_frequency_of_its_true_wood(seed):
    wood = forked(rng := np.random.default_rng(seed))
    true = natural_frequencies(wood.starts, wood.ends, wood.radii, wood.parents)[0]
    rig = rig_tree(Tree("Fork", wood.scan(50_000, rng)[0], up="Z", ground=-1.0))
    assert Frame(rig.branches).sway_frequency() == pytest.approx(true, rel=0.25)


def test_two_stems_that_touch_are_not_taken_for_one_of_twice_the_width():
    rng = np.random.default_rng(0)
    angles, levels = rng.uniform(0, 2 * np.pi, 40_000), rng.uniform(0, 14, 40_000)
    sides = rng.choice((-0.11, 0.11), 40_000)
    points = np.c_[sides + 0.1 * np.cos(angles), 0.1 * np.sin(angles), levels]
    stem = find_stem(points, np.zeros(3), 14.0)
    assert stem.radii == pytest.approx(0.1, rel=0.1)
    assert stem.count == pytest.approx(2, abs=0.3)


def test_a_cloud_of_leaves_has_no_stem():
    points = np.random.default_rng(0).normal((0, 0, 2), (0.4, 0.4, 1.5), (20_000, 3))
    assert find_stem(points, np.zeros(3), 10.0) is None


def specimen(form, seed):
    """Its points above the ground, and the order of the branch that each is on."""
    grown_as = FORMS[form](np.random.default_rng(seed))
    orders = grow_by(grown_as.habit, grown_as.height, np.random.default_rng(5)).orders
    tree = grow_specimen(grown_as, True, 20_000, np.random.default_rng(5))
    above = tree.points[:, 2] > 0
    return tree.points[above], orders[tree.holders - 1][above]


@pytest.mark.parametrize("seed", range(3))
def test_a_willows_strands_swing_more_than_its_limbs(seed):
    points, orders = specimen("weeping", seed)
    sways = sway_of(motion(points, "LEARNED", flutter=0)[1])
    assert sways[orders == 3].mean() > 1.5 * sways[orders == 1].mean()


@EITHER
def test_a_palms_fronds_move_apart_from_its_trunk(generator):
    points, orders = specimen("palm", 1)
    amplitudes = motion(points, generator, flutter=0)[1]
    head = amplitudes[:, [np.where(orders == 0, points[:, 2], 0).argmax()]]
    assert sway_of(amplitudes - head)[orders == 2].mean() > sway_of(head)[0]


def grass():
    rng, count = np.random.default_rng(0), 900
    feet = np.c_[rng.random((count, 2)) * (3, 1), np.zeros(count)]
    along, tilts = rng.random((count, 40, 1)), rng.normal(0, (0.1, 0.1, 0), (count, 1, 3))
    rises = (0, 0, 0.5) * rng.uniform(0.7, 1, (count, 1, 1))
    return (feet[:, None] + along * rises + along**2 * tilts).reshape(-1, 3)


def test_all_of_a_patch_of_grass_moves_in_waves_that_run_down_the_wind():
    points = grass()
    amplitudes = motion(points, "LEARNED", ground=0.02, flutter=0)[1]
    tips = points[:, 2] > 0.3
    assert np.percentile(sway_of(amplitudes)[tips], 5) > 0.01
    strips = (points[:, 0] // 0.25).clip(0, 11)
    means = np.array([amplitudes[:, tips & (strips == n), 0].mean(axis=1) for n in range(12)])
    assert np.angle((means[1:] * means[:-1].conj()).sum()) < -0.05  # each strip lags the last


@pytest.mark.parametrize(("points", "used"), [(grass(), "PHYSICAL"), (grown(1.0), "LEARNED")])
def test_learned_gives_way_to_physical_only_on_many_stems(points, used):
    tree = replace(Tree("Plant", points, up="Z"), ground=0.02)
    plant = find_plant(tree)
    generator = Generator(rig_plant(tree, plant), tree, plant.points)
    timing = choose_timing(generator.frequency, tree.wind)
    generator.states(timing, choose_cycles(timing, tree.wind), SpectrumModel(Sampler()))
    assert generator.used == used
