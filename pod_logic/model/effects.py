"""Applies effects in a state: every outcome with its exact probability, or one drawn at random."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple, Protocol

from pod_logic.errors import ModelError
from pod_logic.language.arithmetic import exact
from pod_logic.language.syntax import (
    TOTALS,
    Apply,
    Choose,
    Effect,
    ForEach,
    Probabilistic,
    Together,
    Update,
    When,
)
from pod_logic.language.types import NUMBER, Int, Number, Place, Value, in_range, place_text, value_text
from pod_logic.model.evaluator import Evaluator
from pod_logic.model.joins import Bindings
from pod_logic.model.state import State

# What a PDDL function without declared bounds can hold once actions change it.
FLUENT_RANGE = Int(-(2**31) + 1, 2**31 - 1)


class RandomSource(Protocol):
    """A `random.Random` or a `numpy.random.Generator`."""

    def random(self) -> float: ...


class Changes(NamedTuple):
    """What one outcome does, with the increases of each place added up so that equal outcomes merge."""

    settings: frozenset[tuple[str, Place, Value]] = frozenset()
    increases: frozenset[tuple[Place, Number]] = frozenset()

    @staticmethod
    def combining(parts: "Iterable[Changes]") -> "Changes":
        settings: set[tuple[str, Place, Value]] = set()
        totals: dict[Place, Number] = defaultdict(int)
        for part in parts:
            settings |= part.settings
            for place, amount in part.increases:
                totals[place] += amount
        return Changes(frozenset(settings), frozenset(totals.items()))


Distribution = dict[Changes, Number]
_Branch = tuple[Number, Effect, Bindings]
_NO_CHANGE = Changes()


class Outcome(NamedTuple):
    probability: Number
    state: State
    totals: dict[str, Number]


class EffectRun:
    """One effect applied in one state. With `rng`, each random choice is drawn instead of listed."""

    def __init__(
        self, evaluator: Evaluator, state: State, rng: RandomSource | None = None, starting: bool = False
    ) -> None:
        self._evaluator = evaluator
        self._world = evaluator.world
        self._state = state
        self._rng = rng
        self._starting = starting
        self._budget = self._world.limits.bindings

    def outcomes(self, effect: Effect, bindings: Bindings) -> list[Outcome]:
        distribution = self._distribution(effect, bindings)
        return [Outcome(probability, *self._resolve(changes)) for changes, probability in distribution.items()]

    def _distribution(self, effect: Effect, bindings: Bindings) -> Distribution:
        certain: list[Changes] = []
        lotteries: list[Distribution] = []
        self._collect(effect, bindings, certain, lotteries)
        result: Distribution = {Changes.combining(certain): 1}
        limits = self._world.limits
        if _independent_outcomes(lotteries) > limits.outcomes:
            raise limits.exceeded("outcomes", f"{effect.span.location}: this effect has too many outcomes")
        for lottery in lotteries:
            product: Distribution = defaultdict(int)
            for first, p in result.items():
                for second, q in lottery.items():
                    product[Changes.combining((first, second))] += p * q
                if len(product) > limits.outcomes:
                    raise limits.exceeded("outcomes", f"{effect.span.location}: this effect has too many outcomes")
            result = product
        return result

    def _collect(
        self, effect: Effect, bindings: Bindings, certain: list[Changes], lotteries: list[Distribution]
    ) -> None:
        evaluator, state = self._evaluator, self._state
        self._budget -= 1
        if self._budget < 0:
            raise self._world.limits.exceeded("bindings", f"{effect.span.location}: this effect has too many parts")
        match effect:
            case Update():
                certain.append(self._update(effect, bindings))
            case Together():
                for part in effect.effects:
                    self._collect(part, bindings, certain, lotteries)
            case When():
                if evaluator.function(effect.condition)(state, bindings):
                    self._collect(effect.effect, bindings, certain, lotteries)
            case ForEach(parameters, When(condition, body)):
                for inner in evaluator.join(parameters, condition).ordered(state, bindings):
                    self._collect(body, inner, certain, lotteries)
            case ForEach():
                for inner in evaluator.join(effect.parameters).ordered(state, bindings):
                    self._collect(effect.effect, inner, certain, lotteries)
            case Apply():
                named = evaluator.domain.effects[effect.name]
                passed = {p.name: evaluator.function(a)(state, bindings) for p, a in zip(named.parameters, effect.args)}
                self._collect(named.body, passed, certain, lotteries)
            case Probabilistic() | Choose():
                branches = self._branches(effect, bindings)
                if self._rng is not None and branches and branches[0][0] != 1:
                    branches = _draw(branches, self._rng)
                if len(branches) == 1 and branches[0][0] == 1:
                    self._collect(branches[0][1], branches[0][2], certain, lotteries)
                elif branches:
                    lotteries.append(self._mixture(branches))

    def _update(self, update: Update, bindings: Bindings) -> Changes:
        evaluator, state = self._evaluator, self._state
        place = update.place.name, tuple([evaluator.function(arg)(state, bindings) for arg in update.place.args])
        if None in place[1]:
            raise ModelError(f"{place_text(place)} is set, but none is not an object")
        if signature := evaluator.domain.symbols.get(place[0]):
            if not all(in_range(arg, each.type) for arg, each in zip(place[1], signature.parameters)):
                raise ModelError(f"{place_text(place)} is set, but an argument is outside its declared range")
        value = evaluator.function(update.value)(state, bindings)
        if update.name in ("increase", "decrease"):
            return Changes(increases=frozenset([(place, value if update.name == "increase" else -value)]))
        return Changes(settings=frozenset([(update.name, place, value)]))

    def _branches(self, effect: Probabilistic | Choose, bindings: Bindings) -> list[_Branch]:
        evaluator, state = self._evaluator, self._state
        if isinstance(effect, Choose):
            matches = evaluator.join(effect.parameters, effect.condition).ordered(state, bindings)
            if self._starting and not matches:
                raise ModelError(f"the choose at {effect.span.location} matches nothing")
            return [(Fraction(1, len(matches)), effect.effect, inner) for inner in matches]
        probabilities = [evaluator.function(probability)(state, bindings) for probability, _ in effect.branches]
        if min(probabilities) < 0 or sum(probabilities) > 1:
            shown = ", ".join(map(value_text, probabilities))
            raise ModelError(f"the probabilities {shown} at {effect.span.location} are negative or add up to over 1")
        return [(p, body, bindings) for p, (_, body) in zip(probabilities, effect.branches) if p]

    def _mixture(self, branches: list[_Branch]) -> Distribution:
        mixture: Distribution = defaultdict(int)
        for probability, effect, bindings in branches:
            for changes, inner in self._distribution(effect, bindings).items():
                mixture[changes] += probability * inner
        if leftover := 1 - sum(branch[0] for branch in branches):
            mixture[_NO_CHANGE] += leftover
        return mixture

    def _resolve(self, changes: Changes) -> tuple[State, dict[str, Number]]:
        values: dict[Place, Value] = {place: False for name, place, _ in changes.settings if name == "delete"}
        values.update((place, True) for name, place, _ in changes.settings if name == "add")
        for name, place, value in changes.settings:
            if name == "assign" and values.setdefault(place, value) != value:
                first, second = sorted(map(value_text, (values[place], value)))
                raise ModelError(f"{place_text(place)} is assigned both {first} and {second}")
        totals = {}
        for place, amount in changes.increases:
            if place[0] in TOTALS:
                totals[place[0]] = amount
            elif place in values:
                raise ModelError(f"{place_text(place)} is both assigned and increased")
            else:
                values[place] = exact(self._evaluator.read(place, self._state) + amount)  # type: ignore[operator]
        for place, value in values.items():
            if not isinstance(value, bool):
                self._check_range(place, value)
        return self._state.changed(values), totals

    def _check_range(self, place: Place, value: Value) -> None:
        type = self._world.type_of(place)
        if isinstance(value, Fraction):
            raise ModelError(f"{place_text(place)} would become {value_text(value)}, but only whole numbers can change")
        allowed = FLUENT_RANGE if type == NUMBER else type
        if not in_range(value, allowed):
            raise ModelError(f"{place_text(place)} would become {value_text(value)}, outside {allowed}")


def _draw(branches: list[_Branch], rng: RandomSource) -> list[_Branch]:
    point = rng.random()
    for probability, effect, bindings in branches:
        point -= probability
        if point < 0:
            return [(1, effect, bindings)]
    # Rounding must not turn a sure draw into no change.
    return [(1, *branches[-1][1:])] if branches and sum(branch[0] for branch in branches) == 1 else []


def _independent_outcomes(lotteries: list[Distribution]) -> int:
    """A lower bound on the outcomes: the product over lotteries that touch separate places."""
    count = 1
    touched: set[Place] = set()
    for lottery in lotteries:
        places = {entry[1] for changes in lottery for entry in changes.settings}
        places |= {entry[0] for changes in lottery for entry in changes.increases}
        if places.isdisjoint(touched):
            count *= len(lottery)
            touched |= places
    return count
