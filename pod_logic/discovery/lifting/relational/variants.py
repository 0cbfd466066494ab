"""More problems made from a source: smaller ones that are quick to search, and others that expose lucky rules."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random

from pod_logic.errors import PodLogicError
from pod_logic.language.syntax import Const, Op, Read, conjuncts
from pod_logic.language.types import Place, Value
from pod_logic.model.task import Task
from pod_logic.policies.policy import Policy
from pod_logic.policies.solution import Solution

_STATES_TRIED = 50
# How many of the goal's objects each smaller problem keeps.
_KEPT = (1, 1, 2, 2, 3)


def _goal_atoms(task: Task) -> list[Place]:
    """Empty unless the goal is a conjunction of stored atoms."""
    goal = task.world.settings.goal
    parts = conjuncts(goal) if goal else []
    atoms = [part for part in parts if isinstance(part, Read) and all(isinstance(a, Const) for a in part.args)]
    places = [(atom.name, tuple(arg.value for arg in atom.args if isinstance(arg, Const))) for atom in atoms]
    return places if len(atoms) == len(parts) else []


def _solved(task: Task, goal: Iterable[Place], init: dict[Place, Value], rng: Random, most: int) -> Solution | None:
    """The changed task with its objects in a new order, if it is small, solvable and not solved from the start."""
    problem = task.problem
    atoms = tuple(Read(name, tuple(map(Const, args))) for name, args in goal)
    settings = replace(problem.settings, goal=Op("and", atoms)) if atoms else problem.settings
    objects = dict(rng.sample(list(problem.objects.items()), len(problem.objects)))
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
            return _solved(source.task, filter(None, goal), source.task.problem.init, rng, most)
    return _solved(source.task, (), source.task.problem.init, rng, most)


def _counterpart(atom: Place, facts: dict[Place, Value]) -> Place | None:
    """The atom if it holds, or else the only fact that differs from it in just the last argument."""
    name, args = atom
    rivals = [place for place in facts if place[0] == name and place[1][:-1] == args[:-1]]
    return atom if atom in facts else rivals[0] if len(rivals) == 1 else None


def shrunk(task: Task, rng: Random, most: int) -> Iterator[Solution]:
    """Problems about a few of the goal's objects. Others like them lose their changing facts, so they stay idle."""
    world, atoms = task.world, _goal_atoms(task)
    subjects = list(dict.fromkeys(args[0] for _, args in atoms if args))

    def kind(name: Value) -> object:
        return world.objects.get(str(name)), [each for each, table in world.static.items() if (name,) in table.rows]

    kinds = list(map(kind, subjects))
    alike = [name for name in world.objects if kind(name) in kinds]
    for count in (count for count in _KEPT if count <= len(subjects)):
        kept = rng.sample(subjects, count)
        idle = {(name,) for name in alike if name not in kept}
        init = {p: v for p, v in task.problem.init.items() if not (p[1][:1] in idle and world.can_change(p))}
        if solution := _solved(task, (atom for atom in atoms if atom[1][:1] not in idle), init, rng, most):
            yield solution
