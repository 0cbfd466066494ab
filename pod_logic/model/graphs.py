"""Typed object graphs."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING

import networkx as nx

from pod_logic.language.types import BOOL
from pod_logic.model.facts import GOAL, Fact, facts_in
from pod_logic.model.state import State

if TYPE_CHECKING:
    from pod_logic.model.task import Task


def object_graph(classes: Mapping[str, Hashable], facts: Iterable[Fact]) -> nx.MultiDiGraph:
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
    goals = facts_in(task, task.evaluator.goal_tables.items(), GOAL)
    graph = object_graph(task.objects, [*unset, *facts, *goals])
    nx.set_node_attributes(graph, {name: name in world.scenery for name in world.objects}, "scenery")
    return graph
