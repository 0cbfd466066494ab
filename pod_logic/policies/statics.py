"""What a mapping must preserve: the classes of a task's objects, and the facts about them that never change."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from pod_logic.errors import PodLogicError
from pod_logic.language.definitions import Domain
from pod_logic.language.types import NUMBER, REAL, Int, Type
from pod_logic.model.facts import GOAL, Fact, facts_in
from pod_logic.model.task import Task


class Statics(NamedTuple):
    # The class of each object that is not scenery.
    classes: dict[str, str]
    constants: frozenset[str]
    # Static facts and goal literals. The label of a goal literal starts with GOAL.
    facts: tuple[Fact, ...]

    def among(self, objects: Collection[str], ignored: Collection[str] = ()) -> list[Fact]:
        kept = set(objects)
        return [fact for fact in self.facts if fact.label not in ignored and kept.issuperset(fact.objects)]

    def colours(self, objects: Iterable[str], ignored: Collection[str] = ()) -> dict[str, tuple]:
        """An object maps only to one of the same colour: class, constant's name, and static facts of its own."""
        own: dict[str, list[tuple[str, str]]] = {name: [] for name in objects}
        for label, names, value in self.among(own, ignored):
            if len(names) == 1:
                own[names[0]].append((label, str(value)))
        return {name: (self.classes[name], name * (name in self.constants), *sorted(own[name])) for name in own}


def statics_of(task: Task) -> Statics:
    if Statics not in task.cache:
        task.cache[Statics] = _find_statics(task)
    statics: Statics = task.cache[Statics]
    return statics


def _find_statics(task: Task) -> Statics:
    world, domain = task.world, task.domain
    classes = {name: "+".join(sorted(types)) for name, types in world.objects.items() if name not in world.scenery}
    # Amounts such as a pay rate or a road's length describe the task, and take no part in a match.
    amounts = {name for name in world.static if all(each.type in (REAL, NUMBER) for each in domain.signatures(name))}
    static = facts_in(task, ((name, table) for name, table in world.static.items() if name not in amounts))
    goals = facts_in(task, task.evaluator.goal_tables.items(), GOAL)
    facts = [fact for fact in (*static, *goals) if fact.objects and all(name in classes for name in fact.objects)]
    if len(domain.parents) == 1:
        # In an untyped domain, the static unary predicates are the classes.
        kinds = {fact for fact in facts if len(fact.objects) == 1 and not fact.label.startswith(GOAL)}
        labels: dict[str, list[str]] = {name: [] for name in classes}
        for fact in kinds:
            labels[fact.objects[0]].append(fact.label)
        classes = {name: "+".join(sorted(own)) or "object" for name, own in labels.items()}
        facts = [fact for fact in facts if fact not in kinds]
    return Statics(classes, frozenset([*domain.constants, *(use[0] for use in domain.borrowed)]), tuple(facts))


def _vocabulary(domain: Domain) -> set[str]:
    def kind(type: Type) -> str:
        return "int" if isinstance(type, Int) else str(type)

    attributes = [each for attributes in domain.classes.values() for each in attributes.values()]
    words = {f"({' '.join([a.name, *(kind(p.type) for p in a.parameters)])})" for a in domain.actions.values()}
    for each in (*attributes, *domain.symbols.values()):
        words.add(f"({' '.join([each.name, *(kind(p.type) for p in each.parameters)])}) - {kind(each.type)}")
    return words


def check_same_domain(source: Task, other: Task) -> None:
    """Policies carry over between domains with the same name, actions, predicates and attributes."""
    a, b = source.domain, other.domain
    if a is b:
        return
    if a.name != b.name:
        raise PodLogicError(f"different domains: {source.name} is of '{a.name}', but {other.name} is of '{b.name}'")
    if differences := sorted(_vocabulary(a) ^ _vocabulary(b)):
        raise PodLogicError(
            f"different domains: {source.name} and {other.name} are of two versions of '{a.name}', "
            f"and only one declares {differences[0]}"
        )
