"""In a whole capture each plant sways by itself, and all else stays still."""

from functools import cache

import numpy as np
import pytest
from clutter import ground as rough_ground
from clutter import reaches_of
from gardens import Garden, degraded, garden, plot
from piavatar.engine.errors import BakeError
from piavatar.engine.trees.captures.capture import find_capture
from piavatar.engine.trees.captures.ground import find_ground
from piavatar.engine.trees.growing import grow
from piavatar.engine.trees.surveying import survey
from piavatar.engine.trees.timing import share_loop
from piavatar.engine.trees.tree import AXES, Tree, Wind
from piavatar.engine.trees.up_axis import upright
from piavatar.engine.trees.wind_bake import bake_wind
from scipy.spatial import cKDTree


def owners_in(scene, scale=1.0, **settings):
    points = scale * scene.points
    return scene.split(find_capture(Tree("Scan", points, **settings), "Z", points).owners)


BARE_TREES = {"tall": (1, 10.0), "short": (2, 6.0)}  # each one's seed and height


def bare_tree(seed, height):
    """Its points, and which of them are on the trunk."""
    wood = grow(seed, height, orders=2)
    wood.radii *= 0.6
    points, cylinders = wood.scan(12_000, np.random.default_rng(seed))
    return points, wood.orders[cylinders] == 0


@cache
def pair():
    """A tall tree and a short one, whose crowns touch, by a wall."""
    scene = Garden(0, side=16, slope=0.2)
    scene.add_plant("tall", bare_tree(*BARE_TREES["tall"])[0], (-2, 0))
    scene.add_plant("short", bare_tree(*BARE_TREES["short"])[0], (2, 0))
    scene.add("wall", scene.box(6, 0.3, -1, 4), (0, 2))
    return scene, bake_wind(Tree("Scan", scene.points))


@pytest.mark.parametrize("slope", [0.0, 0.3, 0.6])
def test_the_ground_is_found_on_a_slope_and_under_a_house(slope):
    scene = Garden(1, side=24, slope=slope, density=150)
    scene.add("house", scene.house(), (3, 2), hides=3)
    ground = find_ground(scene.points, 0.08)
    places = np.random.default_rng(0).uniform(-10, 10, (500, 2))
    misses = np.abs(ground.clearances(np.c_[places, scene.level(places)]))
    assert np.percentile(misses, 80) < 0.03
    assert misses.max() < 0.8


@pytest.mark.parametrize("seed", range(100, 106))
def test_a_garden_has_its_plants_and_nothing_built_among_them(seed):
    scene = garden(seed)
    found = {}
    for name, owners in owners_in(scene).items():
        if name in scene.plants:
            assert (owners >= 0).mean() > 0.8, name
            found[name] = np.bincount(owners[owners >= 0]).argmax()
        else:
            assert (owners < 0).all(), name
    assert len(set(found.values())) == len(scene.plants)


@pytest.mark.parametrize("scale", [1.0, 100.0])
def test_each_trunk_of_a_plot_is_one_plant_of_its_own_in_metres_or_centimetres(scale):
    scene = plot(7, 9, 15_000)
    owners, stems = owners_in(scene, scale), []
    for name in scene.plants:
        points = scene.things[name]
        foot = points[points[:, 2].argmin()]
        lifts, aside = points[:, 2] - foot[2], np.linalg.norm((points - foot)[:, :2], axis=1)
        stems.append(np.unique(owners[name][(lifts > 0.5) & (lifts < 2.5) & (aside < 0.3)]))
    assert [len(each) for each in stems] == [1] * 9
    assert len(np.unique(stems)) == 9


def test_a_plot_is_stood_up_in_any_convention():
    points = plot(3, 25, 8000, apart=6).points
    assert [survey(points @ upright(up)).up for up in AXES] == list(AXES)


