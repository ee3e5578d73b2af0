"""Match a Target: find the mass or stiffness that gives an outcome, by Bayesian optimisation."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from bayes_opt import BayesianOptimization
from bayes_opt.acquisition import ExpectedImprovement

from ..bodies.kinds import kind_of
from ..geometry.vectors import up_from
from ..shot import Array, Body, Goal, Shot
from .baking import Baking
from .overlaps import Overlaps
from .tracks import TimeSamples

MOST_TRIALS = 19  # and then comes the bake that is kept
MASS_RANGE = 30.0  # times lighter or heavier
STIFFNESS_RANGE = (2e3, 5e5)  # Pa; stiffer is slow, and hardly dents
CLOSE_ENOUGH = 0.005  # as a relative miss
SETTLED, LEAST_TRIALS = 0.015, 8  # the relative change of value that is not worth a trial
# Heights of a prop's centre above the target, in those that it has when it rests there.
AIRBORNE, LANDED = 1.5, 1.1


@dataclass
class Trial:
    value: float  # kg or Pa
    miss: float  # m
    error: float  # the miss, relative to the dent or to the flight


def centres_of(body: Body, samples: TimeSamples) -> Array:
    """(samples, 3) m."""
    middle = body.vertices.mean(axis=0)
    if not kind_of(body).has_flesh:
        return samples.values[:, :, :3] @ middle + samples.values[:, :, 3]
    return middle + samples.values.mean(axis=1)


def landing_place(baking: Baking, goal: Goal) -> Array:
    """(3,) where a prop first comes down to the target's height. If it never flies, its last."""
    shot = baking.solver.shot
    body, up = shot.bodies[goal.body], up_from(shot.gravity)
    place, time = body.vertices.mean(axis=0), 0.0
    radius = place @ up - (body.vertices @ up).min()
    level = np.dot(goal.place, up) + LANDED * radius
    has_flown, velocity = False, np.zeros(3)
    for frame in baking:
        samples = frame[goal.body]
        assert samples
        for next_time, next_place in zip(samples.times, centres_of(body, samples), strict=True):
            has_flown |= place @ up > level + (AIRBORNE - LANDED) * radius
            velocity = (next_place - place) * shot.fps / (next_time - time)
            if has_flown and next_place @ up <= level:
                return place + velocity * (level - place @ up) / (velocity @ up)
            place, time, span = next_place, next_time, (next_time - time) / shot.fps
    gravity = np.reshape(shot.gravity, (-1, 3))[-1]
    velocity = velocity + gravity * span / 2  # from its mean between the last samples
    weight, rise = np.linalg.norm(gravity), velocity @ up
    if has_flown and weight:  # still in the air, as the range ends
        flight = (rise + np.sqrt(rise**2 + 2 * weight * (place @ up - level))) / weight
        return place + velocity * flight
    return place


def draft_with(shot: Shot, changes: Sequence[tuple[int, str, float]]) -> Baking:
    """Each change is a body, a quantity and its value. It measures no overlaps."""
    bodies = list(shot.bodies)
    for body, quantity, value in changes:
        bodies[body] = replace(bodies[body], **{quantity: value})  # type: ignore[arg-type]
    baking = Baking(replace(shot, bodies=bodies, quality="DRAFT"))
    baking.overlaps = Overlaps([])
    return baking


def log_range(quantity: str, value: float) -> tuple[float, float]:
    """The logarithms of the least and the most that are tried, in place of that value."""
    own = np.log(value)
    if quantity == "stiffness":
        return min(own, np.log(STIFFNESS_RANGE[0])), max(own, np.log(STIFFNESS_RANGE[1]))
    return own - np.log(MASS_RANGE), own + np.log(MASS_RANGE)


def try_out(shot: Shot, goal: Goal, value: float) -> Trial:
    """A mass of 0 is the one that follows from the volume."""
    baking = draft_with(shot, [(goal.varied, goal.quantity, value)])
    baking.tracks = {goal.body: baking.tracks[goal.body]}  # no other is read
    value = value or baking.solver.prepared[goal.varied].mass
    if goal.kind == "DENT":
        for _ in baking:
            pass
        dent = baking.deepest_dent(goal.body)
        return Trial(value, abs(dent - goal.depth), abs(np.log(dent / goal.depth + 1e-3)))
    up, vertices = up_from(shot.gravity), shot.bodies[goal.body].vertices
    miss, flight = (
        float(np.linalg.norm(np.cross(up, place - goal.place)))
        for place in (landing_place(baking, goal), vertices.mean(axis=0))
    )
    return Trial(value, miss, np.log1p(miss / (flight + np.ptp(vertices[:, 0]))))


def match(shot: Shot, goal: Goal) -> Iterator[Trial]:
    """Each Draft bake's trial, from the value that the body has. The best has the least error."""
    trials = [try_out(shot, goal, getattr(shot.bodies[goal.varied], goal.quantity))]
    yield trials[0]
    low, high = log_range(goal.quantity, trials[0].value)
    search = BayesianOptimization(
        None,
        {"log": (low, high)},
        ExpectedImprovement(xi=0.0),
        random_state=0,
        verbose=0,
        allow_duplicate_points=True,
    )
    seeds = [low + share * (high - low) for share in (0.2, 0.8)]
    while len(trials) < MOST_TRIALS and trials[-1].error > CLOSE_ENOUGH:
        # Squared, the error is smooth at its least, as a Gaussian process expects.
        search.register({"log": np.log(trials[-1].value)}, -(trials[-1].error ** 2))
        with warnings.catch_warnings(action="ignore"):  # of fits to very few points
            log = seeds.pop(0) if seeds else search.suggest()["log"]
        best = min(trials, key=lambda trial: trial.error)
        if len(trials) >= LEAST_TRIALS and abs(log - np.log(best.value)) < SETTLED:
            return
        trials.append(try_out(shot, goal, float(np.exp(log))))
        yield trials[-1]
