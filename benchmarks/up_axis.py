"""How often the up axis of a grown tree is guessed. Needs no Blender.

python tools/dev.py bench up_axis -- [--trees N] [--fit]

With --fit, it finds the weights of engine/trees/up_axis.py, on other trees than it is scored on.
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np
from clutter import ground, turned
from piavatar.engine.geometry.vectors import unit
from piavatar.engine.trees.growing import Order, grow_by
from piavatar.engine.trees.strays import some_of
from piavatar.engine.trees.surveying import PLANT_POINTS, body_of, survey
from piavatar.engine.trees.tree import AXES
from piavatar.engine.trees.up_axis import signs_of, upright
from piavatar.models.dataset.forms import FORMS
from piavatar.models.dataset.scanning import scanned
from piavatar.models.dataset.specimens import grow_specimen
from scipy.optimize import minimize
from scipy.special import logsumexp

KINDS = [*FORMS, "broadleaf", "conifer", "modelled", "modelled"]
POINTS = 7000


def grown(kind: str, rng: np.random.Generator) -> np.ndarray:
    """Some lean, and some are forest trees, or stout, or wide, or branch from the ground."""
    form, u, variant = FORMS[kind](rng), rng.uniform, rng.integers(8)
    trunk, limbs = form.habit[:2]
    if kind != "shrub" and rng.random() < 0.3:
        trunk = replace(trunk, angle=u(0, 0.4), rise=u(0, 0.4))
    if kind in ("broadleaf", "conifer") and variant < 2:
        limbs = replace(limbs, forks=(u(0.03, 0.2), 1))
    elif kind in ("broadleaf", "conifer") and variant < 4:
        trunk = replace(trunk, length=1.0, wobble=0.015, angle=u(0, 0.15))
        limbs = replace(limbs, forks=(u(0.7, 0.92), 1), length=u(0.06, 0.2))
        form.slenderness = u(70, 200)
    elif kind == "broadleaf" and variant == 4:
        trunk, form.slenderness = replace(trunk, wobble=0.15), u(12, 35)
    elif kind == "broadleaf" and variant == 5:
        limbs = replace(limbs, length=1.7 * limbs.length, angle=1.2)
    form.habit[:2] = trunk, limbs
    specimen = grow_specimen(form, rng.random() < 0.6, POINTS, rng)
    return (scanned(specimen, rng) if rng.random() < 0.5 else specimen).points


def modelled(rng: np.random.Generator) -> np.ndarray:
    """A stout trunk under balls, cones or large cards."""
    u, shape, parts = rng.uniform, rng.integers(3), rng.integers(1, 6)
    wood = grow_by([Order(1, 1.0, u(0, 0.3), wobble=u(0, 0.25))], 1.0, rng)
    wood.radii *= u(1.5, 7)
    radius, part = u(0.4, 1.4), rng.integers(parts, size=POINTS)
    around = unit(rng.normal(size=(POINTS, 3)))
    if shape == 0:
        centres = rng.normal(0, 0.3, (parts, 3)) * (1, 1, 0.5) * (parts > 1) + (0, 0, 0.2)
        crown = radius * (centres[part] + around * (0.6, 0.6, u(0.3, 0.8)))
    elif shape == 1:
        down = np.sqrt(rng.random(POINTS))
        crown = unit(around * (1, 1, 0)) * (radius * (1 - 0.18 * part) * down)[:, None]
        crown[:, 2] = u(1, 3) / parts**0.5 * (1 - down + 0.55 * part) - 0.2
    else:
        card = rng.integers(cards := 40 * parts, size=POINTS)
        centres = around[:cards] * rng.random((cards, 1)) ** 0.5 + (0, 0, 0.6)
        sides = unit(rng.normal(size=(cards, 2, 3))) * u(0.1, 0.3)
        crown = (
            1.5
            * radius
            * (centres[card] + np.einsum("nk,nki->ni", u(-1, 1, (POINTS, 2)), sides[card]))
        )
    return np.r_[wood.scan(int(u(500, 3000)), rng)[0], wood.ends[-1] + crown]


def specimen(split: int, number: int) -> tuple[str, np.ndarray]:
    """A few stand on a patch of ground, or in a pot."""
    rng, kind = np.random.default_rng([split, number]), KINDS[number % len(KINDS)]
    points = modelled(rng) if kind == "modelled" else grown(kind, rng)
    points, u, footing = points[points[:, 2] > 0], rng.uniform, rng.random()
    count, height = int(len(points) * u(0.05, 0.4)), points[:, 2].max()
    if footing < 0.12:
        points = np.r_[points, ground(points, rng, count, u(0.07, 0.4), 0.005, u(0, 0.2))]
    elif footing < 0.2:
        # From the middle of the soil to the rim, down the wall, and across the bottom.
        along, around = u(0, 3, (count, 1)), unit(rng.normal(size=(count, 3)) * (1, 1, 0))
        radii = u(0.12, 0.3) * np.interp(along, (0, 0.3, 1, 2.4, 2.6, 3), (0, 0.7, 1, 0.7, 0.55, 0))
        depths = u(0.2, 0.5) * np.interp(along, (1, 2.4), (0, 1))
        kind, points = "in a pot", np.r_[points, height * (radii * around - depths * (0, 0, 1))]
    return kind, turned(points, u(0, 360))


def fit(count: int) -> None:
    """Multinomial logistic regression, in which the first axis is always the right one."""
    bodies = (body_of(specimen(0, number)[1]) for number in range(count))
    signs = np.array([signs_of(some_of(body, PLANT_POINTS))[0] for body in bodies])

    def loss(weights: np.ndarray) -> float:
        odds = signs @ weights
        return (logsumexp(odds, axis=1) - odds[:, 0]).mean() + 1e-4 * weights @ weights

    print("Signs", tuple(minimize(loss, np.zeros(signs.shape[2])).x.round(1).tolist()))


def score(count: int) -> None:
    results = defaultdict(list)
    for number in range(count):
        (kind, points), other = specimen(1, number), list(AXES)[1 + number % 5]
        found = (survey(points).up == "Z", survey(points @ upright(other)).up == other)
        for name in (kind, "all"):
            results[name].append(found)
    for kind, rows in sorted(results.items()):
        kept, found = np.mean(rows, axis=0)
        print(
            f"{kind} ({len(rows)}): {kept:.1%} kept upright, {found:.1%} stood up from another axis"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=900)
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    (fit if options.fit else score)(options.trees)
