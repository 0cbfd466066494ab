"""A task: the interface that planners embed, served by the plain interpreter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pod_logic.errors import ModelError, PodLogicError, unknown_name
from pod_logic.language.definitions import Problem
from pod_logic.language.diagnostics import Malformed, Report
from pod_logic.language.expressions import Expressions
from pod_logic.language.printer import domain_text, problem_text
from pod_logic.language.problems import check_objective, read_facts
from pod_logic.language.reader import read
from pod_logic.language.source import Source, Span
from pod_logic.language.syntax import TOTAL_COST, Expr
from pod_logic.language.types import Number, Place, Value, in_range, is_numeric, place_text, value_text
from pod_logic.limits import Limits
from pod_logic.model.effects import EffectRun, Outcome, RandomSource
from pod_logic.model.evaluator import Evaluator
from pod_logic.model.joins import Bindings
from pod_logic.model.objective import Objective
from pod_logic.model.state import Action, State
from pod_logic.model.world import World

if TYPE_CHECKING:
    import networkx as nx


class Task:
    """One problem of one domain. No method compiles anything or enumerates the state space."""

    def __init__(self, problem: Problem, limits: Limits | None = None) -> None:
        report = Report()
        check_objective(problem, report)
        report.raise_errors()
        self.problem = problem
        self.domain = problem.domain
        self.name = problem.name
        self.limits = limits or Limits()
        self.objective = Objective.of(problem)
        self.world = World(problem, self.limits)
        self.evaluator = Evaluator(self.world)
        # Where later layers keep what they derive from the task, such as its compiled program.
        self.cache: dict[object, Any] = {}

    @property
    def discount(self) -> float | None:
        """The discount of a reward task, or None in a goal task."""
        return self.objective.discount

    @property
    def objects(self) -> dict[str, str]:
        """The class or type of each object, scenery included, in declared order."""
        return {name: types[0] for name, types in self.world.objects.items()}

    def initial_states(self) -> list[tuple[float, State]]:
        """The start distribution, as (probability, state) pairs."""
        return list(self._initial_states)

    @cached_property
    def _initial_states(self) -> list[tuple[float, State]]:
        merged: dict[State, Number] = defaultdict(int)
        for outcome in self._start(None):
            merged[outcome.state] += outcome.probability
        return [(float(probability), state) for state, probability in merged.items()]

    def sample_initial(self, rng: RandomSource) -> State:
        """One state drawn from the start distribution, which is never listed."""
        return self._start(rng)[0].state

    def _start(self, rng: RandomSource | None) -> list[Outcome]:
        world = self.world
        if world.settings.start is None:
            return [Outcome(1, world.initial, {})]
        with self._blame(":start", world.settings.start.span, world.initial):
            outcomes = EffectRun(self.evaluator, world.initial, rng, starting=True).outcomes(world.settings.start, {})
            for place in self._unset_numbers:
                for outcome in outcomes:
                    self.evaluator.read(place, outcome.state)
        return outcomes

    @cached_property
    def _unset_numbers(self) -> list[Place]:
        world = self.world
        places = ((attribute, (name,)) for name in world.objects for attribute in world.attributes(name))
        given = world.initial.facts()
        absent = (place for place in places if place not in given and place[1] not in world.static[place[0]].rows)
        return [place for place in absent if is_numeric(world.type_of(place))]

    def is_goal(self, state: State) -> bool:
        return self._holds(self.world.settings.goal, ":goal", state)

    def is_terminal(self, state: State) -> bool:
        """Whether the episode ends here: in a goal, where `:terminal` holds, or with no action available."""
        return not self.actions(state)

    def _holds(self, condition: Expr | None, what: str, state: State) -> bool:
        if condition is None:
            return False
        if (self, what) not in state.derived:
            with self._blame(what, condition.span, state):
                state.derived[self, what] = self.evaluator.value(condition, state)
        return bool(state.derived[self, what])

    def _has_ended(self, state: State) -> bool:
        return self.is_goal(state) or self._holds(self.world.settings.terminal, ":terminal", state)

    def actions(self, state: State) -> list[Action]:
        """The available actions, in declared order. A goal state has none."""
        if self._has_ended(state):
            return []
        available = []
        for name, schema in self.domain.actions.items():
            with self._blame(f"the precondition of '{name}'", schema.span, state):
                join = self.evaluator.join(schema.parameters, schema.precondition)
                available += [Action(name, args) for args in join.tuples(state, {})]
        return available

    def is_available(self, state: State, action: Action) -> bool:
        if action.name not in self.domain.actions:
            raise unknown_name("action", action.name, self.domain.actions)
        schema = self.domain.actions[action.name]
        if len(action.args) != len(schema.parameters) or self._has_ended(state):
            return False
        if not all(self.world.is_member(arg, each.type) for arg, each in zip(action.args, schema.parameters)):
            return False
        with self._blame(f"the precondition of {action}", schema.span, state):
            return bool(self.evaluator.value(schema.precondition, state, self._bindings(action)))

    def _bindings(self, action: Action) -> Bindings:
        return {each.name: arg for each, arg in zip(self.domain.actions[action.name].parameters, action.args)}

    def outcomes(self, state: State, action: Action) -> list[tuple[float, State, float]]:
        """Each (probability, next state, reward) of an available action. In a goal task a reward is minus a cost."""
        merged: dict[tuple[State, float], Number] = defaultdict(int)
        for probability, after, reward in self._apply(state, action, None):
            merged[after, reward] += probability
        return [(float(probability), after, reward) for (after, reward), probability in merged.items()]

    def sample(self, state: State, action: Action, rng: RandomSource) -> tuple[State, float]:
        """One (next state, reward), drawn with a `random.Random` or a NumPy generator."""
        return self._apply(state, action, rng)[0][1:]

    def _apply(self, state: State, action: Action, rng: RandomSource | None) -> list[tuple[Number, State, float]]:
        if not self.is_available(state, action):
            raise PodLogicError(f"{action} is not available in the state {state.excerpt()}")
        schema, objective = self.domain.actions[action.name], self.objective
        with self._blame(f"the action {action}", schema.span, state):
            outcomes = EffectRun(self.evaluator, state, rng).outcomes(schema.effect, self._bindings(action))
            rewards = [self._reward(outcome.totals) for outcome in outcomes]
        if objective.goal_reward:
            rewards = [r + objective.goal_reward * self.is_goal(each.state) for r, each in zip(rewards, outcomes)]
        return [(outcome.probability, outcome.state, reward) for outcome, reward in zip(outcomes, rewards)]

    def _reward(self, totals: Mapping[str, Number]) -> float:
        total = self.objective.total
        amount = 1 if total is None else totals.get(total, 0)
        if total == TOTAL_COST and amount < 0:
            raise ModelError(f"its cost is negative, {value_text(amount)}")
        return float(-amount if self.objective.counts_costs else amount)

    @contextmanager
    def _blame(self, what: str, span: Span, state: State) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            raise ModelError(f"{span.location}: error: in {what}, {error}\n  state: {state.excerpt()}") from None

    def canonical(self, state: State) -> State:
        """One state for all those that differ only by swapping interchangeable objects."""
        values: dict[Place, Value] = {}
        for group in self.world.interchangeable:
            ranked = self.world.by_attributes(group, state)
            for attribute in self.world.changing_attributes(group[0]):
                rows = state.tables[attribute].rows
                values.update(((attribute, (name,)), rows.get((other,))) for name, other in zip(group, ranked))
        return state.changed(values)

    def evaluate(self, state: State, expression: str) -> Value:
        """The value of a condition or a term, such as `(x cab)`."""
        if ("expression", expression) not in self.cache:
            self.cache["expression", expression] = self._parse(expression)
        expr = self.cache["expression", expression]
        with self._blame(expression, expr.span, state):
            value: Value = self.evaluator.value(expr, state)
        return value

    def _parse(self, text: str) -> Expr:
        report, source = Report(), Source(text, "<expression>")
        checker = Expressions(self.domain, report)
        checker.objects, checker.may_read_goal = self.world.objects, True
        nodes = read(source, report)
        try:
            if nodes is not None and len(nodes) != 1:
                raise report.error(Span(source, 0, len(source.text)), "expected one expression")
            parsed = [checker.infer(node, {})[0] for node in nodes or ()]
        except Malformed:
            parsed = []
        report.raise_errors()
        return parsed[0]

    def state(self, facts: str | Iterable[str] | Mapping[Place, Value], base: State | None = None) -> State:
        """Build a state from facts written as in `:init`, or from a mapping such as `State.facts()` gives.

        The facts change `base`. Without one they are the whole state: other atoms are false, and other numbers and
        enum values are those of `:init`.
        """
        world = self.world
        if not isinstance(facts, Mapping):
            facts = read_facts(facts if isinstance(facts, str) else "\n".join(facts), self.domain, world.objects)
        values = {}
        for place, value in facts.items():
            if not world.is_place(place):
                raise PodLogicError(f"{place_text(place)} is not a place of {self.name}")
            if world.can_change(place) and in_range(value, world.type_of(place)):
                values[place] = value
            elif world.can_change(place) or self.evaluator.read(place, world.initial) != value:
                raise PodLogicError(f"{place_text(place)} can never be {value_text(value)} in {self.name}")
        if base is None:
            base = world.initial.changed({place: False for place, v in world.initial.facts().items() if v is True})
        return base.changed(values)

    def graph(self, state: State) -> "nx.MultiDiGraph":
        """The typed object graph of a state, with the static facts and the goal's literals."""
        from pod_logic.model.graphs import state_graph

        return state_graph(self, state)

    def to_text(self) -> str:
        """The domain and the problem as one `.oomdp` text, which loads back to an equal task."""
        return f"{domain_text(self.domain)}\n{problem_text(self.problem)}"

    def is_same_problem(self, other: object) -> bool:
        """Whether another task differs from this one in name alone."""
        return isinstance(other, Task) and replace(other.problem, name=self.name) == self.problem

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and self.problem == other.problem

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[type, tuple[Problem, Limits]]:
        return Task, (self.problem, self.limits)

    def __repr__(self) -> str:
        return f"<Task {self.name} of {self.domain.name}, {len(self.world.objects)} objects>"
