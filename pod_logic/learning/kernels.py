"""The learner's inner loop. It returns whenever it needs Python, and goes on from where it was."""

from typing import NamedTuple

import numpy as np

from pod_logic.engine.jit import inline, kernel
from pod_logic.engine.kernels.bits import Array, uniform
from pod_logic.engine.kernels.store import DEAD_END, GOAL, NEW, OPEN, Store, sample_outcome

DONE, PAUSED, NEEDS_STATE, NEEDS_EPISODES = range(4)
# `Run.counts`. STATE is -1 between episodes, and OPTION is -1 when none is running.
STATE, OPTION, STEP, TOTAL_STEPS, EPISODES, WANTED, TRACED, MARKS, VISITED = range(9)
# `Run.sums`: the episode's reward and discounted return, the discount reached, and the reward of all episodes.
REWARD, RETURN, WEIGHT, TOTAL_REWARD = range(4)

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
    option_q: Array  # [state, option]; -inf where the option is undefined
    advice: Array  # [pair, option]
    visited: Array  # [state]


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
def _best(store: Store, tables: Tables, state: int) -> float:
    first = np.uintp(store.first_pair[state])
    best = -np.inf
    for pair in range(first, first + np.uintp(store.pair_count[state])):
        best = tables.q[pair] if tables.q[pair] > best else best
    row = tables.option_q[state]
    for option in range(len(row)):
        best = row[option] if row[option] > best else best
    return best


@inline
def _value(store: Store, tables: Tables, rates: Rates, state: int) -> float:
    if store.status[state] == OPEN:
        return _best(store, tables, state)
    return rates.goal_value if store.status[state] == GOAL else rates.dead_end_value


@inline
def _choose(store: Store, tables: Tables, rates: Rates, rng: Array, state: int) -> int:
    """An action's place among the state's pairs, or ~option."""
    exploring = uniform(rng) < rates.epsilon
    floor = -1e308 if exploring else _best(store, tables, state)
    q, row = tables.q[store.first_pair[state] :], tables.option_q[state]
    options = actions = 0
    for option in range(len(row)):
        options += row[option] >= floor
    if exploring or options == 0 or not rates.options_win_ties:
        for action in range(store.pair_count[state]):
            actions += q[action] >= floor
    pick = int(uniform(rng) * (options + actions))
    for option in range(len(row) if pick < options else 0):
        pick -= row[option] >= floor
        if pick < 0:
            return ~option
    pick -= options
    for action in range(store.pair_count[state]):
        pick -= q[action] >= floor
        if pick < 0:
            return action
    return 0


@inline
def _follow(store: Store, tables: Tables, state: int, option: int, point: float) -> int:
    chosen = -1
    for pair in range(store.first_pair[state], store.first_pair[state] + store.pair_count[state]):
        if tables.advice[pair, option] > 0:
            chosen = pair
            point -= tables.advice[pair, option]
            if point < 0:
                break
    return chosen


@inline
def _update_options(
    tables: Tables, rates: Rates, state: int, pair: int, after: int, reward: float, value: float, is_open: bool
) -> None:
    """Intra-option learning: each option moves as far as it was likely to take this action."""
    now, later, advice = tables.option_q[state], tables.option_q[after], tables.advice[pair]
    for option in range(len(now)):
        if advice[option] > 0:
            going_on = later[option] if is_open and later[option] > -1e308 else value
            target = reward + rates.gamma * (going_on + rates.beta * (value - going_on))
            now[option] += rates.alpha * advice[option] * (target - now[option])


@inline
def _update_trace(tables: Tables, rates: Rates, run: Run, option: int, value: float) -> None:
    """Macro Q-learning: when an option ends, each state that it passed learns the return from there."""
    for step in range(run.counts[TRACED] - 1, -1, -1):
        value = run.trace[step, 1] + rates.gamma * value
        state = int(run.trace[step, 0])
        tables.option_q[state, option] += rates.alpha * (value - tables.option_q[state, option])
    run.counts[TRACED] = 0


@inline
def _draw_start(run: Run) -> int:
    point, low, high = uniform(run.rng), 0, len(run.start_states) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if run.start_bounds[middle] <= point else (low, middle)
    return run.start_states[low]


