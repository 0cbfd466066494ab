"""The shapes that rules may take, and the tables of examples for each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.lifting.attributes.cast import Cast
from pod_logic.discovery.lifting.attributes.terms import OWN, Term
from pod_logic.discovery.lifting.attributes.vocabulary import Head, effect_test, vocabulary
from pod_logic.discovery.lifting.building import all_of
from pod_logic.discovery.lifting.demonstrations import Demonstration
from pod_logic.engine.circuit import Wire
from pod_logic.language.definitions import ActionSchema, Rule
from pod_logic.language.syntax import TRUE, Const, Expr, Parameter, Var, free_variables
from pod_logic.language.types import Objects, SetOf, Value
from pod_logic.model.evaluator import Evaluator
from pod_logic.policies.compiled_rules import CompiledRules, Probe, lowering_for

# An action whose other parameters have this few combinations of values gets a head for each.
_MOST_HEADS = 16

Binding = tuple[Value, ...]


class Frame:
    """Rules with these variables, whose conditions begin with `guard` and go on to test `terms`."""

    def __init__(
        self, cast: Cast, variables: tuple[Parameter, ...], guard: Expr, heads: Sequence[Head], unseen: str | None
    ) -> None:
        self.variables, self.guard, self.heads = variables, guard, heads
        # The terms begin with the test that each head's action makes before it has an effect.
        self.terms = [Term(effect_test(cast, head, variables), OWN) for head in heads]
        self.terms += vocabulary(cast, variables, heads, unseen)
        self._singles = cast.singles

    def rule(self, head: Head, tests: Sequence[Expr]) -> Rule:
        condition = all_of([self.guard, *tests])
        used = free_variables(condition).union(*map(free_variables, head.args))
        return Rule(tuple(each for each in (*self.variables, *self._singles) if each.name in used), condition, *head)


class Focus(NamedTuple):
    """What a rule is about: the objects of a class that meet a guard, or with no class the states that do."""

    name: str | None = None
    guard: Expr = TRUE


def frames(cast: Cast, foci: Sequence[Focus], wanted: dict[tuple[str, int], Expr], unseen: str | None) -> list[Frame]:
    """A frame for each focus and each list of action parameters. `wanted` defines the parameters that are sets."""
    heads: dict[tuple[tuple[Parameter, ...], Expr], list[Head]] = defaultdict(list)
    for focus, schema in product(foci, cast.domain.actions.values()):
        for variables, guard, head in _heads(cast, schema, focus, wanted):
            heads[variables, guard].append(head)
    return [Frame(cast, variables, guard, each, unseen) for (variables, guard), each in heads.items()]


def parameter_variable(cast: Cast, parameter: Parameter) -> Parameter:
    """An action's parameter, renamed if a variable of the cast has its name."""
    taken = {each.name for each in cast.singles} | {cast.variable(name)[0].name for name in cast.crowds}
    return Parameter(parameter.name + "1" * (parameter.name in taken), parameter.type)


def _heads(
    cast: Cast, schema: ActionSchema, focus: Focus, wanted: dict[tuple[str, int], Expr]
) -> Iterator[tuple[tuple[Parameter, ...], Expr, Head]]:
    world = cast.tasks[0].world
    scalars = [each for each in schema.parameters if not isinstance(each.type, Objects | SetOf)]
    are_listed = prod(world.size(each.type) for each in scalars) <= _MOST_HEADS
    variables, guards = [cast.variable(focus.name)[0]] if focus.name else [], [focus.guard]
    free = {each.type: Var(each.name) for each in variables}
    choices: list[list[Expr]] = []
    for position, parameter in enumerate(schema.parameters):
        if parameter in scalars and are_listed:
            choices.append([Const(value) for value in world.members(parameter.type)])
        elif parameter.type in free:
            choices.append([free.pop(parameter.type)])
        else:
            variables.append(parameter_variable(cast, parameter))
            choices.append([Var(variables[-1].name)])
            guards.append(wanted.get((schema.name, position), TRUE))
    for args in product(*choices):
        yield tuple(variables), all_of(guards), Head(schema.name, args)


class Rows(NamedTuple):
    """A row for each state and each binding of a frame that meets its guard and gives an available action."""

    states: np.ndarray  # [row]: a position in the list of states
    values: np.ndarray  # [term, row]
    losses: np.ndarray  # [row, head]; NaN where the action is not available
    faulty: np.ndarray  # [term]: whether it has no value in some row


