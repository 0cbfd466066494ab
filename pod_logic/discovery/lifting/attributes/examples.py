"""The weighted states that a list of rules is learned from."""

import warnings
from collections.abc import Sequence

import numpy as np

from pod_logic.discovery.lifting.attributes.covering import Clause, Table
from pod_logic.discovery.lifting.attributes.frames import Bench, Frame, Rows, joined, no_rows
from pod_logic.discovery.lifting.attributes.terms import Atoms
from pod_logic.language.definitions import Rule
from pod_logic.language.syntax import Expr

# Losses are graded in whole numbers. A typical mistake has this grade, and a ruinous one no more than the worst.
TYPICAL, _WORST = 4, 32


def graded(losses: np.ndarray) -> np.ndarray:
    """[state, action]. The scale is each state's own, since discounting shrinks all losses far from a reward."""
    mistakes = np.where((losses > 0) & np.isfinite(losses), losses, np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        typical = np.nan_to_num(np.fmin(np.nanmedian(mistakes, axis=1, keepdims=True), np.nanmedian(mistakes)), nan=1)
    return np.where(np.isinf(losses), TYPICAL, np.minimum(np.round(TYPICAL * losses / typical), _WORST))


def table_of(frame: Frame, rows: Rows) -> tuple[Table, list[Expr]]:
    """The rows as a table of atoms, and the text of each literal."""
    usable = np.flatnonzero(~rows.faulty)
    atoms = Atoms.of([frame.terms[n] for n in usable], rows.values[usable])
    losses = np.nan_to_num(rows.losses, nan=-1).astype(np.int8)
    return Table(rows.states, atoms.truth, losses, atoms.appeal), atoms.literals


class Examples:
    def __init__(self, benches: Sequence[Bench], frames: Sequence[Frame]) -> None:
        self._benches, self._frames = benches, frames
        # For each bench, the number of each known state's example, or -1.
        self._numbers = [np.full(bench.shown.known, -1) for bench in benches]
        self._rows = [[no_rows(frame)] for frame in frames]
        self._literals: list[list[Expr]] = []
        self.weights = np.zeros(0, dtype=np.int64)

    def add(self, bench: int, states: np.ndarray, weight: int = 1, most: int = 8) -> None:
        """Each mention of a state, up to `most`, adds to its weight."""
        own, numbers = self._benches[bench], self._numbers[bench]
        states, mentions = np.unique(states[states < len(numbers)], return_counts=True)
        if len(fresh := states[numbers[states] < 0]):
            first, losses = len(self.weights), graded(own.shown.losses(fresh))
            numbers[fresh] = first + np.arange(len(fresh))
            self.weights = np.append(self.weights, np.zeros(len(fresh), dtype=np.int64))
            for frame, parts in zip(self._frames, self._rows):
                rows = own.rows(frame, fresh, losses)
                parts.append(rows._replace(states=rows.states + first))
        self.weights[numbers[states]] += weight * np.minimum(mentions, most)

    def tables(self) -> list[Table]:
        made = [table_of(frame, joined(parts)) for frame, parts in zip(self._frames, self._rows)]
        self._literals = [literals for _, literals in made]
        return [table for table, _ in made]

    def rules(self, clauses: Sequence[Clause]) -> list[Rule]:
        """Clauses over the latest tables, as rules."""
        frames, literals = self._frames, self._literals
        return [frames[n].rule(frames[n].heads[head], [literals[n][k] for k in tests]) for n, head, tests in clauses]
