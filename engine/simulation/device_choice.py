"""Run a task on the device that suits it, and tell the parent enough to take over from a GPU.

A GPU that has failed spoils its whole process. So nothing here falls back: the parent starts
another worker, which sees no GPU.
"""

import os
import threading
from collections.abc import Callable, Generator
from dataclasses import asdict
from functools import cache

from ..runtime.devices import NO_GPU, Card, cuda_problem, find_card
from ..runtime.kernel_paths import use_ascii_paths
from ..runtime.machine_notes import recall, remember
from ..runtime.protocol import Event, Events, Home
from ..shot import Shot
from .gpu_trial import Verdict, judge, runs_on, size_of

# A GPU has hung once it is silent for this long, plus the time that a CPU would need.
PATIENCE = 120.0  # s
CPU_PACE = 2e-5  # s for a point and a frame
PREPARING = 30  # as many frames as it costs
VISIBLE_AT_START = os.environ.get("CUDA_VISIBLE_DEVICES")

Attempt = Callable[[str], Events]  # takes a Warp device


def key_of(card: Card, home: Home) -> str:
    return f"{card.name}, driver {card.driver}, PIAvatar {home.version}"


def verdict_on(card: Card, home: Home) -> Generator[Event, None, Verdict]:
    key = key_of(card, home)
    try:
        return Verdict(**recall(home.verdicts)[key])
    except (KeyError, TypeError):
        yield {"on_trial": key}
    on_gpu = yield from runs_on(card.device)
    yield {"on_trial": None, "on_gpu": False}
    verdict = judge(on_gpu, (yield from runs_on("cpu")))
    remember(home.verdicts, key, asdict(verdict))
    yield {"stage": None}
    return verdict


@cache
def card_for(device: str | None) -> Card | None:
    """Asking for the driver's version starts a program."""
    return find_card(device)


def hide_cards() -> None:
    """So that Warp does not start a faulty one. This process will then never see any."""
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"


def likely_card(device: str | None, home: Home) -> Card | None:
    """The one that shots for that device may come to use."""
    if device == "cpu":
        hide_cards()
    elif card := card_for(None):
        use_ascii_paths()
        if device or not recall(home.verdicts).get(key_of(card, home), {}).get("fault"):
            return card
    return None


def choose_card(shot: Shot, home: Home) -> Generator[Event, None, Card | None]:
    if shot.device == "cpu":
        hide_cards()
        return None
    if os.environ.get("CUDA_VISIBLE_DEVICES") != VISIBLE_AT_START:
        yield {"needs_new_process": True}
        threading.Event().wait()  # until the parent stops this one
    # Even looking for a card runs its driver.
    yield {"on_gpu": True, "may_fall_back": shot.device is None, "patience": PATIENCE}
    if not (card := card_for(shot.device)):
        if (problem := cuda_problem()) != NO_GPU:
            yield {"warning": f"{problem}. The CPU was used"}
        return None
    use_ascii_paths()
    yield {"card": key_of(card, home)}
    if shot.device:
        return card
    verdict = yield from verdict_on(card, home)
    if verdict.fault:
        yield {"warning": f"{verdict.fault}, so the CPU was used"}
    return card if not verdict.fault and verdict.is_faster(size_of(shot)) else None


def on_best_device(attempt: Attempt, shot: Shot, home: Home, frames_per_event: int = 1) -> Events:
    """An attempt's events, after those that say where it runs."""
    if card := (yield from choose_card(shot, home)):
        points = size_of(shot) + sum(len(body.vertices) for body in shot.bodies)
        patience = PATIENCE + CPU_PACE * points * (PREPARING + frames_per_event)
        yield {"on_gpu": True, "device": f"the {card.name}", "patience": patience}
    else:
        yield {"on_gpu": False, "device": "the CPU"}
    yield from attempt(card.device if card else "cpu")
