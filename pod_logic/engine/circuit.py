"""Branch-free integer circuits, with constants folded, equal nodes shared, and a range known for each node."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import reduce
from math import prod
from typing import Any

import numpy as np

from pod_logic.engine.kernels import machine as op
from pod_logic.errors import LimitError
from pod_logic.limits import Limits

TOO_LARGE = "a number needs more than 61 bits, the limit of the compiled engine; use smaller ranges or shorter decimals"
# This many terms over the same few fields become one table, which is what a map's walls turn into.
_TABLE_TERMS = 6
_TABLE_FIELDS = 4
_TABLE_SIZE = 2**20
_ANY = -(2**63), 2**63 - 1


class Node:
    """`inputs` are wires, and `literals` are the instruction's own numbers. Truth values are 0 and 1."""

    __slots__ = ("fields", "high", "inputs", "literals", "low", "number", "operation")

    def __init__(self, number: int, operation: int, inputs: "tuple[Wire, ...]", literals: tuple[int, ...]) -> None:
        self.number = number
        self.operation = operation
        self.inputs = inputs
        self.literals = literals
        self.low, self.high = _ANY
        # The state's fields that it depends on, if it could be tabulated over them.
        self.fields: frozenset[Node] | None = None


Wire = Node | int

_ON_ARRAYS: dict[int, Callable[..., Any]] = {
    op.AND: np.bitwise_and,
    op.OR: np.bitwise_or,
    op.XOR: np.bitwise_xor,
    op.EQUAL: lambda a, b: np.equal(a, b).astype(np.int64),
    op.LESS: lambda a, b: np.less(a, b).astype(np.int64),
    op.ADD: np.add,
    op.SUBTRACT: np.subtract,
    op.MULTIPLY: np.multiply,
    op.MIN: np.minimum,
    op.MAX: np.maximum,
    op.SELECT: np.where,
}


def bounds(wire: Wire) -> tuple[int, int]:
    return (wire.low, wire.high) if isinstance(wire, Node) else (wire, wire)


def real_bits(number: float) -> int:
    """Registers hold a real number as its bits."""
    return struct.unpack("q", struct.pack("d", number + 0.0))[0]


def bits_real(bits: int) -> float:
    return struct.unpack("d", struct.pack("q", bits))[0]


