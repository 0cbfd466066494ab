"""The parts of a ground effect. The conditions around each change are gathered into its guard."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pod_logic.engine.circuit import Wire
from pod_logic.engine.symbolic import Symbolic
from pod_logic.language.types import Place
from pod_logic.model.state import Action


class Change(NamedTuple):
    """`kind` is `assign` or `increase`. A number stands for itself, and any other value for its code."""

    place: Place
    kind: str
    guard: Wire
    value: Symbolic


class Gain(NamedTuple):
    """A reward, or minus a cost."""

    guard: Wire
    amount: Symbolic


class Lottery(NamedTuple):
    """Each branch has its probability or, if `uniform`, the test that makes it one of the equally likely ones."""

    uniform: bool
    branches: "list[tuple[Symbolic, list[Item]]]"


Item = Change | Gain | Lottery


class GroundAction(NamedTuple):
    action: Action
    available: Wire
    effect: list[Item]


def changes_of(items: Iterable[Item]) -> Iterator[Change]:
    """Every change, in whatever branch."""
    for item in items:
        if isinstance(item, Lottery):
            yield from changes_of(inner for _, branch in item.branches for inner in branch)
        elif isinstance(item, Change):
            yield item


def places_of(items: Iterable[Item]) -> list[Place]:
    return list(dict.fromkeys(change.place for change in changes_of(items)))


def independent_groups(places: Sequence[Place], items: Iterable[Item]) -> list[list[Place]]:
    """The finest groups of places such that no lottery changes places of two."""
    from networkx.utils import UnionFind

    linked = UnionFind(places)
    for item in items:
        linked.union(*places_of([item]))
    groups: dict[Place, list[Place]] = {}
    for place in places:
        groups.setdefault(linked[place], []).append(place)
    return list(groups.values())


def by_group(groups: Sequence[Sequence[Place]], effects: Sequence[Sequence[Item]]) -> list[dict[int, list[Item]]]:
    """For each group, the items of each effect that change it, by the effect's index."""
    owners = {place: number for number, group in enumerate(groups) for place in group}
    result: list[dict[int, list[Item]]] = [{} for _ in groups]
    for index, effect in enumerate(effects):
        for item in effect:
            for place in places_of([item])[:1]:
                result[owners[place]].setdefault(index, []).append(item)
    return result
