"""The colours of maps and graphs."""

from collections.abc import Iterable
from itertools import cycle

FLOOR, SOLID, INK = "#efece6", "#4a505c", "#23272f"
# Okabe and Ito's set, which stays distinct for colour-blind readers, darkened to carry white letters.
_COLOURS = ("#d55e00", "#0072b2", "#008a64", "#b8568c", "#b07c00", "#3b93c4", "#6a4fa3", "#6b7a1e")


def colours(kinds: Iterable[str], first: int = 0) -> dict[str, str]:
    return dict(zip(dict.fromkeys(kinds), cycle(_COLOURS[first:] + _COLOURS[:first])))


def tint(colour: str) -> str:
    """The colour, mixed with white."""
    return "#" + "".join(f"{round(255 - 0.28 * (255 - level)):02x}" for level in bytes.fromhex(colour[1:]))
