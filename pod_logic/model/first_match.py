"""Finds the first match of a join in declared order, without listing the others."""

from collections.abc import Callable, Iterable, Sequence

from pod_logic.limits import MAX_NESTING
from pod_logic.model.joins import Bindings, Generator, Join, Step
from pod_logic.model.state import Args, State
from pod_logic.model.world import World

# Binding a later variable first means following all its values to their first matches. That pays only if it has this
# many times fewer values than the variable whose turn it is.
_FEWER = 8

# A match, or else the bound variables whose values are to blame for there being none.
_Result = Bindings | frozenset[str]


class FirstMatch:
    def __init__(self, world: World, join: Join, accepts: Callable[[State, Bindings], bool], is_safe: bool) -> None:
        """`accepts` has the last word on a match. Unless it `is_safe`, it sees the matches strictly in order."""
        self._join = join
        self._accepts = accepts
        self._may_branch = is_safe and not join.rest
        self._ranks = {each.name: world.ranks(each.type) for each in join.parameters}
        self._names = frozenset(self._ranks)
        self._limit = world.limits.bindings

    def find(self, state: State) -> Bindings | None:
        if len(self._names) > MAX_NESTING:
            # Too deep for recursion.
            return next((each for each in self._join.ordered(state, {}) if self._accepts(state, each)), None)
        step = self._join.step(None, frozenset())
        if not all(test(state, {}) for test in step.tests):
            return None
        result = self._descend(state, {}, frozenset(), step, [self._limit])
        return result if isinstance(result, dict) else None

    def _descend(
        self, state: State, bindings: Bindings, bound: frozenset[str], step: Step, budget: list[int]
    ) -> _Result:
        if not step.generators:
            is_match = all(test(state, bindings) for test in self._join.rest) and self._accepts(state, bindings)
            return bindings.copy() if is_match else self._names
        generator, rows, is_ordered = self._choose(state, bindings, bound, step)
        now = bound | generator.names
        after = self._join.step(bound, now)
        columns = [(name, column, self._ranks[name]) for name, column in generator.columns]
        tests = list(zip(after.tests, after.inputs))
        blamed, matches = {generator.inputs}, []
        for row in rows:
            budget[0] -= 1
            if budget[0] < 0:
                raise self._join.too_many()
            for name, column, members in columns:
                if row[column] not in members:
                    break
                bindings[name] = row[column]
            else:
                for test, inputs in tests:
                    if not test(state, bindings):
                        blamed.add(inputs)
                        break
                else:
                    result = self._descend(state, bindings, now, after, budget)
                    if isinstance(result, dict):
                        if is_ordered:
                            return result
                        matches.append(result)
                    elif result.isdisjoint(generator.names):
                        # No other value would do better.
                        return result
                    else:
                        blamed.add(result)
        if matches:
            return min(matches, key=lambda match: [ranks[match[name]] for name, ranks in self._ranks.items()])
        return frozenset().union(*blamed) - generator.names

    def _choose(
        self, state: State, bindings: Bindings, bound: frozenset[str], step: Step
    ) -> tuple[Generator, Iterable[Args], bool]:
        """What to bind next, to which rows, and whether the first row with a match gives the first match."""
        options: list[tuple[Generator, Sequence[Args]]] = []
        for generator in step.generators:
            rows = generator.rows(state, bindings)
            if len(rows) <= 1:
                return generator, rows, True
            options.append((generator, rows))
        name = next(name for name in self._ranks if name not in bound)
        narrowest, fewest = min(options, key=_size)
        generator, rows = min((each for each in options if name in each[0].names), key=_size)
        if self._may_branch and _FEWER * len(fewest) <= len(rows):
            return narrowest, fewest, False
        ranks, column = self._ranks[name], dict(generator.columns)[name]
        alone = generator._replace(columns=((name, 0),), names=frozenset([name]))
        if len(rows) >= len(ranks):
            return alone._replace(inputs=frozenset()), zip(ranks), True
        return alone, zip(sorted(ranks.keys() & [row[column] for row in rows], key=ranks.__getitem__)), True


def _size(option: tuple[Generator, Sequence[Args]]) -> int:
    return len(option[1])
