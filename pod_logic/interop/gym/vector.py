"""Many environments in one process, which share one state space."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from pod_logic.errors import PodLogicError, unknown_name
from pod_logic.interop.gym import kernels
from pod_logic.interop.gym.common import METADATA, NOT_RESET, EnvBase, Problem, check_count
from pod_logic.model.state import State


class TaskVectorEnv(EnvBase, VectorEnv):
    """An environment whose episode has ended is reset by the next step, which ignores its action."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, problem: Problem, num_envs: int = 1, **settings: Any) -> None:
        self.num_envs = count = check_count("num_envs", num_envs)
        super().__init__(problem, **settings)
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self._states = np.empty(0, dtype=np.int64)
        self._rows = np.empty(0, dtype=np.int32)
        self._steps = np.zeros(count, dtype=np.int64)
        self._done = np.zeros(count, dtype=bool)
        self._stream = np.zeros(1, dtype=np.int64)

    def _enter(self, states: np.ndarray) -> None:
        simulator = self._simulator
        rows = simulator.rows.take(states)
        if rows.min(initial=0) < 0:
            states = simulator.visit(states)
            rows = simulator.rows.take(states)
        self._states, self._rows = states, rows

    def _observe(self) -> tuple[np.ndarray, dict[str, Any]]:
        masks = self._simulator.masks.take(self._rows, axis=0)
        info = {"action_mask": masks, "_action_mask": np.ones(self.num_envs, dtype=bool)}
        return self._simulator.observations.take(self._rows, axis=0), info

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """One seed serves all the environments. `options={"reset_mask": mask}` resets only some."""
        super().reset(seed=seed)
        given = dict(options or {})
        chosen = np.asarray(given.pop("reset_mask", np.ones(self.num_envs, dtype=bool)))
        for name in given:
            raise unknown_name("reset option", str(name), ["reset_mask"])
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise PodLogicError(f"reset_mask must be an array of {self.num_envs} booleans")
        states = np.empty(self.num_envs, dtype=np.int64) if chosen.all() else self._current()
        states[chosen] = self._simulator.draw_starts(int(chosen.sum()), self.np_random)
        self._steps[chosen], self._done[chosen] = 0, False
        self._stream[0] = self.np_random.integers(2**63)
        self._enter(states)
        return self._observe()

    def _pairs(self, given: Any) -> np.ndarray:
        actions = np.asarray(given)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise PodLogicError(
                f"expected {self.num_envs} whole numbers as actions, not {actions.dtype}{actions.shape}"
            )
        actions, count = actions.astype(np.int64, copy=False), len(self.actions)
        # Seen as unsigned, a negative action is too large as well.
        if actions.view(np.uint64).max() >= count:
            raise self._bad_action(int(actions[(actions < 0) | (actions >= count)][0]))
        return self._simulator.pairs.take(self._rows * np.int64(count) + actions)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        simulator, states = self._simulator, self._current()
        pairs, rewards, extra = self._pairs(actions), np.zeros(self.num_envs), {}
        restarting = self._done.nonzero()[0]
        pairs[restarting] = -1
        if pairs.min() < 0:
            refused = (pairs < 0) & ~self._done & ~simulator.ends.take(self._rows)
            if refused.any():
                if self.unavailable == "raise":
                    first = refused.argmax()
                    raise self._refusal(self.actions[actions[first]], states[first])
                rewards[refused] = self.unavailable_reward
                extra = {"unavailable": refused, "_unavailable": refused.copy()}
        kernels.advance(simulator.space.store, pairs, self._stream, states, rewards)
        self._steps += 1
        if len(restarting):
            states[restarting] = simulator.draw_starts(len(restarting), self.np_random)
            self._steps[restarting] = 0
        self._enter(states)

        terminated, truncated = simulator.ends.take(self._rows), self._steps >= self._max_steps
        terminated[restarting] = False
        if len(ended := terminated.nonzero()[0]):
            success = simulator.goals.take(self._rows) & terminated
            rewards[ended] += np.where(success[ended], self._goal_reward, self.dead_end_reward) * (pairs[ended] >= 0)
            truncated[ended] = False
            extra |= {"is_success": success, "_is_success": terminated.copy()}
        self._done = terminated | truncated
        observations, info = self._observe()
        return observations, rewards, terminated, truncated, info | extra

    def _current(self) -> np.ndarray:
        if not len(self._states):
            raise ResetNeeded(NOT_RESET)
        return self._states

    def action_masks(self) -> np.ndarray:
        """Whether each action is available: [environment, action]."""
        return self._simulator.masks[self._simulator.rows[self._current()]].astype(bool)

    @property
    def states(self) -> list[State]:
        return [self._simulator.space.state(number) for number in self._current()]

    def render(self) -> Any:
        return tuple(map(self._picture, self.states)) if self.render_mode else None

    def __getstate__(self) -> tuple[dict[str, Any], list[State]]:
        return self._saved(), self.states if len(self._states) else []

    def __setstate__(self, pickled: tuple[dict[str, Any], list[State]]) -> None:
        self._enter(self._restore(*pickled))
