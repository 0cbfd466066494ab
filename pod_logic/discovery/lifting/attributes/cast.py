"""The parts that objects play in the sources: who acts, what stands alone, and what must be dealt with one by one."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.lifting.building import Glossary, all_of, any_of, op, opposite, over, read, variable
from pod_logic.discovery.lifting.demonstrations import Demonstration, Walks
from pod_logic.language.syntax import (
    TRUE,
    Call,
    Const,
    Expr,
    Op,
    Parameter,
    Quantified,
    Var,
    conjuncts,
    substitute,
    walk,
)
from pod_logic.language.types import BOOL, INT, Enum, Int, Objects, Type, Value
from pod_logic.model.task import Task
from pod_logic.policies.columns import reader_of


class Subject(NamedTuple):
    """Something that a condition can be about."""

    term: Expr
    type: Type


def has_value(term: Expr, value: Value) -> Expr:
    return term if value is True else op("not", term) if value is False else op("=", term, Const(value))


def values_of(type: Type) -> Sequence[Value]:
    """The values of a `bool` or an `enum`."""
    return (True, False) if type == BOOL else type.values if isinstance(type, Enum) else ()


class Cast:
    def __init__(self, shown: Sequence[Demonstration], walks: Sequence[Walks]) -> None:
        """`walks` follow the sources' policies."""
        self.tasks = tasks = [each.task for each in shown]
        self._shown, self._walks = shown, walks
        self.glossary = Glossary(tasks[0].domain, {name for task in tasks for name in task.world.objects})
        self.domain = domain = self.glossary.domain
        present = {types[0] for task in tasks for types in task.world.objects.values()}
        classes = [name for name in domain.parents if name in present]
        constant = {types[0] for types in domain.constants.values()}
        asked = {name: self._asked_of(name) for name in classes if name not in constant}
        alone = [name for name in classes if all(len(self.members(task, name)) == 1 for task in tasks)]
        changing = [name for name in classes if self.changing(name)]
        alone = [name for name in alone if not (self._is_counted(name) and len(changing) > 1)]
        # The variable that stands for the only object of a class.
        self.singles = [variable(f"?{name}", name)[0] for name in alone if name not in constant]
        self.subjects = [Subject(Const(name), Objects(types[:1])) for name, types in domain.constants.items()][:8]
        self.subjects += [Subject(Var(each.name), each.type) for each in self.singles]
        self.crowds = [name for name in classes if name not in alone]
        movers = (each for each in self.subjects if set(self.axes(each.type)) & set(self.changing(str(each.type))))
        self.agent = next(movers, None)
        # For a class, the derived predicate that says that one of its objects has yet to be dealt with.
        self.pending: dict[str, str] = {}
        for name in self.crowds:
            if body := asked.get(name) or next(self._irreversible(name), None):
                self.pending[name] = self.glossary.define(f"pending-{name}", [self.variable(name)[0]], body)

    @staticmethod
    def members(task: Task, name: str) -> Sequence[Value]:
        return task.world.members(Objects((name,)))

    def variable(self, name: str) -> tuple[Parameter, Var]:
        taken = {f"?{each}" for each in self.domain.parents}
        return variable(f"?{name}" if f"?{name[0]}" in taken or not name[0].isalpha() else f"?{name[0]}", name)

    def attributes(self, type: Type) -> dict[str, Type]:
        if not isinstance(type, Objects) or len(type.names) != 1:
            return {}
        return {name: each.type for name, each in self.domain.attributes(*type.names).items()}

    def changing(self, name: str) -> list[str]:
        worlds = [(task.world, str(member)) for task in self.tasks for member in self.members(task, name)[:4]]
        found = {attribute for world, member in worlds for attribute in world.changing_attributes(member)}
        return [attribute for attribute in self.attributes(Objects((name,))) if attribute in found]

    def axes(self, *types: Type) -> list[str]:
        """The coordinates that the types share: those that a map sets, or else whole numbers that classes share."""
        owned = [{name for name, each in self.attributes(type).items() if isinstance(each, Int)} for type in types]
        shared = [name for name in self.attributes(types[0]) if all(name in each for each in owned)]
        if "x" in shared and "y" in shared:
            return ["x", "y"]
        leaves = {types for task in self.tasks for types in task.world.objects.values()}
        return [name for name in shared if sum(name in self.domain.attributes(*each) for each in leaves) > 1][:2]

    def is_pending(self, name: str, term: Expr) -> Expr:
        return Call(self.pending[name], (term,)) if name in self.pending else TRUE

    def _for_all(self, name: str) -> Iterator[Expr]:
        """What the goal of every source asks of each object of a class."""
        goals = [task.world.settings.goal or TRUE for task in self.tasks]
        parts = [part for part in conjuncts(goals[0]) if all(part in conjuncts(goal) for goal in goals)]
        for part in parts:
            match part:
                case Call(called, ()) if not self.domain.is_recursive(called):
                    parts += conjuncts(self.domain.derived[called].body)
                case Op("not", (Quantified("exists", parameters, body),)):
                    parts.append(Quantified("forall", parameters, opposite(body)))
                case Quantified("forall", (parameter,), body) if parameter.type == Objects((name,)):
                    if self.is_portable(body):
                        yield substitute(body, {parameter.name: self.variable(name)[1]})

    def is_portable(self, expr: Expr) -> bool:
        """Whether it names no object that only a problem declares."""
        names = {node.value for node in walk(expr) if isinstance(node, Const)} - self.domain.constants.keys()
        return not any(name in task.world.objects for task in self.tasks for name in names)

    def _is_counted(self, name: str) -> bool:
        return next(self._for_all(name), None) is not None

    def is_asked(self, symbol: str, name: str | None = None) -> bool:
        """Whether some goal has a literal of this symbol, about an object of the class if one is named."""
        tables = [(task, task.evaluator.goal_tables.get(symbol)) for task in self.tasks]
        return any(
            name is None or args[0] in self.members(task, name)
            for task, table in tables
            if table
            for args in table.rows
        )

    def _asked_of(self, name: str) -> Expr | None:
        """The condition that the goal still wants something of an object."""
        if parts := list(self._for_all(name)):
            return opposite(all_of(parts))
        for attribute, type in self.attributes(Objects((name,))).items():
            if attribute in self.changing(name) and self.is_asked(attribute, name):
                parameter, value = variable("?wanted", type)
                literal = op("=", read(attribute, self.variable(name)[1]), value)
                parts.append(over("exists", parameter, op("and", op("goal", literal), op("not", literal))))
        return any_of(parts) if parts else None

    def _counts(self, name: str, attribute: str, code: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """How many objects have a value at each step of the walks, and whether that step begins a walk."""
        for shown, walks in zip(self._shown, self._walks):
            reader, members = reader_of(shown.task), self.members(shown.task, name)
            places = [column.place for column in reader.columns]
            own = [n for n, (symbol, args) in enumerate(places) if symbol == attribute and args[0] in members]
            order = np.argsort(walks.walkers, kind="stable")
            cells = reader.cells(shown.words(walks.visited[order]))[:, own]
            yield (cells == code).sum(axis=1), np.diff(walks.walkers[order], prepend=-1) != 0

    def _stages(self, name: str) -> Iterator[tuple[Expr, np.ndarray, np.ndarray]]:
        """Each changing discrete value of a class, with its counts along the walks."""
        types = self.attributes(Objects((name,)))
        for attribute in self.changing(name):
            for code, value in enumerate(values_of(types[attribute])):
                steps = self._counts(name, attribute, int(value) if isinstance(value, bool) else code)
                counts, begins = map(np.concatenate, zip(*steps))
                yield has_value(read(attribute, self.variable(name)[1]), value), counts, begins

    def _irreversible(self, name: str) -> Iterator[Expr]:
        """Conditions that objects leave for good."""
        for literal, counts, begins in self._stages(name):
            changes = np.diff(counts, prepend=0)[~begins]
            if changes.any() and changes.min() >= 0:
                yield opposite(literal)

    def _is_begun(self, name: str) -> Expr | None:
        """The condition that a pending object is in a passing stage, as a passenger is who rides."""
        passing = [
            literal
            for literal, counts, begins in self._stages(name)
            if counts.any() and not counts[begins].any() and np.diff(counts, prepend=0)[~begins].min() < 0
        ]
        return any_of(passing) if passing else None

    def focus(self, name: str, nearest: bool) -> str:
        """The predicate that picks a pending object: one that is begun, or else the nearest or the first on the map."""
        define, (parameter, it), type = self.glossary.call, self.variable(name), Objects((name,))
        rank: Expr = Const(1)
        if nearest and self.agent and (axes := self.axes(type, self.agent.type)):
            gaps = [op("abs", op("-", read(axis, it), read(axis, self.agent.term))) for axis in axes]
            rank = op("+", *gaps) if len(gaps) > 1 else gaps[0]
            for single in (each for each in self.singles if Var(each.name) == self.agent.term):
                rank = over("min", single, rank)
        elif axes := self.axes(type):
            rank, inner = read(axes[0], it), self.attributes(type)[axes[-1]]
            if len(axes) > 1 and isinstance(inner, Int):
                rank = op("+", op("*", rank, (inner.high or 0) - (inner.low or 0) + 1), read(axes[1], it))
        if name in self.pending:
            begun = self._is_begun(name)
            # Round numbers beyond every rank, for the objects that go first and those that are done.
            ranges = [each for axis, each in self.attributes(type).items() if axis in axes and isinstance(each, Int)]
            beyond = 10 ** len(str(2 * prod(abs(each.low or 0) + abs(each.high or 0) + 1 for each in ranges)))
            rank = op("if", self.is_pending(name, it), op("if", begun, -beyond, rank) if begun else rank, beyond)
        word = "nearest" if nearest else "next"
        ranked = define(f"{name}-{'distance' if nearest else 'rank'}", [parameter], rank, INT)
        least = define(f"least-{ranked.name}", [], over("min", parameter, ranked), INT)
        return define(f"{word}-{name}", [parameter], all_of([self.is_pending(name, it), op("=", ranked, least)])).name
