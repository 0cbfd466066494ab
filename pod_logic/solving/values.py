"""Solves a task exactly."""

from functools import cached_property
from typing import Any

import numpy as np

from pod_logic.engine.space import StateSpace
from pod_logic.errors import PodLogicError
from pod_logic.model.state import Action, State
from pod_logic.model.task import Task
from pod_logic.solving.discounting import Discounting
from pod_logic.solving.graph import Graph
from pod_logic.solving.iteration import Values, discounted, optimise

# Actions whose values differ by less than this share are tied.
_TIE = 1e-10


class ExactValues:
    """The optimal values of a task. The headline figures are averaged over the start distribution."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.graph = graph = Graph(StateSpace(task))
        self.states = graph.size
        self.objective = task.objective.kind
        self.converged = True
        self.goal_probability: float | None = None
        self.expected_cost: float | None = None
        self.value: float | None = None
        # For each state: the highest goal probability (goal tasks only), and the best return, which in a goal task
        # is minus the expected cost where that probability is 1, and -inf elsewhere.
        self.probabilities: np.ndarray | None = None
        self.values: np.ndarray
        self.solve()

    def solve(self, tolerance: float = 1e-11) -> None:
        """Compute the values on the graph already built. Reward tasks are solved to this relative `tolerance`."""
        graph = self.graph
        starts, weights = graph.space.start
        if self.task.discount is not None:
            dead_end = Discounting.of(graph.space).dead_end
            self.values = self._keep(discounted(graph, graph.rewards, self.task.discount, dead_end, tolerance))
            self.value = float(weights @ self.values[starts])
            return
        self.probabilities, self.values = self._shortest_paths() if graph.is_deterministic else self._stochastic_paths()
        if np.isfinite(self.values[starts]).all():
            self.goal_probability, self.expected_cost = 1.0, 0.0 - float(weights @ self.values[starts])
        else:
            self.goal_probability = float(weights @ self.probabilities[starts])

    def _keep(self, result: Values) -> np.ndarray:
        self.converged &= result.converged
        return result.values

    def _shortest_paths(self) -> tuple[np.ndarray, np.ndarray]:
        graph = self.graph
        if self.task.objective.total is None or not graph.goals.any():
            steps = graph.attractor(graph.goals).steps
            return steps >= 0, np.where(steps >= 0, -steps, -np.inf)
        from scipy import sparse
        from scipy.sparse.csgraph import dijkstra

        starts, sources, pairs = graph.incoming()
        backwards = sparse.csr_array((0.0 - graph.rewards[pairs], sources, starts.astype(np.int32)), (graph.size,) * 2)
        costs = dijkstra(backwards, indices=np.flatnonzero(graph.goals), min_only=True)
        return np.isfinite(costs), -costs

    def _stochastic_paths(self) -> tuple[np.ndarray, np.ndarray]:
        graph = self.graph
        sure, safe = graph.sure_pairs()
        risky = (graph.attractor(graph.goals).steps >= 0) & ~sure
        probabilities = sure.astype(float)
        if risky.any():
            # Hopeless states count as ends here, and a policy that heads for them is improved like any other.
            everything = np.ones(graph.pair_total, dtype=bool)
            probabilities = self._keep(
                optimise(graph, np.zeros(graph.pair_total), 1.0, probabilities, risky, everything)
            )
        values = self._keep(optimise(graph, graph.rewards, 1.0, np.zeros(graph.size), sure & ~graph.goals, safe))
        return probabilities, np.where(sure, values, -np.inf)

    def _near_best(self, scores: np.ndarray) -> np.ndarray:
        best = self.graph.for_pairs(self.graph.maximise(scores, -np.inf)[0])
        return np.isfinite(scores) & (scores >= best - _TIE * np.abs(best))

    @cached_property
    def optimal_pairs(self) -> np.ndarray:
        """Whether each state-action pair is optimal. None is in a state from which the goal cannot be reached."""
        graph = self.graph
        if self.probabilities is None:
            return self._near_best(self.q_values)
        by_cost = self._near_best(graph.rewards + graph.expect(self.values))
        risky = (self.probabilities > 0) & ~np.isfinite(self.values)
        return (
            by_cost | (graph.for_pairs(risky) & self._near_best(graph.expect(self.probabilities)))
            if risky.any()
            else by_cost
        )

    @cached_property
    def choices(self) -> np.ndarray:
        """Each state's pair, or -1. Ties go to the fewest steps to the goal, and then to the declared order."""
        graph, candidates = self.graph, self.optimal_pairs
        free = graph.maximise(np.where(candidates, 0, -np.inf))[1] >= 0
        counts_steps = self.task.objective.total is None and self.probabilities is not None
        if not graph.goals.any() or (counts_steps and np.isfinite(self.values[free]).all()):
            pass
        elif graph.is_deterministic or self.probabilities is None:
            steps = graph.attractor(graph.goals, candidates).steps
            steps = np.where(steps < 0, graph.size, steps)
            candidates = self._near_best(np.where(candidates, -1 - graph.expect(steps), -np.inf))
        else:
            each_step = np.full(graph.pair_total, -1.0)
            remaining = self._keep(optimise(graph, each_step, 1.0, np.zeros(graph.size), free, candidates))
            candidates = self._near_best(np.where(candidates, graph.expect(remaining) - 1, -np.inf))
        return graph.maximise(np.where(candidates, 0, -np.inf))[1]

    @cached_property
    def q_values(self) -> np.ndarray:
        """The value of each pair. In a goal task these are the learner's discounted ones, so that all are finite."""
        graph, problem = self.graph, Discounting.of(self.graph.space)
        if problem.least_cost is None:
            return graph.rewards + problem.discount * graph.expect(self.values)
        rewards = np.minimum(graph.rewards, -problem.least_cost)
        if graph.is_deterministic and self.task.objective.total is None:
            values = problem.dead_end * (1 - problem.discount**-self.values)
        else:
            values = self._keep(discounted(graph, rewards, problem.discount, problem.dead_end))
        return rewards + problem.discount * graph.expect(values)

    def value_of(self, state: State) -> float:
        """The best return from a reachable state: in a goal task minus the expected cost, or -inf if it may fail."""
        return float(self.values[self._number(state)])

    def _number(self, state: State) -> int:
        number = int(self.graph.space.numbers([state])[0])
        if number >= self.graph.size:
            raise PodLogicError(f"this state is not reachable in {self.task.name}: {state}")
        return number

    def plan(self) -> list[Action]:
        """An optimal plan of a deterministic task, in the task's own object names."""
        task, graph = self.task, self.graph
        (_, state), *others = task.initial_states()
        if others or not graph.is_deterministic:
            raise PodLogicError(f"{task.name} has random outcomes or starts, so it has a policy but no plan")
        plan: list[Action] = []
        while not task.is_goal(state):
            number = self._number(state)
            pair = self.choices[number]
            if pair < 0 or len(plan) > graph.size:
                raise PodLogicError(f"{task.name} has no plan: its optimal policy never reaches a goal")
            action = graph.space.action_in(state, number, pair)
            plan.append(action)
            state = task.outcomes(state, action)[0][1]
        return plan

    def summary(self) -> dict[str, Any]:
        figures = ("goal_probability", "expected_cost") if self.objective == "goal" else ("value",)
        return {name: getattr(self, name) for name in ("states", "objective", *figures, "converged")}
