"""One environment. A step reads a few cells through memoryviews, which costs less than calling NumPy or a kernel."""

from operator import index
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from pod_logic.errors import PodLogicError, unknown_name
from pod_logic.interop.gym.common import METADATA, NOT_RESET, EnvBase, Problem
from pod_logic.model.state import State
from pod_logic.policies.protocol import Batch

Step = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


class Refused(str):
    """The name of a choice that a wrapper found unavailable. `step` treats it as it does an unavailable action."""


class TaskEnv(EnvBase, gymnasium.Env):
    metadata = METADATA

    def __init__(self, problem: Problem, **settings: Any) -> None:
        super().__init__(problem, **settings)
        self.observation_space, self.action_space = self._spaces()
        self._state = self._row = -1
        self._steps = 0
        self._take_views()

    def _take_views(self) -> None:
        simulator, store = self._simulator, self._simulator.space.store
        arrays = simulator.rows, simulator.pairs, simulator.ends, store.targets, simulator.space.rewards
        lottery = store.first_outcome, store.probabilities, store.successors, store.bonuses
        self._views: tuple = (*(array.data for array in arrays), tuple(array.data for array in lottery))

    def _enter(self, state: int) -> None:
        simulator = self._simulator
        if simulator.rows[state] < 0:
            state = simulator.visit(np.array([state]))[0]
            self._take_views()
        elif self._views[0].obj is not simulator.rows:
            self._take_views()
        self._state, self._row = int(state), int(simulator.rows[state])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """`options={"state": state}` starts from a given `State`."""
        super().reset(seed=seed)
        simulator, given = self._simulator, dict(options or {})
        state = given.pop("state", None)
        for name in given:
            raise unknown_name("reset option", str(name), ["state"])
        if state is not None and not isinstance(state, State):
            raise PodLogicError(f"the reset option 'state' must be a State, as task.state(...) gives, not {state!r}")
        self._enter((simulator.draw_starts(1, self.np_random) if state is None else simulator.number_all([state]))[0])
        self._steps = 0
        return simulator.observations[self._row].copy(), {"action_mask": simulator.masks[self._row].copy()}

    def step(self, action: Any) -> Step:
        rows, pairs, ends, targets, rewards, lottery = self._views
        try:
            pair = pairs[self._row, action] if action >= 0 <= self._row else -1
        except (TypeError, IndexError, ValueError):
            pair = -1
        if pair < 0:
            return self._step_without_move(action)
        state, reward = targets[pair], rewards[pair]
        if state < 0:
            starts, probabilities, successors, bonuses = lottery
            outcome, last, point = starts[~state], starts[~state + 1] - 1, self.np_random.random()
            while outcome < last and (point := point - probabilities[outcome]) >= 0:
                outcome += 1
            state, reward = successors[outcome], reward + bonuses[outcome]
        self._state, self._row = state, rows[state]
        if self._row < 0:
            self._enter(state)
            ends = self._views[2]
        simulator, row = self._simulator, self._row
        self._steps += 1
        info: dict[str, Any] = {"action_mask": simulator.masks[row].copy()}
        if not ends[row]:
            return simulator.observations[row].copy(), reward, False, self._steps >= self._max_steps, info
        info["is_success"] = bool(simulator.goals[row])
        reward += self._goal_reward if info["is_success"] else self.dead_end_reward
        return simulator.observations[row].copy(), reward, True, False, info

    def _step_without_move(self, action: Any) -> Step:
        simulator, row = self._simulator, self._row
        if row < 0:
            raise ResetNeeded(NOT_RESET)
        if not isinstance(action, Refused):
            if not self.action_space.contains(action):
                raise self._bad_action(action)
            action = self.actions[index(action)]
        observation, info = simulator.observations[row].copy(), {"action_mask": simulator.masks[row].copy()}
        if simulator.ends[row]:
            return observation, 0.0, True, False, info | {"is_success": bool(simulator.goals[row])}
        if self.unavailable == "raise":
            raise self._refusal(action, self._state)
        self._steps += 1
        truncated = self._steps >= self._max_steps
        return observation, self.unavailable_reward, False, truncated, info | {"unavailable": True}

    def _current(self) -> int:
        if self._row < 0:
            raise ResetNeeded(NOT_RESET)
        return self._state

    def action_masks(self) -> np.ndarray:
        """Whether each action is available."""
        return self._simulator.masks[self._simulator.rows[self._current()]].astype(bool)

    @property
    def state(self) -> State:
        """The current state, for the task's interpreter."""
        return self._simulator.space.state(self._current())

    @property
    def packed_state(self) -> bytes:
        """A compact key of the current state."""
        return self._simulator.space.store.words[self._current()].tobytes()

    def batch(self) -> Batch:
        """The current state, as an option is asked about it."""
        return Batch(self._simulator.space, np.array([self._current()]))

    def render(self) -> Any:
        return self._picture(self.state) if self.render_mode else None

    def __getstate__(self) -> tuple[dict[str, Any], list[State]]:
        return self._saved(), [self.state] if self._row >= 0 else []

    def __setstate__(self, pickled: tuple[dict[str, Any], list[State]]) -> None:
        numbers = self._restore(*pickled)
        self._take_views()
        for number in numbers:
            self._enter(number)
