"""Located errors and warnings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pod_logic.errors import PodLogicError, suggest
from pod_logic.language.source import Span

_EXCERPT_WIDTH = 160
# Spelling suggestions compare against every known name, too slow for a file that is wrong throughout.
_MAX_SUGGESTIONS = 50


@dataclass(frozen=True)
class Diagnostic:
    span: Span
    severity: Literal["error", "warning"]
    message: str
    hint: str | None = None

    def as_dict(self) -> dict[str, str | int | None]:
        return {
            "file": self.span.source.name,
            "line": self.span.line,
            "column": self.span.column,
            "severity": self.severity,
            "message": self.message,
            "hint": self.hint,
        }

    def __str__(self) -> str:
        column = self.span.column - 1
        skipped = max(0, column - _EXCERPT_WIDTH + 40)
        line = self.span.source.line(self.span.line)[skipped : skipped + _EXCERPT_WIDTH]
        before = line[: column - skipped]
        width = max(1, min(self.span.end - self.span.start, len(line) - len(before)))
        lines = [
            f"{self.span.location}: {self.severity}: {self.message}",
            f"  {line.expandtabs(4)}",
            f"  {' ' * len(before.expandtabs(4))}^{'~' * (width - 1)}",
        ]
        return "\n".join([*lines, f"  {self.hint}"] if self.hint else lines)


class LanguageError(PodLogicError):
    """A text has errors. `diagnostics` holds them all."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class Malformed(Exception):
    """Abandons one form whose error has been reported, so that checking goes on with the next."""


class Report:
    """Collects the diagnostics of one run."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int, str], Diagnostic] = {}
        self.error_count = 0

    def add(self, diagnostic: Diagnostic) -> None:
        self.error_count += diagnostic.severity == "error"
        self._found.setdefault((diagnostic.span.source.name, diagnostic.span.start, diagnostic.message), diagnostic)

    def error(self, span: Span, message: str, hint: str | None = None) -> Malformed:
        """Record an error. Raise the result to give up on the enclosing form."""
        self.add(Diagnostic(span, "error", message, hint))
        return Malformed()

    def warn(self, span: Span, message: str, hint: str | None = None) -> None:
        self.add(Diagnostic(span, "warning", message, hint))

    def unknown(self, span: Span, kind: str, name: str, known: Iterable[str], hint: str | None = None) -> Malformed:
        spelling = suggest(name, known) if len(self._found) < _MAX_SUGGESTIONS else None
        return self.error(span, f"unknown {kind} '{name}'", spelling or hint)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [self._found[key] for key in sorted(self._found)]

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]

    def raise_errors(self) -> None:
        if errors := self.errors:
            raise LanguageError(errors)
