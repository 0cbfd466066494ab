"""Q-learning with options on a lazily explored task."""

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from pod_logic.engine.kernels.store import EXPANDED, OPEN
from pod_logic.engine.space import StateSpace, grown
from pod_logic.errors import LimitError, PodLogicError
from pod_logic.language.syntax import Probabilistic
from pod_logic.learning import kernels
from pod_logic.learning.result import LearningResult
from pod_logic.learning.settings import LearnerSettings
from pod_logic.model.task import Task
from pod_logic.policies.hashing import label_hash
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import Batch, BoundOption
from pod_logic.progress import track
from pod_logic.solving.discounting import DEFAULT_MAX_STEPS, Discounting
from pod_logic.solving.kernels import maximise

_DEFAULT_EPISODES, _DEFAULT_STEPS = 5000, 1_000_000
_UNLIMITED = 2**62
_MARKS = 500
_GOAL_SHARE = 0.1
_TRACE = 2**16
_SAMPLED_STARTS = 10_000
# States expanded before learning, to judge the scale of costs and whether outcomes are random.
_SURVEY = 2048
# Expanding in batches is far cheaper for each state, so this many may be expanded without being visited.
_SPARE_STATES = 100_000
# Where states have many successors, looking ahead fills the store with some that are never visited, and so stops.
_STORED_PER_VISIT = 10


def learn(
    task: Task, options: Sequence[BoundOption], settings: LearnerSettings, seed: int, label: str = "Learning"
) -> LearningResult:
    return _Learner(task, options, settings, seed).result(label)


