"""The option protocol: given a state, a distribution over its available actions, or nothing."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from pod_logic.engine.space import StateSpace
from pod_logic.model.state import Action, State
from pod_logic.model.task import Task
from pod_logic.policies.policy import starts_of
from pod_logic.solving.graph import ranges


class Batch:
    """Expanded states of one space. State n has the pairs from `starts[n]` to `starts[n + 1]`."""

    def __init__(self, space: StateSpace, states: np.ndarray) -> None:
        store = space.store
        self.space = space
        self.states = states
        self.words = store.words[states]
        counts = store.pair_count[states]
        self.starts = starts_of(counts)
        self.pairs = ranges(store.first_pair[states], counts)
        # For each pair, an index into `space.program.actions`.
        self.actions = store.actions[self.pairs]
        # What one option prepares, the next can reuse.
        self.shared: dict[object, Any] = {}


class BoundOption(ABC):
    """An option, ready to act in one task."""

    # Whether advice costs so much for each state that a learner should not ask far ahead.
    is_costly = False

    def __init__(self, name: str, task: Task) -> None:
        self.name = name
        self.task = task

    @abstractmethod
    def advise(self, batch: Batch) -> np.ndarray:
        """The probability of each pair of the batch. A state's add up to 1, or to 0 where the option is undefined."""

    def distribution(self, state: State) -> dict[Action, float]:
        """The same for one state, in its own object names. Empty where the option is undefined."""
        space = self._space
        numbers = space.numbers([state])
        space.expand(numbers)
        batch = Batch(space, numbers)
        advice = zip(batch.actions.tolist(), self.advise(batch).tolist())
        return {space.program.actions[action]: share for action, share in advice if share > 0}

    @cached_property
    def _space(self) -> StateSpace:
        return StateSpace(self.task, merge=False)

    def describe(self) -> dict[str, Any]:
        """What a report shows of how the option was fitted to the task."""
        return {"name": self.name}


class Option(ABC):
    """An option that is not yet tied to a task."""

    name: str

    @abstractmethod
    def bind(self, task: Task) -> BoundOption: ...
