"""Reads text into forms and atoms with the Lark grammar."""

import re
from typing import Any

from lark import Token

from pod_logic.language.diagnostics import Report
from pod_logic.language.source import Source, Span
from pod_logic.language.tokens import Atom as Atom
from pod_logic.language.tokens import Form as Form
from pod_logic.language.tokens import Node as Node
from pod_logic.language.tokens import parser, scan
from pod_logic.limits import MAX_NESTING

_UNREADABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\ufffd\u200b\ufeff\u201c\u201d]")
_UNREADABLE_OUTSIDE_COMMENTS = re.compile(rf';[^\n]*|"[^"\n\ufffd]*"|({_UNREADABLE.pattern})')


def _report_unreadable(source: Source, report: Report) -> bool:
    if not _UNREADABLE.search(source.text):
        return False
    for match in _UNREADABLE_OUTSIDE_COMMENTS.finditer(source.text):
        if character := match[1]:
            span = Span(source, *match.span())
            if character == "\ufffd":
                report.error(span, "this is not UTF-8 or UTF-16 text", "save the file as UTF-8")
            elif character in "\u201c\u201d":
                report.error(span, "a curly quotation mark", 'strings take straight quotes: "')
            else:
                report.error(span, f"an invisible character, U+{ord(character):04X}", "delete it")
            return True
    return False


def read(source: Source, report: Report, recover: bool = False) -> list[Node] | None:
    """The top-level forms of a source, or None once a syntax error has been reported.

    With `recover`, misplaced parentheses are reported and then put right, so that checking can go on.
    """
    if _report_unreadable(source, report):
        return None
    tokens = scan(source, 0, len(source.text))
    if _report_strays(tokens, report):
        return None
    if not _is_in_order(tokens, source.text):
        from pod_logic.language.brackets import repair

        diagnostics, repaired, guessed = repair(scan(source, 0, len(source.text), flat_forms=False))
        for diagnostic in diagnostics:
            report.add(diagnostic)
        if diagnostics:
            if not recover or repaired is None:
                return None
            tokens, source.garbled = repaired, guessed
    return _parse(tokens, report)


def _report_strays(tokens: list[Any], report: Report) -> bool:
    strays = [token for token in tokens if token.type == "STRAY"]
    for token in strays:
        quote = token.written == '"'
        report.error(token, "this string is not closed on its line" if quote else "'?' needs a variable's name")
    return bool(strays)


def _is_in_order(tokens: list[Any], text: str) -> bool:
    """Whether the parentheses balance, and leave each keyword at the depth of a section."""
    depth = 0
    for token in tokens:
        kind = token.type
        if kind == "LPAR":
            depth += 1
        elif kind == "RPAR":
            depth -= 1
            if depth < 0:
                return False
        elif kind == "KEYWORD":
            if depth != 2 + (token.text == ":rule"):
                return False
        elif depth != 1 and token.__class__ is Form and text[token.start + 1] == ":":
            return False
    return depth == 0


def _parse(tokens: list[Any], report: Report) -> list[Node] | None:
    feed: Any = parser().parse_interactive("").parser_state.feed_token
    depth = 0
    for token in tokens:
        if token.type == "LPAR":
            depth += 1
            if depth >= MAX_NESTING:
                report.error(token, f"forms are nested past the limit of {MAX_NESTING} levels", "flatten them")
                return None
        elif token.type == "RPAR":
            depth -= 1
            if depth < 0:
                report.error(token, "this ')' is one too many", "it closes nothing")
                return None
        feed(token)
    forms: list[Node] = feed(Token("$END", ""), True)
    return forms
