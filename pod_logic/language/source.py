"""Source text, and stretches of it."""

import re
import unicodedata
from bisect import bisect_right
from functools import cached_property

_WORDS = re.compile(r';[^\n]*|("[^"\n]*"|\??[^\s()";?]+)')


class Source:
    def __init__(self, text: str, name: str = "<string>") -> None:
        self.name = name
        self.typed = text
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        # DOS editors end a file with Ctrl-Z.
        self.text = unicodedata.normalize("NFC", text.replace("\x1a", " "))
        # Stretches whose parentheses had to be guessed, so that other faults found there may not be real.
        self.garbled: list[tuple[int, int]] = []

    def is_garbled(self, offset: int) -> bool:
        return any(start <= offset < end for start, end in self.garbled)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, counted from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line_start(self, number: int) -> int:
        return self._line_starts[number - 1]

    def line(self, number: int) -> str:
        start = self.line_start(number)
        end = self.text.find("\n", start)
        return self.text[start:] if end < 0 else self.text[start:end]


class Span:
    __slots__ = ("end", "source", "start")

    def __init__(self, source: Source, start: int, end: int) -> None:
        self.source = source
        self.start = start
        self.end = end

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    @property
    def column(self) -> int:
        return self.source.position(self.start)[1]

    @property
    def written(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def section_start(self) -> int:
        return self.source.text.rfind("(:", 0, self.start)

    def words_within(self) -> list[str]:
        """Its words and strings at any depth, in lower case."""
        return [word for word in _WORDS.findall(self.written.lower()) if word]

    @property
    def location(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


NOWHERE = Span(Source("", "<generated>"), 0, 0)
