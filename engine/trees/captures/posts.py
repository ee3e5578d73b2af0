"""Tell a post from a trunk: it is a plumb cylinder that neither wanders nor tapers."""

import numpy as np

from ...shot import Array

RINGS, FEWEST_POINTS = 5, 3  # up its bare part; in each
LOWEST_POST, TALLEST_POST = 0.8, 13.0  # m
LEAN = 0.02  # rad
WOBBLE, TAPER = 0.08, 0.06  # of its radius
DOUBT = 2.0  # standard errors, which noise or few points add to each of those
STOUTEST = 0.2  # m: in a greater radius, that scatter is leaves


def ring_of(points: Array) -> tuple[float, ...]:
    """The x, y and radius of the circle that fits (N, 2) points, and their standard error, m."""
    apart = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    points = points[apart <= 2.5 * np.median(apart)]  # without strays
    offsets = points - points.mean(axis=0)
    centre = np.linalg.lstsq(2 * offsets, (offsets**2).sum(axis=1), rcond=None)[0]
    radii = np.linalg.norm(offsets - centre, axis=1)
    if len(points) < 3 * FEWEST_POINTS:  # any circle would fit so few
        radii = np.linalg.norm(offsets, axis=1)
        return *points.mean(axis=0), radii.mean(), radii.mean() / np.sqrt(len(points))
    return *(points.mean(axis=0) + centre), radii.mean(), radii.std() * np.sqrt(2 / len(points))


def post_in(points: Array, lifts: Array, bare: float) -> tuple[Array, float, bool] | None:
    """If what is below the height `bare` may be one: its (2,) axis and its radius, m, and whether
    the scan is good enough to be sure."""
    levels = ((RINGS + 1) * lifts / bare).astype(int)
    layers = [points[levels == level + 1, :2] for level in range(RINGS)]
    if bare < LOWEST_POST or min(map(len, layers)) < FEWEST_POINTS:
        return None
    rings, steps = np.array([ring_of(each) for each in layers]), np.arange(RINGS) - (RINGS - 1) / 2
    means, trends = rings.mean(axis=0), steps @ rings / (steps @ steps)
    wobble = np.linalg.norm((rings - means - np.outer(steps, trends))[:, :2], axis=1).mean()
    faults = np.array([RINGS * np.linalg.norm(trends[:2]), wobble, RINGS * abs(trends[2])])
    limits = np.array([LEAN * bare * RINGS / (RINGS + 1), WOBBLE * means[2], TAPER * means[2]])
    doubts = DOUBT * means[3] * np.array([1.6, 1, 1.6])  # a trend's error is greater than a ring's
    if (faults > limits + doubts * (means[2] < STOUTEST)).any():
        return None
    return means[:2], float(means[2]), bool((faults < limits).all())
