"""States as text."""

from collections.abc import Iterable, Sequence
from textwrap import wrap

from pod_logic.interop.drawing.board import has_map, map_rows, stored
from pod_logic.language.types import BOOL, place_text, value_text
from pod_logic.model.state import State, fact_text
from pod_logic.model.task import Task

WIDTH = 100


def attribute_texts(task: Task, name: str, state: State) -> list[str]:
    places = (((attribute, (name,))) for attribute in task.world.attributes(name))
    return [f"{place[0]}={value_text(stored(task, place, state))}" for place in places]


def object_lines(task: Task, state: State) -> list[str]:
    """A line for each object that has attributes and is not scenery."""
    world = task.world
    names = (name for name in world.objects if name not in world.scenery and world.attributes(name))
    return aligned([(name, world.objects[name][0], " ".join(attribute_texts(task, name, state))) for name in names])


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]


def wrapped(items: Iterable[str], indent: str = "", width: int = WIDTH) -> list[str]:
    """Items side by side, none of them split over two lines."""
    text = " ".join(item.replace(" ", "\xa0") for item in items)
    lines = wrap(text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\xa0", " ") for line in lines]


def fact_lines(task: Task, state: State) -> list[str]:
    """The predicates that hold and the values of functions, each symbol starting a line."""
    tables = (item for item in state.tables.items() if item[0] in task.domain.symbols)
    groups = (
        sorted(fact_text((symbol, args), value) for args, value in table.rows.items()) for symbol, table in tables
    )
    return [line for group in groups for line in wrapped(group)]


def state_lines(task: Task, state: State) -> list[str]:
    """The map if there is one, then everything that can change."""
    return [*(map_rows(task, state) if has_map(task) else ()), *object_lines(task, state), *fact_lines(task, state)]


def change_texts(task: Task, before: State, after: State) -> list[str]:
    """What differs between two states, as `+(atom)`, `-(atom)` or `(place) old -> new`."""
    old, new = before.facts(), after.facts()
    changed = [place for place in old | new if old.get(place) != new.get(place)]
    texts = []
    for place in sorted(changed, key=lambda place: (list(map(value_text, place[1])), place[0])):
        if task.world.type_of(place) == BOOL:
            texts.append(f"{'+' if place in new else '-'}{place_text(place)}")
        else:
            texts.append(f"{place_text(place)} {value_text(old.get(place))} -> {value_text(new.get(place))}")
    return texts
