"""Policy iteration: maximises expected total reward, which covers goal probability, cost and discounted return."""

from typing import Any, NamedTuple

import numpy as np

from pod_logic.progress import track
from pod_logic.solving import kernels
from pod_logic.solving.graph import Graph

_IMPROVING_SWEEPS = 30
_ROUNDS = 2000
_ACCURACY = 1e-14
# Past this many sweeps a sparse factorisation is cheaper, unless the system is large enough to fill in badly.
_EVALUATION_SWEEPS = 400
_LARGE_SYSTEM, _LARGE_SYSTEM_SWEEPS = 200_000, 5000
_SPAN_ROUNDS, _SPAN_SWEEPS = 200, 16


class Values(NamedTuple):
    values: np.ndarray
    converged: bool


def optimise(
    graph: Graph, rewards: np.ndarray, discount: float, values: np.ndarray, free: np.ndarray, allowed: np.ndarray
) -> Values:
    """The best values of the `free` states using allowed pairs. The others keep their entries in `values`.

    Without a discount, each free state must be able to reach one that is not. Starting from a policy that does, and
    switching only for a strict gain, never closes a loop, even a free one.
    """
    values = values.astype(float)
    policy = np.full(graph.size, -1, dtype=np.int32)
    if discount == 1:
        _make_proper(graph, policy, free, allowed)
    else:
        _improve(graph, _sweep_order(graph, free, allowed), allowed, rewards, discount, values, policy)
    sweeping = True
    with track("Solving") as advance:
        for done in range(_ROUNDS):
            order = _sweep_order(graph, free, _mask(graph, policy))
            # Once sweeps have proved too slow for one policy, they would be for the next.
            sweeping = sweeping and _evaluate(graph, order, policy, rewards, discount, values)
            if not sweeping:
                from pod_logic.solving.elimination import eliminate

                eliminate(graph, order, policy[order], rewards, discount, values)
            if not np.isfinite(values).all():
                break
            if not _improve(graph, order, allowed, rewards, discount, values, policy):
                return Values(values, True)
            advance(done)
    return Values(values, False)


def _improve(graph: Graph, *arguments: Any) -> bool:
    """Sweep while states keep switching action. Return whether any did."""
    for sweep in range(_IMPROVING_SWEEPS):
        if not kernels.improve(graph.store, *arguments):
            return sweep > 0
    return True


def _make_proper(graph: Graph, policy: np.ndarray, free: np.ndarray, allowed: np.ndarray) -> None:
    """Change the pairs of the states that would never leave `free`: to what nears the ends most, or else at all."""
    for by_distance in (True, False):
        looping = graph.attractor(~free, _mask(graph, policy)).steps < 0
        if not looping.any():
            return
        attractor = graph.attractor(~looping, allowed)
        if by_distance:
            policy[looping] = graph.maximise(np.where(allowed, -graph.expect(attractor.steps), -np.inf))[1][looping]
        else:
            policy[looping] = attractor.policy[looping]


def _mask(graph: Graph, policy: np.ndarray) -> np.ndarray:
    mask = np.zeros(graph.pair_total, dtype=bool)
    mask[policy[policy >= 0]] = True
    return mask


def _sweep_order(graph: Graph, free: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The free states, successors before predecessors as far as possible."""
    if free.all():
        return np.arange(graph.size, dtype=np.int32)[::-1].copy()
    attractor = graph.attractor(~free, allowed)
    return np.concatenate([attractor.order, np.flatnonzero(attractor.steps < 0)[::-1]], dtype=np.int32)


def _evaluate(
    graph: Graph, order: np.ndarray, policy: np.ndarray, rewards: np.ndarray, discount: float, values: np.ndarray
) -> bool:
    """Sweep `values` towards the policy's. Return whether a bound on the error, not just a small change, was met."""
    before = values[order]
    staying = np.zeros(graph.size)
    staying[order] = 1
    for sweep in range(_LARGE_SYSTEM_SWEEPS if len(order) > _LARGE_SYSTEM else _EVALUATION_SWEEPS):
        kernels.evaluate(graph.store, order, policy, rewards, discount, values, staying)
        if (sweep < 2 or sweep % 8 == 0) and (most := staying.max()) < 0.5:
            now = values[order]
            first_error = np.abs(now - before).max(initial=0) / (1 - most)
            if (staying[order] * first_error <= _ACCURACY * np.abs(now) + 1e-40).all():
                return True
    return False


def discounted(graph: Graph, rewards: np.ndarray, discount: float, dead_end: float, tolerance: float = 1e-11) -> Values:
    """The best discounted return of each state, where a goal is worth 0 and a dead end `dead_end`."""
    free = graph.pair_count > 0
    values = np.where(graph.dead_ends, dead_end, 0.0)
    if free.all():
        values, converged = _by_span(graph, rewards, discount, tolerance)
        if converged:
            return Values(values, True)
    elif dead_end < 0:
        values[free] = dead_end
    return optimise(graph, rewards, discount, values, free, np.ones(graph.pair_total, dtype=bool))


def _by_span(graph: Graph, rewards: np.ndarray, discount: float, tolerance: float) -> Values:
    """Modified policy iteration with MacQueen's bounds, which tighten as fast as a never-ending task mixes."""
    values, expected = np.zeros(graph.size), np.empty(len(graph.first_outcome) - 1)
    best, policy = np.empty(graph.size), np.empty(graph.size, dtype=np.int32)
    horizon = discount / (1 - discount)
    for _ in range(_SPAN_ROUNDS):
        kernels.back_up(graph.store, rewards, discount, values, expected, best, policy)
        change = best - values
        low, high = change.min(), change.max()
        values = best + horizon * (low + high) / 2
        if horizon * (high - low) / 2 <= tolerance * np.abs(values).min():
            return Values(values, True)
        targets = graph.targets[policy]
        used = np.flatnonzero(np.bincount(~targets[targets < 0]))
        kernels.follow(graph.store, targets, rewards[policy], discount, values, expected, best, used, _SPAN_SWEEPS)
    return Values(values, False)
