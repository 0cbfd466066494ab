"""Learns first-order rules for domains whose state is held in predicates."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, cycle, islice
from math import inf
from random import Random

from pod_logic.discovery.lifting.relational.chains import Chains
from pod_logic.discovery.lifting.relational.examples import Example
from pod_logic.discovery.lifting.relational.search import Clauses, Search
from pod_logic.discovery.lifting.relational.variants import redrawn, shrunk, singles
from pod_logic.discovery.lifting.relational.vocabulary import Vocabulary
from pod_logic.language.definitions import OptionsText
from pod_logic.policies.policy import Policy
from pod_logic.policies.solution import Solution

# The search starts on the smallest problems, where a trial is cheap, and then mends its result on the others.
_SMALL = 30_000
_MOST_STATES = 1_000_000
_MOST_VARIED = 3
# Each variant is grounded afresh, so no more are made once they have this many actions together.
_MOST_ACTIONS = 10_000
_MOST_REDRAWN = 8
# The unit of the search's budgets, in about nanoseconds.
_WORK = 1e9


def lift(sources: Sequence[Policy], seed: int) -> OptionsText:
    """One option, `rules`. The sources' tasks are solved again, since the search needs their transitions."""
    rng, ordered = Random(seed), sorted(sources, key=len)
    vocabulary = Vocabulary([source.task for source in ordered])

    def examples(solutions: Iterable[Solution]) -> list[Example]:
        return [Example(solution, vocabulary) for solution in solutions]

    count = _count_within(map(len, ordered), _SMALL)
    # A larger source may hold situations that the small ones lack, so smaller problems stand in for it.
    reduced = _smallest(each for source in ordered[count:][:_MOST_VARIED] for each in shrunk(source.task, rng, _SMALL))
    usable = max(_count_within(map(len, ordered), _MOST_STATES), not reduced)
    solved = examples(Solution(source.task) for source in ordered[:usable])
    count = max(count, not reduced)
    problems = solved[:count] + examples(reduced)
    chains = Chains(vocabulary, frozenset().union(*(each.fragile for each in (*problems, *solved))))
    search = Search(vocabulary, problems, chains, rng)
    clauses = _improve(search, (), 2 * _WORK, may_restart=True)

    if not search.score(clauses).failure:
        drawn = _smallest(redrawn(source, rng, _SMALL) for source in islice(cycle(ordered[:count]), _MOST_REDRAWN))
        drawn += _smallest(each for source in ordered[-_MOST_VARIED:] for each in singles(source, rng, _SMALL))
        varied = Search(vocabulary, problems + examples(drawn), chains, rng)
        mended = _improve(varied, clauses, _WORK, may_restart=True)
        if not search.score(mended).failure:
            search, clauses = varied, mended
    if solved[count:]:
        large = Search(vocabulary, [*search.examples, *solved[count:]], chains, rng)
        if large.score(clauses).failure:
            search, clauses = large, _improve(large, clauses, _WORK, may_restart=False)

    domain = vocabulary.domain
    rules = tuple(search.shorten(each).rule(domain.actions[each.action].parameters) for each in clauses)
    return OptionsText("rules", domain.name, {"rules": rules}, vocabulary.used([rule.condition for rule in rules]))


def _smallest(solutions: Iterable[Solution | None]) -> list[Solution]:
    found, actions = [], 0
    for solution in filter(None, solutions):
        found.append(solution)
        if (actions := actions + len(solution.graph.space.program.actions)) > _MOST_ACTIONS:
            break
    found.sort(key=lambda solution: solution.states)
    return found[: _count_within((each.states for each in found), _SMALL)]


def _count_within(sizes: Iterable[int], limit: int) -> int:
    return sum(total <= limit for total in accumulate(sizes))


def _improve(search: Search, clauses: Clauses, work: float, may_restart: bool) -> Clauses:
    search.allow(2 * work)
    empty, start = search.score(()), search.score(clauses)
    best = search.regress(start if start.failure < inf else empty)
    if best.failure:
        # Clauses from regression say why they work, so those fitted to the sources come only where these fail.
        results = []
        for start in (best, empty) if may_restart and best.clauses else (best,):
            search.allow(2 * work)
            results.append(search.repair(start))
        best = min(results, key=lambda scored: scored.loss)
    search.allow(work)
    return search.reorder(best).clauses
