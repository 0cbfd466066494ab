"""Expands queued states, a batch at a time: their available actions, and each action's outcomes."""

from typing import NamedTuple

from pod_logic.engine.jit import helper, inline, kernel
from pod_logic.engine.kernels.bits import Array, as_float, lowest_bit, signed, unsigned
from pod_logic.engine.kernels.machine import LANES, Machine, derive, run
from pod_logic.engine.kernels.store import (
    DEAD_END,
    DISTRIBUTIONS,
    ENQUEUED,
    EXPANDED,
    GOAL,
    GOALS,
    OPEN,
    OUTCOMES,
    PAIRS,
    STATES,
    Store,
    Symmetry,
    intern,
    intern_distribution,
)

# Why `expand` returned. After NEEDS_..., the batch is left queued and `Scratch.report` holds the amount needed.
# After FAILED and TOO_MANY_OUTCOMES, it holds the state and the action (or -1).
DONE, PAUSED, FAILED, TOO_MANY_OUTCOMES, NEEDS_STATES, NEEDS_PAIRS, NEEDS_OUTCOMES, NEEDS_ROWS = range(8)

# Work between returns to Python, which is when Ctrl-C and progress bars get their turn.
_WORK_PER_CALL = 2**21
# Equal branches of a factor are merged when they are at most this far apart.
_MERGE_WINDOW = 64


class Actions(NamedTuple):
    """The ground actions. Segment 0 gives (error, goal, terminal)."""

    tests: Array  # [test, (word, mask, bits)]: the simple conjuncts of preconditions
    trie: Array  # in preorder, [node, (test, depth, node after the subtree, first trigger)], then a sentinel
    triggers: Array  # the actions whose simple conjuncts end at each node
    # [action + 1, (segment for the rest of the precondition or -1, first factor)]. The segment gives (error, holds).
    entries: Array
    # Independent parts of effects: [factor + 1, (segment for the weights, segment for the effect, first lottery,
    # whether it acts even if no branch is drawn)].
    # An action's first factor is certain. An effect's segment gives (error, reward, changed bits of words...).
    factors: Array
    lotteries: Array  # [lottery, (row of `choices`, branches, first weight, enclosing lottery or -1, its branch)]
    outcome_limit: int
    costs_only: bool


class Rows(NamedTuple):
    """Partial outcomes, in order of lane."""

    words: Array  # [word, row]
    lanes: Array
    probabilities: Array
    rewards: Array


class Scratch(NamedTuple):
    report: Array
    identity: Array  # 0, 1, 2, ...
    lanes: Array
    chosen_lanes: Array
    cursors: Array  # [lane]
    base_rewards: Array  # [lane]
    test_lanes: Array  # [test, (batch number, lanes where it holds)]
    trie_lanes: Array  # [depth]
    available: Array  # [action]: lanes as bits
    triggered: Array  # actions as bits
    weights: Array  # [lane, weight]
    picks: Array  # [lottery]
    shares: Array  # [lottery + 1]: the probability of the picks before it
    numbers: Array  # [row]
    movers: Array  # [(row, its number), rows that change the state]
    hashes: Array  # [2, row]


@inline
def _list_lanes(bits: int, lanes: Array) -> int:
    n = 0
    while bits:
        lanes[n] = lowest_bit(bits)
        bits &= bits - 1
        n += 1
    return n


@inline
def _output_bits(machine: Machine, segment: int, output: int, lanes: Array, n: int) -> int:
    register = machine.registers[machine.outputs[machine.segments[segment, 1] + output, 0]]
    bits = 0
    for i in range(n):
        bits |= int(register[i] != 0) << (lanes[i] & 63)
    return bits


@inline
def _trigger(actions: Actions, scratch: Scratch, columns: Array, n: int, active: int) -> None:
    """Walk the trie with all lanes at once, leaving each subtree that no lane satisfies."""
    trie = actions.trie
    scratch.report[2] += 1
    scratch.trie_lanes[0] = active
    node = 0
    while node < len(trie) - 1:
        test, depth = trie[node, 0], trie[node, 1]
        if scratch.test_lanes[test, 0] != scratch.report[2]:
            column, mask, wanted = columns[actions.tests[test, 0]], actions.tests[test, 1], actions.tests[test, 2]
            bits = 0
            for i in range(n):
                bits |= int(column[i] & mask == wanted) << i
            scratch.test_lanes[test, 0], scratch.test_lanes[test, 1] = scratch.report[2], bits
        bits = scratch.trie_lanes[depth + 1] = scratch.trie_lanes[depth] & scratch.test_lanes[test, 1]
        if bits == 0:
            node = trie[node, 2]
            continue
        for k in range(trie[node, 3], trie[node + 1, 3]):
            action = actions.triggers[k]
            scratch.available[action] = bits
            scratch.triggered[action >> 6] |= 1 << (action & 63)
        node += 1


