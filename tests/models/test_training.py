"""The network in torch, and its training."""

import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from piavatar.engine.trees.diffusion.model import WEIGHTS, load_weights
from piavatar.engine.trees.diffusion.networks import Denoising, encode
from piavatar.engine.trees.diffusion.pyramid import make_pyramid
from piavatar.models.dataset.making import make_data_set
from piavatar.models.training.batches import Batches
from piavatar.models.training.convolution import by_gathering, by_spconv
from piavatar.models.training.export import load_into
from piavatar.models.training.model import Model
from piavatar.models.training.schedule import Schedule
from piavatar.models.training.smoothness import local_spectrum_smoothness
from piavatar.models.training.trainer import Trainer, installed_spconv

CUBES = np.unique(np.random.default_rng(0).integers(-4, 4, (200, 3)), axis=0)
PYRAMID, GRIDS = make_pyramid(CUBES, CUBES.astype(float), 2)


def with_gradients(convolve, device="cpu"):
    generator = torch.Generator().manual_seed(0)
    features, weight, slope = (
        torch.randn(shape, generator=generator).to(device).requires_grad_()
        for shape in ((2, len(CUBES), 16), (32, 27 * 16), (2, len(CUBES), 32))
    )
    result = convolve(features, weight, 0)
    return [
        each.cpu() for each in (result, *torch.autograd.grad(result, (features, weight), slope))
    ]


def densely(features, weight, level):
    x, y, z = GRIDS[level].T
    grid = features.new_zeros(2, 10, 10, 10, 16)
    grid[:, x, y, z] = features
    kernel = weight.unflatten(1, (3, 3, 3, 16)).movedim(4, 1)
    return torch.nn.functional.conv3d(grid.movedim(4, 1), kernel, padding=1).movedim(1, 4)[
        :, x, y, z
    ]


GATHERED = with_gradients(by_gathering([torch.as_tensor(PYRAMID.neighbours[0])]))


def test_the_portable_convolution_is_a_dense_one_on_the_occupied_voxels():
    torch.testing.assert_close(GATHERED, with_gradients(densely), atol=1e-3, rtol=0)


def test_spconv_agrees_with_it_on_the_same_weights():
    if not (torch.cuda.is_available() and (spconv := installed_spconv())):
        pytest.skip("spconv needs a GPU")
    convolve = by_spconv(spconv, [torch.as_tensor(GRIDS[0], device="cuda")])
    torch.testing.assert_close(GATHERED, with_gradients(convolve, "cuda"), atol=1e-2, rtol=0)


def test_smoothness_is_the_papers_sum():
    cubes = np.c_[np.arange(6), np.zeros((6, 2), int)]
    spectra = torch.zeros(1, 6, 3, 2)
    spectra[0, 0, :2] = torch.tensor([[3.0, 0.0], [4.0, 2.0]])
    expected = 2 * np.exp(-0.5 * np.arange(1, 6)).sum() * (5 + 0.5 * 2) / 6
    assert local_spectrum_smoothness(spectra, cubes).item() == pytest.approx(expected, rel=1e-3)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    make_data_set(folder, 3)
    return folder


def train(folder, data, schedule, seconds):
    folder.mkdir(exist_ok=True)
    trainer = Trainer(folder, schedule)
    while trainer.step < schedule.steps and trainer.run_stage(data, time.monotonic() + seconds):
        pass
    return trainer


def weights_of(trainer):
    return torch.nn.utils.parameters_to_vector(trainer.model.parameters()).detach().cpu()


def test_slices_of_one_step_give_what_one_run_does(data, tmp_path):
    schedule = Schedule(steps=4, batch=1)
    start, whole = Trainer(tmp_path, schedule), train(tmp_path / "whole", data, schedule, 1e6)
    slices = [train(tmp_path / "sliced", data, schedule, 0) for _ in range(4)]
    assert [each.step for each in slices] == [1, 2, 3, 4]
    change = (weights_of(whole) - weights_of(start)).norm()
    assert (weights_of(slices[-1]) - weights_of(whole)).norm() < 0.01 * change


def test_two_processes_learn_as_one_with_twice_the_batch_and_export_what_they_learnt(
    data, tmp_path, monkeypatch
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    here = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    options = [tmp_path, "--data", data, "--trees=3", "--steps=4", "--batch=1"]
    subprocess.run([*torchrun, *here, "-m", "piavatar.models.training", *options], check=True)
    schedule = Schedule(steps=4, batch=2)
    two, one = Trainer(tmp_path, schedule), train(tmp_path / "one", data, schedule, 1e6)
    change = (weights_of(one) - weights_of(Trainer(tmp_path / "none", schedule))).norm()
    assert (weights_of(two) - weights_of(one)).norm() < 0.05 * change

    assert_numpy_agrees(two.model.cpu(), tmp_path / "weights", Batches(data / "training")[1], 5e-3)


def assert_numpy_agrees(model, folder, batch, tolerance):
    model.spconv, canvas = None, batch.canvas

    def by_torch(network, inputs, pyramid):
        with torch.no_grad():
            return network(*map(model.tensor, inputs), *model.layout(pyramid, []))

    ratios = np.float32([0.5, 1, 3])
    found = encode(load_weights(folder / "encoder.npz"), batch.features, ratios, batch.pyramid)
    expected = by_torch(model.encoder, [batch.features, ratios], batch.pyramid)
    for ours, theirs in zip(found, expected, strict=True):
        assert np.abs(ours - theirs.numpy()).max() < tolerance

    levels = np.float32([2.0, 0.3, 0.02])
    views = canvas.views(canvas.noise(levels, np.random.default_rng(0)), levels)
    codes, shapes = canvas.pool @ found[0], found[2] @ canvas.pool.T
    conditions = np.c_[levels, ratios, 0 * levels + canvas.resolution]
    denoiser = Denoising(load_weights(folder / "denoiser.npz"), codes, canvas.pyramid)
    clean = by_torch(model.denoiser, [*views, codes, shapes, conditions], canvas.pyramid)
    assert np.abs(denoiser(*views, shapes, conditions) - clean.numpy()).max() < tolerance


def test_the_shipped_weights_give_the_same_on_numpy_as_in_torch(data):
    model = Model()
    load_into(model, WEIGHTS)
    assert_numpy_agrees(model, WEIGHTS, Batches(data / "training")[1], 1e-3)
