"""How much value some source tasks lose when they are made to take other actions than their best."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pod_logic.discovery.pooling import aligned, first_agreeing, pooled, q_values_of, regrets, with_every_action
from pod_logic.engine.space import StateSpace
from pod_logic.errors import PodLogicError
from pod_logic.policies.policy import Policy, QValues, starts_of
from pod_logic.solving.discounting import Discounting
from pod_logic.solving.graph import Graph

# Losses are followed until the discount falls to this, or for this many steps.
_NEGLIGIBLE, _MAX_HORIZON = 1e-3, 200


class _Dynamics(NamedTuple):
    # For each Q-value, its row of `successors`. Many share one.
    outcomes: np.ndarray
    # Discounted probabilities of the policy's rows, as a sparse array.
    successors: Any
    discount: float


def _dynamics(source: Policy, q: QValues) -> _Dynamics:
    from scipy.sparse import csr_array

    graph = Graph(StateSpace(source.task))
    states = np.flatnonzero(graph.pair_count)
    everywhere = Policy.from_space(graph.space, states, graph.first_pair[states], np.zeros(graph.pair_total))
    assert everywhere.q
    pairs = first_agreeing(with_every_action(source, q), with_every_action(everywhere, everywhere.q))
    if (pairs == graph.pair_total).any():
        raise PodLogicError(f"the policy of {source.task.name} has rows for states that its task cannot reach")
    rows = np.full(graph.size, -1)
    rows[graph.for_pairs(np.arange(graph.size))[pairs[q.starts[:-1]]]] = np.arange(len(source))
    _, first, outcomes = np.unique(graph.targets[pairs], return_index=True, return_inverse=True)
    origins, after, probabilities = graph.transitions(pairs[first])
    known, discount = rows[after] >= 0, Discounting.of(graph.space).discount
    places = origins[known].astype(np.int32), rows[after[known]].astype(np.int32)
    return _Dynamics(
        outcomes, csr_array((discount * probabilities[known], places), (len(first), len(source))), discount
    )


class Losses:
    """A *visit* is one state of one source, and an *entry* is one action in a visit. Both are numbered across sources.

    A policy's loss at a visit is the discounted sum of the regrets to come, so it needs no rewards.
    """

    def __init__(self, sources: Sequence[Policy], method: str) -> None:
        from scipy.sparse import block_diag

        tables = aligned(sources, method)
        values = [q_values_of(table, method) for table in tables]
        self.pairs, self.pair_states, rows = pooled([with_every_action(t, q) for t, q in zip(tables, values)])
        self._first_pairs = starts_of(np.bincount(self.pair_states))[:-1]
        self._entry_pairs, self._regrets = np.concatenate(rows), np.concatenate([regrets(q) for q in values])
        self._widths = np.concatenate([np.diff(q.starts) for q in values])
        self._first_entries = starts_of(self._widths)[:-1]
        # For each visit.
        self.sources = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        self.states = self.pair_states[self._entry_pairs[self._first_entries]]
        self.best_entries = _first_least(self._regrets, self._first_entries)
        self._worst_entries = _first_least(-self._regrets, self._first_entries)
        # Actions on identical objects are one pair, which must count once.
        visits = np.repeat(np.arange(len(self.states)), self._widths)
        self._keys, self._distinct = np.unique(visits * len(self.pairs) + self._entry_pairs, return_index=True)

        dynamics = [_dynamics(source, q_values_of(source, method)) for source in sources]
        offsets = starts_of(np.array([each.successors.shape[0] for each in dynamics]))
        self._outcomes = np.concatenate([each.outcomes + offset for each, offset in zip(dynamics, offsets)])
        self._successors = block_diag([each.successors for each in dynamics], format="csr")
        discount = max(_NEGLIGIBLE, *(each.discount for each in dynamics))
        self._horizon = min(_MAX_HORIZON, math.ceil(math.log(_NEGLIGIBLE) / math.log(discount)))

    def entries(self, choices: np.ndarray) -> np.ndarray:
        """Each visit's entry for its state's chosen pair. An action that the source lacks counts as its worst."""
        keys = np.arange(len(self.states)) * len(self.pairs) + choices[self.states]
        found = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[found] == keys, self._distinct[found], self._worst_entries)

    def _mixture(self, entries: np.ndarray, shares: np.ndarray) -> Any:
        """From each visit to the rows of `_successors`."""
        from scipy.sparse import csr_array

        taken = shares > 0
        places = np.nonzero(taken)[1], self._outcomes[entries[taken]]
        return csr_array((shares[taken], places), (len(self.states), self._successors.shape[0]))

    def _summed(self, term: np.ndarray, first: Any, second: Any) -> np.ndarray:
        total = term.copy()
        for _ in range(self._horizon):
            if not (term := second @ (first @ term)).any():
                break
            total += term
        return total

    def of_policy(self, entries: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Each visit's loss under the policy that takes `entries[n, visit]` with probability `shares[n, visit]`."""
        immediate = (shares * self._regrets[entries]).sum(axis=0)
        return self._summed(immediate, self._successors, self._mixture(entries, shares))

    def occupancy(self, entries: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """How often that policy makes each visit, discounted, when it starts once from each."""
        return self._summed(np.ones(len(self.states)), self._mixture(entries, shares).T, self._successors.T)

    def of_entries(self, losses: np.ndarray) -> np.ndarray:
        """Each entry's loss, if `losses` follow it."""
        return self._regrets + (self._successors @ losses)[self._outcomes]

    def best_pairs(self, entry_losses: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each state's first pair of least loss, when visits count by `weights`."""
        excess = entry_losses - np.repeat(entry_losses[self._worst_entries], self._widths)
        weighted = (excess * np.repeat(weights, self._widths))[self._distinct]
        return _first_least(
            np.bincount(self._entry_pairs[self._distinct], weighted, len(self.pairs)), self._first_pairs
        )


def _first_least(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    least = np.repeat(np.minimum.reduceat(values, starts), np.diff(starts, append=len(values)))
    return np.minimum.reduceat(np.where(values <= least, np.arange(len(values)), len(values)), starts)