def test_plants_sway_at_their_own_frequencies_and_the_wall_and_the_ground_do_not():
    scene, bake = pair()
    reaches = scene.split(reaches_of(bake, scene.points, np.arange(len(scene.points))))
    assert max(reaches["wall"].max(), reaches["ground"].max()) < 5e-3
    alone = [
        bake_wind(Tree(name, scene.things[name], generator="PHYSICAL")).timing.frequency
        for name in scene.plants
    ]
    assert bake.plants.frequencies == pytest.approx(alone, rel=0.2)
    assert bake.plants.speed_ups == pytest.approx(1, abs=0.07)
    for name in scene.plants:
        heights = scene.things[name][:, 2]
        assert reaches[name][heights > np.percentile(heights, 95)].mean() > 0.005


def test_neighbouring_points_of_a_trunk_never_part_by_2_cm():
    scene, bake = pair()
    places = bake.rig.stance.place(scene.points)
    spread = bake.rig.voxels.spread(places)
    offsets = np.array([spread @ bake.spectrum.offsets(frame) for frame in range(0, 400, 23)])
    for name in scene.plants:
        points, own = scene.things[name], scene.split(offsets.swapaxes(0, 1))[name]
        is_trunk = bare_tree(*BARE_TREES[name])[1][scene.is_seen[name]]
        first, second = cKDTree(points[is_trunk]).query_pairs(0.08, output_type="ndarray").T
        assert np.linalg.norm(own[is_trunk][first] - own[is_trunk][second], axis=2).max() < 0.02


@pytest.mark.parametrize("seed", range(6))
def test_the_bumps_of_sparse_rough_ground_are_no_roof_over_a_tall_tree(seed):
    tree, rng = bare_tree(seed, 20.0)[0] * (0.4, 0.4, 1), np.random.default_rng(seed)
    bumps = rough_ground(tree, rng, count=300) + np.array([0, 0, 0.45])
    points = np.r_[tree, rough_ground(tree, rng, rough=0.004), bumps]
    capture = find_capture(Tree("Scan", points), "Z", points)
    assert capture is None or (capture.owners[: len(tree)] >= 0).mean() > 0.9


@pytest.mark.parametrize("size", [(1.5, 1.5, 1.5), (3, 3, 1.2), (2.5, 2, 1.6), (4, 4, 0.8)])
@pytest.mark.parametrize("has_ground", [False, True])
def test_a_crown_that_is_one_smooth_mass_is_a_plant_and_no_ground(size, has_ground):
    rng = np.random.default_rng(0)
    shell, angles = rng.normal(size=(40_000, 3)), rng.uniform(0, 2 * np.pi, 3000)
    crown = shell / np.linalg.norm(shell, axis=1, keepdims=True) * size + (0, 0, 2.5 + size[2])
    lifts = rng.uniform(0, 2.6, len(angles))
    radii = 0.2 - 0.03 * lifts
    tree = np.r_[crown, np.c_[radii * np.cos(angles), radii * np.sin(angles), lifts]]
    points = np.r_[tree, rough_ground(tree, rng, width=3)] if has_ground else tree
    capture = find_capture(Tree("Tree", points), "Z", points)
    assert capture is None or (capture.owners[: len(crown)] == 0).all()


def test_painting_a_plant_keeps_it_still():
    scene, _ = pair()
    pins = np.zeros(len(scene.points))
    scene.split(pins)["short"][:] = 1
    bake = bake_wind(Tree("Scan", scene.points, pins=pins, generator="PHYSICAL"))
    reaches = scene.split(reaches_of(bake, scene.points, np.arange(len(pins))))
    assert reaches["short"].max() < 1e-3 < reaches["tall"].max()


@pytest.mark.parametrize("has_ground", [True, False])
def test_a_scan_with_no_plant_is_refused(has_ground):
    scene = Garden(0, side=20)
    scene.add("house", scene.house(), (0, 0), hides=3)
    with pytest.raises(BakeError, match="'Street' has no plant in it"):
        bake_wind(Tree("Street", scene.points if has_ground else scene.things["house"]))


@pytest.mark.parametrize("seed", range(5))
def test_many_plants_share_one_loop_and_keep_their_frequencies(seed):
    frequencies = np.random.default_rng(seed).uniform(0.2, 1.5, 50)
    timings, cycles = share_loop(frequencies.tolist(), Wind())
    assert len(cycles) <= 24 and {timing.first_cycles for timing in timings} <= set(cycles)
    played = np.array([24 * each.first_cycles / each.loop_frames for each in timings])
    assert played == pytest.approx(frequencies, rel=0.12)


