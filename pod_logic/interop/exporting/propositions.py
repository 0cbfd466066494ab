"""Turns circuits over numbers into conditions over atoms, one atom for each value of a variable."""

import operator
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, product
from typing import Any

from pod_logic.engine.circuit import Node, Wire, in_order
from pod_logic.engine.kernels import machine as op
from pod_logic.engine.symbolic import Ratio, Symbolic
from pod_logic.interop.exporting.factored import FormulaCircuit
from pod_logic.language.types import Number
from pod_logic.limits import Limits

# Each value that something can have, in rising order, with the condition under which it does.
Cases = dict[Any, Wire]

_ARITHMETIC: dict[int, Callable[[int, int], int]] = {
    op.ADD: operator.add,
    op.CHECKED_ADD: operator.add,
    op.SUBTRACT: operator.sub,
    op.MULTIPLY: operator.mul,
    op.CHECKED_MULTIPLY: operator.mul,
    op.DIVIDE: lambda a, b: a // (b or 1),
    op.MODULO: lambda a, b: a % (b or 1),
}


class Propositions:
    """Conditions are wires of `logic`, whose variable n is `atoms[n]`: (a variable's number, its value)."""

    def __init__(self, limits: Limits, values: Callable[[int], Sequence[int] | None]) -> None:
        """`values` lists those of a variable, or gives None for a truth value."""
        self.logic = FormulaCircuit(limits)
        self.atoms: list[tuple[int, int | None]] = []
        self._limits = limits
        self._values = values
        self._cases: dict[Wire, Cases] = {}

    def holds(self, wire: Wire) -> Wire:
        return self.cases(wire).get(1, 0)

    def cases(self, value: Symbolic) -> Cases:
        if isinstance(value, Ratio):
            scale = value.scale
            return self._combined(lambda a, b: scale * a / (b or 1), *map(self.cases, value[1:]))
        if not isinstance(value, Node):
            return {value + 0: 1}
        for node in in_order([value], self._cases):
            self._cases[node] = {key: test for key, test in self._derive(node).items() if test != 0}
        return self._cases[value]

    def _atom(self, variable: int, value: int | None) -> Wire:
        self.atoms.append((variable, value))
        return self.logic.variable(len(self.atoms) - 1, 0, 1)

    def _truth(self, condition: Wire) -> Cases:
        return {0: self.logic.negate(condition), 1: condition}

    def _any(self, conditions: Iterable[Wire]) -> Wire:
        return self.logic.gather(op.OR, [0, *conditions])

    def _merged(self, pairs: Iterable[tuple[Number, Wire]]) -> Cases:
        found = defaultdict(list)
        for value, condition in pairs:
            found[value].append(condition)
        return {value: 1 if len(found) == 1 else self._any(found[value]) for value in sorted(found)}

    def _combined(self, function: Callable[[Any, Any], Number], a: Cases, b: Cases) -> Cases:
        if len(a) * len(b) > self._limits.bindings:
            raise self._limits.exceeded("bindings", "a term has too many values to write as PDDL atoms")
        return self._merged((function(x, y), self.logic.both(a[x], b[y])) for x, y in product(a, b))

    def _below(self, cases: Cases, bounds: Iterable[int]) -> dict[int, Wire]:
        """For each bound, whether the value is less. Each condition builds on the one before."""
        values = list(cases)
        steps = [0, *accumulate(list(cases.values())[:-1], self.logic.either), 1]
        return {bound: steps[bisect_left(values, bound)] for bound in bounds}

    def _derive(self, node: Node) -> Cases:
        logic, operation = self.logic, node.operation
        if operation == op.FIELD:
            (variable,) = node.literals
            if (values := self._values(variable)) is None:
                return self._truth(self._atom(variable, None))
            return {value: self._atom(variable, value) for value in values}
        *first, a, b = (self._cases[each] if each in self._cases else self.cases(each) for each in node.inputs)
        if operation == op.SELECT:
            branches = ((first[0].get(1, 0), a), (first[0].get(0, 0), b))
            return self._merged((v, logic.both(test, each[v])) for test, each in branches if test != 0 for v in each)
        if operation in (op.AND, op.OR):
            return self._truth((logic.both if operation == op.AND else logic.either)(a.get(1, 0), b.get(1, 0)))
        if operation == op.XOR:
            return self._truth(a.get(0, 0))
        if operation == op.EQUAL:
            return self._truth(self._any(logic.both(a[value], b[value]) for value in a if value in b))
        if operation == op.LESS:
            if len(a) == 1:
                bound = next(iter(a)) + 1
                return self._truth(logic.negate(self._below(b, [bound])[bound]))
            return self._truth(self._any(logic.both(b[value], less) for value, less in self._below(a, b).items()))
        if operation in (op.MIN, op.MAX):
            pairs = []
            for own, other in ((a, b), (b, a)):
                # The other is at most this value for a maximum, and not below it for a minimum.
                limits = self._below(other, [value + (operation == op.MAX) for value in own]).values()
                wins = limits if operation == op.MAX else map(logic.negate, limits)
                pairs += [(value, logic.both(own[value], win)) for value, win in zip(own, wins) if win != 0]
            return self._merged(pairs)
        return self._combined(_ARITHMETIC[operation], a, b)
