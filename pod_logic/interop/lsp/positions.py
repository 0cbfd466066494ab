"""Between offsets in a `Source` and an editor's positions."""

import re
import unicodedata
from bisect import bisect_left

from lsprotocol.types import Position, Range
from pygls.workspace import PositionCodec

from pod_logic.language.source import Source, Span


class Positions:
    """An editor counts code units of the text as typed. A source counts characters, after composing accents."""

    def __init__(self, source: Source, codec: PositionCodec) -> None:
        self._lines = re.split(r"\r\n|\r|\n", source.typed)
        self._source = source
        self._units = codec.client_num_units

    def _composed(self, typed: str) -> int:
        return len(unicodedata.normalize("NFC", typed.removeprefix("\ufeff")))

    def position(self, offset: int) -> Position:
        line, column = self._source.position(offset)
        typed = self._lines[line - 1]
        if typed.isascii():
            return Position(line - 1, column - 1)
        end = bisect_left(range(len(typed) + 1), column, key=lambda end: self._composed(typed[:end])) - 1
        return Position(line - 1, self._units(typed[:end]))

    def range(self, span: Span) -> Range:
        return Range(self.position(span.start), self.position(span.end))

    def offset(self, position: Position) -> int:
        if position.line >= len(self._lines):
            return len(self._source.text)
        typed = self._lines[position.line]
        end = bisect_left(range(len(typed)), position.character, key=lambda end: self._units(typed[:end]))
        return self._source.line_start(position.line + 1) + self._composed(typed[:end])

    def whole(self) -> Range:
        return Range(Position(0, 0), Position(len(self._lines) - 1, self._units(self._lines[-1])))
