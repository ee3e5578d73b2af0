"""Learned, Physical and a rule of thumb, on held-out trees whose skeleton is known.

python tools/dev.py bench generators -- [--trees N] [--weights FOLDER] [--brief]
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from piavatar.engine.trees.diffusion.model import WEIGHTS, Sampler
from piavatar.engine.trees.tree import Tree, Wind
from piavatar.engine.trees.wind_bake import bake_wind
from piavatar.models.dataset.examples import HELD_OUT_FORM, describe, scanned_tree
from piavatar.models.dataset.scoring import Judge, Scores

# The same first stage, and then as many steps again with no smoothness loss.
UNSMOOTHED = Path(__file__).parent / "unsmoothed" / "denoiser.npz"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trees", type=int, default=30)
parser.add_argument("--split", choices=["test", "validation"], default="test")
parser.add_argument("--weights", type=Path, default=WEIGHTS)
parser.add_argument("--unsmoothed", type=Path, default=UNSMOOTHED)
parser.add_argument("--brief", action="store_true", help="leave out the variants of Learned")
options = parser.parse_args()

shipped = Sampler(options.weights / "encoder.npz", options.weights / "denoiser.npz")
samplers: dict[str, Sampler | None] = {"Physical": None, "Learned": shipped}
if not options.brief:
    samplers["… with no smoothness loss"] = replace(shipped, denoiser=options.unsmoothed)
    for side in sorted({32, 64, 128} - {shipped.resolution}):
        samplers[f"… at {side}³"] = replace(shipped, resolution=side)


def as_scan(points: np.ndarray, generator: str, seed: int) -> Tree:
    """Its up axis and its lack of ground are given, since those guesses are not on trial."""
    wind = Wind(flutter=0, seed=seed)
    return Tree("Tree", points, up="Z", ground=-1.0, wind=wind, generator=generator)


results: dict[str, dict[str, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
for number in range(options.trees):
    specimen, rng = scanned_tree(options.split, number)
    judge, (form, in_leaf) = Judge(specimen, rng), describe(options.split, number)
    rows = {"Height squared": (*judge.score(judge.rule_of_thumb()), 0.0)}
    for name, sampler in samplers.items():
        start = time.perf_counter()
        bake = bake_wind(
            as_scan(specimen.points, "LEARNED" if sampler else "PHYSICAL", number), sampler
        )
        seconds = time.perf_counter() - start
        rows[name] = (*judge.score(judge.baked_motion(bake)), seconds)
    rows["True skeleton, one seed"] = (*judge.score(judge.true_motion(1)), 0.0)
    kind = "A form held out" if form == HELD_OUT_FORM else "In leaf" if in_leaf else "Bare"
    for name, row in rows.items():
        results["All"][name].append(row)
        results[kind][name].append(row)

for kind, table in results.items():
    title = f"{kind} ({len(table['Learned'])})"
    print(f"\n{title:28}", *(f"{n:>10}" for n in (*Scores._fields, "s")))
    for name, scores in table.items():
        print(f"{name:28}", *(f"{mean:10.3f}" for mean in np.mean(scores, axis=0)))

first, again, other = (
    bake_wind(as_scan(specimen.points, "LEARNED", seed), shipped).spectrum.coefficients
    for seed in (1, 1, 2)
)
for label, second in (("The same seed", again), ("Another seed", other)):
    print(f"{label} differs by {np.linalg.norm(first - second) / np.linalg.norm(first):.2f}")
