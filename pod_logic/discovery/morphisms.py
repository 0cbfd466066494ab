"""Class-preserving morphisms between object graphs, found with networkx."""

from collections import Counter
from collections.abc import Collection, Iterable
from math import perm, prod
from random import Random
from typing import Any

import networkx as nx
from networkx.algorithms.isomorphism import MultiDiGraphMatcher

from pod_logic.errors import PodLogicError
from pod_logic.model.graphs import object_graph
from pod_logic.model.task import Task
from pod_logic.policies.statics import statics_of

# Proving that no embedding exists can take factorial time among symmetric objects. Past this many steps, none does.
_SEARCH_STEPS = 20_000


def class_counts(task: Task, objects: Iterable[str] | None = None) -> Counter[str]:
    classes = statics_of(task).classes
    return Counter(classes[name] for name in (classes if objects is None else objects))


def check_shared_class(source: Task, target: Task, objects: Iterable[str] | None = None) -> None:
    own, theirs = class_counts(source, objects), class_counts(target)
    if own and not own & theirs:
        raise PodLogicError(
            f"{target.name} shares no class with {source.name}: "
            f"it has {', '.join(theirs) or 'only scenery'}, and the source has {', '.join(own)}"
        )


def greatest_common_generalization(counts: Iterable[Counter[str]]) -> Counter[str]:
    """The GCG: for each class, the least number of objects among the problems."""
    first, *others = counts
    for other in others:
        first = first & other
    return first


def mapping_count(concrete: Counter[str], abstract: Counter[str]) -> int:
    """Equation 1: the number of injective, class-preserving maps of the abstract objects onto the concrete ones."""
    return prod(perm(concrete[name], count) for name, count in abstract.items())


def static_graph(task: Task, objects: Collection[str], ignored: Collection[str] = ()) -> nx.MultiDiGraph:
    """What a mapping of these objects must preserve. A node's `class` is its colour."""
    statics = statics_of(task)
    relations = (fact for fact in statics.among(objects, ignored) if len(fact.objects) > 1)
    return object_graph(statics.colours(objects, ignored), relations)


class _OutOfSteps(Exception):
    pass


class _BoundedMatcher(MultiDiGraphMatcher):
    steps = _SEARCH_STEPS

    def syntactic_feasibility(self, into: Any, node: Any) -> bool:
        self.steps -= 1
        if self.steps < 0:
            raise _OutOfSteps
        # Colours rule out most pairs, and are far cheaper to compare than neighbourhoods.
        return self.G1.nodes[into] == self.G2.nodes[node] and super().syntactic_feasibility(into, node)


def _numbered(graph: nx.MultiDiGraph, nodes: list[Any]) -> nx.MultiDiGraph:
    """The matcher walks sets of nodes, whose order is the same in every process only if they are numbers."""
    numbers = {node: number for number, node in enumerate(nodes)}
    numbered = nx.MultiDiGraph()
    numbered.add_nodes_from((number, graph.nodes[node]) for node, number in numbers.items())
    edges = graph.subgraph(nodes).edges(keys=True, data=True)
    numbered.add_edges_from(sorted(((numbers[a], numbers[b], *rest) for a, b, *rest in edges), key=lambda e: e[:2]))
    return numbered


def embedding(source: nx.MultiDiGraph, target: nx.MultiDiGraph, rng: Random | None = None) -> dict[str, str] | None:
    """A map onto an induced subgraph of `target` that keeps colours and edges, or None. With `rng`, a random one."""
    needed, offered = (Counter(colour for _, colour in graph.nodes(data="class")) for graph in (source, target))
    if not needed <= offered:
        return None
    nodes = [node for node, colour in target.nodes(data="class") if colour in needed]
    if rng:
        rng.shuffle(nodes)
    pattern = sorted(source, key=lambda node: -source.degree(node))
    matcher = _BoundedMatcher(_numbered(target, nodes), _numbered(source, pattern), edge_match=lambda a, b: a == b)
    try:
        found = next(matcher.subgraph_isomorphisms_iter(), None)
    except _OutOfSteps:
        return None
    if found is None:
        return None
    return {pattern[node]: nodes[image] for image, node in found.items() if isinstance(pattern[node], str)}
