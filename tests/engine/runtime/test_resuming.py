"""A bake that is interrupted goes on to the very same result."""

import os
import time
from dataclasses import replace

import pytest
from piavatar.engine.runtime.protocol import Home, save_record
from piavatar.engine.shot import Shot
from piavatar.engine.simulation import resuming, takes, tasks
from scenes import ball, floor, kicking, leg

BODIES = [
    leg(kicking, 9, jiggle=0.5, pose_strength=0.2),
    ball((0, 0.18, 0.17), kind="SOFT"),
    floor(),
]
SHOT = Shot(BODIES, 9, device="cpu", threads=2)


@pytest.fixture
def start(tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "CHECKPOINT_SHARE", 1e9)

    def events(shot=SHOT):
        folder = tmp_path_factory.mktemp("job")
        save_record(shot, folder, "shot")
        return tasks.simulate(folder, Home("1", folder, tmp_path, folder / "verdicts"))

    return events


def facts_of(events):
    return {name: value for event in events for name, value in event.items()}


def results_in(store):
    return {path.name: path.read_bytes() for path in store.glob("*/[bc][oe]*")}


def until(events, frame):
    facts = {}
    while facts.get("done") != frame:
        facts |= next(events)
    return facts


def interrupt(events, frame):
    until(events, frame)
    events.close()


def test_a_resumed_bake_is_the_same_to_the_bit(start, tmp_path):
    overlap = facts_of(start())["overlap"]
    whole = results_in(tmp_path)
    for checkpoint in tmp_path.glob("*/checkpoint*.npz"):
        checkpoint.write_bytes(checkpoint.read_bytes()[:999])
    interrupt(start(), 6)
    with open(checkpoint.with_name("body0.values"), "ab") as file:
        file.write(b"half of a frame")
    renamed = replace(SHOT, bodies=[replace(body, name="Other") for body in BODIES])
    facts = facts_of(start(renamed))
    assert (facts["resumed"], facts["done"], facts["overlap"]) == (6, 8, overlap)
    assert len(whole) == 6
    assert results_in(tmp_path) == whole


def test_a_changed_shot_starts_afresh_and_only_a_few_are_kept(start, tmp_path):
    for mass in range(1, 7):
        events = start(Shot([ball((0, 0, 1), mass=mass)], 4, device="cpu"))
        assert until(events, 1)["resumed"] == 0
        events.close()
    assert len(list(tmp_path.iterdir())) == takes.MOST_KEPT


def test_two_bakes_of_one_shot_at_once_do_not_share_files(start):
    runs = [start(Shot([ball((0, 0, 1))], 4, device="cpu")) for _ in range(2)]
    first, second = (until(run, 0) for run in runs)
    assert first["results"] != second["results"]
    assert second["resumed"] == 0


def test_folders_with_nothing_to_resume_do_not_push_out_those_that_have(start, tmp_path):
    interrupt(start(Shot([ball((0, 0, 1))], 4, device="cpu")), 2)
    for number in range(takes.MOST_KEPT + 1):
        (tmp_path / f"finished {number}").mkdir()
    os.utime(tmp_path / "finished 0", (0, time.time() - 2 * takes.LONGEST_EMPTY))
    interrupt(start(Shot([ball((0, 0, 2))], 4, device="cpu")), 1)
    assert until(start(Shot([ball((0, 0, 1))], 4, device="cpu")), 3)["resumed"] == 2
    assert not (tmp_path / "finished 0").exists()


def test_a_bake_outlasts_another_program_that_holds_its_checkpoint(start, tmp_path):
    until(events := start(Shot([ball((0, 0, 1))], 3, device="cpu")), 1)
    with open(next(tmp_path.glob("*/checkpoint*.npz")), "rb"):
        assert facts_of(events)["finished"]
