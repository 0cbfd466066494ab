"""Reachability and distance along a static relation: their recursive definitions, and a fast way to evaluate them.

As a plain fixed point, "nearer" takes cubic space. A definition of exactly the shape built here has the same meaning
when it is answered by one breadth-first search for each target.
"""

from collections.abc import Callable
from functools import lru_cache
from math import inf
from typing import TYPE_CHECKING

from pod_logic.language.definitions import Derived
from pod_logic.language.syntax import Call, Expr, Op, Parameter, Quantified, Var, free_variables, substitute
from pod_logic.language.types import BOOL, Type, Value
from pod_logic.model.state import Args

if TYPE_CHECKING:
    from pod_logic.model.evaluator import Evaluator

# An edge is a condition on these two variables, and on any others that say whose edges they are.
HERE, NEXT = Var("?here"), Var("?next")
_TARGET, _THERE, _BEYOND = Var("?target"), Var("?there"), Var("?beyond")
_REMEMBERED_DISTANCES = 4_000_000


def reaches(name: str, context: tuple[Parameter, ...], place: Type, edge: Expr) -> Derived:
    """`(NAME CONTEXT... ?here ?target)`: some path of edges leads from here to the target."""
    onward = Call(name, (*(Var(each.name) for each in context), NEXT, _TARGET))
    step = Quantified("exists", (Parameter(NEXT.name, place),), Op("and", (edge, onward)))
    parameters = (*context, Parameter(HERE.name, place), Parameter(_TARGET.name, place))
    return Derived(name, parameters, BOOL, Op("or", (Op("=", (HERE, _TARGET)), step)))


def nearer(name: str, reaching: Derived) -> Derived:
    """`(NAME CONTEXT... ?here ?there ?target)`: the shortest path to the target is shorter from here than there."""
    *context, here, target = reaching.parameters
    edge, passed = _edge_of(reaching), [Var(each.name) for each in context]
    assert edge
    other_edge = substitute(edge, {HERE.name: _THERE, NEXT.name: _BEYOND})
    beaten = Op("imply", (other_edge, Call(name, (*passed, NEXT, _BEYOND, _TARGET))))
    beats_all = Quantified("forall", (Parameter(_BEYOND.name, here.type),), beaten)
    step = Quantified("exists", (Parameter(NEXT.name, here.type),), Op("and", (edge, beats_all)))
    parts = (
        Call(reaching.name, (*passed, HERE, _TARGET)),
        Op("not", (Op("=", (_THERE, _TARGET)),)),
        Op("or", (Op("=", (HERE, _TARGET)), step)),
    )
    return Derived(name, (*context, here, Parameter(_THERE.name, here.type), target), BOOL, Op("and", parts))


def _edge_of(definition: Derived) -> Expr | None:
    """The edge, if `reaches` would build this definition."""
    match definition.body, definition.parameters:
        case Op("or", (_, Quantified("exists", _, Op("and", (edge, _))))), (*context, here, _):
            if definition == reaches(definition.name, tuple(context), here.type, edge):
                return None if _TARGET.name in free_variables(edge) else edge
    return None


def path_test(evaluator: "Evaluator", name: str) -> Callable[[Args], bool] | None:
    """A test of a derived predicate's arguments, if it is `reaches` or `nearer` over edges that never change."""
    domain = evaluator.domain
    definition = reaching = domain.derived[name]
    match definition.body:
        case Op("and", (Call(other), _, _)):
            reaching = domain.derived[other]
    edge = _edge_of(reaching)
    if edge is None or not evaluator.is_static(edge) or not evaluator.is_safe(edge):
        return None
    if any(isinstance(node, Call) and node.name in (name, reaching.name) for node in domain.reach(edge)):
        return None
    if definition is not reaching and definition != nearer(name, reaching):
        return None
    distances = _distances(evaluator, reaching, edge)
    members = [evaluator.world.ranks(each.type) for each in definition.parameters]

    def test(args: Args) -> bool:
        if not all(map(dict.__contains__, members, args)):
            return False
        if definition is reaching:
            return args[-2] in distances(args[:-2], args[-1])
        steps = distances(args[:-3], args[-1])
        return steps.get(args[-3], inf) < steps.get(args[-2], inf)

    return test


def _distances(evaluator: "Evaluator", reaching: Derived, edge: Expr) -> Callable[[Args, Value], dict[Value, int]]:
    *context, here, _ = reaching.parameters
    kinds = edge.args if isinstance(edge, Op) and edge.name == "or" else (edge,)
    joins = [evaluator.join((here,), kind) for kind in kinds]
    predecessors: dict[Args, dict[Value, list[Value]]] = {}

    @lru_cache(1 + _REMEMBERED_DISTANCES // (1 + evaluator.world.size(here.type)))
    def distances(whose: Args, target: Value) -> dict[Value, int]:
        before = predecessors.setdefault(whose, {})
        steps, queue = {target: 0}, [target]
        for place in queue:
            if place not in before:
                known = {each.name: arg for each, arg in zip(context, whose)} | {NEXT.name: place}
                found = (match for join in joins for match in join.matches(evaluator.world.initial, known))
                before[place] = [match[here.name] for match in found]
            for earlier in before[place]:
                if earlier not in steps:
                    steps[earlier] = steps[place] + 1
                    queue.append(earlier)
        return steps

    return distances
