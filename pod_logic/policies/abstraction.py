"""Abstraction: a projection onto some objects, then a group-by that settles each abstract state's action."""

from collections.abc import Collection

import numpy as np

from pod_logic.errors import unknown_name
from pod_logic.policies import kernels
from pod_logic.policies.hashing import label_hash
from pod_logic.policies.policy import Policy, QValues


class Abstraction:
    def __init__(self, source: Policy, objects: Collection[str]) -> None:
        kept = set(objects)
        for name in kept.difference(source.objects):
            raise unknown_name("object", name, source.objects)
        self.source = source
        self.objects = tuple(name for name in source.objects if name in kept)
        self._columns = [n for n, column in enumerate(source.columns) if kept.issuperset(column.objects)]
        keys = np.zeros(len(source), dtype=np.int64)
        for column in self._columns:
            keys += source.cells[:, column] * np.int64(label_hash(str(column)) | 1)
        rows = np.argsort(keys)
        is_first = np.append(True, np.diff(keys[rows]) != 0)[: len(rows)]
        groups = np.append(np.flatnonzero(is_first), len(rows))
        self._members = np.minimum.reduceat(rows, groups[:-1]) if len(rows) else rows
        self._group_of = np.empty(len(rows), dtype=np.int64)
        self._group_of[rows] = np.cumsum(is_first) - 1

        # Without Q-values every row rates its own action alone, and equally, which leaves a majority vote.
        q = source.q or QValues(np.arange(len(source) + 1), source.choices, np.zeros(len(source)))
        usable = np.array([all(name in kept for _, name in each) for each in source.action_objects], dtype=bool)
        self._winners = np.empty(len(groups) - 1, dtype=np.int32)
        self._q = QValues(np.zeros(len(groups), dtype=np.int64), np.empty_like(q.actions), np.empty_like(q.values))
        scratch = np.zeros((len(usable), 3)), np.zeros(len(usable) + 1, dtype=np.int32)
        kernels.consensus(rows, groups, source.choices, *q, usable, *scratch, self._winners, *self._q)
        # Whether abstracting and grounding again gives each source row its own action.
        self.reproduced: np.ndarray = self._winners[self._group_of] == source.choices

    @property
    def score(self) -> float:
        """Equation 3: the share of the source's rows that are reproduced."""
        return float(self.reproduced.mean()) if len(self.source) else 0.0

    def _kept_groups(self) -> np.ndarray:
        groups = np.flatnonzero(self._winners >= 0)
        return groups[np.argsort(self._members[groups])]

    def policy(self) -> Policy:
        source, groups = self.source, self._kept_groups()
        columns = tuple(source.columns[n] for n in self._columns)
        cells = source.cells[np.ix_(self._members[groups], np.array(self._columns, dtype=np.int64))]
        q = self._q.take(groups) if source.q else None
        return Policy(source.task, self.objects, columns, cells, source.actions, self._winners[groups], q)

    def images(self) -> np.ndarray:
        """For each source row, its row in `policy()` if it is reproduced, or else -1."""
        groups = self._kept_groups()
        rows = np.full(len(self._winners), -1)
        rows[groups] = np.arange(len(groups))
        return np.where(self.reproduced, rows[self._group_of], -1)
