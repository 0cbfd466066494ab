"""Atoms and forms, and the scanner that finds them with the grammar's terminals."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from lark import Lark

from pod_logic.language.source import Source, Span
from pod_logic.resources import GRAMMARS

_MAX_NUMBER_LENGTH = 200
# Most of a file is flat forms such as (on ?x b), whose words are set apart by spaces. Each is one token.
_FLAT = r'(?P<FLAT>\((?:[^()";?]++|(?<![^\s(])\?(?=[^\s()";?]))*+\))'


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
    type = "FORM"

    def __init__(self, source: Source, start: int, end: int, items: "list[Node] | None" = None) -> None:
        self.source = source
        self.start = start
        self.end = end
        self._items = items

    @property
    def items(self) -> "list[Node]":
        if self._items is None:
            self._items = scan(self.source, self.start + 1, self.end - 1)
        return self._items

    @property
    def head(self) -> str:
        """The word that opens the form, or '' if none does."""
        items = self._items
        if items is None:
            words = self.source.text[self.start + 1 : self.end - 1].split(None, 1)
            return words[0].lower() if words else ""
        return items[0].text if items and isinstance(items[0], Atom) and items[0].type != "STRING" else ""

    def words(self) -> list[str] | None:
        """The words of a flat form that is still unread, which is far cheaper than reading its atoms."""
        return self.source.text[self.start + 1 : self.end - 1].lower().split() if self._items is None else None


class _FlatSection(Form):
    """A flat form that starts with a keyword, whose depth the reader checks."""

    __slots__ = ()
    type = "SECTION"


Node = Atom | Form


@cache
def parser() -> Lark:
    grammar = (GRAMMARS / "oomdp.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic")


@cache
def _scanner(flat_forms: bool, comments: bool = False) -> re.Pattern[str]:
    """The grammar's terminals as one pattern, several times faster than Lark's own lexer."""
    terminals = sorted(parser().terminals, key=lambda terminal: (terminal.pattern.type != "str", -terminal.priority))
    patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in terminals}
    skipped = "|".join(patterns.pop(name) for name in (["SPACE"] if comments else ["SPACE", "COMMENT"]))
    named = [_FLAT] * flat_forms + [f"(?P<{name}>{pattern})" for name, pattern in patterns.items()]
    return re.compile(rf"(?:{skipped})*+(?:{'|'.join(named)}|(?P<STRAY>.)|\Z)")


def scan(source: Source, start: int, end: int, flat_forms: bool = True) -> list[Any]:
    """The tokens of a stretch of text. With `flat_forms`, a form that holds no other is one token."""
    tokens: list[Node] = []
    add, text = tokens.append, source.text
    for match in _scanner(flat_forms).finditer(text, start, end):
        kind = match.lastgroup
        if kind == "FLAT":
            first, last = match.span(kind)
            add((_FlatSection if text[first + 1] == ":" else Form)(source, first, last))
        elif kind == "STRING":
            add(Atom(source, match.start(kind), match.end(), kind, match[kind][1:-1]))
        elif kind:
            first, last = match.span(kind)
            too_long = last - first > _MAX_NUMBER_LENGTH and kind == "NUMBER"
            add(Atom(source, first, last, "NAME" if too_long else kind, text[first:last].lower()))
    return tokens


def lexemes(text: str) -> Iterator[tuple[str, int]]:
    """Each token and comment as it is written, with the number of line breaks before it."""
    for match in _scanner(False, True).finditer(text):
        if kind := match.lastgroup:
            yield match[kind], text.count("\n", match.start(), match.start(kind))
