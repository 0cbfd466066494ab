"""Variants of the sources in which one object of a class is left, and may start wherever the agent can go.

Sources show a few places for an object. Rules that were fitted to those alone would loop at some of the others.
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
from pod_logic.language.syntax import Const, Effect, Probabilistic, Together, Update, walk
from pod_logic.language.types import Objects
from pod_logic.model.task import Task
from pod_logic.policies.policy import Policy
from pod_logic.policies.solution import Solution

# For all the variants together.
_PAIRS_OF_PLACES, _MOST_STATES = 40_000, 400_000
_MOST_VARIANTS = 8


def practice(cast: Cast, benches: Sequence[Bench], name: str, rng: np.random.Generator) -> Iterator[Policy]:
    """The optimal policy of a variant for each different map."""
    if not cast.agent or not (axes := cast.axes(Objects((name,)), cast.agent.type)):
        return
    maps: dict[tuple[str, ...], Bench] = {}
    for bench in benches:
        task = bench.shown.task
        maps.setdefault(_without(task, set(cast.members(task, name))).rows, bench)
    chosen = list(maps.values())[:_MOST_VARIANTS]
    for bench in chosen:
        task, position = bench.shown.task, [Term(read(axis, cast.agent.term), 1, 1) for axis in axes]
        places = np.unique(bench.read(position, [{}], bench.shown.sample(5000, rng))[:, 0], axis=0)
        places = rng.permutation(places)[: 1 + _PAIRS_OF_PLACES // (len(chosen) * len(places))]
        members, settings = cast.members(task, name), task.world.settings
        named = {each.value for each in walk(settings.goal, settings.terminal) if isinstance(each, Const)}
        if members and named.isdisjoint(members) and task.domain.constants.keys().isdisjoint(members):
            problem = _without(task, set(members[1:]))
            start = _placing(Const(members[0]), axes, places.tolist())
            problem = replace(problem, settings=replace(problem.settings, start=start))
            # A variant may be too large, or break an assumption of its domain. The sources then have to do.
            with suppress(PodLogicError):
                limits = replace(task.limits, states=min(task.limits.states, _MOST_STATES // len(chosen)))
                if len(policy := Solution(Task(problem, limits)).policy):
                    policy.task.limits = task.limits
                    yield policy


def _placing(owner: Const, axes: Sequence[str], places: Sequence[Sequence[int]]) -> Effect:
    share = Const(Fraction(1, len(places)))
    moves = ([Update("assign", read(axis, owner), Const(at)) for axis, at in zip(axes, place)] for place in places)
    return Probabilistic(tuple((share, Together(tuple(each))) for each in moves))


def _without(task: Task, names: set[object]) -> Problem:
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
