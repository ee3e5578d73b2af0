"""Morph targets show every frame, however the frames are batched."""

import numpy as np
import pytest
from piavatar.engine.geometry.products import product
from piavatar.engine.io.morphs import Morphs

RNG = np.random.default_rng(0)
FRAMES = (RNG.normal(size=(70, 45)) @ RNG.normal(size=(45, 900))).reshape(70, 300, 3)


@pytest.mark.parametrize("batch", [1, 32, 70])
def test_a_motion_of_45_shapes_takes_45_targets_and_is_shown_within_the_tolerance(batch):
    morphs = Morphs((300, 3), 0.05)
    for start in range(0, len(FRAMES), batch):
        morphs.add(FRAMES[start : start + batch])
    assert morphs.count == 45
    shown = sum(weights[:, None, None] * offsets for offsets, weights in morphs.targets())
    assert np.abs(shown - FRAMES).max() < 0.05
    assert np.abs(morphs.offsets(slice(10, 50)) - FRAMES[10:50]).max() < 0.05


def test_it_stops_at_the_most_targets():
    morphs = Morphs((300, 3), 1e-3, most=20)
    morphs.add(FRAMES)
    assert morphs.count == 20


def test_a_product_takes_matrices_that_are_transposed_or_strided():
    first, second = RNG.normal(size=(2, 12, 12))
    for a in (first, first.T, first[::2]):
        for b in (second, second.T, second[:, ::3]):
            assert product(a, b) == pytest.approx(a @ b)
