"""What regression knows of its clauses: how far each is from its goal literal, and which clauses take over."""

from collections.abc import Hashable, Sequence
from functools import cache, partial
from itertools import permutations
from math import inf, sqrt

from pod_logic.discovery.lifting.relational.clauses import Clause
from pod_logic.discovery.lifting.relational.examples import Example
from pod_logic.discovery.lifting.relational.regression import Regression
from pod_logic.discovery.lifting.relational.vocabulary import Vocabulary

# More steps than any regressed plan has.
_DEFERRAL = 10_000
_WORK_PER_LITERAL = 10_000


class Chains:
    def __init__(self, vocabulary: Vocabulary, deferred: frozenset[Hashable]) -> None:
        """Goal literals of the `deferred` kinds are left to the end."""
        self._vocabulary = vocabulary
        self._deferred = deferred
        self._subsumes = cache(partial(Clause.subsumes, is_within=vocabulary.is_within))
        self._remaining: dict[Clause, int] = {}
        self._successors: dict[Clause, list[Clause]] = {}

    def regress(self, example: Example, state: int) -> list[Clause]:
        """The clauses that lead from a state to one more goal literal, last step first."""
        if not (progress := example.progress(state, self._deferred)):
            return []
        delay = _DEFERRAL * (progress[1].kind in self._deferred)
        chain: dict[Clause, int] = {}
        for regressed, steps in Regression(self._vocabulary, example).clauses(*progress):
            example.facts.work += _WORK_PER_LITERAL * len(regressed.literals) ** 2
            clause = regressed.core(self._vocabulary.is_within)
            if not _is_unrolled(clause) and clause not in chain:
                if steps + delay < self._remaining.get(clause, inf):
                    self._remaining[clause] = steps + delay
                    self._successors[clause] = [each for each, own in chain.items() if own < steps]
                chain[clause] = steps
        return list(chain)

    def position(self, clause: Clause, clauses: Sequence[Clause]) -> int:
        """Its place in a list where those with fewer steps remaining go first."""
        later = (n for n, other in enumerate(clauses) if self._remaining.get(other, inf) > self._remaining[clause])
        return next(later, len(clauses))

    def detours(self, clauses: Sequence[Clause]) -> float:
        """A measure of the moves that go before clauses nearer their goal. With more errands, those tend to loop."""
        steps = [(clause.action, self._remaining[clause]) for clause in clauses if clause in self._remaining]
        moves = ((n, own) for n, (action, own) in enumerate(steps) if action in self._vocabulary.moves)
        return sum(sqrt(sum(later < own for _, later in steps[n:])) for n, own in moves)

    def is_relied_on(self, clause: Clause, others: Sequence[Clause]) -> bool:
        """Whether it alone takes over from one of the others. In the sources, a third may do so by coincidence."""
        needed = dict.fromkeys(successor for other in others for successor in self._successors.get(other, ()))
        covered = (successor for successor in needed if self._subsumes(clause, successor))
        return any(not any(self._subsumes(other, successor) for other in others) for successor in covered)


def _is_unrolled(clause: Clause) -> bool:
    """Whether it spells out a chain of one relation. A larger problem would need a longer one."""
    links = [each for each in clause.literals if each.positive and len(each.terms) == 2 and not each.feature.is_static]
    return any(a.feature is b.feature and a.terms[1] == b.terms[0] for a, b in permutations(links, 2))
