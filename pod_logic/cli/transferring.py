"""`discover`, `learn` and `transfer`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pod_logic.cli.arguments import Json, Problem, Seed, Target, check_output, with_discovery, with_learner, with_loader
from pod_logic.cli.comparisons import say_learning, say_mappings, say_methods
from pod_logic.cli.display import note, say, say_json
from pod_logic.errors import PodLogicError
from pod_logic.figures import figure_format

Sources = Annotated[list[str], typer.Argument(metavar="SOURCE...", help="Problems, or saved policies.")]
LearnSources = Annotated[
    bool, typer.Option("--learn-sources", help="Learn the sources by Q-learning instead of solving them.")
]


def _sources(references: list[str], loader: Any) -> list[Any]:
    """Tasks, and what saved files hold."""
    from pod_logic.discovery.options import is_saved, load_saved

    return [each for name in references for each in ([load_saved(name)] if is_saved(name) else loader.tasks(name))]


@with_loader
@with_learner
@with_discovery
def discover(
    sources: Sources,
    loader: Any,
    learner: dict[str, Any],
    discovery: dict[str, Any],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OPTIONS", help="Where to save the options.")],
    method: Annotated[str | None, typer.Option("--method", "-m", help="The discovery method.")] = None,
    learn_sources: LearnSources = False,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Find options in some sources, and save them."""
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


@with_loader
@with_learner
def learn(
    problem: Problem,
    loader: Any,
    learner: dict[str, Any],
    options: Annotated[str | None, typer.Option(metavar="FILE", help="Saved options, or a policy.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="POLICY", help="Save the learned policy.")
    ] = None,
    seed: Seed = 0,
    json: Json = False,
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


@with_loader
@with_learner
@with_discovery
def transfer(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Problems, saved policies or saved options.")
    ],
    loader: Any,
    learner: dict[str, Any],
    discovery: dict[str, Any],
    target: Target,
    methods: Annotated[
        list[str] | None, typer.Option("--method", "-m", help="A discovery method. Repeat it to compare several.")
    ] = None,
    learn_sources: LearnSources = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the learning curves (PNG, SVG or PDF).")
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Discover options, learn a target with them and without, and compare."""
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
    for name in comparison.without_effect():
        note(f"warning: nothing transfers with {name}: no option is defined in any visited state of {task.name}")
    if json:
        say_json(comparison.summary())
        return
    for name, result in comparison.results.items():
        say_mappings(name, result)
    say_methods(comparison)
