"""Match a Target recovers a value that is known."""

import numpy as np
import pytest
from piavatar.engine.shot import Goal, Shot
from piavatar.engine.simulation.baking import Baking
from piavatar.engine.simulation.matching import landing_place, match
from scenes import NO_GRAVITY, ball, floor, leg


def best_value(shot, goal):
    trials = list(match(shot, goal))
    assert len(trials) < 20
    return min(trials, key=lambda trial: trial.error).value


@pytest.mark.parametrize("frames", [5, 30])
def test_a_landing_is_where_the_parabola_meets_the_ground_even_after_the_range(frames):
    baking = Baking(Shot([ball((0, 0, 0.11), velocity=(3, 1, 4)), floor()], frames))
    landing = landing_place(baking, Goal("LANDING", 0, 0, "mass"))
    assert landing[:2] == pytest.approx(np.array([3, 1]) * 8 / 9.81, rel=0.015)


def test_the_mass_that_lands_a_struck_ball_on_a_spot_is_that_of_newtons_law():
    # Struck by 2 kg at 6 m/s with a bounce of 0.5, 5 kg leaves at 1.5 × 2 × 6 / 7 m/s.
    striker = ball((-0.221, 0, 2), mass=2, velocity=(6, 0, 0), friction=0)
    shot = Shot([ball((0, 0, 2), mass=1), striker], 4)
    reach = 18 / 7 * np.sqrt(2 * (2 - 0.121) / 9.81)
    goal = Goal("LANDING", 0, 0, "mass", place=(reach, 0, 0))
    assert best_value(shot, goal) == pytest.approx(5, rel=0.1)


def test_the_stiffness_that_gives_a_dent_is_found_again():
    def shot(stiffness):
        thrown = ball((0, -0.27, 1.3), mass=1, velocity=(0, 2.5, 0))
        return Shot([leg(stiffness=stiffness), thrown], 3, gravity=NO_GRAVITY)

    known = Baking(shot(2.3e4))
    list(known)
    goal = Goal("DENT", 0, 0, "stiffness", depth=known.deepest_dent(0))
    assert 0.005 < goal.depth < 0.05
    assert best_value(shot(1e5), goal) == pytest.approx(2.3e4, rel=0.1)
