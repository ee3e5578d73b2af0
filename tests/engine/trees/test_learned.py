"""The data set, and the learned generator as it ships."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from piavatar.engine.errors import BakeError
from piavatar.engine.trees.diffusion.cloud import voxelise_cloud
from piavatar.engine.trees.diffusion.model import WEIGHTS, Sampler
from piavatar.engine.trees.diffusion.sampling import Canvas, sample
from piavatar.engine.trees.tree import Tree, Wind
from piavatar.engine.trees.wind_bake import bake_wind
from piavatar.models.dataset.examples import HELD_OUT_FORMS, describe, make_example, scanned_tree
from piavatar.models.dataset.forms import FORMS
from piavatar.models.dataset.scoring import Judge, Motion

WITHOUT_TORCH = """
import sys
from piavatar.models.dataset.examples import make_example, scanned_tree
make_example("test", 0)
from piavatar.engine.trees.wind_bake import Tree, bake_wind
bake_wind(Tree("Tree", scanned_tree("test", 1)[0].points, generator="LEARNED"))
assert not {"torch", "warp", "onnxruntime"} & sys.modules.keys()
"""


def test_an_example_depends_only_on_its_split_and_number():
    first, again, other = (
        make_example(split, 2).motions.tobytes() for split in ("training", "training", "validation")
    )
    assert first == again != other


def test_some_forms_are_never_trained_on_and_the_rest_come_bare_and_in_leaf():
    seen = {
        describe(split, number) for split in ("training", "validation") for number in range(100)
    }
    assert {form for form, _ in seen} == set(FORMS) - set(HELD_OUT_FORMS)
    assert {("broadleaf", False), ("broadleaf", True), ("conifer", False)} <= seen
    assert {describe("test", number)[0] for number in range(len(FORMS))} == set(FORMS)


def test_neither_the_data_set_nor_a_bake_needs_torch_or_another_runtime():
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH], check=True)


def test_sampling_with_an_ideal_denoiser_keeps_the_structure_and_draws_the_rest():
    """Fields that are one shape times a normal number, for which the ideal has a closed form."""
    canvas = Canvas(voxelise_cloud(np.random.default_rng(0).random((500, 3)))[0], 32)
    shape = np.linspace(0, 3**0.5, len(canvas.cubes))[:, None]

    def denoise(noisy, level):
        return shape * (shape * noisy).mean(axis=1, keepdims=True) / (1 + level[0] ** 2)

    draws = sample(denoise, canvas, 30, [np.random.default_rng(n) for n in range(60)])
    assert draws[:, 100] * shape[-1] == pytest.approx(draws[:, -1] * shape[100], abs=1e-4)
    assert draws[:, -1].std() == pytest.approx(3**0.5, rel=0.15)


def test_scores_ignore_size_and_notice_a_wrong_shape_or_pace():
    judge = Judge(*scanned_tree("test", 11))
    true = judge.true_motion(12)
    right = judge.score(true)
    assert judge.score(Motion(true.ratios, 7 * true.amplitudes))[:3] == pytest.approx(right[:3])
    assert judge.score(Motion(2 * true.ratios, true.amplitudes)).frequency == pytest.approx(
        1, abs=0.1
    )
    wrong = judge.score(Motion(true.ratios, true.amplitudes[:, :, ::-1]))
    assert wrong.amplitude > 5 * right.amplitude
    assert wrong.together > 3 * right.together
    assert wrong.stretch > right.stretch


def test_on_new_trees_in_leaf_it_beats_the_rule_of_thumb():
    """On a poplar or bamboo, which it was never trained on, the rule may know the sizes better."""
    numbers, errors = (*range(11, 16), *range(19, 22)), []
    assert {(form, True) for form in HELD_OUT_FORMS} < {describe("test", n) for n in numbers}
    for number in numbers:
        tree, rng = scanned_tree("test", number)
        judge = Judge(tree, rng)
        bake = bake_wind(
            Tree("Tree", tree.points, up="Z", wind=Wind(flutter=0), generator="LEARNED")
        )
        scores = map(judge.score, (judge.baked_motion(bake), judge.rule_of_thumb()))
        errors.append([(score.amplitude, score.together) for score in scores])
    learned, rule = np.swapaxes(errors, 0, 1)
    assert (learned < rule)[: -len(HELD_OUT_FORMS)].all()
    assert (learned < rule)[:, 1].all()
    assert (learned.mean(axis=0) < 0.8 * rule.mean(axis=0)).all()


def test_the_weights_are_small():
    assert 1e6 < sum(path.stat().st_size for path in WEIGHTS.iterdir()) <= 6e6


@pytest.mark.parametrize("name", ["encoder.npz", "denoiser.npz", "checksums.json"])
@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_missing_or_damaged_weights_are_an_error_and_not_another_generator(name, fault, tmp_path):
    folder = shutil.copytree(WEIGHTS, tmp_path / "weights")
    data = bytearray((folder / name).read_bytes())
    data[len(data) // 2] ^= 1
    (folder / name).write_bytes(data)
    if fault == "missing":
        (folder / name).unlink()
    with pytest.raises(BakeError, match=f"'Oak' cannot be baked: the Learned .* is {fault}"):
        bake_wind(
            Tree("Oak", np.random.default_rng(0).random((100, 3)), generator="LEARNED"),
            Sampler(folder / "encoder.npz", folder / "denoiser.npz"),
        )
