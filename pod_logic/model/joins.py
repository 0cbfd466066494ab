"""Finds the bindings that meet a condition by joining tables, without trying every combination."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from pod_logic.language.expressions import literal_parts
from pod_logic.language.syntax import TRUE, Call, Expr, Op, Parameter, Read, Var, conjuncts, free_variables, substitute
from pod_logic.language.types import BOOL, Int, Objects, Value
from pod_logic.model.state import Args, State, Table

if TYPE_CHECKING:
    from pod_logic.model.evaluator import Evaluator, Function

Bindings = dict[str, Value]
_MAX_INLINED = 200


class _Pattern(NamedTuple):
    """A conjunct as a look-up: the tables that hold its true rows, and a term for each column."""

    tables: Callable[[State], Sequence[Table]]
    terms: tuple[Expr, ...]


class Generator(NamedTuple):
    """One way to bind more variables: candidate rows, and the column that each variable takes."""

    rows: Callable[[State, Bindings], Sequence[Args]]
    columns: tuple[tuple[str, int], ...]
    names: frozenset[str]
    # The bound variables on which the rows depend.
    inputs: frozenset[str]


class Step(NamedTuple):
    tests: "list[Function]"
    # The variables that each test reads.
    inputs: list[frozenset[str]]
    generators: list[Generator]


class Join:
    def __init__(self, evaluator: "Evaluator", parameters: tuple[Parameter, ...], condition: Expr) -> None:
        self.parameters = parameters
        self.condition = condition
        self._evaluator = evaluator
        self._world = evaluator.world
        self._types = {parameter.name: parameter.type for parameter in parameters}
        self._names = frozenset(self._types)
        parts = self._flatten(condition)
        # Conjuncts may be reordered only up to the first that can fail; the rest run left to right.
        safe = list(takewhile(evaluator.is_safe, parts))
        self.rest = [evaluator.function(part) for part in parts[len(safe) :]]
        self._safe = [(part, free_variables(part) & self._names) for part in safe]
        self._steps: dict[tuple[frozenset[str] | None, frozenset[str]], Step] = {}

    def _flatten(self, condition: Expr) -> list[Expr]:
        """The conjuncts, with derived predicates on classes opened up so that their equalities can use an index."""
        evaluator, domain = self._evaluator, self._evaluator.domain
        parts: list[Expr] = []
        pending = conjuncts(condition)[::-1]
        while pending:
            part = pending.pop()
            if isinstance(part, Call) and len(parts) + len(pending) < _MAX_INLINED and evaluator.is_safe(part):
                definition = domain.derived[part.name]
                types = [each.type for each in definition.parameters if isinstance(each.type, Objects)]
                can_open = not domain.is_recursive(part.name) and all(map(evaluator.is_safe, part.args))
                if can_open and all(set(t.names) <= domain.classes.keys() for t in types):
                    passed = {parameter.name: arg for parameter, arg in zip(definition.parameters, part.args)}
                    pending += conjuncts(substitute(definition.body, passed))[::-1]
                    continue
            parts.append(part)
        return parts

    def matches(self, state: State, outer: Bindings, given: frozenset[str] = frozenset()) -> Iterator[Bindings]:
        """Each extension of `outer` that meets the condition, in no set order. `outer` already binds `given`."""
        if not self.rest:
            return self._search(state, outer, given)
        found = self._sorted(self._search(state, outer, given))
        return (bindings for bindings in found if all(test(state, bindings) for test in self.rest))

    def ordered(self, state: State, outer: Bindings) -> list[Bindings]:
        """The matches in declared order."""
        return self._sorted(self.matches(state, outer))

    def tuples(self, state: State, outer: Bindings) -> list[Args]:
        return [tuple([bindings[name] for name in self._types]) for bindings in self.ordered(state, outer)]

    def exists(self, state: State, outer: Bindings) -> bool:
        return next(self.matches(state, outer), None) is not None

    def _sorted(self, found: Iterable[Bindings]) -> list[Bindings]:
        matches = list(found)
        if len(matches) > 1:
            ranks = [(name, self._world.ranks(type)) for name, type in self._types.items()]
            matches.sort(key=lambda bindings: [rank[bindings[name]] for name, rank in ranks])
        return matches

    def _search(self, state: State, outer: Bindings, given: frozenset[str]) -> Iterator[Bindings]:
        step = self.step(None, given)
        if not all(test(state, outer) for test in step.tests):
            return
        if not step.generators:
            yield outer
            return
        budget = self._world.limits.bindings
        stack = [self._extensions(state, outer, given, step)]
        while stack:
            for bindings, bound, after in stack[-1]:
                budget -= 1
                if budget < 0:
                    raise self.too_many()
                for test in after.tests:
                    if not test(state, bindings):
                        break
                else:
                    if after.generators:
                        stack.append(self._extensions(state, bindings, bound, after))
                        break
                    yield bindings
            else:
                stack.pop()

    def too_many(self) -> Exception:
        names = " ".join(self._types)
        return self._world.limits.exceeded(
            "bindings", f"{self.parameters[0].span.location}: too many bindings of {names}"
        )

    def _extensions(
        self, state: State, bindings: Bindings, bound: frozenset[str], step: Step
    ) -> Iterator[tuple[Bindings, frozenset[str], Step]]:
        """Bind more variables from whichever generator has the fewest candidates now."""
        best, rows = step.generators[0], step.generators[0].rows(state, bindings)
        for generator in step.generators[1:]:
            if len(rows) <= 1:
                break
            candidates = generator.rows(state, bindings)
            if len(candidates) < len(rows):
                best, rows = generator, candidates
        if len(rows) > self._world.limits.bindings:
            raise self.too_many()
        now = bound | best.names
        after = self.step(bound, now)
        columns = [(name, column, self.members(name)) for name, column in best.columns]
        for row in rows:
            extended = bindings.copy()
            for name, column, members in columns:
                if row[column] not in members:
                    break
                extended[name] = row[column]
            else:
                yield extended, now, after

    def members(self, name: str) -> Any:
        type = self._types[name]
        return self._world.members(type) if isinstance(type, Int) else self._world.ranks(type)

    def step(self, before: frozenset[str] | None, bound: frozenset[str]) -> Step:
        """The tests that binding these variables makes possible, and the ways to bind the others."""
        if (before, bound) not in self._steps:
            ready = [
                (p, needs) for p, needs in self._safe if needs <= bound and (before is None or not needs <= before)
            ]
            generators = [g for part, needs in self._safe if not needs <= bound for g in self._generators(part, bound)]
            free = [name for name in self._types if name not in bound]
            if free:
                if not generators:
                    self._check_product(free)
                forced = [name for name in free[1:] if self._world.size(self._types[name]) <= 1]
                generators += map(self._whole_type, [free[0], *forced[:1]])
            tests = [self._evaluator.function(part) for part, _ in ready]
            self._steps[before, bound] = Step(tests, [needs for _, needs in ready], generators)
        return self._steps[before, bound]

    def _check_product(self, free: list[str]) -> None:
        """Refuse at once, rather than after the budget is spent, if nothing can narrow these variables."""
        unconstrained = [name for name in free if not any(name in needs for _, needs in self._safe)]
        sizes = (self._world.size(self._types[name]) for name in unconstrained)
        if self.condition == TRUE and math.prod(sizes) > self._world.limits.bindings:
            raise self.too_many()

    def _whole_type(self, name: str) -> Generator:
        rows = _Column(self._world.members(self._types[name]))
        return Generator(lambda state, bindings: rows, ((name, 0),), frozenset([name]), frozenset())  # type: ignore[arg-type,return-value]

    def _generators(self, part: Expr, bound: frozenset[str]) -> Iterator[Generator]:
        evaluator, free = self._evaluator, self._names - bound
        inputs = free_variables(part) & bound
        if isinstance(part, Op) and part.name == "=":
            for left, right in (part.args, part.args[::-1]):
                if isinstance(left, Var) and left.name in free and not free_variables(right) & free:
                    if evaluator.is_safe(right):
                        rows = _one_row(evaluator.function(right))
                        yield Generator(rows, ((left.name, 0),), frozenset([left.name]), inputs)
        for tables, terms in self._patterns(part):
            known = tuple(n for n, term in enumerate(terms) if not free_variables(term) & free)
            columns = {term.name: n for n, term in enumerate(terms) if isinstance(term, Var) and term.name in free}
            # Every column must be fixed or bound here, or one binding would come from several rows.
            usable = (evaluator.is_safe(term) if n in known else isinstance(term, Var) for n, term in enumerate(terms))
            if columns and all(usable):
                repeats = [(n, columns[t.name]) for n, t in enumerate(terms) if isinstance(t, Var) and n not in known]
                key = evaluator.arguments([terms[n] for n in known])
                rows = _lookup(tables, known, key, [(a, b) for a, b in repeats if a != b])
                yield Generator(rows, tuple(columns.items()), frozenset(columns), inputs)

    def _patterns(self, part: Expr) -> Iterator[_Pattern]:
        evaluator, world, domain = self._evaluator, self._world, self._evaluator.domain

        def stored(symbol: str) -> Callable[[State], Sequence[Table]]:
            static = [world.static[symbol]]
            if symbol not in world.written:
                return lambda state: static
            others = static if static[0].rows else []
            return lambda state: [state.tables[symbol], *others]

        match part:
            case Read():
                yield _Pattern(stored(part.name), part.args)
            case Call() if domain.is_recursive(part.name) and not evaluator.path_test(part.name):
                yield _Pattern(lambda state: [evaluator.extension(part.name, state)], part.args)
            case Op("goal", (literal,)) if found := literal_parts(literal):
                asked = [evaluator.goal_tables.get(found[0].name, Table({}))]
                yield _Pattern(lambda state: asked, (*found[0].args, found[1]))
            case Op("=", sides):
                for term, value in (sides, sides[::-1]):
                    # A table lists every number and enum value of an attribute, but not its false ones.
                    if isinstance(term, Read) and term.name not in domain.symbols:
                        if all(each.type != BOOL for each in domain.signatures(term.name)):
                            yield _Pattern(stored(term.name), (*term.args, value))


class _Column:
    """The members of a type as one-column rows, without copying what may be a huge range."""

    def __init__(self, members: Sequence[Value]) -> None:
        self._members = members

    def __len__(self) -> int:
        return len(self._members)

    def __iter__(self) -> Iterator[Args]:
        return zip(self._members)


def _one_row(value: "Function") -> Callable[[State, Bindings], Sequence[Args]]:
    return lambda state, bindings: [(value(state, bindings),)]


def _lookup(
    tables: Callable[[State], Sequence[Table]],
    positions: tuple[int, ...],
    key: "Function",
    equal: list[tuple[int, int]],
) -> Callable[[State, Bindings], Sequence[Args]]:
    def rows(state: State, bindings: Bindings) -> Sequence[Args]:
        wanted = key(state, bindings)
        first, *others = tables(state)
        found = first.matching(positions, wanted)
        for table in others:
            found = [*found, *table.matching(positions, wanted)]
        return [row for row in found if all(row[a] == row[b] for a, b in equal)] if equal else found

    return rows
