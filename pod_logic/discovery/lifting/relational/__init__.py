"""Learns first-order rules for domains whose state is held in predicates."""

from collections.abc import Sequence
from itertools import accumulate

from pod_logic.discovery.lifting.relational.clauses import Clause
from pod_logic.discovery.lifting.relational.examples import Example
from pod_logic.discovery.lifting.relational.search import Clauses, Search
from pod_logic.discovery.lifting.relational.vocabulary import Vocabulary
from pod_logic.language.definitions import OptionsText
from pod_logic.policies.policy import Policy

# The search starts on the smallest sources, where a trial is cheap, and then mends its result on the others.
_FIRST_STATES = 30_000
_MOST_STATES = 1_000_000
# For each phase of the search, in about nanoseconds.
_WORK = 2e9


def lift(sources: Sequence[Policy], seed: int) -> OptionsText:
    """One option, `rules`. The sources' tasks are solved again, since the search needs their transitions."""
    ordered = sorted(sources, key=len)
    totals = list(accumulate(map(len, ordered)))
    first, most = (max(sum(total <= limit for total in totals), 1) for limit in (_FIRST_STATES, _MOST_STATES))
    vocabulary = Vocabulary([source.task for source in ordered])
    examples = [Example(source.task, vocabulary) for source in ordered[:most]]
    clauses: Clauses = ()
    remaining: dict[Clause, int] = {}
    for count in sorted({first, most}):
        search = Search(vocabulary, examples[:count], seed)
        clauses = _improve(search, clauses, remaining)
    search.allow(_WORK)
    domain = vocabulary.domain
    rules = tuple(search.shorten(each).rule(domain.actions[each.action].parameters) for each in clauses)
    return OptionsText("rules", domain.name, {"rules": rules}, vocabulary.used([rule.condition for rule in rules]))


def _improve(search: Search, clauses: Clauses, remaining: dict[Clause, int]) -> Clauses:
    search.allow(2 * _WORK)
    start = search.score(clauses)
    best = search.regress(start if start.failure < float("inf") else search.score(()), remaining)
    if best.failure:
        # Clauses from regression say why they work, so those fitted to the sources come only where these fail.
        results = []
        for start in (best, *([] if clauses or not best.clauses else [search.score(())])):
            search.allow(2 * _WORK)
            results.append(search.repair(start))
        best = min(results, key=lambda scored: scored.loss)
    search.allow(_WORK)
    return search.reorder(best).clauses
