"""Where each changing place lies among the bits of a packed state."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pod_logic.engine.assembly import table
from pod_logic.engine.kernels.store import Symmetry
from pod_logic.errors import PodLogicError
from pod_logic.language.types import BOOL, NUMBER, Int, Objects, Place, Value, place_text
from pod_logic.model.effects import FLUENT_RANGE
from pod_logic.model.state import State, tables_of
from pod_logic.model.world import World

# The sign bit stays clear, so that words and masks are ordinary non-negative integers.
WORD_BITS = 63


class Field(NamedTuple):
    place: Place
    word: int
    shift: int
    # The value of each code. Numbers are a range; if `optional`, its first member stands for "undefined".
    values: Sequence[Value]
    optional: bool

    @property
    def mask(self) -> int:
        return (1 << (len(self.values) - 1).bit_length()) - 1

    def code(self, value: Value) -> int:
        return 0 if value is None else self.values.index(value)

    def value(self, code: int) -> Value:
        return None if self.optional and code == 0 else self.values[code]


class Layout:
    def __init__(self, world: World, possible: State) -> None:
        self._world = world
        self.fields: dict[Place, Field] = {}
        self._word = self._shift = 0
        chunks: list[tuple[int, int, int]] = []
        groups = []
        for group in world.interchangeable:
            first = len(chunks)
            for name in group:
                chunks += self._add_record([(each, (name,)) for each in world.changing_attributes(name)])
            groups.append((first, len(group), (len(chunks) - first) // len(group)))
        attributes = [(each, (name,)) for name in world.objects for each in world.changing_attributes(name)]
        places: list[Place] = [*attributes, *self._sorted_facts(possible)]
        for place in places:
            if place not in self.fields:
                self._add_record([place])
        self.fields = {place: self.fields[place] for place in places}
        self.width = self._word + 1

        fixed = np.full(self.width, 2**WORD_BITS - 1, dtype=np.int64)
        for word, shift, mask in chunks:
            fixed[word] &= ~(mask << shift)
        largest = max(map(len, world.interchangeable), default=0)
        self.symmetry = Symmetry(fixed, table(groups, 3), table(chunks, 3), np.zeros(largest, dtype=np.int8))
        self._positions = table([(field.word, field.shift, field.mask) for field in self.fields.values()], 3)

    def _sorted_facts(self, possible: State) -> list[Place]:
        order: dict[Value, int] = {name: rank for rank, name in enumerate(self._world.objects)}
        return sorted(possible.facts(), key=lambda place: (place[0], [(order.get(a, 0), str(a)) for a in place[1]]))

    def _field_for(self, place: Place) -> Field:
        world, type = self._world, self._world.type_of(place)
        type = FLUENT_RANGE if type == NUMBER else type
        if isinstance(type, Int) and type.low is not None and type.high is not None:
            given = world.initial.tables[place[0]].rows.get(place[1])
            optional = place[0] in world.domain.symbols and given is None
            values = range(type.low - optional, type.high + 1)
            if given is not None and not (isinstance(given, int) and given in values):
                raise PodLogicError(f"{place_text(place)} changes, so it must start as a whole number in {type}")
            return Field(place, 0, 0, values, optional)
        members = (False, True) if type == BOOL else world.members(type)
        return Field(place, 0, 0, (None, *members) if isinstance(type, Objects) else members, False)

    def _add_record(self, places: list[Place]) -> list[tuple[int, int, int]]:
        """Lay out one object's fields in chunks that split in the same way wherever they land."""
        parts: list[list[Field]] = [[]]
        for field in map(self._field_for, places):
            if sum(each.mask.bit_length() for each in (*parts[-1], field)) > WORD_BITS:
                parts.append([])
            parts[-1].append(field)
        chunks = []
        for part in parts:
            bits = sum(field.mask.bit_length() for field in part)
            if self._shift + bits > WORD_BITS:
                self._word, self._shift = self._word + 1, 0
            chunks.append((self._word, self._shift, (1 << bits) - 1))
            for field in part:
                self.fields[field.place] = field._replace(word=self._word, shift=self._shift)
                self._shift += field.mask.bit_length()
        return chunks

    def pack(self, states: Iterable[State]) -> np.ndarray:
        """The words of each state: [state, word]."""
        rows = []
        for state in states:
            words = [0] * self.width
            for place, value in state.facts().items():
                if place not in self.fields:
                    raise PodLogicError(f"{place_text(place)} is never true in a reachable state")
                field = self.fields[place]
                words[field.word] |= field.code(value) << field.shift
            rows.append(words)
        return table(rows, self.width)

    def codes(self, words: np.ndarray) -> np.ndarray:
        """The code in each field: [state, field], in the narrowest type that holds them all."""
        largest = int(self._positions[:, 2].max(initial=1))
        result = np.empty((len(words), len(self.fields)), dtype=np.min_scalar_type(-largest - 1))
        word, shift, mask = self._positions.T
        step = max(1, 2**16 // max(1, len(self.fields)))
        for start in range(0, len(words), step):
            result[start : start + step] = (words[start : start + step, word] >> shift) & mask
        return result

    def unpack(self, words: np.ndarray) -> State:
        """The state that one row of words holds."""
        row = words.tolist()
        facts = ((place, each.value(row[each.word] >> each.shift & each.mask)) for place, each in self.fields.items())
        return State(tables_of(self._world.initial.tables, facts))
