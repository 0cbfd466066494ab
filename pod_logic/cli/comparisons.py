"""Shows the results of learning."""

from typing import TYPE_CHECKING, Any

from pod_logic.cli.display import say, say_fields, say_table

if TYPE_CHECKING:
    from pod_logic.api.transferring import Comparison
    from pod_logic.learning.result import LearningResult
    from pod_logic.model.task import Task

_NAMES_SHOWN = 8


def _names(names: list[str]) -> str:
    return " ".join(names[:_NAMES_SHOWN]) + (
        f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    )


def _fitting(option: dict[str, Any]) -> str:
    kept = [f"{name}>{image}" if name != image else name for name, image in option.get("mapping", {}).items()]
    parts = {"": kept or option.get("kept"), "dropped ": option.get("dropped"), "ignored ": option.get("ignored")}
    return "; ".join(label + _names(names) for label, names in parts.items() if names) or "-"


def say_mappings(method: str, result: "LearningResult") -> None:
    if all("rules" in each for each in result.options):
        for each in result.options:
            count, share = each["rules"], each["coverage"]
            say(f"The option '{each['name']}' has {count} rule(s), which cover {share:.1%} of the visited states\n")
        return
    say(f"Mappings of {method} (score: share of the source reproduced; coverage: share of visited target states)")
    rows = (
        (
            each["name"],
            each.get("rows"),
            f"{each['score']:.2f}" if "score" in each else None,
            f"{each['coverage']:.1%}",
            _fitting(each),
        )
        for each in result.options
    )
    say_table(("option", "rows", "score", "coverage", "objects kept"), rows, left=(0, 4))
    say()


def say_learning(task: "Task", result: "LearningResult") -> None:
    say_fields({"problem": task.name} | {name: value for name, value in result.summary().items() if name != "options"})


def say_methods(comparison: "Comparison") -> None:
    from pod_logic.discovery.methods import BASELINE

    baseline, settings = comparison.results.get(BASELINE), next(iter(comparison.results.values())).settings
    budget = f"{settings.episodes:,} episodes" if settings.episodes else f"{settings.steps:,} steps"
    say(f"Learning {comparison.target.name} for {budget}")
    rows = (
        (
            name,
            result.total_steps,
            baseline and f"{baseline.total_steps / max(1, result.total_steps):.1f}x",
            round(result.total_reward, 1),
            f"{result.success_rate:.1%}",
            round(result.final_steps, 1),
            round(result.greedy_return, 3),
        )
        for name, result in comparison.results.items()
    )
    say_table(("method", "total steps", "gain", "total reward", "success", "final steps", "greedy return"), rows)
