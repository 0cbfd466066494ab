"""Sweeps over a fully explored store. A policy gives each state's pair, or -1."""

from typing import NamedTuple

from pod_logic.engine.jit import inline, kernel
from pod_logic.engine.kernels.bits import Array, unsigned
from pod_logic.engine.kernels.store import Store

# A switch of action must gain this much of the value, so that rounding cannot close a loop.
_GAIN = 1e-12


@inline
def _outcome_range(store: Store, pair: int) -> tuple[int, int]:
    target = store.targets[pair]
    return (-1, 0) if target >= 0 else (store.first_outcome[~target], store.first_outcome[~target + 1])


@inline
def _successor(store: Store, pair: int, outcome: int) -> int:
    return store.targets[pair] if outcome < 0 else store.successors[outcome]


@kernel
def scatter_edges(store: Store, cursors: Array, sources: Array, pairs: Array) -> None:
    """Step `cursors` for each edge's target, leaving out loops. If `sources` is not empty, file the edge there."""
    for state in range(len(cursors)):
        for pair in range(store.first_pair[state], store.first_pair[state] + store.pair_count[state]):
            first, end = _outcome_range(store, pair)
            for outcome in range(first, end):
                target = _successor(store, pair, outcome)
                if target != state:
                    if len(sources):
                        sources[cursors[target]] = state
                    if len(pairs):
                        pairs[cursors[target]] = pair
                    cursors[target] += 1


@kernel
def attract(
    starts: Array, sources: Array, pairs: Array, allowed: Array, steps: Array, policy: Array, queue: Array, count: int
) -> int:
    """Search backwards from `queue[:count]` along allowed pairs (all, if there is no mask). Return the new count."""
    head = 0
    while head < count:
        state = queue[head]
        head += 1
        for edge in range(starts[state], starts[state + 1]):
            source = sources[edge]
            if steps[source] < 0 and (len(allowed) == 0 or allowed[pairs[edge]]):
                steps[source] = steps[state] + 1
                if len(allowed):
                    policy[source] = pairs[edge]
                queue[count] = source
                count += 1
    return count


@kernel
def retreat(
    starts: Array, sources: Array, pairs: Array, allowed: Array, choices: Array, queue: Array, count: int
) -> None:
    """Forbid the pairs that may enter `queue[:count]`, and then those that may enter a state left with no choice."""
    head = 0
    while head < count:
        state = queue[head]
        head += 1
        for edge in range(starts[state], starts[state + 1]):
            if allowed[pairs[edge]]:
                allowed[pairs[edge]] = False
                choices[sources[edge]] -= 1
                if choices[sources[edge]] == 0:
                    queue[count] = sources[edge]
                    count += 1


@inline
def _share(store: Store, values: Array, expected: Array, number: int) -> None:
    total = 0.0
    for outcome in range(unsigned(store.first_outcome[number]), unsigned(store.first_outcome[number + 1])):
        total += store.probabilities[outcome] * values[unsigned(store.successors[outcome])]
    expected[number] = total


@inline
def _mean(target: int, values: Array, expected: Array) -> float:
    return values[unsigned(target)] if target >= 0 else expected[unsigned(~target)]


@kernel
def expect(store: Store, values: Array, expected: Array, out: Array) -> None:
    """The mean value of each pair's successors. A shared distribution is summed once, into `expected`."""
    for number in range(len(expected)):
        _share(store, values, expected, number)
    for pair in range(len(out)):
        out[pair] = _mean(store.targets[pair], values, expected)


@kernel
def maximise(first_pair: Array, pair_count: Array, scores: Array, best: Array, policy: Array) -> None:
    """Each state's highest score, and the first pair that has it. Both are left alone if every score is -inf."""
    for state in range(len(best)):
        top, choice = -1e308, -1
        for pair in range(first_pair[state], first_pair[state] + pair_count[state]):
            if scores[pair] > top:
                top, choice = scores[pair], pair
        if choice >= 0:
            best[state], policy[state] = top, choice


@kernel
def back_up(
    store: Store, rewards: Array, discount: float, values: Array, expected: Array, best: Array, policy: Array
) -> None:
    """One Bellman backup of a task in which every state has a pair."""
    for number in range(len(expected)):
        _share(store, values, expected, number)
    for state in range(len(values)):
        top, choice = -1e308, -1
        for pair in range(store.first_pair[state], store.first_pair[state] + store.pair_count[state]):
            score = rewards[unsigned(pair)] + discount * _mean(store.targets[unsigned(pair)], values, expected)
            choice = pair if score > top else choice
            top = max(top, score)
        best[state], policy[state] = top, choice


