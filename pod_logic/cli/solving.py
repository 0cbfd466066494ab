"""`solve`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from pod_logic.cli.arguments import PATH, check_output, json_option, output_option, with_loader
from pod_logic.cli.display import say_fields, say_json
from pod_logic.errors import PodLogicError
from pod_logic.files import write_text


@click.command()
@click.argument("files", metavar="[DOMAIN] PROBLEM", nargs=-1, required=True)
@output_option("POLICY", "Save the policy as Parquet.")
@click.option("--plan", type=PATH, metavar="FILE", help="Write an optimal plan in the IPC format.")
@json_option
@with_loader
def solve(files: Sequence[str], loader: Any, output: Path | None, plan: Path | None, json: bool) -> None:
    """Solve a problem exactly."""
    if len(files) > 2:
        raise click.UsageError("expected a problem, or a domain and a problem")
    loader.domain = loader.domain or (files[0] if len(files) == 2 else None)
    check_output(output, plan)
    task = loader.task(files[-1])

    from pod_logic.api.solving import solve as solve_task
    from pod_logic.model.state import plan_text

    solution = solve_task(task)
    actions = solution.plan() if plan else []
    policy = solution.policy if output else None
    if json:
        say_json({"problem": task.name, **solution.summary()})
    else:
        figures = {name: value for name, value in solution.summary().items() if name != "converged"}
        say_fields({"problem": f"{task.name} ({task.domain.name})", **figures, "objective": str(task.objective)})
    if not solution.converged:
        raise PodLogicError("the solver did not converge, so these figures are not exact, and nothing was saved")
    if plan:
        write_text(plan, plan_text(actions, solution.expected_cost))
    if output and policy is not None:
        policy.save(output)
