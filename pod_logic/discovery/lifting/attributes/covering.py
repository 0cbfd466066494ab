"""Learns a decision list by sequential covering, from the losses of actions and not from one label for a state."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.lifting.attributes.kernels import tally

_MOST_LITERALS = 6
# The beam keeps one rule of each head for each of these aversions to error.
_AVERSIONS = (0.3, 0.6, 1.2, 3.0)


class Table(NamedTuple):
    """A row for each example and binding. Literal 2n is atom n, and literal 2n + 1 its opposite."""

    examples: np.ndarray  # [row]
    atoms: np.ndarray  # [row, atom]
    losses: np.ndarray  # [row, head]: a whole number, or -1 where the head's action is not available
    appeal: np.ndarray  # [atom]: up to 1. A rule's support is multiplied by that of each literal

    def take(self, rows: np.ndarray) -> "Table":
        return Table(self.examples[rows], self.atoms[rows], self.losses[rows], self.appeal)


class Clause(NamedTuple):
    table: int
    head: int
    literals: tuple[int, ...]

    def matches(self, table: Table) -> np.ndarray:
        rows = table.losses[:, self.head] >= 0
        for literal in self.literals:
            rows &= table.atoms[:, literal // 2] != bool(literal % 2)
        return rows

    def with_literal(self, literal: int) -> "Clause":
        return self._replace(literals=(*self.literals, literal))

    def without(self, literal: int) -> "Clause":
        return self._replace(literals=tuple(each for each in self.literals if each != literal))


def cover(tables: Sequence[Table], weights: np.ndarray, tolerance: float, most: int) -> list[Clause]:
    """Add the clause with the highest support / (loss + tolerance) until every example is decided."""
    # The last atom always holds, so that its tally is the total.
    tables = [table._replace(atoms=np.pad(table.atoms, ((0, 0), (0, 1)), constant_values=True)) for table in tables]
    clauses: list[Clause] = []
    while len(clauses) < most:
        searches = (_Search(n, each, weights, tolerance).run() for n, each in enumerate(tables) if len(each.examples))
        found = max(searches, key=lambda search: search.quality, default=None)
        if found is None or not found.quality:
            break
        clauses.append(clause := found.best)
        decided = np.zeros(len(weights), dtype=bool)
        decided[tables[clause.table].examples[clause.matches(tables[clause.table])]] = True
        tables = [table.take(~decided[table.examples]) for table in tables]
    return clauses


class _Search:
    """Looks for the best clause over one table."""

    def __init__(self, number: int, table: Table, weights: np.ndarray, tolerance: float) -> None:
        self._number, self._table, self._tolerance = number, table, tolerance
        self._stakes = _stakes(table, weights)
        self._appeal = np.repeat(table.appeal, 2)
        self.quality, self.best = 0.0, Clause(number, 0, ())

    def run(self) -> "_Search":
        """A beam search for all heads at once. Then the best clause's literals are exchanged while that helps."""
        beam = [Clause(self._number, int(head), ()) for head in np.flatnonzero((self._stakes > 0).any(axis=1))]
        for _ in range(_MOST_LITERALS):
            if beam:
                beam = _promising(beam, *self._extend(beam))
        last = None
        while self.best.literals and self.best != last:
            last = self.best
            self._extend([last.without(literal) for literal in last.literals])
        return self

    def _extend(self, clauses: Sequence[Clause]) -> tuple[np.ndarray, np.ndarray]:
        """[clause, literal]: the support and the loss with each further literal. Support is 0 where it is hopeless."""
        table, heads = self._table, np.array([clause.head for clause in clauses])
        sums = np.zeros((len(clauses), 2, table.atoms.shape[1]), dtype=np.float32)
        covers = np.array([clause.matches(table) for clause in clauses])
        tally(table.atoms.view(np.uint8), covers, heads, self._stakes, sums)
        holding, totals = sums[:, :, :-1], sums[:, :, -1:]
        right, loss = np.stack([holding, totals - holding], axis=3).reshape(len(clauses), 2, -1).swapaxes(0, 1)
        appeals = np.array([[self._appeal[sorted(clause.literals)].prod()] for clause in clauses])
        # A literal must rule out some loss.
        support = np.where(loss < totals[:, 1], right * appeals * self._appeal, 0)
        # The last column is for each clause as it is.
        qualities = np.hstack([support, totals[:, 0] * appeals]) / (np.hstack([loss, totals[:, 1]]) + self._tolerance)
        parent, literal = map(int, np.unravel_index(qualities.argmax(), qualities.shape))
        if qualities[parent, literal] > self.quality * (1 + 1e-6):
            self.quality = float(qualities[parent, literal])
            self.best = clauses[parent] if literal == len(self._appeal) else clauses[parent].with_literal(literal)
        return np.where((loss > 0) & (support > self.quality * self._tolerance), support, 0), loss


