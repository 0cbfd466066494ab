"""Compiles a whole task to the arrays that the kernels run."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from pod_logic.engine.assembly import Assembler, table
from pod_logic.engine.circuit import Node, Wire, bits_real
from pod_logic.engine.effects import EffectLowering, Factor
from pod_logic.engine.grounding import Grounding
from pod_logic.engine.kernels import machine as op
from pod_logic.engine.kernels.successors import Actions
from pod_logic.engine.layout import Layout
from pod_logic.engine.lowering import Environment, Lowered, Lowering
from pod_logic.language.syntax import FALSE, Expr, conjuncts
from pod_logic.model.state import Action
from pod_logic.model.task import Task
from pod_logic.progress import track

# (word, mask, bits): holds where the masked word equals the bits.
_Test = tuple[int, int, int]
_ALWAYS: _Test = (0, 0, 0)


def program_of(task: Task) -> "Program":
    if Program not in task.cache:
        task.cache[Program] = Program(task)
    program: Program = task.cache[Program]
    return program


class Program:
    def __init__(self, task: Task) -> None:
        grounding = Grounding(task.evaluator)
        self.possible = grounding.possible
        self.layout = Layout(task.world, grounding.possible)
        compiler = _Compiler(task, Lowering(task.evaluator, self.layout, grounding.possible))
        # Those that might be available somewhere, in declared order. Kernels know an action by its index here.
        self.actions: list[Action] = []
        with track("Compiling actions", len(grounding.actions)) as advance:
            for done, action in enumerate(grounding.actions):
                if compiler.add(action):
                    self.actions.append(action)
                advance(done)
        self.numbers = {action: number for number, action in enumerate(self.actions)}
        strata, words = compiler.lowering.assemble_strata(compiler.assembler)
        self.machine = compiler.assembler.machine(strata, words, compiler.most_lotteries)
        self.tables = compiler.tables()
        self.most_weights = compiler.most_weights
        # The largest cost that an action has in every state.
        self.fixed_cost = compiler.fixed_cost


class _Compiler:
    def __init__(self, task: Task, lowering: Lowering) -> None:
        self.task = task
        self.lowering = lowering
        self.assembler = Assembler(lowering.circuit)
        self.most_lotteries = self.most_weights = 0
        self.fixed_cost = 0.0
        self._conjuncts = {name: conjuncts(schema.precondition) for name, schema in task.domain.actions.items()}
        self._paths: list[list[_Test]] = []
        self._entries: list[tuple[int, int]] = []
        self._factors: list[tuple[int, ...]] = []
        self._lotteries: list[tuple[int, ...]] = []

        settings, circuit = task.world.settings, lowering.circuit
        goal, fault = lowering.lower(settings.goal or FALSE, {})
        terminal, own = lowering.lower(settings.terminal or FALSE, {})
        self.assembler.segment([lowering.first_fault(fault, circuit.select(goal, 0, own)), goal, terminal])

    def add(self, action: Action) -> bool:
        """Compile an action, unless it is never available."""
        schema = self.task.domain.actions[action.name]
        env = {parameter.name: arg for parameter, arg in zip(schema.parameters, action.args)}
        tests, (holds, fault) = self._precondition(self._conjuncts[action.name], env)
        if holds == 0 and fault == 0:
            return False
        self._paths.append(tests)
        self._entries.append(
            (-1 if holds == 1 and fault == 0 else self.assembler.segment([fault, holds]), len(self._factors))
        )
        effect = EffectLowering(self.lowering, self.task.objective, schema.effect, env)
        factors = effect.factors()
        self.most_lotteries = max(self.most_lotteries, effect.lottery_count)
        if isinstance(factors[0].reward, int):
            self.fixed_cost = max(self.fixed_cost, -bits_real(factors[0].reward))
        for factor in factors:
            self._add_factor(factor)
        return True

    def _precondition(self, parts: Sequence[Expr], env: Environment) -> tuple[list[_Test], Lowered]:
        """The conjuncts that the trie can test, and the rest."""
        tests: list[_Test] = []
        rest: list[Lowered] = []
        may_fail = False
        for part in parts:
            value, fault = self.lowering.lower(part, env)
            # Once a conjunct can fail, a later one must not hide the failure.
            may_fail = may_fail or fault != 0
            if not may_fail and (test := _as_test(value)):
                tests.append(test)
            elif value != 1 or fault != 0:
                rest.append((value, fault))
            if value == 0:
                break
        return tests, self.lowering.short_circuit(0, rest) if rest else (1, 0)

    def _add_factor(self, factor: Factor) -> None:
        first = len(self._lotteries)
        levels = {lottery.number: level for level, lottery in enumerate(factor.lotteries)}
        weights: list[Wire] = []
        for number, own, parent, branch in factor.lotteries:
            self._lotteries.append((number, len(own), len(weights), levels.get(parent, -1), branch))
            weights += own
        self.most_weights = max(self.most_weights, len(weights))
        effect = self.assembler.segment([factor.failed, factor.reward], factor.changes)
        self._factors.append(
            (self.assembler.segment(weights) if weights else -1, effect, first, factor.has_certain_part)
        )

    def tables(self) -> Actions:
        tests, trie, triggers = _build_trie(self._paths)
        return Actions(
            tests=table(tests, 3),
            trie=table(trie, 4),
            triggers=np.array(triggers, dtype=np.int64),
            entries=table([*self._entries, (-1, len(self._factors))], 2),
            factors=table([*self._factors, (-1, -1, len(self._lotteries), 0)], 4),
            lotteries=table(self._lotteries, 5),
            outcome_limit=self.task.limits.outcomes,
            costs_only=self.task.objective.counts_costs,
        )


def _as_test(wire: Any) -> _Test | None:
    """A condition as a test of one field against a constant, if it is one."""
    if not isinstance(wire, Node):
        return None
    field, code = wire, 1
    if wire.operation == op.EQUAL or (wire.operation == op.XOR and wire.inputs[1] == 1):
        field, code = wire.inputs[0], wire.inputs[1] if wire.operation == op.EQUAL else 0  # type: ignore[assignment]
    if not (isinstance(field, Node) and field.operation == op.FIELD and isinstance(code, int)):
        return None
    word, (shift, mask) = field.inputs[0], field.literals
    assert isinstance(word, Node)
    return word.literals[0], mask << shift, code << shift


def _build_trie(paths: list[list[_Test]]) -> tuple[list[_Test], list[list[int]], list[int]]:
    """Index actions by their tests, the most widely shared first."""
    uses = Counter(test for path in paths for test in path)
    tests = [_ALWAYS, *(test for test, _ in uses.most_common())]
    numbers = {test: number for number, test in enumerate(tests)}
    keyed = sorted(((0, *sorted({numbers[test] for test in path})), action) for action, path in enumerate(paths))
    nodes: list[list[int]] = []
    open_nodes: list[list[int]] = []
    triggers: list[int] = []
    for path, action in [*keyed, ((), -1)]:
        shared = 0
        while shared < min(len(path), len(open_nodes)) and open_nodes[shared][0] == path[shared]:
            shared += 1
        while len(open_nodes) > shared:
            open_nodes.pop()[2] = len(nodes)
        for depth in range(shared, len(path)):
            nodes.append([path[depth], depth, 0, len(triggers)])
            open_nodes.append(nodes[-1])
        triggers.append(action)
    return tests, [*nodes, [0, 0, 0, len(paths)]], triggers[:-1]
