"""Short ways to build expressions, and the derived terms that learned rules define for themselves."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pod_logic.language.definitions import Derived, Domain
from pod_logic.language.expressions import EFFECT_WORDS, OPERATORS
from pod_logic.language.syntax import FALSE, TRUE, Call, Const, Expr, Op, Parameter, Quantified, Read, Var, conjuncts
from pod_logic.language.types import BOOL, Objects, Type


def op(name: str, *args: Expr | int) -> Op:
    return Op(name, tuple(Const(arg) if isinstance(arg, int) else arg for arg in args))


def read(name: str, *args: Expr) -> Read:
    return Read(name, args)


def all_of(parts: Iterable[Expr]) -> Expr:
    flat = list(dict.fromkeys(each for part in parts for each in conjuncts(part)))
    return Op("and", tuple(flat)) if len(flat) > 1 else flat[0] if flat else TRUE


def any_of(parts: Iterable[Expr]) -> Expr:
    listed = tuple(dict.fromkeys(parts))
    return Op("or", listed) if len(listed) > 1 else listed[0] if listed else FALSE


def opposite(condition: Expr) -> Expr:
    return condition.args[0] if isinstance(condition, Op) and condition.name == "not" else op("not", condition)


def shifted(term: Expr, by: int, unit: Expr | None = None) -> Expr:
    """`term` plus `by` units."""
    amount = Const(abs(by)) if unit is None else unit if abs(by) == 1 else op("*", abs(by), unit)
    return op("+" if by > 0 else "-", term, amount) if by else term


def variable(name: str, type: Type | str) -> tuple[Parameter, Var]:
    return Parameter(name, Objects((type,)) if isinstance(type, str) else type), Var(name)


def over(name: str, parameter: Parameter, body: Expr) -> Quantified:
    return Quantified(name, (parameter,), body)


class Glossary:
    """Derived terms under names that the domain does not use. `domain` has them beside its own."""

    def __init__(self, domain: Domain, objects: Iterable[str]) -> None:
        self.domain = replace(domain, derived=dict(domain.derived))
        self._own: dict[tuple, Derived] = {}
        attributes = (name for each in domain.classes.values() for name in each)
        self._taken = {*OPERATORS, *EFFECT_WORDS, *domain.symbols, *domain.derived, *domain.effects, *attributes}
        self._taken.update(objects)

    def define(self, name: str, parameters: Sequence[Parameter], body: Expr, type: Type = BOOL) -> str:
        key = tuple(parameters), body
        if key not in self._own:
            names = (name if n == 1 else f"{name}-{n}" for n in range(1, len(self._taken) + 2))
            free = next(each for each in names if each not in self._taken)
            self._taken.add(free)
            self._own[key] = self.domain.derived[free] = Derived(free, tuple(parameters), type, body)
        return self._own[key].name

    def call(self, name: str, parameters: Sequence[Parameter], body: Expr, type: Type = BOOL) -> Call:
        """Define a term, and apply it to its own parameters."""
        return Call(self.define(name, parameters, body, type), tuple(Var(each.name) for each in parameters))

    def used_by(self, roots: Iterable[Expr]) -> dict[str, Derived]:
        used = {node.name for node in self.domain.reach(*roots) if isinstance(node, Call)}
        return {each.name: each for each in self._own.values() if each.name in used}
