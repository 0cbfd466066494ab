"""`discover`, `learn` and `transfer`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from pod_logic.cli.arguments import (
    PATH,
    check_output,
    json_option,
    output_option,
    seed_option,
    target_option,
    with_discovery,
    with_learner,
    with_loader,
)
from pod_logic.cli.comparisons import say_learning, say_mappings, say_methods
from pod_logic.cli.display import note, say, say_json
from pod_logic.errors import PodLogicError
from pod_logic.figures import figure_format

_sources_argument = click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
_learn_sources_option = click.option(
    "--learn-sources", is_flag=True, help="Learn the sources by Q-learning instead of solving them."
)


def _sources(references: Sequence[str], loader: Any) -> list[Any]:
    """Tasks, and what saved files hold."""
    from pod_logic.discovery.options import is_saved, load_saved

    return [each for name in references for each in ([load_saved(name)] if is_saved(name) else loader.tasks(name))]


@click.command()
@_sources_argument
@output_option("OPTIONS", "Where to save the options.", required=True)
@click.option("--method", "-m", help="The discovery method.  [default: rules]")
@_learn_sources_option
@seed_option
@json_option
@with_discovery
@with_learner
@with_loader
def discover(
    sources: Sequence[str],
    loader: Any,
    learner: dict[str, Any],
    discovery: dict[str, Any],
    output: Path,
    method: str | None,
    learn_sources: bool,
    seed: int,
    json: bool,
) -> None:
    """Find options in problems or saved policies, and save them."""
    from pod_logic.api import transferring as api
    from pod_logic.discovery.methods import DEFAULT_METHOD, method_named
    from pod_logic.discovery.options import Options
    from pod_logic.learning.settings import LearnerSettings

    method = method or DEFAULT_METHOD
    method_named(method)
    check_output(output)
    loaded = _sources(sources, loader)
    if any(isinstance(each, Options) for each in loaded):
        raise PodLogicError("a source must be a problem or a saved policy, not saved options")
    policies = api.source_policies(loaded, LearnerSettings.of(learner) if learn_sources else None, seed)
    options = api.discover(policies, method, seed=seed, **discovery)
    if not len(options):
        raise PodLogicError(f"{method} found no option in these sources, so nothing was saved")
    options.save(output)
    if json:
        say_json(
            {
                "method": options.method,
                "sources": len(policies),
                "options": [each.name for each in options],
                "file": str(output),
            }
        )
    else:
        say(f"{options.method} found {len(options)} option(s) in {len(policies)} source(s); saved to {output}")


@click.command()
@click.argument("problem")
@click.option("--options", metavar="FILE", help="Saved options, or a policy.")
@output_option("POLICY", "Save the learned policy.")
@seed_option
@json_option
@with_learner
@with_loader
def learn(
    problem: str, loader: Any, learner: dict[str, Any], options: str | None, output: Path | None, seed: int, json: bool
) -> None:
    """Learn one problem by Q-learning, with one set of options or none."""
    from pod_logic.api import transferring as api

    check_output(output)
    task = loader.task(problem)
    result = api.learn(task, api.load_options(options) if options else None, seed=seed, **learner)
    if output:
        result.policy.save(output)
    if json:
        say_json({"problem": task.name, **result.summary()})
    else:
        say_mappings("the options", result)
        say_learning(task, result)


@click.command()
@_sources_argument
@target_option
@click.option("--method", "-m", "methods", multiple=True, help="Repeat it to compare several.  [default: rules]")
@_learn_sources_option
@click.option("--plot", type=PATH, metavar="FILE", help="Draw the learning curves (PNG, SVG or PDF).")
@seed_option
@json_option
@with_discovery
@with_learner
@with_loader
def transfer(
    sources: Sequence[str],
    loader: Any,
    learner: dict[str, Any],
    discovery: dict[str, Any],
    target: str,
    methods: Sequence[str],
    learn_sources: bool,
    plot: Path | None,
    seed: int,
    json: bool,
) -> None:
    """Discover options, learn a target with them and without, and compare.

    A SOURCE is a problem, a saved policy or saved options.
    """
    from pod_logic.api import transferring as api

    check_output(plot)
    if plot:
        figure_format(plot)
    task, loaded = loader.task(target), _sources(sources, loader)
    for source in loaded:
        if task.is_same_problem(getattr(source, "task", source)):
            note(f"warning: the target {task.name} equals one of the sources")
    comparison = api.transfer(loaded, task, methods, seed=seed, learn_sources=learn_sources, **learner, **discovery)
    if plot:
        comparison.plot(plot)
    if comparison.baseline_refusal:
        note(f"warning: plain Q-learning is left out, since without options {comparison.baseline_refusal}")
    for name in comparison.without_effect():
        note(f"warning: nothing transfers with {name}: no option is defined in any visited state of {task.name}")
    if json:
        say_json(comparison.summary())
        return
    for name, result in comparison.results.items():
        say_mappings(name, result)
    say_methods(comparison)
