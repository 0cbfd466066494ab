"""What a task asks for, and what a step earns."""

from dataclasses import dataclass
from typing import Literal

from pod_logic.language.definitions import Problem
from pod_logic.language.problems import declares_rewards
from pod_logic.language.syntax import REWARD, TOTAL_COST


@dataclass(frozen=True)
class Objective:
    # None in a goal task.
    discount: float | None
    # The running total that a step's reward comes from. None: every step costs 1.
    total: str | None
    goal_reward: float

    @staticmethod
    def of(problem: Problem) -> "Objective":
        settings = problem.in_force
        discount = None if settings.discount is None else float(settings.discount)
        if discount is not None and declares_rewards(problem):
            return Objective(discount, REWARD, float(settings.goal_reward or 0))
        return Objective(discount, TOTAL_COST if settings.metric == TOTAL_COST else None, 0.0)

    @property
    def kind(self) -> Literal["goal", "reward"]:
        return "goal" if self.discount is None else "reward"

    @property
    def counts_costs(self) -> bool:
        """Whether rewards are minus costs, in which case a dead end goes on costing for ever."""
        return self.total != REWARD

    def __str__(self) -> str:
        costs = "the declared action costs" if self.total else "1 per step"
        if self.discount is None:
            return f"reach the goal with the highest probability, then at the least expected cost ({costs})"
        aim = f"the highest expected return at discount {self.discount:g}"
        if self.counts_costs:
            return f"{aim}; a step earns minus its cost ({costs}), and a dead end pays for ever"
        bonus = f", plus {self.goal_reward:g} on entering a goal state" if self.goal_reward else ""
        return f"{aim}; a step earns its (reward) effects{bonus}"
