"""Writes a task for other tools."""

from importlib import import_module

from pod_logic.errors import unknown_name
from pod_logic.files import PathLike
from pod_logic.model.task import Task

# Each is a module with a function `write`, imported only when it is asked for.
FORMATS = ("pddl", "prism", "npz")


def export(task: Task, format: str, path: PathLike) -> dict[str, str]:
    """Write a task as `prism`, as `npz`, or as `pddl` in a folder. Return notes on how it was encoded."""
    if format not in FORMATS:
        raise unknown_name("format", str(format), FORMATS)
    notes: dict[str, str] = import_module(f"{__name__}.{format}").write(task, path)
    return notes
