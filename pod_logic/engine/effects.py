"""Lowers one ground effect to independent factors, each a circuit from a state and random choices to changed bits."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from pod_logic.engine.circuit import Wire, real_bits
from pod_logic.engine.grounding import guarded_parts
from pod_logic.engine.kernels import machine as op
from pod_logic.engine.layout import Field
from pod_logic.engine.lowering import Environment, Lowering
from pod_logic.engine.symbolic import Symbolic, cases_of
from pod_logic.language.syntax import TOTALS, Apply, Choose, Effect, Probabilistic, Together, Update
from pod_logic.language.types import Place, in_range
from pod_logic.model.objective import Objective

_CERTAIN = -1
_ONE = real_bits(1)


class Lottery(NamedTuple):
    """A random choice. It is drawn only if `parent` took `branch`. Weights are reals, and need not add up to 1."""

    number: int
    weights: list[Wire]
    parent: int
    branch: int


class Factor(NamedTuple):
    lotteries: list[Lottery]
    failed: Wire
    reward: Wire
    changes: dict[int, Wire]
    # Whether it does anything when no branch is drawn.
    has_certain_part: bool


@dataclass
class _Part:
    """What one outermost lottery does, or all that is certain."""

    lotteries: list[Lottery] = field(default_factory=list)
    updates: list[tuple[Place, str, Wire, Symbolic]] = field(default_factory=list)
    failures: list[Wire] = field(default_factory=list)
    rewards: list[Wire] = field(default_factory=list)


class _Context(NamedTuple):
    """Where in the effect we are: under which branch of which lottery, and which conditions since then."""

    part: _Part
    lottery: int = _CERTAIN
    branch: int = 0
    chosen: Wire = 1
    condition: Wire = 1


class EffectLowering:
    def __init__(self, lowering: Lowering, objective: Objective, effect: Effect, env: Environment) -> None:
        self._lowering = lowering
        self._circuit = lowering.circuit
        self._objective = objective
        self._parts = [_Part(rewards=[] if objective.total else [real_bits(-1)])]
        self._visits = 0
        self.lottery_count = 0
        self._collect(effect, env, _Context(self._parts[0]))

    def _guard(self, context: _Context) -> Wire:
        return self._circuit.both(context.chosen, context.condition)

    def _check(self, fault: Wire, context: _Context) -> None:
        if fault != 0:
            context.part.failures.append(self._circuit.both(self._guard(context), self._lowering.failed(fault)))

    def _under(self, test: Wire, context: _Context) -> _Context:
        return context if test == 1 else context._replace(condition=self._circuit.both(context.condition, test))

    def _collect(self, effect: Effect, env: Environment, context: _Context) -> None:
        lowering = self._lowering
        self._visits += 1
        if self._visits > lowering.world.limits.bindings:
            raise lowering.world.limits.exceeded("bindings", f"{effect.span.location}: this effect has too many parts")
        if isinstance(effect, Update):
            self._update(effect, env, context)
        elif isinstance(effect, Together):
            for part in effect.effects:
                self._collect(part, env, context)
        elif isinstance(effect, Apply):
            named = lowering.world.domain.effects[effect.name]
            args, fault = lowering.lower_all(effect.args, env)
            self._check(fault, context)
            self._collect(named.body, {each.name: arg for each, arg in zip(named.parameters, args)}, context)
        elif isinstance(effect, Probabilistic):
            self._probabilistic(effect, env, context)
        else:
            parameters, condition, body = guarded_parts(effect)
            candidates = []
            for inner in lowering.bindings(parameters, condition, env) if parameters else [env]:
                test, fault = lowering.lower(condition, inner)
                self._check(fault, context)
                if test != 0:
                    candidates.append((test, inner))
            if isinstance(effect, Choose) and len(candidates) > 1:
                self._lottery(
                    [(self._circuit.select(test, _ONE, 0), body, inner) for test, inner in candidates], context
                )
            else:
                for test, inner in candidates:
                    self._collect(body, inner, self._under(test, context))

    def _probabilistic(self, effect: Probabilistic, env: Environment, context: _Context) -> None:
        algebra = self._lowering.algebra
        probabilities, fault = self._lowering.lower_all([probability for probability, _ in effect.branches], env)
        self._check(fault, context)
        shares = [*probabilities, algebra.subtract(1, algebra.gather("+", probabilities))]
        self._check(self._circuit.gather(op.OR, [algebra.less(share, 0) for share in shares]), context)
        bodies = [*(body for _, body in effect.branches), Together(())]
        branches = [(algebra.real(share), body, env) for share, body in zip(shares, bodies) if share != 0]
        if len(branches) == 1:
            self._collect(branches[0][1], env, context)
        else:
            self._lottery(branches, context)

    def _lottery(self, branches: list[tuple[Wire, Effect, Environment]], context: _Context) -> None:
        circuit, part, number = self._circuit, context.part, self.lottery_count
        self.lottery_count += 1
        if context.lottery == _CERTAIN:
            part = _Part()
            self._parts.append(part)
        weights = [circuit.select(context.condition, weight, 0) for weight, _, _ in branches]
        part.lotteries.append(Lottery(number, weights, context.lottery, context.branch))
        for branch, (_, body, env) in enumerate(branches):
            self._collect(body, env, _Context(part, number, branch, circuit.equal(circuit.choice(number), branch)))

    def _update(self, update: Update, env: Environment, context: _Context) -> None:
        lowering, circuit, symbol = self._lowering, self._circuit, update.place.name
        (*args, value), fault = lowering.lower_all((*update.place.args, update.value), env)
        self._check(fault, context)
        guard, name = self._guard(context), update.name
        if name == "decrease":
            name, value = "increase", lowering.algebra.subtract(0, value)
        if symbol in TOTALS:
            if symbol == self._objective.total:
                earned = lowering.algebra.subtract(0, value) if self._objective.counts_costs else value
                context.part.rewards.append(circuit.select(guard, lowering.algebra.real(earned), 0))
            return
        for condition, values in lowering.possibilities(symbol, args):
            if (symbol, values) in lowering.layout.fields:
                context.part.updates.append(((symbol, values), name, circuit.both(guard, condition), value))
            elif name != "delete" or not self._is_well_formed((symbol, values)):
                context.part.failures.append(circuit.both(guard, condition))

    def _is_well_formed(self, place: Place) -> bool:
        parameters = self._lowering.world.domain.signatures(place[0])[0].parameters
        return None not in place[1] and all(in_range(arg, each.type) for arg, each in zip(place[1], parameters))

    def factors(self) -> list[Factor]:
        """The certain factor, then the random ones. No two change the same place."""
        certain, *random = self._parts
        groups: dict[int, tuple[list[_Part], set[Place]]] = {}
        owners: dict[Place, int] = {}
        for index, part in enumerate(random):
            parts, places = [], {update[0] for update in part.updates}
            for other in sorted({owners[place] for place in places if place in owners}):
                merged = groups.pop(other)
                parts += merged[0]
                places |= merged[1]
            groups[index] = [*parts, part], places
            owners.update(dict.fromkeys(places, index))
        alone: list[tuple[Place, str, Wire, Symbolic]] = []
        joined = {owners[update[0]] for update in certain.updates if update[0] in owners}
        for update in certain.updates:
            (groups[owners[update[0]]][0][0].updates if update[0] in owners else alone).append(update)
        certain.updates = alone
        return [self._factor([certain], True), *(self._factor(parts, n in joined) for n, (parts, _) in groups.items())]

    def _factor(self, parts: list[_Part], has_certain_part: bool) -> Factor:
        circuit, fields = self._circuit, self._lowering.layout.fields
        failures = [failure for part in parts for failure in part.failures]
        by_place = defaultdict(list)
        for part in parts:
            for place, *update in part.updates:
                by_place[place].append(update)
        changes: dict[int, Wire] = {}
        constant: dict[int, tuple[int, int]] = {}
        varying = []
        for place, updates in by_place.items():
            target = fields[place]
            code = self._resolve(target, updates, failures)
            mask, bits = constant.get(target.word, (0, 0))
            if isinstance(code, int):
                mask, bits = mask | target.mask << target.shift, bits | (code & target.mask) << target.shift
            else:
                varying.append((target, code))
            constant[target.word] = mask, bits
        for word, (mask, bits) in constant.items():
            changes[word] = circuit.difference(word, mask, bits)
        for target, code in varying:
            flipped = circuit.flip(self._lowering.code_of(target), code)
            changes[target.word] = circuit.deposit(changes[target.word], flipped, target.shift)
        reward: Wire = 0
        for amount in (amount for part in parts for amount in part.rewards):
            reward = circuit.add_reals(reward, amount)
        failed = circuit.gather(op.OR, [0, *failures]) if failures else 0
        return Factor(
            [lottery for part in parts for lottery in part.lotteries], failed, reward, changes, has_certain_part
        )

    def _resolve(self, target: Field, updates: list[list], failures: list[Wire]) -> Wire:
        """The place's next code. Conflicts and values out of range are added to `failures`."""
        circuit, algebra = self._circuit, self._lowering.algebra
        if len(updates) == 1 and updates[0][1] == 1 and updates[0][0] in ("add", "delete"):
            return int(updates[0][2])
        old = self._lowering.code_of(target)
        guards = {name: [guard for kind, guard, _ in updates if kind == name] for name in ("add", "delete", "increase")}
        added, deleted, increased = (circuit.gather(op.OR, [0, *each]) for each in guards.values())
        code, assigned = circuit.select(added, 1, circuit.select(deleted, 0, old)), circuit.either(added, deleted)
        for _, guard, value in (update for update in updates if update[0] == "assign"):
            new, invalid = self._encode(target, value)
            clash = 0 if assigned == 0 else circuit.both(assigned, circuit.negate(circuit.equal(code, new)))
            failures.append(circuit.both(guard, circuit.either(invalid, clash)))
            code, assigned = circuit.select(guard, new, code), circuit.either(assigned, guard)
        if increased != 0:
            amounts = [algebra.select(guard, value, 0) for kind, guard, value in updates if kind == "increase"]
            new, invalid = self._encode(target, algebra.gather("+", [circuit.add(old, target.values[0]), *amounts]))  # type: ignore[arg-type]
            if target.optional:
                invalid = circuit.both(increased, circuit.either(invalid, circuit.equal(old, 0)))
            failures += [invalid, circuit.both(increased, assigned)]
            code = new if assigned == 0 else circuit.select(increased, new, code)
        return code

    def _encode(self, target: Field, value: Symbolic) -> tuple[Wire, Wire]:
        """The code of a value, and whether the place cannot hold it."""
        circuit, values = self._circuit, target.values
        if isinstance(values, range):
            whole, fractional = self._lowering.algebra.whole(value)
            code = circuit.subtract(whole, values.start)
            outside = circuit.either(circuit.less(code, int(target.optional)), circuit.less(len(values) - 1, code))
            return code, circuit.either(fractional, outside)
        if values[0] is False:
            return value, 0
        cases = cases_of(value).items()
        code = self._lowering.algebra.switch([(test, values.index(name)) for name, test in cases if name in values])
        return code, circuit.gather(op.OR, [0, *(test for name, test in cases if name not in values)])
