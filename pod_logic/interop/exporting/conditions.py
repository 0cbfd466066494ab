"""Writes conditions over atoms as PDDL, naming some of their parts as derived predicates."""

from collections.abc import Callable, Iterator

from pod_logic.engine.circuit import Node, Wire
from pod_logic.engine.kernels import machine as op
from pod_logic.language.printer import Tree

# A part of a condition, and whether it is wanted true.
_Signed = tuple[Wire, bool]
_LONGEST_CONJUNCTION = 1000


class Conditions:
    """Classical planners multiply out disjunctions, so for them each has a name, and all else is a conjunction.

    PPDDL has no derived predicates, so there only a part with more than `inline` atoms gets a name.
    """

    def __init__(
        self, atom: Callable[[int], Tree], new_name: Callable[[str], str], inline: int, recursive: bool
    ) -> None:
        self._atom = atom
        self._new_name = new_name
        self._inline = inline
        # To negate a named part could put a recursive predicate under a negation.
        self._negates_names = not recursive
        self._written: dict[_Signed, tuple[Tree, int]] = {}
        self.definitions: list[tuple[str, Tree]] = []

    def tree(self, wire: Wire) -> Tree:
        pending = [root := _bare(wire, True)]
        while pending:
            if pending[-1] in self._written:
                pending.pop()
            elif missing := [part for part in self._parts(*pending[-1]) if part not in self._written]:
                pending += missing
            else:
                self._written[pending[-1]] = self._write(*pending[-1])
        return self._written[root][0]

    def _is_negated_name(self, node: Node, wanted: bool) -> bool:
        return node.operation == op.OR and not wanted and self._negates_names

    def _parts(self, wire: Wire, wanted: bool) -> list[_Signed]:
        if not isinstance(wire, Node) or wire.operation == op.FIELD:
            return []
        return [(wire, True)] if self._is_negated_name(wire, wanted) else [_bare(e, wanted) for e in _operands(wire)]

    def _write(self, wire: Wire, wanted: bool) -> tuple[Tree, int]:
        if not isinstance(wire, Node):
            return ["and" if wire == wanted else "or"], 1
        if wire.operation == op.FIELD:
            atom = self._atom(wire.literals[0])
            return atom if wanted else ["not", atom], 1
        parts = [self._written[part] for part in self._parts(wire, wanted)]
        if self._is_negated_name(wire, wanted):
            return ["not", parts[0][0]], parts[0][1]
        head = "and" if (wire.operation == op.AND) == wanted else "or"
        inner = [each for part, _ in parts for each in (part[1:] if part[0] == head else [part])]
        tree: Tree = [head, *{repr(each): each for each in inner}.values()]
        size = sum(size for _, size in parts)
        if size <= (self._inline if head == "or" else max(self._inline, _LONGEST_CONJUNCTION)):
            return tree, size
        self.definitions.append((name := self._new_name(f"d{len(self.definitions) + 1}"), tree))
        return [name], 1


def _bare(wire: Wire, wanted: bool) -> _Signed:
    return (wire.inputs[0], not wanted) if isinstance(wire, Node) and wire.operation == op.XOR else (wire, wanted)


def _operands(node: Node) -> Iterator[Wire]:
    """The operands of a chain of one connective."""
    pending, seen = list(reversed(node.inputs)), set()
    while pending:
        if (each := pending.pop()) not in seen:
            seen.add(each)
            if isinstance(each, Node) and each.operation == node.operation:
                pending += reversed(each.inputs)
            else:
                yield each
