"""A task's state space, explored as far as it is asked to be."""

from collections.abc import Iterable
from functools import cached_property
from math import prod

import numpy as np

from pod_logic.engine.circuit import TOO_LARGE
from pod_logic.engine.kernels import successors as step
from pod_logic.engine.kernels.machine import LANES, Machine
from pod_logic.engine.kernels.store import (
    ENQUEUED,
    EXPANDED,
    GOALS,
    NEW,
    OUTCOMES,
    PAIRS,
    QUEUED,
    STATES,
    Store,
    intern,
    rehash,
)
from pod_logic.engine.program import program_of
from pod_logic.errors import LimitError, PodLogicError
from pod_logic.language.types import Value
from pod_logic.model.state import Action, State
from pod_logic.model.task import Task
from pod_logic.progress import track

_FIRST_SIZE = 4096
_RESERVE_BYTES = 2**27
_MOST_ENTRIES = 2**31 - 1
# A drawn problem is searched this far for a goal. A larger one is taken to be solvable.
_SOLVABILITY_STATES = 200_000

_STATE_ARRAYS = ("words", "status", "order", "first_pair", "pair_count")
_OUTCOME_ARRAYS = ("successors", "probabilities", "bonuses", "first_outcome")


def grown(array: np.ndarray, size: int, used: int) -> np.ndarray:
    """A longer array that starts with the `used` rows.

    It is a view of a larger reserve, which takes no memory until it is written and spares the next few copies.
    """
    reserve = array.base
    if not isinstance(reserve, np.ndarray) or len(reserve) < size:
        row_bytes = max(1, array.itemsize * prod(array.shape[1:]))
        reserve = np.empty((max(size, min(16 * size, _RESERVE_BYTES // row_bytes)), *array.shape[1:]), array.dtype)
        reserve[:used] = array[:used]
    return reserve[:size]


def private_copy(machine: Machine) -> Machine:
    """The same code with registers of its own, so that threads can share a program."""
    return machine._replace(
        **{name: getattr(machine, name).copy() for name in ("registers", "columns", "choices", "overflow")}
    )


class StateSpace:
    """States are numbered as they are met. `store` holds the arrays, and is replaced whenever they grow."""

    def __init__(self, task: Task, merge: bool = True) -> None:
        """Without `merge`, states that differ only by interchangeable objects are kept apart."""
        self.task = task
        self.program = program = program_of(task)
        self._machine = private_copy(program.machine)
        self._symmetry = program.layout.symmetry._replace(taken=program.layout.symmetry.taken.copy())
        if not merge:
            every_bit = np.full_like(self._symmetry.fixed, -1)
            self._symmetry = self._symmetry._replace(fixed=every_bit, groups=self._symmetry.groups[:0])
        size = _FIRST_SIZE
        self.store = Store(
            counters=np.zeros(GOALS + 1, dtype=np.int64),
            words=np.empty((size, program.layout.width), dtype=np.int64),
            slots=np.zeros(2 * size, dtype=np.int64),
            status=np.empty(size, dtype=np.int8),
            distribution_slots=np.zeros(2 * size, dtype=np.int64),
            first_outcome=np.zeros(size, dtype=np.int64),
            **{
                name: np.empty(size, dtype=np.int32)
                for name in (*_STATE_ARRAYS[2:], "actions", "targets", "successors")
            },
            rewards=np.full(size if task.objective.total else 1, -1.0),
            probabilities=np.empty(size),
            bonuses=np.empty(size),
        )
        self._allocate_scratch(4 * LANES)

    def _allocate_scratch(self, rows: int) -> None:
        program, tables = self.program, self.program.tables
        self.check_memory(rows * 16 * (program.layout.width + 6))

        def zeros(*shape: int) -> np.ndarray:
            return np.zeros(shape, dtype=np.int64)

        lotteries = len(program.machine.choices)
        self._scratch = step.Scratch(
            report=zeros(3),
            identity=np.arange(LANES, dtype=np.int64),
            lanes=zeros(LANES),
            chosen_lanes=zeros(LANES),
            cursors=zeros(LANES),
            base_rewards=np.zeros(LANES),
            test_lanes=zeros(len(tables.tests), 2),
            trie_lanes=zeros(int(tables.trie[:, 1].max()) + 2),
            available=zeros(len(program.actions)),
            triggered=zeros(len(program.actions) // 64 + 1),
            weights=np.zeros((LANES, program.most_weights)),
            picks=zeros(lotteries),
            shares=np.zeros(lotteries + 1),
            numbers=zeros(rows),
            movers=zeros(2, rows),
            hashes=zeros(2, rows),
        )
        self._rows = [
            step.Rows(zeros(program.layout.width, rows), zeros(rows), np.zeros(rows), np.zeros(rows)) for _ in range(2)
        ]

    def __len__(self) -> int:
        """The number of states met so far."""
        return int(self.store.counters[STATES])

    @property
    def pair_total(self) -> int:
        return int(self.store.counters[PAIRS])

    @property
    def rewards(self) -> np.ndarray:
        """The reward of each pair so far, without its outcomes' bonuses or a goal reward."""
        return np.broadcast_to(self.store.rewards[: self.pair_total], self.pair_total)

    def state(self, number: int) -> State:
        return self.program.layout.unpack(self.store.words[number])

    def numbers(self, states: Iterable[State]) -> np.ndarray:
        """The number of each state, adding those that are new."""
        return self.numbers_of(self.program.layout.pack(states))

    def numbers_of(self, words: np.ndarray) -> np.ndarray:
        """The same for packed states: [state, word]."""
        rows = np.ascontiguousarray(words.T)
        count = rows.shape[1]
        if len(self) + count > len(self.store.words):
            self._grow_states(len(self) + count)
        numbers = np.empty(count, dtype=np.int64)
        intern(self.store, self._symmetry, rows, count, numbers, np.zeros((2, count), dtype=np.int64), 0)
        return numbers

    def action_in(self, state: State, number: int, pair: int) -> Action:
        """The action of a stored state's pair, in the object names of `state`, which was merged with it."""
        action, world = self.program.actions[self.store.actions[pair]], self.task.world
        names: dict[str, str] = {}
        for group in world.interchangeable if action.args else ():
            names.update(zip(world.by_attributes(group, self.state(number)), world.by_attributes(group, state)))

        def rename(arg: Value) -> Value:
            if isinstance(arg, frozenset):
                return frozenset(names.get(name, name) for name in arg)
            return names.get(arg, arg) if isinstance(arg, str) else arg

        return Action(action.name, tuple(map(rename, action.args)))

    @cached_property
    def start(self) -> tuple[np.ndarray, np.ndarray]:
        """The initial states' numbers, and their probabilities."""
        probabilities, states = zip(*self.task.initial_states())
        return self.numbers(states), np.array(probabilities)

    def explore(self) -> "StateSpace":
        """Expand every reachable state. On a fresh space, states are then numbered breadth first."""
        self._enqueue(self.start[0])
        self._enqueue(np.arange(len(self)))
        with track(f"Exploring {self.task.name}") as advance:
            while not self._advance(_MOST_ENTRIES):
                advance(len(self))
        return self

    def expand(self, states: np.ndarray, ahead: int = 0) -> np.ndarray:
        """Expand these states and up to `ahead` more near them. Return those that were not expanded before."""
        first = int(self.store.counters[EXPANDED])
        self._enqueue(states)
        end = int(self.store.counters[ENQUEUED]) + ahead
        while not self._advance(end):
            pass
        return self.store.order[first : self.store.counters[EXPANDED]]

    def _enqueue(self, states: np.ndarray) -> None:
        store = self.store
        fresh = states[store.status[states] == NEW]
        fresh = np.unique(fresh) if len(fresh) > 1 else fresh
        store.status[fresh] = QUEUED
        start = store.counters[ENQUEUED]
        store.order[start : start + len(fresh)] = fresh
        store.counters[ENQUEUED] += len(fresh)

    def _advance(self, queue_end: int) -> bool:
        """Run the kernel once and see to what it asks for. Return whether the queue is empty."""
        store, limits = self.store, self.task.limits
        rows, branches = self._rows
        status = step.expand(
            self._machine, self.program.tables, self._symmetry, store, self._scratch, rows, branches, queue_end
        )
        if self._machine.overflow[0]:
            raise LimitError(TOO_LARGE)
        if len(self) > limits.states:
            raise self._too_many_states()
        first, second, _ = self._scratch.report.tolist()
        if status == step.FAILED:
            self._explain_failure(self.state(first), second)
        elif status == step.TOO_MANY_OUTCOMES:
            raise limits.exceeded("outcomes", f"the action {self.program.actions[second]} has too many outcomes")
        elif status == step.NEEDS_STATES:
            self._grow_states(first)
        elif status == step.NEEDS_PAIRS:
            self._grow(("actions", "targets", *["rewards"] * bool(self.task.objective.total)), first, self.pair_total)
        elif status == step.NEEDS_OUTCOMES:
            used = int(store.counters[OUTCOMES]) + 1
            self._grow(_OUTCOME_ARRAYS, used + first, min(used, len(store.successors)))
            # A distribution has at least two outcomes, so this keeps the table at most half full.
            self._rehash("distribution_slots", len(self.store.successors))
        elif status == step.NEEDS_ROWS:
            self._allocate_scratch(4 * len(rows.lanes))
        return status == step.DONE

    def _too_many_states(self) -> LimitError:
        return self.task.limits.exceeded("states", f"{self.task.name} has too many states, or grows without bound")

    def _explain_failure(self, state: State, action: int) -> None:
        """The kernel knows only that something failed. The interpreter says what."""
        task = self.task
        task.is_goal(state)
        task.actions(state)
        if action >= 0:
            task.outcomes(state, self.program.actions[action])
        raise PodLogicError(f"a recursive predicate or an argument has no valid value in the state {state}")

    def _grow_states(self, needed: int) -> None:
        self._grow(_STATE_ARRAYS, needed, len(self))
        self._rehash("slots", len(self.store.words) * 3 // 2)

    def _grow(self, names: tuple[str, ...], needed: int, used: int) -> None:
        size = min(max(needed, 2 * len(getattr(self.store, names[0]))), _MOST_ENTRIES)
        if needed > size:
            raise LimitError(f"{self.task.name} has more than {_MOST_ENTRIES:,} transitions, the engine's limit")
        self.check_memory(sum(getattr(self.store, name).nbytes for name in names))
        for name in names:
            self.store = self.store._replace(**{name: grown(getattr(self.store, name), size, used)})

    def _rehash(self, name: str, size: int) -> None:
        slots = np.zeros(size, dtype=np.int64)
        rehash(getattr(self.store, name), slots)
        self.store = self.store._replace(**{name: slots})

    def check_memory(self, extra: int) -> None:
        """Refuse before a further `extra` bytes would pass the memory limit."""
        limits = self.task.limits
        if sum(array.nbytes for array in self.store) + extra > limits.memory_mb << 20:
            raise limits.exceeded("memory_mb", f"{self.task.name} needs too many megabytes, at {len(self):,} states")


def may_reach_goal(task: Task) -> bool:
    """False only if the whole state space is small enough to see, and holds no goal."""
    if may_reach_goal not in task.cache:
        task.cache[may_reach_goal] = _search_for_goal(task)
    return bool(task.cache[may_reach_goal])


def _search_for_goal(task: Task) -> bool:
    space = StateSpace(task)
    try:
        space.expand(space.start[0])
        ahead = 1024
        while not space.store.counters[GOALS] and len(space) > space.store.counters[EXPANDED]:
            if len(space) > _SOLVABILITY_STATES:
                return True
            space.expand(np.arange(len(space)), ahead)
            ahead = min(2 * ahead, _SOLVABILITY_STATES // 4)
    except LimitError:
        return True
    return bool(space.store.counters[GOALS])