class Circuit:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._nodes: dict[tuple, Node] = {}
        self._table_offsets: dict[bytes, int] = {}
        self.tables: list[np.ndarray] = []

    def _node(
        self, operation: int, inputs: tuple[Wire, ...], low: int, high: int, literals: tuple[int, ...] = ()
    ) -> Wire:
        if low == high:
            return low
        key = operation, inputs, literals
        node = self._nodes.get(key)
        if node is None:
            if len(self._nodes) > self._limits.bindings:
                raise self._limits.exceeded("bindings", "the grounded task has too many operations")
            node = self._nodes[key] = Node(len(self._nodes), operation, inputs, literals)
            node.low, node.high = low, high
            if operation == op.FIELD:
                node.fields = frozenset([node])
            elif operation in _ON_ARRAYS:
                parts = [each.fields for each in inputs if isinstance(each, Node)]
                if None not in parts and len(fields := frozenset().union(*parts)) <= _TABLE_FIELDS:  # type: ignore[arg-type]
                    node.fields = fields
        return node

    def word(self, index: int) -> Wire:
        return self._node(op.LOAD, (), *_ANY, (index,))

    def field(self, word: int, shift: int, codes: int) -> Wire:
        mask = (1 << (codes - 1).bit_length()) - 1
        return self._node(op.FIELD, (self.word(word),), 0, codes - 1, (shift, mask))

    def choice(self, lottery: int) -> Wire:
        return self._node(op.CHOICE, (), -1, op.MAGNITUDE, (lottery,))

    def difference(self, word: int, mask: int, bits: int) -> Wire:
        """The bits to flip so that the word holds `bits` under `mask`."""
        return self._node(op.DIFFERENCE, (self.word(word),), *_ANY, (bits, mask)) if mask else 0

    def deposit(self, into: Wire, value: Wire, shift: int) -> Wire:
        return into if value == 0 else self._node(op.DEPOSIT, (into, value), *_ANY, (shift,))

    def negate(self, a: Wire) -> Wire:
        if isinstance(a, Node) and a.operation == op.XOR and a.inputs[1] == 1:
            return a.inputs[0]
        return self.flip(a, 1)

    def flip(self, a: Wire, b: Wire) -> Wire:
        if isinstance(a, int) and isinstance(b, int):
            return a ^ b
        highest = (1 << max(bounds(a)[1], bounds(b)[1]).bit_length()) - 1
        return 0 if a is b else self._node(op.XOR, (a, b), 0, highest)

    def both(self, a: Wire, b: Wire) -> Wire:
        if isinstance(a, int):
            return b if a else 0
        if isinstance(b, int):
            return a if b else 0
        return a if a is b else self._node(op.AND, (a, b), 0, 1)

    def either(self, a: Wire, b: Wire) -> Wire:
        if isinstance(a, int):
            return 1 if a else b
        if isinstance(b, int):
            return 1 if b else a
        return a if a is b else self._node(op.OR, (a, b), 0, 1)

    def select(self, test: Wire, a: Wire, b: Wire) -> Wire:
        if isinstance(test, int) or a == b:
            return a if test else b
        low, high = min(bounds(a)[0], bounds(b)[0]), max(bounds(a)[1], bounds(b)[1])
        if (low, high) == (0, 1) and isinstance(a, int):
            return self.either(test, b) if a else self.both(self.negate(test), b)
        if (low, high) == (0, 1) and b == 0:
            return self.both(test, a)
        return self._node(op.SELECT, (test, a, b), low, high)

    def equal(self, a: Wire, b: Wire) -> Wire:
        if isinstance(a, int):
            a, b = b, a
        if isinstance(a, int) or a is b:
            return int(a == b)
        low, high = bounds(b)
        if a.high < low or high < a.low:
            return 0
        if isinstance(b, int) and a.operation == op.ADD and isinstance(a.inputs[1], int):
            return self.equal(a.inputs[0], b - a.inputs[1])
        if isinstance(b, int) and (a.low, a.high) == (0, 1):
            return a if b else self.negate(a)
        return self._node(op.EQUAL, (a, b), 0, 1)

    def less(self, a: Wire, b: Wire) -> Wire:
        (low, high), (other_low, other_high) = bounds(a), bounds(b)
        return 0 if a is b else self._node(op.LESS, (a, b), int(high < other_low), int(low < other_high))

    def _checked(self, plain: int, checked: int, a: Wire, b: Wire, low: int, high: int) -> Wire:
        if low == high or max(-low, high) < op.MAGNITUDE:
            return self._node(plain, (a, b), low, high)
        if any(isinstance(each, int) and abs(each) >= op.MAGNITUDE for each in (a, b)):
            raise LimitError(TOO_LARGE)
        return self._node(checked, (a, b), max(low, -op.MAGNITUDE), min(high, op.MAGNITUDE))

    def add(self, a: Wire, b: Wire) -> Wire:
        if isinstance(a, int):
            a, b = b, a
        if isinstance(a, Node) and isinstance(b, int) and a.operation == op.ADD:
            inner, offset = a.inputs
            a, b = (inner, b + offset) if isinstance(offset, int) else (a, b)
        (low, high), (other_low, other_high) = bounds(a), bounds(b)
        return a if b == 0 else self._checked(op.ADD, op.CHECKED_ADD, a, b, low + other_low, high + other_high)

    def subtract(self, a: Wire, b: Wire) -> Wire:
        if isinstance(b, int):
            return self.add(a, -b)
        low, high = bounds(a)[0] - b.high, bounds(a)[1] - b.low
        if max(-low, high) >= op.MAGNITUDE:
            return self.add(a, self.multiply(b, -1))
        return 0 if a is b else self._node(op.SUBTRACT, (a, b), low, high)

    def multiply(self, a: Wire, b: Wire) -> Wire:
        if a == 1 or b == 1:
            return b if a == 1 else a
        corners = [p * q for p in bounds(a) for q in bounds(b)]
        return self._checked(op.MULTIPLY, op.CHECKED_MULTIPLY, a, b, min(corners), max(corners))

    def minimum(self, a: Wire, b: Wire) -> Wire:
        return self._extreme(op.MIN, min, a, b)

    def maximum(self, a: Wire, b: Wire) -> Wire:
        return self._extreme(op.MAX, max, a, b)

    def _extreme(self, operation: int, pick: Callable[[int, int], int], a: Wire, b: Wire) -> Wire:
        for low, high in ((a, b), (b, a)):
            if bounds(low)[1] <= bounds(high)[0]:
                return low if operation == op.MIN else high
        return self._node(operation, (a, b), pick(bounds(a)[0], bounds(b)[0]), pick(bounds(a)[1], bounds(b)[1]))

    def divide(self, a: Wire, positive: Wire) -> Wire:
        """Rounds down."""
        corners = [p // max(1, q) for p in bounds(a) for q in bounds(positive)]
        return a if positive == 1 else self._node(op.DIVIDE, (a, positive), min(corners), max(corners))

    def modulo(self, a: Wire, nonzero: Wire) -> Wire:
        if isinstance(a, int) and isinstance(nonzero, int):
            return a % nonzero
        low, high = bounds(nonzero)
        return self._node(op.MODULO, (a, nonzero), min(0, low + 1), max(0, high - 1))

    def real(self, numerator: Wire, denominator: Wire, scale: float) -> Wire:
        if isinstance(numerator, int) and isinstance(denominator, int):
            return real_bits(numerator / denominator * scale)
        ratio = self._node(op.RATIO, (numerator, denominator), *_ANY)
        return ratio if scale == 1 else self._node(op.REAL_MULTIPLY, (ratio, real_bits(scale)), *_ANY)

    def add_reals(self, a: Wire, b: Wire) -> Wire:
        if isinstance(a, int) and isinstance(b, int):
            return real_bits(bits_real(a) + bits_real(b))
        return b if a == 0 else a if b == 0 else self._node(op.REAL_ADD, (a, b), *_ANY)

    def gather(self, operation: int, terms: Iterable[Wire]) -> Wire:
        """AND, OR, ADD, MIN or MAX of one or more terms."""
        joiners = {op.AND: self.both, op.OR: self.either, op.ADD: self.add, op.MIN: self.minimum, op.MAX: self.maximum}
        groups = defaultdict(list)
        for term in terms:
            groups[term.fields if isinstance(term, Node) else None].append(term)
        parts: list[Wire] = []
        for fields, group in groups.items():
            if fields and len(group) >= _TABLE_TERMS and prod(each.high + 1 for each in fields) <= _TABLE_SIZE:
                if sum(max(map(abs, bounds(term))) for term in group) < op.MAGNITUDE:
                    group = [self._tabulate(operation, group, sorted(fields, key=lambda each: each.number))]
            parts += group
        return reduce(joiners[operation], parts)

    def _tabulate(self, operation: int, terms: list[Wire], fields: list[Node]) -> Wire:
        sizes = [field.high + 1 for field in fields]
        # Nodes of one field are small arrays that many terms share. The rest are dropped after each term.
        shared: dict[Wire, Any] = dict(zip(fields, np.ix_(*map(np.arange, sizes))))

        def values(term: Wire) -> Any:
            local: dict[Wire, Any] = {}
            for node in in_order([term], shared):
                inputs = (each if isinstance(each, int) else local.get(each, shared.get(each)) for each in node.inputs)
                (shared if len(node.fields or ()) == 1 else local)[node] = _ON_ARRAYS[node.operation](*inputs)
            return local.get(term, shared.get(term))

        table = np.broadcast_to(reduce(_ON_ARRAYS[operation], map(values, terms)), sizes).astype(np.int64).ravel()
        key = table.tobytes()
        if key not in self._table_offsets:
            self._table_offsets[key] = sum(map(len, self.tables))
            self.tables.append(table)
        index: Wire = 0
        for field, size in zip(fields, sizes):
            index = self.add(self.multiply(index, size), field)
        return self._node(op.LOOKUP, (index,), int(table.min()), int(table.max()), (self._table_offsets[key],))


def in_order(outputs: Iterable[Wire], known: Iterable[Wire] = ()) -> list[Node]:
    """The nodes that the outputs need, each after its inputs, stopping at those in `known`."""
    found: set[Node] = set()
    pending = list(outputs)
    while pending:
        node = pending.pop()
        if isinstance(node, Node) and node not in found and node not in known:
            found.add(node)
            pending += node.inputs
    return sorted(found, key=lambda node: node.number)
