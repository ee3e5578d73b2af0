"""The shortcuts of filling, grouping and cutting meshes, against the long way."""

import numpy as np
import pytest
import warp as wp
from piavatar.engine.geometry.filling import fill
from piavatar.engine.geometry.grouping import group_best, group_rows
from piavatar.engine.geometry.meshes import Mesh
from piavatar.engine.geometry.sampling import without_slivers
from scenes import box, sphere
from scipy.spatial.transform import Rotation


def winding_numbers(mesh, points):
    """Van Oosterom and Strackee's solid angles."""
    a, b, c = (mesh.vertices[corners] - points[:, None] for corners in mesh.triangles.T)
    la, lb, lc = (np.linalg.norm(each, axis=2) for each in (a, b, c))
    under = la * lb * lc + (a * b).sum(2) * lc + (b * c).sum(2) * la + (c * a).sum(2) * lb
    return np.arctan2((a * np.cross(b, c)).sum(2), under).sum(axis=1) / (2 * np.pi)


@pytest.mark.parametrize("seed", range(4))
def test_shells_that_overlap_or_have_holes_are_filled_as_their_winding_numbers_say(seed):
    rng = np.random.default_rng(seed)
    (first, faces), (second, _) = (sphere(0.1, rng.normal(0, 0.04, 3)) for _ in range(2))
    is_kept = (first[faces].mean(axis=1) - first.mean(axis=0))[:, 2] < (0.2, 0.09)[seed % 2]
    mesh = Mesh(np.r_[first, second], np.r_[faces[is_kept], faces + len(first)])
    filling = fill(mesh, 0.015, wp.get_device(), threads=2)
    filled, corner = filling.lattice(2)
    tried = rng.integers(0, filled.shape, (1200, 3))
    points = filling.origin + filling.spacing * (tried + corner)
    windings, is_filled = winding_numbers(mesh, points), filled[tuple(tried.T)]
    assert (windings > 0.6).sum() > 100
    assert is_filled[windings > 0.6].all()
    # Only the lip of a hole is so thin that it keeps particles which are outside it.
    assert is_filled[windings < 0.4].sum() <= 3 * (seed % 2)


@pytest.mark.parametrize("most", [4, 2**40])
def test_rows_are_grouped_in_order_however_large_their_numbers(most):
    rng = np.random.default_rng(0)
    keys = rng.integers(-most, most, (60, 3))[rng.integers(0, 60, 500)]
    groups, scores = group_rows(keys), rng.normal(size=500)
    assert groups.tolist() == np.unique(keys, axis=0, return_inverse=True)[1].ravel().tolist()
    best = [scores[groups == group].max() for group in range(groups.max() + 1)]
    assert scores[group_best(groups, scores)].tolist() == best


@pytest.mark.parametrize("seed", range(4))
def test_a_long_rod_is_cut_into_few_short_faces_and_stays_closed(seed):
    rng = np.random.default_rng(seed)
    vertices, faces = box(np.r_[rng.uniform(20, 200), rng.uniform(0.02, 0.1, 2)], (0, 0, 0))
    rod = Mesh(Rotation.random(None, rng).apply(vertices), faces)
    cut = without_slivers(rod)
    corners = cut.vertices[cut.triangles]
    assert np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max() < 1.01
    assert len(corners) < 20 * np.ptp(vertices)
    assert not len(cut.rim())
    assert cut.area() == pytest.approx(rod.area())
