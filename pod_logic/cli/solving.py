"""`solve`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pod_logic.cli.arguments import Json, check_output, with_loader
from pod_logic.cli.display import say_fields, say_json
from pod_logic.errors import PodLogicError
from pod_logic.files import write_text


@with_loader
def solve(
    files: Annotated[list[str], typer.Argument(metavar="[DOMAIN] PROBLEM")],
    loader: Any,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="POLICY", help="Save the policy as Parquet.")
    ] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an optimal plan in the IPC format.")] = None,
    json: Json = False,
) -> None:
    """Solve a problem exactly."""
    if len(files) > 2:
        raise typer.BadParameter("expected a problem, or a domain and a problem")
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
