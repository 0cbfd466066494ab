"""Terms, and the atoms that test them."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.lifting.attributes.cast import has_value, values_of
from pod_logic.discovery.lifting.building import op, opposite, shifted
from pod_logic.language.arithmetic import exact
from pod_logic.language.syntax import Const, Expr, Op
from pod_logic.language.types import BOOL, REAL, Type, is_numeric

# The appeal of a term: how likely a test of it is to mean the same in another problem.
OWN, RELATIVE, COUNT, PLACE = 0.95, 0.92, 0.8, 0.75

_MOST_THRESHOLDS = 24
_REAL_SCALE = 100


class Term(NamedTuple):
    expr: Expr
    appeal: float
    # 0 for a condition. A number is read in whole units of 1 / scale, rounded down.
    scale: int = 0
    is_difference: bool = False


def terms_of(expr: Expr, type: Type, appeal: float) -> list[Term]:
    if is_numeric(type):
        return [Term(expr, appeal, _REAL_SCALE if type == REAL else 1)]
    return [Term(has_value(expr, value), appeal) for value in ((True,) if type == BOOL else values_of(type))]


class Atoms(NamedTuple):
    """Distinct tests of some terms' values."""

    literals: list[Expr]  # each atom, and then its opposite
    appeal: np.ndarray
    truth: np.ndarray  # [row, atom]

    @staticmethod
    def of(terms: Sequence[Term], values: np.ndarray) -> "Atoms":
        """`values` is [term, row]. Of atoms that divide the rows alike, the most appealing is kept."""
        candidates = [atom for term, each in zip(terms, values) for atom in _atoms(term, each)]
        kept: dict[bytes, tuple[Expr, Expr, float, np.ndarray]] = {}
        for atom in sorted(candidates, key=lambda each: -each[2]):
            if (truth := atom[3]).any() and not truth.all():
                kept.setdefault(np.packbits(truth ^ truth[0]).tobytes(), atom)
        truths = np.array([each[3] for each in kept.values()], dtype=bool).reshape(len(kept), values.shape[1])
        literals = [literal for each in kept.values() for literal in each[:2]]
        return Atoms(literals, np.array([each[2] for each in kept.values()]), np.ascontiguousarray(truths.T))


def _atoms(term: Term, values: np.ndarray) -> Iterator[tuple[Expr, Expr, float, np.ndarray]]:
    if not term.scale:
        yield term.expr, opposite(term.expr), term.appeal, values != 0
        return
    distinct = np.unique(values).tolist()
    if term.is_difference:
        distinct = [value for value in range(-3, 4) if distinct and distinct[0] <= value <= distinct[-1]]
    elif len(distinct) > _MOST_THRESHOLDS or term.scale > 1:
        shares = np.linspace(0, 1, _MOST_THRESHOLDS if term.scale == 1 else 9)
        distinct = np.unique(np.quantile(values, shares, method="lower")).tolist()
    for value in distinct:
        appeal = term.appeal * (0.85 if term.is_difference and value else 1)
        if term.scale == 1:
            equal = _compared("=", term, value)
            yield equal, opposite(equal), appeal, values == value
            yield _compared(">", term, value), _compared("<=", term, value), appeal, values > value
        yield _compared("<", term, value), _compared(">=", term, value), appeal * 0.999, values < value


def _compared(order: str, term: Term, value: int) -> Expr:
    if term.is_difference and isinstance(term.expr, Op):
        return op(order, term.expr.args[0], shifted(term.expr.args[1], value))
    return op(order, term.expr, Const(exact(Fraction(value, term.scale))))