def _stakes(table: Table, weights: np.ndarray) -> np.ndarray:
    """[head, row]: what a row adds to a clause's support, or minus what it adds to its loss. All sum exactly."""
    weight, right = weights[table.examples].astype(np.float32), (table.losses.T == 0).astype(np.float32)
    if np.bincount(table.examples).max() > 1:
        # An example counts once, however many of its bindings are right.
        shares = np.array([np.bincount(table.examples, each)[table.examples] for each in right])
        right = (np.ceil(8 * right / np.maximum(shares, 1)) / 8).astype(np.float32)
    return np.ascontiguousarray((right - np.maximum(table.losses.T, 0)) * weight, dtype=np.float32)


def _promising(beam: Sequence[Clause], support: np.ndarray, loss: np.ndarray) -> list[Clause]:
    """The extensions that go on to the next round."""
    chosen, heads = [], np.array([clause.head for clause in beam])
    for head in np.unique(heads) if support.any() else ():
        parents = np.flatnonzero(heads == head)
        gains, costs = np.where(support[parents] > 0, np.sqrt(support[parents]), -np.inf), np.sqrt(loss[parents])
        for aversion in _AVERSIONS:
            parent, literal = np.unravel_index((gains - aversion * costs).argmax(), gains.shape)
            if gains[parent, literal] > 0:
                chosen.append(beam[int(parents[parent])].with_literal(int(literal)))
                gains[parent, literal] = -np.inf
    return chosen


class Judge:
    """The loss of whole decision lists on the examples."""

    def __init__(self, tables: Sequence[Table], weights: np.ndarray, undecided: int) -> None:
        self._tables = [table._replace(atoms=np.asfortranarray(table.atoms)) for table in tables]
        self._weights = weights
        self._undecided = undecided
        self._verdicts: dict[Clause, np.ndarray] = {}

    def _verdict(self, clause: Clause) -> np.ndarray:
        """Each example's loss under the clause's worst binding, or -1 if it has none."""
        if clause not in self._verdicts:
            table = self._tables[clause.table]
            rows = clause.matches(table)
            self._verdicts[clause] = verdict = np.full(len(self._weights), -1, dtype=np.int8)
            np.maximum.at(verdict, table.examples[rows], table.losses[rows, clause.head])
        return self._verdicts[clause]

    def losses(self, clauses: Sequence[Clause]) -> np.ndarray:
        losses = np.full(len(self._weights), self._undecided, dtype=np.int8)
        for clause in reversed(clauses):
            losses = np.where(self._verdict(clause) >= 0, self._verdict(clause), losses)
        return losses

    def pruned(self, clauses: Sequence[Clause], price: float) -> list[Clause]:
        """Without each clause that saves no more than `price`, and each literal that saves nothing."""
        kept = list(clauses)
        for _ in range(2):
            earlier = [np.zeros(len(self._weights), dtype=bool)]
            for clause in kept:
                earlier.append(earlier[-1] | (self._verdict(clause) >= 0))
            later = self.losses([])
            for index in reversed(range(len(kept))):
                weights = np.where(earlier[index], 0, self._weights)
                clause = self._shortest(kept[index], later, weights)
                if weights @ later - weights @ self._before(clause, later) <= price:
                    del kept[index]
                else:
                    kept[index], later = clause, self._before(clause, later)
        return kept

    def _before(self, clause: Clause, later: np.ndarray) -> np.ndarray:
        return np.where(self._verdict(clause) >= 0, self._verdict(clause), later)

    def _shortest(self, clause: Clause, later: np.ndarray, weights: np.ndarray) -> Clause:
        appeal = self._tables[clause.table].appeal
        for literal in sorted(clause.literals, key=lambda each: appeal[each // 2]):
            shorter = clause.without(literal)
            if weights @ self._before(shorter, later) <= weights @ self._before(clause, later):
                clause = shorter
        return clause
