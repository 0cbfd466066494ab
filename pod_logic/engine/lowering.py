"""Lowers conditions and terms to circuits: grounds quantifiers, inlines definitions, and folds what is static."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import product
from math import prod

from pod_logic.engine.assembly import Assembler
from pod_logic.engine.circuit import Circuit, Node, Wire, bounds
from pod_logic.engine.grounding import Relaxation
from pod_logic.engine.kernels import machine as op
from pod_logic.engine.layout import WORD_BITS, Field, Layout
from pod_logic.engine.symbolic import Algebra, Cases, Ratio, Symbolic, cases_of, is_constant
from pod_logic.errors import ModelError
from pod_logic.language.arithmetic import COMPARISONS
from pod_logic.language.expressions import literal_parts
from pod_logic.language.syntax import TRUE, Call, Const, Expr, Op, Parameter, Quantified, Read, Var, free_variables
from pod_logic.language.types import BOOL, Int, Objects, Place, Type, Value
from pod_logic.model.evaluator import Evaluator, Undefined, negation
from pod_logic.model.state import Args, State

# Circuits have no exceptions, so each value comes with the fault that evaluating it would meet: 0 or one of these.
UNDEFINED, ERROR = 1, 2

Lowered = tuple[Symbolic, Wire]
Environment = dict[str, Symbolic]


class Lowering:
    def __init__(self, evaluator: Evaluator, layout: Layout, possible: State) -> None:
        self.evaluator = evaluator
        self.world = evaluator.world
        self.layout = layout
        self.circuit = Circuit(self.world.limits)
        self.algebra = Algebra(self.circuit)
        self._relaxation = Relaxation(evaluator, possible)
        self._reads: dict[Place, Lowered] = {}
        self._calls: dict[tuple[str, tuple], Lowered] = {}
        self._negations: dict[int, tuple[Expr, Expr]] = {}
        self._free: dict[int, tuple[Expr, frozenset[str]]] = {}
        # Atoms of recursive predicates, each with its bit in the words after the state's.
        self._derived_bits: dict[Place, int] = {}

    def lower(self, expr: Expr, env: Environment) -> Lowered:
        if isinstance(expr, Var):
            return env[expr.name], 0
        if isinstance(expr, Const):
            return expr.value, 0
        if isinstance(expr, Op):
            return self._operation(expr, env)
        if isinstance(expr, Quantified):
            return self._fold(expr, env) or self._quantified(expr, env)
        args, fault = self.lower_all(expr.args, env)
        if isinstance(expr, Read):
            value, own = self._indexed(expr.name, args, self._read)
        else:
            value, own = self._fold(expr, env) or self._call(expr, args)
        return value, self.first_fault(fault, own)

    def lower_all(self, exprs: Sequence[Expr], env: Environment) -> tuple[tuple[Symbolic, ...], Wire]:
        values = []
        fault: Wire = 0
        for expr in exprs:
            value, own = (env[expr.name], 0) if isinstance(expr, Var) else self.lower(expr, env)
            values.append(value)
            fault = fault if own == 0 else self.first_fault(fault, own)
        return tuple(values), fault

    def first_fault(self, a: Wire, b: Wire) -> Wire:
        return b if a == 0 else a if b == 0 else self.circuit.select(self.circuit.equal(a, 0), b, a)

    def failed(self, fault: Wire) -> Wire:
        return self.circuit.negate(self.circuit.equal(fault, 0))

    def _fold(self, expr: Quantified | Call, env: Environment) -> Lowered | None:
        """The interpreter's value, if the expression is the same in every state."""
        if not self.evaluator.is_static(expr):
            return None
        if id(expr) not in self._free:
            self._free[id(expr)] = expr, free_variables(expr)
        if not all(is_constant(env[name]) for name in self._free[id(expr)][1]):
            return None
        return self._interpreted(lambda: self.evaluator.value(expr, self.world.initial, env))

    @staticmethod
    def _interpreted(evaluate: Callable[[], Value]) -> Lowered:
        try:
            return evaluate(), 0
        except ModelError as error:
            return 0, UNDEFINED if isinstance(error, Undefined) else ERROR

    def bindings(self, parameters: tuple[Parameter, ...], condition: Expr, env: Environment) -> Iterator[Environment]:
        """`env` extended by each binding that could meet the condition."""
        known = {name: value for name, value in env.items() if is_constant(value)}
        return (env | inner for inner in self._relaxation.bindings(parameters, condition, known))

    def code_of(self, field: Field) -> Wire:
        return self.circuit.field(field.word, field.shift, len(field.values))

    def _read(self, place: Place) -> Lowered:
        if place not in self._reads:
            field, circuit = self.layout.fields.get(place), self.circuit
            if place[0] not in self.world.domain.symbols and place[1][0] not in self.world.objects:
                self._reads[place] = 0, ERROR  # The owner is none, or stands in for a value that failed.
            elif field is None:
                self._reads[place] = self._interpreted(lambda: self.evaluator.read(place, self.world.initial))
            elif isinstance(field.values, range):
                undefined = circuit.equal(self.code_of(field), 0) if field.optional else 0
                self._reads[place] = circuit.add(self.code_of(field), field.values.start), undefined
            elif field.values[0] is False:
                self._reads[place] = self.code_of(field), 0
            else:
                code = self.code_of(field)
                self._reads[place] = Cases({value: circuit.equal(code, n) for n, value in enumerate(field.values)}), 0
        return self._reads[place]

    def possibilities(self, symbol: str, args: Sequence[Symbolic]) -> list[tuple[Wire, Args]]:
        """Each tuple of constants that the arguments can be, with the condition under which they are."""
        if all(map(is_constant, args)):
            return [(1, tuple(args))]
        domain = self.evaluator.domain
        signature = domain.derived.get(symbol) or domain.signatures(symbol)[0]
        choices = [list(self.cases(arg, each.type).items()) for arg, each in zip(args, signature.parameters)]
        if prod(map(len, choices)) > self.world.limits.bindings:
            raise self.world.limits.exceeded("bindings", f"the arguments of '{symbol}' have too many possible values")
        found = (
            (reduce(self.circuit.both, (c for _, c in each)), tuple(v for v, _ in each)) for each in product(*choices)
        )
        return [(condition, values) for condition, values in found if condition != 0]

    def cases(self, value: Symbolic, type: Type) -> dict[Value, Wire]:
        """Each constant that a value passed as `type` can be, with the condition under which it is."""
        if not isinstance(value, (Node, Ratio)):
            return cases_of(value)
        members = self.world.ranks(type)
        cases = {member: self.algebra.equal(value, member) for member in members}
        if isinstance(type, Int) and type.low is not None and type.high is not None:
            whole, fractional = self.algebra.whole(value)
            if fractional != 0 or bounds(whole)[0] < type.low or bounds(whole)[1] > type.high:
                # One value outside the range stands for them all.
                cases[type.high + 1] = self.circuit.negate(self.circuit.gather(op.OR, list(cases.values())))
        return cases

    def _indexed(self, symbol: str, args: Sequence[Symbolic], read: Callable[[Place], Lowered]) -> Lowered:
        if all(map(is_constant, args)):
            return read((symbol, tuple(args)))
        branches = [(condition, *read((symbol, values))) for condition, values in self.possibilities(symbol, args)]
        fault = self.algebra.switch([(condition, fault) for condition, _, fault in branches])
        return self.algebra.switch([(condition, value) for condition, value, _ in branches]), fault

    def _call(self, call: Call, args: tuple[Symbolic, ...]) -> Lowered:
        key = call.name, args
        if key not in self._calls:
            recursive = self.evaluator.domain.is_recursive(call.name)
            self._calls[key] = self._indexed(call.name, args, self._derived_bit) if recursive else self._body(*key)
        return self._calls[key]

    def _body(self, name: str, args: tuple[Symbolic, ...]) -> Lowered:
        definition, circuit = self.evaluator.domain.derived[name], self.circuit
        applies: Wire = 1
        for parameter, arg in zip(definition.parameters, args):
            if definition.type == BOOL and isinstance(parameter.type, Objects):
                members = self.world.ranks(parameter.type)
                outside = (c for value, c in cases_of(arg).items() if value is not None and value not in members)
                applies = circuit.both(applies, circuit.negate(circuit.gather(op.OR, [0, *outside])))
        if applies == 0:
            return False, 0
        value, fault = self.lower(definition.body, {each.name: arg for each, arg in zip(definition.parameters, args)})
        return self.algebra.select(applies, value, 0), circuit.select(applies, fault, 0)

    def _derived_bit(self, atom: Place) -> Lowered:
        parameters = self.evaluator.domain.derived[atom[0]].parameters
        if not all(self.world.is_member(arg, each.type) for arg, each in zip(atom[1], parameters)):
            return False, 0
        word, shift = divmod(self._derived_bits.setdefault(atom, len(self._derived_bits)), WORD_BITS)
        return self.circuit.field(self.layout.width + word, shift, 2), 0

    def assemble_strata(self, assembler: Assembler) -> tuple[list[int], int]:
        """Call last. Give the segments that derive the recursive atoms in use, and the words that a batch needs."""
        circuit = self.circuit
        bodies: dict[Place, Lowered] = {}
        while len(bodies) < len(self._derived_bits):
            bodies.update((atom, self._body(*atom)) for atom in list(self._derived_bits)[len(bodies) :])
        segments = []
        for stratum in self.evaluator.domain.strata:
            words: dict[int, Wire] = {}
            failed: Wire = 0
            for atom, (value, fault) in bodies.items():
                if atom[0] in stratum:
                    word, shift = divmod(self._derived_bits[atom], WORD_BITS)
                    word += self.layout.width
                    words[word] = circuit.deposit(words.get(word, 0), value, shift)
                    failed = circuit.either(failed, self.failed(fault))
            segments.append(assembler.segment([failed], words))
        return segments, self.layout.width + -(-len(self._derived_bits) // WORD_BITS)

    def short_circuit(self, decisive: int, parts: Iterable[Lowered]) -> Lowered:
        """`and` (decided by a 0) or `or` (by a 1). A part's fault counts only if no earlier part decides."""
        circuit, operation = self.circuit, op.OR if decisive else op.AND
        values: list[Wire] = [1 - decisive]
        fault: Wire = 0
        for value, own in parts:
            if own != 0:
                values = [circuit.gather(operation, values)]
                fault = self.first_fault(fault, circuit.select(circuit.equal(values[0], decisive), 0, own))
            values.append(value)
            if value == decisive:
                break
        return circuit.gather(operation, values), fault

    def _quantified(self, expr: Quantified, env: Environment) -> Lowered:
        name, body = expr.name, expr.body
        if name == "forall" and id(body) not in self._negations:
            self._negations[id(body)] = body, negation(body)
        narrowing = self._negations[id(body)][1] if name == "forall" else body if name in ("exists", "count") else TRUE
        parts = (self.lower(body, inner) for inner in self.bindings(expr.parameters, narrowing, env))
        if name in ("exists", "forall"):
            return self.short_circuit(int(name == "exists"), parts)
        terms = list(parts)
        fault = reduce(self.first_fault, [0, *(fault for _, fault in terms)])
        if name in ("count", "sum"):
            return self.algebra.gather("+", [0, *(value for value, _ in terms)]), fault
        return (self.algebra.gather(name, [value for value, _ in terms]), fault) if terms else (0, ERROR)

    def _operation(self, expr: Op, env: Environment) -> Lowered:
        name, circuit, algebra = expr.name, self.circuit, self.algebra
        if name in ("and", "or"):
            return self.short_circuit(int(name == "or"), (self.lower(arg, env) for arg in expr.args))
        if name == "goal":
            return self._goal_asks(expr.args[0], env)
        if name in ("if", "imply"):
            test, fault = self.lower(expr.args[0], env)
            taken = self.lower(expr.args[1], env) if test != 0 else (0, 0)
            other = self.lower(expr.args[2], env) if name == "if" and test != 1 else (1, 0)
            own = circuit.select(test, taken[1], other[1])
            return algebra.select(test, taken[0], other[0]), self.first_fault(fault, own)
        args, fault = self.lower_all(expr.args, env)
        if name in COMPARISONS:
            undefined = circuit.equal(fault, UNDEFINED)
            return circuit.both(circuit.negate(undefined), self._compare(name, *args)), circuit.select(
                undefined, 0, fault
            )
        if name in ("/", "mod"):
            fault = self.first_fault(fault, circuit.select(algebra.equal(args[1], 0), ERROR, 0))
        if name in ("+", "min", "max"):
            return algebra.gather(name, args), fault
        if name == "*":
            return reduce(algebra.multiply, args), fault
        if name == "-":
            return algebra.subtract(*(0, *args)[-2:]), fault
        functions: dict[str, Callable[..., Symbolic]] = {
            "not": circuit.negate,
            "abs": algebra.absolute,
            "/": algebra.divide,
            "mod": algebra.modulo,
            "member": algebra.member,
        }
        return functions[name](*args), fault

    def _compare(self, name: str, a: Symbolic, b: Symbolic) -> Wire:
        if name == "=":
            return self.algebra.equal(a, b)
        strict = self.algebra.less(a, b) if name in ("<", ">=") else self.algebra.less(b, a)
        return self.circuit.negate(strict) if name.endswith("=") else strict

    def _goal_asks(self, literal: Expr, env: Environment) -> Lowered:
        parts = literal_parts(literal)
        assert parts
        term, circuit = parts[0], self.circuit
        (*args, wanted), fault = self.lower_all((*term.args, parts[1]), env)
        asked = self.evaluator.goal_tables[term.name].rows if term.name in self.evaluator.goal_tables else {}
        hits = [
            circuit.both(condition, self.algebra.equal(wanted, asked[values]))
            for condition, values in self.possibilities(term.name, args)
            if values in asked
        ]
        return circuit.gather(op.OR, [0, *hits]), fault
