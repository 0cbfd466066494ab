"""The tables of a study file: typed access to their keys, with errors that point at the text."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from math import prod
from typing import Any

from pod_logic.errors import PodLogicError, unknown_name
from pod_logic.language.diagnostics import Diagnostic, LanguageError
from pod_logic.language.source import Source, Span

MAX_SWEEP = 1000
_KINDS = {str: "text", bool: "true or false"}


class Keys:
    """The keys in force at one place: a table's own, over those of the tables around it."""

    def __init__(self, source: Source, values: Mapping[str, Any] | None = None) -> None:
        self.source = source
        self.values = dict(values or {})

    def inner(self, table: Mapping[str, Any], known: Collection[str]) -> "Keys":
        keys = Keys(self.source, self.values | dict(table))
        for key in table:
            if key not in known:
                raise keys.error(key, str(unknown_name("key", str(key), known)))
        return keys

    def error(self, key: str, message: str, value: Any = None) -> PodLogicError:
        """TOML readers give no positions, so this looks for the key, and then for its value."""
        text, value = self.source.text, self.values.get(key) if value is None else value
        name = re.escape(str(key))
        found = list(re.finditer(rf"(?m)(?:^|[{{,\[])[ \t\[]*[\"']?({name})[\"']?[ \t]*[=\].]", text))
        if not found:
            return PodLogicError(f"{self.source.name}: error: {message}")
        written = re.compile(rf"[^\n]*?(?<![\w.]){re.escape(shown(value))}(?![\w.])")
        match = next((each for each in found[:100] if written.match(text, each.end())), found[0])
        return LanguageError([Diagnostic(Span(self.source, *match.span(1)), "error", message)])

    @contextmanager
    def blame(self, key: str, value: Any = None) -> Iterator[None]:
        """Point errors at a key, unless they point into some other file."""
        try:
            yield
        except LanguageError:
            raise
        except (PodLogicError, OverflowError) as error:
            raise self.error(key, str(error), value) from None

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        value = self.values.get(key, default)
        if value is not None and not isinstance(value, kind):
            raise self.error(key, f"{key} must be {_KINDS[kind]}, not {shown(value)}")
        return value

    def name(self, key: str, default: str | None = None) -> str:
        """One line of text, which must be given unless it has a default."""
        value = self.get(key, str, default)
        if value is None:
            raise self.error(key, f"the key '{key}' is missing")
        if not value.strip() or re.search("[\x00-\x1f\x7f-\x9f\ufffe\uffff]", value):
            raise self.error(key, f"{key} must be one line of printable text")
        return str(value)

    def whole(self, key: str, default: int, least: int, most: int) -> int:
        value = self.values.get(key, default)
        if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
            raise self.error(key, f"{key} must be a whole number from {least:,} to {most:,}, not {shown(value)}")
        return value

    def listed(self, key: str) -> list[Any]:
        """A key's values. One alone need not be in a list."""
        value = self.values.get(key, [])
        return list(value) if isinstance(value, (list, tuple)) else [value]

    def sweep(self, names: Collection[str]) -> Iterator[tuple["Keys", dict[str, Any]]]:
        """Each combination of the lists among these keys, with the values that tell it from the others."""
        lists = {key: self.listed(key) for key in self.values if key in names}
        for key, values in lists.items():
            if not values:
                raise self.error(key, f"{key} is an empty list")
        if (count := prod(map(len, lists.values()))) > MAX_SWEEP:
            longest = max(lists, key=lambda key: len(lists[key]))
            raise self.error(longest, f"this sweep has {count:,} combinations; the limit is {MAX_SWEEP:,}")
        for combination in product(*lists.values()):
            chosen = dict(zip(lists, combination))
            yield Keys(self.source, self.values | chosen), {k: v for k, v in chosen.items() if len(lists[k]) > 1}


def shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def qualified(name: str, settings: Mapping[str, Any]) -> str:
    """`ppb (count=2, alpha=0.1)`."""
    return f"{name} ({', '.join(f'{key}={shown(value)}' for key, value in settings.items())})" if settings else name
