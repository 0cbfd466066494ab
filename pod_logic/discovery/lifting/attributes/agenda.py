"""Which objects have yet to be dealt with, and which of them comes next."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.lifting.attributes.cast import Cast, History, has_value, values_of
from pod_logic.discovery.lifting.building import all_of, any_of, op, opposite, over, read, variable
from pod_logic.language.syntax import TRUE, Call, Const, Expr, Var
from pod_logic.language.types import BOOL, INT, Enum, Int, Objects


class _Stage(NamedTuple):
    """A changing discrete value of a class. `histories` say which objects have it along the sources' paths."""

    literal: Expr
    histories: list[History]

    def changes(self) -> np.ndarray:
        """How the number of objects that have it changes at each step."""
        return np.concatenate([np.diff(each.cells.sum(axis=1), prepend=0)[~each.begins] for each in self.histories])


def find_pending(cast: Cast) -> None:
    """An object is pending if the goal wants something of it, or else if the sources change its like for good."""
    for name in cast.crowds:
        if body := _asked(cast, name) or next(_irreversible(cast, name), None):
            cast.pending[name] = cast.glossary.define(f"pending-{name}", [cast.variable(name)[0]], body)


def _asked(cast: Cast, name: str) -> Expr | None:
    if parts := list(cast.asked_of_all(name)):
        return opposite(all_of(parts))
    for attribute in (each for each in cast.changing(name) if cast.is_asked(each, name)):
        parameter, value = variable("?wanted", cast.attributes(Objects((name,)))[attribute])
        literal = op("=", read(attribute, cast.variable(name)[1]), value)
        parts.append(over("exists", parameter, op("and", op("goal", literal), op("not", literal))))
    return any_of(parts) if parts else None


def _stages(cast: Cast, name: str) -> Iterator[_Stage]:
    it, types = cast.variable(name)[1], cast.attributes(Objects((name,)))
    stages: list[tuple[Expr, str, int]] = []
    for attribute in cast.changing(name):
        if isinstance(types[attribute], Objects):
            stages.append((op("not", op("=", read(attribute, it), Const(None))), attribute, 1))
        for code, value in enumerate(values_of(types[attribute])):
            cell = int(value) if isinstance(value, bool) else code
            stages.append((has_value(read(attribute, it), value), attribute, cell))
    for symbol, signature in cast.domain.symbols.items():
        if signature.type == BOOL and [each.type for each in signature.parameters] == [Objects((name,))]:
            stages += [(has_value(read(symbol, it), value), symbol, int(value)) for value in (True, False)]
    for literal, symbol, cell in stages:
        histories = cast.histories(Objects((name,)), symbol)
        yield _Stage(literal, [each._replace(cells=each.cells == cell) for each in histories])


def _irreversible(cast: Cast, name: str) -> Iterator[Expr]:
    for stage in _stages(cast, name):
        if (changes := stage.changes()).any() and changes.min() >= 0:
            yield all_of([_mattering(cast, name, stage), opposite(stage.literal)])


def _mattering(cast: Cast, name: str, stage: _Stage) -> Expr:
    """The fixed trait of all the objects that reach a stage which the most others lack, as decoys do."""
    it, changing = cast.variable(name)[1], cast.changing(name)
    traits: list[Expr] = [TRUE]
    fixed = {key: type for key, type in cast.attributes(Objects((name,))).items() if key not in changing}
    for attribute, type in fixed.items():
        for other in (each for each in cast.classes if each != name and isinstance(type, Enum | Objects)):
            if cast.attributes(Objects((other,))).get(attribute) == type:
                parameter, match = variable("?match", other)
                traits.append(over("exists", parameter, op("=", read(attribute, match), read(attribute, it))))
    traits += [has_value(read(attribute, it), value) for attribute, type in fixed.items() for value in values_of(type)]
    reached = np.concatenate([each.cells[~each.begins].any(axis=0) for each in stage.histories])
    owners = [(each.task, owner) for each in stage.histories for owner in each.owners]

    def holders(trait: Expr) -> np.ndarray:
        values = (task.evaluator.value(trait, task.world.initial, {it.name: owner}) for task, owner in owners)
        return np.fromiter(values, dtype=bool)

    return min((each for each in traits if holders(each)[reached].all()), key=lambda each: int(holders(each).sum()))


def _begun(cast: Cast, name: str) -> Expr | None:
    """The condition that a pending object is in a passing stage, or is what a constant refers to."""
    passing = [
        stage.literal
        for stage in _stages(cast, name)
        if stage.changes().min(initial=0) < 0 and not any(each.cells[each.begins].any() for each in stage.histories)
    ]
    passing += [
        op("=", read(attribute, holder.term), cast.variable(name)[1])
        for holder in cast.subjects
        for attribute in cast.changing(str(holder.type))
        if isinstance(holder.term, Const) and cast.attributes(holder.type)[attribute] == Objects((name,))
    ]
    return any_of(passing) if passing else None


def focus(cast: Cast, name: str, nearest: bool) -> Call:
    """The test that picks a pending object: one that is begun, or else the nearest or the first on the map."""
    define, (parameter, it), type = cast.glossary.call, cast.variable(name), Objects((name,))
    rank: Expr = Const(1)
    if nearest and cast.agent and (axes := cast.axes(type, cast.agent.type)):
        gaps = [op("abs", op("-", read(axis, it), read(axis, cast.agent.term))) for axis in axes]
        rank = op("+", *gaps) if len(gaps) > 1 else gaps[0]
        for single in (each for each in cast.singles if Var(each.name) == cast.agent.term):
            rank = over("min", single, rank)
    elif axes := cast.axes(type):
        rank, inner = read(axes[0], it), cast.attributes(type)[axes[-1]]
        if len(axes) > 1 and isinstance(inner, Int):
            rank = op("+", op("*", rank, (inner.high or 0) - (inner.low or 0) + 1), read(axes[1], it))
    if name in cast.pending:
        # A round number beyond every rank, for the objects that go first and for those that are done.
        ranges = [each for axis, each in cast.attributes(type).items() if axis in axes and isinstance(each, Int)]
        beyond = 10 ** len(str(2 * prod(abs(each.low or 0) + abs(each.high or 0) + 1 for each in ranges)))
        begun = _begun(cast, name)
        rank = op("if", cast.is_pending(name, it), op("if", begun, -beyond, rank) if begun else rank, beyond)
    ranked = define(f"{name}-{'distance' if nearest else 'rank'}", [parameter], rank, INT)
    least = define(f"least-{ranked.name}", [], over("min", parameter, ranked), INT)
    chosen = all_of([cast.is_pending(name, it), op("=", ranked, least)])
    return define(f"{'nearest' if nearest else 'next'}-{name}", [parameter], chosen)
