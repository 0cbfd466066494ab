"""The exceptions that pod_logic raises for bad input."""

from collections.abc import Iterable
from difflib import get_close_matches


class PodLogicError(Exception):
    """The root of every error that the input, rather than a bug, causes."""


class LimitError(PodLogicError):
    """The input is past one of the `Limits`."""


class ModelError(PodLogicError):
    """A well-typed task does something meaningless in some state, such as dividing by zero."""


def suggest(word: str, known: Iterable[str]) -> str | None:
    """Ask about the nearest known spelling, if one is near."""
    nearest = get_close_matches(word[:100], list(known), n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else None


def unknown_name(kind: str, word: str, known: Iterable[str]) -> PodLogicError:
    """The error for a name given outside any source file."""
    names = list(known)
    hint = suggest(word, names) or (f"choose from: {', '.join(names[:20])}" if names else "there are none")
    return PodLogicError(f"unknown {kind} '{word}'; {hint}")
