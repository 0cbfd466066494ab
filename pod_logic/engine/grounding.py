"""Finds the ground actions and facts that can matter, by exploring the task with deletes ignored."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import product, takewhile
from math import prod

from pod_logic.language.definitions import ActionSchema
from pod_logic.language.expressions import literal_parts
from pod_logic.language.syntax import (
    TOTALS,
    TRUE,
    Apply,
    Choose,
    Const,
    Effect,
    Expr,
    ForEach,
    Op,
    Parameter,
    Probabilistic,
    Read,
    Together,
    Update,
    Var,
    When,
    conjuncts,
    free_variables,
)
from pod_logic.language.types import BOOL, Place, in_range
from pod_logic.model.evaluator import Evaluator
from pod_logic.model.joins import Bindings, Join
from pod_logic.model.state import Action, Args, State, Table

_NO_PARAMETERS: tuple[Parameter, ...] = ()


def _asks_goal(part: Expr) -> bool:
    """Whether it is `(goal LITERAL)` over variables and constants, which no state changes."""
    literal = literal_parts(part.args[0]) if isinstance(part, Op) and part.name == "goal" else None
    return literal is not None and all(isinstance(arg, (Var, Const)) for arg in literal[0].args)


class Relaxation:
    """Narrows a quantifier's bindings to those that could meet its condition in some state."""

    def __init__(self, evaluator: Evaluator, possible: State | None = None) -> None:
        self.evaluator = evaluator
        # Holds every atom that can be true. Without it, only static conjuncts narrow.
        self._possible = possible
        self._joins: dict[tuple, tuple[Expr, Join]] = {}

    def is_atom(self, part: Expr) -> bool:
        """Whether a conjunct is a predicate that changes, applied to variables and constants."""
        evaluator = self.evaluator
        if not (isinstance(part, Read) and part.name in evaluator.domain.symbols and not evaluator.is_static(part)):
            return False
        return all(isinstance(arg, (Var, Const)) for arg in part.args)

    def join(self, parameters: tuple[Parameter, ...], condition: Expr, known: frozenset[str] = frozenset()) -> Join:
        """`known` are the outer variables that have constant values."""
        key = id(parameters), id(condition), known
        if key not in self._joins:
            evaluator, visible = self.evaluator, known | {parameter.name for parameter in parameters}
            kept = tuple(
                part
                for part in takewhile(evaluator.is_safe, conjuncts(condition))
                if free_variables(part) <= visible
                and (
                    evaluator.is_static(part) or _asks_goal(part) or (self._possible is not None and self.is_atom(part))
                )
            )
            self._joins[key] = condition, Join(evaluator, parameters, Op("and", kept) if kept else TRUE)
        return self._joins[key][1]

    def bindings(self, parameters: tuple[Parameter, ...], condition: Expr, known: Bindings) -> list[Bindings]:
        join = self.join(parameters, condition, frozenset(known))
        return join.ordered(self._possible or self.evaluator.world.initial, known)


