"""The part of a state space that episodes have reached, as tables that a step can index."""

import numpy as np

from pod_logic.engine.kernels.store import DEAD_END, GOAL
from pod_logic.engine.space import StateSpace, grown
from pod_logic.errors import LimitError, PodLogicError
from pod_logic.model.state import State
from pod_logic.model.task import Task
from pod_logic.policies.columns import UNDEFINED, reader_of
from pod_logic.policies.protocol import Batch

# Past this, the states met so far are forgotten.
_MOST_BYTES = 256 * 2**20
# States expanded at the start, which is all of a small task, and then beside each state that a step needs.
_SURVEY, _AHEAD = 4096, 64


class Simulator:
    """Each expanded state has a row. `space` and the tables are replaced whenever `visit` is called."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.space = StateSpace(task, merge=False)
        self.actions = self.space.program.actions
        if not self.actions:
            raise PodLogicError(f"no action is ever available in {task.name}")
        self.reader = reader_of(task)
        fields = self.space.program.layout.fields
        values = (fields[column.place].values for column in self.reader.columns)
        ranges = [
            range(2) if column.referent else each if isinstance(each, range) else range(len(each))
            for column, each in zip(self.reader.columns, values)
        ]
        bounds = np.array([(each[0], each[-1]) for each in ranges], dtype=np.int64).reshape(-1, 2)
        self.low, self.high = bounds.T.astype(np.int32 if np.abs(bounds).max(initial=0) < 2**31 else np.int64)

        try:
            listed = task.initial_states()
        except LimitError:
            listed = []  # Too many to list, so the interpreter draws each one.
        self._start_words = self.space.program.layout.pack(state for _, state in listed)
        self._start_bounds = np.cumsum([probability for probability, _ in listed])[:-1]
        self._most_bytes = min(_MOST_BYTES, task.limits.memory_mb << 18)
        self._row_bytes = 5 * len(self.actions) + self.low.nbytes + 1
        self._forget()
        if listed:
            self._expand(self._starts[:_SURVEY], _SURVEY)

    def _forget(self) -> None:
        self.space = StateSpace(self.task, merge=False)
        self._starts = self.space.numbers_of(self._start_words)
        self._used = 0
        self.rows = np.full(len(self.space.store.words), -1, dtype=np.int32)  # [state]
        self.pairs = np.empty((0, len(self.actions)), dtype=np.int32)  # [row, action]: -1 where unavailable
        self.masks = np.empty((0, len(self.actions)), dtype=np.int8)
        self.observations = np.empty((0, len(self.low)), dtype=self.low.dtype)
        self.goals = np.empty(0, dtype=bool)
        self.ends = np.empty(0, dtype=bool)

    def draw_starts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The numbers of some initial states, which may need a `visit`."""
        if len(self._starts):
            return self._starts[self._start_bounds.searchsorted(rng.random(count), side="right")]
        return self.number_all([self.task.sample_initial(rng) for _ in range(count)])

    def number_all(self, states: list[State]) -> np.ndarray:
        numbers = self.space.numbers(states)
        self._cover_states()
        return numbers

    def visit(self, states: np.ndarray) -> np.ndarray:
        """Give these states rows. Return their numbers, which change if the other states had to be forgotten."""
        size = sum(array.nbytes for array in self.space.store) + len(self.pairs) * self._row_bytes
        if size > self._most_bytes or len(self.space) > self.task.limits.states // 2:
            words = self.space.store.words[states]
            self._forget()
            states = self.space.numbers_of(words)
        self._expand(states, _AHEAD)
        return states

    def _expand(self, states: np.ndarray, ahead: int) -> None:
        # Looking ahead must stay well inside the limits, even if every action leads somewhere new.
        room = min(self._most_bytes // 8 // self._row_bytes, self.task.limits.states // 8 // len(self.actions))
        batch = Batch(self.space, self.space.expand(states, min(ahead, room)))
        first, self._used = self._used, self._used + len(batch.states)
        if self._used > len(self.pairs):
            for name in ("pairs", "masks", "observations", "goals", "ends"):
                setattr(self, name, grown(getattr(self, name), max(self._used, 2 * first), first))
        self._cover_states()
        new, rows = slice(first, self._used), np.arange(first, self._used)
        self.rows[batch.states] = rows
        self.pairs[new] = -1
        self.pairs[rows.repeat(np.diff(batch.starts)), batch.actions] = batch.pairs
        self.masks[new] = self.pairs[new] >= 0
        cells = self.reader.cells(batch.words)
        self.observations[new] = np.where(cells == UNDEFINED, self.low, cells)
        status = self.space.store.status[batch.states]
        self.goals[new] = status == GOAL
        self.ends[new] = (status == GOAL) | (status == DEAD_END)

    def _cover_states(self) -> None:
        if (missing := len(self.space.store.words) - len(self.rows)) > 0:
            self.rows = np.pad(self.rows, (0, missing), constant_values=-1)
