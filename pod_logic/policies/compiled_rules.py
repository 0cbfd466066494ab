"""Rules as one circuit from a packed state to the number of the action that they choose."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, product
from math import prod
from typing import NamedTuple

import numpy as np

from pod_logic.engine.assembly import Assembler
from pod_logic.engine.circuit import Wire
from pod_logic.engine.grounding import Relaxation
from pod_logic.engine.kernels.machine import LANES, evaluate
from pod_logic.engine.lowering import Lowering
from pod_logic.engine.program import program_of
from pod_logic.errors import LimitError
from pod_logic.language.definitions import Rule
from pod_logic.model.evaluator import Evaluator
from pod_logic.model.state import Action
from pod_logic.model.task import Task

# With more bindings than this, grounding costs more than matching each visited state by joins.
_MOST_BINDINGS = 20_000
# The same for a task with many objects, where a learner asks about few states at a time.
_MOST_POSSIBLE_BINDINGS = 3000


def is_worth_compiling(task: Task, evaluator: Evaluator, rules: Sequence[Rule]) -> bool:
    if sum(prod(task.world.size(each.type) for each in rule.parameters) for rule in rules) <= _MOST_BINDINGS:
        return True
    # Types say little in an untyped domain, so count the bindings that could ever meet a condition.
    possible = program_of(task).possible
    joins = (Relaxation(evaluator, possible).join(rule.parameters, rule.condition) for rule in rules)
    bindings = chain.from_iterable(join.matches(possible, {}) for join in joins)
    with suppress(LimitError):
        return next(islice(bindings, _MOST_POSSIBLE_BINDINGS, None), None) is None
    return False


def lowering_for(task: Task, evaluator: Evaluator) -> Lowering:
    program = program_of(task)
    return Lowering(evaluator, program.layout, program.possible)


class Probe:
    """Reads some wires of a circuit in many packed states at once."""

    def __init__(self, lowering: Lowering, wires: Sequence[Wire]) -> None:
        assembler = Assembler(lowering.circuit)
        self._segment = assembler.segment(wires)
        self._machine = assembler.machine(*lowering.assemble_strata(assembler))
        self._lanes = np.zeros(LANES, dtype=np.int64)
        self._count = len(wires)

    def read(self, words: np.ndarray) -> tuple[np.ndarray, bool]:
        """[state, wire], and whether an overflow or a failed recursive predicate has spoiled the values."""
        values = np.zeros((len(words), self._count), dtype=np.int64)
        broken = evaluate(self._machine, self._segment, words, self._lanes, values) >= 0 or self._machine.overflow[0]
        self._machine.overflow[0] = 0
        return values, bool(broken)


class Decisions(NamedTuple):
    """For each state: the numbers of the rule that decides and of its action, or -1; and whether evaluation failed."""

    rules: np.ndarray
    actions: np.ndarray
    failed: np.ndarray


class CompiledRules:
    def __init__(
        self, task: Task, evaluator: Evaluator, rules: Sequence[Rule], lowering: Lowering | None = None
    ) -> None:
        """Rule lists that share a `lowering` lower each derived term only once."""
        self._task = task
        self._program = program_of(task)
        self._lowering = lowering = lowering or lowering_for(task, evaluator)
        self._stride = len(rules) + 1
        circuit = lowering.circuit
        # One wire carries both numbers, since a second chain of selections would double the cost.
        chosen: Wire = -1
        failed: Wire = 0
        cases = [(index, *case) for index, rule in enumerate(rules) for case in self._cases(rule)]
        for index, holds, fault, number in reversed(cases):
            chosen = circuit.select(holds, number * self._stride + index, chosen)
            if fault != 0 or failed != 0:
                failed = circuit.either(lowering.failed(fault), circuit.select(holds, 0, failed))
        self._probe = Probe(lowering, [chosen, failed])

    def _cases(self, rule: Rule) -> Iterator[tuple[Wire, Wire, int]]:
        """For each binding and ground action in order: when it applies, any fault, and the action's number."""
        lowering, schema = self._lowering, self._task.domain.actions[rule.action]
        for env in lowering.bindings(rule.parameters, rule.condition, {}):
            condition = lowering.lower(rule.condition, env)
            args, fault = lowering.lower_all(rule.args, env) if condition[0] != 0 else ((), 0)
            matches, fault = lowering.short_circuit(0, [condition, (1, fault)])
            yield 0, fault, -1
            for cases in product(
                *(lowering.cases(arg, each.type).items() for arg, each in zip(args, schema.parameters))
            ):
                action = Action(rule.action, tuple(value for value, _ in cases))
                if matches != 0 and action in self._program.numbers:
                    own = {each.name: arg for each, arg in zip(schema.parameters, action.args)}
                    parts = [(matches, 0), *((test, 0) for _, test in cases), lowering.lower(schema.precondition, own)]
                    yield *lowering.short_circuit(0, parts), self._program.numbers[action]

    def decide(self, words: np.ndarray) -> Decisions:
        values, broken = self._probe.read(words)
        actions, rules = np.divmod(values[:, 0], self._stride)
        return Decisions(np.where(actions < 0, -1, rules), actions, (values[:, 1] != 0) | broken)

    def choose(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each state, the action's number or -1, and whether evaluating the rules failed there."""
        return self.decide(words)[1:]
