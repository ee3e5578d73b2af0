"""MPM against closed forms."""

import numpy as np
import pytest
import warp as wp
from piavatar.engine.flesh.arrays import Material, Tissue
from piavatar.engine.flesh.decoupling import decouple
from piavatar.engine.flesh.materials import piola_stress, swelling_of
from piavatar.engine.flesh.packs import (
    Matrices,
    Pack,
    cells_per_thread,
    item,
    plus_identity,
    with_item,
)
from piavatar.engine.shot import Body, Shot
from piavatar.engine.simulation.solver import Solver
from scenes import NO_GRAVITY, Playback, box, particles, run
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

SHEAR, LAME = 40.0, 60.0


def ringing_frequency(solver, velocities, probe, frames):
    """Hz, from the zero crossings of the particles' offsets weighted by `probe`."""
    nodes = solver.prepared[0].solid.grid.node_positions
    rows = np.zeros_like(solver.flesh.node_velocities.numpy())
    rows[0, :, :3] = velocities(nodes)
    solver.flesh.node_velocities.assign(rows)
    weights = probe(particles(solver, 0)[0])
    signal = np.array([(particles(run(solver, 1), 0)[2] * weights).sum() for _ in range(frames)])
    before = np.nonzero(signal[:-1] * signal[1:] < 0)[0]
    crossings = before + signal[before] / (signal[before] - signal[before + 1])
    return 0.5 * solver.shot.fps / np.diff(crossings).mean()


def bar(quality="DRAFT", **settings):
    """1 m long and 10 cm thick, of 1,000 kg/m³."""
    body = Body("Bar", "SOFT", *box(np.array([1, 0.1, 0.1]), (0, 0, 0)), mass=10, **settings)
    return Solver(Shot([body], 2, fps=120, gravity=NO_GRAVITY, quality=quality))


@pytest.mark.parametrize("material", ["NEO_HOOKEAN", "COROTATED"])
@pytest.mark.parametrize("stiffness", [1e5, 4e5])
def test_a_soft_bar_rings_at_its_analytic_frequency(material, stiffness):
    def stretch(points):
        return np.sin(np.pi * points[:, :1]) * (0.05, 0, 0)

    measured = ringing_frequency(bar(material=material, stiffness=stiffness), stretch, stretch, 60)
    assert measured == pytest.approx(np.sqrt(stiffness / 1000) / 2, rel=0.05)


def test_a_thrown_soft_prop_follows_a_parabola_and_keeps_its_shape():
    body = Body(
        "Jelly", "SOFT", *box(np.array([0.3, 0.2, 0.1]), (0, 0, 0)), mass=6, velocity=(3, 0, 4)
    )
    moved = Playback(Shot([body], 25)).value(0, 24)
    assert np.abs(moved - (3, 0, 4 - 9.81 / 2)).max() < 0.01
    assert np.ptp(moved, axis=0).max() < 2e-4


@wp.kernel(enable_backward=False)
def stresses(
    flesh: Material, corotated: float, deformations: wp.array[wp.mat33], results: wp.array[wp.mat33]
):
    tissue, place = Tissue(), wp.tid() % cells_per_thread()
    tissue.shear = Pack(SHEAR)
    tissue.lame = Pack(LAME)
    tissue.corotated = Pack(corotated)
    deformation = with_item(plus_identity(Matrices()), place, deformations[wp.tid()])
    stress = piola_stress(flesh, tissue, deformation, swelling_of(deformation))
    results[wp.tid()] = item(stress, place)


@wp.kernel(enable_backward=False)
def decoupled(
    strain: wp.mat33, guide: wp.mat33, gradient: wp.mat33, dt: float, result: wp.array[wp.mat33]
):
    axes, slopes = with_item(Matrices(), 0, guide), with_item(Matrices(), 0, gradient)
    rate = Matrices(decouple(axes, slopes.x), decouple(axes, slopes.y), decouple(axes, slopes.z))
    result[0] = strain + dt * item(rate, 0)


def energy(deformation, corotated, stiffening):
    swelling = np.linalg.det(deformation) - 1
    if corotated:
        stretches = np.linalg.svd(deformation, compute_uv=False)
        return SHEAR * ((stretches - 1) ** 2).sum() + LAME / 2 * swelling**2
    distortion = ((deformation**2).sum() - 3) / 2 - swelling + swelling**2 / 2
    return SHEAR * (distortion + stiffening * distortion**2 / 2) + LAME / 2 * swelling**2


@pytest.mark.parametrize(("corotated", "stiffening"), [(0, 0), (1, 0), (0, 6)])
def test_stress_is_the_gradient_of_the_energy(corotated, stiffening):
    rng = np.random.default_rng(corotated)
    deformations = Rotation.random(50, 1).as_matrix() @ (
        np.eye(3) + rng.uniform(-0.2, 0.2, (50, 3, 3))
    )
    flesh = Material()
    flesh.stiffening, flesh.greatest_shear = stiffening, 1e6
    results = wp.empty(50, dtype=wp.mat33)
    wp.launch(stresses, 50, [flesh, corotated, wp.array(deformations, dtype=wp.mat33), results])
    steps = 1e-6 * np.eye(9).reshape(9, 3, 3)
    for deformation, stress in zip(deformations, results.numpy(), strict=True):
        slopes = [
            energy(deformation + s, corotated, stiffening)
            - energy(deformation - s, corotated, stiffening)
            for s in steps
        ]
        assert stress.ravel() == pytest.approx(np.array(slopes) / 2e-6, abs=2e-3)


def test_decoupling_in_the_guides_axes_equals_the_papers_update_in_the_world():
    rng = np.random.default_rng(3)
    dt, eye = 1e-3, np.eye(3)
    guide = Rotation.random(None, 4).as_matrix()
    strain, material_gradient = rng.normal(0, 0.1, (3, 3)), rng.normal(0, 2, (3, 3))
    spin = np.cross(eye, (5.0, -9.0, 7.0))  # ∇vᵏ of a limb that swings
    world = guide @ (eye + strain) @ guide.T
    gradient = spin + material_gradient @ np.linalg.inv(guide @ (eye + strain))
    expected = expm(dt * gradient) @ world @ np.linalg.inv(expm(dt * spin))

    matrices = (wp.mat33(*matrix.ravel()) for matrix in (strain, guide, material_gradient))
    results = wp.empty(1, dtype=wp.mat33)
    wp.launch(decoupled, 1, [*matrices, dt, results])
    result = results.numpy()[0]
    turned = expm(dt * spin) @ guide
    assert np.abs(expected - world).max() > 3e-3
    assert turned @ (eye + result) @ turned.T == pytest.approx(expected, abs=1e-4)
