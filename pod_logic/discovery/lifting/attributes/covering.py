"""Learns a decision list by sequential covering, from the losses of actions rather than from one label for each state."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_MOST_LITERALS = 6
# The beam keeps one rule of each head for each of these aversions to error.
_AVERSIONS = (1.0, 4.0, 16.0)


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
            rows &= table.atoms[:, literal // 2] != literal % 2
        return rows


def cover(tables: Sequence[Table], weights: np.ndarray, tolerance: float, most: int) -> list[Clause]:
    """Add the clause with the highest support / (loss + tolerance) until every example is decided."""
    tables = [table._replace(atoms=table.atoms.astype(np.float32)) for table in tables]
    clauses: list[Clause] = []
    while len(clauses) < most:
        found = [_best_clause(n, table, weights, tolerance) for n, table in enumerate(tables) if len(table.examples)]
        quality, clause = max(found, key=lambda pair: pair[0], default=(0.0, None))
        if clause is None or quality <= 0:
            break
        clauses.append(clause)
        decided = np.zeros(len(weights), dtype=bool)
        decided[tables[clause.table].examples[clause.matches(tables[clause.table])]] = True
        tables = [table.take(~decided[table.examples]) for table in tables]
    return clauses


def _best_clause(number: int, table: Table, weights: np.ndarray, tolerance: float) -> tuple[float, Clause]:
    """A beam search for all heads at once. Whole weights keep the sums exact, so threads cannot change the result."""
    rights, wrongs = _stakes(table, weights)
    heads = np.flatnonzero(rights.any(axis=1))
    beam = [Clause(number, int(head), ()) for head in heads]
    covers, appeals = table.losses.T[heads] >= 0, np.ones(len(heads))
    qualities = rights[heads].sum(axis=1) / (wrongs[heads].sum(axis=1) + tolerance)
    best = max(zip(qualities.tolist(), beam), key=lambda pair: pair[0], default=(0.0, Clause(number, 0, ())))
    appeal = np.repeat(table.appeal, 2)
    for _ in range(_MOST_LITERALS if len(appeal) else 0):
        if not beam:
            break
        heads = np.array([clause.head for clause in beam])
        stakes = np.concatenate([rights[heads] * covers, wrongs[heads] * covers])
        totals, holding = stakes.sum(axis=1, keepdims=True), stakes @ table.atoms
        right, wrong = np.split(np.stack([holding, totals - holding], axis=2).reshape(len(stakes), -1), 2)
        # A literal must rule out some loss.
        support = np.where(wrong < totals[len(beam) :], right * appeals[:, None] * appeal, 0)
        quality = support / (wrong + tolerance)
        parent, literal = map(int, np.unravel_index(quality.argmax(), quality.shape))
        if quality[parent, literal] > best[0]:
            best = float(quality[parent, literal]), _extended(beam[parent], literal)
        hopeful = (wrong > 0) & (support > best[0] * tolerance)
        chosen = _promising(heads, np.where(hopeful, np.sqrt(support), -np.inf), np.sqrt(np.maximum(wrong, 0)))
        parents, literals = np.array(chosen, dtype=np.int64).reshape(-1, 2).T
        beam = [_extended(beam[parent], literal) for parent, literal in chosen]
        covers = covers[parents] & (table.atoms[:, literals // 2].T != (literals % 2)[:, None])
        appeals = appeals[parents] * appeal[literals]
    return best


def _stakes(table: Table, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[head, row]: what a row adds to a clause's support, and to its loss."""
    weight, right = weights[table.examples].astype(np.float32), (table.losses.T == 0).astype(np.float32)
    if len(table.examples) > len(np.unique(table.examples)):
        # An example counts once, however many of its bindings are right.
        shares = np.array([np.bincount(table.examples, each)[table.examples] for each in right])
        right = (np.ceil(8 * right / np.maximum(shares, 1)) / 8).astype(np.float32)
    return right * weight, np.maximum(table.losses.T, 0).astype(np.float32) * weight


def _promising(heads: np.ndarray, support: np.ndarray, loss: np.ndarray) -> list[tuple[int, int]]:
    """The (parent, literal) pairs that go on to the next round."""
    chosen = []
    for head in np.unique(heads):
        parents = np.flatnonzero(heads == head)
        own, lost = support[parents], loss[parents]
        for aversion in _AVERSIONS:
            parent, literal = np.unravel_index((own - aversion**0.5 * lost).argmax(), own.shape)
            if own[parent, literal] > 0:
                chosen.append((int(parents[parent]), int(literal)))
                own[parent, literal] = -np.inf
    return chosen


def _extended(clause: Clause, literal: int) -> Clause:
    return clause._replace(literals=(*clause.literals, literal))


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
            shorter = clause._replace(literals=tuple(each for each in clause.literals if each != literal))
            if weights @ self._before(shorter, later) <= weights @ self._before(clause, later):
                clause = shorter
        return clause
