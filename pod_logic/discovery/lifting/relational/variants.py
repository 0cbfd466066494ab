"""More problems made from a source: smaller ones that are quick to search, and others that expose lucky rules."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random

from pod_logic.errors import PodLogicError
from pod_logic.language.syntax import Const, Op, Read, conjuncts
from pod_logic.language.types import Place, Value
from pod_logic.model.state import Args
from pod_logic.model.task import Task
from pod_logic.policies.policy import Policy
from pod_logic.policies.solution import Solution

_STATES_TRIED = 50
# How many of the goal's objects each smaller problem keeps.
_KEPT = (2, 2, 3)
_SINGLES_OF_A_KIND = 3


def _goal_atoms(task: Task) -> list[Place]:
    """Empty unless the goal is a conjunction of stored atoms."""
    goal = task.world.settings.goal
    parts = conjuncts(goal) if goal else []
    atoms = [part for part in parts if isinstance(part, Read) and all(isinstance(a, Const) for a in part.args)]
    places = [(atom.name, tuple(arg.value for arg in atom.args if isinstance(arg, Const))) for atom in atoms]
    return places if len(atoms) == len(parts) else []


def _solved(task: Task, goal: Iterable[Place], idle: Collection[Value], rng: Random, most: int) -> Solution | None:
    """A changed task with its objects in a new order, if it is small, solvable and not solved from the start.

    The `idle` objects lose the changing facts about them, and go altogether if nothing else mentions them.
    """
    problem, places = task.problem, list(goal)
    atoms = tuple(Read(name, tuple(map(Const, args))) for name, args in places)
    settings = replace(problem.settings, goal=Op("and", atoms)) if atoms else problem.settings
    init = {p: v for p, v in problem.init.items() if not (p[1] and p[1][0] in idle and task.world.can_change(p))}
    mentioned = {arg for _, args in (*init, *places) for arg in args} | {each[0] for each in task.domain.borrowed}
    present = [item for item in problem.objects.items() if item[0] in mentioned or item[0] not in idle]
    objects = dict(rng.sample(present, len(present)))
    with suppress(PodLogicError):
        changed = replace(problem, objects=objects, init=init, settings=settings)
        solution = Solution(Task(changed, replace(task.limits, states=most)))
        if solution.goal_probability == 1 and solution.states > 1:
            return solution
    return None


def redrawn(source: Policy, rng: Random, most: int) -> Solution | None:
    """The same start with, where some reachable state offers one, another goal of the same form."""
    atoms = _goal_atoms(source.task)
    for _ in range(_STATES_TRIED if atoms else 0):
        facts = source.state(rng.randrange(len(source))).facts()
        goal = [_counterpart(atom, facts) for atom in atoms]
        if None not in goal and len(set(goal)) == len(goal):
            return _solved(source.task, filter(None, goal), (), rng, most)
    return _solved(source.task, (), (), rng, most)


def _counterpart(atom: Place, facts: dict[Place, Value]) -> Place | None:
    """The atom if it holds, or else the only fact that differs from it in just the last argument."""
    name, args = atom
    rivals = [place for place in facts if place[0] == name and place[1][:-1] == args[:-1]]
    return atom if atom in facts else rivals[0] if len(rivals) == 1 else None


def _kind(task: Task, args: Args) -> Hashable:
    """The type of an atom's first argument, with the static unary predicates that hold of it."""
    world = task.world
    return args and (
        world.objects.get(str(args[0])),
        *(n for n, table in world.static.items() if args[:1] in table.rows),
    )


def _about(task: Task, goal: list[Place], rng: Random, most: int) -> Solution | None:
    """The problem of reaching `goal`, with the objects idle that only other goals could be about."""
    kinds = {_kind(task, args) for _, args in _goal_atoms(task)}
    alike = {name for name in task.problem.objects if _kind(task, (name,)) in kinds}
    # What a goal only sends somewhere, such as a vehicle, may be needed for other goals too.
    acting = {arg for name, args in task.problem.init for arg in args[:1] if task.world.can_change((name, args))}
    wanted = {arg for _, args in goal for arg in args}
    own = {_kind(task, args) for _, args in goal}
    for idle in (alike, {name for name in alike if name not in acting or _kind(task, (name,)) in own}):
        if solution := _solved(task, goal, idle - wanted, rng, most):
            return solution
    return None


def shrunk(task: Task, rng: Random, most: int) -> Iterator[Solution | None]:
    """Problems about a few of the goal's objects."""
    atoms = _goal_atoms(task)
    subjects = list(dict.fromkeys(args[:1] for _, args in atoms))
    for count in (count for count in _KEPT if count < len(subjects)):
        kept = rng.sample(subjects, count)
        yield _about(task, [atom for atom in atoms if atom[1][:1] in kept], rng, most)


def singles(source: Policy, rng: Random, most: int) -> Iterator[Solution | None]:
    """Problems whose goal is one atom like those of the source's. There, no rule can lean on another goal's rules."""
    task, atoms = source.task, _goal_atoms(source.task)
    seen = [column.place for column, cells in zip(source.columns, source.cells.T) if cells.any()]
    possible = [place for place in dict.fromkeys((*atoms, *seen)) if place not in task.problem.init]
    for name, kind in dict.fromkeys((name, _kind(task, args)) for name, args in atoms):
        alike = [place for place in possible if place[0] == name and _kind(task, place[1]) == kind]
        for atom in rng.sample(alike, min(len(alike), _SINGLES_OF_A_KIND)):
            yield _about(task, [atom], rng, most)
