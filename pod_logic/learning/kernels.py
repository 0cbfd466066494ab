"""The learner's inner loop. It returns whenever it needs Python, and goes on from where it was."""

from typing import NamedTuple

from pod_logic.engine.jit import inline, kernel
from pod_logic.engine.kernels.bits import Array, larger, signed, uniform, unsigned
from pod_logic.engine.kernels.store import DEAD_END, GOAL, NEW, OPEN, Store, sample_outcome

DONE, PAUSED, NEEDS_STATE, NEEDS_EPISODES = range(4)
# `Run.counts`. STATE is -1 between episodes, and OPTION is -1 when none is running.
STATE, OPTION, STEP, TOTAL_STEPS, EPISODES, WANTED, TRACED, MARKS, VISITED = range(9)
# `Run.sums`: the episode's reward and discounted return, the discount reached, and the reward of all episodes.
REWARD, RETURN, WEIGHT, TOTAL_REWARD = range(4)

# The value of an option where it is undefined. It is finite, so that updating it at a rate of 0 needs no branch.
UNDEFINED = -1e300
# What `Tables.flags` holds for a state, as bits.
IS_VISITED, HAS_OPTIONS = 1, 2

_STEPS_PER_CALL = 2**20


class Rates(NamedTuple):
    alpha: float
    gamma: float
    epsilon: float
    beta: float
    # Values are held plus shift / (1 - gamma), so that those of long paths differ near 0, where floats are dense.
    shift: float
    highest_reward: float
    goal_reward: float
    goal_value: float
    dead_end_value: float
    # What each step of the rest of an episode costs after a dead end, in a goal task. Otherwise negative.
    dead_end_cost: float
    task_discount: float
    episodes: int
    steps: int
    max_steps: int
    steps_per_mark: int
    macro: bool
    options_win_ties: bool


class Tables(NamedTuple):
    q: Array  # [pair]
    advice: Array  # [pair, option]
    option_q: Array  # [state, option]
    values: Array  # [state]: the highest Q-value, or the value of ending there
    flags: Array  # [state]


class Run(NamedTuple):
    counts: Array
    sums: Array
    rng: Array
    start_states: Array
    start_bounds: Array  # cumulative probabilities
    episodes: Array  # [episode, (steps, reward, discounted return, reached the goal)]
    marks: Array  # the total reward after every `steps_per_mark` steps
    trace: Array  # the running option's [step, (state, reward)], for macro Q-learning


@inline
def _revalue(store: Store, tables: Tables, state: int) -> None:
    first, best = unsigned(store.first_pair[state]), UNDEFINED
    for pair in range(first, first + unsigned(store.pair_count[state])):
        best = larger(best, tables.q[pair])
    if tables.flags[state] & HAS_OPTIONS:
        for option in range(unsigned(tables.option_q.shape[1])):
            best = larger(best, tables.option_q[state, option])
    tables.values[state] = best


@inline
def _choose(store: Store, tables: Tables, rates: Rates, rng: Array, state: int) -> int:
    """A pair, or ~option."""
    exploring = uniform(rng) < rates.epsilon
    floor = UNDEFINED / 2 if exploring else tables.values[state]
    first, options, actions, last = unsigned(store.first_pair[state]), 0, 0, unsigned(0)
    pairs = range(first, first + unsigned(store.pair_count[state]))
    candidates = range(unsigned(tables.option_q.shape[1] if tables.flags[state] & HAS_OPTIONS else 0))
    for option in candidates:
        options += tables.option_q[state, option] >= floor
    if exploring or options == 0 or not rates.options_win_ties:
        for pair in pairs:
            actions += tables.q[pair] >= floor
            last = pair if tables.q[pair] >= floor else last
    pick = int(uniform(rng) * (options + actions))
    if pick < options:
        for option in candidates:
            pick -= tables.option_q[state, option] >= floor
            if pick < 0:
                return ~signed(option)
    elif actions > 1:
        for pair in pairs:
            pick -= tables.q[pair] >= floor
            if pick < options:
                return signed(pair)
    return signed(last)


@inline
def _follow(store: Store, tables: Tables, state: int, option: int, point: float) -> int:
    chosen = first = unsigned(store.first_pair[state])
    for pair in range(first, first + unsigned(store.pair_count[state])):
        if tables.advice[pair, option] > 0:
            chosen = pair
            point -= tables.advice[pair, option]
            if point < 0:
                break
    return chosen


@inline
def _update_options(
    tables: Tables, rates: Rates, state: int, pair: int, after: int, reward: float, value: float
) -> None:
    """Intra-option learning: each option moves as far as it was likely to take this action."""
    q = tables.option_q
    for option in range(unsigned(q.shape[1])):
        going_on = q[after, option] if q[after, option] > UNDEFINED else value
        target = reward + rates.gamma * (going_on + rates.beta * (value - going_on))
        q[state, option] += rates.alpha * tables.advice[pair, option] * (target - q[state, option])


@inline
def _update_trace(store: Store, tables: Tables, rates: Rates, run: Run, option: int, value: float) -> None:
    """Macro Q-learning: when an option ends, each state that it passed learns the return from there."""
    for step in range(run.counts[TRACED] - 1, -1, -1):
        value = run.trace[step, 1] + rates.gamma * value
        state = unsigned(run.trace[step, 0])
        tables.option_q[state, option] += rates.alpha * (value - tables.option_q[state, option])
        _revalue(store, tables, state)
    run.counts[TRACED] = 0


