"""A scan's up axis, height, root and sway survive strays, ground and a turn about its trunk."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from clutter import CLUTTER, ground, reaches_of, strays, turned
from piavatar.engine.trees.beams import Frame
from piavatar.engine.trees.growing import BROADLEAF, grow, grow_by
from piavatar.engine.trees.surveying import survey
from piavatar.engine.trees.tree import AXES, GENERATORS, Tree, Wind
from piavatar.engine.trees.up_axis import upright
from piavatar.engine.trees.wind_bake import bake_wind
from piavatar.models.dataset.forms import FORMS
from piavatar.models.dataset.specimens import grow_specimen
from rigs import rig_tree

TREE = grow(4, orders=2).scan(10_000, np.random.default_rng(0))[0]
TOP = np.nonzero(TREE[:, 2] > 0.9 * TREE[:, 2].max())[0]


def cluttered(kind, points=TREE):
    rng = np.random.default_rng(len(kind))
    return turned(np.r_[points, CLUTTER[kind](points, rng)[:60_000]], rng.uniform(0, 360))


def in_leaf(form):
    rng = np.random.default_rng(3)
    points = grow_specimen(FORMS[form](rng), True, 10_000, rng).points
    return points[points[:, 2] > 0]


def frequency_of(rig):
    return Frame(rig.branches).sway_frequency()


@cache
def clean(generator):
    return bake_wind(Tree("Tree", TREE, generator=generator))


@pytest.mark.parametrize("kind", CLUTTER)
def test_clutter_leaves_the_height_and_the_frequency_as_they_were(kind):
    rig = rig_tree(Tree("Tree", cluttered(kind)))
    assert rig.stance.up == "Z"
    assert rig.stance.height == pytest.approx(clean("PHYSICAL").rig.stance.height, rel=0.02)
    assert frequency_of(rig) == pytest.approx(clean("PHYSICAL").timing.frequency, rel=0.1)


@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.parametrize("kind", ["one above", "sloping ground"])
def test_the_tree_sways_as_when_clean_and_the_clutter_stays_still(kind, generator):
    points = cluttered(kind)
    # The wind turns with the tree, which is stiffer one way than another.
    before, after = (each[TOP[0], :2] - each[TOP[-1], :2] for each in (TREE, points))
    turn = (after @ (1, 1j)) / (before @ (1, 1j))
    wind = Wind(direction=(turn.real, turn.imag, 0.0))
    bake = bake_wind(Tree("Tree", points, wind=wind, generator=generator))
    expected = reaches_of(clean(generator), TREE, TOP).mean()
    assert reaches_of(bake, points, TOP).mean() == pytest.approx(expected, rel=0.1)
    moving = bake.rig.free_points()
    assert reaches_of(bake, points, moving[moving >= len(TREE)]).max(initial=0) < 1e-4


@pytest.mark.parametrize("form", ["conifer", "shrub", "palm"])
def test_other_forms_keep_their_frequency_on_ground_and_exactly_in_a_turn(form):
    points = in_leaf(form)
    own, in_turn, on_ground = (
        frequency_of(rig_tree(Tree(form, each)))
        for each in (points, turned(points, 52), cluttered("ground and haze", points))
    )
    assert in_turn == pytest.approx(own, rel=0.01)
    assert on_ground == pytest.approx(own, rel=0.1)


def test_a_slender_tree_with_one_long_limb_is_upright_at_any_turn_and_in_any_convention():
    """Seen from the side, that limb is a narrow stem under a wide crown."""
    rng = np.random.default_rng(1)
    habit = (replace(BROADLEAF[0], angle=0.12), replace(BROADLEAF[1], length=0.15), BROADLEAF[2])
    wood = grow_by(habit, 19.0, rng)
    wood.radii *= 0.4
    limb = rng.random((600, 1)) * (5, 0, 0.5) + (0, 0, 9) + rng.normal(0, 0.03, (600, 3))
    points = np.r_[wood.scan(8000, rng)[0], limb]
    for degrees, up in zip(range(0, 360, 15), [*AXES] * 4, strict=True):
        assert survey(turned(points, degrees) @ upright(up)).up == up
        assert survey(turned(points, degrees)).up == "Z"


@pytest.mark.parametrize("kind", ["one far above", "clumps", "wide haze", "hilly ground"])
def test_up_is_found_through_clutter_in_any_convention(kind):
    points = cluttered(kind)
    assert [survey(points @ upright(up), "-Y").up for up in AXES] == list(AXES)


def test_a_hedge_is_not_stood_on_its_end():
    assert survey(np.random.default_rng(0).random((6000, 3)) * (10, 1, 2)).up == "Z"


def test_a_stray_in_the_crown_sways_with_it_and_a_far_one_does_not():
    points = np.r_[TREE, strays(TREE, np.random.default_rng(0), [(0.1, 0.1, 0.8), (0, 0, 3)])]
    bake = bake_wind(Tree("Tree", points, generator="PHYSICAL"))
    near, far = reaches_of(bake, points, np.array([-2, -1]))
    assert near > 0.03
    assert far == 0


def test_two_trees_on_a_slope_each_have_a_root_and_the_ground_by_a_bush_stays_still():
    rng = np.random.default_rng(0)
    other = 0.8 * turned(TREE, 90) + (8, 0, 0.2 * 0.8 * 8)
    bush = rng.normal((-2.5, 0, -0.1), 0.15, (500, 3))
    points = np.r_[TREE, other, bush, ground(TREE, rng, rough=0.002, slope=0.2)]
    bake = bake_wind(Tree("Trees", points, generator="PHYSICAL"))
    reaches = reaches_of(bake, points, np.arange(len(points)))
    of_bush, of_ground = np.split(reaches[2 * len(TREE) :], [len(bush)])
    assert of_ground.max() < 1e-4 < of_bush.max()
    for own in reaches[: 2 * len(TREE)].reshape(2, -1):
        assert own[TREE[:, 2] < 0.1].max() < 1e-4
        assert own[TOP].mean() > 0.02
