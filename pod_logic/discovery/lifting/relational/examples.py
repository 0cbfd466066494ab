"""A solved source, on which lists of clauses are tried in every state at once."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.lifting.relational import kernels
from pod_logic.discovery.lifting.relational.clauses import Clause
from pod_logic.discovery.lifting.relational.facts import FactTable
from pod_logic.discovery.lifting.relational.vocabulary import Vocabulary
from pod_logic.model.state import Action, Args
from pod_logic.policies.solution import Solution
from pod_logic.solving.graph import Attractor

_OFFSET = (1 << kernels.CHOICE_BITS) - 1
_CACHED_CHOICES = 8_000_000
# A shortfall in the chance of success below this is rounding.
_TOLERANCE = 0.005
# Where the rules fail, an optimal action is still worth something to a learner, and any other misleads it.
_ADVICE = 0.1
_OFTEN = 0.1
_GOALS_OF_A_KIND = 3
# Work is counted in about nanoseconds, so that a budget gives the same result on every machine.
_WORK_PER_CALL = 100_000
_WORK_PER_STATE = 24


class Trial(NamedTuple):
    """How a list of clauses does from each of `Example.states`."""

    failures: np.ndarray  # the share of the best chance of success that is lost
    waste: np.ndarray  # where it succeeds, the share of its cost that an optimal policy saves
    choices: np.ndarray

    @property
    def positions(self) -> np.ndarray:
        """The clause that decides. Where none does, this is past the end of any list."""
        return self.choices >> kernels.CHOICE_BITS


class Step(NamedTuple):
    state: int
    action: Action
    after: int


class Goal(NamedTuple):
    predicate: str
    args: Args
    wanted: bool
    # Literals of one kind are taken to behave alike.
    kind: Hashable


class Example:
    def __init__(self, solution: Solution, vocabulary: Vocabulary) -> None:
        self.task = solution.task
        self._vocabulary = vocabulary
        self._solution = solution
        self.graph = graph = solution.graph
        self.facts = FactTable(graph, vocabulary)
        self.choices = lru_cache(max(_CACHED_CHOICES // graph.size, 64))(self.facts.choices)
        # The states in which the choice matters, nearest the goal first.
        states = np.flatnonzero(solution.choices >= 0)
        self.states = states[np.argsort(graph.attractor(graph.goals).steps[states], kind="stable")].astype(np.int32)
        self.starts = np.flatnonzero(np.isin(self.states, graph.space.start[0]))
        self._first_pairs = graph.first_pair[self.states]
        self._least_costs = np.clip(-solution.values[self.states], 0, 1e18) + 1
        self._is_idle = np.ones(graph.size, dtype=bool)
        self._is_idle[self.states] = False
        self._progress: dict[Hashable, Attractor] = {}

    def trial(self, clauses: Sequence[Clause]) -> Trial | None:
        """None if some clause costs too much to match."""
        graph, states, best = self.graph, self.states, self._solution.probabilities
        merged = np.full(graph.size, kernels.UNDECIDED, dtype=np.int32)
        for position, clause in enumerate(clauses):
            choices = self.choices(clause)
            if choices is None:
                return None
            np.minimum(merged, choices + (position << kernels.CHOICE_BITS), out=merged)
        self.facts.work += _WORK_PER_CALL + (_WORK_PER_STATE + len(clauses)) * graph.size
        if best is None:
            # A reward task has no goal to miss, so any action that is not optimal counts as a failure.
            return Trial(1.0 - self.is_optimal(merged[states]), np.zeros(len(states)), merged[states])
        success, costs = graph.goals.astype(float), np.zeros(graph.size)
        swept = kernels.follow(self.facts.moves, merged, states.copy(), self._is_idle.copy(), success, costs)
        self.facts.work += _WORK_PER_STATE // 2 * swept
        chance = success[states]
        failures = 1 - chance / best[states]
        failures *= failures > _TOLERANCE
        waste = chance * np.maximum(1 - self._least_costs * chance / (costs[states] + chance + 1e-9), 0)
        return Trial(failures, waste, merged[states])

    def is_optimal(self, choices: np.ndarray) -> np.ndarray:
        pairs = self._first_pairs + (choices & _OFFSET)
        return self._solution.optimal_pairs[pairs] & (choices < kernels.UNDECIDED)

    def advice(self, trial: Trial) -> float:
        """What the actions are worth in the states from which the clauses fail."""
        optimal = self.is_optimal(trial.choices)
        balance = 2 * optimal.view(np.int8) - (trial.choices < kernels.UNDECIDED)
        return _ADVICE * float((trial.failures * balance).mean())

    def last_failures(self, trial: Trial, index: int) -> list[int]:
        """Follow the clauses from one of `states` as they fail. Give the loop, or the last state, as indexes."""
        indexes = np.full(self.graph.size, -1)
        indexes[self.states] = np.arange(len(self.states))
        visited = {index: 0}
        while trial.choices[index] < kernels.UNDECIDED:
            pair = self._first_pairs[index] + (trial.choices[index] & _OFFSET)
            outcomes = indexes[self.graph.transitions(np.array([pair]))[1]].tolist()
            onward = [each for each in outcomes if each >= 0 and trial.failures[each]]
            if not onward:
                break
            index = max(onward, key=lambda each: (each not in visited, trial.failures[each]))
            if index in visited:
                return list(visited)[visited[index] :]
            visited[index] = len(visited)
        return [index]

    def optimal_actions(self, state: int) -> list[Action]:
        pairs = self.graph.first_pair[state] + np.arange(self.graph.pair_count[state])
        return [self._action(pair) for pair in pairs[self._solution.optimal_pairs[pairs]]]

    def _action(self, pair: int) -> Action:
        return self.graph.space.program.actions[self.graph.store.actions[pair]]

    @cached_property
    def _goals(self) -> list[tuple[Goal, np.ndarray]]:
        """Each goal literal, with the states in which it is reached for good as far as the vocabulary can tell."""
        found = []
        for name, wanted in self._vocabulary.goals:
            for args in self.facts.true_in(self._vocabulary.goals[name, wanted], 0):
                reached = self.facts.column(self._vocabulary.predicates[name], args) == wanted
                if wanted and name in self._vocabulary.settled:
                    reached &= self.facts.column(self._vocabulary.settled[name], args[1:])
                kind = name, wanted, *(self.task.world.objects.get(str(arg)) for arg in args[:1])
                found.append((Goal(name, args, wanted, kind), reached))
        return found

    @cached_property
    def fragile(self) -> frozenset[Hashable]:
        """The kinds of goal literal that must often be undone to reach the others, such as where a vehicle ends."""
        graph, kinds, tried = self.graph, set(), Counter[Hashable]()
        for goal, reached in self._goals:
            states = self.states[reached[self.states]]
            tried[goal.kind] += 1
            if tried[goal.kind] <= _GOALS_OF_A_KIND and len(states):
                steps = graph.attractor(graph.goals, graph.for_pairs(reached)).steps
                if (steps[states] < 0).mean() > _OFTEN:
                    kinds.add(goal.kind)
        return frozenset(kinds)

    @cached_property
    def _safe_pairs(self) -> np.ndarray:
        """Those that do not lower the chance of reaching the goal."""
        chances = self._solution.probabilities
        if chances is None:
            return np.ones(self.graph.pair_total, dtype=bool)
        return self.graph.expect(chances) >= self.graph.for_pairs(chances) * (1 - 1e-9)

    def progress(self, state: int, deferred: frozenset[Hashable]) -> tuple[list[Step], Goal] | None:
        """A shortest safe path, with luck, to a state with more goal literals, and the literal that it adds.

        Literals of the `deferred` kinds count only once all the others hold.
        """
        goals = [(goal, reached) for goal, reached in self._goals if goal.kind not in deferred]
        if is_last := all(reached[state] for _, reached in goals):
            goals = self._goals
        key = deferred, is_last, sum(int(reached[state]) for _, reached in goals)
        if key not in self._progress:
            counts = sum((reached for _, reached in goals), np.zeros(self.graph.size, dtype=np.int32))
            self._progress[key] = self.graph.attractor(counts > key[2], self._safe_pairs)
            self.facts.work += _WORK_PER_STATE * self.graph.pair_total
        steps, policy, _ = self._progress[key]
        path = []
        while steps[state] > 0:
            outcomes = self.graph.transitions(policy[state : state + 1])[1]
            after = int(outcomes[steps[outcomes] == steps[state] - 1][0])
            path.append(Step(state, self._action(policy[state]), after))
            state = after
        if not path:
            return None
        return path, next(goal for goal, reached in goals if reached[state] and not reached[path[-1].state])
