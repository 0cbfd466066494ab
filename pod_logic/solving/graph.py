"""The transition graph of a fully explored state space."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pod_logic.engine.kernels.store import DEAD_END, DISTRIBUTIONS, GOAL, OUTCOMES
from pod_logic.engine.space import StateSpace
from pod_logic.solving import kernels

_NO_EDGES = np.zeros(0, dtype=np.int32)


class Attractor(NamedTuple):
    """The states from which some allowed pairs can lead to a set of ends."""

    steps: np.ndarray  # the fewest possible, or -1
    policy: np.ndarray  # a pair that can make progress, or -1
    order: np.ndarray  # those states, nearest first, without the ends


class Graph:
    def __init__(self, space: StateSpace) -> None:
        self.space = space
        self.store = store = space.explore().store
        self.size = len(space)
        self.pair_total = space.pair_total
        self.first_pair, self.pair_count = store.first_pair[: self.size], store.pair_count[: self.size]
        self.targets = store.targets[: self.pair_total]
        self.goals, self.dead_ends = store.status[: self.size] == GOAL, store.status[: self.size] == DEAD_END
        self.first_outcome = store.first_outcome[: store.counters[DISTRIBUTIONS] + 1]
        self.is_deterministic = len(self.first_outcome) == 1
        self._edges: dict[bool, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    @cached_property
    def rewards(self) -> np.ndarray:
        """The expected reward of each pair, with any goal reward."""
        store, count = self.store, self.store.counters[OUTCOMES]
        rewards = np.array(self.space.rewards)
        if store.bonuses[:count].any():
            bonuses = np.add.reduceat(store.bonuses[:count] * store.probabilities[:count], self.first_outcome[:-1])
            rewards = rewards + np.where(self.targets < 0, bonuses[np.maximum(~self.targets, 0)], 0)
        if goal_reward := self.space.task.objective.goal_reward:
            rewards = rewards + goal_reward * self.expect(self.goals)
        return rewards

    def for_pairs(self, by_state: np.ndarray) -> np.ndarray:
        """Each state's entry, repeated for its pairs."""
        return np.repeat(by_state, self.pair_count)

    def expect(self, values: np.ndarray) -> np.ndarray:
        """The mean of `values` over each pair's successors."""
        out = np.empty(self.pair_total)
        kernels.expect(self.store, np.asarray(values, dtype=float), np.empty(len(self.first_outcome) - 1), out)
        return out

    def maximise(self, scores: np.ndarray, default: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Each state's highest score and the first pair that has it, or `default` and -1."""
        best, policy = np.full(self.size, default, dtype=float), np.full(self.size, -1, dtype=np.int32)
        kernels.maximise(self.first_pair, self.pair_count, np.asarray(scores, dtype=float), best, policy)
        return best, policy

    def incoming(self, with_pairs: bool = True) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each state, a range of edges; and each edge's source and, if asked for, its pair."""
        if with_pairs not in self._edges:
            starts = np.zeros(self.size + 1, dtype=np.int64)
            kernels.scatter_edges(self.store, starts[1:], _NO_EDGES, _NO_EDGES)
            total = int(np.cumsum(starts, out=starts)[-1])
            self.space.check_memory(8 * total)
            sources, pairs = np.empty(total, dtype=np.int32), np.empty(total * with_pairs, dtype=np.int32)
            kernels.scatter_edges(self.store, starts[:-1].copy(), sources, pairs)
            self._edges[with_pairs] = starts, sources, pairs
        return self._edges[with_pairs]

    def _queue(self, members: np.ndarray) -> tuple[np.ndarray, int]:
        queue, first = np.empty(self.size, dtype=np.int32), np.flatnonzero(members)
        queue[: len(first)] = first
        return queue, len(first)

    def attractor(self, ends: np.ndarray, allowed: np.ndarray | None = None) -> Attractor:
        """Without `allowed`, every pair counts and no policy is found, which needs half the memory."""
        steps, policy = ends.astype(np.int32) - 1, np.full(self.size, -1, dtype=np.int32)
        queue, seeds = self._queue(ends)
        mask = np.zeros(0, dtype=bool) if allowed is None else allowed
        count = kernels.attract(
            *self.incoming(allowed is not None or True in self._edges), mask, steps, policy, queue, seeds
        )
        return Attractor(steps, policy, queue[seeds:count])

    def sure_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The states from which the goal can be reached with probability 1, and the pairs that keep it so."""
        allowed = self.targets != self.for_pairs(np.arange(self.size, dtype=np.int32))
        choices = np.diff(np.concatenate([[0], np.cumsum(allowed)])[np.append(self.first_pair, self.pair_total)])
        inside = np.ones(self.size, dtype=bool)
        while (lost := inside & (self.attractor(self.goals, allowed).steps < 0)).any():
            allowed &= ~self.for_pairs(lost)
            choices[lost] = 0
            kernels.retreat(*self.incoming(), allowed, choices, *self._queue(lost))
            inside = self.goals | (choices > 0)
        return inside, allowed

    def transitions(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The outcomes of some pairs, as (index into `pairs`, successor, probability)."""
        targets = self.targets[pairs]
        certain, random = np.flatnonzero(targets >= 0), np.flatnonzero(targets < 0)
        starts = self.first_outcome[~targets[random]]
        counts = self.first_outcome[~targets[random] + 1] - starts
        outcomes = ranges(starts, counts)
        return (
            np.concatenate([certain, np.repeat(random, counts)]),
            np.concatenate([targets[certain], self.store.successors[outcomes]]),
            np.concatenate([np.ones(len(certain)), self.store.probabilities[outcomes]]),
        )


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The integers of each range, end to end."""
    ends = np.cumsum(counts)
    return np.arange(ends[-1] if len(ends) else 0) + np.repeat(starts - ends + counts, counts)
