"""Immutable states, held as one small table for each predicate, function or attribute."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pod_logic.language.types import Place, Value, place_text, value_text

Args = tuple[Value, ...]
# With at most this many rows for each change, building an index again is as fast as mending it.
_CHEAP_TO_INDEX = 8


class Table:
    """The values of one symbol, by its arguments. False and `none` are left out."""

    __slots__ = ("_hash", "_indexes", "rows")

    def __init__(self, rows: dict[Args, Value]) -> None:
        self.rows = rows
        self._hash: int | None = None
        self._indexes: dict[tuple[int, ...], dict[Args, list[Args]]] = {}

    def matching(self, positions: tuple[int, ...], key: Args) -> Sequence[Args]:
        """The rows, each with its value appended, that hold `key` at `positions`."""
        index = self._indexes.get(positions)
        if index is None:
            index = self._indexes[positions] = {}
            for args, value in self.rows.items():
                row = (*args, value)
                index.setdefault(tuple([row[position] for position in positions]), []).append(row)
        return index.get(key, ())

    def grow(self, args: Args) -> None:
        """Make a fact true in place. Only for a table that no state has been hashed with."""
        self.rows[args] = True
        row = (*args, True)
        for index, key in self._entries(row):
            index.setdefault(key, []).append(row)

    def changed(self, values: Mapping[Args, Value]) -> "Table":
        """A table with these values. A large one inherits the indexes, sharing the entries that stay the same."""
        table = Table(self.rows.copy())
        if len(self.rows) > _CHEAP_TO_INDEX * len(values):
            table._indexes = {positions: index.copy() for positions, index in list(self._indexes.items())}
        for args, value in values.items():
            if (old := table.rows.get(args)) is not None:
                for index, key in table._entries((*args, old)):
                    index[key] = rest = list(index[key])
                    rest.remove((*args, old))
                    if not rest:
                        del index[key]
            if value is None or value is False:
                table.rows.pop(args, None)
            else:
                table.rows[args] = value
                for index, key in table._entries((*args, value)):
                    index[key] = [*index.get(key, ()), (*args, value)]
        return table

    def _entries(self, row: Args) -> list[tuple[dict[Args, list[Args]], Args]]:
        """Each index, with the key under which it holds a row."""
        return [(index, tuple([row[n] for n in positions])) for positions, index in self._indexes.items()]

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Table) and self.rows == other.rows)

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.rows.items()))
        return self._hash

    def __reduce__(self) -> tuple[type, tuple[dict[Args, Value]]]:
        # A string's hash differs between processes, so the cached one must not travel.
        return Table, (self.rows,)


def tables_of(symbols: Iterable[str], facts: Iterable[tuple[Place, Value]]) -> dict[str, Table]:
    rows: dict[str, dict[Args, Value]] = {symbol: {} for symbol in symbols}
    for (symbol, args), value in facts:
        if value is not None and value is not False:
            rows[symbol][args] = value
    return {symbol: Table(each) for symbol, each in rows.items()}


class State:
    """Everything that can change. Scenery and static facts belong to the task."""

    __slots__ = ("derived", "tables")

    def __init__(self, tables: Mapping[str, Table]) -> None:
        self.tables = tables
        # The interpreter's memo of derived values in this state.
        self.derived: dict[object, Value | Table] = {}

    def facts(self) -> dict[Place, Value]:
        """Each place that holds something other than false or `none`."""
        return dict(self._items())

    def _items(self) -> Iterator[tuple[Place, Value]]:
        for symbol, table in self.tables.items():
            for args, value in table.rows.items():
                yield (symbol, args), value

    def changed(self, values: Mapping[Place, Value]) -> "State":
        """A state with these values, sharing the tables that they leave alone."""
        changes: dict[str, dict[Args, Value]] = {}
        for (symbol, args), value in values.items():
            changes.setdefault(symbol, {})[args] = value
        tables = {symbol: self.tables[symbol].changed(each) for symbol, each in changes.items()}
        return State({**self.tables, **tables}) if tables else self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self.tables == other.tables

    def __hash__(self) -> int:
        return hash(tuple(self.tables.values()))

    def __reduce__(self) -> tuple[type, tuple[Mapping[str, Table]]]:
        return State, (self.tables,)

    def __str__(self) -> str:
        return " ".join(sorted(fact_text(place, value) for place, value in self._items()))

    def excerpt(self, length: int = 600) -> str:
        """As much of the state as an error message should show."""
        text = str(self) or "(nothing is true)"
        return text if len(text) <= length else f"{text[:length]} ..."

    def __repr__(self) -> str:
        return f"<State {self}>"


def fact_text(place: Place, value: Value) -> str:
    return place_text(place) if value is True else f"(= {place_text(place)} {value_text(value)})"


@dataclass(frozen=True, slots=True)
class Action:
    """A ground action. It prints as a step of an IPC plan."""

    name: str
    args: Args = ()

    def __str__(self) -> str:
        return place_text((self.name, self.args))


def plan_text(plan: Sequence[Action], cost: float | None) -> str:
    """A plan in the format of the International Planning Competition."""
    footer = "" if cost is None else f"; cost = {cost + 0.0:.12g} ({'unit' if cost == len(plan) else 'general'} cost)\n"
    return "".join(f"{action}\n" for action in plan) + footer