@pytest.mark.parametrize("name", ["wall", "lone post", "rock"])
def test_one_marked_point_makes_a_thing_a_plant(name):
    scene = garden(100)
    marks, heights = np.zeros(len(scene.points)), scene.things[name][:, 2]
    scene.split(marks)[name][np.argsort(heights)[len(heights) // 2]] = 1
    owners = owners_in(scene, marks=marks)
    assert (owners[name] >= 0).mean() > 0.7
    assert (owners["house"] < 0).all()


@pytest.mark.parametrize(
    ("noise", "reach", "share"), [(0.01, 20, 0.999), (0.01, 150, 0.999), (0.03, 20, 0.98)]
)
def test_a_noisy_house_among_strays_stays_still(noise, reach, share):
    scene, rng = garden(107), np.random.default_rng(0)
    for points in scene.things.values():
        points += rng.normal(0, noise, points.shape)
    scene.things["strays"] = rng.uniform(-reach, reach, (len(scene.points) // 50, 3))
    owners = owners_in(scene)
    assert (owners["house"] < 0).mean() > share
    assert min((owners[name] >= 0).mean() for name in scene.plants[:3]) > 0.8


@pytest.mark.parametrize(
    "flaws", [{"noise": 0.03}, {"spacing": 0.2}, {"noise": 0.015, "is_patchy": True}], ids=str
)
def test_cars_rocks_walls_and_posts_stay_still_in_a_poor_scan(flaws):
    scene = degraded(garden(102), **flaws)
    owners = owners_in(scene)
    for name in ("car", "rock", "wall", "post", "lone post", "ivy"):
        assert (owners[name] < 0).all(), name
    assert min((owners[name] >= 0).mean() for name in scene.plants) > 0.8


@pytest.mark.parametrize("has_ground", [True, False])
def test_a_house_stays_still_with_no_ground_or_seen_from_the_air(has_ground):
    scene = Garden(2, side=24)
    scene.add("house", scene.house(), (-5, 0), hides=3, turn=0)
    scene.add_plant("tree", scene.grown("broadleaf", 9), (3, 0))
    if has_ground:
        house = degraded(scene, spacing=0.2).things["house"]
        scene.things["house"] = house[(house[:, 2] > 3.4) | (scene.rng.random(len(house)) < 0.15)]
    else:
        del scene.things["ground"]
    owners = owners_in(scene)
    assert (owners["house"] < 0).all()
    assert (owners["tree"] == 0).mean() > 0.9


def test_a_click_settles_one_thing_and_leaves_the_others():
    scene = garden(100)
    held, freed = ("shrub", "third tree", "tree by the post"), ("wall", "rock")
    spots = {
        name: tuple(points[np.argsort(points[:, 2])[len(points) // 2]])
        for name, points in scene.things.items()
    }
    owners = owners_in(
        scene, still_spots=[spots[n] for n in held], plant_spots=[spots[n] for n in freed]
    )
    assert max((owners[name] >= 0).mean() for name in (*held, "house", "car")) < 0.1
    assert min((owners[name] >= 0).mean() for name in (*freed, "hedge", "tree by the house")) > 0.7


def test_the_trees_of_a_plot_whose_ground_was_removed_are_each_a_plant():
    scene = Garden(0, slope=0.0)
    for number, place in enumerate([(-5, 0), (0, 1), (5, 0)]):
        scene.add_plant(f"tree {number}", bare_tree(number, 9.0)[0], place)
    del scene.things["ground"]
    assert sorted(np.median(each) for each in owners_in(scene).values()) == [0, 1, 2]


def test_undergrowth_does_not_chain_two_trees_into_one():
    scene = Garden(0, side=14)
    for name, place in (("tall", (-1.2, 0)), ("other", (1.2, 0))):
        scene.add_plant(name, bare_tree(1, 14.0)[0] * (0.4, 0.4, 1), place)
    scene.add("undergrowth", scene.foliage((3.5, 1, 1.6)), (0, 0), turn=0)
    owners = owners_in(scene)
    assert np.median(owners["tall"]) != np.median(owners["other"])