@inline
def _draw_start(run: Run) -> int:
    point, low, high = uniform(run.rng), 0, len(run.start_states) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if run.start_bounds[middle] <= point else (low, middle)
    return run.start_states[low]


@inline
def _end_episode(store: Store, rates: Rates, run: Run, state: int) -> None:
    counts, sums = run.counts, run.sums
    unused = rates.max_steps - counts[STEP] if store.status[state] == DEAD_END and rates.dead_end_cost >= 0 else 0
    record, penalty = run.episodes[counts[EPISODES]], unused * rates.dead_end_cost
    record[0], record[1], record[2] = counts[STEP] + unused, sums[REWARD] - penalty, sums[RETURN] - penalty
    record[3] = store.status[state] == GOAL
    sums[TOTAL_REWARD] -= penalty
    counts[STATE] = -1
    counts[EPISODES] += 1


@inline
def _walk(store: Store, tables: Tables, rates: Rates, run: Run, most: int) -> int:
    """Take steps of one episode, up to `most`. Return how many; WANTED is a state if it must first be expanded."""
    counts, sums, rng = run.counts, run.sums, run.rng
    state, option, left = unsigned(counts[STATE]), counts[OPTION], rates.max_steps - counts[STEP]
    steps, total, discounted, weight = 0, 0.0, 0.0, sums[WEIGHT]
    while steps < most and store.status[state] == OPEN:
        before = rng[0]
        choice = ~option if option >= 0 else _choose(store, tables, rates, rng, state)
        pair = _follow(store, tables, state, unsigned(~choice), uniform(rng)) if choice < 0 else unsigned(choice)
        successor, earned = sample_outcome(store, pair, uniform(rng))
        after = unsigned(successor)
        if store.status[after] == NEW:
            # The step is taken again, with the same random numbers, once its successor has been expanded.
            rng[0], counts[WANTED] = before, after
            break
        earned += rates.goal_reward if store.status[after] == GOAL else 0.0
        steps += 1
        total += earned
        discounted += weight * earned
        weight = weight * rates.task_discount if weight > 1e-30 else 0.0
        if not tables.flags[state] & IS_VISITED:
            tables.flags[state] |= IS_VISITED
            counts[VISITED] += 1

        reward, value = min(earned, rates.highest_reward) + rates.shift, tables.values[after]
        tables.q[pair] += rates.alpha * (reward + rates.gamma * value - tables.q[pair])
        if tables.flags[state] & HAS_OPTIONS and not rates.macro:
            _update_options(tables, rates, state, pair, after, reward, value)
        _revalue(store, tables, state)
        if choice < 0:
            ends = tables.option_q[after, unsigned(~choice)] == UNDEFINED or uniform(rng) < rates.beta
            ends |= steps == left
            if rates.macro:
                run.trace[counts[TRACED], 0], run.trace[counts[TRACED], 1] = state, reward
                counts[TRACED] += 1
                ends |= counts[TRACED] == len(run.trace)
                if ends:
                    _update_trace(store, tables, rates, run, ~choice, value)
            option = -1 if ends else ~choice
        state = after
    counts[STATE], counts[OPTION], sums[WEIGHT] = state, option, weight
    counts[STEP] += steps
    counts[TOTAL_STEPS] += steps
    sums[REWARD] += total
    sums[RETURN] += discounted
    sums[TOTAL_REWARD] += total
    return steps


@kernel
def learn(store: Store, tables: Tables, rates: Rates, run: Run) -> int:
    counts, sums, work = run.counts, run.sums, 0
    while work < _STEPS_PER_CALL:
        if counts[STATE] < 0:
            if counts[EPISODES] >= rates.episodes or counts[TOTAL_STEPS] >= rates.steps:
                return DONE
            if counts[EPISODES] == len(run.episodes):
                return NEEDS_EPISODES
            counts[STATE], counts[STEP], sums[REWARD], sums[RETURN], sums[WEIGHT] = _draw_start(run), 0, 0.0, 0.0, 1.0
        state = counts[STATE]
        if store.status[state] == NEW:
            counts[WANTED] = state
            return NEEDS_STATE
        most = min(rates.max_steps - counts[STEP], rates.steps - counts[TOTAL_STEPS], _STEPS_PER_CALL)
        if store.status[state] != OPEN or most == 0:
            _end_episode(store, rates, run, state)
            work += 1
            continue
        mark = (counts[MARKS] + 1) * rates.steps_per_mark if counts[MARKS] < len(run.marks) else 0
        counts[WANTED] = -1
        work += _walk(store, tables, rates, run, min(most, mark - counts[TOTAL_STEPS]) if mark else most)
        if counts[WANTED] >= 0:
            return NEEDS_STATE
        if counts[TOTAL_STEPS] == mark:
            run.marks[counts[MARKS]] = sums[TOTAL_REWARD]
            counts[MARKS] += 1
    return PAUSED


@kernel
def admit(store: Store, tables: Tables, rates: Rates, states: Array, initial: float) -> None:
    """Give newly expanded states their first values, once their advice is in place."""
    for state in states:
        row, flags = tables.option_q[state], 0
        for option in range(len(row)):
            row[option] = UNDEFINED
        for pair in range(store.first_pair[state], store.first_pair[state] + store.pair_count[state]):
            tables.q[pair] = initial
            for option in range(len(row)):
                if tables.advice[pair, option] > 0:
                    row[option], flags = initial, HAS_OPTIONS
        ending = rates.goal_value if store.status[state] == GOAL else rates.dead_end_value
        tables.values[state], tables.flags[state] = initial if store.status[state] == OPEN else ending, flags