class Bench:
    """Evaluates terms and rules in the states of one demonstration, with the engine that will run the rules."""

    def __init__(self, cast: Cast, shown: Demonstration) -> None:
        self.shown = shown
        self.world = world = shown.task.world
        self._evaluator = Evaluator(world, cast.domain)
        self._lowering = lowering_for(shown.task, self._evaluator)
        self._singles = {each.name: world.members(each.type)[0] for each in cast.singles}
        self._probes: dict[tuple[Frame, Binding], Probe] = {}

    def compiled(self, rules: Sequence[Rule]) -> CompiledRules:
        return CompiledRules(self.shown.task, self._evaluator, rules, self._lowering)

    def _wires(self, term: Term, env: dict[str, Value]) -> tuple[Wire, Wire]:
        """A term's value, and whether it has none."""
        algebra = self._lowering.algebra
        value, fault = self._lowering.lower(term.expr, self._singles | env)
        if not term.scale:
            return int(value) if isinstance(value, bool) else value, fault
        whole, fractional = algebra.whole(algebra.multiply(value, term.scale))
        return whole, self._lowering.first_fault(fault, fractional if term.scale == 1 else 0)

    def read(self, terms: Sequence[Term], envs: Sequence[dict[str, Value]], states: np.ndarray) -> np.ndarray:
        """[state, env, term], with 0 for no value."""
        wires = [wire for env in envs for term in terms for wire in self._wires(term, env)]
        values = Probe(self._lowering, wires).read(self.shown.words(states))[0]
        return np.where(values[:, 1::2], 0, values[:, ::2]).reshape(len(states), len(envs), len(terms))

    def _bindings(self, frame: Frame) -> dict[Binding, np.ndarray]:
        """For each binding, the number of each head's action, or -1."""
        found: dict[Binding, np.ndarray] = defaultdict(lambda: np.full(len(frame.heads), -1))
        for (index, head), (number, action) in product(enumerate(frame.heads), enumerate(self.shown.actions)):
            pairs = list(zip(head.args, action.args))
            if action.name == head.action and all(a.value == b for a, b in pairs if isinstance(a, Const)):
                given = {term.name: [arg] for term, arg in pairs if isinstance(term, Var)}
                for binding in product(*(given.get(v.name) or self.world.members(v.type) for v in frame.variables)):
                    found[binding][index] = number
        return found

    def rows(self, frame: Frame, states: np.ndarray, losses: np.ndarray) -> Rows:
        """`losses` is [state, action]."""
        padded = np.column_stack([losses, np.full(len(states), np.nan, dtype=np.float32)])
        return self.rows_for(frame, states, {key: padded[:, each] for key, each in self._bindings(frame).items()})

    def rows_for(self, frame: Frame, states: np.ndarray, losses: dict[Binding, np.ndarray]) -> Rows:
        """`losses` has [state, head] for each binding."""
        envs = [dict(zip((each.name for each in frame.variables), binding)) for binding in losses]
        guards = self.read([Term(frame.guard, 1)], envs, states)[:, :, 0] != 0
        parts = []
        for env, (binding, lost), guarded in zip(envs, losses.items(), guards.T):
            if len(chosen := np.flatnonzero(guarded & ~np.isnan(lost).all(axis=1))):
                if (frame, binding) not in self._probes:
                    wires = [wire for term in frame.terms for wire in self._wires(term, env)]
                    self._probes[frame, binding] = Probe(self._lowering, wires)
                values = self._probes[frame, binding].read(self.shown.words(states[chosen]))[0].T
                parts.append(Rows(chosen, values[::2], lost[chosen], np.asarray(values[1::2].any(axis=1))))
        return joined(parts or [no_rows(frame)])


def no_rows(frame: Frame) -> Rows:
    terms, heads = len(frame.terms), len(frame.heads)
    return Rows(np.zeros(0, np.int64), np.zeros((terms, 0), np.int64), np.zeros((0, heads)), np.zeros(terms, bool))


def joined(parts: Sequence[Rows]) -> Rows:
    states, values, losses, faulty = zip(*([each for each in parts if len(each.states)] or parts))
    return Rows(np.concatenate(states), np.hstack(values), np.vstack(losses), np.any(faulty, axis=0))
