"""The search finds where a reward crosses its level, whether that is a slope or a step."""

import numpy as np
import pytest
from piavatar.engine.judge.search import Search, lattice

MOST_TRIALS, PRESENT = 19, 0.7


def found(reward, amount, settings=1):
    places = lattice(2, settings)
    while True:
        rewards = np.array([reward(*place) for place in places])
        search = Search(places, rewards, amount, np.full(settings, PRESENT))
        if len(places) == MOST_TRIALS or (place := search.next_place()) is None:
            return places[search.best()]
        places = np.r_[places, [place]]


@pytest.mark.parametrize("amount", [0.2, 0.5, 0.9])
def test_on_a_slope_the_result_is_that_far_toward_the_word(amount):
    assert found(lambda x: 7 - 4 * x**2, amount) == pytest.approx([(1 - amount) ** 0.5], abs=0.01)


@pytest.mark.parametrize("edge", [0.07, 0.43, 0.81])
@pytest.mark.parametrize("amount", [0.0, 0.25, 0.75, 1.0])
def test_at_a_step_the_result_is_just_on_the_side_that_was_asked_for(edge, amount):
    (place,) = found(lambda x: 5.0 * (x > edge) + 0.05 * np.sin(300 * x), amount)
    assert 0 < (place - edge) * np.sign(amount - 0.5) < 0.015


def test_two_settings_are_searched_together():
    # The level is the line 2 x + (1 - y) = 1.5, whose nearest point to (0, 1) is (0.6, 0.7).
    x, y = found(lambda x, y: 2 * x - y, 0.5, settings=2)
    assert 2 * x - y >= 0.5
    assert np.hypot(x, 1 - y) == pytest.approx(np.hypot(0.6, 0.3), abs=0.03)


@pytest.mark.parametrize("edge", [0.2, 0.5, 0.8])
def test_a_setting_that_makes_no_difference_stays_near_its_present_value(edge):
    x, y = found(lambda x, y: 5.0 * (x > edge) + 0.05 * np.sin(300 * y), 0.75, settings=2)
    assert 0 < x - edge < 0.03 and y == pytest.approx(PRESENT, abs=0.03)
