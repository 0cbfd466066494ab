"""Tabulates every ground feature and action of a source, as one bit for each state."""

from collections.abc import Iterator, Sequence

import numpy as np

from pod_logic.discovery.lifting.relational import kernels
from pod_logic.discovery.lifting.relational.clauses import Clause, Feature, Literal, Term, variables
from pod_logic.discovery.lifting.relational.vocabulary import Vocabulary
from pod_logic.engine.circuit import Wire
from pod_logic.language.syntax import Const, Op
from pod_logic.language.types import Type, Value
from pod_logic.model.evaluator import Evaluator
from pod_logic.model.state import Args
from pod_logic.policies.compiled_rules import Probe, lowering_for
from pod_logic.solving.graph import Graph

_STATES_AT_ONCE = 4096
# A clause whose join costs more than this for each word of states would also be slow to follow.
_MOST_WORK = 100_000
_WORK_PER_CALL = 60_000


class FactTable:
    def __init__(self, graph: Graph, vocabulary: Vocabulary) -> None:
        self._graph = graph
        self._world = graph.space.task.world
        self.evaluator = Evaluator(self._world, vocabulary.extended)
        self.work = 0
        self._words = -(-graph.size // 64)
        self._numbers: dict[Value, int] = {}
        store = graph.store
        self.moves = kernels.Moves(
            graph.first_pair,
            store.actions,
            graph.targets,
            np.maximum(-graph.rewards, 0),
            graph.first_outcome,
            store.successors,
            store.probabilities,
        )
        # For each feature and each action's name: the arguments for which it may hold, each with its row of bits.
        self._rows: dict[Feature | str, dict[Args, int]] = {}
        features = self._tabulate(vocabulary.features)
        for name in vocabulary.domain.actions:
            self._rows[name] = {}
        for number, action in enumerate(graph.space.program.actions):
            self._rows[action.name][action.args] = len(features) + number
        self._truth = np.concatenate([features, self._availability()])
        signatures = [each.parameters for each in vocabulary.features]
        signatures += [each.parameters for each in vocabulary.domain.actions.values()]
        self._types: dict[Type, tuple[int, int]] = {}
        self._facts = self._index([each.type for parameters in signatures for each in parameters], len(features))

    def _tabulate(self, features: Sequence[Feature]) -> np.ndarray:
        lowering, initial = lowering_for(self._graph.space.task, self.evaluator), self._world.initial
        wires: list[Wire] = [1]
        for feature in features:
            rows = self._rows[feature] = {}
            if feature.is_static:
                join = self.evaluator.join(feature.parameters, Op("and", (feature.guard, feature.condition)))
                rows.update(dict.fromkeys(join.tuples(initial, {}), 0))
                continue
            for env in lowering.bindings(feature.parameters, feature.condition, {}):
                holds, fault = lowering.lower(feature.condition, env)
                wire = lowering.circuit.both(holds, lowering.circuit.negate(lowering.failed(fault)))
                if wire != 0:
                    rows[tuple(env[each.name] for each in feature.parameters)] = len(wires)
                    wires.append(wire)
        probe = Probe(lowering, wires)
        truth = np.zeros((len(wires), 8 * self._words), dtype=np.uint8)
        for first in range(0, self._graph.size, _STATES_AT_ONCE):
            words = self._graph.store.words[first : min(first + _STATES_AT_ONCE, self._graph.size)]
            packed = np.packbits(probe.read(words)[0] != 0, axis=0, bitorder="little").T
            truth[:, first // 8 : first // 8 + packed.shape[1]] = packed
        return truth.view(np.int64)

    def _availability(self) -> np.ndarray:
        graph = self._graph
        truth = np.zeros((len(graph.space.program.actions), self._words), dtype=np.int64)
        states = graph.for_pairs(np.arange(graph.size))
        np.bitwise_or.at(truth, (graph.store.actions[: graph.pair_total], states >> 6), 1 << (states & 63))
        return truth

    def _number(self, value: Value) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    def _index(self, types: Sequence[Type], first_action: int) -> kernels.Facts:
        # The first member stands in for a variable at the level that binds none.
        members = [0]
        for type in dict.fromkeys(types):
            self._types[type] = len(members), len(members) + self._world.size(type)
            members += map(self._number, self._world.members(type))
        radix = len(self._numbers) | 1
        self._ranges: dict[Feature | str, tuple[int, int]] = {}
        entries: list[tuple[int, int]] = []
        for table, rows in self._rows.items():
            self._ranges[table] = len(entries), len(entries) + len(rows)
            entries += sorted((self._key(args, radix), row) for args, row in rows.items())
        keys, numbers = np.array(entries, dtype=np.int64).reshape(-1, 2).T.copy()
        return kernels.Facts(radix, keys, numbers, numbers - first_action, self._truth, np.array(members))

    def _key(self, args: Args, radix: int) -> int:
        key = 0
        for arg in args:
            key = key * radix + self._number(arg)
        return (key + 2**63) % 2**64 - 2**63

    def holds(self, feature: Feature, args: Args, state: int) -> bool:
        row = self._rows[feature].get(args)
        return row is not None and bool(self._truth[row, state >> 6] >> (state & 63) & 1)

    def true_in(self, feature: Feature, state: int) -> Iterator[Args]:
        return (args for args in self._rows[feature] if self.holds(feature, args, state))

    def implies(self, premise: Literal, conclusion: Literal) -> bool:
        """Whether in every state a positive literal implies another literal, whatever the variables stand for."""
        for args, row in self._rows[premise.feature].items():
            values = dict(zip(premise.terms, args))
            known = [term.value if isinstance(term, Const) else values.get(term, ...) for term in conclusion.terms]
            if conclusion.positive and ... in known:
                return False
            somewhere = np.zeros(self._words, dtype=np.int64)
            for others, other_row in self._rows[conclusion.feature].items():
                if all(value in (..., other) for value, other in zip(known, others)):
                    somewhere |= self._truth[other_row]
            if (self._truth[row] & (~somewhere if conclusion.positive else somewhere)).any():
                return False
        return True

    def column(self, feature: Feature, args: Args) -> np.ndarray:
        """Whether a ground feature holds, for each state."""
        row = self._rows[feature].get(args)
        if row is None:
            return np.zeros(self._graph.size, dtype=bool)
        return np.unpackbits(self._truth[row].view(np.uint8), count=self._graph.size, bitorder="little") != 0

    def choices(self, clause: Clause) -> np.ndarray | None:
        """What the clause chooses in each state, or None if matching it costs too much."""
        found = self._match(clause, self._truth[0])
        return found and found[0]

    def binding(self, clause: Clause, state: int) -> Args | None:
        """The first binding in one state."""
        mask = np.zeros(self._words, dtype=np.int64)
        mask[state >> 6] = np.int64(1) << (state & 63)
        found = self._match(clause, mask)
        if not found or found[0][state] == kernels.UNDECIDED:
            return None
        values = list(self._numbers)
        return tuple(values[number] for number in found[1][1 : len(clause.types) + 1])

    def _match(self, clause: Clause, states: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        values = [0] * (len(clause.types) + 1)

        def slot(term: Term) -> int:
            if isinstance(term, int):
                return term + 1
            values.append(self._number(term.value))
            return len(values) - 1

        tests: list[list[list[int]]] = [[] for _ in values]
        static_first = sorted(clause.literals, key=lambda literal: not literal.feature.is_static)
        parts: list[tuple[Feature | str, tuple[Term, ...], bool]] = [*static_first, (clause.action, clause.args, True)]
        width = max(len(terms) for _, terms, _ in parts)
        for table, terms, positive in parts:
            row = [*self._ranges[table], positive, len(terms), *map(slot, terms), *[0] * (width - len(terms))]
            tests[max(variables(terms), default=-1) + 1].append(row)
        levels, count = [], 0
        for members, own in zip([(0, 1), *(self._types[type] for type in clause.types)], tests):
            levels.append([*members, count, count := count + len(own), 0])
        masks = np.empty((len(levels) + 1, self._words), dtype=np.int64)
        masks[0] = states
        out, bound = np.full(self._graph.size, kernels.UNDECIDED, dtype=np.int32), np.array(values)
        literals, limit = np.array([row for own in tests for row in own]), _MOST_WORK * (self._words + 200)
        work = kernels.match(self._facts, self.moves, np.array(levels), literals, bound, masks, limit, out)
        self.work += _WORK_PER_CALL + (limit if work < 0 else work)
        return None if work < 0 else (out, bound)
