"""Checks derived predicates and functions, and how definitions depend on each other."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pod_logic.language.definitions import Derived, Domain, NamedEffect
from pod_logic.language.diagnostics import Report, plural
from pod_logic.language.expressions import Expressions
from pod_logic.language.keywords import CONNECTIVES
from pod_logic.language.reader import Form, Node
from pod_logic.language.scope import variables_of
from pod_logic.language.sections import each
from pod_logic.language.syntax import (
    FALSE,
    TOTALS,
    Apply,
    Call,
    Effect,
    Expr,
    Op,
    Parameter,
    Quantified,
    Var,
    children,
    substitute,
)
from pod_logic.language.types import BOOL, OBJECT, Objects, is_finite
from pod_logic.limits import MAX_NESTING


class DerivedChecker:
    """Declares every derived name first, so that bodies may use them in any order."""

    def __init__(self, checker: Expressions, forms: list[Form]) -> None:
        self._checker = checker
        self._rules: dict[str, list[tuple[Derived, Node]]] = defaultdict(list)
        each(forms, self._declare, checker.report, declares=True)

    def _declare(self, form: Form) -> None:
        checker, domain = self._checker, self._checker.domain
        shape = "(:derived (NAME PARAMETERS) [- TYPE] BODY)"
        _, header, *typed, body = checker.form(form, shape, 3, 5)
        groups = list(checker.typed_list(typed))
        if groups and (groups[0][0] or groups[0][1] is None):
            raise checker.report.error(form, f"expected {shape}")
        type = checker.type(groups[0][1]) if groups and groups[0][1] else BOOL
        head, *items = checker.form(header, "(NAME PARAMETERS)", 1)
        name = checker.name(head)
        if name in (*CONNECTIVES, *TOTALS, "="):
            raise checker.report.error(head, f"'{name}' is built in, and cannot be derived")
        rule = Derived(name, checker.parameter_list(items, finite=False), type, FALSE, span=head)
        earlier = domain.derived.get(name) if name in self._rules else domain.symbols.get(name)
        if checker.is_declared(name) and not (earlier and earlier.type == type == BOOL):
            raise checker.report.error(head, f"'{name}' is declared twice")
        if earlier and len(earlier.parameters) != len(rule.parameters):
            raise checker.report.error(
                header, f"'{name}' is declared with {plural(len(earlier.parameters), 'parameter')}"
            )
        domain.symbols.pop(name, None)
        self._rules[name].append((rule, body))
        domain.derived[name] = replace(rule, parameters=_common_parameters([rule for rule, _ in self._rules[name]]))

    def check_bodies(self) -> None:
        checker = self._checker
        for name, rules in self._rules.items():
            declared = checker.domain.derived[name]
            bodies = [checker.expect(body, rule.type, variables_of(rule.parameters)) for rule, body in rules]
            if len(rules) > 1:
                cases = (_as_case(rule, body, declared) for (rule, _), body in zip(rules, bodies))
                bodies = [Op("or", tuple(cases), span=declared.span)]
            checker.domain.derived[name] = replace(declared, body=bodies[0])


def _common_parameters(rules: list[Derived]) -> tuple[Parameter, ...]:
    """The parameters of a predicate that several rules define, each under its own names and types."""
    if len(rules) == 1:
        return rules[0].parameters
    types = [{parameter.type for parameter in column} for column in zip(*(rule.parameters for rule in rules))]
    return tuple(Parameter(f"?arg_{n}", each.pop() if len(each) == 1 else OBJECT) for n, each in enumerate(types))


def _as_case(rule: Derived, body: Expr, declared: Derived) -> Expr:
    pairs = list(zip(rule.parameters, declared.parameters))
    # A rule for a narrower type holds only of objects of that type.
    narrower = [(own, common) for own, common in pairs if own.type != common.type and isinstance(own.type, Objects)]
    renamed = substitute(body, {own.name: Var(common.name) for own, common in pairs})
    tests = [Quantified("exists", (own,), Op("=", (Var(own.name), Var(common.name)))) for own, common in narrower]
    return Op("and", (*tests, renamed), span=body.span)


def _uses(node: Expr | Effect, monotone: bool = True, positive: bool = True) -> Iterator[tuple[str, bool]]:
    """Each definition that a body uses, and whether making it truer can only make the body truer."""
    if isinstance(node, (Call, Apply)):
        yield node.name, monotone and positive
    word = node.name if isinstance(node, (Op, Quantified)) else ""
    monotone = monotone and word in ("and", "or", "not", "imply", "exists", "forall")
    for index, child in enumerate(children(node)):
        yield from _uses(child, monotone, positive != (word == "not" or (word == "imply" and index == 0)))


def _depth(node: Expr | Effect, depths: dict[str, int]) -> int:
    below = max((_depth(child, depths) for child in children(node)), default=0)
    return 1 + max(below, depths.get(node.name, 0) if isinstance(node, (Call, Apply)) else 0)


def _components(edges: dict[str, set[str]]) -> list[list[str]]:
    """Strongly connected components, each after those that it reaches."""
    reach = {}
    for name in edges:
        found, pending = {name}, [name]
        while pending:
            fresh = edges[pending.pop()] - found
            found |= fresh
            pending += fresh
        reach[name] = frozenset(found)
    groups = defaultdict(list)
    for name in edges:
        groups[reach[name]].append(name)
    return [groups[key] for key in sorted(groups, key=len)]


def check_dependencies(domain: Domain, report: Report) -> None:
    """Allow recursion only among stratified predicates, record the strata, and bound the depth of definitions."""
    definitions: dict[str, Derived | NamedEffect] = {**domain.derived, **domain.effects}
    uses = {name: set(_uses(definition.body)) for name, definition in definitions.items()}
    depths: dict[str, int] = {}
    domain.strata = []
    for group in _components({name: {used for used, _ in found} for name, found in uses.items()}):
        inward = [(name, positive) for name in group for used, positive in uses[name] if used in group]
        for name, positive in inward:
            definition = definitions[name]
            if not isinstance(definition, Derived) or definition.type != BOOL:
                report.error(definition.span, f"'{name}' is recursive, which only a derived predicate may be")
            elif not all(is_finite(parameter.type) for parameter in definition.parameters):
                report.error(definition.span, f"'{name}' is recursive, so its parameters need finite types")
            elif not positive:
                report.error(definition.span, f"'{name}' depends on its own negation, so it is not stratified")
        if inward:
            domain.strata.append(tuple(group))
        for name in group:
            depths[name] = _depth(definitions[name].body, depths)
            if depths[name] > MAX_NESTING:
                report.error(definitions[name].span, f"definitions are nested past the limit of {MAX_NESTING} levels")
                return
