"""Located errors and warnings."""

import unicodedata
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from pod_logic.errors import PodLogicError, suggest
from pod_logic.language.source import Source, Span

_EXCERPT_WIDTH = 160
# A suggestion compares a word with every known name, which is too slow for a large file that is wrong throughout.
_SPELLING_BUDGET = 200_000
# Past this many, diagnostics with one message are folded into the last that is shown.
_MAX_ALIKE = 5
_MAX_PRINTED = 100


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _columns(text: str) -> int:
    """The width of a text in a terminal."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning. `repeats` are the other places with the same mistake."""

    span: Span = field(repr=False)
    severity: Literal["error", "warning"]
    message: str
    hint: str | None = None
    repeats: tuple[Span, ...] = field(default=(), repr=False)
    # Diagnostics with one cause, such as the uses of an undeclared name, are reported as one.
    cause: Hashable = field(default=None, repr=False, compare=False)

    @property
    def file(self) -> str:
        return self.span.source.name

    @property
    def line(self) -> int:
        return self.span.line

    @property
    def column(self) -> int:
        return self.span.column

    def as_dict(self) -> dict[str, object]:
        fields = {name: getattr(self, name) for name in ("file", "line", "column", "severity", "message", "hint")}
        return fields | {"repeats": [{"line": span.line, "column": span.column} for span in self.repeats]}

    def __str__(self) -> str:
        notes = [*self._excerpt(), *([self.hint] if self.hint else [])]
        if lines := sorted({span.line for span in self.repeats} - {self.line}):
            more = f" and {len(lines) - 8:,} more" if lines[8:] else ""
            notes.append(f"also on line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:8]))}{more}")
        return "\n  ".join([f"{self.span.location}: {self.severity}: {self.message}", *notes])

    def _excerpt(self) -> list[str]:
        if not self.span.source.text:
            return []
        skipped = max(0, self.column - _EXCERPT_WIDTH + 40)
        line = self.span.source.line(self.line)[skipped : skipped + _EXCERPT_WIDTH]
        start = self.column - 1 - skipped
        before = _columns(line[:start].expandtabs(4))
        width = _columns(line[: start + self.span.end - self.span.start].expandtabs(4)) - before
        return [line.expandtabs(4), f"{' ' * before}^{'~' * (width - 1)}"]


def listing(diagnostics: list[Diagnostic]) -> str:
    """The diagnostics as a terminal shows them."""
    left_out = len(diagnostics) - _MAX_PRINTED
    return "\n".join([*map(str, diagnostics[:_MAX_PRINTED]), *([f"and {left_out:,} more"] if left_out > 0 else [])])


class LanguageError(PodLogicError):
    """A text has errors. `diagnostics` holds them all."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return listing(self.diagnostics)


class Malformed(Exception):
    """Abandons one form whose error has been reported, so that checking goes on with the next."""


class Report:
    """Collects the diagnostics of one run, leaving out those that only follow from others."""

    def __init__(self) -> None:
        self._found: dict[str, dict[tuple[int, str], Diagnostic]] = {}
        self._spelling_budget = _SPELLING_BUDGET
        self._spellings: dict[Hashable, str | None] = {}
        # Words of malformed declarations. That they are unknown is no news.
        self.excused: set[str] = set()
        self.error_count = 0

    def add(self, diagnostic: Diagnostic) -> None:
        self.error_count += diagnostic.severity == "error"
        self._found.setdefault(diagnostic.file, {}).setdefault((diagnostic.span.start, diagnostic.message), diagnostic)

    def extend(self, other: "Report") -> None:
        for found in other._found.values():
            for diagnostic in found.values():
                self.add(diagnostic)
        self.excused |= other.excused

    def error(self, span: Span, message: str, hint: str | None = None, cause: Hashable = None) -> Malformed:
        """Record an error. Raise the result to give up on the enclosing form."""
        if span.source.is_garbled(span.start):
            return self.follow_on()
        self.add(Diagnostic(span, "error", message, hint, cause=cause))
        return Malformed()

    def whole_file(self, name: str, message: str) -> None:
        """An error that has no place within its file, such as that there is none."""
        self.error(Span(Source("", name), 0, 0), message)

    def withdraw(self, opening: str) -> None:
        """Drop the diagnostics whose messages start so, because something found since explains them."""
        for name, found in self._found.items():
            self._found[name] = {key: each for key, each in found.items() if not each.message.startswith(opening)}

    def follow_on(self) -> Malformed:
        """As `error`, for a fault that an earlier error explains."""
        self.error_count += 1
        return Malformed()

    def warn(self, span: Span, message: str, hint: str | None = None, cause: Hashable = None) -> None:
        if not span.source.is_garbled(span.start):
            self.add(Diagnostic(span, "warning", message, hint, cause=cause))

    def excuse(self, span: Span) -> None:
        self.excused.update(span.words_within())

    def unknown(self, span: Span, kind: str, name: str, known: Iterable[str], hint: str | None = None) -> Malformed:
        is_variable = name.startswith("?")
        if name in self.excused and name[0] not in "?:":
            return self.follow_on()
        # A variable belongs to its section, and any other name to the file.
        cause = name, (span.section_start if is_variable else None)
        if cause not in self._spellings and self._spelling_budget > 0:
            names = list(known)
            self._spelling_budget -= len(names) + 100
            self._spellings[cause] = suggest(name, names)
        return self.error(span, f"unknown {kind} '{name}'", self._spellings.get(cause) or hint, cause)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """File by file, in the order of the text."""
        return [each for found in self._found.values() for each in _folded([found[key] for key in sorted(found)])]

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]

    def raise_errors(self) -> None:
        if self.error_count and (errors := self.errors):
            raise LanguageError(errors)


def _folded(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    groups: dict[Hashable, list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        groups.setdefault(diagnostic.cause or diagnostic.message, []).append(diagnostic)
    shown: list[Diagnostic] = []
    for group in groups.values():
        kept = 1 if group[0].cause else _MAX_ALIKE
        if group[kept:]:
            group[kept - 1] = replace(group[kept - 1], repeats=tuple(each.span for each in group[kept:]))
        shown += group[:kept]
    return sorted(shown, key=lambda diagnostic: diagnostic.span.start)
