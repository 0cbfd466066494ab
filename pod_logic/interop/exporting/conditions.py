"""Writes conditions over atoms as PDDL, naming some of their parts as derived predicates."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from pod_logic.engine.circuit import Node, Wire
from pod_logic.engine.kernels import machine as op
from pod_logic.language.printer import Tree

# A part of a condition, and whether it is wanted true.
_Signed = tuple[Wire, bool]
_LONGEST_CONJUNCTION, _DEEPEST = 1000, 16


class _Written(NamedTuple):
    tree: Tree
    atoms: int = 1
    depth: int = 1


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
        self._written: dict[_Signed, _Written] = {}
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
        return self._written[root].tree

    def _is_negated_name(self, node: Node, wanted: bool) -> bool:
        return node.operation == op.OR and not wanted and self._negates_names

    def _parts(self, wire: Wire, wanted: bool) -> list[_Signed]:
        if not isinstance(wire, Node) or wire.operation == op.FIELD:
            return []
        return [(wire, True)] if self._is_negated_name(wire, wanted) else [_bare(e, wanted) for e in _operands(wire)]

    def _write(self, wire: Wire, wanted: bool) -> _Written:
        if not isinstance(wire, Node):
            return _Written(["and" if wire == wanted else "or"])
        if wire.operation == op.FIELD:
            atom = self._atom(wire.literals[0])
            return _Written(atom if wanted else ["not", atom])
        parts = [self._written[part] for part in self._parts(wire, wanted)]
        if self._is_negated_name(wire, wanted):
            return _Written(["not", parts[0].tree], parts[0].atoms, parts[0].depth + 1)
        head = "and" if (wire.operation == op.AND) == wanted else "or"
        inner = [each for part, _, _ in parts for each in (part[1:] if part[0] == head else [part])]
        tree: Tree = [head, *{id(each): each for each in inner}.values()]
        size, depth = sum(part.atoms for part in parts), 1 + max(part.depth for part in parts)
        if depth <= _DEEPEST and size <= (self._inline if head == "or" else max(self._inline, _LONGEST_CONJUNCTION)):
            return _Written(tree, size, depth)
        self.definitions.append((name := self._new_name(f"d{len(self.definitions) + 1}"), tree))
        return _Written([name])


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
