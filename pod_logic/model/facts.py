"""Facts as labelled relations among objects."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from pod_logic.language.types import Objects, Place, Value, place_text
from pod_logic.model.state import Table

if TYPE_CHECKING:
    from pod_logic.model.task import Task

# Starts the label of a goal literal.
GOAL = "goal:"


class Fact(NamedTuple):
    """A fact, split into the objects that it is about and a label that says the rest."""

    label: str
    objects: tuple[str, ...]
    value: Value


def split_fact(task: "Task", place: Place, value: Value, prefix: str = "") -> Fact:
    """A reference becomes a relation between its owner and its value; other arguments join the label."""
    symbol, args = place
    signature = task.domain.derived.get(symbol) or task.domain.symbols.get(symbol)
    is_object = [isinstance(each.type, Objects) for each in signature.parameters] if signature else [True]
    objects = tuple(str(arg) for arg, flag in zip(args, is_object) if flag)
    others = tuple(arg for arg, flag in zip(args, is_object) if not flag)
    label = prefix + (place_text((symbol, others)) if others else symbol)
    if isinstance(value, str) and isinstance(signature.type if signature else task.world.type_of(place), Objects):
        return Fact(label, (*objects, value), True)
    return Fact(label, objects, value)


def facts_in(task: "Task", tables: Iterable[tuple[str, Table]], prefix: str = "") -> Iterator[Fact]:
    for symbol, table in tables:
        for args, value in table.rows.items():
            yield split_fact(task, (symbol, args), value, prefix)