@helper
def _apply(machine: Machine, segment: int, lanes: Array, n: int, rows: Rows, start: int) -> int:
    """Run an effect, and flip the bits that it changes in rows from `start`. Return the lanes that fail."""
    run(machine, segment, lanes, n)
    first = machine.segments[segment, 1]
    rewards = machine.registers[machine.outputs[first + 1, 0]]
    for i in range(n):
        rows.rewards[start + i] = as_float(rewards[i])
        rows.lanes[start + i] = lanes[i]
    for output in range(first + 2, machine.segments[segment + 1, 1]):
        changed, words = machine.registers[machine.outputs[output, 0]], rows.words[machine.outputs[output, 1]][start:]
        for i in range(n):
            words[i] ^= changed[i]
    return _output_bits(machine, segment, 0, lanes, n)


@inline
def _next_pick(actions: Actions, scratch: Scratch, weights: Array, base: int, level: int) -> bool:
    """Move one lottery to its next possible branch. One that is not reached, or has none, has the one pick -1."""
    row = actions.lotteries[base + level]
    pick, total, chosen = scratch.picks[level], 0.0, -1
    if pick == -1:
        return False
    if row[3] < 0 or scratch.picks[row[3]] == row[4]:
        for branch in range(row[1] - 1, -1, -1):
            total += weights[row[2] + branch]
            if branch > pick and weights[row[2] + branch] > 0:
                chosen = branch
    scratch.picks[level] = chosen
    scratch.shares[level + 1] = scratch.shares[level] * (weights[row[2] + chosen] / total if chosen >= 0 else 1.0)
    return chosen >= 0 or pick == -2


@helper
def _branches(machine: Machine, actions: Actions, scratch: Scratch, factor: int, n: int, rows: Rows) -> tuple[int, int]:
    """List the ways that a factor's lotteries can go, as changed bits. Return a status, and the count or the lane.

    The count is 0 if the factor does nothing in any lane.
    """
    segment, base = actions.factors[factor, 0], actions.factors[factor, 2]
    levels = actions.factors[factor + 1, 2] - base
    run(machine, segment, scratch.lanes, n)
    first, acts = machine.segments[segment, 1], actions.factors[factor, 3]
    for output in range(first, machine.segments[segment + 1, 1]):
        register = machine.registers[machine.outputs[output, 0]]
        for i in range(n):
            acts |= register[i]
    if not acts:
        return DONE, 0
    for output in range(machine.segments[segment + 1, 1] - first):
        register = machine.registers[machine.outputs[first + output, 0]]
        for i in range(n):
            scratch.weights[i, output] = as_float(register[i])
    count = pending = 0
    scratch.shares[0] = 1.0
    for i in range(n):
        level, begun = signed(0), count
        scratch.picks[0] = -2
        while level >= 0:
            if not _next_pick(actions, scratch, scratch.weights[i], base, level):
                level -= 1
            elif level < levels - 1:
                level += 1
                scratch.picks[level] = -2
            elif count - begun >= actions.outcome_limit:
                return TOO_MANY_OUTCOMES, scratch.lanes[i]
            elif count == len(rows.lanes):
                return NEEDS_ROWS, 0
            else:
                for each in range(levels):
                    machine.choices[actions.lotteries[base + each, 0], pending] = scratch.picks[each]
                for word in range(len(rows.words)):
                    rows.words[word, count] = 0
                scratch.chosen_lanes[pending] = scratch.lanes[i]
                rows.probabilities[count] = scratch.shares[levels]
                count += 1
                pending += 1
            if pending == LANES or (pending and level < 0 and i == n - 1):
                failed = _apply(
                    machine, actions.factors[factor, 1], scratch.chosen_lanes, pending, rows, count - pending
                )
                if failed:
                    return FAILED, lowest_bit(failed)
                pending = 0
    return DONE, count


@helper
def _merge(rows: Rows, count: int) -> int:
    kept = 0
    for row in range(count):
        other, same = kept - 1, False
        while not same and other >= max(0, kept - _MERGE_WINDOW) and rows.lanes[other] == rows.lanes[row]:
            same = rows.rewards[other] == rows.rewards[row]
            for word in range(len(rows.words)):
                same &= rows.words[word, other] == rows.words[word, row]
            if same:
                rows.probabilities[other] += rows.probabilities[row]
            other -= 1
        if not same:
            rows.lanes[kept], rows.rewards[kept] = rows.lanes[row], rows.rewards[row]
            rows.probabilities[kept] = rows.probabilities[row]
            for word in range(len(rows.words)):
                rows.words[word, kept] = rows.words[word, row]
            kept += 1
    return kept


