"""Checked expressions and effects. Every node keeps its span, which takes no part in equality."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pod_logic.language.source import NOWHERE, Span
from pod_logic.language.types import Type, Value

# Running totals. They are not part of the state, and effects can only add to them.
REWARD = "reward"
TOTAL_COST = "total-cost"
TOTALS = (REWARD, TOTAL_COST)


@dataclass(frozen=True)
class Located:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Parameter(Located):
    name: str
    type: Type


@dataclass(frozen=True)
class Const(Located):
    value: Value


@dataclass(frozen=True)
class Var(Located):
    name: str


@dataclass(frozen=True)
class Read(Located):
    """A predicate, function or attribute, applied to its arguments."""

    name: str
    args: "tuple[Expr, ...]"


@dataclass(frozen=True)
class Call(Located):
    """A derived predicate or function, applied to its arguments."""

    name: str
    args: "tuple[Expr, ...]"


@dataclass(frozen=True)
class Op(Located):
    """A connective, comparison or arithmetic operator, or `if`, `member`, `goal` or `uniform`."""

    name: str
    args: "tuple[Expr, ...]"


@dataclass(frozen=True)
class Quantified(Located):
    """`exists`, `forall`, or an aggregate: `count`, `sum`, `min` or `max`."""

    name: str
    parameters: tuple[Parameter, ...]
    body: "Expr"


Expr = Const | Var | Read | Call | Op | Quantified


@dataclass(frozen=True)
class Update(Located):
    """`add` or `delete` (whose value is true or false), `assign`, `increase` or `decrease`."""

    name: str
    place: Read
    value: Expr


@dataclass(frozen=True)
class Together(Located):
    effects: "tuple[Effect, ...]"


@dataclass(frozen=True)
class When(Located):
    condition: Expr
    effect: "Effect"


@dataclass(frozen=True)
class ForEach(Located):
    parameters: tuple[Parameter, ...]
    effect: "Effect"


@dataclass(frozen=True)
class Probabilistic(Located):
    branches: "tuple[tuple[Expr, Effect], ...]"


@dataclass(frozen=True)
class Choose(Located):
    parameters: tuple[Parameter, ...]
    condition: Expr
    effect: "Effect"


@dataclass(frozen=True)
class Apply(Located):
    """A use of a named effect."""

    name: str
    args: tuple[Expr, ...]


Effect = Update | Together | When | ForEach | Probabilistic | Choose | Apply

TRUE = Const(True)
FALSE = Const(False)
NOTHING = Together(())


def children(node: Expr | Effect) -> tuple[Expr | Effect, ...]:
    if isinstance(node, (Read, Call, Op, Apply)):
        return node.args
    match node:
        case Quantified():
            return (node.body,)
        case Update():
            return (node.place, node.value)
        case Together():
            return node.effects
        case When() | Choose():
            return (node.condition, node.effect)
        case ForEach():
            return (node.effect,)
        case Probabilistic():
            return tuple(part for branch in node.branches for part in branch)
    return ()


def walk(*roots: Expr | Effect | None) -> Iterator[Expr | Effect]:
    """Every node under the roots, without entering the definitions that they call."""
    pending = [root for root in roots if root is not None]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(children(node))


def free_variables(expr: Expr) -> frozenset[str]:
    if isinstance(expr, Var):
        return frozenset([expr.name])
    if isinstance(expr, Quantified):
        return free_variables(expr.body) - {parameter.name for parameter in expr.parameters}
    return frozenset() if isinstance(expr, Const) else frozenset().union(*map(free_variables, expr.args))


def conjuncts(condition: Expr) -> list[Expr]:
    if isinstance(condition, Op) and condition.name == "and":
        return [part for arg in condition.args for part in conjuncts(arg)]
    return [] if isinstance(condition, Const) and condition.value is True else [condition]


def substitute(expr: Expr, values: Mapping[str, Expr]) -> Expr:
    """Replace free variables, renaming any bound variable that would capture one of the replacements."""
    if isinstance(expr, Const):
        return expr
    if isinstance(expr, Var):
        return values.get(expr.name, expr)
    if not isinstance(expr, Quantified):
        return type(expr)(expr.name, tuple(substitute(arg, values) for arg in expr.args), span=expr.span)
    inner = dict(values)
    taken = set(free_variables(expr)).union(*map(free_variables, values.values()))
    parameters = []
    for parameter in expr.parameters:
        name = parameter.name
        while name in taken:
            name += "_"
        taken.add(name)
        inner[parameter.name] = Var(name)
        parameters.append(Parameter(name, parameter.type, span=parameter.span))
    return Quantified(expr.name, tuple(parameters), substitute(expr.body, inner), span=expr.span)
