"""Source policies laid over their state spaces, so that any way of acting can be followed and judged in them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from pod_logic.engine.kernels.store import GOAL, OPEN
from pod_logic.engine.program import program_of
from pod_logic.engine.space import StateSpace
from pod_logic.errors import LimitError
from pod_logic.language.syntax import Const
from pod_logic.language.types import Value
from pod_logic.model.task import Task
from pod_logic.policies.columns import UNDEFINED
from pod_logic.policies.policy import Policy, QValues, starts_of
from pod_logic.policies.protocol import Batch
from pod_logic.solving.graph import ranges

# From the numbers of some states to the numbers of their actions, or -1.
Chooser = Callable[[np.ndarray], np.ndarray]

# Q-values that differ by less than this share are tied.
_TIE = 1e-9
# A walk lists this many initial states at most.
_STARTS = 256


class Walks(NamedTuple):
    """One episode for each walker."""

    visited: np.ndarray  # the state of every step
    walkers: np.ndarray  # and who took it
    steps: np.ndarray
    returns: np.ndarray  # discounted in a reward task
    reached_goal: np.ndarray


class Demonstration:
    """The policies of sources that differ in their initial states alone. States below `known` have a row."""

    def __init__(self, sources: Sequence[Policy]) -> None:
        self.task = task = sources[0].task
        self.space = space = StateSpace(task)
        self.actions = space.program.actions
        parts, choices, self._rows = [], [], []
        for source in sources:
            before = len(space)
            self._rows.append(space.numbers_of(_words(source)))
            numbers, rows = np.unique(self._rows[-1], return_index=True)
            rows = rows[numbers >= before]
            own = np.array([program_of(source.task).numbers[action] for action in source.actions])
            choices.append(own[source.choices[rows]])
            q = source.q.take(rows) if source.q else self._without_values(source, rows)
            parts.append((np.diff(q.starts), own[q.actions], q.values))
        self.known = len(space)
        self._choices = np.concatenate(choices)
        counts, actions, values = map(np.concatenate, zip(*parts))
        self._q = QValues(starts_of(counts), actions, values)
        # For each source, some initial states drawn from its start distribution.
        self.starts = [self._starts_of(source.task) for source in sources]

    @staticmethod
    def _without_values(source: Policy, rows: np.ndarray) -> QValues:
        return QValues(np.arange(len(rows) + 1), source.choices[rows], np.zeros(len(rows)))

    def _starts_of(self, task: Task) -> np.ndarray:
        rng = np.random.default_rng(0)
        states = [task.sample_initial(rng)]
        if task.world.settings.start is not None:
            try:
                probabilities, listed = zip(*task.initial_states())
                states = [listed[n] for n in rng.choice(len(listed), _STARTS, p=probabilities)]
            except LimitError:
                states = [task.sample_initial(rng) for _ in range(_STARTS)]
        return self.space.numbers_of(program_of(task).layout.pack(states))

    def words(self, states: np.ndarray) -> np.ndarray:
        return self.space.store.words[states]

    def sample(self, each: int, rng: np.random.Generator) -> np.ndarray:
        """Up to `each` rows of every source, drawn evenly."""
        return np.concatenate([rows if len(rows) <= each else rng.choice(rows, each, False) for rows in self._rows])

    def teacher(self, states: np.ndarray) -> np.ndarray:
        """The sources' own actions."""
        return np.where(states < self.known, self._choices[np.minimum(states, self.known - 1)], -1)

    def losses(self, states: np.ndarray) -> np.ndarray:
        """[known state, action]: the value lost by taking it. NaN if unavailable, and infinite if unknown."""
        self.space.expand(states)
        batch, q = Batch(self.space, states), self._q.take(states)
        owners = np.repeat(np.arange(len(states)), np.diff(q.starts))
        best = np.maximum.reduceat(q.values, q.starts[:-1])[owners] if len(states) else q.values
        losses = np.full((len(states), len(self.actions)), np.nan, dtype=np.float32)
        losses[np.repeat(np.arange(len(states)), np.diff(batch.starts)), batch.actions] = np.inf
        losses[owners, q.actions] = np.where(best - q.values > _TIE * np.abs(best), best - q.values, 0)
        return losses

    def walk(
        self, choose: Chooser, starts: np.ndarray, horizon: int, rng: np.random.Generator, noise: float = 0.0
    ) -> Walks:
        """Follow `choose` from each start, taking a random action with probability `noise`."""
        space, objective, size = self.space, self.task.objective, len(starts)
        states, walkers = starts.copy(), np.arange(size)
        returns, weight = np.zeros(size), 1.0
        trail = [(starts[:0], walkers[:0])]
        for _ in range(horizon):
            space.expand(states[walkers])
            walkers = walkers[space.store.status[states[walkers]] == OPEN]
            if not len(walkers):
                break
            trail.append((states[walkers], walkers))
            batch = Batch(space, states[walkers])
            counts = np.diff(batch.starts)
            pairs = np.full(len(walkers), -1)
            chosen = batch.actions == np.repeat(choose(batch.states), counts)
            pairs[np.repeat(np.arange(len(walkers)), counts)[chosen]] = batch.pairs[chosen]
            if noise:
                random = batch.pairs[batch.starts[:-1] + rng.integers(counts)]
                pairs = np.where(rng.random(len(walkers)) < noise, random, pairs)
            walkers, pairs = walkers[pairs >= 0], pairs[pairs >= 0]
            states[walkers], rewards = self._sample(pairs, rng)
            space.expand(states[walkers])
            rewards += objective.goal_reward * (space.store.status[states[walkers]] == GOAL)
            returns[walkers] += weight * rewards
            weight *= 1.0 if objective.discount is None else objective.discount
        visited, owners = map(np.concatenate, zip(*trail))
        return Walks(visited, owners, np.bincount(owners, minlength=size), returns, space.store.status[states] == GOAL)

    def _sample(self, pairs: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        store = self.space.store
        after, rewards = store.targets[pairs], self.space.rewards[pairs]
        if len(random := np.flatnonzero(after < 0)):
            first = store.first_outcome[~after[random]]
            counts = store.first_outcome[~after[random] + 1] - first
            outcomes = ranges(first, counts)
            # Each distribution adds up to 1, so the nth spans [n, n + 1) of the running total.
            points = np.arange(len(random)) + rng.random(len(random))
            drawn = np.searchsorted(np.cumsum(store.probabilities[outcomes]), points)
            ends = np.cumsum(counts)
            drawn = outcomes[np.clip(drawn, ends - counts, ends - 1)]
            after[random] = store.successors[drawn]
            rewards[random] += store.bonuses[drawn]
        return after, rewards


def demonstrations(sources: Sequence[Policy], names: Sequence[str] = ()) -> list[Demonstration]:
    """Sources that are alike share a state space, so that each condition is compiled once for them all.

    Objects that have one of these `names` are told apart from the rest of their class.
    """
    groups: dict[Hashable, list[list[Policy]]] = defaultdict(lambda: [[]])
    for source in sources:
        alike = groups[_shape(source.task, names)]
        if alike[-1] and sum(map(len, [*alike[-1], source])) > source.task.limits.states // 4:
            alike.append([])
        alike[-1].append(source)
    return [Demonstration(group) for alike in groups.values() for group in alike]


def _shape(task: Task, names: Sequence[str]) -> Hashable:
    """All that a task is but for its initial state and its objects' names."""
    world, program, settings = task.world, program_of(task), task.world.settings
    counters: dict[tuple[str, ...], Iterator[int]] = defaultdict(count)
    numbers: dict[Value, tuple] = {name: (types, next(counters[types])) for name, types in world.objects.items()}

    def blind(value: object) -> Hashable:
        if isinstance(value, tuple | frozenset):
            return (frozenset if isinstance(value, frozenset) else tuple)(map(blind, value))
        return numbers.get(value, value) if isinstance(value, str) else value

    parts = [part for action in task.domain.actions.values() for part in (action.precondition, action.effect)]
    named = {n.value for n in task.domain.reach(settings.goal, settings.terminal, *parts) if isinstance(n, Const)}
    return (
        (task.objective, settings.goal, settings.terminal, frozenset(numbers.values())),
        frozenset((name, numbers[name]) for name in (*named, *names) if name in numbers),
        frozenset((symbol, blind(row)) for symbol, table in world.static.items() for row in table.rows.items()),
        frozenset(
            (place[0], blind(place[1]), *map(blind, field[1:])) for place, field in program.layout.fields.items()
        ),
        tuple((action.name, blind(action.args)) for action in program.actions),
    )


def _words(policy: Policy) -> np.ndarray:
    """The packed state of each row."""
    layout = program_of(policy.task).layout
    words = np.zeros((len(policy), layout.width), dtype=np.int64)
    for column, cells in zip(policy.columns, policy.cells.T):
        field, codes = layout.fields[column.place], cells.astype(np.int64)
        if column.referent:
            codes *= field.code(column.referent)
        elif isinstance(field.values, range):
            codes = np.where(codes == UNDEFINED, 0, codes - field.values.start)
        words[:, field.word] |= codes << field.shift
    return words
