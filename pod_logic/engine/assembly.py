"""Turns circuits into the machine's instructions."""

from collections.abc import Sequence

import numpy as np

from pod_logic.engine.circuit import TOO_LARGE, Circuit, Node, Wire, in_order
from pod_logic.engine.kernels.machine import LANES, Machine
from pod_logic.errors import LimitError


def table(rows: Sequence[Sequence[int]], columns: int) -> np.ndarray:
    return np.array(rows, dtype=np.int64).reshape(-1, columns)


class Assembler:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._code: list[list[int]] = []
        self._outputs: list[tuple[int, int]] = []
        self._segments = [(0, 0)]
        self._known: dict[tuple, int] = {}
        # Constants take negative register numbers, so that they count from the end and need no place in advance.
        self._constants: dict[int, int] = {}
        self._registers = 0

    def segment(self, outputs: Sequence[Wire], changes: dict[int, Wire] | None = None) -> int:
        """Add the code for some outputs, followed by the changed bits of each word. Return its number."""
        tagged = (*((wire, 0) for wire in outputs), *((wire, word) for word, wire in (changes or {}).items()))
        if tagged not in self._known:
            self._known[tagged] = len(self._segments) - 1
            self._emit(tagged)
        return self._known[tagged]

    def _emit(self, tagged: tuple[tuple[Wire, int], ...]) -> None:
        nodes = in_order(wire for wire, _ in tagged)
        last_use: dict[Wire, Node | None] = {each: node for node in nodes for each in node.inputs}
        last_use.update((wire, None) for wire, _ in tagged)
        held: dict[Wire, int] = {}
        free: list[int] = []
        used = 0

        def register(wire: Wire) -> int:
            return held[wire] if isinstance(wire, Node) else self._constants.setdefault(wire, ~len(self._constants))

        for node in nodes:
            # The result never shares a register with an input, or the loop over lanes would not vectorise.
            held[node] = free.pop() if free else used
            used = max(used, held[node] + 1)
            self._code.append([node.operation, held[node], *map(register, node.inputs), *node.literals, 0, 0][:5])
            free += {held[each] for each in node.inputs if isinstance(each, Node) and last_use[each] is node}
        self._registers = max(self._registers, used)
        self._outputs += [(register(wire), word) for wire, word in tagged]
        self._segments.append((len(self._code), len(self._outputs)))

    def machine(self, strata: Sequence[int], words: int, lotteries: int = 0) -> Machine:
        if any(not -(2**63) <= value < 2**63 for value in self._constants):
            raise LimitError(TOO_LARGE)
        registers = np.zeros((self._registers + len(self._constants), LANES), dtype=np.int64)
        for value, register in self._constants.items():
            registers[register] = value
        return Machine(
            code=table(self._code, 5),
            segments=table(self._segments, 2),
            outputs=table(self._outputs, 2),
            tables=np.concatenate([*self._circuit.tables, np.zeros(0, dtype=np.int64)]),
            strata=np.array(strata, dtype=np.int64),
            registers=registers,
            columns=np.zeros((words, LANES), dtype=np.int64),
            choices=np.zeros((lotteries, LANES), dtype=np.int64),
            overflow=np.zeros(1, dtype=np.int64),
        )
