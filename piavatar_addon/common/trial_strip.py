"""Each scene's strip of trials. It is kept apart from the file, so an undo leaves it be."""

import json
from dataclasses import dataclass, field
from math import isclose
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import bpy.utils.previews

VERSION = 1
UNITS = {"mass": (1.0, "kg"), "stiffness": (1e3, "kPa")}  # a setting's, in the engine's


@dataclass
class Varied:
    name: str  # of an object
    uid: int  # which outlasts an undo and a new name
    quantity: str

    def find(self) -> bpy.types.Object | None:
        return next((obj for obj in bpy.data.objects if obj.session_uid == self.uid), None)


@dataclass
class Strip:
    word: str
    opposite: str
    varied: list[Varied]
    # As `judge.description.PicturedTrial`, but in the panel's units, and from least to most.
    trials: list[dict[str, Any]] = field(default_factory=list)
    refusal: str = ""  # why the judge chose none

    def __post_init__(self) -> None:
        self.folder = TemporaryDirectory(dir=bpy.app.tempdir, ignore_cleanup_errors=True)
        self._previews = bpy.utils.previews.new()

    def close(self) -> None:
        bpy.utils.previews.remove(self._previews)
        self.folder.cleanup()

    def show(self, trials: list[dict[str, Any]]) -> None:
        """From the engine's."""
        units = [UNITS[each.quantity][0] for each in self.varied]
        self.trials = [
            trial | {"values": [v / unit for v, unit in zip(trial["values"], units, strict=True)]}
            for trial in sorted(trials, key=lambda trial: trial["values"])
        ]

    def icon(self, trial: dict[str, Any]) -> int:
        path = trial["picture"]
        if path not in self._previews:
            self._previews.load(path, path, "IMAGE")
        return int(self._previews[path].icon_id)

    def labels(self, trial: dict[str, Any]) -> list[str]:
        pairs = zip(self.varied, trial["values"], strict=True)
        return [f"{value:g} {UNITS[each.quantity][1]}" for each, value in pairs]

    def picked(self) -> int | None:
        """The trial whose values the objects have now."""
        found = [(each.find(), each.quantity) for each in self.varied]
        now = [getattr(obj.piavatar, quantity) if obj else -1 for obj, quantity in found]
        for index, trial in enumerate(self.trials):
            if all(isclose(*pair, rel_tol=1e-5) for pair in zip(now, trial["values"], strict=True)):
                return index
        return None


strips: dict[int, Strip] = {}  # by their scenes' session_uid


def strip_of(scene: bpy.types.Scene) -> Strip | None:
    return strips.get(scene.session_uid)


def keep_strip(scene_uid: int, strip: Strip) -> None:
    """In place of the scene's last. Those of scenes that are gone go too."""
    others = {scene.session_uid for scene in bpy.data.scenes} - {scene_uid}
    for uid in strips.keys() - others:
        strips.pop(uid).close()
    strips[scene_uid] = strip


def forget_all() -> None:
    while strips:
        strips.popitem()[1].close()


def trials_as_json(scene: bpy.types.Scene) -> str:
    if not (strip := strip_of(scene)):
        return ""
    told = {name: getattr(strip, name) for name in ("word", "opposite", "refusal", "trials")}
    varied = [{"object": each.name, "quantity": each.quantity} for each in strip.varied]
    return json.dumps({"version": VERSION, "varied": varied, "picked": strip.picked(), **told})
