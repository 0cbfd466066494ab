"""`export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from pod_logic.cli.arguments import Json, Problem, check_output, with_loader
from pod_logic.cli.display import say_fields, say_json


class Format(StrEnum):
    PDDL = "pddl"
    PRISM = "prism"
    NPZ = "npz"


@with_loader
def export(
    problem: Problem,
    loader: Any,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="What to write.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PATH", help="A file or, for pddl, a folder.")],
    json: Json = False,
) -> None:
    """Write a task for other tools: PDDL planners, PRISM and Storm, or SciPy and QuantEcon."""
    from pod_logic.interop import exporting

    if format != Format.PDDL:
        check_output(output)
    task = loader.task(problem)
    notes = exporting.export(task, format.value, output)
    (say_json if json else say_fields)({"problem": task.name, "path": str(output), **notes})
