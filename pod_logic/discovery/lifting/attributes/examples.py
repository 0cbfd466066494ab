"""The weighted states that a list of rules is learned from."""

import warnings
from collections.abc import Sequence

import numpy as np

from pod_logic.discovery.lifting.attributes.covering import Clause, Table
from pod_logic.discovery.lifting.attributes.frames import Bench, Frame, Rows, joined, no_rows
from pod_logic.discovery.lifting.attributes.terms import Atoms
from pod_logic.language.definitions import Rule
from pod_logic.language.syntax import TRUE, Expr

# Losses are graded in whole numbers. A typical mistake has this grade, and a ruinous one no more than the worst.
TYPICAL, _WORST = 4, 32
# The share of an action's good uses that may be put down to ties or to noise.
_STRAYS = 0.005


def graded(losses: np.ndarray) -> np.ndarray:
    """[state, action]. The scale is each state's own, since discounting shrinks all losses far from a reward."""
    mistakes = np.where((losses > 0) & np.isfinite(losses), losses, np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        typical = np.nan_to_num(np.fmin(np.nanmedian(mistakes, axis=1, keepdims=True), np.nanmedian(mistakes)), nan=1)
    return np.where(np.isinf(losses), TYPICAL, np.minimum(np.round(TYPICAL * losses / typical), _WORST))


class Tabulation:
    """The rows of a frame as a table of atoms."""

    def __init__(self, frame: Frame, rows: Rows) -> None:
        usable = np.flatnonzero(~rows.faulty)
        atoms = Atoms.of([frame.terms[n] for n in usable], rows.values[usable])
        losses = np.nan_to_num(rows.losses, nan=-1).astype(np.int8)
        self._frame, self.literals = frame, atoms.literals
        # Where an action is right only when it has an effect, its rules say so, and never waste a step elsewhere.
        self._required: list[Expr] = []
        for head, own in enumerate(losses.T[: len(frame.heads)]):
            is_idle = rows.values[head] == 0
            is_required = not rows.faulty[head] and (own[is_idle] == 0).sum() <= _STRAYS * (own == 0).sum()
            self._required.append(frame.terms[head].expr if is_required else TRUE)
            own[is_idle & is_required] = -1
        self.table = Table(rows.states, atoms.truth, losses, atoms.appeal)

    def rule(self, clause: Clause) -> Rule:
        tests = [self._required[clause.head], *(self.literals[each] for each in clause.literals)]
        return self._frame.rule(self._frame.heads[clause.head], tests)


class Examples:
    def __init__(self, benches: Sequence[Bench], frames: Sequence[Frame]) -> None:
        self.benches, self._frames = benches, frames
        # For each bench, the number of each known state's example, or -1.
        self._numbers = [np.full(bench.shown.known, -1) for bench in benches]
        self._rows = [[no_rows(frame)] for frame in frames]
        self._latest: list[Tabulation] = []
        self.weights = np.zeros(0, dtype=np.int64)

    def add(self, bench: int, states: np.ndarray, weight: int = 1, most: int = 8) -> None:
        """Each mention of a state, up to `most`, adds to its weight."""
        own, numbers = self.benches[bench], self._numbers[bench]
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
        self._latest = [Tabulation(frame, joined(parts)) for frame, parts in zip(self._frames, self._rows)]
        return [each.table for each in self._latest]

    def rules(self, clauses: Sequence[Clause]) -> list[Rule]:
        """Clauses over the latest tables, as rules."""
        return [self._latest[clause.table].rule(clause) for clause in clauses]
