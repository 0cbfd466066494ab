"""Any task as propositional PDDL or PPDDL: a predicate for each variable, and an action for each ground action."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, product
from math import prod

import numpy as np

from pod_logic.engine.circuit import Node, Wire
from pod_logic.engine.kernels import machine as op
from pod_logic.engine.kernels.store import DISTRIBUTIONS
from pod_logic.engine.program import program_of
from pod_logic.engine.space import StateSpace
from pod_logic.errors import LimitError
from pod_logic.interop.exporting.conditions import Conditions
from pod_logic.interop.exporting.factored import Factored
from pod_logic.interop.exporting.items import Change, Gain, GroundAction, Item, Lottery, changes_of
from pod_logic.interop.exporting.propositions import Cases, Propositions
from pod_logic.interop.exporting.starts import start_of
from pod_logic.interop.exporting.trees import gain_effect, number_word, pddl_names, propositional_trees, section
from pod_logic.language.printer import Tree
from pod_logic.language.syntax import REWARD, TOTAL_COST, Choose, Probabilistic
from pod_logic.language.types import BOOL, Place, place_text, value_text
from pod_logic.model.task import Task

# A number with more values than this is written only if exploring the task narrows it.
_MOST_VALUES = 4096
_MOST_INLINE_ATOMS = 2000
_MOST_WORDS = 3_000_000


class GroundedTask:
    def __init__(self, task: Task) -> None:
        self._task = task
        nodes = list(task.domain.reach(*(action.effect for action in task.domain.actions.values())))
        fields = program_of(task).layout.fields
        wide = [place for place, field in fields.items() if len(field.values) > _MOST_VALUES]
        self._is_random = any(isinstance(node, Probabilistic) for node in nodes)
        may_choose = not self._is_random and any(isinstance(node, Choose) for node in nodes)
        space = self._explored(needed=bool(wide)) if wide or may_choose else None
        # A `choose` that never has two different outcomes is written as taking its first match.
        self._is_random = self._is_random or may_choose if space is None else bool(space.store.counters[DISTRIBUTIONS])
        self._model = model = Factored(task, None if space is None else _ranges_met(space))
        for place in wide:
            if len(model.ranges[place]) > _MOST_VALUES:
                raise LimitError(f"{place_text(place)} takes over {_MOST_VALUES:,} values, too many to write as atoms")
        self._start = start_of(task)
        self._name = pddl_names()
        self._propositions = Propositions(task.limits, self._values)
        self._logic = self._propositions.logic
        self._is_ppddl = self._is_random or bool(self._start.lotteries) or task.objective.total == REWARD
        inline = _MOST_INLINE_ATOMS if self._is_ppddl else 0
        self._conditions = Conditions(self._numbered_atom, self._name, inline, bool(task.domain.strata))

    def _explored(self, needed: bool) -> StateSpace | None:
        try:
            return StateSpace(self._task).explore()
        except LimitError:
            if needed:
                raise
            return None

    def _is_boolean(self, place: Place) -> bool:
        return place[0] in self._task.domain.derived or self._task.world.type_of(place) == BOOL

    def _values(self, variable: int) -> Sequence[int] | None:
        place = self._model.places[variable]
        return None if self._is_boolean(place) else self._model.ranges[place]

    def _predicate(self, place: Place) -> str:
        return self._name("_".join([place[0], *map(value_text, place[1])]), place)

    def _constant(self, place: Place, value: int) -> str:
        values = self._model.layout.fields[place].values
        return self._name(f"n{value}" if isinstance(values, range) else value_text(values[value]), "constant")

    def _atom(self, place: Place, value: int | None) -> Tree:
        return [self._predicate(place), *([] if value is None else [self._constant(place, value)])]

    def _numbered_atom(self, number: int) -> Tree:
        variable, value = self._propositions.atoms[number]
        return self._atom(self._model.places[variable], value)

    def _condition(self, wire: Wire) -> Tree:
        return self._conditions.tree(self._propositions.holds(wire))

    def _when(self, condition: Wire, effects: Sequence[Tree]) -> list[Tree]:
        if condition == 0 or not effects:
            return []
        return list(effects) if condition == 1 else [["when", self._conditions.tree(condition), _together(effects)]]

    def _settled(self, items: Sequence[Item], guard: Wire = 1) -> Iterator[Change | Gain]:
        """The effect of a task whose every choice is in fact certain."""
        circuit = self._model.circuit
        for item in items:
            if not isinstance(item, Lottery):
                yield item._replace(guard=circuit.both(guard, item.guard))
                continue
            open = guard
            for weight, inner in item.branches:
                test = self._model.algebra.less(0, weight) if not item.uniform else weight
                yield from self._settled(inner, circuit.both(open, test))
                open = circuit.both(open, circuit.negate(test))

    def _guarded(self, guard: Wire, cases: Iterable[tuple[Wire, Tree]]) -> list[Tree]:
        """Effects that each have a condition, under one guard. Only PPDDL lets `when` nest."""
        test, grouped = self._propositions.holds(guard), defaultdict(list)
        for case, effect in cases:
            grouped[case if self._is_ppddl else self._logic.both(test, case)].append(effect)
        effects = [each for case, own in grouped.items() for each in self._when(case, own)]
        return self._when(test, effects) if self._is_ppddl else effects

    def _changes(self, changes: Sequence[Change]) -> list[Tree]:
        by_guard: dict[Wire, list[tuple[Wire, Tree]]] = defaultdict(list)
        for place, pairs in self._model.assignments(changes).items():
            for guard, value in pairs:
                by_guard[guard] += self._literals(place, value)
        return [effect for guard, cases in by_guard.items() for effect in self._guarded(guard, cases)]

    def _literals(self, place: Place, value: Wire) -> list[tuple[Wire, Tree]]:
        """What gives a variable its next value, each with its condition."""
        after, old = self._propositions.cases(value), self._model.variables[place]
        if self._is_boolean(place):
            atom = self._atom(place, None)
            return [(case, atom if new else ["not", atom]) for new, case in after.items()]
        span = self._model.ranges[place]
        if _is_shifted(value, old):
            lost = self._propositions.cases(old)
        else:
            lost = {each: self._logic.negate(after.get(each, 0)) for each in span}
        deletes: list[tuple[Wire, Tree]] = [(case, ["not", self._atom(place, each)]) for each, case in lost.items()]
        return deletes + [(case, self._atom(place, new)) for new, case in after.items() if new in span]

    def _gain(self, gain: Gain) -> list[Tree]:
        cases = self._propositions.cases(gain.amount).items()
        return self._guarded(gain.guard, ((case, gain_effect(self._task, amount)) for amount, case in cases if amount))

    def _effects(self, items: Sequence[Item]) -> Iterator[Tree]:
        items = self._without_shared_increases(items)
        yield from self._changes([item for item in items if isinstance(item, Change)])
        for item in items:
            if isinstance(item, Gain):
                yield from self._gain(item)
            elif isinstance(item, Lottery):
                yield from self._choice(item) if item.uniform else self._chance(item)

    def _without_shared_increases(self, items: Sequence[Item]) -> Sequence[Item]:
        """Atoms cannot add up, so the increases of a place move into the branches of a lottery that has one too."""
        increased = [{change.place for change in changes_of([item]) if change.kind == "increase"} for item in items]
        for index, lottery in enumerate(items):
            sharing = [n for n, places in enumerate(increased) if n != index and places & increased[index]]
            if isinstance(lottery, Lottery) and sharing:
                moved = [items[n] for n in sharing]
                branches = [(weight, inner + moved) for weight, inner in self._model.completed(lottery).branches]
                kept = [item for n, item in enumerate(items) if n != index and n not in sharing]
                return self._without_shared_increases([*kept, Lottery(lottery.uniform, branches)])
        return items

    def _chance(self, lottery: Lottery) -> Iterator[Tree]:
        bodies = [_together(list(self._effects(inner))) for _, inner in lottery.branches]
        # Probabilities are constants in PPDDL, so each combination of them is a case.
        options = [self._propositions.cases(weight).items() for weight, _ in lottery.branches]
        if prod(map(len, options)) > _MOST_VALUES:
            raise LimitError(f"a probabilistic effect has over {_MOST_VALUES:,} combinations of probabilities")
        for combination in product(*options):
            shares, cases = zip(*combination) if combination else ((), ())
            parts = [part for share, body in zip(shares, bodies) if share > 0 for part in (number_word(share), body)]
            if sum(shares) <= 1:
                yield from self._when(self._logic.gather(op.AND, [1, *cases]), section("probabilistic", parts))

    def _choice(self, lottery: Lottery) -> Iterator[Tree]:
        """With k matches, outcome j of k applies the match that has j others before it."""
        cases, circuit = self._propositions.cases, self._model.circuit
        ranked: dict[int, list[Tree]] = {}
        before: Wire = 0
        for test, inner in lottery.branches:
            body = list(self._effects(inner))
            for rank, case in cases(before).items():
                ranked.setdefault(rank, []).extend(
                    self._when(self._logic.both(self._propositions.holds(test), case), body)
                )
            before = circuit.add(before, test)
        for count, case in cases(before).items():
            parts = [
                part for rank in range(count) for part in (number_word(Fraction(1, count)), _together(ranked[rank]))
            ]
            yield from self._when(case, ranked[0] if count == 1 else section("probabilistic", parts))

    def _actions(self, ground: GroundAction) -> Iterator[Tree]:
        model, propositions = self._model, self._propositions
        available = propositions.holds(model.circuit.both(model.circuit.negate(model.terminal), ground.available))
        items: Sequence[Item] = ground.effect if self._is_random else list(self._settled(ground.effect))
        costs: Cases = {0: 1}
        if not self._is_random and self._task.objective.total == TOTAL_COST:
            # Classical planners want a constant cost, so each cost makes an action.
            gains = [model.algebra.select(item.guard, item.amount, 0) for item in items if isinstance(item, Gain)]
            costs = propositions.cases(model.algebra.gather("+", [0, *gains]))
            items = [item for item in items if not isinstance(item, Gain)]
        effects = list(self._effects(items))
        for gain, case in costs.items():
            if (condition := self._logic.both(available, case)) != 0 and gain <= 0:
                text = "_".join([ground.action.name, *map(value_text, ground.action.args)])
                name = self._name(text if len(costs) == 1 else f"{text}_cost_{-gain}", (ground.action, gain))
                effect = ["and", *effects, *self._gain(Gain(1, gain))]
                yield [
                    ":action",
                    name,
                    ":parameters",
                    [],
                    ":precondition",
                    self._conditions.tree(condition),
                    ":effect",
                    effect,
                ]

    def _facts(self, values: dict[Place, int]) -> list[Tree]:
        true = ((place, value) for place, value in values.items() if value or not self._is_boolean(place))
        return [self._atom(place, None if self._is_boolean(place) else value) for place, value in true]

    def trees(self) -> tuple[list[Tree], list[Tree]]:
        task, model = self._task, self._model
        actions = [tree for ground in model.actions() for tree in self._actions(ground)]
        goal = self._condition(model.goal)
        rules: list[tuple[Tree, Tree]] = [
            (self._atom(atom, None), self._condition(body)) for atom, body in model.recursive_atoms()
        ]
        named: list[tuple[Tree, Tree]] = [([name], body) for name, body in self._conditions.definitions]
        definitions: list[Tree] = [[":derived", head, body] for head, body in (*rules, *named)]
        definitions += actions
        if _size(definitions, {}) > _MOST_WORDS:
            raise LimitError(f"the grounded actions of {task.name} need more than {_MOST_WORDS:,} words")
        valued = [place for place in model.variables if not self._is_boolean(place)]
        constants = dict.fromkeys(self._constant(place, value) for place in valued for value in model.ranges[place])
        predicates: list[Tree] = [[self._predicate(p), *["?value"] * (not self._is_boolean(p))] for p in model.places]
        facts = self._facts(self._start.certain)
        for lottery in self._start.lotteries:
            outcomes = ((number_word(share), ["and", *self._facts(values)]) for share, values in lottery)
            facts.append(["probabilistic", *chain.from_iterable(outcomes)])
        predicates += [head for head, _ in named]
        return propositional_trees(task, list(constants), predicates, definitions, facts, goal)


def _size(tree: Tree, known: dict[int, int]) -> int:
    """The words in a tree, whose parts may be shared."""
    if not isinstance(tree, str) and id(tree) not in known:
        known[id(tree)] = sum(_size(part, known) for part in tree)
    return known.get(id(tree), 1)


def _ranges_met(space: StateSpace) -> dict[str, list[int]]:
    """The numbers that each symbol takes. Its places share them, since the space merges interchangeable objects."""
    layout = space.program.layout
    met: dict[str, set[int]] = defaultdict(set)
    for field, codes in zip(layout.fields.values(), layout.codes(space.store.words[: len(space)]).T):
        if isinstance(field.values, range):
            met[field.place[0]].update(field.values[code] for code in np.unique(codes).tolist())
    return {symbol: sorted(values) for symbol, values in met.items()}


def _is_shifted(value: Wire, old: Wire) -> bool:
    """Whether a value is the old one plus a constant, so that only the atom that held needs deleting."""
    if not (isinstance(value, Node) and value.operation == op.ADD):
        return False
    return value.inputs[0] is old and isinstance(value.inputs[1], int)


def _together(effects: Sequence[Tree]) -> Tree:
    return effects[0] if len(effects) == 1 else ["and", *effects]