@helper
def _multiply(rows: Rows, count: int, branches: Rows, branch_count: int, limit: int) -> tuple[int, int]:
    """Replace each row by its combinations with its lane's branches. Return a status, and the count or the lane."""
    total = low = high = in_lane = 0
    for row in range(count):
        if row == 0 or rows.lanes[row] != rows.lanes[row - 1]:
            low, in_lane = high, 0
            while high < branch_count and branches.lanes[high] == rows.lanes[row]:
                high += 1
        total += high - low
        in_lane += high - low
        if in_lane > limit:
            return TOO_MANY_OUTCOMES, rows.lanes[row]
    if total > len(rows.lanes):
        return NEEDS_ROWS, 0
    # Working from the end leaves each row unharmed until its turn.
    out = total
    for row in range(count - 1, -1, -1):
        lane, probability, reward = rows.lanes[row], rows.probabilities[row], rows.rewards[row]
        if branches.lanes[low] != lane:
            high = low
            while low > 0 and branches.lanes[low - 1] == lane:
                low -= 1
        for branch in range(high - 1, low - 1, -1):
            out -= 1
            rows.lanes[out], rows.rewards[out] = lane, reward + branches.rewards[branch]
            rows.probabilities[out] = probability * branches.probabilities[branch]
            for word in range(len(rows.words)):
                rows.words[word, out] = rows.words[word, row] ^ branches.words[word, branch]
    return DONE, total


@inline
def _outcomes(
    machine: Machine, actions: Actions, scratch: Scratch, rows: Rows, branches: Rows, action: int
) -> tuple[int, int]:
    """Fill `rows` with an action's outcomes. Return a status, and the count or the lane."""
    lanes = scratch.lanes
    n = count = _list_lanes(scratch.available[action], lanes)
    for word in range(len(rows.words)):
        for i in range(n):
            rows.words[word, i] = machine.columns[word, unsigned(lanes[i])]
    certain = actions.entries[action, 1]
    failed = _apply(machine, actions.factors[certain, 1], lanes, n, rows, signed(0))
    if failed:
        return FAILED, lowest_bit(failed)
    for i in range(n):
        scratch.base_rewards[unsigned(lanes[i])] = rows.rewards[i]
        rows.rewards[i], rows.probabilities[i] = 0.0, 1.0
    for factor in range(certain + 1, actions.entries[action + 1, 1]):
        status, found = _branches(machine, actions, scratch, factor, n, branches)
        if status != DONE:
            return status, found
        if not found:
            continue
        found = _merge(branches, found) if found > n else found
        status, count = _multiply(rows, count, branches, found, actions.outcome_limit)
        if status != DONE:
            return status, count
    for row in range(count if actions.costs_only else 0):
        if scratch.base_rewards[rows.lanes[row]] + rows.rewards[row] > 1e-12:
            return FAILED, rows.lanes[row]
    return DONE, count


@inline
def _find_movers(scratch: Scratch, rows: Rows, count: int, columns: Array, batch: Array, words: Array) -> int:
    """Copy the rows that change their state to `words`, and give their count. The rest need no look-up."""
    moved = 0
    for row in range(count):
        lane, differences = unsigned(rows.lanes[row]), 0
        for word in range(len(words)):
            words[word, unsigned(moved)] = rows.words[word, row]
            differences |= rows.words[word, row] ^ columns[word, lane]
        scratch.numbers[row], scratch.movers[0, unsigned(moved)] = batch[lane], row
        moved += differences != 0
    return moved


@inline
def _record(store: Store, scratch: Scratch, rows: Rows, count: int, action: int) -> None:
    row = 0
    while row < count:
        lane, end = unsigned(rows.lanes[row]), row + 1
        while end < count and rows.lanes[end] == rows.lanes[row]:
            end += 1
        pair, reward = unsigned(scratch.cursors[lane]), scratch.base_rewards[lane]
        scratch.cursors[lane] += 1
        store.actions[pair] = action
        if end == row + 1:
            store.targets[pair] = scratch.numbers[row]
            reward += rows.rewards[row]
        else:
            for k in range(row, end):
                at = store.counters[OUTCOMES] + k - row
                store.successors[at], store.bonuses[at] = scratch.numbers[k], rows.rewards[k]
                store.probabilities[at] = rows.probabilities[k]
            store.targets[pair] = ~intern_distribution(store, end - row)
        store.rewards[pair if len(store.rewards) > 1 else unsigned(0)] = reward
        row = end


