"""The columns of a policy table: one for each attribute or fact that can change."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pod_logic.engine.program import program_of
from pod_logic.language.types import BOOL, Enum, Objects, Place, Type, Value, value_text
from pod_logic.model.facts import split_fact
from pod_logic.model.task import Task

UNDEFINED = -(2**62)


class Column(NamedTuple):
    """A cell holds a number itself, the index of an enum value, or 0 or 1, so that it means the same in every task.

    A reference has one true-or-false column for each `referent`.
    """

    place: Place
    referent: str | None
    type: Type
    label: str
    objects: tuple[str, ...]

    @staticmethod
    def of(task: Task, place: Place, referent: str | None = None) -> "Column":
        label, objects, _ = split_fact(task, place, referent)
        return Column(place, referent, BOOL if referent else task.world.type_of(place), label, objects)

    @property
    def name(self) -> str:
        return f"{self.place[0]}({', '.join(map(value_text, self.place[1]))})" + (
            f"={self.referent}" if self.referent else ""
        )

    def value(self, cell: int) -> Value:
        if self.type == BOOL:
            return (self.referent or True) if cell else None
        return self.type.values[cell] if isinstance(self.type, Enum) else None if cell == UNDEFINED else cell


class Reader:
    """Reads packed states of one task as table rows."""

    def __init__(self, task: Task) -> None:
        self._layout = program_of(task).layout
        columns, fields, offsets, referents, optional = [], [], [], [], []
        for index, field in enumerate(self._layout.fields.values()):
            refers = isinstance(task.world.type_of(field.place), Objects)
            for code in range(1, len(field.values)) if refers else [0]:
                columns.append(Column.of(task, field.place, str(field.values[code]) if refers else None))
                fields.append(index)
                offsets.append(field.values.start if isinstance(field.values, range) else 0)
                referents.append(code)
                optional.append(field.optional)
        self.columns = tuple(columns)
        self._fields = np.array(fields, dtype=np.int64)
        self._referents, self._optional = np.array(referents, dtype=np.int64), np.array(optional, dtype=bool)
        ends = [abs(offset) + 2 * field.mask for offset, field in zip(offsets, self._chosen(fields))]
        self._type = np.min_scalar_type(UNDEFINED if any(optional) else -max(ends, default=1) - 1)
        self._offsets = np.array(offsets, dtype=self._type)
        self._is_plain = not any(referents) and not any(optional)

    def _chosen(self, indexes: Sequence[int]) -> list:
        fields = list(self._layout.fields.values())
        return [fields[index] for index in indexes]

    def cells(self, words: np.ndarray) -> np.ndarray:
        """[state, column], in a narrow integer type."""
        codes = self._layout.codes(words)
        if self._is_plain:
            return codes + self._offsets
        codes = codes[:, self._fields]
        cells = np.where(self._referents > 0, codes == self._referents, codes + self._offsets)
        return np.where(self._optional & (codes == 0), np.int64(UNDEFINED), cells).astype(self._type)


def reader_of(task: Task) -> Reader:
    if Reader not in task.cache:
        task.cache[Reader] = Reader(task)
    reader: Reader = task.cache[Reader]
    return reader
