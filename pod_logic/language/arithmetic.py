"""Exact arithmetic, shared by the checker's constants and the interpreter."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from pod_logic.errors import ModelError
from pod_logic.language.types import Number

# Repeated squaring through a few definitions would otherwise fill the memory.
_MAX_BITS = 1000


def exact(number: Number) -> Number:
    """A whole number as an int, so that a Fraction always has a fractional part."""
    return number.numerator if number.denominator == 1 else number


def _bounded(number: Number) -> Number:
    if max(number.numerator.bit_length(), number.denominator.bit_length()) > _MAX_BITS:
        raise ModelError("a number is too large")
    return exact(number)


def _divisor(number: Number) -> Number:
    if number == 0:
        raise ModelError("division by zero")
    return number


def _least(*terms: Number) -> Number:
    return min(terms)


def _greatest(*terms: Number) -> Number:
    return max(terms)


ARITHMETIC: dict[str, Any] = {
    "+": lambda *terms: exact(sum(terms)),
    "-": lambda *terms: exact(terms[0] - terms[1]) if terms[1:] else -terms[0],
    "*": lambda *factors: _bounded(math.prod(factors)),
    "/": lambda a, b: _bounded(Fraction(a) / _divisor(b)),
    "mod": lambda a, b: exact(a % _divisor(b)),
    "abs": abs,
    "min": _least,
    "max": _greatest,
}

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
