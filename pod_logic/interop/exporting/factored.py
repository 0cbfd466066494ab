"""A task as finite variables and ground actions whose conditions and values are circuits over them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from pod_logic.engine.circuit import Circuit, Node, Wire
from pod_logic.engine.grounding import Grounding, guarded_parts
from pod_logic.engine.kernels import machine as op
from pod_logic.engine.layout import Field, Layout
from pod_logic.engine.lowering import Environment, Lowered, Lowering
from pod_logic.engine.symbolic import Algebra, Symbolic, cases_of
from pod_logic.interop.exporting.items import Change, Gain, GroundAction, Item, Lottery, places_of
from pod_logic.language.syntax import FALSE, TOTALS, Apply, Choose, Effect, Probabilistic, Together, Update
from pod_logic.language.types import Place
from pod_logic.model.state import State
from pod_logic.model.task import Task
from pod_logic.progress import track

_CHAIN = 32


class FormulaCircuit(Circuit):
    """Keeps every term, where the engine would make a table that other formats cannot hold."""

    def variable(self, number: int, low: int, high: int) -> Wire:
        wire = self._node(op.FIELD, (), low, high, (number,))
        if isinstance(wire, Node):
            wire.fields = None
        return wire

    def gather(self, operation: int, terms: Iterable[Wire]) -> Wire:
        # Long chains become shallow trees, because other tools' parsers recurse.
        parts, join = list(terms), super().gather
        while len(parts) > _CHAIN:
            parts = [join(operation, parts[start : start + _CHAIN]) for start in range(0, len(parts), _CHAIN)]
        return join(operation, parts)


class Factored(Lowering):
    """Variable n is `places[n]`. Its node is a number itself, or else the index of its value."""

    def __init__(
        self, task: Task, ranges: Mapping[str, Sequence[int]] | None = None, fixed: State | None = None
    ) -> None:
        """`ranges` lists the numbers of some symbols. With `fixed`, every variable has its value in that state."""
        self.task = task
        self._fixed = fixed
        self._grounding = grounding = Grounding(task.evaluator)
        super().__init__(task.evaluator, Layout(task.world, grounding.possible), grounding.possible)
        self.circuit: FormulaCircuit = FormulaCircuit(task.limits)
        self.algebra = Algebra(self.circuit)
        self.places = list(self.layout.fields)
        # The atoms of recursive predicates are further variables.
        self._numbers = {place: number for number, place in enumerate(self.places)}
        self.ranges: dict[Place, Sequence[int]] = {}
        self.variables: dict[Place, Wire] = {}
        for place, field in self.layout.fields.items():
            values = field.values
            span = (ranges or {}).get(place[0], values) if isinstance(values, range) else range(len(values))
            self.ranges[place] = span
            variable = self.circuit.variable(self._numbers[place], span[0], span[-1])
            self.variables[place] = variable if fixed is None else self.value_in(fixed, place)
        settings = task.world.settings
        self.goal: Wire = self.lower(settings.goal or FALSE, {})[0] if fixed is None else 0
        self.terminal: Wire = self.lower(settings.terminal or FALSE, {})[0] if fixed is None else 0

    def value_in(self, state: State, place: Place) -> int:
        field = self.layout.fields[place]
        return field.code(state.tables[place[0]].rows.get(place[1])) + _offset(field)

    def code_of(self, field: Field) -> Wire:
        return self.circuit.add(self.variables[field.place], -_offset(field))

    def _derived_bit(self, atom: Place) -> Lowered:
        parameters = self.task.domain.derived[atom[0]].parameters
        if not all(self.world.is_member(arg, each.type) for arg, each in zip(atom[1], parameters)):
            return False, 0
        if self._fixed is not None:
            return self.evaluator.derive(*atom, self._fixed), 0
        if atom not in self._numbers:
            self._numbers[atom] = len(self.places)
            self.places.append(atom)
        return self.circuit.variable(self._numbers[atom], 0, 1), 0

    def recursive_atoms(self) -> Iterator[tuple[Place, Wire]]:
        """Each atom of a recursive predicate that has been used, with its body."""
        done = len(self.variables)
        while done < len(self.places):
            yield self.places[done], self._body(*self.places[done])[0]
            done += 1

    def actions(self) -> list[GroundAction]:
        """Those that may be available, without regard to the goal or `:terminal`."""
        found = []
        with track("Grounding actions", len(self._grounding.actions)) as advance:
            for done, action in enumerate(self._grounding.actions):
                schema = self.task.domain.actions[action.name]
                env = {parameter.name: arg for parameter, arg in zip(schema.parameters, action.args)}
                if (available := self.lower(schema.precondition, env)[0]) != 0:
                    found.append(GroundAction(action, available, list(self.items(schema.effect, env))))
                advance(done)
        return found

    def items(self, effect: Effect, env: Environment, guard: Wire = 1) -> Iterator[Item]:
        if isinstance(effect, Update):
            yield from self._updates(effect, env, guard)
        elif isinstance(effect, Together):
            yield from (item for part in effect.effects for item in self.items(part, env, guard))
        elif isinstance(effect, Apply):
            named, args = self.task.domain.effects[effect.name], self.lower_all(effect.args, env)[0]
            yield from self.items(named.body, dict(zip((each.name for each in named.parameters), args)), guard)
        elif isinstance(effect, Probabilistic):
            shares = [(self.lower(share, env)[0], body) for share, body in effect.branches]
            yield Lottery(False, [(share, list(self.items(body, env, guard))) for share, body in shares if share != 0])
        else:
            parameters, condition, body = guarded_parts(effect)
            bindings = self.bindings(parameters, condition, env) if parameters else [env]
            tests = [(test, inner) for inner in bindings if (test := self.lower(condition, inner)[0]) != 0]
            if isinstance(effect, Choose) and len(tests) > 1:
                yield Lottery(True, [(test, list(self.items(body, inner, guard))) for test, inner in tests])
            else:
                for test, inner in tests:
                    yield from self.items(body, inner, self.circuit.both(guard, test))

    def _updates(self, update: Update, env: Environment, guard: Wire) -> Iterator[Item]:
        algebra, objective, symbol = self.algebra, self.task.objective, update.place.name
        *args, value = self.lower_all((*update.place.args, update.value), env)[0]
        kind = "increase" if update.name in ("increase", "decrease") else "assign"
        value = algebra.subtract(0, value) if update.name == "decrease" else value
        if symbol == objective.total:
            yield Gain(guard, algebra.subtract(0, value) if objective.counts_costs else value)
        for condition, values in self.possibilities(symbol, args) if symbol not in TOTALS else ():
            if (field := self.layout.fields.get((symbol, values))) and not (kind == "increase" and value == 0):
                yield Change(field.place, kind, self.circuit.both(guard, condition), self._coded(field, value))

    def _coded(self, field: Field, value: Symbolic) -> Symbolic:
        if isinstance(field.values, range) or field.values[0] is False:
            return int(value) if isinstance(value, bool) else value
        cases = cases_of(value).items()
        return self.algebra.switch([(test, field.values.index(name)) for name, test in cases if name in field.values])

    def assignments(self, changes: Sequence[Change]) -> dict[Place, list[tuple[Wire, Wire]]]:
        """For each place, its (guard, next value) pairs. Where two guards hold, the later pair wins."""
        algebra = self.algebra
        by_place: dict[Place, list[Change]] = {}
        for change in changes:
            by_place.setdefault(change.place, []).append(change)
        result = {}
        for place, own in by_place.items():
            # Deletes come first, so that an add beats them.
            assigns = sorted((each for each in own if each.kind == "assign"), key=lambda each: each.value != 0)
            pairs = [(each.guard, each.value) for each in assigns]
            if increases := [each for each in own if each.kind == "increase"]:
                alone = len(increases) == 1
                amounts = [each.value if alone else algebra.select(each.guard, each.value, 0) for each in increases]
                guard = self.circuit.gather(op.OR, [each.guard for each in increases])
                pairs.append((guard, algebra.gather("+", [self.variables[place], *amounts])))
            result[place] = [(guard, algebra.whole(value)[0]) for guard, value in pairs if guard != 0]
        return result

    def completed(self, lottery: Lottery) -> Lottery:
        """The lottery with an empty branch for what is left over."""
        total = self.algebra.gather("+", [0, *(weight for weight, _ in lottery.branches)])
        rest = self.algebra.equal(total, 0) if lottery.uniform else self.algebra.subtract(1, total)
        return lottery._replace(branches=[*lottery.branches, (rest, [])]) if rest != 0 else lottery

    def shares(self, lottery: Lottery) -> list[tuple[Symbolic, list[Item]]]:
        """Each branch of the completed lottery with its probability."""
        total: Symbolic = 1
        if lottery.uniform:
            total = self.circuit.maximum(self.algebra.gather("+", [0, *(test for test, _ in lottery.branches)]), 1)
        return [(self.algebra.divide(weight, total), items) for weight, items in self.completed(lottery).branches]

    def outcomes(self, items: Sequence[Item]) -> list[tuple[Symbolic, list[Change]]]:
        """Every combination of branches, with its probability."""
        limits = self.task.limits
        found: list[tuple[Symbolic, list[Change]]] = [(1, [item for item in items if isinstance(item, Change)])]
        for lottery in (item for item in items if isinstance(item, Lottery) and places_of([item])):
            multiply = self.algebra.multiply
            own = [(multiply(p, q), each) for p, inner in self.shares(lottery) for q, each in self.outcomes(inner)]
            if len(found) * len(own) > limits.outcomes:
                raise limits.exceeded("outcomes", f"an effect of {self.task.name} has too many outcomes")
            found = [(multiply(p, q), first + second) for p, first in found for q, second in own]
        return found

    def gains(self, items: Sequence[Item], share: Symbolic = 1) -> Iterator[Gain]:
        """Gains that add up to the expected reward."""
        for item in items:
            if isinstance(item, Gain):
                yield Gain(item.guard, self.algebra.multiply(share, item.amount))
            elif isinstance(item, Lottery):
                for probability, inner in self.shares(item):
                    yield from self.gains(inner, self.algebra.multiply(share, probability))


def _offset(field: Field) -> int:
    return field.values.start if isinstance(field.values, range) else 0
