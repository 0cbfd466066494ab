"""Terminal output. Users' text is shown as text: never as Rich markup, and never as escape codes."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from pod_logic.progress import Advance

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Work that ends sooner than this shows no bar.
_PATIENCE_SECONDS = 0.4


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def say(text: str = "") -> None:
    """A result, to standard output."""
    print(printable(text))


def note(text: str) -> None:
    """A message, to standard error."""
    print(printable(text), file=sys.stderr)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def number_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:,.7g}"
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def say_fields(fields: dict[str, Any]) -> None:
    width = max(map(len, fields))
    for name, value in fields.items():
        say(f"{name.replace('_', ' '):<{width}}  {number_text(value)}")


def say_table(headers: Sequence[str], rows: Iterable[Sequence[Any]], left: Sequence[int] = (0,)) -> None:
    """Columns are aligned right, except those in `left`."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(headers):
        table.add_column(Text(header), justify="left" if index in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(number_text(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@cache
def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def show_progress(description: str, total: int | None) -> Iterator[Advance]:
    due = time.monotonic() + _PATIENCE_SECONDS
    shown: list[Any] = []

    def advance(done: int) -> None:
        if shown:
            _bars().update(shown[0], completed=done)
        elif time.monotonic() > due:
            _bars().start()
            shown.append(_bars().add_task(printable(description), total=total, completed=done))

    try:
        yield advance
    finally:
        if shown:
            _bars().remove_task(shown[0])
            if not _bars().tasks:
                _bars().stop()