@kernel
def learn(store: Store, tables: Tables, rates: Rates, run: Run) -> int:
    counts, sums, rng = run.counts, run.sums, run.rng
    for _ in range(_STEPS_PER_CALL):
        state, option = counts[STATE], counts[OPTION]
        if state < 0:
            if counts[EPISODES] >= rates.episodes or counts[TOTAL_STEPS] >= rates.steps:
                return DONE
            if counts[EPISODES] == len(run.episodes):
                return NEEDS_EPISODES
            state = counts[STATE] = _draw_start(run)
            counts[STEP], sums[REWARD], sums[RETURN], sums[WEIGHT] = 0, 0.0, 0.0, 1.0
        if store.status[state] == NEW:
            counts[WANTED] = state
            return NEEDS_STATE
        if store.status[state] != OPEN or counts[STEP] >= rates.max_steps or counts[TOTAL_STEPS] >= rates.steps:
            unused = (
                rates.max_steps - counts[STEP] if store.status[state] == DEAD_END and rates.dead_end_cost >= 0 else 0
            )
            record, penalty = run.episodes[counts[EPISODES]], unused * rates.dead_end_cost
            record[0], record[1], record[2] = counts[STEP] + unused, sums[REWARD] - penalty, sums[RETURN] - penalty
            record[3] = store.status[state] == GOAL
            sums[TOTAL_REWARD] -= penalty
            counts[STATE] = -1
            counts[EPISODES] += 1
            continue

        before = rng[0]
        choice = ~option if option >= 0 else _choose(store, tables, rates, rng, state)
        option = ~choice if choice < 0 else -1
        pair = _follow(store, tables, state, option, uniform(rng)) if choice < 0 else store.first_pair[state] + choice
        after, earned = sample_outcome(store, pair, uniform(rng))
        if store.status[after] == NEW:
            # The step is taken again, with the same random numbers, once its successor has been expanded.
            rng[0], counts[WANTED] = before, after
            return NEEDS_STATE
        earned += rates.goal_reward if store.status[after] == GOAL else 0.0

        counts[STATE] = after
        counts[STEP] += 1
        counts[TOTAL_STEPS] += 1
        counts[VISITED] += tables.visited[state] == 0
        tables.visited[state] = 1
        sums[REWARD] += earned
        sums[RETURN] += sums[WEIGHT] * earned
        sums[WEIGHT] = sums[WEIGHT] * rates.task_discount if sums[WEIGHT] > 1e-30 else 0.0
        sums[TOTAL_REWARD] += earned
        if counts[TOTAL_STEPS] == (counts[MARKS] + 1) * rates.steps_per_mark and counts[MARKS] < len(run.marks):
            run.marks[counts[MARKS]] = sums[TOTAL_REWARD]
            counts[MARKS] += 1

        reward = min(earned, rates.highest_reward) + rates.shift
        value, is_open = _value(store, tables, rates, after), store.status[after] == OPEN
        tables.q[pair] += rates.alpha * (reward + rates.gamma * value - tables.q[pair])
        if not rates.macro:
            _update_options(tables, rates, state, pair, after, reward, value, is_open)
        if option >= 0:
            ends = not is_open or tables.option_q[after, option] < -1e308 or uniform(rng) < rates.beta
            ends |= counts[STEP] >= rates.max_steps
            if rates.macro:
                run.trace[counts[TRACED], 0], run.trace[counts[TRACED], 1] = state, reward
                counts[TRACED] += 1
                ends |= counts[TRACED] == len(run.trace)
                if ends:
                    _update_trace(tables, rates, run, option, value)
            counts[OPTION] = -1 if ends else option
    return PAUSED


@kernel
def admit(store: Store, tables: Tables, states: Array, initial: float) -> None:
    """Give newly expanded states their first values, once their advice is in place."""
    for state in states:
        tables.visited[state] = 0
        row = tables.option_q[state]
        for option in range(len(row)):
            row[option] = -np.inf
        for pair in range(store.first_pair[state], store.first_pair[state] + store.pair_count[state]):
            tables.q[pair] = initial
            for option in range(len(row)):
                row[option] = initial if tables.advice[pair, option] > 0 else row[option]
