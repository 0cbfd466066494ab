"""Atoms and forms, and the scanner that finds them with the grammar's terminals."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from lark import Lark, Transformer

from pod_logic.language.source import Source, Span
from pod_logic.resources import GRAMMARS

_MAX_NUMBER_LENGTH = 200
# Most of a large file is facts such as (on a b). Each goes to the parser as one token.
_FLAT = r'(?P<FLAT>\((?:[^()";?]++|\?(?=[^\s()";?]))*+\))'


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
            self._items = scan(self.source, self.start + 1, self.end - 1)
        return self._items

    @property
    def head(self) -> str:
        """The word that opens the form, or '' if none does."""
        items = self._items or self.items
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
def parser() -> Lark:
    grammar = (GRAMMARS / "oomdp.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", keep_all_tokens=True, transformer=_BuildForms())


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
    add = tokens.append
    for match in _scanner(flat_forms).finditer(source.text, start, end):
        kind = match.lastgroup
        if kind == "FLAT":
            add(Form(source, match.start(kind), match.end()))
        elif kind == "STRING":
            add(Atom(source, match.start(kind), match.end(), kind, match[kind][1:-1]))
        elif kind:
            text = match[kind].lower()
            too_long = kind == "NUMBER" and len(text) > _MAX_NUMBER_LENGTH
            add(Atom(source, match.start(kind), match.end(), "NAME" if too_long else kind, text))
    return tokens


def lexemes(text: str) -> Iterator[tuple[str, int]]:
    """Each token and comment as it is written, with the number of line breaks before it."""
    for match in _scanner(False, True).finditer(text):
        if kind := match.lastgroup:
            yield match[kind], text.count("\n", match.start(), match.start(kind))
