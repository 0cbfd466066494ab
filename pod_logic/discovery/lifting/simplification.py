"""Shortens conditions and lists of rules with SymPy, without changing what they decide."""

from dataclasses import replace
from typing import Any

from pod_logic.discovery.lifting.building import all_of, any_of, op
from pod_logic.language.definitions import OptionsText, Rule
from pod_logic.language.syntax import FALSE, TRUE, Const, Expr, Op, free_variables

# Minimising takes time exponential in the atoms.
_MOST_ATOMS = 8
_CONNECTIVES = ("and", "or", "not")


def simplified_text(text: OptionsText) -> OptionsText:
    derived = {name: replace(each, body=simplified(each.body)) for name, each in text.derived.items()}
    return replace(text, derived=derived, options={name: _merged(rules) for name, rules in text.options.items()})


def _merged(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """Neighbours that give the same action become one rule, where that saves repeating a test."""
    merged: list[Rule] = []
    for rule in (replace(each, condition=simplified(each.condition)) for each in rules):
        last = merged[-1] if merged else None
        # Where a binding chooses the action's arguments, the order of the two rules matters.
        if last and replace(last, condition=rule.condition) == rule and not any(map(free_variables, rule.args)):
            apart = any_of([last.condition, rule.condition])
            together = simplified(apart)
            if len(_atoms(together)) < len(_atoms(apart)):
                merged[-1] = replace(last, condition=together)
                continue
        merged.append(rule)
    return tuple(merged)


def _atoms(condition: Expr) -> list[Expr]:
    """Each occurrence, from left to right."""
    if isinstance(condition, Op) and condition.name in _CONNECTIVES:
        return [atom for arg in condition.args for atom in _atoms(arg)]
    return [condition]


def simplified(condition: Expr) -> Expr:
    """The shortest equivalent that SymPy finds, with the atoms in their old order. No atom may guard another."""
    occurrences = _atoms(condition)
    atoms: list[Expr] = [atom for atom in dict.fromkeys(occurrences) if not isinstance(atom, Const)]
    if len(atoms) == len(occurrences) or len(occurrences) == 1 or len(atoms) > _MOST_ATOMS:
        return condition
    import sympy

    symbols = {atom: sympy.Symbol(f"a{n}") for n, atom in enumerate(atoms)}
    connectives = dict(zip(_CONNECTIVES, (sympy.And, sympy.Or, sympy.Not)))

    def formula(expr: Expr) -> Any:
        if isinstance(expr, Op) and expr.name in connectives:
            return connectives[expr.name](*map(formula, expr.args))
        return (sympy.true if expr.value else sympy.false) if isinstance(expr, Const) else symbols[expr]

    def node(term: Any) -> Expr:
        if term.is_Symbol:
            return atoms[int(term.name[1:])]
        if not term.args:
            return TRUE if term else FALSE
        parts = sorted(map(node, term.args), key=lambda part: [atoms.index(each) for each in _atoms(part)])
        return op("not", *parts) if term.is_Not else all_of(parts) if isinstance(term, sympy.And) else any_of(parts)

    cubes = [
        set(sympy.And.make_args(each)) for each in sympy.Or.make_args(sympy.simplify_logic(formula(condition), "dnf"))
    ]
    common = set.intersection(*cubes)
    factored = sympy.And(*common, sympy.Or(*(sympy.And(*(cube - common)) for cube in cubes)))
    return min([condition, node(formula(condition)), node(factored)], key=lambda each: len(_atoms(each)))
