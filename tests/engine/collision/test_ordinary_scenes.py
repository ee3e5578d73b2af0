"""Everyday props: thin, tiny, piled, heavy on light, and soft. Judged on the meshes that play."""

from dataclasses import replace

import numpy as np
import pytest
from drops import PROPS, grid, joined, judge_drop, lying_avatar, ring, rod, subdivided, tray
from judging import deepest_overlap
from piavatar.engine.contact.arrays import POOLS
from piavatar.engine.geometry.mass_properties import mass_properties
from piavatar.engine.geometry.meshes import Mesh, mend
from piavatar.engine.shot import Body, Shot
from piavatar.engine.simulation.baking import Baking
from scenes import FPS, LEG_RADIUS, NO_GRAVITY, Playback, ball, box, floor, moving_collider, sphere
from scipy.spatial.transform import Rotation


def block(sides, centre, kind="RIGID", **settings):
    return Body("Block", kind, *box(np.array(sides), centre), **settings)


def moved(playback, index, frame):
    return np.abs(playback.mesh(index, frame) - playback.mesh(index, 0)).max()


def lowest(playback, index, frame):
    return playback.mesh(index, frame)[:, 2].min()


def test_boards_of_any_thinness_lie_still_on_a_plane():
    rng = np.random.default_rng(0)
    sides = (
        np.geomspace(0.1, 2, 24)[:, None]
        * np.c_[[1] * 24, [0.6] * 24, rng.uniform(0.005, 0.03, 24)]
    )
    sides = np.r_[sides, [(0.088, 0.063, 0.0003)]]
    boards = [block(each, (n % 5 * 3, n // 5 * 3, each[2] / 2)) for n, each in enumerate(sides)]
    sheet = Body("Sheet", "RIGID", grid(2, lambda x, y: 0 * x)[0] - (3, 0, 0), grid(2, np.add)[1])
    playback = Playback(Shot([*boards, sheet, floor()], 25))
    assert max(moved(playback, index, 24) for index in range(26)) < 3e-4


@pytest.mark.parametrize("height", [0.01, 0.0, 0.1], ids=["on it", "half in it", "dropped"])
def test_a_soft_mat_stays_on_a_plane(height):
    playback = Playback(Shot([block((1, 0.6, 0.02), (0, 0, height), "SOFT"), floor()], 7))
    assert lowest(playback, 0, 6) == pytest.approx(min(height - 0.01, 0), abs=0.003)


@pytest.mark.parametrize("kind", ["SOFT", "RIGID"])
def test_a_soft_mat_keeps_its_shape_under_another_or_under_a_board(kind):
    vertices, faces = subdivided(
        *subdivided(*subdivided(*box(np.array([1, 0.6, 0.02]), (0, 0, 0.01))))
    )
    lower = Body("Mat", "SOFT", vertices, faces)
    upper = Body("Upper", kind, vertices + np.array([0.02, 0, 0.03]), faces)
    playback = Playback(Shot([lower, upper, floor()], 5))
    assert moved(playback, 0, 4) < 0.003
    assert np.abs(playback.mesh(1, 4) - upper.vertices + (0, 0, 0.01)).max() < 0.003


@pytest.mark.parametrize(("thickness", "apart"), [(0.002, 0.0), (0.0003, 0.0), (0.002, 0.03)])
def test_a_pile_of_boards_keeps_its_order(thickness, apart):
    rng = np.random.default_rng(1)
    boards = [
        block((0.3, 0.2, thickness), (*rng.normal(0, 0.005, 2), (n + 0.5) * (thickness + apart)))
        for n in range(10)
    ]
    playback = Playback(Shot([*boards, floor()], 25, threads=1))
    heights = [playback.centre(n, 24)[2] for n in range(10)]
    assert heights == pytest.approx((np.arange(10) + 0.5) * thickness, abs=1e-3)
    assert (np.diff(heights) > 0.5 * thickness).all()


def test_eight_boxes_stand_for_100_frames():
    boxes = [block([0.2] * 3, (0, 0, 0.1 + 0.2 * n)) for n in range(8)]
    assert moved(Playback(Shot([*boxes, floor()], 101)), 7, 100) < 1e-3


@pytest.mark.parametrize("kind", ["RIGID", "SOFT"])
def test_a_ball_among_many_pebbles_does_not_lose_its_floor(kind):
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    pebbles = [
        Body(
            "Pebble", "RIGID", *sphere(0.005, (0.09 * np.cos(turn), 0.09 * np.sin(turn), 0.005), 40)
        )
        for turn in turns
    ]
    large = ball((0, 0, 0.3), 0.3, kind, mass=2, stiffness=3e4)
    playback = Playback(Shot([large, *pebbles, floor()], 5))
    assert lowest(playback, 0, 4) == pytest.approx(0, abs=1e-3)


def test_a_bake_is_the_same_however_little_room_its_contacts_start_with(monkeypatch):
    def ending():
        props = [ball((0.05 * n - 0.1, 0, 0.33), 0.02, velocity=(0, 0, -1)) for n in range(4)]
        bodies = [lying_avatar(4, 1.3), *props, block((0.3, 0.2, 0.002), (0, 0, 0.352)), floor()]
        playback = Playback(Shot(bodies, 4, threads=1, device="cpu"))
        return np.concatenate([playback.mesh(index, 3) for index in range(6)])

    roomy = ending()
    for name in POOLS:
        monkeypatch.setitem(POOLS, name, 1)
    assert np.array_equal(ending(), roomy)


def test_a_crate_of_a_tonne_does_not_press_a_card_or_a_pebble_into_the_floor():
    card, pebble = block((0.09, 0.06, 0.001), (0.7, 0, 0.0005)), block([0.01] * 3, (-0.7, 0, 0.005))
    crate = block([2] * 3, (0, 0, 1.5), mass=1000, bounce=0.2)
    playback = Playback(Shot([card, pebble, crate, floor()], 30))
    assert deepest_overlap(playback, np.arange(0, 29, 0.5))[0] <= 2e-3
    assert min(lowest(playback, index, 29) for index in range(3)) > -5e-4


@pytest.mark.parametrize("shape", ["tray", "box", "ball"])
@pytest.mark.parametrize("gravity", [0, -9.81])
def test_a_prop_that_two_colliders_crush_is_not_fired_out(shape, gravity):
    vertices, faces = PROPS[shape](np.random.default_rng(9))
    walls = [
        moving_collider(
            box(np.array([0.1, 1, 1]), (0.162 * side, 0, 0)),
            lambda time, side=side: (
                -side * np.interp(time * FPS, (0, 4, 5, 9), (0, 0.025, 0.025, 0)),
                0,
                0,
            ),
            11,
        )
        for side in (1, -1)
    ]
    prop = Body("Prop", "RIGID", 0.22 * vertices, faces)
    playback = Playback(Shot([prop, *walls], 11, gravity=(0, 0, gravity)))
    assert np.linalg.norm(playback.velocity(0, 10)) < 1 - gravity * 6 / FPS


def test_a_light_plank_balances_heavy_loads_by_their_weights():
    def tilt(ratio):
        ridge = block((0.02, 1, 0.2), (0, 0, 0.1), "COLLIDER")
        plank = block((2, 0.3, 0.01), (0, 0, 0.205), mass=0.2)
        loads = [block([0.2] * 3, (x, 0, 0.31), mass=m) for x, m in ((-0.4, 20 * ratio), (0.8, 20))]
        ends = Playback(Shot([plank, *loads, ridge], 13)).mesh(0, 12)
        return ends[-1, 2] - ends[1, 2]

    assert tilt(1.5) < -0.1 and abs(tilt(2.0)) < 0.01 and tilt(2.6) > 0.1


@pytest.mark.parametrize("kind", ["RIGID", "SOFT"])
def test_a_box_that_is_knocked_off_a_shelf_falls(kind):
    shelf = block((0.15, 0.15, 0.03), (0, 0, 0.985), "COLLIDER")
    fist = moving_collider(
        sphere(0.04, np.array([0.01, -0.2, 1.2])),
        lambda time: (0, *np.array([1.3, -0.5]) * min(time, 0.2)),
        24,
    )
    playback = Playback(Shot([block([0.25] * 3, (0, 0, 1.125), kind, mass=1), shelf, fist], 24))
    assert playback.mesh(0, 23)[:, 2].max() < 0.5


def test_a_wire_ring_hangs_on_a_wire():
    along_x = Rotation.from_euler("y", np.pi / 2)
    bar = Body("Bar", "COLLIDER", along_x.apply(rod(0.002)[0]), rod(0.002)[1])
    vertices, faces = ring(0.2, 0.002)
    hoop = Body("Hoop", "RIGID", along_x.apply(vertices) + np.array([0, 0.05, 0.1]), faces)
    playback = Playback(Shot([hoop, bar], 30))
    assert min(playback.centre(0, frame)[2] for frame in range(30)) == pytest.approx(
        -0.196, abs=0.005
    )


@pytest.mark.parametrize("sunk", [0.002, 0.03])
def test_a_prop_that_starts_in_a_corner_is_not_launched_and_can_leave(sunk):
    corner = Body("Corner", "COLLIDER", *tray(np.full(3, 2.0)))
    start = np.full(3, -0.9 - sunk)
    still = Playback(Shot([block([0.2] * 3, start), corner], 13))
    assert moved(still, 0, 12) < 1e-3
    thrown = Playback(Shot([block([0.2] * 3, start, velocity=(1, 1, 2), bounce=0), corner], 25))
    assert lowest(thrown, 0, 24) == pytest.approx(-1, abs=1e-3)


def test_a_box_slides_over_the_seams_of_a_tiled_floor_as_over_a_plane():
    tiles = Body(
        "Tiles",
        "COLLIDER",
        *joined(*(box(np.array([0.3, 1, 0.1]), (0.3 * n, 0, -0.05)) for n in range(8))),
    )
    playback = Playback(
        Shot([block((0.2, 0.2, 0.05), (0, 0, 0.025), velocity=(3, 0, 0)), tiles], 20)
    )
    assert playback.centre(0, 19) == pytest.approx((9 / 9.81, 0, 0.025), abs=0.01)


def test_a_tumbling_prop_keeps_its_energy_and_its_angular_momentum():
    solver = Baking(
        Shot([block((0.4, 0.1, 0.004), (0, 0, 0), mass=1)], 2, gravity=NO_GRAVITY)
    ).solver
    links = solver.skeletons.states.numpy()
    links["spin"] = spin = (0.004, 0.4, 0.02)
    solver.skeletons.states.assign(links)
    energies = []
    for _ in range(48):
        solver.step_frame()
        links = solver.skeletons.states.numpy()
        energies.append(links["velocity"][0, :3] @ links["spin"][0])
    assert np.ptp(energies) < 0.01 * energies[0]
    assert links["spin"][0] == pytest.approx(spin, abs=1e-3)


def test_mass_properties_are_those_of_the_closed_forms():
    turn, sides = Rotation.random(None, 3), np.array([2, 0.5, 0.004])
    vertices, faces = box(sides, (0, 0, 0))
    solid = mass_properties(mend(Mesh(turn.apply(vertices) + 7, faces[:, ::-1])))
    assert (solid.volume, *solid.centre) == pytest.approx((sides.prod(), 7, 7, 7))
    assert solid.moments == pytest.approx(((sides**2).sum() - sides**2) / 12)
    assert np.abs(solid.axes @ turn.as_matrix()) == pytest.approx(np.eye(3), abs=1e-6)
    lidless = mass_properties(mend(Mesh(*tray(np.ones(3)))))
    assert lidless.centre == pytest.approx((0, 0, -0.1))


def test_stiffness_alone_sets_the_dent_under_a_load():
    def dent(**settings):
        limb = replace(lying_avatar(17, 0.5), **settings)
        load = block((0.1, 0.15, 0.03), (0, 0, 0.2355), mass=0.6, bounce=0)
        points = Playback(Shot([limb, load], 17)).mesh(0, 16)[np.abs(limb.vertices[:, 0]) < 0.006]
        return 2 * LEG_RADIUS - np.ptp(points[:, 2])

    light, heavy = dent(mass=20), dent(mass=200)
    assert heavy == pytest.approx(light, rel=0.2)
    assert dent(mass=200, stiffness=2.5e4) > 2 * heavy


@pytest.mark.parametrize(
    ("bounce", "least", "most"), [(0, 0, 0.15), (0.3, 0.2, 0.4), (0.6, 0.5, 0.7)]
)
def test_a_soft_ball_keeps_its_bounce_of_its_speed_and_gets_its_shape_back(bounce, least, most):
    thrown = ball((0, 0, 0.12), kind="SOFT", mass=2, bounce=bounce, velocity=(0, 0, -3))
    playback = Playback(Shot([thrown, floor()], 13, gravity=NO_GRAVITY))
    assert least <= playback.velocity(0, 12)[2] / 3 <= most
    assert np.ptp(playback.mesh(0, 12)[:, 2]) == pytest.approx(0.22, abs=0.003)


@pytest.mark.parametrize("kind", ["RIGID", "SOFT"])
def test_a_prop_waits_until_it_appears(kind):
    late = ball((0, 0, 1), kind=kind, mass=5, velocity=(1, 0, 0), presence=np.arange(8) >= 3)
    playback = Playback(Shot([late], 8))
    assert moved(playback, 0, 3) == 0
    flight = 4 / FPS
    assert playback.centre(0, 7) == pytest.approx((flight, 0, 1 - 9.81 / 2 * flight**2), abs=0.003)


@pytest.mark.parametrize(
    ("other", "depth"),
    [
        (replace(floor(), vertices=np.add(floor().vertices, (0, 0, 0.007))), 0.007),
        (block([0.2] * 3, (0.19, 0.1, 0.25), "COLLIDER"), 0.01),
        (Body("Pin", "COLLIDER", rod(0.002)[0] + (0.02, 0.03, 0.67), rod(0.002)[1]), 0.03),
        (block([0.2] * 3, (0.201, 0, 0.1), "COLLIDER"), 0),
    ],
    ids=["a plane", "a corner", "a pin", "nothing"],
)
def test_the_report_measures_an_overlap_that_the_solver_leaves_alone(other, depth):
    baking = Baking(Shot([block([0.2] * 3, (0, 0, 0.1)), other], 3, gravity=NO_GRAVITY))
    list(baking)
    overlap = baking.deepest_overlap()
    assert (overlap.depth if overlap else 0) == pytest.approx(depth, rel=0.1)


@pytest.mark.parametrize("seed", range(16))
def test_random_props_that_are_dropped_neither_pass_through_nor_stick_nor_gain_energy(seed):
    assert judge_drop(seed, "DRAFT" if seed % 4 else "FINAL")[0] == []
