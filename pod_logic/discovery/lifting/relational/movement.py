"""Finds the actions that move something along a static graph, so that a path of any length can be one step."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import networkx as nx

from pod_logic.language.definitions import ActionSchema
from pod_logic.language.syntax import (
    TOTALS,
    Effect,
    Expr,
    Op,
    Parameter,
    Probabilistic,
    Quantified,
    Read,
    Together,
    Update,
    Var,
    children,
    conjuncts,
    free_variables,
    substitute,
    walk,
)
from pod_logic.language.types import Objects, Type
from pod_logic.model.paths import HERE, NEXT
from pod_logic.model.task import Task


class Move(NamedTuple):
    """An action that replaces one argument of a fact: `origin` by `destination`."""

    schema: ActionSchema
    fact: Read
    column: int
    origin: Parameter
    destination: Parameter
    # The action's parameters for the other arguments, by column.
    movers: dict[int, Parameter]
    # Whether it involves nothing else and changes nothing else.
    is_free: bool


class Movement(NamedTuple):
    """All the ways to move one kind of thing, and the shape of their graph in the sources."""

    moves: list[Move]
    # The movers on which the edges depend, by column.
    context: dict[int, Parameter]
    place: Type
    edge: Expr
    # Whether every place can be reached from every other, and whether one move always suffices.
    is_connected: bool
    is_direct: bool


def movements(tasks: Sequence[Task]) -> Iterator[Movement]:
    """Those for which rules gain by not spelling out the moves that lie ahead."""
    groups = defaultdict(list)
    for schema in tasks[0].domain.actions.values():
        if move := move_of(schema):
            groups[move.fact.name, move.column, move.origin.type, *(m.type for m in move.movers.values())].append(move)
    for moves in groups.values():
        edges = [_edge(move, tasks[0].evaluator.is_static, len(moves) > 1) for move in moves]
        edge = Op("or", tuple(edges)) if len(edges) > 1 else edges[0]
        movers = {column: Parameter(_mover_name(column), each.type) for column, each in moves[0].movers.items()}
        context = {column: each for column, each in movers.items() if each.name in free_variables(edge)}
        place = moves[0].origin.type
        if not any(_links(part) for each in edges for part in conjuncts(each)):
            yield Movement(moves, context, place, edge, True, True)
            continue
        graphs = [graph for task in tasks for graph in _graphs(task, tuple(context.values()), place, edge)]
        is_connected = all(map(nx.is_strongly_connected, graphs))
        is_direct = all(nx.descendants(graph, node) <= set(graph[node]) for graph in graphs for node in graph)
        # Where a problem lists the edges one by one, only chance makes the sources' graphs complete.
        is_listed = any(isinstance(part, Read) and _links(part) for part in conjuncts(edge))
        if is_listed or not is_direct or (is_connected and len(moves) > 1 and not context):
            yield Movement(moves, context, place, edge, is_connected, is_direct and not is_listed)


def _links(part: Expr) -> bool:
    """Whether a condition relates the two ends of a move by more than their being different."""
    return {HERE.name, NEXT.name} <= free_variables(part) and not all(isinstance(n, (Op, Var)) for n in walk(part))


def _updates(effect: Effect) -> Iterator[Update]:
    """The changes that do not depend on a condition."""
    if isinstance(effect, Update):
        yield effect
    elif isinstance(effect, (Together, Probabilistic)):
        for part in children(effect):
            if isinstance(part, Effect):
                yield from _updates(part)


def move_of(schema: ActionSchema) -> Move | None:
    parameters: dict[Expr, Parameter] = {Var(each.name): each for each in schema.parameters}
    updates = [each for each in _updates(schema.effect) if each.name in ("add", "delete")]
    touched = {arg for update in updates for arg in update.place.args if isinstance(arg, Var)}
    required = conjuncts(schema.precondition)
    for old in (each.place for each in updates if each.name == "delete" and each.place in required):
        for new in (each.place for each in updates if each.name == "add" and each.place.name == old.name):
            columns = [n for n, (before, after) in enumerate(zip(old.args, new.args)) if before != after]
            if len(columns) == 1 and touched == {*old.args, *new.args}:
                origin, destination = parameters[old.args[columns[0]]], parameters[new.args[columns[0]]]
                movers = {n: parameters[arg] for n, arg in enumerate(old.args) if n != columns[0]}
                if origin.type == destination.type and isinstance(origin.type, Objects):
                    changed = {each.place for each in walk(schema.effect) if isinstance(each, Update)}
                    is_free = touched == parameters.keys() and all(p in (old, new) or p.name in TOTALS for p in changed)
                    return Move(schema, old, columns[0], origin, destination, movers, is_free)
    return None


def _mover_name(column: int) -> str:
    return f"?mover{column or ''}"


def _edge(move: Move, is_static: Callable[[Expr], bool], has_rivals: bool) -> Expr:
    """The static part of the precondition. What it asks of the mover alone only tells one move from another."""
    names = {move.origin.name: HERE, move.destination.name: NEXT}
    parts = [part for part in conjuncts(move.schema.precondition) if is_static(part)]
    parts = [part for part in parts if has_rivals or free_variables(part) & names.keys()]
    edge = parts[0] if len(parts) == 1 else Op("and", tuple(parts))
    names |= {each.name: Var(_mover_name(column)) for column, each in move.movers.items()}
    others = tuple(each for each in move.schema.parameters if each.name in free_variables(edge) - names.keys())
    return substitute(Quantified("exists", others, edge) if others else edge, names)


def _graphs(task: Task, context: tuple[Parameter, ...], place: Type, edge: Expr) -> list[nx.DiGraph]:
    parameters = (*context, Parameter(HERE.name, place), Parameter(NEXT.name, place))
    graphs: dict[tuple, nx.DiGraph] = defaultdict(nx.DiGraph)
    for *whose, here, there in task.evaluator.join(parameters, edge).tuples(task.world.initial, {}):
        graphs[tuple(whose)].add_edge(here, there)
    return list(graphs.values())
