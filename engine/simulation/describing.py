"""Match a Description: bake trials, picture them, and search by what a judge makes of those."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.special import expit

from ..io.png import png_of
from ..judge.address import JudgeError
from ..judge.client import Client
from ..judge.description import Description, PicturedTrial
from ..judge.search import Search, lattice
from ..judge.words import plain
from ..shot import Array, Shot
from .matching import MOST_TRIALS, draft_with, log_range
from .pictures import film

# Of the word's probability at the extremes. Log-odds would not do: where a judge is sure of its
# answer, they differ by 1 or 2 between pictures of one outcome.
LEAST_GAP = 0.25
BY_EYE = {1: 7, 2: 3}  # trials along each side when there is no judge, by the number of settings


class Describing:
    """Iterating runs the search, and yields whether it now waits for the judge."""

    def __init__(self, shot: Shot, goal: Description) -> None:
        self.shot, self.goal = shot, goal
        self.trials: list[PicturedTrial] = []
        self.most_trials = MOST_TRIALS
        self.best: int | None = None  # once the search has ended
        self.refusal = ""  # why the judge chose none
        self._places: list[Array] = []
        ranges, values = [], []
        for each in goal.settings:
            value = getattr(shot.bodies[each.body], each.quantity)
            value = value or draft_with(shot, []).solver.prepared[each.body].mass
            ranges.append(log_range(each.quantity, value))
            values.append(value)
        self._low, self._high = np.transpose(ranges)
        self._present = (np.log(values) - self._low) / (self._high - self._low)

    def __iter__(self) -> Iterator[bool]:
        count = len(self.goal.settings)
        try:
            yield from self._search(lattice(2, count))
        except JudgeError as error:
            self.refusal = str(error)
            tried = [place.tolist() for place in self._places]
            left = [p for p in lattice(BY_EYE[count], count) if p.tolist() not in tried]
            self.most_trials = len(tried) + len(left)
            for place in left:
                yield False
                self._try(place)
        yield False

    def _search(self, extremes: Array) -> Iterator[bool]:
        yield True
        client = Client(self.goal.server)
        for place in extremes:
            yield from self._judge(client, place)
        self._check_extremes()
        while True:
            rewards = np.array([trial.reward for trial in self.trials])
            search = Search(np.array(self._places), rewards, self.goal.amount, self._present)
            scores = search.scores().clip(0, 1)  # a judge wavers a little past its extremes
            for trial, score in zip(self.trials, scores.tolist(), strict=True):
                trial.score = score
            if len(self.trials) == MOST_TRIALS or (place := search.next_place()) is None:
                self.best = search.best()
                return
            yield from self._judge(client, place)

    def _try(self, place: Array) -> bytes:
        """Values are rounded as they are shown, so that typing one gives the same bake."""
        exact = np.exp(self._low + place * (self._high - self._low))
        values = [float(f"{value:.3g}") for value in exact]
        changes = [(s.body, s.quantity, v) for s, v in zip(self.goal.settings, values, strict=True)]
        picture = png_of(film(draft_with(self.shot, changes), self.goal.filming))
        path = Path(self.goal.folder) / f"{len(self.trials)}.png"
        path.write_bytes(picture)
        self.trials.append(PicturedTrial(values, str(path)))
        self._places.append(place)
        return picture

    def _judge(self, client: Client, place: Array) -> Iterator[bool]:
        goal = self.goal
        yield False
        picture = self._try(place)
        yield True
        lead = "These are four frames of a video, in order. " * (len(goal.filming.views) > 1)
        lead += f"Is the {plain(goal.noun)}"
        self.trials[-1].reward = client.reward(picture, lead, goal.word, goal.opposite)

    def _check_extremes(self) -> None:
        goal, rewards = self.goal, np.array([trial.reward for trial in self.trials])
        start = f"The judge cannot tell '{goal.word}' from '{goal.opposite}'"
        if len({Path(trial.picture).read_bytes() for trial in self.trials}) == 1:
            raise JudgeError(
                f"{start}: the extremes look the same. Check that "
                f"'{self.shot.bodies[goal.filming.subject].name}' is in view, and has been struck"
            )
        low, high = expit([rewards.min(), rewards.max()])
        if high - low < LEAST_GAP:
            raise JudgeError(
                f"{start}: it finds the extremes {low:.0%} and {high:.0%} likely to be "
                f"'{goal.word}'. Try other words, or another frame"
            )
