"""`run`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pod_logic.cli.arguments import Json, Seed, Target, check_output, with_loader
from pod_logic.cli.display import note, say_fields, say_json
from pod_logic.errors import PodLogicError
from pod_logic.files import write_text


@with_loader
def run(
    options: Annotated[str, typer.Argument(metavar="OPTIONS", help="Saved options, or a policy.")],
    loader: Any,
    target: Target,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the actions in the IPC format.")] = None,
    gif: Annotated[Path | None, typer.Option(metavar="FILE", help="Animate the episode, even if it fails.")] = None,
    max_steps: Annotated[
        int | None, typer.Option(min=1, help="Give up after this many steps.  [default: 100000]")
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Follow options or a policy, with no learning and no search."""
    from pod_logic.api import transferring as api
    from pod_logic.model.state import plan_text

    check_output(plan, gif)
    if gif and gif.suffix.lower() != ".gif":
        raise PodLogicError(f"cannot animate to {gif}: the name must end in .gif")
    task = loader.task(target)
    episode = api.run(task, api.load_options(options), seed=seed, max_steps=max_steps)
    if json:
        say_json(episode.summary())
    else:
        say_fields({name: value for name, value in episode.summary().items() if name != "failure"})
    if gif:
        from pod_logic.interop.drawing.animation import save_gif

        if (frames := save_gif(episode, gif)) <= episode.steps:
            note(f"{gif} shows {frames} evenly spaced states of the {episode.steps + 1:,}")
    if episode.failure:
        recent = " ".join(map(str, episode.plan[-5:])) or "none"
        raise PodLogicError(f"{episode.failure}\n  last actions: {recent}\n  state: {episode.state.excerpt()}")
    if plan:
        write_text(plan, plan_text(episode.plan, -episode.total_reward if task.objective.counts_costs else None))
