"""Learned, Physical and a rule of thumb, on held-out plants whose skeleton is known.

python tools/dev.py bench generators -- [--trees N] [--weights FOLDER ...]

Each FOLDER has other weights to score, such as a control with no smoothness loss.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from piavatar.engine.trees.diffusion.cloud import voxelise_cloud
from piavatar.engine.trees.diffusion.model import Sampler, SpectrumModel
from piavatar.engine.trees.tree import Tree, Wind
from piavatar.engine.trees.wind_bake import bake_wind
from piavatar.models.dataset.examples import HELD_OUT_FORMS, describe, scanned_tree
from piavatar.models.dataset.scoring import Judge, Motion, Scores

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trees", type=int, default=33)
parser.add_argument("--split", choices=["test", "validation"], default="test")
parser.add_argument("--weights", type=Path, nargs="*", default=[])
parser.add_argument("--alone", action="store_true", help="also score each model's own field")
options = parser.parse_args()

samplers: dict[str, Sampler | None] = {"Physical": None, "Learned": Sampler()}
for folder in options.weights:
    samplers[str(folder)[-20:]] = Sampler(folder / "encoder.npz", folder / "denoiser.npz")


def as_scan(points: np.ndarray, generator: str, seed: int) -> Tree:
    """Its up axis and its lack of ground are given, since those guesses are not on trial."""
    wind = Wind(flutter=0, seed=seed)
    return Tree("Tree", points, up="Z", ground=-1.0, wind=wind, generator=generator)


def own_field(judge: Judge, sampler: Sampler, seed: int) -> Motion:
    """As it is drawn, before it is fitted to the branches."""
    cloud, voxels = voxelise_cloud(judge.tree.points / judge.tree.height)
    offsets = SpectrumModel(sampler).generate(cloud, judge.ratios, seed)[0][1:]
    gusts = judge.beams.gust_sizes(judge.ratios)[:, None, None]
    return Motion(judge.ratios, (gusts * offsets[:, voxels[judge.points]])[None])


results: dict[str, dict[str, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
for number in range(options.trees):
    specimen, rng = scanned_tree(options.split, number)
    judge, form = Judge(specimen, rng), describe(options.split, number)[0]
    rows = {"Height squared": (*judge.score(judge.rule_of_thumb()), 0.0)}
    for name, sampler in samplers.items():
        start = time.process_time()
        bake = bake_wind(
            as_scan(specimen.points, "LEARNED" if sampler else "PHYSICAL", number), sampler
        )
        seconds = time.process_time() - start
        rows[name] = (*judge.score(judge.baked_motion(bake)), seconds)
        if sampler and options.alone:
            rows[f"{name}, alone"] = (*judge.score(own_field(judge, sampler, number)), 0.0)
    rows["True skeleton, one seed"] = (*judge.score(judge.true_motion(1)), 0.0)
    for kind in ("Forms held out" if form in HELD_OUT_FORMS else "Forms trained on", form):
        for name, row in rows.items():
            results[kind][name].append(row)

for kind, table in sorted(results.items()):
    title = f"{kind} ({len(table['Learned'])})"
    print(f"\n{title:28}", *(f"{n:>10}" for n in (*Scores._fields, "s")))
    for name, scores in table.items():
        print(f"{name:28}", *(f"{mean:10.3f}" for mean in np.mean(scores, axis=0)))
