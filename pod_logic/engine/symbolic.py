"""The language's values when they depend on the state: exact numbers, and choices among names."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from math import gcd, lcm
from typing import Any, NamedTuple

from pod_logic.engine.circuit import TOO_LARGE, Circuit, Node, Wire, bounds, real_bits
from pod_logic.engine.kernels import machine as op
from pod_logic.errors import LimitError
from pod_logic.language.arithmetic import exact
from pod_logic.language.types import Number, Value


class Ratio(NamedTuple):
    """scale * numerator / denominator, where the denominator is positive. Constant factors stay in the scale."""

    scale: Fraction
    numerator: Wire
    denominator: Wire


class Cases:
    """An object, enum value or set: each possible one, with the condition under which it is the value."""

    __slots__ = ("conditions",)

    def __init__(self, conditions: dict[Value, Wire]) -> None:
        self.conditions = conditions


# A constant Value; a Node, for a truth value or a whole number; a Ratio; or Cases.
Symbolic = Any


def is_constant(value: Symbolic) -> bool:
    return not isinstance(value, (Node, Ratio, Cases))


def cases_of(value: Symbolic) -> dict[Value, Wire]:
    return value.conditions if isinstance(value, Cases) else {value: 1}


def _is_name(value: Symbolic) -> bool:
    return value is None or isinstance(value, (str, frozenset, Cases))


def _ratio(value: Symbolic) -> Ratio:
    if isinstance(value, Ratio):
        return value
    return Ratio(Fraction(1), value, 1) if isinstance(value, Node) else Ratio(Fraction(value), 1, 1)


class Algebra:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit

    def _number(self, scale: Fraction, numerator: Wire, denominator: Wire) -> Symbolic:
        if isinstance(denominator, int):
            scale, denominator = scale / denominator, 1
            if isinstance(numerator, int) or not scale:
                return exact(scale * numerator) if scale else 0  # type: ignore[operator]
            if scale.denominator == 1:
                return self.circuit.multiply(numerator, scale.numerator)
        return Ratio(scale, numerator, denominator)

    def _aligned(self, a: Symbolic, b: Symbolic) -> tuple[Wire, Wire, Fraction, Wire]:
        """Whole numbers for both, and the positive scale and the denominator that they share."""
        multiply = self.circuit.multiply
        x, y = _ratio(a), _ratio(b)
        scale = Fraction(gcd(x.scale.numerator, y.scale.numerator) or 1, lcm(x.scale.denominator, y.scale.denominator))
        left, right = multiply(x.numerator, int(x.scale / scale)), multiply(y.numerator, int(y.scale / scale))
        if x.denominator == y.denominator:
            return left, right, scale, x.denominator
        return (
            multiply(left, y.denominator),
            multiply(right, x.denominator),
            scale,
            multiply(x.denominator, y.denominator),
        )

    def _on_wholes(self, operation: Any, a: Symbolic, b: Symbolic) -> Symbolic:
        """Apply an operation that commutes with scaling by a positive number."""
        if isinstance(a, Wire) and isinstance(b, Wire):
            return operation(a, b)
        left, right, scale, denominator = self._aligned(a, b)
        return self._number(scale, operation(left, right), denominator)

    def add(self, a: Symbolic, b: Symbolic) -> Symbolic:
        return self._on_wholes(self.circuit.add, a, b)

    def subtract(self, a: Symbolic, b: Symbolic) -> Symbolic:
        return self._on_wholes(self.circuit.subtract, a, b)

    def multiply(self, a: Symbolic, b: Symbolic) -> Symbolic:
        multiply = self.circuit.multiply
        x, y = _ratio(a), _ratio(b)
        return self._number(
            x.scale * y.scale, multiply(x.numerator, y.numerator), multiply(x.denominator, y.denominator)
        )

    def _nonzero(self, value: Wire) -> Wire:
        """Stands 1 in for a zero divisor, which the caller reports."""
        return self.circuit.select(self.circuit.equal(value, 0), 1, value)

    def divide(self, a: Symbolic, b: Symbolic) -> Symbolic:
        circuit, y = self.circuit, _ratio(b)
        sign = circuit.select(circuit.less(y.numerator, 0), -1, 1)
        magnitude = circuit.maximum(self.absolute(y.numerator), 1)
        return self.multiply(a, Ratio(1 / (y.scale or Fraction(1)), circuit.multiply(y.denominator, sign), magnitude))

    def modulo(self, a: Symbolic, b: Symbolic) -> Symbolic:
        return self._on_wholes(lambda left, right: self.circuit.modulo(left, self._nonzero(right)), a, b)

    def absolute(self, a: Symbolic) -> Symbolic:
        return self._on_wholes(self.circuit.maximum, a, self.subtract(0, a))

    def gather(self, name: str, terms: Sequence[Symbolic]) -> Symbolic:
        """The `+`, `min` or `max` of one or more numbers."""
        circuit = self.circuit
        operation, join = {
            "+": (op.ADD, circuit.add),
            "min": (op.MIN, circuit.minimum),
            "max": (op.MAX, circuit.maximum),
        }[name]
        wholes = [term for term in terms if isinstance(term, Wire)]
        others = [term for term in terms if not isinstance(term, Wire)]
        return reduce(
            lambda a, b: self._on_wholes(join, a, b), others + ([circuit.gather(operation, wholes)] if wholes else [])
        )

    def less(self, a: Symbolic, b: Symbolic) -> Wire:
        return self.circuit.less(*((a, b) if isinstance(a, Wire) and isinstance(b, Wire) else self._aligned(a, b)[:2]))

    def equal(self, a: Symbolic, b: Symbolic) -> Wire:
        circuit = self.circuit
        if _is_name(a) or _is_name(b):
            left, right = cases_of(a), cases_of(b)
            return circuit.gather(op.OR, [0, *(circuit.both(left[key], right[key]) for key in left if key in right)])
        return circuit.equal(*((a, b) if isinstance(a, Wire) and isinstance(b, Wire) else self._aligned(a, b)[:2]))

    def member(self, element: Symbolic, group: Symbolic) -> Wire:
        pairs = ((key, p, names, q) for key, p in cases_of(element).items() for names, q in cases_of(group).items())
        hits = (self.circuit.both(p, q) for key, p, names, q in pairs if isinstance(names, frozenset) and key in names)
        return self.circuit.gather(op.OR, [0, *hits])

    def select(self, test: Wire, a: Symbolic, b: Symbolic) -> Symbolic:
        circuit = self.circuit
        if isinstance(test, int):
            return a if test else b
        if _is_name(a) or _is_name(b):
            return self.switch([(test, a), (circuit.negate(test), b)])
        return self._on_wholes(lambda left, right: circuit.select(test, left, right), a, b)

    def switch(self, branches: Sequence[tuple[Wire, Symbolic]]) -> Symbolic:
        """The value of whichever branch holds, given that at most one does. With none, a number is 0."""
        circuit = self.circuit
        if all(isinstance(value, Wire) and set(bounds(value)) <= {0, 1} for _, value in branches):
            return circuit.gather(op.OR, [0, *(circuit.both(test, value) for test, value in branches)])
        if not any(_is_name(value) for _, value in branches):
            return self.gather("+", [0, *(self.select(test, value, 0) for test, value in branches)])
        merged: dict[Value, Wire] = {}
        for test, value in branches:
            for key, condition in cases_of(value).items() if _is_name(value) else ():
                merged[key] = circuit.either(merged.get(key, 0), circuit.both(test, condition))
        return Cases(merged)

    def whole(self, value: Symbolic) -> tuple[Wire, Wire]:
        """A number rounded down, and whether it had a fractional part."""
        if isinstance(value, Wire):
            return value, 0
        circuit, ratio = self.circuit, _ratio(value)
        top = circuit.multiply(ratio.numerator, ratio.scale.numerator)
        bottom = circuit.multiply(ratio.denominator, ratio.scale.denominator)
        return circuit.divide(top, bottom), circuit.negate(circuit.equal(circuit.modulo(top, bottom), 0))

    def real(self, value: Symbolic) -> Wire:
        """A number as the bits of a float."""
        try:
            if isinstance(value, Number):
                return real_bits(float(value))
            ratio = _ratio(value)
            return self.circuit.real(ratio.numerator, ratio.denominator, float(ratio.scale))
        except OverflowError:
            raise LimitError(TOO_LARGE) from None
