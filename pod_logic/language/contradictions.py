"""Warns of conditions that can never hold.

SymPy puts comparisons into a normal form and decides satisfiability. What it cannot be told, such as the inside of a
`forall`, counts as possible, so a warning is always right but some contradictions go unseen.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from itertools import combinations, count, pairwise
from typing import Any

import sympy
from sympy.logic.inference import satisfiable

from pod_logic.language.arithmetic import ARITHMETIC, COMPARISONS
from pod_logic.language.definitions import Domain, OptionsText, Problem
from pod_logic.language.diagnostics import Report
from pod_logic.language.options import with_derived
from pod_logic.language.syntax import (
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
    walk,
)
from pod_logic.language.types import BOOL, NUMBER, REAL, UNKNOWN, Enum, Int, Number, Type, is_numeric

# These keep each question small. The clock is for files that ask very many.
_MAX_NODES, _MAX_DEPTH, _MAX_ATOMS, _MAX_SECONDS = 600, 40, 48, 5.0

Scope = dict[str, Expr]
# A condition with the variables that come into scope around it.
Step = tuple[tuple[Parameter, ...], Expr | None]


class _TooLarge(Exception):
    pass


class _Question:
    """Whether some conditions can hold together, as clauses over SymPy symbols."""

    def __init__(self, domain: Domain, problem: Problem | None, settled: set[str]) -> None:
        self._domain, self._problem, self._settled = domain, problem, settled
        self._clauses: list[Any] = []
        self._atoms: dict[object, Any] = {}
        self._types: dict[str, Type] = {}
        self._numbers: dict[Expr, Any] = {}
        self._ranges: dict[Any, Type] = {}
        self._bounds: dict[Any, dict[tuple[Any, bool], Any]] = defaultdict(dict)
        self._values: dict[Expr, dict[object, Any]] = defaultdict(dict)
        self._fresh = count()
        self._nodes = 0

    def can_hold(self, steps: list[Step]) -> bool:
        scope: Scope = {}
        for parameters, condition in steps:
            scope = self._bind(parameters, scope)
            if condition is not None:
                self._clauses.append(self._formula(condition, scope, True, 0))
        for bounds in self._bounds.values():
            self._clauses += [~bounds[low] | bounds[high] for low, high in pairwise(sorted(bounds))]
        for term, values in self._values.items():
            self._clauses += [~a | ~b for a, b in combinations(values.values(), 2)]
            type = self._type(term)
            if isinstance(type, Enum) and values.keys() >= set(type.values):
                self._clauses.append(sympy.Or(*values.values()))
        return satisfiable(sympy.And(*self._clauses), algorithm="dpll2") is not False

    def _bind(self, parameters: Iterable[Parameter], scope: Scope) -> Scope:
        inner = dict(scope)
        for parameter in parameters:
            name = f"?{next(self._fresh)}"
            inner[parameter.name], self._types[name] = Var(name), parameter.type
        return inner

    def _atom(self, key: object) -> Any:
        if key not in self._atoms:
            if len(self._atoms) >= _MAX_ATOMS:
                raise _TooLarge
            self._atoms[key] = sympy.Symbol(f"a{len(self._atoms)}")
        return self._atoms[key]

    def _formula(self, expr: Expr, scope: Scope, positive: bool, depth: int) -> Any:
        """A literal that is true only if the condition is (or, unless `positive`, only if it is not)."""
        try:
            self._spend(depth)
            return self._translate(expr, scope, positive, depth + 1)
        except _TooLarge:
            return sympy.true

    def _spend(self, depth: int) -> None:
        self._nodes += 1
        if self._nodes > _MAX_NODES or depth > _MAX_DEPTH:
            raise _TooLarge

    def _translate(self, expr: Expr, scope: Scope, positive: bool, depth: int) -> Any:
        match expr:
            case Op("not", (inner,)):
                return self._formula(inner, scope, not positive, depth)
            case Op("and" | "or" | "imply" as word, args):
                signs = [positive != (word == "imply" and index == 0) for index in range(len(args))]
                parts = [self._formula(arg, scope, sign, depth) for arg, sign in zip(args, signs)]
                return self._gate(parts, (word == "and") == positive)
            case Quantified("exists" | "forall" as word) if (word == "exists") == positive:
                return self._formula(expr.body, self._bind(expr.parameters, scope), positive, depth)
            case Call(name) if name not in self._settled and not self._domain.is_recursive(name):
                if positive or not self._is_lenient(expr):
                    return self._formula(*self._inline(expr, scope, depth), positive, depth)
            case Op(word, args) if word in COMPARISONS:
                left, right = (self._term(arg, scope, depth) for arg in args)
                return self._comparison(word, left, right, positive)
        term = self._term(expr, scope, depth, inline=False)
        value = term.value if isinstance(term, Const) else self._fixed(term)
        literal = self._atom(term) if value is None else sympy.true if value else sympy.false
        return literal if positive else ~literal

    def _is_lenient(self, call: Call) -> bool:
        """Whether a call may be false merely because an argument is not of the declared type."""
        return not self._domain.classes and bool(call.args)

    def _inline(self, call: Call, scope: Scope, depth: int) -> tuple[Expr, Scope]:
        derived = self._domain.derived[call.name]
        args = (self._term(arg, scope, depth) for arg in call.args)
        return derived.body, {parameter.name: arg for parameter, arg in zip(derived.parameters, args)}

    def _gate(self, parts: list[Any], needs_all: bool) -> Any:
        """Naming each connective keeps the clauses linear in size, where multiplying out would not."""
        gate = sympy.Symbol(f"g{next(self._fresh)}")
        self._clauses += [~gate | part for part in parts] if needs_all else [sympy.Or(~gate, *parts)]
        return gate

    def _term(self, expr: Expr, scope: Scope, depth: int, inline: bool = True) -> Expr:
        """A term over this question's own variables, so that equal terms have equal values."""
        self._spend(depth)
        if isinstance(expr, (Const, Var)):
            return scope[expr.name] if isinstance(expr, Var) else expr
        if isinstance(expr, Quantified):
            free = sorted({node.name for node in walk(expr) if isinstance(node, Var)} & scope.keys())
            return Op("opaque", (expr, *(part for name in free for part in (Var(name), scope[name]))))
        if inline and isinstance(expr, Call) and is_numeric(self._domain.derived[expr.name].type):
            return self._term(*self._inline(expr, scope, depth + 1), depth + 1)
        term = type(expr)(expr.name, tuple(self._term(arg, scope, depth + 1) for arg in expr.args))
        for _ in walk(term):  # Shared arguments can make a term far larger than its text.
            self._spend(0)
        return term

    def _fixed(self, term: Expr) -> bool | None:
        """The truth of a ground atom that nothing in the problem can change."""
        problem = self._problem
        if problem is None or not isinstance(term, Read) or term.name not in self._domain.symbols:
            return None
        args = tuple(arg.value for arg in term.args if isinstance(arg, Const))
        if len(args) < len(term.args):
            return None
        holds = problem.init.get((term.name, args)) is True
        effects = self._domain.reach(problem.in_force.start, *(each.effect for each in self._domain.actions.values()))
        updates = {node.name for node in effects if isinstance(node, Update) and node.place.name == term.name}
        return None if updates & {"assign", "delete" if holds else "add"} else holds

    def _type(self, term: Expr) -> Type:
        match term:
            case Const(value):
                return BOOL if isinstance(value, bool) else NUMBER if isinstance(value, Number) else UNKNOWN
            case Var(name):
                return self._types[name]
            case Read(name):
                types = {signature.type for signature in self._domain.signatures(name)}
                return types.pop() if len(types) == 1 else REAL if all(map(is_numeric, types)) else UNKNOWN
            case Op(word) if word in ARITHMETIC:
                return REAL
        return UNKNOWN

    def _comparison(self, word: str, left: Expr, right: Expr, positive: bool) -> Any:
        if word == "=" and not (is_numeric(self._type(left)) or is_numeric(self._type(right))):
            parts = [self._equality(left, right)]
        else:
            if word in (">", ">="):
                left, right = right, left
            difference = self._number(left) - self._number(right)
            parts = [self._at_most_zero(difference, strictly=word in ("<", ">"))]
            parts += [self._at_most_zero(-difference, strictly=False)] if word == "=" else []
        # A comparison that reads an undefined function is false, and so is its opposite.
        parts += [self._atom(("defined", term)) for side in (left, right) for term in self._partial_terms(side)]
        return self._gate(parts if positive else [~part for part in parts], positive)

    def _partial_terms(self, term: Expr) -> list[Expr]:
        """The operands of some arithmetic that may read an undefined function."""
        if isinstance(term, Op) and term.name in ARITHMETIC:
            return [each for arg in term.args for each in self._partial_terms(arg)]
        symbols = self._domain.symbols
        reads = (node.name for node in self._domain.reach(term) if isinstance(node, Read))
        return [term] if any(name in symbols and symbols[name].type != BOOL for name in reads) else []

    def _equality(self, left: Expr, right: Expr) -> Any:
        if isinstance(left, Const):
            left, right = right, left
        if left == right or isinstance(left, Const):
            return sympy.true if left == right else sympy.false
        if not isinstance(right, Const):
            return self._atom(frozenset((left, right)))
        if isinstance(right.value, bool):
            return self._atom(left) if right.value else ~self._atom(left)
        self._values[left][right.value] = self._atom((left, right))
        return self._values[left][right.value]

    def _number(self, term: Expr) -> Any:
        """A linear SymPy expression. Any other term is one unknown."""
        match term:
            case Const(int() | Fraction() as value):
                return sympy.Rational(value.numerator, value.denominator)
            case Op("+" | "-" | "*" | "/" as word, args):
                first, *rest = map(self._number, args)
                if word in ("+", "-"):
                    return sympy.Add(first, *rest) if word == "+" else first - rest[0] if rest else -first
                if word == "/" and rest[0].is_Number and rest[0] != 0:
                    return first / rest[0]
                factors = sorted((first, *rest), key=lambda factor: not factor.is_Number)
                if word == "*" and all(factor.is_Number for factor in factors[:-1]):
                    return sympy.Mul(*factors[:-1]) * factors[-1]
        if term not in self._numbers:
            unknown = self._numbers[term] = sympy.Symbol(f"n{len(self._numbers)}")
            self._ranges[unknown] = self._type(term)
        return self._numbers[term]

    def _at_most_zero(self, expr: Any, strictly: bool) -> Any:
        constant, linear = expr.as_coeff_Add()
        if linear == 0:
            return sympy.true if constant < 0 or (constant == 0 and not strictly) else sympy.false
        if linear.could_extract_minus_sign():
            return ~self._at_most_zero(-expr, not strictly)
        scale, linear = linear.as_content_primitive()
        bound = -constant / scale
        weights = [(weight, self._ranges[each]) for each, weight in linear.as_coefficients_dict().items()]
        if all(isinstance(type, Int) and type.low is not None for _, type in weights):
            bound, strictly = math.ceil(bound) - 1 if strictly else math.floor(bound), False
            ends = [sorted((weight * type.low, weight * type.high)) for weight, type in weights]  # type: ignore[union-attr]
            if not sum(low for low, _ in ends) <= bound < sum(high for _, high in ends):
                return sympy.true if bound >= sum(high for _, high in ends) else sympy.false
        self._bounds[linear][bound, not strictly] = self._atom((linear, bound, strictly))
        return self._bounds[linear][bound, not strictly]


