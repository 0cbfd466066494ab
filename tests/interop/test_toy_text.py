"""The bundled Taxi and FrozenLake equal Gymnasium's in every reachable state."""

from collections import defaultdict

import numpy as np
import pytest

import pod_logic as pod

gymnasium = pytest.importorskip("gymnasium")


def merged(outcomes):
    totals = defaultdict(float)
    for probability, *rest in outcomes:
        totals[tuple(rest)] += probability
    return dict(totals)


def compare(task, theirs, encode):
    """Returns the number of reachable states."""
    starts = {encode(state): probability for probability, state in task.initial_states()}
    assert starts == pytest.approx({n: p for n, p in enumerate(theirs.initial_state_distrib) if p})
    queue = [state for _, state in task.initial_states()]
    seen = set(queue)
    for state in queue:
        if task.is_terminal(state):
            continue
        actions = task.actions(state)
        assert len(actions) == theirs.action_space.n
        for number, action in enumerate(actions):
            outcomes = task.outcomes(state, action)
            ours = merged((p, encode(after), reward, task.is_terminal(after)) for p, after, reward in outcomes)
            assert ours == pytest.approx(merged(theirs.P[encode(state)][number]))
            fresh = {after for _, after, _ in outcomes} - seen
            seen |= fresh
            queue += fresh
    assert len(set(map(encode, seen))) == len(seen)
    return len(seen)


def test_taxi():
    task, theirs = pod.load("taxi-dietterich/five-by-five"), gymnasium.make("Taxi-v4").unwrapped

    def cell(state, name):
        return 5 - task.evaluate(state, f"(y {name})"), task.evaluate(state, f"(x {name})") // 2

    def encode(state):
        passenger = 4 if task.evaluate(state, "(riding rider)") else theirs.locs.index(cell(state, "rider"))
        destination = ["red", "green", "yellow", "blue"].index(task.evaluate(state, "(destination rider)"))
        return theirs.encode(*cell(state, "cab"), passenger, destination)

    # 25 cells, 4 destinations and 4 other places for the passenger, and then the 4 deliveries.
    assert compare(task, theirs, encode) == 25 * 4 * 4 + 4


@pytest.mark.parametrize("size", [4, 8])
def test_frozen_lake(size):
    task = pod.load(f"frozen-lake/lake-{size}")
    theirs = gymnasium.make("FrozenLake-v1", map_name=f"{size}x{size}", is_slippery=True).unwrapped

    def encode(state):
        row, column = size - 1 - task.evaluate(state, "(y skater)"), task.evaluate(state, "(x skater)")
        return int(np.ravel_multi_index((row, column), (size, size)))

    assert compare(task, theirs, encode) == size * size