class Grounding:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._world = world = evaluator.world
        # Every predicate and function place that is true or has a value in some state, and perhaps more.
        tables = world.initial.tables
        self.possible = State({name: Table(dict(tables[name].rows)) for name in tables if name in world.domain.symbols})
        self._relaxed, self._static = Relaxation(evaluator, self.possible), Relaxation(evaluator)
        self._found: dict[str, set[Args]] = {name: set() for name in world.domain.actions}
        self._fresh: deque[Place] = deque()
        self._count = 0
        self._visits = 0
        self._explore()
        self.actions: list[Action] = []
        for name, schema in world.domain.actions.items():
            ranks = [world.ranks(parameter.type) for parameter in schema.parameters] if self._found[name] else []
            ordered = sorted(self._found[name], key=lambda args: list(map(dict.get, ranks, args)))
            self.actions += [Action(name, args) for args in ordered]

    def _explore(self) -> None:
        world = self._world
        if world.settings.start:
            self._reach(world.settings.start, {})
        watchers = defaultdict(list)
        for schema in world.domain.actions.values():
            join = self._relaxed.join(schema.parameters, schema.precondition)
            unconstrained = (each for each in schema.parameters if each.name not in free_variables(join.condition))
            if prod(world.size(each.type) for each in unconstrained) > world.limits.ground_actions:
                raise self._too_many(schema)
            self._add(schema, join.matches(self.possible, {}))
            for part in conjuncts(join.condition):
                if isinstance(part, Read) and self._relaxed.is_atom(part):
                    watchers[part.name].append((schema, join, part))
        # Each new fact is joined only with the preconditions that it can take part in.
        while self._fresh:
            symbol, args = self._fresh.popleft()
            for schema, join, atom in watchers[symbol]:
                given = {term.name: arg for term, arg in zip(atom.args, args) if isinstance(term, Var)}
                if all(
                    world.is_member(given[each.name], each.type) for each in schema.parameters if each.name in given
                ):
                    self._add(schema, join.matches(self.possible, given, frozenset(given)))

    def _too_many(self, schema: ActionSchema) -> Exception:
        what = f"{schema.span.location}: '{schema.name}' makes too many ground actions"
        return self._world.limits.exceeded("ground_actions", what)

    def _add(self, schema: ActionSchema, matches: Iterator[Bindings]) -> None:
        found, fresh = self._found[schema.name], []
        for bindings in matches:
            args = tuple([bindings[parameter.name] for parameter in schema.parameters])
            if args not in found:
                found.add(args)
                fresh.append(bindings)
                self._count += 1
                if self._count > self._world.limits.ground_actions:
                    raise self._too_many(schema)
        if self.possible.tables:
            for bindings in fresh:
                self._visits = 0
                self._reach(schema.effect, bindings)

    def _is_known(self, expr: Expr, known: Bindings) -> bool:
        if isinstance(expr, Var):
            return expr.name in known
        return (
            self._evaluator.is_static(expr) and self._evaluator.is_safe(expr) and free_variables(expr) <= known.keys()
        )

    def _reach(self, effect: Effect, known: Bindings) -> None:
        """Note each place that the effect may set. `known` lacks the variables whose values depend on the state."""
        world, state = self._world, self._world.initial
        self._visits += 1
        if self._visits > world.limits.bindings:
            raise world.limits.exceeded("bindings", f"{effect.span.location}: this effect has too many parts")
        match effect:
            case Update(name, Read(symbol, args)):
                if name != "delete" and symbol in world.domain.symbols and symbol not in TOTALS:
                    self._reach_places(symbol, args, known)
            case Together():
                for part in effect.effects:
                    self._reach(part, known)
            case Probabilistic():
                for _, part in effect.branches:
                    self._reach(part, known)
            case Apply():
                named = world.domain.effects[effect.name]
                passed = (pair for pair in zip(named.parameters, effect.args) if self._is_known(pair[1], known))
                self._reach(named.body, {each.name: self._evaluator.value(arg, state, known) for each, arg in passed})
            case _:
                parameters, condition, body = guarded_parts(effect)
                for inner in self._static.bindings(parameters, condition, known):
                    self._reach(body, inner)

    def _reach_places(self, symbol: str, args: tuple[Expr, ...], known: Bindings) -> None:
        world = self._world
        parameters = world.domain.symbols[symbol].parameters
        choices = [
            [self._evaluator.value(arg, world.initial, known)]
            if self._is_known(arg, known)
            else world.members(each.type)
            for arg, each in zip(args, parameters)
        ]
        table = self.possible.tables[symbol]
        if prod(map(len, choices)) + len(table.rows) > world.limits.bindings:
            raise world.limits.exceeded("bindings", f"'{symbol}' has too many ground facts")
        for values in product(*choices):
            if values not in table.rows and all(in_range(value, each.type) for value, each in zip(values, parameters)):
                table.grow(values)
                if world.domain.symbols[symbol].type == BOOL:
                    self._fresh.append((symbol, values))


def guarded_parts(effect: When | ForEach | Choose) -> tuple[tuple[Parameter, ...], Expr, Effect]:
    """The variables that an effect binds, the condition on them, and what it then does."""
    match effect:
        case When():
            return _NO_PARAMETERS, effect.condition, effect.effect
        case Choose(parameters, condition, body) | ForEach(parameters, When(condition, body)):
            return parameters, condition, body
    return effect.parameters, TRUE, effect.effect
