"""Evaluates conditions and terms in a state, lifted: nothing is grounded."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

from pod_logic.errors import ModelError
from pod_logic.language.arithmetic import ARITHMETIC, COMPARISONS
from pod_logic.language.definitions import Derived, Domain
from pod_logic.language.expressions import literal_parts
from pod_logic.language.printer import node_text
from pod_logic.language.syntax import (
    TRUE,
    Call,
    Const,
    Effect,
    Expr,
    Op,
    Parameter,
    Quantified,
    Read,
    Var,
    children,
    conjuncts,
)
from pod_logic.language.types import BOOL, Objects, Place, Value, default_value, is_numeric, place_text
from pod_logic.model.fixpoints import Stratum, Unfinished
from pod_logic.model.joins import Bindings, Join
from pod_logic.model.paths import path_test
from pod_logic.model.state import Args, State, Table
from pod_logic.model.world import World

Function = Callable[[State, Bindings], Any]


class Undefined(ModelError):
    """A number was read that was never given. As in PDDL 2.1, that makes a comparison false."""


class Evaluator:
    """Turns each expression, once, into a function of a state and the values of its variables."""

    def __init__(self, world: World, domain: Domain | None = None) -> None:
        self.world = world
        # Options add derived terms of their own to the task's domain.
        self.domain = domain or world.domain
        self._functions: dict[int, tuple[Expr, Function]] = {}
        self._joins: dict[tuple[int, int], Join] = {}
        self._traits: dict[int, tuple[Expr, bool, bool]] = {}
        self._strata: dict[tuple[str, ...], Stratum] = {}
        self._paths: dict[str, Callable[[Args], bool] | None] = {}

    def value(self, expr: Expr, state: State, bindings: Bindings | None = None) -> Any:
        return self.function(expr)(state, bindings or {})

    def function(self, expr: Expr) -> Function:
        # Keyed by identity, since hashing a tree costs as much as evaluating it. The entry keeps the id alive.
        if id(expr) not in self._functions:
            self._functions[id(expr)] = expr, self._build(expr)
        return self._functions[id(expr)][1]

    def join(self, parameters: tuple[Parameter, ...], condition: Expr = TRUE) -> Join:
        """The matcher that finds the bindings of `parameters` that meet `condition`."""
        key = id(parameters), id(condition)
        if key not in self._joins:
            self._joins[key] = Join(self, parameters, condition)
        return self._joins[key]

    def is_static(self, expr: Expr) -> bool:
        """Whether the expression has one value in all states."""
        return self._traits_of(expr)[1]

    def is_safe(self, expr: Expr) -> bool:
        """Whether evaluating it can never be an error, so that it may be skipped or moved."""
        return self._traits_of(expr)[2]

    def _traits_of(self, expr: Expr) -> tuple[Expr, bool, bool]:
        if id(expr) not in self._traits:
            static = not any(isinstance(n, Read) and n.name in self.world.written for n in self.domain.reach(expr))
            self._traits[id(expr)] = expr, static, not self._may_fail(expr)
        return self._traits[id(expr)]

    def _may_fail(self, root: Expr) -> bool:
        pending: list[tuple[Expr | Effect, bool]] = [(root, False)]
        entered = set()
        while pending:
            node, compared = pending.pop()
            match node:
                case Const(None):
                    return True
                case Read():
                    types = [each.type for each in self.domain.signatures(node.name)]
                    undefined = node.name in self.domain.symbols and is_numeric(types[0]) and not compared
                    if undefined or any(isinstance(type, Objects) for type in types):
                        return True
                case Call() if (node.name, compared) not in entered:
                    entered.add((node.name, compared))
                    pending.append((self.domain.derived[node.name].body, compared))
                case Op("/" | "mod", (_, divisor)) if not (isinstance(divisor, Const) and divisor.value):
                    return True
                case Quantified("min" | "max") if not all(self.world.size(each.type) for each in node.parameters):
                    return True
            inside = compared or (isinstance(node, Op) and node.name in COMPARISONS)
            pending += [(child, inside) for child in children(node)]
        return False

    def _build(self, expr: Expr) -> Function:
        if isinstance(expr, Const):
            value = expr.value
            return lambda state, bindings: value
        if isinstance(expr, Var):
            name = expr.name
            return lambda state, bindings: bindings[name]
        if isinstance(expr, Quantified):
            return self._quantified(expr)
        if isinstance(expr, Op):
            return self._operation(expr)
        arguments = self.arguments(expr.args)
        if isinstance(expr, Call):
            return lambda state, bindings: self.derive(expr.name, arguments(state, bindings), state)
        return self._read(expr.name, arguments)

    def arguments(self, exprs: Sequence[Expr]) -> Function:
        """One function for a whole tuple of arguments."""
        if all(isinstance(expr, Const) for expr in exprs):
            values = tuple(expr.value for expr in exprs if isinstance(expr, Const))
            return lambda state, bindings: values
        names = [expr.name for expr in exprs if isinstance(expr, Var)]
        if len(names) == len(exprs):
            first, pick = names[0], itemgetter(*names)
            return (lambda _, bindings: pick(bindings)) if names[1:] else (lambda _, bindings: (bindings[first],))
        functions = [self.function(expr) for expr in exprs]
        if len(functions) == 1:
            only = functions[0]
            return lambda state, bindings: (only(state, bindings),)
        return lambda state, bindings: tuple([function(state, bindings) for function in functions])

    def _read(self, symbol: str, arguments: Function) -> Function:
        static = self.world.static[symbol].rows
        changes = symbol in self.world.written
        is_predicate = symbol in self.domain.symbols and self.domain.symbols[symbol].type == BOOL
        if is_predicate and not changes:
            return lambda state, bindings: arguments(state, bindings) in static
        if is_predicate and not static:
            return lambda state, bindings: arguments(state, bindings) in state.tables[symbol].rows

        def read(state: State, bindings: Bindings) -> Value:
            args = arguments(state, bindings)
            value = state.tables[symbol].rows.get(args) if changes else None
            if value is None:
                value = static.get(args)
            if value is None:
                return False if is_predicate else self._absent((symbol, args))
            return value

        return read

    def read(self, place: Place, state: State) -> Value:
        return self._read(place[0], lambda state, bindings: place[1])(state, {})

    def _absent(self, place: Place) -> Value:
        if place[0] not in self.domain.symbols and place[1][0] is None:
            raise ModelError(f"the attribute '{place[0]}' of none is read")
        type = self.world.type_of(place)
        if is_numeric(type):
            raise Undefined(f"{place_text(place)} has no value")
        return default_value(type)

    def _operation(self, expr: Op) -> Function:
        name = expr.name
        if name == "goal":
            return self._goal_asks(expr.args[0])
        parts = [self.function(arg) for arg in expr.args]
        if name in ("and", "or"):
            decisive = name == "or"

            def connective(state: State, bindings: Bindings) -> bool:
                for part in parts:
                    if part(state, bindings) == decisive:
                        return decisive
                return not decisive

            return connective
        if name in ARITHMETIC:
            apply = ARITHMETIC[name]
            return lambda state, bindings: apply(*[part(state, bindings) for part in parts])
        a, b, c = (*parts, *parts, *parts)[:3]
        if name == "not":
            return lambda state, bindings: not a(state, bindings)
        if name == "imply":
            return lambda state, bindings: not a(state, bindings) or b(state, bindings)
        if name == "if":
            return lambda state, bindings: b(state, bindings) if a(state, bindings) else c(state, bindings)
        if name == "member":
            return lambda state, bindings: a(state, bindings) in b(state, bindings)
        compare = COMPARISONS[name]

        def comparison(state: State, bindings: Bindings) -> bool:
            try:
                return compare(a(state, bindings), b(state, bindings))
            except Undefined:
                return False

        return comparison

    def _quantified(self, expr: Quantified) -> Function:
        name, body = expr.name, expr.body
        if name in ("exists", "count"):
            join = self.join(expr.parameters, body)
            if name == "exists":
                return lambda state, bindings: join.exists(state, bindings)
            return lambda state, bindings: sum(1 for _ in join.matches(state, bindings))
        if name == "forall":
            join = self.join(expr.parameters, negation(body))
            return lambda state, bindings: not join.exists(state, bindings)
        every, term = self.join(expr.parameters), self.function(body)

        def aggregate(state: State, bindings: Bindings) -> Value:
            terms = [term(state, inner) for inner in every.matches(state, bindings)]
            if not terms and name != "sum":
                raise ModelError(f"'{name}' ranges over nothing in {node_text(expr)}")
            return ARITHMETIC["+" if name == "sum" else name](*terms)

        return aggregate

    def derive(self, name: str, args: Args, state: State) -> Value:
        """The value of a derived predicate or function."""
        definition = self.domain.derived[name]
        if self.domain.strata and self.domain.is_recursive(name):
            if test := self.path_test(name):
                return test(args)
            if isinstance(state, Unfinished):
                state.asked.append((name, args))
            return args in self._fixed_point(name, state).rows
        key = (self, name, args)
        if key not in state.derived:
            bindings = {parameter.name: arg for parameter, arg in zip(definition.parameters, args)}
            state.derived[key] = self.applies(definition, args) and self.function(definition.body)(state, bindings)
        return state.derived[key]  # type: ignore[return-value]

    def path_test(self, name: str) -> Callable[[Args], bool] | None:
        """A test that needs no fixed point, for a recursive predicate about paths in a static graph."""
        if name not in self._paths:
            self._paths[name] = path_test(self, name)
        return self._paths[name]

    def applies(self, definition: Derived, args: Args) -> bool:
        """A PDDL rule holds only of objects of its parameters' types."""
        return definition.type != BOOL or all(
            arg is None or arg in self.world.ranks(parameter.type)
            for parameter, arg in zip(definition.parameters, args)
            if isinstance(parameter.type, Objects)
        )

    def extension(self, name: str, state: State) -> Table:
        """Every true atom of a recursive predicate: the least fixed point of its stratum."""
        if isinstance(state, Unfinished):
            state.asked.append((name, None))
        return self._fixed_point(name, state)

    def _fixed_point(self, name: str, state: State) -> Table:
        if (self, name) not in state.derived:
            names = next(each for each in self.domain.strata if name in each)
            if names not in self._strata:
                self._strata[names] = Stratum(self, names)
            state.derived.update(((self, each), table) for each, table in self._strata[names].tables(state).items())
        table = state.derived[self, name]
        assert isinstance(table, Table)
        return table

    @cached_property
    def goal_tables(self) -> dict[str, Table]:
        """The value that the goal asks of each place, where it is a conjunction of literals at that point."""
        rows: dict[str, dict[Args, Value]] = {}
        goal = self.world.settings.goal
        for (symbol, args), value in self._literals(goal, {}) if goal else ():
            rows.setdefault(symbol, {})[args] = value
        return {symbol: Table(each) for symbol, each in rows.items()}

    def _literals(self, condition: Expr, bindings: Bindings) -> Iterator[tuple[Place, Value]]:
        state = self.world.initial
        for part in conjuncts(condition):
            match part:
                case Quantified("forall", parameters, body):
                    for inner in self.join(parameters).ordered(state, bindings):
                        yield from self._literals(body, inner)
                case Op("imply", (test, body)) if self.is_static(test) and self.is_safe(test):
                    if self.value(test, state, bindings):
                        yield from self._literals(body, bindings)
                case _ if (found := literal_parts(part)) and all(isinstance(a, (Const, Var)) for a in found[0].args):
                    args = self.arguments(found[0].args)(state, bindings)
                    yield (found[0].name, args), self.value(found[1], state, bindings)

    def _goal_asks(self, literal: Expr) -> Function:
        parts = literal_parts(literal)
        assert parts
        rows = self.goal_tables.get(parts[0].name, Table({})).rows
        arguments, wanted = self.arguments(parts[0].args), self.function(parts[1])
        return lambda state, bindings: rows.get(arguments(state, bindings), NotImplemented) == wanted(state, bindings)


def negation(condition: Expr) -> Expr:
    """The opposite, as a conjunction where it can be one, which a join can match."""
    match condition:
        case Op("not", (inner,)):
            return inner
        case Op("imply", (test, body)):
            return Op("and", (test, negation(body)))
        case Op("or", parts):
            return Op("and", tuple(map(negation, parts)))
    return Op("not", (condition,))
