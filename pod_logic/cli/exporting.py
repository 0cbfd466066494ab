"""`export`."""

from pathlib import Path
from typing import Any

import click

from pod_logic.cli.arguments import check_output, json_option, output_option, with_loader
from pod_logic.cli.display import say_fields, say_json


@click.command()
@click.argument("problem")
@click.option("--format", type=click.Choice(["pddl", "prism", "npz"], case_sensitive=False), required=True)
@output_option("PATH", "A file or, for pddl, a folder.", required=True)
@json_option
@with_loader
def export(problem: str, loader: Any, format: str, output: Path, json: bool) -> None:
    """Write a task for other tools: PDDL planners, PRISM and Storm, or SciPy and QuantEcon."""
    from pod_logic.interop import exporting

    if format != "pddl":
        check_output(output)
    task = loader.task(problem)
    notes = exporting.export(task, format, output)
    (say_json if json else say_fields)({"problem": task.name, "path": str(output), **notes})
