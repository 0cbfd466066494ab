"""A policy as a relational table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pod_logic.engine.space import StateSpace
from pod_logic.files import PathLike
from pod_logic.language.types import Objects, SetOf
from pod_logic.model.state import Action, State, tables_of
from pod_logic.model.task import Task
from pod_logic.policies.columns import Column, reader_of
from pod_logic.policies.statics import statics_of
from pod_logic.solving.graph import ranges

if TYPE_CHECKING:
    import pyarrow as pa


class QValues(NamedTuple):
    """Row r has the entries from `starts[r]` to `starts[r + 1]`: one for each available action."""

    starts: np.ndarray
    actions: np.ndarray
    values: np.ndarray

    def take(self, rows: np.ndarray) -> "QValues":
        counts = np.diff(self.starts)[rows]
        entries = ranges(self.starts[rows], counts)
        return QValues(starts_of(counts), self.actions[entries], self.values[entries])


def starts_of(counts: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """A row for each state, a column for each changing fact, an action, and Q-values where they are known.

    A partial policy lacks rows, and an abstract one lacks objects. A stochastic one repeats a state with several
    actions.
    """

    task: Task  # where the rows come from
    objects: tuple[str, ...]
    columns: tuple[Column, ...]
    cells: np.ndarray  # [row, column]
    actions: tuple[Action, ...]
    choices: np.ndarray  # [row]: an index into `actions`
    q: QValues | None = None

    @staticmethod
    def from_space(space: StateSpace, states: np.ndarray, pairs: np.ndarray, q_values: np.ndarray) -> "Policy":
        """The policy that takes `pairs` in `states`. `q_values` has an entry for every pair of the space."""
        store, reader = space.store, reader_of(space.task)
        entries = ranges(store.first_pair[states], store.pair_count[states])
        q = QValues(starts_of(store.pair_count[states]), store.actions[entries], q_values[entries])
        objects, actions = tuple(statics_of(space.task).classes), tuple(space.program.actions)
        return Policy(
            space.task, objects, reader.columns, reader.cells(store.words[states]), actions, store.actions[pairs], q
        )

    def __len__(self) -> int:
        return len(self.choices)

    def __repr__(self) -> str:
        return f"<Policy from {self.task.name}: {len(self):,} rows over {len(self.objects)} objects>"

    def take(self, rows: np.ndarray) -> "Policy":
        """The partial policy of some rows, given as a mask or as indexes."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(
            self, cells=self.cells[rows], choices=self.choices[rows], q=self.q.take(rows) if self.q else None
        )

    def state(self, row: int) -> State:
        """A row as a state of its task. The facts of dropped objects are absent."""
        facts = ((column.place, column.value(cell)) for column, cell in zip(self.columns, self.cells[row].tolist()))
        return State(tables_of(self.task.world.initial.tables, facts))

    def __iter__(self) -> Iterator[tuple[State, Action]]:
        return ((self.state(row), self.actions[choice]) for row, choice in enumerate(self.choices))

    @cached_property
    def action_objects(self) -> list[list[tuple[int, str]]]:
        """For each action, the objects that it takes, each with its parameter's position."""
        return [objects_of(self.task, action) for action in self.actions]

    # These live in modules that build on this one.

    def merge(self, other: "Policy") -> "Policy":
        """The rows for whose state `other` gives the same action."""
        from pod_logic.policies.algebra import shared_rows

        return self.take(shared_rows(self, other))

    def subtract(self, other: "Policy") -> "Policy":
        """The rows for whose state `other` does not give the same action."""
        from pod_logic.policies.algebra import shared_rows

        return self.take(~shared_rows(self, other))

    def contains(self, other: "Policy") -> bool:
        """Whether every row of `other` is a row of this policy."""
        return len(other.merge(self)) == len(other)

    def abstract(self, objects: "list[str] | tuple[str, ...]") -> "Policy":
        """The policy over just these objects, with the action of highest mean Q-value in each abstract state."""
        from pod_logic.policies.abstraction import Abstraction

        return Abstraction(self, objects).policy()

    def to_arrow(self) -> "pa.Table":
        from pod_logic.policies.storage import to_arrow

        return to_arrow(self)

    def save(self, path: PathLike) -> None:
        """Write a Parquet file."""
        from pod_logic.policies.storage import Stored, write_tables

        write_tables(path, {"kind": "policy"}, [Stored(self.task.name, self, {})])


def objects_of(task: Task, action: Action) -> list[tuple[int, str]]:
    found = []
    for position, (parameter, arg) in enumerate(zip(task.domain.actions[action.name].parameters, action.args)):
        if isinstance(parameter.type, (Objects, SetOf)):
            found += [(position, str(name)) for name in (sorted(arg) if isinstance(arg, frozenset) else [arg])]
    return found
