"""Finds where an unbalanced parenthesis most likely belongs."""

import re

from pod_logic.language.diagnostics import Report
from pod_logic.language.source import Source, Span

_BRACKETS = re.compile(r';[^\n]*|"[^"\n]*"|([()])')


def report_unbalanced(source: Source, report: Report) -> None:
    opened: list[int] = []
    for match in _BRACKETS.finditer(source.text):
        if match[1] == "(":
            opened.append(match.start())
        elif match[1] and opened:
            opened.pop()
        elif match[1]:
            report.error(Span(source, *match.span()), "this ')' closes nothing")
            return
    report.error(Span(source, opened[-1], opened[-1] + 1), "this '(' is never closed")
