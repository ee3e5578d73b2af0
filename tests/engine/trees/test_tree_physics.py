"""Trees against closed forms, and against an independent model of their true wood."""

import numpy as np
import pytest
from flexibility import natural_frequencies
from piavatar.engine.io.harmonics import harmonics, turning_rates
from piavatar.engine.trees.beams import DENSITY, YOUNG, Frame
from piavatar.engine.trees.growing import Wood, grow
from piavatar.engine.trees.modal_response import (
    BranchModes,
    ModalResponse,
    condense,
    spectrum_basis,
)
from piavatar.engine.trees.tree import Tree
from piavatar.engine.trees.wind_bake import bake_wind
from rigs import rig_tree
from scipy.spatial.transform import Rotation


def pole(length, radius, pieces=1):
    joints = np.linspace((0, 0, 0), (0, 0, length), pieces + 1)
    return Wood(
        joints[:-1], joints[1:], np.full(pieces, radius), np.arange(pieces) - 1, np.zeros(pieces)
    )


def cantilever(length, radius):
    return 1.875104**2 / (2 * np.pi) * radius / 2 * np.sqrt(YOUNG / DENSITY) / length**2


def standing_cantilever(length, radius):
    """Under its own weight, by Greenhill's buckling load."""
    buckling = 9.81 * DENSITY * length**3 / (7.837 * YOUNG * radius**2 / 4)
    return cantilever(length, radius) * np.sqrt(1 - buckling)


def scanned(wood, count=40_000):
    return Tree("Tree", wood.scan(count, np.random.default_rng(0))[0], generator="PHYSICAL")


@pytest.mark.parametrize(("length", "radius"), [(10, 0.1), (20, 0.12), (3, 0.015), (6, 0.25)])
def test_a_uniform_pole_has_the_cantilevers_frequency(length, radius):
    measured = bake_wind(scanned(pole(length, radius), 20_000)).timing.frequency
    assert measured == pytest.approx(standing_cantilever(length, radius), rel=0.05)


def test_the_independent_model_has_it_too():
    wood = pole(10, 0.1, 60)
    first = natural_frequencies(wood.starts, wood.ends, wood.radii, wood.parents)[0]
    assert first == pytest.approx(cantilever(10, 0.1), rel=0.01)


def test_a_pole_is_seen_to_sway_at_that_frequency():
    bake = bake_wind(scanned(pole(10, 0.1), 20_000))
    # By speed, since slow gusts move it as far as its own sway does.
    speeds = np.abs(bake.spectrum.coefficients).sum(axis=(1, 2)) * bake.spectrum.cycles
    strongest = speeds.argmax()
    played = bake.spectrum.cycles[strongest] * 24 / bake.spectrum.loop_frames
    assert played == pytest.approx(standing_cantilever(10, 0.1), rel=0.05)
    assert bake.timing.first_cycles >= 4


@pytest.mark.parametrize("seed", range(3))
def test_a_scanned_tree_has_the_first_frequencies_of_its_true_wood(seed):
    wood = grow(seed, orders=2)
    true = natural_frequencies(wood.starts, wood.ends, wood.radii, wood.parents)
    assert Frame(rig_tree(scanned(wood)).branches).modes(3)[0] == pytest.approx(true, rel=0.2)


@pytest.fixture(scope="module")
def bake():
    return bake_wind(scanned(grow(0, orders=2)))


def limb_ends(bake):
    """The voxels that reach furthest out on two opposite sides."""
    reach = np.where(bake.rig.weights.sum(axis=1).A1 > 0, bake.rig.voxels.positions[:, 0], 0)
    return reach.argmax(), reach.argmin()


def grabbed(bake, basis="branches"):
    voxel = limb_ends(bake)[0]
    modes = BranchModes(bake.rig, bake.timing.frequency)
    chosen = (
        modes.basis(voxel, True)
        if basis == "branches"
        else spectrum_basis(bake.spectrum, 24, modes.mass)
    )
    return ModalResponse(chosen, voxel)


