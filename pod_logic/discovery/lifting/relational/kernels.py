"""Kernels that apply a clause to every state of a source at once, and follow the resulting policy."""

from typing import NamedTuple

from pod_logic.engine.jit import kernel
from pod_logic.engine.kernels.bits import Array

# A choice is a pair's offset within its state. A list of clauses adds the clause's position above these bits.
CHOICE_BITS = 20
UNDECIDED = 1 << 30
_MOST_SWEEPS = 200
# A tiny problem can afford the many sweeps that rare outcomes need.
_FREE_UPDATES = 200_000
_SETTLED = 1e-6


class Facts(NamedTuple):
    """Every ground feature of a source. Each feature has a sorted range of `keys`."""

    radix: int
    keys: Array
    rows: Array  # for each key, a row of `truth`, whose row 0 is always true
    actions: Array  # for each key, an action's number or -1
    truth: Array  # [row, word]: a bit for each state
    members: Array  # the values of each type, end to end


class Moves(NamedTuple):
    """The transitions of a source, as in its state store."""

    first_pair: Array
    actions: Array
    targets: Array
    costs: Array
    first_outcome: Array
    successors: Array
    probabilities: Array


@kernel
def match(
    facts: Facts, moves: Moves, levels: Array, literals: Array, values: Array, masks: Array, limit: int, out: Array
) -> int:
    """Write the choice of the first binding in each state of `masks[0]`. Return the work done, or -1 past `limit`.

    Level d binds `values[d]` to each of `members[levels[d, 0]:levels[d, 1]]`, and tests the literals from
    `levels[d, 2]` to `levels[d, 3]`; `levels[d, 4]` is its cursor. A literal holds its range of keys, whether it is
    positive, its arity, and the index in `values` of each argument. `values` is left at the binding that decided last.
    """
    words, last = masks.shape[1], len(levels) - 1
    depth, work, action = 0, 0, -1
    levels[0, 4] = levels[0, 0]
    while depth >= 0:
        if levels[depth, 4] == levels[depth, 1]:
            depth -= 1
            continue
        values[depth] = facts.members[levels[depth, 4]]
        levels[depth, 4] += 1
        work += 32
        if work > limit:
            return -1
        source, alive = depth, 1
        for literal in range(levels[depth, 2], levels[depth, 3]):
            key = 0
            for column in range(literals[literal, 3]):
                key = key * facts.radix + values[literals[literal, 4 + column]]
            low, high = literals[literal, 0], literals[literal, 1]
            while low < high:
                middle = (low + high) >> 1
                if facts.keys[middle] < key:
                    low = middle + 1
                else:
                    high = middle
            is_listed = low < literals[literal, 1] and facts.keys[low] == key
            if is_listed and facts.actions[low] >= 0:
                action = facts.actions[low]
            if not is_listed or facts.rows[low] == 0:
                alive = int(is_listed == (literals[literal, 2] == 1))
            else:
                flip, row, alive = literals[literal, 2] - 1, facts.rows[low], 0
                for word in range(words):
                    bits = masks[source, word] & masks[0, word] & (facts.truth[row, word] ^ flip)
                    masks[depth + 1, word] = bits
                    alive |= bits
                source = depth + 1
                work += words
            if alive == 0:
                break
        if alive == 0:
            continue
        if source == depth:
            alive = 0
            for word in range(words):
                masks[depth + 1, word] = masks[depth, word] & masks[0, word]
                alive |= masks[depth + 1, word]
            work += words
        if alive != 0 and depth < last:
            depth += 1
            levels[depth, 4] = levels[depth, 0]
        elif alive != 0:
            undecided = 0
            for word in range(words):
                bits = masks[depth + 1, word]
                masks[0, word] &= ~bits
                undecided |= masks[0, word]
                for bit in range(64 if bits != 0 else 0):
                    if (bits >> bit) & 1:
                        state, offset = 64 * word + bit, 0
                        while moves.actions[moves.first_pair[state] + offset] != action:
                            offset += 1
                        out[state] = offset
                        work += 16
            if undecided == 0:
                break
    return work


@kernel
def follow(moves: Moves, choices: Array, pending: Array, is_known: Array, success: Array, costs: Array) -> int:
    """For each `pending` state, the chance that the choices reach the goal, and the cost weighted by that chance.

    Sweeps go in the order given, and drop each state once its successors are known. Return the work done.
    """
    count, work = len(pending), 0
    while work < _MOST_SWEEPS * len(pending) + _FREE_UPDATES:
        kept, change = 0, 0.0
        for index in range(count):
            state = pending[index]
            chance, cost, known = 0.0, 0.0, True
            if choices[state] < UNDECIDED:
                pair = moves.first_pair[state] + (choices[state] & ((1 << CHOICE_BITS) - 1))
                target = moves.targets[pair]
                if target >= 0:
                    chance, cost, known = success[target], costs[target], is_known[target]
                else:
                    for outcome in range(moves.first_outcome[~target], moves.first_outcome[~target + 1]):
                        after, probability = moves.successors[outcome], moves.probabilities[outcome]
                        chance += probability * success[after]
                        cost += probability * costs[after]
                        known = known and is_known[after]
                cost += chance * moves.costs[pair]
            change = max(change, chance - success[state])
            success[state], costs[state], is_known[state] = chance, cost, known
            if not known:
                pending[kept] = state
                kept += 1
        work += count
        count = kept
        if change < _SETTLED:
            break
    return work
