"""One trial: draw the problems, then learn the target with each method."""

import json
import threading
from dataclasses import asdict, replace
from itertools import cycle, islice
from typing import Any

import numpy as np

from pod_logic.api import transferring as api
from pod_logic.api.loading import loader
from pod_logic.discovery import methods as registry
from pod_logic.discovery.options import Options
from pod_logic.experiments.study import Experiment, Family, Variant
from pod_logic.learning.settings import LearnerSettings
from pod_logic.model.task import Task
from pod_logic.policies.hashing import label_hash
from pod_logic.policies.policy import Policy
from pod_logic.policies.statics import check_same_domain

_TARGET_REDRAWS = 50
# The sources that this thread last worked out, if later trials share them.
_kept = threading.local()


def _seed(experiment: Experiment, *purpose: object) -> int:
    """It does not depend on the experiment's name, so experiments on one family meet the same problems."""
    return label_hash(repr((experiment.seed, *purpose))) % 2**31


def _member(experiment: Experiment, family: Family, seed: int) -> Task:
    return loader(limits=experiment.limits).member(family.problem, seed if family.seed is None else family.seed)


class Sources:
    """A trial's sources. Each policy and each set of options is worked out once, for all the methods that use it."""

    def __init__(self, experiment: Experiment, trial: int) -> None:
        self._seed = _seed(experiment, trial, "discovery")
        drawn = [each for each in experiment.sources if isinstance(each, Family) and each.is_drawn]
        fixed = [each for each in experiment.sources if not (isinstance(each, Family) and each.is_drawn)]
        self._sources: list[Any] = [
            _member(experiment, each, _seed(experiment, trial, "source", n))
            if isinstance(each, Family)
            else each.content
            for n, each in enumerate([*islice(cycle(drawn), experiment.source_count), *fixed])
        ]
        self.tasks: list[Task] = [getattr(source, "task", source) for source in self._sources]
        self._policies: dict[LearnerSettings | None, list[Policy]] = {}
        self._options: dict[str, Options] = {}

    def options(self, variant: Variant) -> Options | Policy:
        if variant.saved:
            return variant.saved.content
        key = repr((variant.method, variant.discovery, variant.source_learner))
        if key not in self._options:
            if variant.function:
                registry.register_method(variant.method, variant.function)
            policies = [] if variant.method in registry.WITHOUT_SOURCES else self._solved(variant.source_learner)
            settings = replace(variant.discovery, seed=self._seed)
            self._options[key] = registry.discover(policies, variant.method, settings)
        return self._options[key]

    def _solved(self, learner: LearnerSettings | None) -> list[Policy]:
        if learner not in self._policies:
            self._policies[learner] = api.source_policies(self._sources, learner, self._seed)
        return self._policies[learner]


def _sources_of(experiment: Experiment, trial: int) -> Sources:
    if getattr(_kept, "fingerprint", None) == experiment.fingerprint:
        kept: Sources = _kept.sources
        return kept
    forget_sources()
    sources = Sources(experiment, 0 if experiment.same_sources else trial)
    if experiment.same_sources:
        _kept.fingerprint, _kept.sources = experiment.fingerprint, sources
    return sources


def forget_sources() -> None:
    vars(_kept).clear()


def _target(experiment: Experiment, trial: int, sources: list[Task]) -> tuple[Task, bool]:
    """The target, and whether it equals a source, which redrawing could not avoid."""
    for attempt in range(_TARGET_REDRAWS if experiment.target.is_drawn else 1):
        target = _member(experiment, experiment.target, _seed(experiment, trial, "target", attempt))
        if not any(map(target.is_same_problem, sources)):
            return target, False
    return target, True


def run_trial(experiment: Experiment, trial: int) -> list[dict[str, Any]]:
    """A row of results for each method. All of them meet the same target with the same seed."""
    sources = _sources_of(experiment, trial)
    target, is_source = _target(experiment, trial, sources.tasks)
    for source in sources.tasks:
        check_same_domain(source, target)
    seed = _seed(experiment, trial, "learning")
    rows = []
    for variant in experiment.variants:
        result = api.learn(target, sources.options(variant), seed=seed, **asdict(variant.learner))
        by_episode = result.settings.episodes is not None
        curves: dict[str, np.ndarray] = (
            {"steps": result.steps, "reward": result.rewards, "reached_goal": result.reached_goal}
            if by_episode
            else {"time_step": result.time_steps, "cumulative_reward": result.cumulative_rewards}
        )
        rows.append(
            {
                **result.summary(),
                "experiment": experiment.name,
                "trial": trial,
                "method": variant.label,
                "options": len(result.options),
                "coverage": max((option["coverage"] for option in result.options), default=0.0),
                "target": target.name,
                "target_is_source": is_source,
                "sources": [source.name for source in sources.tasks],
                "seed": seed,
                "learner": json.dumps(asdict(result.settings), default=float),
                **curves,
            }
        )
    return rows
