"""Follows candidate rules in the sources, and compares the result with the sources' own policies."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.lifting.demonstrations import Chooser, Demonstration, Walks

_WALKERS = 240
_LONGEST_WALK = 2000
_ENDLESS_WALK = 40
# A walk that misses the goal loses this many times the sources' mean return, beyond what it has spent.
_FAILURE = 2.0


class Verdict(NamedTuple):
    # The return lost, as a share of the sources' own.
    shortfall: float
    failures: int
    walks: list[Walks]


def initial_states(shown: Sequence[Demonstration]) -> list[np.ndarray]:
    """For each demonstration, the starts of an equal number of walkers for each source."""
    each = math.ceil(_WALKERS / max(1, sum(len(one.starts) for one in shown)))
    return [np.concatenate([np.resize(starts, each) for starts in one.starts]) for one in shown]


class Trial:
    """A fixed set of starts."""

    def __init__(self, shown: Sequence[Demonstration], starts: Sequence[np.ndarray], seed: int) -> None:
        self._shown, self._starts, self._seed = shown, starts, seed
        has_goal, discount = shown[0].task.world.settings.goal is not None, shown[0].task.discount
        self._horizon = _LONGEST_WALK if has_goal else _ENDLESS_WALK
        if has_goal and discount:
            self._horizon = min(_LONGEST_WALK, max(_ENDLESS_WALK, math.ceil(math.log(1e-6, discount))))
        self.taught = self.walks([each.teacher for each in shown])
        if has_goal:
            self._horizon = min(self._horizon, 2 * max(int(each.steps.max(initial=0)) for each in self.taught) + 10)
        self._returns = np.concatenate([each.returns for each in self.taught])
        self._arrivals = sum(int(each.reached_goal.sum()) for each in self.taught)

    def walks(self, choosers: Sequence[Chooser], noise: float = 0.0) -> list[Walks]:
        rng = np.random.default_rng([self._seed, int(noise > 0)])
        return [
            shown.walk(choose, starts, self._horizon, rng, noise)
            for shown, starts, choose in zip(self._shown, self._starts, choosers)
        ]

    def judge(self, choosers: Sequence[Chooser]) -> Verdict:
        walks = self.walks(choosers)
        failures = max(0, self._arrivals - sum(int(each.reached_goal.sum()) for each in walks))
        lost = (self._returns.sum() - sum(each.returns.sum() for each in walks)) / (np.abs(self._returns).sum() or 1.0)
        return Verdict(float(lost + _FAILURE * failures / max(1, len(self._returns))), failures, walks)
