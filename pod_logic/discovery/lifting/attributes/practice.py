"""Variants of the sources in which one object may start in many places.

The sources show only a few places for it. Rules that were fitted to those alone would loop at some of the others.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from pod_logic.discovery.lifting.attributes.cast import Cast
from pod_logic.discovery.lifting.attributes.frames import Bench
from pod_logic.discovery.lifting.attributes.terms import Term
from pod_logic.discovery.lifting.building import read
from pod_logic.errors import PodLogicError
from pod_logic.language.definitions import Problem
from pod_logic.language.maps import placements
from pod_logic.language.syntax import Const, Probabilistic, Together, Update, Var, walk
from pod_logic.language.types import Objects, Value
from pod_logic.model.task import Task
from pod_logic.policies.policy import Policy
from pod_logic.policies.solution import Solution

# The states that the variants for one class aim at together, and how far past its share one may go.
_STATES, _LEEWAY = 40_000, 10
_MOST_VARIANTS = 6


def alone_anywhere(cast: Cast, benches: Sequence[Bench], name: str, rng: np.random.Generator) -> Iterator[Policy]:
    """One pending object of a class is left, and starts wherever the agent can go."""
    it = cast.variable(name)[1]
    is_pending = [Term(cast.is_pending(name, it), 1)]
    for bench, share in _different_maps(cast, benches, name):
        task, places = bench.shown.task, _places(cast, bench, name, rng)
        members = cast.members(task, name)
        pending = bench.read(is_pending, [{it.name: each} for each in members], bench.shown.starts[0][:1]).ravel()
        if pending.any() and len(places):
            kept = members[int(pending.argmax())]
            chosen = places[: 1 + share // len(places)]
            yield from _solved(cast, task, kept, {*members} - {kept}, chosen, share)


def moved_singles(cast: Cast, benches: Sequence[Bench], rng: np.random.Generator) -> Iterator[Policy]:
    """The only object of a class, if the sources vary its place, starts anywhere in the box around those places."""
    for name in (str(each.type) for each in cast.singles if not cast.agent or each.type != cast.agent.type):
        position = [Term(read(axis, Var(f"?{name}")), 1, 1) for axis in cast.axes(Objects((name,)))]
        starts = [(bench, np.concatenate([each[:1] for each in bench.shown.starts])) for bench in benches]
        seen = np.vstack([bench.read(position, [{}], states)[:, 0] for bench, states in starts])
        for bench, share in _different_maps(cast, benches, name) if np.ptp(seen, axis=0).any() else ():
            task, places = bench.shown.task, _places(cast, bench, name, rng)
            places = places[((places >= seen.min(axis=0)) & (places <= seen.max(axis=0))).all(axis=1)]
            chosen = places[: share * len(bench.shown.starts) // bench.shown.known]
            yield from _solved(cast, task, cast.members(task, name)[0], set(), chosen, share)


def _different_maps(cast: Cast, benches: Sequence[Bench], name: str) -> list[tuple[Bench, int]]:
    """Some benches that differ in more than the objects of a class, each with its share of the states."""
    type, maps = Objects((name,)), {}
    if cast.agent and cast.axes(type) and cast.axes(type) == cast.axes(cast.agent.type):
        maps = {_without(each.shown.task, {*cast.members(each.shown.task, name)}).rows: each for each in benches}
    chosen = list(maps.values())[:_MOST_VARIANTS]
    return [(bench, _STATES // len(chosen)) for bench in chosen]


def _places(cast: Cast, bench: Bench, name: str, rng: np.random.Generator) -> np.ndarray:
    """[place, axis]: where the agent can be, in random order."""
    assert cast.agent
    position = [Term(read(axis, cast.agent.term), 1, 1) for axis in cast.axes(Objects((name,)))]
    return rng.permutation(np.unique(bench.read(position, [{}], bench.shown.sample(5000, rng))[:, 0], axis=0))


def _solved(cast: Cast, task: Task, moved: Value, dropped: set[Value], places: np.ndarray, share: int) -> list[Policy]:
    settings = task.world.settings
    named = {each.value for each in walk(settings.goal, settings.terminal) if isinstance(each, Const)}
    if not len(places) or dropped & {*named, *task.domain.constants}:
        return []
    targets = [read(axis, Const(moved)) for axis in cast.axes(Objects(task.world.objects[str(moved)]))]
    moves = (
        Together(tuple(Update("assign", a, Const(b)) for a, b in zip(targets, place))) for place in places.tolist()
    )
    start = Probabilistic(tuple((Const(Fraction(1, len(places))), each) for each in moves))
    problem = _without(task, dropped)
    problem.settings = replace(problem.settings, start=start)
    # A variant may be too large, or break an assumption of its domain. The sources then have to do.
    with suppress(PodLogicError):
        variant = Task(problem, replace(task.limits, states=min(task.limits.states, _LEEWAY * share)))
        policy = Solution(variant).policy
        variant.limits = task.limits
        return [policy] if len(policy) else []
    return []


def _without(task: Task, names: set[Value]) -> Problem:
    problem, rows = task.problem, [list(row) for row in task.problem.rows]
    for name, _, x, y in placements(problem.rows, task.world.settings.legend):
        if name in names:
            rows[len(rows) - 1 - y][x] = "."
    return replace(
        problem,
        rows=tuple(map("".join, rows)),
        objects={name: types for name, types in problem.objects.items() if name not in names},
        init={place: value for place, value in problem.init.items() if names.isdisjoint((*place[1], value))},
    )
