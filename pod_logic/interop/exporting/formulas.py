"""Circuits as PRISM expressions."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

from pod_logic.engine.circuit import Node, Wire, bounds, in_order
from pod_logic.engine.kernels import machine as op
from pod_logic.engine.symbolic import Ratio, Symbolic
from pod_logic.errors import LimitError

_INFIX = {op.AND: "&", op.OR: "|", op.EQUAL: "=", op.LESS: "<", op.SUBTRACT: "-"}
_INFIX |= {op.ADD: "+", op.CHECKED_ADD: "+", op.MULTIPLY: "*", op.CHECKED_MULTIPLY: "*"}
# How tightly each operator binds.
_CHOICE, _ATOM = 0, 9
_LEVELS = {"|": 1, "&": 2, "!": 3, "=": 4, "<": 5, "+": 6, "-": 6, "*": 7}
# What a caller asks for, to write a part of a conjunction or of a product.
CONJUNCT, TIGHT = _LEVELS["&"], _LEVELS["*"]
_TRUTHS = (op.AND, op.OR, op.XOR, op.EQUAL, op.LESS)
# A longer part gets a name.
_LONGEST, _LONGEST_REPEATED = 2000, 40
# Tools substitute formulas, and this bounds what they then see.
_MOST_OPERATIONS = 1_000_000


def wires_of(values: Iterable[Symbolic]) -> list[Wire]:
    return [wire for value in values for wire in (value[1:] if isinstance(value, Ratio) else [value])]


class Formulas:
    """Writes any of `values`. `lines` then define the formulas that they share."""

    def __init__(
        self, values: Iterable[Symbolic], variables: Sequence[tuple[str, bool]], new_name: Callable[[str], str]
    ) -> None:
        """`variables` gives each variable's name, and whether it is a truth value."""
        self._variables = variables
        roots = wires_of(values)
        nodes = in_order(roots)
        sizes: dict[Wire, int] = {}
        for node in nodes:
            sizes[node] = 1 + sum(sizes.get(each, 1) for each in node.inputs)
        if sum(sizes.get(root, 1) for root in roots) > _MOST_OPERATIONS:
            raise LimitError(f"the expressions need more than {_MOST_OPERATIONS:,} operations")
        uses = Counter([*roots, *(each for node in nodes for each in node.inputs)])
        self.lines: list[str] = []
        self._texts: dict[Node, tuple[str, int]] = {}
        for node in nodes:
            text, level = self._write(node)
            if len(text) > (_LONGEST_REPEATED if uses[node] > 1 else _LONGEST):
                name = new_name(f"f{len(self.lines) + 1}")
                self.lines.append(f"formula {name} = {text};")
                text, level = name, _ATOM
            self._texts[node] = text, level

    def _is_truth(self, node: Node) -> bool:
        return self._variables[node.literals[0]][1] if node.operation == op.FIELD else node.operation in _TRUTHS

    def _text(self, node: Node, level: int) -> str:
        text, own = self._texts[node]
        return text if own >= level else f"({text})"

    def truth(self, wire: Wire, level: int = _LEVELS["|"]) -> str:
        if not isinstance(wire, Node):
            return "true" if wire else "false"
        return self._text(wire, level) if self._is_truth(wire) else f"({self._text(wire, _LEVELS['+'])} = 1)"

    def number(self, value: Symbolic, level: int = _LEVELS["+"]) -> str:
        if isinstance(value, Ratio):
            top = [str(value.scale.numerator)] * (value.scale.numerator != 1 or value.numerator == 1)
            top += [self.number(value.numerator, _ATOM)] * (value.numerator != 1)
            bottom = [self.number(each, _ATOM) for each in (value.scale.denominator, value.denominator) if each != 1]
            return f"({'/'.join([' * '.join(top), *bottom])})"
        if not isinstance(value, Node):
            text = str(Fraction(value))
            return f"({text})" if level > _LEVELS["+"] and not text.isdigit() else text
        return f"({self._text(value, _LEVELS['|'])} ? 1 : 0)" if self._is_truth(value) else self._text(value, level)

    def _write(self, node: Node) -> tuple[str, int]:
        operation = node.operation
        if operation == op.FIELD:
            return self._variables[node.literals[0]][0], _ATOM
        if operation == op.SELECT:
            test, a, b = node.inputs
            return f"{self.truth(test)} ? {self.number(a)} : {self.number(b)}", _CHOICE
        a, b = node.inputs
        if operation == op.XOR:
            return f"!{self.truth(a, _ATOM)}", _LEVELS["!"]
        if operation in (op.MIN, op.MAX):
            return f"{'min' if operation == op.MIN else 'max'}({self.number(a)}, {self.number(b)})", _ATOM
        if operation in (op.DIVIDE, op.MODULO):
            return self._division(operation, a, b)
        sign = _INFIX[operation]
        if sign == "+" and isinstance(b, int) and b < 0:
            sign, b = "-", -b
        level = _LEVELS[sign]
        if sign in "&|":
            sides = [self.truth(each, level) for each in (a, b)]
        else:
            left = max(level, _LEVELS["+"])
            sides = [self.number(a, left), self.number(b, left + (sign in "-*"))]
        return f" {sign} ".join(sides), level

    def _division(self, operation: int, a: Wire, b: Wire) -> tuple[str, int]:
        top, bottom = self.number(a, _ATOM), self.number(b, _ATOM)
        if operation == op.MODULO and bounds(a)[0] >= 0 and bounds(b)[0] > 0:
            return f"mod({top}, {bottom})", _ATOM
        quotient = f"floor({top}/{bottom})"
        return (quotient, _ATOM) if operation == op.DIVIDE else (f"{top} - {bottom} * {quotient}", _LEVELS["-"])
