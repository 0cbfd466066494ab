"""Loading and checking files."""

from pod_logic.errors import PodLogicError
from pod_logic.files import PathLike
from pod_logic.language.diagnostics import Diagnostic, LanguageError, Report
from pod_logic.language.review import review_files
from pod_logic.limits import Limits
from pod_logic.model.loading import Loader, split_reference
from pod_logic.model.task import Task


def _may_reach_goal(task: Task) -> bool:
    from pod_logic.engine.space import may_reach_goal

    return may_reach_goal(task)


def loader(domain: PathLike | None = None, discount: float | None = None, limits: Limits | None = None) -> Loader:
    """A loader that redraws a family's unsolvable members."""
    return Loader(domain, discount, limits or Limits(), _may_reach_goal)


def load(
    problem: PathLike,
    /,
    *,
    domain: PathLike | None = None,
    discount: float | None = None,
    limits: Limits | None = None,
    **parameters: float | str,
) -> Task:
    """Load a problem file, or a bundled problem such as `taxi/city-4`.

    For a family, `parameters` replace its defaults and `seed` draws the member. `discount` makes it a reward task.
    In a file with several problems, `problem` names the one to load.
    """
    return loader(domain, discount, limits).task(problem, parameters)


def loads(
    text: str,
    /,
    *,
    domain: PathLike | None = None,
    discount: float | None = None,
    limits: Limits | None = None,
    **parameters: float | str,
) -> Task:
    """As `load`, from a string that holds a problem and, unless it is bundled or given, its domain."""
    return loader(domain, discount, limits).from_text(text, parameters)


def check(*files: PathLike, domain: PathLike | None = None, deep: bool = False) -> list[Diagnostic]:
    """Every error and warning in some files. A domain among them serves the others, and a missing file is an error.

    `deep` adds the slower search for conditions that can never hold.
    """
    report, paths = Report(), []
    for file in files:
        try:
            path = split_reference(file)[0]
            if path != file:  # Members of a family, whose settings may be at fault.
                list(loader(domain).families(file))
            paths.append(path)
        except LanguageError as error:
            for diagnostic in error.diagnostics:
                report.add(diagnostic)
        except PodLogicError as error:
            report.whole_file(str(file), str(error))
    review_files(paths, report, domain, deep)
    return report.diagnostics