class _Learner:
    def __init__(self, task: Task, options: Sequence[BoundOption], given: LearnerSettings, seed: int) -> None:
        self._task = task
        self._options = options
        self._seed = seed
        survey = StateSpace(task)
        self._starts = self._start_distribution()
        starts = survey.numbers(self._starts[1])
        survey.expand(starts, _SURVEY)
        if not (survey.store.status[starts] == OPEN).any():
            raise PodLogicError(f"there is nothing to learn: every episode of {task.name} ends where it starts")
        self.settings, self._rates, self._initial = self._complete(given, survey)
        self._space = StateSpace(task)
        self._start_states = self._space.numbers(self._starts[1])
        count = len(options)
        self._tables = kernels.Tables(
            np.empty(0), np.empty((0, count), np.float32), np.empty((0, count)), np.empty(0), np.empty(0, np.int8)
        )
        self._expanded = 0

    def _start_distribution(self) -> tuple[np.ndarray, list]:
        try:
            probabilities, states = zip(*self._task.initial_states())
            return np.cumsum(probabilities), list(states)
        except LimitError:
            # Too many to list, so a seeded sample of them stands in.
            rng = Random(self._seed)
            return np.linspace(0, 1, _SAMPLED_STARTS + 1)[1:], [
                self._task.sample_initial(rng) for _ in range(_SAMPLED_STARTS)
            ]

    def _complete(self, given: LearnerSettings, survey: StateSpace) -> tuple[LearnerSettings, kernels.Rates, float]:
        """Fill in the defaults. Also give the first Q-value, as the kernel holds it."""
        task, objective = self._task, self._task.objective
        episodes, steps, max_steps = given.episodes, given.steps, given.max_steps
        never_ends = task.world.settings.goal is None and task.world.settings.terminal is None
        if episodes is None and steps is None:
            episodes, steps = (None, _DEFAULT_STEPS) if never_ends else (_DEFAULT_EPISODES, None)
        if max_steps is None and (episodes is not None or not never_ends):
            max_steps = DEFAULT_MAX_STEPS
        problem = Discounting.of(survey, given.gamma, max_steps or DEFAULT_MAX_STEPS)
        gamma, horizon = problem.discount, 1 / (1 - problem.discount)
        shift = problem.least_cost or 0.0
        if given.initial_q is not None:
            # Rounding must not put the value of never arriving below itself, where every tried action would win.
            is_lowest = math.isclose(given.initial_q, -shift * horizon)
            initial = 0.0 if is_lowest else given.initial_q + shift * horizon
        elif problem.least_cost is not None:
            # Just above the value of never arriving: below that of any path that fits in an episode.
            initial = shift * horizon * max(1e-24, min(1e-3, gamma ** (max_steps or DEFAULT_MAX_STEPS)))
        else:
            initial = self._initial_for_rewards(survey, horizon)
        effects = task.domain.reach(*(action.effect for action in task.domain.actions.values()))
        self._is_random = any(isinstance(node, Probabilistic) for node in effects) or _has_random_outcomes(survey)
        alpha = given.alpha or (0.1 if self._is_random else 0.99)
        settings = replace(
            given,
            episodes=episodes,
            steps=steps,
            max_steps=max_steps,
            alpha=alpha,
            gamma=gamma,
            initial_q=initial - shift * horizon,
        )
        rates = kernels.Rates(
            alpha=float(alpha),
            gamma=float(gamma),
            epsilon=float(given.epsilon),
            beta=float(given.beta),
            shift=float(shift),
            highest_reward=math.inf if problem.least_cost is None else -shift,
            goal_reward=objective.goal_reward,
            goal_value=shift * horizon,
            dead_end_value=min(0.0, problem.dead_end + shift / (1 - gamma)),
            dead_end_cost=-1.0 if problem.least_cost is None else round(-problem.dead_end * (1 - gamma), 9),
            task_discount=1.0 if objective.discount is None else objective.discount,
            episodes=int(episodes or _UNLIMITED),
            steps=int(steps or _UNLIMITED),
            max_steps=int(max_steps or _UNLIMITED),
            steps_per_mark=-(-int(steps or 0) // _MARKS),
            macro=given.update == "macro",
            options_win_ties=given.ties == "options",
        )
        return settings, rates, float(initial)

    def _initial_for_rewards(self, survey: StateSpace, horizon: float) -> float:
        """Near the true values, which measured best: the typical best reward for ever, and a share of the goal's."""
        store = survey.store
        states = store.order[: store.counters[EXPANDED]]
        best = np.maximum.reduceat(survey.rewards, store.first_pair[states[store.pair_count[states] > 0]])
        return float(best.mean()) * horizon + _GOAL_SHARE * self._task.objective.goal_reward

    def _expand(self, run: kernels.Run, visited: int) -> None:
        space, spare = self._space, _SPARE_STATES + visited // 2 - (self._expanded - visited)
        ahead = min(max(self._expanded // 4, 256), 4096) if spare > 0 else 24
        ahead = 4 if any(option.is_costly for option in self._options) else ahead
        if len(space) > max(self._task.limits.states // 10, _STORED_PER_VISIT * visited):
            ahead = 0
        states = space.expand(run.counts[kernels.WANTED : kernels.WANTED + 1], ahead)
        self._expanded += len(states)
        self._make_room()
        if self._options:
            batch = Batch(space, states)
            advice = np.array([option.advise(batch) for option in self._options], dtype=np.float32)
            self._tables.advice[space.pair_total - len(batch.pairs) : space.pair_total] = advice.T
        kernels.admit(space.store, self._tables, self._rates, states, self._initial)

    def _make_room(self) -> None:
        store, tables = self._space.store, self._tables
        if len(tables.q) < len(store.actions) or len(tables.flags) < len(store.words):
            count = len(self._options)
            self._space.check_memory(len(store.actions) * (8 + 4 * count) + len(store.words) * (9 + 8 * count))
            sizes = 2 * [len(store.actions)] + 3 * [len(store.words)]
            self._tables = kernels.Tables(
                *(grown(a, size, len(a)) if len(a) < size else a for a, size in zip(tables, sizes))
            )

    def _run(self, rates: kernels.Rates, stream: str, label: str) -> kernels.Run:
        run = kernels.Run(
            counts=np.zeros(kernels.VISITED + 1, dtype=np.int64),
            sums=np.zeros(kernels.TOTAL_REWARD + 1),
            rng=np.array([label_hash(f"{stream} {self._seed}")], dtype=np.int64),
            start_states=self._start_states,
            start_bounds=self._starts[0],
            episodes=np.empty((min(rates.episodes, 2**14), 4)),
            marks=np.empty(_MARKS),
            trace=np.empty((_TRACE if rates.macro else 0, 2)),
        )
        counts = run.counts
        counts[[kernels.STATE, kernels.OPTION]] = -1
        by_steps = rates.episodes == _UNLIMITED
        with track(label, rates.steps if by_steps else rates.episodes) as advance:
            while (status := kernels.learn(self._space.store, self._tables, rates, run)) != kernels.DONE:
                if status == kernels.NEEDS_STATE:
                    self._expand(run, int(counts[kernels.VISITED]))
                elif status == kernels.NEEDS_EPISODES:
                    self._space.check_memory(2 * run.episodes.nbytes)
                    run = run._replace(episodes=grown(run.episodes, 2 * len(run.episodes), len(run.episodes)))
                advance(int(counts[kernels.TOTAL_STEPS if by_steps else kernels.EPISODES]))
        return run._replace(episodes=run.episodes[: counts[kernels.EPISODES]], marks=run.marks[: counts[kernels.MARKS]])

    def _greedy_return(self) -> float:
        rates, discount = self._rates, self._task.discount
        horizon = _UNLIMITED if discount is None else math.ceil(math.log(1e-6) / math.log(discount or 1e-6))
        max_steps = min(rates.max_steps, horizon)
        episodes = max(10, min(1000, 200_000 // max_steps)) if self._is_random or len(self._start_states) > 1 else 10
        frozen = rates._replace(
            alpha=0.0, epsilon=0.0, beta=1.0, episodes=episodes, steps=_UNLIMITED, max_steps=max_steps
        )
        return float(self._run(frozen, "evaluation", "Evaluating").episodes[:, 2].mean())

    def result(self, label: str) -> LearningResult:
        run = self._run(self._rates, "learning", label)
        expanded = self._space.store.order[: self._expanded]
        visited = np.sort(expanded[self._tables.flags[expanded] & kernels.IS_VISITED > 0])
        coverage = (self._tables.option_q[visited] > kernels.UNDEFINED).sum(axis=0) / max(1, len(visited))
        return LearningResult(
            settings=self.settings,
            steps=run.episodes[:, 0].astype(np.int64),
            rewards=run.episodes[:, 1].copy(),
            reached_goal=run.episodes[:, 3].astype(bool),
            time_steps=self._rates.steps_per_mark * np.arange(1, len(run.marks) + 1),
            cumulative_rewards=run.marks,
            greedy_return=self._greedy_return(),
            states_visited=len(visited),
            options=[option.describe() | {"coverage": float(share)} for option, share in zip(self._options, coverage)],
            make_policy=lambda: self._policy(visited),
        )

    def _policy(self, states: np.ndarray) -> Policy:
        store, q = self._space.store, self._tables.q[: self._space.pair_total]
        best, pairs = np.empty(len(states)), np.empty(len(states), dtype=np.int32)
        maximise(store.first_pair[states], store.pair_count[states], q, best, pairs)
        # In a goal task, a state still at or below its first value has heard nothing of the goal.
        informed = (
            best > self._initial
            if self._task.discount is None and self._initial < self._rates.goal_value / 2
            else best > -np.inf
        )
        return Policy.from_space(self._space, states[informed], pairs[informed], q - self._rates.goal_value)


def _has_random_outcomes(space: StateSpace) -> bool:
    """Whether some action met so far can lead to two different states."""
    store = space.store
    numbers = ~store.targets[: space.pair_total]
    starts = store.first_outcome[numbers[numbers >= 0]]
    return bool((store.successors[starts] != store.successors[starts + 1]).any())
