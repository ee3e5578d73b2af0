"""The time step shortens for what can meet, and not for what only passes by."""

import numpy as np
import pytest
from piavatar.engine.shot import Shot
from piavatar.engine.simulation.solver import Solver
from scenes import NO_GRAVITY, ball, floor, momentum


def substeps_of(*bodies):
    solver = Solver(Shot([*bodies, floor()], 2, gravity=NO_GRAVITY))
    solver.step_frame()
    return solver.substeps_done


def test_a_ball_that_flies_over_a_floor_needs_no_shorter_steps_than_one_at_rest():
    still = substeps_of(ball((0, 0, 0.4)))
    assert substeps_of(ball((0, 0, 0.4), velocity=(30, 0, 0))) == still
    assert substeps_of(ball((0, 0, 0.4), velocity=(0, 0, -30))) > 3 * still


@pytest.mark.parametrize("seed", range(4))
def test_a_ball_that_bounces_off_its_course_hits_what_it_then_meets(seed):
    """All within one frame. The second ball is nowhere near the way that the first was going."""
    speed = np.random.default_rng(seed).uniform(25, 40)
    thrown = ball((0, 0, 0.2), mass=1, bounce=1.0, velocity=(0, 0, -speed))
    above = ball((0, 0, 0.7), mass=1, bounce=1.0)
    solver = Solver(Shot([thrown, above, floor()], 2, gravity=NO_GRAVITY))
    solver.step_frame()
    assert momentum(solver, 1)[2] > 0.8 * speed