class _Search:
    def __init__(self, domain: Domain, problem: Problem | None, report: Report, deadline: float) -> None:
        self._domain, self._problem, self._report, self._deadline = domain, problem, report, deadline
        # Derived predicates already reported, whose uses are no news.
        self._settled: set[str] = set()

    def holds(self, steps: list[Step], what: str) -> bool:
        """Warn if the last condition cannot hold, alone or given the others."""
        condition = steps[-1][1]
        if condition is None or isinstance(condition, Const):  # A bare `false` is meant.
            return condition is None or bool(condition.value)
        if time.monotonic() > self._deadline:
            message = "the search for conditions that never hold ran out of time here"
            self._report.warn(condition.span, message, cause=message)
            return False
        if self._can_hold(steps):
            return True
        alone = not self._can_hold([*((parameters, None) for parameters, _ in steps[:-1]), steps[-1]])
        hint = "its parts contradict each other or the declared ranges"
        if not alone:
            hint = "it contradicts the precondition or an enclosing condition"
        elif self._problem and _Question(self._domain, None, self._settled).can_hold(steps):
            hint = "it needs a fact to change that no action changes"
        self._report.warn(condition.span, f"{what} can never hold", hint)
        return False

    def _can_hold(self, steps: list[Step]) -> bool:
        return _Question(self._domain, self._problem, self._settled).can_hold(steps)

    def derived(self, names: Iterable[str]) -> None:
        for name in names:
            each = self._domain.derived[name]
            if each.type == BOOL and not self.holds([(each.parameters, each.body)], f"'{name}'"):
                self._settled.add(name)

    def effect(self, effect: Effect | None, steps: list[Step]) -> None:
        if isinstance(effect, (When, Choose, ForEach)):
            parameters = () if isinstance(effect, When) else effect.parameters
            steps = [*steps, (parameters, None if isinstance(effect, ForEach) else effect.condition)]
            if not self.holds(steps, "this condition"):
                return
        for child in children(effect) if effect else ():
            if isinstance(child, Effect):
                self.effect(child, steps)

    def definition(self, checked: Domain | Problem | OptionsText) -> None:
        if not isinstance(checked, Problem):
            self.derived(checked.derived)
        if isinstance(checked, OptionsText):
            for rule in (rule for rules in checked.options.values() for rule in rules):
                self.holds([(rule.parameters, rule.condition)], "this rule's condition")
            return
        if isinstance(checked, Domain):
            for named in checked.effects.values():
                self.effect(named.body, [(named.parameters, None)])
            for name, action in checked.actions.items():
                steps: list[Step] = [(action.parameters, action.precondition)]
                if self.holds(steps, f"the precondition of '{name}'"):
                    self.effect(action.effect, steps)
        self.holds([((), checked.settings.goal)], "the goal")
        self.holds([((), checked.settings.terminal)], "the terminal condition")
        self.effect(checked.settings.start, [])


def _domain_of(checked: Domain | Problem | OptionsText) -> Domain:
    if isinstance(checked, OptionsText):
        assert checked.domain
        return with_derived(checked.domain, checked)
    return checked if isinstance(checked, Domain) else checked.domain


def warn_contradictions(files: list[tuple[list[Domain | Problem | OptionsText], Report]]) -> None:
    for definitions, report in files:
        deadline = time.monotonic() + _MAX_SECONDS
        for checked in definitions:
            problem = checked if isinstance(checked, Problem) else None
            _Search(_domain_of(checked), problem, report, deadline).definition(checked)
