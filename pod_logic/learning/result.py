"""What a learning run gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pod_logic.learning.settings import LearnerSettings
from pod_logic.policies.policy import Policy

_FINAL_EPISODES = 100


@dataclass(eq=False, repr=False)
class LearningResult:
    # The settings in force, with defaults filled in.
    settings: LearnerSettings
    # For each episode. In a goal task, one that meets a dead end counts as `max_steps` steps.
    steps: np.ndarray
    rewards: np.ndarray
    reached_goal: np.ndarray
    # With a budget of steps: the total reward after each of up to 500 evenly spaced step counts.
    time_steps: np.ndarray
    cumulative_rewards: np.ndarray
    # The mean return of the final greedy policy: discounted in a reward task, and minus the cost in a goal task.
    greedy_return: float
    states_visited: int
    # For each option: how it was fitted to the task, and the share of visited states in which it is defined.
    options: list[dict[str, Any]]
    make_policy: Callable[[], Policy] = field(repr=False)

    @property
    def total_steps(self) -> int:
        return int(self.steps.sum())

    @property
    def total_reward(self) -> float:
        return float(self.rewards.sum())

    @property
    def success_rate(self) -> float:
        return float(self.reached_goal.mean())

    @property
    def final_steps(self) -> float:
        """The mean length of the last 100 episodes."""
        return float(self.steps[-_FINAL_EPISODES:].mean())

    @cached_property
    def policy(self) -> Policy:
        """The greedy policy over primitive actions, in the states where something was learned."""
        return self.make_policy()

    def summary(self) -> dict[str, Any]:
        figures = ("total_steps", "total_reward", "success_rate", "final_steps", "greedy_return", "states_visited")
        return {name: getattr(self, name) for name in figures} | {"episodes": len(self.steps), "options": self.options}

    def __repr__(self) -> str:
        return f"<LearningResult: {self.total_steps:,} steps in {len(self.steps):,} episodes>"
