"""A task as a folder with a PDDL or PPDDL domain and problem."""

from contextlib import ExitStack, suppress
from pathlib import Path

from pod_logic.errors import LimitError, PodLogicError
from pod_logic.files import PathLike, read_text, replacing
from pod_logic.interop.exporting.lifted import is_plain, lifted_trees
from pod_logic.interop.exporting.names import comment
from pod_logic.interop.exporting.trees import requirements
from pod_logic.language.printer import Tree, layout
from pod_logic.model.task import Task

_MARK = "; Exported by pod-logic from "


def write(task: Task, path: PathLike) -> dict[str, str]:
    if Path(path).exists() and not Path(path).is_dir():
        raise PodLogicError(f"cannot write {path}: it is a file, and the pddl format needs a folder")
    files = [Path(path, name) for name in ("domain.pddl", "problem.pddl")]
    for file in files:
        if file.is_file() and not read_text(file).startswith(_MARK):
            raise PodLogicError(f"cannot write {file}: it exists and is not an earlier export; choose another folder")
    encoding, (domain, problem) = _encoded(task)
    needed = requirements(domain, problem)
    domain.insert(2, [":requirements", *needed])
    header = f"{_MARK}{comment(task.name)} ({comment(task.domain.name)}).\n; The aim: {task.objective}.\n"
    # Neither file is replaced until both are written.
    with ExitStack() as stack:
        for file, tree in zip(files, (domain, problem)):
            stack.enter_context(replacing(file)).write_text(f"{header}{layout(tree)}\n", "utf-8", newline="\n")
    language = "PPDDL" if {":probabilistic-effects", ":rewards"} & set(needed) else "PDDL"
    notes = {"encoding": f"{encoding} {language}", "requirements": " ".join(needed)}
    return notes | ({} if task.discount is None else {"discount": f"{task.discount:g}, which PDDL cannot state"})


def _encoded(task: Task) -> tuple[str, tuple[list[Tree], list[Tree]]]:
    """The most compact encoding that can hold the task. Only the first needs no compiled engine."""
    if is_plain(task):
        return "lifted", lifted_trees(task)
    from pod_logic.interop.exporting.grounded import GroundedTask
    from pod_logic.interop.exporting.listed import listed_trees

    with suppress(LimitError):
        return "grounded", GroundedTask(task).trees()
    return "a list of the reachable states in", listed_trees(task)
