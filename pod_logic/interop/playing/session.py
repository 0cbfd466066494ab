"""An episode that a person steers."""

from random import Random
from typing import Any, NamedTuple

from pod_logic.errors import PodLogicError
from pod_logic.interop.drawing.text import change_texts
from pod_logic.interop.playing.reasons import why_unavailable
from pod_logic.model.state import Action, State
from pod_logic.model.task import Task


class Move(NamedTuple):
    action: Action
    reward: float
    changes: list[str]
    after: State


class Session:
    def __init__(self, task: Task, seed: int = 0) -> None:
        self.task = task
        self._seed = seed
        self._start = task.sample_initial(Random(seed))
        self.moves: list[Move] = []

    @property
    def state(self) -> State:
        return self.moves[-1].after if self.moves else self._start

    @property
    def total_reward(self) -> float:
        return sum((move.reward for move in self.moves), 0.0)

    def do(self, action: Action) -> Move:
        task, before = self.task, self.state
        if reasons := why_unavailable(task, before, action):
            raise PodLogicError("\n  ".join([f"{action} is not available:", *reasons]))
        # Each step has dice of its own, so that a plan replays alike whatever was undone on the way.
        after, reward = task.sample(before, action, Random(f"{self._seed} {len(self.moves)}"))
        self.moves.append(Move(action, reward + 0.0, change_texts(task, before, after), after))
        return self.moves[-1]

    def undo(self, count: int = 1) -> list[Move]:
        """Take back up to `count` moves, and return them, the latest first."""
        if not self.moves:
            raise PodLogicError("there is nothing to undo")
        return [self.moves.pop() for _ in range(min(count, len(self.moves)))]

    def summary(self) -> dict[str, Any]:
        return {
            "reached_goal": self.task.is_goal(self.state),
            "ended": self.task.is_terminal(self.state),
            "steps": len(self.moves),
            "total_reward": self.total_reward,
        }
