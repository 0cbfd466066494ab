"""What the single and the vector environment share."""

import math
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from gymnasium import spaces

from pod_logic.api.loading import load
from pod_logic.engine.kernels.store import OUTCOMES
from pod_logic.errors import PodLogicError, unknown_name
from pod_logic.files import PathLike
from pod_logic.interop.drawing.animation import Camera
from pod_logic.interop.drawing.text import state_lines
from pod_logic.interop.gym.simulator import Simulator
from pod_logic.model.state import State
from pod_logic.model.task import Task
from pod_logic.solving.discounting import Discounting

Problem = Task | PathLike
METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 6}
NOT_RESET = "call reset() first"


def check_count(name: str, value: object) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise PodLogicError(f"{name} must be a whole number of 1 or more, not {value!r}")
    return int(value)


def _reward(name: str, given: object, default: float) -> float:
    if given is not None and not (isinstance(given, Real) and math.isfinite(given)):
        raise PodLogicError(f"{name} must be a finite number, not {given!r}")
    return default if given is None else float(given)


class EnvBase:
    def __init__(
        self,
        problem: Problem,
        *,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        unavailable: str = "stay",
        unavailable_reward: float | None = None,
        dead_end_reward: float | None = None,
    ) -> None:
        if render_mode not in (None, *METADATA["render_modes"]):
            raise unknown_name("render mode", str(render_mode), METADATA["render_modes"])
        if unavailable not in ("stay", "raise"):
            raise unknown_name("value of unavailable:", str(unavailable), ("stay", "raise"))
        self.task = task = problem if isinstance(problem, Task) else load(problem)
        self.render_mode: str | None = render_mode
        self.unavailable = unavailable
        self._max_steps = 2**62 if max_episode_steps is None else check_count("max_episode_steps", max_episode_steps)
        self._simulator = simulator = Simulator(task)
        # The ground action of each index, and the attribute or fact in each cell of an observation.
        self.actions = list(simulator.actions)
        self.observation_names = [column.name for column in simulator.reader.columns]

        space, discount = simulator.space, task.discount
        if task.objective.counts_costs:
            worst = Discounting.of(space, discount=0).dead_end
        else:
            lowest_bonus = space.store.bonuses[: space.store.counters[OUTCOMES]].min(initial=0)
            worst = float(space.rewards.min(initial=0) + lowest_bonus)
        self.unavailable_reward = _reward("unavailable_reward", unavailable_reward, worst)
        # A discounted task of costs charges a dead end for ever, which an episode can only do at once.
        for_ever = worst * discount / (1 - discount) if discount and task.objective.counts_costs else 0.0
        self.dead_end_reward = _reward("dead_end_reward", dead_end_reward, for_ever)
        self._goal_reward = task.objective.goal_reward

    def _spaces(self) -> tuple[spaces.Box, spaces.Discrete]:
        low, high = self._simulator.low, self._simulator.high
        return spaces.Box(low, high, dtype=low.dtype.type), spaces.Discrete(len(self.actions))

    def _bad_action(self, action: object) -> PodLogicError:
        return PodLogicError(f"an action must be a whole number from 0 to {len(self.actions) - 1}, not {action!r}")

    def _refusal(self, action: object, number: int) -> PodLogicError:
        return PodLogicError(f"{action} is not available in the state {self._simulator.space.state(number).excerpt()}")

    @cached_property
    def _camera(self) -> Camera:
        return Camera(self.task)

    def _picture(self, state: State) -> Any:
        if self.render_mode == "ansi":
            return "".join(f"{line}\n" for line in state_lines(self.task, state))
        return self._camera.frame(state) if self.render_mode == "rgb_array" else None

    def _saved(self) -> dict[str, Any]:
        """The attributes to pickle. Tables and figures are rebuilt instead."""
        return {name: value for name, value in vars(self).items() if name not in ("_simulator", "_camera", "_views")}

    def _restore(self, saved: dict[str, Any], states: list[State]) -> np.ndarray:
        vars(self).update(saved)
        self._simulator = simulator = Simulator(self.task)
        return simulator.visit(simulator.number_all(states))
