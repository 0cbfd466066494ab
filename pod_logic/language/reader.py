"""Reads text into forms and atoms with the Lark grammar."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer

from pod_logic.language.brackets import report_unbalanced
from pod_logic.language.diagnostics import Report
from pod_logic.language.source import Source, Span
from pod_logic.limits import MAX_NESTING
from pod_logic.resources import GRAMMARS

_MAX_NUMBER_LENGTH = 200
_UNREADABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\ufffd\u200b\ufeff\u201c\u201d]")
_UNREADABLE_OUTSIDE_COMMENTS = re.compile(rf';[^\n]*|"[^"\n\ufffd]*"|({_UNREADABLE.pattern})')
# Most of a large file is facts such as (on a b). Each goes to the parser as one token.
_FLAT = r'(?P<FLAT>\((?:[^()";?]|\?(?=[^\s()";?]))*+\))'


class Atom(Span):
    """A token. `type` is its terminal in the grammar; `text` is in lower case unless it is a string."""

    __slots__ = ("text", "type")

    def __init__(self, source: Source, start: int, end: int, type: str, text: str) -> None:
        self.source = source
        self.start = start
        self.end = end
        self.type = type
        self.text = text


class Form(Span):
    """A parenthesised list."""

    __slots__ = ("_items",)
    type = "NAME"  # The parser takes a flat form wherever it takes a name.

    def __init__(self, source: Source, start: int, end: int, items: "list[Node] | None" = None) -> None:
        self.source = source
        self.start = start
        self.end = end
        self._items = items

    @property
    def items(self) -> "list[Node]":
        if self._items is None:
            self._items = list(_tokens(self.source, self.start + 1, self.end - 1))
        return self._items

    @property
    def head(self) -> str:
        """The word that opens the form, or '' if none does."""
        items = self.items
        return items[0].text if items and isinstance(items[0], Atom) and items[0].type != "STRING" else ""

    def words(self) -> list[str] | None:
        """The words of a flat form that is still unread, which is far cheaper than reading its atoms."""
        return self.source.text[self.start + 1 : self.end - 1].lower().split() if self._items is None else None


Node = Atom | Form


class _BuildForms(Transformer):
    def form(self, children: list[Any]) -> Form:
        return Form(children[0].source, children[0].start, children[-1].end, children[1:-1])

    def start(self, children: list[Node]) -> list[Node]:
        return children


@cache
def _parser() -> Lark:
    grammar = (GRAMMARS / "oomdp.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_BuildForms())


@cache
def _scanner() -> re.Pattern[str]:
    """The grammar's terminals as one pattern, several times faster than Lark's own lexer."""
    terminals = sorted(_parser().terminals, key=lambda terminal: -terminal.priority)
    patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in terminals}
    skipped = f"(?:{patterns.pop('SPACE')}|{patterns.pop('COMMENT')})*+"
    named = "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())
    return re.compile(rf"{skipped}(?:{_FLAT}|{named}|(?P<STRAY>.)|\Z)")


def _tokens(source: Source, start: int, end: int) -> Iterator[Node]:
    for match in _scanner().finditer(source.text, start, end):
        kind = match.lastgroup
        if kind == "FLAT":
            yield Form(source, match.start(kind), match.end())
        elif kind == "STRING":
            yield Atom(source, match.start(kind), match.end(), kind, match[kind][1:-1])
        elif kind:
            text = match[kind].lower()
            too_long = kind == "NUMBER" and len(text) > _MAX_NUMBER_LENGTH
            yield Atom(source, match.start(kind), match.end(), "NAME" if too_long else kind, text)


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


def read(source: Source, report: Report) -> list[Node] | None:
    """The top-level forms of a source, or None once a syntax error has been reported."""
    if _report_unreadable(source, report):
        return None
    parser = _parser().parse_interactive("").parser_state
    feed: Any = parser.feed_token
    depth = 0
    strays = False
    for token in _tokens(source, 0, len(source.text)):
        if token.type == "LPAR":
            depth += 1
            if depth >= MAX_NESTING:
                report.error(token, f"forms are nested past the limit of {MAX_NESTING} levels", "flatten them")
                return None
        elif token.type == "RPAR":
            depth -= 1
            if depth < 0:
                break
        elif token.type == "STRAY":
            strays = True
            quote = token.written == '"'
            report.error(token, "this string is not closed on its line" if quote else "'?' needs a variable's name")
            continue
        feed(token)
    if strays:
        return None
    if depth:
        report_unbalanced(source, report)
        return None
    forms: list[Node] = feed(Token("$END", ""), True)
    return forms