@inline
def _find_available(machine: Machine, actions: Actions, scratch: Scratch, n: int, active: int) -> tuple[int, int]:
    """Fill `available`, and count each lane's actions in `cursors`. Return a failing lane and action, or -1."""
    for i in range(n):
        scratch.cursors[i] = 0
    for block in range(len(scratch.triggered)):
        scratch.triggered[block] = 0
    _trigger(actions, scratch, machine.columns, n, active)
    for block in range(len(scratch.triggered)):
        left = scratch.triggered[block]
        while left:
            action = block * 64 + lowest_bit(left)
            left &= left - 1
            bits, segment = scratch.available[action], actions.entries[action, 0]
            if segment >= 0:
                count = _list_lanes(bits, scratch.lanes)
                run(machine, segment, scratch.lanes, count)
                failed = _output_bits(machine, segment, 0, scratch.lanes, count)
                if failed:
                    return lowest_bit(failed), action
                bits = scratch.available[action] = _output_bits(machine, segment, 1, scratch.lanes, count)
            while bits:
                scratch.cursors[unsigned(lowest_bit(bits))] += 1
                bits &= bits - 1
    return -1, -1


@kernel
def expand(
    machine: Machine,
    actions: Actions,
    symmetry: Symmetry,
    store: Store,
    scratch: Scratch,
    rows: Rows,
    branches: Rows,
    queue_end: int,
) -> int:
    """Expand the queue, adding unexpanded successors to it until it reaches `queue_end`."""
    counters, report, columns = store.counters, scratch.report, machine.columns
    width = store.words.shape[1]
    work = 0
    while counters[EXPANDED] < counters[ENQUEUED]:
        if work > _WORK_PER_CALL:
            return PAUSED
        batch = store.order[counters[EXPANDED] :]
        n = min(LANES, counters[ENQUEUED] - counters[EXPANDED])
        work += 8 + len(machine.code) // 8
        for i in range(n):
            for word in range(width):
                columns[word, i] = store.words[batch[i], word]
        lane, action = derive(machine, width, scratch.identity, n), -1
        run(machine, signed(0), scratch.identity, n)
        failed = _output_bits(machine, signed(0), 0, scratch.identity, n)
        goals = _output_bits(machine, signed(0), 1, scratch.identity, n)
        ended = goals | _output_bits(machine, signed(0), 2, scratch.identity, n)
        if lane < 0 and failed:
            lane = lowest_bit(failed)
        if lane < 0:
            lane, action = _find_available(machine, actions, scratch, n, ~ended)
        if lane >= 0:
            report[0], report[1] = batch[lane], action
            return FAILED
        pairs = counters[PAIRS]
        for i in range(n):
            store.first_pair[batch[i]], store.pair_count[batch[i]] = pairs, scratch.cursors[i]
            pairs += scratch.cursors[i]
            scratch.cursors[i] = store.first_pair[batch[i]]
        if pairs > len(store.actions):
            report[0] = pairs
            return NEEDS_PAIRS

        for block in range(len(scratch.triggered)):
            left = scratch.triggered[block]
            while left:
                action = block * 64 + lowest_bit(left)
                left &= left - 1
                status, count = _outcomes(machine, actions, scratch, rows, branches, action)
                if status != DONE:
                    report[0], report[1] = batch[count], action
                    return status
                if counters[STATES] + count > len(store.words):
                    report[0] = counters[STATES] + count
                    return NEEDS_STATES
                room = min(
                    len(store.successors) - counters[OUTCOMES], len(store.first_outcome) - counters[DISTRIBUTIONS] - 1
                )
                if count > room:
                    report[0] = count
                    return NEEDS_OUTCOMES
                moved = _find_movers(scratch, rows, count, columns, batch, branches.words)
                intern(store, symmetry, branches.words, moved, scratch.movers[1], scratch.hashes, queue_end)
                for k in range(moved):
                    scratch.numbers[scratch.movers[0, k]] = scratch.movers[1, k]
                _record(store, scratch, rows, count, action)
                work += count + 1

        for i in range(n):
            is_goal = (goals >> i) & 1
            store.status[batch[i]] = GOAL if is_goal else OPEN if store.pair_count[batch[i]] else DEAD_END
            counters[GOALS] += is_goal
        counters[PAIRS] = pairs
        counters[EXPANDED] += n
    return DONE
