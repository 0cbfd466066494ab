"""Typed object graphs."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import networkx as nx

from pod_logic.language.types import BOOL, Objects, Place, Value, place_text
from pod_logic.model.state import State, Table

if TYPE_CHECKING:
    from pod_logic.model.task import Task


class Fact(NamedTuple):
    """A fact, split into the objects that it is about and a label that says the rest."""

    label: str
    objects: tuple[str, ...]
    value: Value


def split_fact(task: "Task", place: Place, value: Value, prefix: str = "") -> Fact:
    """A reference becomes a relation between its owner and its value; other arguments join the label."""
    symbol, args = place
    signature = task.domain.derived.get(symbol) or task.domain.symbols.get(symbol)
    is_object = [isinstance(each.type, Objects) for each in signature.parameters] if signature else [True]
    objects = tuple(str(arg) for arg, flag in zip(args, is_object) if flag)
    others = tuple(arg for arg, flag in zip(args, is_object) if not flag)
    label = prefix + (place_text((symbol, others)) if others else symbol)
    if isinstance(value, str) and isinstance(signature.type if signature else task.world.type_of(place), Objects):
        return Fact(label, (*objects, value), True)
    return Fact(label, objects, value)


def facts_in(task: "Task", tables: Iterable[tuple[str, Table]], prefix: str = "") -> Iterator[Fact]:
    for symbol, table in tables:
        for args, value in table.rows.items():
            yield split_fact(task, (symbol, args), value, prefix)


def object_graph(classes: dict[str, str], facts: Iterable[Fact]) -> nx.MultiDiGraph:
    """A node for each object, with its `class` and its `attributes`, and an edge keyed by label for each relation.

    A fact about three or more objects is a node, with an edge to each that is keyed by the argument's position.
    Facts about no object are in `graph.graph["attributes"]`.
    """
    graph = nx.MultiDiGraph(attributes={})
    graph.add_nodes_from((name, {"class": kind, "attributes": {}}) for name, kind in classes.items())
    for label, objects, value in facts:
        if len(objects) < 2:
            (graph.nodes[objects[0]] if objects else graph.graph)["attributes"][label] = value
        elif len(objects) == 2:
            graph.add_edge(*objects, key=label, label=label, value=value)
        else:
            node = (label, *objects)
            graph.add_node(node, **{"class": None, "attributes": {label: value}})
            for position, name in enumerate(objects):
                graph.add_edge(node, name, key=position, label=position, value=True)
    return graph


def state_graph(task: "Task", state: State) -> nx.MultiDiGraph:
    world = task.world
    # Tables leave out false and none, but a node should show every attribute.
    places = ((attribute, (name,)) for name in world.objects for attribute in world.attributes(name))
    unset = (Fact(place[0], place[1], False) for place in places if world.type_of(place) == BOOL)
    facts = facts_in(task, [*world.static.items(), *state.tables.items()])
    goals = facts_in(task, task.evaluator.goal_tables.items(), "goal:")
    graph = object_graph(task.objects, [*unset, *facts, *goals])
    nx.set_node_attributes(graph, {name: name in world.scenery for name in world.objects}, "scenery")
    return graph
