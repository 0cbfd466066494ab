"""The parts that objects play in the sources: who acts, what stands alone, and what comes in crowds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.lifting.building import Glossary, op, opposite, variable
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
from pod_logic.language.types import BOOL, Enum, Int, Objects, Type, Value
from pod_logic.model.task import Task
from pod_logic.policies.columns import reader_of

_FEW, _MOST_SUBJECTS = 4, 6


class Subject(NamedTuple):
    """Something that a condition can be about."""

    term: Expr
    type: Type


class History(NamedTuple):
    """Some cells of the states along the paths of one demonstration."""

    task: Task
    owners: list[Value]
    cells: np.ndarray  # [step, owner]
    begins: np.ndarray  # [step]: whether a path begins there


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
        self.classes = classes = [name for name in domain.parents if name in present]
        constant = {types[0] for types in domain.constants.values()}
        changing = [name for name in classes if self.changing(name)]
        # A class that the goal ranges over may have more objects elsewhere, unless it is all that acts.
        counted = [name for name in changing if len(changing) > 1 and next(self.asked_of_all(name), None)]
        once = (name for name in classes if all(len(self.members(task, name)) == 1 for task in tasks))
        alone = [name for name in once if name not in counted]
        self.crowds = [name for name in classes if name not in alone]
        # The variable that stands for the only object of a class.
        self.singles = [variable(f"?{name}", name)[0] for name in alone if name not in constant][:_MOST_SUBJECTS]
        constants = [Subject(Const(name), Objects(types[:1])) for name, types in domain.constants.items()]
        self.subjects = constants[:_MOST_SUBJECTS] + [Subject(Var(each.name), each.type) for each in self.singles]
        self.agent = max(filter(self._moves, self.subjects), key=self._moves, default=None)
        # For a class, the derived predicate that says that one of its objects has yet to be dealt with.
        self.pending: dict[str, str] = {}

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

    def asked_of_all(self, name: str) -> Iterator[Expr]:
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

    def is_asked(self, symbol: str, name: str | None = None) -> bool:
        """Whether some goal has a literal of this symbol, about an object of the class if one is named."""
        tables = [(task, task.evaluator.goal_tables.get(symbol)) for task in self.tasks]
        return any(
            name is None or args[0] in self.members(task, name)
            for task, table in tables
            if table
            for args in table.rows
        )

    def histories(self, type: Type, symbol: str, only: Expr | None = None) -> Iterator[History]:
        """An attribute or a predicate of the objects of a type, or `only` of a constant."""
        for shown, walks in zip(self._shown, self._walks):
            reader = reader_of(shown.task)
            members = [only.value] if isinstance(only, Const) else shown.task.world.members(type)
            places = {n: column.place[1] for n, column in enumerate(reader.columns) if column.place[0] == symbol}
            owners = {n: args[0] for n, args in places.items() if args[0] in members}
            order = np.argsort(walks.walkers, kind="stable")
            cells = reader.cells(shown.words(walks.visited[order]))[:, list(owners)]
            yield History(shown.task, list(owners.values()), cells, np.diff(walks.walkers[order], prepend=-1) != 0)

    def _moves(self, subject: Subject) -> int:
        """How often it moves along the sources' paths."""
        histories = (
            each for axis in self.axes(subject.type) for each in self.histories(subject.type, axis, subject.term)
        )
        return sum(int(np.count_nonzero(np.diff(each.cells, axis=0)[~each.begins[1:]])) for each in histories)

    def landmarks(self) -> list[str]:
        """Classes with a few objects that the agent may head for, though nothing about them is pending."""
        fixed = (name for name in self.crowds if self.agent and name not in self.pending and not self.changing(name))
        few = (name for name in fixed if all(0 < len(self.members(task, name)) <= _FEW for task in self.tasks))
        return [name for name in few if self.agent and self.axes(Objects((name,)), self.agent.type)]
