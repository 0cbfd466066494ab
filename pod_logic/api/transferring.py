"""Discovering options, learning with them, and following them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from pod_logic.discovery import methods as registry
from pod_logic.discovery.morphisms import check_shared_class
from pod_logic.discovery.options import Options, load_saved
from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.engine.space import may_reach_goal
from pod_logic.errors import LimitError, PodLogicError, unknown_name
from pod_logic.files import PathLike
from pod_logic.learning import learner
from pod_logic.learning.curves import plot_curves
from pod_logic.learning.following import Episode, follow
from pod_logic.learning.result import LearningResult
from pod_logic.learning.settings import LearnerSettings
from pod_logic.model.task import Task
from pod_logic.policies.policy import Policy
from pod_logic.policies.solution import Solution
from pod_logic.policies.statics import check_same_domain
from pod_logic.progress import track

Source = Policy | Solution | Task


def source_policies(sources: Iterable[Source], learned: LearnerSettings | None = None, seed: int = 0) -> list[Policy]:
    """The policy of each source. A task is solved exactly or, given `learned`, by Q-learning."""
    listed = list(sources)
    tasks = [source if isinstance(source, Task) else source.task for source in listed]
    for task in tasks:
        check_same_domain(tasks[0], task)
    policies = []
    with track("Solving sources" if learned is None else "Learning sources", len(listed)) as advance:
        for source in listed:
            if isinstance(source, Task):
                source = Solution(source) if learned is None else _learn(source, None, learned, seed).policy
            if isinstance(source, Solution) and source.goal_probability == 0:
                raise PodLogicError(f"the goal of the source {source.task.name} is unreachable")
            policies.append(source.policy if isinstance(source, Solution) else source)
            advance(len(policies))
    return policies


def discover(sources: Iterable[Source], method: str = registry.DEFAULT_METHOD, **settings: Any) -> Options:
    """Find options in the policies of some sources. `settings` are those of `DiscoverySettings`."""
    registry.method_named(method)
    checked = DiscoverySettings.of(settings)
    return registry.discover(source_policies(sources), method, checked)


def _as_options(options: Options | Policy | None) -> Options:
    if options is None:
        return Options(registry.BASELINE, [])
    return Options.of_policy(options) if isinstance(options, Policy) else options


def _check_reachable(task: Task) -> None:
    if task.discount is None and not may_reach_goal(task):
        raise PodLogicError(f"the goal of {task.name} is unreachable, so there is nothing to learn")


def _learn(task: Task, options: Options | Policy | None, settings: LearnerSettings, seed: int) -> LearningResult:
    chosen = _as_options(options)
    bound = chosen.bind(task)
    _check_reachable(task)
    return learner.learn(task, bound, settings, seed, f"Learning with {chosen.method}")


def learn(task: Task, options: Options | Policy | None = None, *, seed: int = 0, **settings: Any) -> LearningResult:
    """Q-learning on a task, with options or without. `settings` are those of `LearnerSettings`."""
    return _learn(task, options, LearnerSettings.of(settings), seed)


def run(task: Task, options: Options | Policy, *, seed: int = 0, max_steps: int | None = None) -> Episode:
    """Follow options or a policy for one episode, with no learning and no search."""
    return follow(task, _as_options(options).bind(task), seed, LearnerSettings(max_steps=max_steps).max_steps)


@dataclass(eq=False)
class Comparison:
    """One target, learned with each method and with plain Q-learning."""

    target: Task
    results: dict[str, LearningResult]
    # Why there is no result for plain Q-learning, if the target is too large for it.
    baseline_refusal: str | None = None

    def __getitem__(self, method: str) -> LearningResult:
        return self.results[method]

    def summary(self) -> dict[str, Any]:
        methods = {name: each.summary() for name, each in self.results.items()}
        return {"target": self.target.name, "methods": methods, "baseline_refusal": self.baseline_refusal}

    def without_effect(self) -> list[str]:
        """The methods none of whose options was defined in any state visited."""
        useless = (name for name, each in self.results.items() if not any(o["coverage"] for o in each.options))
        return [name for name in useless if name != registry.BASELINE]

    def plot(self, path: PathLike) -> None:
        """Draw the learning curves to a PNG, SVG or PDF file."""
        plot_curves(self.results, self.target.name, path)


def split_settings(settings: Mapping[str, Any], seed: int) -> tuple[DiscoverySettings, LearnerSettings]:
    finding, learning = ([field.name for field in fields(kind)] for kind in (DiscoverySettings, LearnerSettings))
    for name in settings.keys() - {*finding, *learning}:
        raise unknown_name("setting", name, [*finding, *learning])
    discovery = DiscoverySettings.of({"seed": seed} | {name: settings[name] for name in finding if name in settings})
    return discovery, LearnerSettings.of({name: settings[name] for name in learning if name in settings})


def transfer(
    sources: Iterable[Source | Options],
    target: Task,
    methods: Sequence[str] | None = None,
    *,
    seed: int = 0,
    learn_sources: bool = False,
    **settings: Any,
) -> Comparison:
    """Discover options by each method, and learn the target with them and without.

    Options among the `sources` are used as they are. `settings` are the learner's and discovery's.
    """
    discovery, learning = split_settings(settings, seed)
    listed = list(sources)
    solved = [source for source in listed if not isinstance(source, Options)]
    names = [methods] if isinstance(methods, str) else list(methods or [registry.DEFAULT_METHOD] * bool(solved))
    for name in names:
        registry.method_named(name)
    for task in (source if isinstance(source, Task) else source.task for source in solved):
        check_same_domain(task, target)
        check_shared_class(task, target)
    candidates: dict[str, Options] = {}
    for options in (source for source in listed if isinstance(source, Options)):
        taken = options.method in candidates or (options.method in names and bool(solved))
        candidates[f"{options.method}-{len(candidates) + 1}" if taken else options.method] = options
    policies = source_policies(solved, learning if learn_sources else None, seed)
    for name in names:
        if name not in candidates:
            candidates[name] = registry.discover(policies, name, discovery)
    results = {name: _learn(target, options, learning, seed) for name, options in candidates.items()}
    try:
        baseline = results.pop(registry.BASELINE, None) or _learn(target, None, learning, seed)
    except LimitError as error:
        if not results:
            raise
        return Comparison(target, results, str(error))
    return Comparison(target, {registry.BASELINE: baseline, **results})


def load_options(path: PathLike) -> Options:
    """Read saved options. A saved policy is read as one option."""
    return _as_options(load_saved(path))


def load_policy(path: PathLike) -> Policy:
    saved = load_saved(path)
    if not isinstance(saved, Policy):
        raise PodLogicError(f"{path} holds options, not a policy")
    return saved
