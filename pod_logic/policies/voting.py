"""A policy table as an option: the rows that match a state vote on its action."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from pod_logic.engine.program import program_of
from pod_logic.model.facts import Fact
from pod_logic.model.task import Task
from pod_logic.policies import kernels
from pod_logic.policies.columns import reader_of
from pod_logic.policies.matching import Frame, Matcher
from pod_logic.policies.protocol import Batch, BoundOption


class Target:
    """A task's side of a match. Options that colour the task alike share one, and so prepare each batch once."""

    def __init__(self, task: Task, colours: Mapping[str, Hashable], facts: Sequence[Fact]) -> None:
        self._reader = reader_of(task)
        self.frame = Frame(task, self._reader.columns, colours, facts)
        actions = program_of(task).actions
        self._keys = self.frame.action_keys(actions)
        ranks = {name: rank for rank, name in enumerate(task.domain.actions)}
        self._names = np.array([ranks[action.name] for action in actions], dtype=np.int64)

    @staticmethod
    def of(task: Task, colours: Mapping[str, Hashable], facts: Sequence[Fact] = ()) -> "Target":
        key = Target, tuple(colours.items()), tuple(facts)
        if key not in task.cache:
            task.cache[key] = Target(task, colours, facts)
        target: Target = task.cache[key]
        return target

    def prepare(self, batch: Batch) -> tuple[kernels.Scene, np.ndarray, np.ndarray]:
        """The batch's scene, and the hash and the name of each pair's action."""
        if "cells" not in batch.shared:
            batch.shared["cells"] = self._reader.cells(batch.words).astype(np.int64)
        if self not in batch.shared:
            batch.shared[self] = (
                self.frame.scene(batch.shared["cells"]),
                self._keys[batch.actions],
                self._names[batch.actions],
            )
        prepared: tuple[kernels.Scene, np.ndarray, np.ndarray] = batch.shared[self]
        return prepared


class VotingOption(BoundOption):
    """With `proportional`, an action's probability is its share of the votes. Otherwise the majority decides."""

    def __init__(
        self, name: str, matcher: Matcher, target: Target, seed: int, proportional: bool, report: dict[str, Any]
    ) -> None:
        super().__init__(name, target.frame.task)
        self._target = target
        self._match = matcher.into(target.frame, seed)
        self._proportional = proportional
        self._report = report
        spans = target.frame.spans
        self.is_costly = any(high - low > 1 for low, high in (spans.get(colour, (0, 0)) for colour in matcher.related))

    def advise(self, batch: Batch) -> np.ndarray:
        scene, keys, names = self._target.prepare(batch)
        return self._match.vote(scene, batch.starts, keys, names, self._proportional)

    def describe(self) -> dict[str, Any]:
        return super().describe() | self._report
