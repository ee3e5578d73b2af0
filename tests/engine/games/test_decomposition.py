"""The skeleton's fit, on a thin pole whose motion is known."""

import numpy as np
from piavatar.engine.games.decomposition import Clip, decompose
from piavatar.engine.games.joints import place_joints

RINGS, SIDES, RADIUS = 120, 6, 0.001
ANGLES = np.linspace(0, 2 * np.pi, SIDES + 1)  # the last is the first again, as at a seam
REST = np.array(
    [(RADIUS * np.cos(a), RADIUS * np.sin(a), z) for z in np.linspace(0, 1, RINGS) for a in ANGLES]
)
GRID = np.arange(len(REST)).reshape(RINGS, -1)
AROUND = np.c_[GRID[:, :-1].ravel(), GRID[:, 1:].ravel()]
EDGES = np.r_[AROUND, np.c_[GRID[:-1].ravel(), GRID[1:].ravel()]]


def arcs(turns):
    """(V, frames, 3) offsets, where the pole's tip has turned by each of `turns`, rad."""
    x, _, z = REST.T[:, :, None]
    radii = 1 / (turns + 1e-12)
    across, up = 2 * radii * np.sin(z / radii / 2) ** 2, (radii - x) * np.sin(z / radii)
    return np.stack([across + x * np.cos(z / radii) - x, 0 * up, up - z], axis=2).astype("f")


def fitted(offsets, cheap):
    """With its (V, frames, 3) places, skinned bone by bone."""
    still, frames = np.zeros(len(REST), bool), offsets.shape[1]
    fit = decompose(Clip(REST.astype("f"), EDGES, still, frames, lambda n: offsets[:, n]), cheap)
    moves = np.einsum("vi,vbifj->vbfj", np.c_[REST, 1 + still], fit.motions[fit.skin.bones])
    return fit, REST[:, None] + np.einsum("vb,vbfj->vfj", fit.skin.weights, moves)


def test_a_bent_pole_is_a_chain_of_rigid_bones_and_keeps_its_girth_and_its_seam():
    offsets = arcs(1.5 * np.sin(np.linspace(0, 2 * np.pi, 20)))
    fit, places = fitted(offsets, 16)
    assert np.linalg.norm(places - REST[:, None] - offsets, axis=2).max() < 0.01
    turns = fit.motions[:, :3].swapaxes(1, 2) + np.eye(3)
    assert np.allclose(turns @ turns.swapaxes(2, 3), np.eye(3))
    assert np.abs(places[GRID[:, 0]] - places[GRID[:, -1]]).max() < 1e-9
    sides = np.linalg.norm(places[AROUND[:, 0]] - places[AROUND[:, 1]], axis=2)
    assert np.abs(sides / RADIUS - 1).max() < 0.15

    nodes = np.outer(np.linspace(0, 1, 41), (0, 0, 1))
    segments = np.stack([np.r_[nodes[:1], nodes[:-1]], nodes], axis=1)
    joints = place_joints(fit.skin, REST, segments, np.array([0, 0, 1.0]))
    assert joints.parents.tolist() == list(range(-1, fit.skin.count - 1))
    assert (joints.tails[:, 2] > joints.heads[:, 2]).all()


def test_a_blow_in_one_frame_of_many_gets_the_bones_that_it_needs():
    offsets = arcs(0.01 * np.sin(np.arange(300) / 9) + 1.2 * (np.arange(300) == 101))
    fit, places = fitted(offsets, 0)
    assert np.linalg.norm(places - REST[:, None] - offsets, axis=2).max() < 0.01
    assert fit.is_close


def test_what_never_moves_has_only_a_root():
    fit, places = fitted(np.zeros((len(REST), 5, 3), "f"), 16)
    assert fit.skin.count == 1
    assert (places == REST[:, None]).all()
