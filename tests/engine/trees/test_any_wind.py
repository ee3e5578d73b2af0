"""One bake in any wind, modelled leaves, and the variants of a stand."""

from dataclasses import replace

import numpy as np
import pytest
from piavatar.engine.trees.growing import grow
from piavatar.engine.trees.leaves import find_leaves
from piavatar.engine.trees.living import LivingFrame
from piavatar.engine.trees.planting import Stance
from piavatar.engine.trees.stands import VARIANTS, choose_variants
from piavatar.engine.trees.tree import Tree, Wind
from piavatar.engine.trees.wind_bake import bake_wind
from rigs import rig_tree
from scipy.spatial.transform import Rotation

WOOD = grow(2, orders=2)
POINTS = replace(WOOD, radii=0.6 * WOOD.radii).scan(8000, np.random.default_rng(0))[0]


def baked(**wind):
    return bake_wind(Tree("Tree", POINTS, up="Z", wind=Wind(**wind), generator="PHYSICAL"))


@pytest.fixture(scope="module")
def stormy():
    return baked(speed=16, slowest=0)


@pytest.mark.parametrize(("speed", "heading"), [(16, 2.2), (11, -1.0), (5, np.pi)])
def test_a_response_gives_what_a_bake_in_that_wind_does(stormy, speed, heading):
    own = baked(speed=speed, direction=(np.cos(heading), np.sin(heading), 0))
    found = stormy.response.spectrum(own.wind, heading, own.timing.loop_frames, own.cycles)
    assert np.linalg.norm(found.lean - own.spectrum.lean) < 0.2 * np.linalg.norm(found.lean)
    sways = [np.linalg.norm(each.coefficients) for each in (found, own.spectrum)]
    assert sways[0] == pytest.approx(sways[1], rel=0.35)


def test_a_calm_moves_nothing(stormy):
    assert not stormy.response.rows(0.0, 1.0).any()
    assert np.abs(baked(speed=0).spectrum.offsets(3)).max() == 0


def test_a_scan_too_thin_to_stand_sways_no_slower_than_measured_trees():
    thin = replace(WOOD, radii=0.15 * WOOD.radii).scan(8000, np.random.default_rng(0))[0]
    rig = rig_tree(Tree("Tree", 4 * thin, up="Z"))
    frame = LivingFrame(rig.branches)
    assert frame.hidden > 1.5
    assert 0.6 < frame.sway_frequency() * rig.stance.height**0.5 < 1.2


def with_cards(rng, count=60):
    """A bent tube, and cards that each hang on it by their first edge. No faces share a vertex."""
    along, around = np.meshgrid(np.linspace(0, 1, 12), np.linspace(0, 2 * np.pi, 6), indexing="ij")
    tube = np.stack([along**2 + 0.01 * np.cos(around), 0.01 * np.sin(around), 3 * along], axis=2)
    quads = np.stack([tube[:-1, :-1], tube[1:, :-1], tube[1:, 1:], tube[:-1, 1:]], axis=2)
    twig = 0.15 * quads.reshape(-1, 4, 3) + (0.25, 0, 1.5)
    shares = rng.uniform(0.3, 1, count)
    stalks = np.c_[shares**2, 0 * shares, 3 * shares]
    card = np.array([(0, -0.02, 0), (0, 0.02, 0), (0.15, 0.04, 0), (0.15, -0.04, 0)])
    cards = stalks[:, None] + card @ Rotation.random(count, rng).as_matrix()
    points = np.r_[quads.reshape(-1, 4, 3), twig, cards].reshape(-1, 3)
    corners = np.arange(len(points)).reshape(-1, 4)
    return Tree("Tree", points, np.r_[corners[:, :3], corners[:, [0, 2, 3]]]), stalks


@pytest.mark.parametrize("seed", range(3))
def test_cards_are_leaves_with_stalks_and_split_bent_tubes_are_not(seed):
    tree, stalks = with_cards(np.random.default_rng(seed))
    everything, stance = np.arange(len(tree.points)), Stance("Z", 3.0, np.eye(4))
    leaves = find_leaves(tree, stance, everything)
    assert ((leaves.owners >= 0) == (everything >= len(everything) - 4 * len(stalks))).all()
    assert leaves.stalks[leaves.owners[-4 * len(stalks) :: 4]] == pytest.approx(stalks, abs=1e-6)
    assert leaves.areas == pytest.approx(0.15 * 0.06)
    assert (
        find_leaves(tree, stance, everything[everything % 4 > 0]) is None
    )  # as blades in the soil


@pytest.mark.parametrize("spread", [0.0, np.pi])
def test_each_copy_gets_a_variant_that_is_turned_nearly_as_it_is(spread):
    rng = np.random.default_rng(0)
    yaws = rng.uniform(-spread, spread, 400)
    turns = Rotation.from_euler("z", yaws[:, None]).as_matrix() * rng.uniform(0.5, 2, (400, 1, 1))
    means, variants, rests = choose_variants(turns, 0.7)
    assert np.exp(1j * (means[variants] + rests)) == pytest.approx(np.exp(1j * yaws))
    assert np.abs(rests).max() < 0.55
    assert (np.bincount(variants) == 400 // VARIANTS).all()
