"""Regresses a goal literal through a plan, which gives a clause for each step.

Every step gets variables of its own, and two become one only where a step makes true what a later one needs. So a
clause keeps the reason why the plan works, and not which of its objects happened to be the same.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from pod_logic.discovery.lifting.relational.clauses import Clause, Feature, Literal, Term
from pod_logic.discovery.lifting.relational.examples import Example, Goal, Step
from pod_logic.discovery.lifting.relational.vocabulary import Route, Vocabulary
from pod_logic.language.syntax import (
    TRUE,
    Apply,
    Call,
    Choose,
    Const,
    Effect,
    Expr,
    ForEach,
    Op,
    Parameter,
    Quantified,
    Read,
    Update,
    Var,
    When,
    children,
    conjuncts,
    free_variables,
)
from pod_logic.language.types import Type, Value
from pod_logic.model.state import Args, State


@dataclass(eq=False)
class _Slot:
    """A variable with the value that it has in the plan, or a constant if it has no type."""

    value: Value
    type: Type | None
    age: int
    same: "_Slot | None" = None

    @property
    def root(self) -> "_Slot":
        return self.same.root if self.same else self


_Slots = dict[str, _Slot]


@dataclass(eq=False)
class _Need:
    """A literal that the rest of the plan relies on."""

    feature: Feature
    slots: tuple[_Slot, ...]
    positive: bool = True
    # One instance of a `forall` explains a step, but is no condition.
    is_shown: bool = True
    # For the position of something that is on its way: where to.
    target: _Slot | None = None

    @property
    def args(self) -> Args:
        return tuple(slot.value for slot in self.slots)

    def negated(self) -> "_Need":
        return _Need(self.feature, self.slots, not self.positive)

    def mentions(self, *slots: _Slot) -> bool:
        return any(own.root is slot.root for own in self.slots for slot in slots)


class Regression:
    def __init__(self, vocabulary: Vocabulary, example: Example) -> None:
        self._vocabulary = vocabulary
        self._example = example
        self._evaluator = example.facts.evaluator
        self._ages = count()

    def clauses(self, path: Sequence[Step], goal: Goal) -> list[tuple[Clause, int]]:
        """Last step first, each with the number of steps that remain. A whole journey counts as one."""
        vocabulary = self._vocabulary
        feature = vocabulary.predicates[goal.predicate]
        slots = tuple(self._slots(feature.parameters, goal.args).values())
        needs = [_Need(feature, slots, goal.wanted)]
        purpose = [_Need(vocabulary.goals[goal.predicate, goal.wanted], slots), needs[0].negated()]
        if goal.wanted and goal.predicate in vocabulary.settled:
            needs.append(_Need(vocabulary.settled[goal.predicate], slots[1:]))
        found, remaining = [], 0

        def add(action: str, own: _Slots, condition: list[_Need]) -> None:
            found.append((_clause([*purpose, *condition], action, list(own.values())), remaining))

        for step in reversed(path):
            state, name = self._example.graph.space.state(step.state), step.action.name
            own = self._slots(vocabulary.domain.actions[name].parameters, step.action.args)
            met = [need for need in needs if self._holds(need, step.after) and not self._holds(need, step.state)]
            route = vocabulary.routes.get(name)
            if route and [(need.feature, need.positive) for need in met] == [(self._position(route), True)]:
                is_covered = met[0].target is not None and route.move.is_free
                remaining += met[0].target is None
                condition, needs = self._travel(state, own, route, met[0], needs)
                if not is_covered:
                    add(name, own, condition)
                continue
            remaining += 1
            condition, needs = self._step(state, own, name, met, needs)
            add(name, own, condition)
            # It may be chance that something is already where the step needs it, so the way there is covered too.
            for position in [need for need in needs if need.target is None and need.is_shown]:
                ways = list(self._ways_to(position, state))
                remaining += bool(ways)
                for route, own in ways:
                    condition, before = self._travel(state, own, route, position, needs)
                    add(route.move.schema.name, own, condition)
                needs = before if ways else needs
        return found

    def _ways_to(self, position: _Need, state: State) -> Iterator[tuple[Route, _Slots]]:
        """The free moves that could have brought about a need, each as a move that goes nowhere."""
        world = self._example.task.world
        for route in self._vocabulary.routes.values():
            move = route.move
            if move.is_free and position.positive and position.feature is self._position(route):
                values = {each.name: position.args[column] for column, each in move.movers.items()}
                values |= dict.fromkeys((move.origin.name, move.destination.name), position.args[move.column])
                own = self._slots(move.schema.parameters, [values[each.name] for each in move.schema.parameters])
                if all(slot.type and world.is_member(slot.value, slot.type) for slot in own.values()):
                    ends = {move.origin.name, move.destination.name}
                    parts = (part for part in conjuncts(move.schema.precondition) if not ends & free_variables(part))
                    if all(self._value(part, own, state) for part in parts):
                        yield route, own

    def _slots(self, parameters: Sequence[Parameter], args: Sequence[Value]) -> _Slots:
        return {each.name: _Slot(arg, each.type, next(self._ages)) for each, arg in zip(parameters, args)}

    def _holds(self, need: _Need, state: int) -> bool:
        return self._example.facts.holds(need.feature, need.args, state) == need.positive

    def _position(self, route: Route) -> Feature | None:
        return self._vocabulary.predicates.get(route.move.fact.name)

    def _unify(self, first: Sequence[_Slot], second: Sequence[_Slot]) -> None:
        for a, b in zip(first, second):
            kept, merged = sorted((a.root, b.root), key=lambda slot: (slot.type is not None, slot.age))
            if kept is not merged:
                merged.same = kept
                if kept.type and merged.type and self._vocabulary.is_within(merged.type, kept.type):
                    kept.type = merged.type

    def _step(
        self, state: State, own: _Slots, action: str, met: list[_Need], needs: list[_Need]
    ) -> tuple[list[_Need], list[_Need]]:
        """The condition for taking an ordinary step, and what is needed before it."""
        schema = self._vocabulary.domain.actions[action]
        required = list(self._reasons(schema.precondition, own, state))
        changes = list(self._changes(schema.effect, own, state, []))
        for need in met:
            for change, conditions in changes:
                if (change.feature, change.args, change.positive) == (need.feature, need.args, need.positive):
                    self._unify(need.slots, change.slots)
                    required += [reason for part, slots in conditions for reason in self._reasons(part, slots, state)]
                    break
            else:
                # A derived or numeric condition: all that is known is which objects it shares with the action.
                for slot in need.slots:
                    self._unify([slot], [each for each in own.values() if each.value == slot.value])
        before = self._merged([*required, *(need for need in needs if need not in met)])
        return [*before, *(need.negated() for need in met)], before

    def _travel(
        self, state: State, own: _Slots, route: Route, position: _Need, needs: list[_Need]
    ) -> tuple[list[_Need], list[_Need]]:
        """The same for a move that serves only to get somewhere. Earlier steps need not know the way."""
        move = route.move
        origin, destination, arrival = own[move.origin.name], own[move.destination.name], position.slots[move.column]
        self._unify([position.slots[column] for column in move.movers], [own[m.name] for m in move.movers.values()])
        later = [need for need in needs if need is not position and not (position.target and need.mentions(arrival))]
        required = list(self._reasons(move.schema.precondition, own, state))
        target, context = position.target or arrival, [position.slots[n] for n in route.movement.context]
        slots = (*position.slots[: move.column], origin, *position.slots[move.column + 1 :])
        before = [_Need(position.feature, slots, target=target)]
        before += [need for need in required if not need.mentions(origin, destination)]
        if route.nearer and route.reaches:
            required.append(_Need(route.nearer, (*context, destination, origin, target)))
            self._unify([target], [_Slot(target.value, route.movement.place, next(self._ages))])
            # Bound last, so that the target stays the same from one move to the next.
            destination.age = next(self._ages)
            if not route.movement.is_connected:
                before.append(_Need(route.reaches, (*context, origin, target)))
        else:
            ends = (need for need in required if need.mentions(origin) != need.mentions(destination))
            before += [need for need in ends if need.feature.is_static]
            self._unify([destination], [arrival])
        return [*required, *later], self._merged([*before, *later])

    def _merged(self, needs: list[_Need]) -> list[_Need]:
        """A changing fact that two steps need is one need."""
        kept: dict[object, _Need] = {}
        for need in needs:
            first = kept.setdefault(need if need.feature.is_static else (need.feature, need.args, need.positive), need)
            if first is not need:
                self._unify(first.slots, need.slots)
                first.target, first.is_shown = None, first.is_shown or need.is_shown
        return list(kept.values())

    def _value(self, expr: Expr, slots: _Slots, state: State) -> Value:
        value: Value = self._evaluator.value(expr, state, {name: slot.value for name, slot in slots.items()})
        return value

    def _instances(self, parameters: tuple[Parameter, ...], test: Expr, slots: _Slots, state: State) -> list[_Slots]:
        values = {name: slot.value for name, slot in slots.items()}
        found = self._evaluator.join(parameters, test).tuples(state, values)
        return [slots | self._slots(parameters, args) for args in found]

    def _atom(self, feature: Feature | None, args: Sequence[Expr], slots: _Slots, positive: bool) -> Iterator[_Need]:
        terms = [
            slots[a.name] if isinstance(a, Var) else _Slot(a.value, None, -1)
            for a in args
            if isinstance(a, (Var, Const))
        ]
        if feature and len(terms) == len(args):
            yield _Need(feature, tuple(terms), positive)

    def _reasons(self, condition: Expr, slots: _Slots, state: State, truth: bool = True) -> Iterator[_Need]:
        """The literals that give a condition the truth value that it has in a state."""
        vocabulary = self._vocabulary
        match condition:
            case Read() | Call():
                yield from self._atom(vocabulary.predicates.get(condition.name), condition.args, slots, truth)
            case Op("not", (negated,)):
                yield from self._reasons(negated, slots, state, not truth)
            case Op("and" | "or" | "imply" as name, parts):
                for index, part in enumerate(parts):
                    wanted = truth != (name == "imply" and index == 0)
                    if (name == "and") == truth:
                        yield from self._reasons(part, slots, state, wanted)
                    elif self._value(part, slots, state) == wanted:
                        yield from self._reasons(part, slots, state, wanted)
                        break
            case Quantified("exists" | "forall" as name, parameters, body):
                for inner in self._instances(parameters, TRUE, slots, state):
                    if (name == "forall") == truth:
                        yield from (replace(n, is_shown=False) for n in self._reasons(body, inner, state, truth))
                    elif self._value(body, inner, state) == truth:
                        yield from self._reasons(body, inner, state, truth)
                        break
            case Op() if feature := vocabulary.comparisons.get(condition):
                yield _Need(feature, tuple(slots[each.name] for each in feature.parameters), truth)
            case Op("=", sides):
                for need in self._atom(vocabulary.equality, sides, slots, truth):
                    if all(arg in self._example.task.world.objects for arg in need.args):
                        yield need

    def _changes(
        self, effect: Effect, slots: _Slots, state: State, conditions: list[tuple[Expr, _Slots]]
    ) -> Iterator[tuple[_Need, list[tuple[Expr, _Slots]]]]:
        """Each fact that an effect may add or delete in a state, with the conditions that lead to it."""
        match effect:
            case Update("add" | "delete" as name, place):
                for change in self._atom(self._vocabulary.predicates.get(place.name), place.args, slots, name == "add"):
                    yield change, conditions
            case When(condition, body):
                if self._value(condition, slots, state):
                    yield from self._changes(body, slots, state, [*conditions, (condition, slots)])
            case ForEach() | Choose():
                test = effect.condition if isinstance(effect, Choose) else TRUE
                for inner in self._instances(effect.parameters, test, slots, state):
                    yield from self._changes(effect.effect, inner, state, [*conditions, (test, inner)])
            case Apply(name, args):
                named = self._vocabulary.domain.effects[name]
                passed = {
                    each.name: slots[arg.name]
                    if isinstance(arg, Var)
                    else _Slot(self._value(arg, slots, state), None, -1)
                    for each, arg in zip(named.parameters, args)
                }
                yield from self._changes(named.body, passed, state, conditions)
            case _:
                for part in children(effect):
                    if isinstance(part, Effect):
                        yield from self._changes(part, slots, state, conditions)


def _clause(needs: Sequence[_Need], action: str, args: Sequence[_Slot]) -> Clause:
    """Variables go from the goal's towards the action's, each linked to an earlier one where it can be."""
    shown = [need for need in needs if need.is_shown]
    used = dict.fromkeys(slot.root for slots in (args, *(need.slots for need in shown)) for slot in slots)
    waiting = sorted((slot for slot in used if slot.type), key=lambda slot: slot.age)
    last = [slot for need in shown if need.feature.guard != TRUE for slot in need.slots[-3:-2]]
    order: list[_Slot] = []
    while waiting:
        linked = (s for s in waiting if any(n.positive and n.mentions(s) and n.mentions(*order) for n in shown))
        order.append(next((slot for slot in linked if slot not in last), waiting[0]))
        waiting.remove(order[-1])

    def terms(slots: Sequence[_Slot]) -> tuple[Term, ...]:
        return tuple(order.index(slot.root) if slot.root.type else Const(slot.value) for slot in slots)

    literals = dict.fromkeys(Literal(need.feature, terms(need.slots), need.positive) for need in shown)
    return Clause(tuple(slot.type for slot in order if slot.type), tuple(literals), action, terms(args))
