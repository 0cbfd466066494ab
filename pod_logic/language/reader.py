"""Reads text into forms and atoms with the Lark grammar."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from pod_logic.language.diagnostics import Report
from pod_logic.language.source import NOWHERE, Source, Span
from pod_logic.language.tokens import Atom as Atom
from pod_logic.language.tokens import Form as Form
from pod_logic.language.tokens import Node as Node
from pod_logic.language.tokens import parser, scan
from pod_logic.limits import MAX_NESTING

_TELLING = frozenset(["KEYWORD", "SECTION", "STRAY"])
_UNREADABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff\ufffd\u200b\ufeff\u201c\u201d]")
_UNREADABLE_OUTSIDE_COMMENTS = re.compile(rf';[^\n]*|"[^"\n\ud800-\udfff\ufffd]*"|({_UNREADABLE.pattern})')


def _report_unreadable(source: Source, report: Report) -> bool:
    if not _UNREADABLE.search(source.text):
        return False
    for match in _UNREADABLE_OUTSIDE_COMMENTS.finditer(source.text):
        if character := match[1]:
            span = Span(source, *match.span())
            if character == "\ufffd" or "\ud800" <= character <= "\udfff":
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
    with suppress(_Disorder):
        return _parse(scan(source, 0, len(source.text)), report, strict=True)

    from pod_logic.language.brackets import repair

    tokens = scan(source, 0, len(source.text), flat_forms=False)
    if _report_strays(tokens, report):
        return None
    diagnostics, repaired, guessed = repair(tokens)
    for diagnostic in diagnostics:
        report.add(diagnostic)
    if diagnostics:
        if not recover or repaired is None:
            return None
        tokens, source.garbled = repaired, guessed
    with suppress(_Disorder):
        return _parse(tokens, report, strict=False)
    return None


def _report_strays(tokens: list[Atom], report: Report) -> bool:
    strays = [token for token in tokens if token.type == "STRAY"]
    for token in strays:
        quote = token.written == '"'
        report.error(token, "this string is not closed on its line" if quote else "'?' needs a variable's name")
    return bool(strays)


class _Disorder(Exception):
    """The tokens need a closer look."""


class _Run(list[Node]):
    """Neighbouring atoms and flat forms, which go to the parser as one name."""

    type = "NAME"


def _extend(children: list[Any]) -> list[Node]:
    if len(children) == 2:
        children[0] += children[1]
    return children[0] if children else []


def _form(children: list[Any]) -> list[Node]:
    opener = children[0]
    return [Form(opener.source, opener.start, children[-1].end, children[1] if len(children) == 3 else [])]


@cache
def _builders() -> dict[Any, Callable[[list[Any]], list[Node]]]:
    """What each rule of the grammar makes: a list of nodes, at a fraction of the cost of Lark's trees."""
    return {rule: _form if rule.origin.name == "form" else _extend for rule in parser().rules}


def _parse(tokens: list[Any], report: Report, strict: bool) -> list[Node] | None:
    """With `strict`, keywords must stand at the depth of sections, as they do if each parenthesis is in its place."""
    state: Any = parser().parse_interactive("").parser_state
    state.parse_conf.callbacks = _builders()
    feed = state.feed_token
    depth, run = 0, _Run()
    for token in tokens:
        kind = token.type
        if kind == "LPAR" or kind == "RPAR":
            depth += 1 if kind == "LPAR" else -1
            if depth >= MAX_NESTING and not strict:
                report.error(token, f"forms are nested past the limit of {MAX_NESTING} levels", "flatten them")
            elif depth < 0 and not strict:
                report.error(token, "this ')' is one too many", "it closes nothing")
            if not 0 <= depth < MAX_NESTING:
                raise _Disorder
            if run:
                feed(run)
                run = _Run()
            feed(token)
            continue
        run.append(token)
        if strict and kind in _TELLING:
            if kind == "STRAY" or depth != (1 if kind == "SECTION" else 2 + (token.text == ":rule")):
                raise _Disorder
    if depth:
        raise _Disorder
    if run:
        feed(run)
    forms: list[Node] = feed(Atom(NOWHERE.source, 0, 0, "$END", ""), True)
    return forms
