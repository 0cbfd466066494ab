"""`run`."""

from pathlib import Path
from typing import Any

import click

from pod_logic.cli.arguments import COUNT, PATH, check_output, json_option, seed_option, target_option, with_loader
from pod_logic.cli.display import note, say_fields, say_json
from pod_logic.errors import PodLogicError
from pod_logic.files import write_text


@click.command()
@click.argument("options")
@target_option
@click.option("--plan", type=PATH, metavar="FILE", help="Write the actions in the IPC format.")
@click.option("--gif", type=PATH, metavar="FILE", help="Animate the episode, even if it fails.")
@click.option("--max-steps", type=COUNT, help="Give up after this many steps.  [default: 100000]")
@seed_option
@json_option
@with_loader
def run(
    options: str,
    loader: Any,
    target: str,
    plan: Path | None,
    gif: Path | None,
    max_steps: int | None,
    seed: int,
    json: bool,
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
