"""A retake keeps the frames that an edit leaves alone, and equals a whole bake to the bit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from piavatar.engine.bodies.fleshy import Fleshy
from piavatar.engine.runtime.protocol import Home, save_record
from piavatar.engine.shot import Shot, TreeBody
from piavatar.engine.simulation import growing_ranges, last_bodies, resuming, takes, tasks
from piavatar.engine.simulation.baking import Baking
from scenes import FPS, ball, box, floor, leg, leg_pose, moving_collider

FRAMES, EDITED = 14, 11  # the first frame that differs
STICK = np.linspace((0, 0, 0), (0, 0, 1.5), 16)


def after_edit(time):
    return max(time * FPS - (EDITED - 1), 0)


def shot_with(frames=FRAMES, knee=0.0, shove=0.0, leap=0.0, gust=0.0, **settings):
    """A leg kicks a ball and brushes a sapling, while a plate slides toward a soft ball."""

    def pose(time):
        return leg_pose(0.7 * np.tanh(9 * (time - 0.2)), -0.3 - knee * after_edit(time))

    def path(time):
        return (0.3 * time + shove * after_edit(time) + leap * (after_edit(time) > 0.5), 0, 0)

    wind = np.zeros((frames, *STICK.shape))
    wind[..., 1] = [[0.002 * f + gust * after_edit(f / FPS)] for f in range(frames)] * STICK[:, 2]
    none, to_world = np.zeros(len(STICK)), np.eye(4)
    to_world[:2, 3] = (0.05, 0.3)
    sapling = TreeBody(
        "Sapling", to_world, STICK, np.arange(len(STICK)) - 1, none + 0.01, none, none, none,
        np.zeros((0, 2), int), np.zeros(0), np.array([0, len(STICK)]), np.array([1.0]),
        np.zeros((0, 3)), np.zeros(0, int), wind,
    )  # fmt: skip
    gravity = settings.pop("gravity", (0, 0, -9.81))
    settings = {"jiggle": 0.5, "bulge": 1.0, "pose_strength": 0.6, "spacing": 0.03} | settings
    settings["pose_strength"] = settings["pose_strength"] * np.ones((frames, 3))
    bodies = [
        leg(pose, frames, **settings),
        ball((-0.03, 0.18, 0.17), mass=3.0, wait_for_touch=True),
        ball((1, 0, 0.11), kind="SOFT", spacing=0.04),
        moving_collider(box((0.1, 0.4, 0.4), (0.75, 0, 0.25)), path, frames),
        floor(),
    ]
    return Shot(bodies, frames, gravity=gravity, device="cpu", threads=2, trees=[sapling])


def keyed(before, after):
    return np.array([before] * EDITED + [after] * (FRAMES - EDITED))


@pytest.fixture(autouse=True)
def short_times(monkeypatch):
    monkeypatch.setattr(resuming, "CHECKPOINT_SHARE", 1e9)
    monkeypatch.setattr(growing_ranges, "OPENING", 0.25)


@pytest.fixture
def bake(tmp_path_factory):
    def baked(shot, store=None):
        """The frame that it went on from, and all of its results."""
        save_record(shot, folder := tmp_path_factory.mktemp("job"), "shot")
        events = tasks.simulate(folder, Home("1", folder, store or folder, folder / "verdicts"))
        facts = {name: value for event in events for name, value in event.items()}
        files = [p for p in Path(facts["results"]).iterdir() if p.name.startswith(resuming.RESULTS)]
        results = {path.name: data for path in files if (data := path.read_bytes())}
        return facts["resumed"], results | {"overlap": facts["overlap"]}

    return baked


def test_each_kind_of_edit_is_baked_from_just_before_it_to_the_same_result(bake, tmp_path):
    _, last = bake(shot_with(), tmp_path)
    assert "tree0.0.motions" in last
    edits = {}
    for edit in (
        {"knee": 0.6},  # far beyond the range that its opening suggests
        {"shove": 0.02},
        {"leap": 50.0},
        {"gust": 0.05, "gravity": keyed((0, 0, -9.81), (0, 3, -9.81))},
        {
            "jiggle": keyed(0.5, 1.0),
            "bulge": keyed(1.0, 0.2),
            "pose_strength": keyed([0.6], [0.3]),
        },
        {"presence": keyed(True, False)},
    ):
        shot = shot_with(**(edits := edits | edit))
        (resumed, retake), (_, whole) = bake(shot, tmp_path), bake(shot)
        assert resumed == EDITED - 2, edit
        assert retake == whole, edit
        assert retake != last, edit
        last = retake


def test_a_longer_range_goes_on_from_the_old_end_and_a_shorter_one_from_its_own(bake, tmp_path):
    _, short = bake(shot_with(9), tmp_path)
    assert bake(shot_with(), tmp_path) == (7, bake(shot_with())[1])
    assert bake(shot_with(9), tmp_path) == (7, short)


def test_an_edit_that_reaches_back_to_the_start_is_baked_from_there(bake, tmp_path):
    def kick(**edit):
        shot = shot_with(**edit)
        return replace(shot, bodies=shot.bodies[:2], trees=[])

    for before, after in (
        (kick(loops=True), kick(loops=True, knee=0.1)),  # its end is its pre-roll
        (kick(pose_strength=1.0), kick(pose_strength=keyed([1.0], [0.0]))),
    ):
        bake(before, tmp_path)
        assert bake(after, tmp_path) == bake(after)


def test_flesh_is_built_from_an_opening_before_the_shot_comes(bake, tmp_path, monkeypatch):
    shot = shot_with(4)
    last_bodies.LAST.clear()
    _, expected = bake(shot)
    last_bodies.LAST.clear()
    opening = [body for body in shot_with(1).bodies if body.kind in ("AVATAR", "SOFT")]
    save_record(Shot(opening, 2, device="cpu", threads=2), tmp_path, "opening")
    list(tasks.build_ahead(tmp_path, Home("1", tmp_path, tmp_path, tmp_path / "verdicts")))
    monkeypatch.setattr(Fleshy, "prepare", None)
    assert bake(shot)[1] == expected


def test_ranges_grow_to_hold_a_later_pose():
    def pose(time):
        return leg_pose(0.0, -0.3 - 2.4 * min(after_edit(time) / 3, 1))

    baking = Baking(Shot([leg(pose, 20, spacing=0.03, self_contact=False)], 20, device="cpu"))
    assert (baking.ranges.at(19)["range_high"] > baking.ranges.at(0)["range_high"]).any()
    assert max(np.abs(bodies[0].values).max() for bodies in baking) < 1e-4


def test_checkpoints_are_few_and_spread_over_the_shot(bake, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "MOST_CHECKPOINTS", 7)
    bake(Shot([ball((0, 0, 1))], 66, device="cpu"), tmp_path)
    frames = sorted(map(resuming.frame_of, tmp_path.glob("*/checkpoint*")))
    assert (len(frames), frames[-1]) == (8, 64)
    assert np.diff([0, *frames]).max() <= 16


def test_finished_takes_are_kept_only_while_they_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(takes, "MOST_BYTES", 2500)
    monkeypatch.setattr(takes, "LEAST_FREE", 0)
    for name, size in (("stopped", 9000), ("a", 1000), ("b", 1000), ("c", 1000), ("huge", 9000)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "checkpoint 1 x.npz").write_bytes(bytes(size))
        if name != "stopped":
            takes.keep_for_retakes(tmp_path, tmp_path / name)
    kept = {path.name for path in tmp_path.iterdir()}
    assert len(kept) == 3 and {"stopped", "c"} < kept < {"stopped", "a", "b", "c"}
