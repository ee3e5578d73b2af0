"""Bayesian optimisation of a judge's reward. A place is in a unit interval or square of settings.

The goal is a level of the reward, and not its peak. Many outcomes are steps, as a fall is, and
then a whole plateau reaches the level. So the best trial is the one that reaches it nearest to the
extreme that does not. Each next trial has the greatest expected improvement in that distance.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import ndtr
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from ..shot import Array

PLATEAU = 0.05  # of a score: how much a judge wavers between pictures of one outcome
DECIDED = 0.1  # of a score: further than this from the level, only the side matters
SETTLED = 0.003  # of the range: the expected improvement that is not worth a trial
CANDIDATES = {1: 513, 2: 65}  # along each side, by the number of settings
ROUGH = Matern(length_scale=1.0, nu=0.5)  # a smooth kernel would ring about a step


def lattice(side: int, settings: int) -> Array:
    """(side ** settings, settings) evenly spread places. With a side of 2, the extremes."""
    return np.array(list(product(np.linspace(0, 1, side), repeat=settings)))


@dataclass
class Search:
    places: Array  # (trials, settings), of which the first are the extremes
    rewards: Array  # (trials,) log-odds
    amount: float  # the score that is wanted
    present: Array  # (settings,) the place of the values that the artist has now

    @property
    def extremes(self) -> Array:
        """(2 ** settings,) their rewards."""
        return self.rewards[: 2 ** self.places.shape[1]]

    def scores(self) -> Array:
        """(trials,) 0 at the extreme that is least like the word, and 1 at the one that is most."""
        return (self.rewards - self.extremes.min()) / np.ptp(self.extremes)

    def margins(self) -> Array:
        """(trials,) how far each is past the level, on the side of the word that it is nearer."""
        level = np.clip(self.amount, PLATEAU, 1 - PLATEAU)
        return (self.scores() - level) * (1 if self.amount >= 0.5 else -1)

    def distances(self, places: Array) -> Array:
        """From the extreme that misses most.

        If one setting makes no difference there, any change from its present value is added.
        """
        margins = self.margins()[: len(self.extremes)]
        corners = self.places[: len(margins)]
        is_idle = np.ptp(corners[margins < margins.min() + DECIDED], axis=0) > 0
        is_idle &= ~is_idle.all()
        gone = np.linalg.norm((places - corners[margins.argmin()]) * ~is_idle, axis=1)
        return gone + np.abs(places - self.present) @ is_idle

    def best(self) -> int:
        return int(np.where(self.margins() >= 0, self.distances(self.places), np.inf).argmin())

    def next_place(self) -> Array | None:
        """(settings,), or None once it has settled."""
        process = GaussianProcessRegressor(ROUGH, alpha=1e-6, optimizer=None)
        process.fit(self.places, np.tanh(self.margins() / DECIDED))
        settings = self.places.shape[1]
        candidates = lattice(CANDIDATES[settings], settings)
        mean, deviation = process.predict(candidates, return_std=True)
        gains = self.distances(self.places)[self.best()] - self.distances(candidates)
        expected = gains * ndtr(mean / deviation)
        return candidates[expected.argmax()] if expected.max() > SETTLED else None