@kernel
def follow(
    store: Store,
    targets: Array,
    rewards: Array,
    discount: float,
    values: Array,
    expected: Array,
    spare: Array,
    used: Array,
    sweeps: int,
) -> None:
    """Back up one action for each state, given its target and reward. `used` lists the distributions among those."""
    for _ in range(sweeps):
        for number in used:
            _share(store, values, expected, number)
        for state in range(len(values)):
            spare[state] = rewards[state] + discount * _mean(targets[state], values, expected)
        for state in range(len(values)):
            values[state] = spare[state]


@inline
def _leaving(store: Store, state: int, pair: int, discount: float, values: Array) -> tuple[float, float]:
    """The discounted value from successors other than the state itself, and the chance of leaving or stopping.

    Dividing by that chance solves the state's own loop at once, however slowly it would converge.
    """
    total, chance = 0.0, 0.0
    first, end = _outcome_range(store, pair)
    for outcome in range(first, end):
        target = _successor(store, pair, outcome)
        if target != state:
            probability = 1.0 if outcome < 0 else store.probabilities[outcome]
            total += probability * values[target]
            chance += probability
    return discount * total, 1 - discount + discount * chance


@kernel
def evaluate(
    store: Store, order: Array, policy: Array, rewards: Array, discount: float, values: Array, staying: Array
) -> None:
    """One Gauss-Seidel sweep of a policy. `staying` shrinks as the error in `values` does."""
    for state in order:
        total, chance = _leaving(store, state, policy[state], discount, values)
        values[state] = (rewards[policy[state]] + total) / chance
        staying[state] = _leaving(store, state, policy[state], discount, staying)[0] / chance


@kernel
def improve(
    store: Store, order: Array, allowed: Array, rewards: Array, discount: float, values: Array, policy: Array
) -> int:
    """One Gauss-Seidel sweep over allowed pairs. Return how many states switched to a clearly better one."""
    switches = 0
    for state in order:
        best, current, choice = -1e308, -1e308, -1
        for pair in range(store.first_pair[state], store.first_pair[state] + store.pair_count[state]):
            if allowed[pair]:
                total, chance = _leaving(store, state, pair, discount, values)
                if chance > 0:
                    value = (rewards[pair] + total) / chance
                    current = value if pair == policy[state] else current
                    if value > best:
                        best, choice = value, pair
        if best - current > _GAIN * abs(best):
            current, policy[state] = best, choice
            switches += 1
        values[state] = current
    return switches


class Sparse(NamedTuple):
    starts: Array
    columns: Array
    entries: Array


@kernel
def eliminate(moves: Sparse, lower: Sparse, upper: Sparse, earned: Array, exits: Array, work: Array, row: int) -> int:
    """Rewrite rows from `row` on so that each moves only to later ones, for a time slice. Return the next row.

    After the last row, substitute back, which leaves the values in `earned`.
    """
    effort = 0
    while row < len(earned) and effort < 2**27:
        for k in range(moves.starts[row], moves.starts[row + 1]):
            work[moves.columns[k]] += moves.entries[k]
        for earlier in lower.columns[lower.starts[row] : lower.starts[row + 1]]:
            share, work[earlier] = work[earlier], 0.0
            earned[row] += share * earned[earlier]
            exits[row] += share * exits[earlier]
            for k in range(unsigned(upper.starts[earlier]), unsigned(upper.starts[earlier + 1])):
                work[unsigned(upper.columns[k])] += share * upper.entries[k]
            effort += upper.starts[earlier + 1] - upper.starts[earlier]
        leaving, work[row] = exits[row], 0.0
        for k in range(upper.starts[row], upper.starts[row + 1]):
            leaving += work[upper.columns[k]]
        for k in range(upper.starts[row], upper.starts[row + 1]):
            upper.entries[k], work[upper.columns[k]] = work[upper.columns[k]] / leaving, 0.0
        earned[row] /= leaving
        exits[row] /= leaving
        row += 1
    for state in range(row - 1 if row == len(earned) else -1, -1, -1):
        for k in range(upper.starts[state], upper.starts[state + 1]):
            earned[state] += upper.entries[k] * earned[upper.columns[k]]
    return row