@pytest.mark.parametrize("offset", [(0, 0.2, 0), (0, 0, -0.2), (0.05, 0.1, 0.1)])
def test_the_grabbed_point_follows_and_an_unrelated_limb_barely_moves(bake, offset):
    drag = grabbed(bake)
    drag.hold(np.array(offset))
    near, far = drag.offsets()[list(limb_ends(bake))]
    assert near == pytest.approx(offset, abs=1e-4)
    assert np.linalg.norm(far) < 0.1 * np.linalg.norm(offset)


def test_with_the_papers_basis_it_follows_too_but_moves_more_of_the_tree(bake):
    """Along the way that the wind moves that point: the basis has no other."""
    drags = [grabbed(bake, basis) for basis in ("branches", "spectrum")]
    offset = 0.2 * np.linalg.svd(drags[1].at_point / drags[1].rates[:, None])[2][0]
    for drag in drags:
        drag.hold(offset)
        assert drag.offsets()[limb_ends(bake)[0]] == pytest.approx(offset, abs=1e-3)
    local, spread = (np.median(np.linalg.norm(drag.offsets(), axis=1)) for drag in drags)
    assert spread > 2 * local


@pytest.mark.parametrize("basis", ["branches", "spectrum"])
@pytest.mark.parametrize("fps", [0.5, 7, 24, 1000])
def test_a_released_branch_never_gains_energy(bake, basis, fps):
    drag = grabbed(bake, basis)
    drag.hold(np.array([0.03, 0.2, -0.1]))
    energies = [drag.energy()]
    for dt in np.random.default_rng(0).uniform(0.2, 2, 2000) / fps:
        drag.step(dt)
        energies.append(drag.energy())
    assert (np.diff(energies) <= 0).all()
    assert energies[-1] < 0.9 * energies[0]


def test_a_steady_force_bends_a_pole_as_the_beam_formula_says():
    bake = bake_wind(scanned(pole(10, 0.1), 20_000))
    top = bake.rig.voxels.positions[:, 2].argmax()
    drag = ModalResponse(BranchModes(bake.rig, bake.timing.frequency).basis(top, False), top)
    drag.step(100.0, np.array([100.0, 0, 0]))
    assert drag.offsets()[top, 0] == pytest.approx(
        100 * 10**3 / (3 * YOUNG * np.pi * 0.1**4 / 4), rel=0.08
    )


def test_pulling_up_a_trunk_does_not_fling_the_crown(bake):
    trunk = np.linalg.norm(bake.rig.voxels.positions - (0, 0, 1.2), axis=1).argmin()
    drag = ModalResponse(BranchModes(bake.rig, bake.timing.frequency).basis(trunk, True), trunk)
    drag.hold(np.array([0, 0, 0.1]))
    assert np.abs(drag.offsets()).max() < 0.4


def test_a_recording_condenses_to_a_few_shapes(bake):
    drag = grabbed(bake)
    drag.hold(np.array([0, 0.2, -0.1]))
    amounts = []
    for _ in range(100):
        amounts.append(drag.amounts)
        drag.step(1 / 24)
    weights, shapes = condense(np.array(amounts), drag.shapes)
    assert np.abs(weights).max() <= 1
    assert (
        np.abs(np.tensordot(weights, shapes, 1) - np.tensordot(amounts, drag.shapes, 1)).max()
        < 5e-3
    )


def test_harmonics_are_orthonormal_and_turn_with_their_splat():
    rng = np.random.default_rng(0)
    directions = Rotation.random(200_000, 1).apply([0, 0, 1])
    values = harmonics(directions)
    assert 4 * np.pi * values.T @ values / len(values) == pytest.approx(np.eye(15), abs=0.02)
    coefficients, turn = rng.normal(size=15), np.array([0.02, -0.03, 0.04])
    turned = coefficients + np.tensordot(turn, turning_rates(15), 1) @ coefficients
    seen = harmonics(Rotation.from_rotvec(turn).apply(directions)) @ turned
    assert (
        np.abs(seen - values @ coefficients).max()
        < 0.1 * np.abs(values @ (turned - coefficients)).max()
    )
