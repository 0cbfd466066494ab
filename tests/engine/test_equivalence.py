"""The compiled engine and the interpreter agree on random domains, down to which states are errors."""

from collections import defaultdict

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from random_domains import RandomDomain

import pod_logic as pod
from pod_logic.engine.kernels.store import GOAL
from pod_logic.engine.space import StateSpace

STATES = 12


def tally(task, outcomes):
    """Each merged successor's probability, and the first two moments of the reward."""
    totals = defaultdict(float)
    for probability, after, reward in outcomes:
        totals[task.canonical(after)] += probability
        totals["reward"] += probability * reward
        totals["squared"] += probability * reward**2
    return dict(totals)


def compiled_outcomes(space, pair):
    store, target = space.store, space.store.targets[pair]
    if target >= 0:
        return [(1.0, space.state(target), space.rewards[pair])]
    entries = range(store.first_outcome[~target], store.first_outcome[~target + 1])
    return [
        (store.probabilities[k], space.state(store.successors[k]), space.rewards[pair] + store.bonuses[k])
        for k in entries
    ]


def check_equivalent(text):
    task = pod.loads(text)
    queue, sound, broken = [task.initial_states()[0][1]], {}, []
    seen = {task.canonical(queue[0])}
    for state in queue:
        try:
            sound[state] = {action: task.outcomes(state, action) for action in task.actions(state)}
        except pod.ModelError:
            broken.append(state)
        for _, after, _ in (outcome for outcomes in sound.get(state, {}).values() for outcome in outcomes):
            if len(queue) < STATES and task.canonical(after) not in seen:
                seen.add(task.canonical(after))
                queue.append(after)

    for state in broken:
        space = StateSpace(task)
        with pytest.raises(pod.ModelError):
            space.expand(space.numbers([state]))
    space = StateSpace(task)
    numbers = space.numbers(sound)
    space.expand(numbers)
    assert len({task.canonical(space.state(n)) for n in range(min(len(space), 200))}) == min(len(space), 200)
    for number, (state, expected) in zip(numbers, sound.items()):
        store = space.store
        pairs = range(store.first_pair[number], store.first_pair[number] + store.pair_count[number])
        assert space.state(number) == state
        assert (store.status[number] == GOAL) == task.is_goal(state)
        assert [space.program.actions[store.actions[pair]] for pair in pairs] == list(expected)
        for pair, outcomes in zip(pairs, expected.values()):
            assert tally(task, compiled_outcomes(space, pair)) == pytest.approx(tally(task, outcomes))
    return len(sound), len(broken)


@settings(max_examples=250)
@given(st.randoms(use_true_random=True))
def test_the_two_evaluators_agree(rng):
    try:
        checked = check_equivalent(RandomDomain(rng).text())
    except pod.LimitError:
        reject()
    assert sum(checked) > 0
