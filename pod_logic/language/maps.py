"""The objects that a map draws."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pod_logic.language.definitions import Piece

EMPTY = ". "


class Placement(NamedTuple):
    name: str
    piece: Piece
    x: int
    y: int


def cells(rows: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """The x, y and character of each cell, in reading order. Bottom left is (0, 0)."""
    for index, row in enumerate(rows):
        for x, character in enumerate(row):
            yield x, len(rows) - 1 - index, character


def place(piece: Piece, x: int, y: int) -> Placement:
    return Placement(f"{piece.name}-{x}-{y}" if piece.is_class else piece.name, piece, x, y)


def placements(rows: Sequence[str], legend: Mapping[str, Piece]) -> Iterator[Placement]:
    return (place(legend[character], x, y) for x, y, character in cells(rows) if character in legend)
