"""From a file, a bundled name or a text to tasks."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import product
from typing import Any

from pod_logic.errors import PodLogicError, unknown_name
from pod_logic.files import PathLike
from pod_logic.language.arithmetic import exact
from pod_logic.language.definitions import Problem
from pod_logic.language.diagnostics import Diagnostic, Report
from pod_logic.language.documents import Definition, Document, check_document, open_document, problem_in, read_document
from pod_logic.language.families import draw, is_random
from pod_logic.language.source import Source
from pod_logic.language.types import Number
from pod_logic.limits import Limits
from pod_logic.model.task import Task

_REDRAWS = 100
_MAX_MEMBERS = 100_000
_SELECTION = re.compile(r"(.+):([^:/\\=,]+=[^:\\]*)")


def number_of(value: object, what: str) -> Number:
    """An exact number from a command line or from Python, where 0.1 means a tenth."""
    text = str(value).strip()
    if re.fullmatch(r"[-+]?(\d{1,50}/0*[1-9]\d{0,50}|(\d{1,50}\.?\d{0,50}|\.\d{1,50})([eE][-+]?\d\d?)?)", text):
        return exact(Fraction(text))
    raise PodLogicError(f"{what} must be a number, not '{value}'")


def seed_of(value: object) -> int:
    seed = number_of(value, "a seed")
    if not isinstance(seed, int):
        raise PodLogicError(f"a seed must be a whole number, not {float(seed)}")
    return seed


def split_reference(reference: PathLike) -> tuple[PathLike, list[dict[str, Any]]]:
    """Read `taxi/city:passengers=2,seed=0..19` as a file and the settings of each member that it names."""
    match = _SELECTION.fullmatch(str(reference))
    if not match or os.path.exists(reference):
        return reference, [{}]
    choices: dict[str, range | list[Any]] = {}
    for setting in match[2].split(","):
        name, _, text = (part.strip().lower() for part in setting.partition("="))
        if name == "problem":
            choices[name] = [text]
        elif bounds := re.fullmatch(r"(-?\d{1,18})\.\.(-?\d{1,18})", text):
            choices[name] = range(int(bounds[1]), int(bounds[2]) + 1)
        else:
            choices[name] = [number_of(text, f"'{name}' in {reference}")]
    count = math.prod(map(len, choices.values()))
    if not 0 < count <= _MAX_MEMBERS:
        raise PodLogicError(f"{reference} names {count:,} problems; it must name from 1 to {_MAX_MEMBERS:,}")
    return match[1], [dict(zip(choices, values)) for values in product(*choices.values())]


@dataclass
class Loader:
    """Loads tasks under one set of choices."""

    domain: PathLike | None = None
    discount: float | None = None
    limits: Limits = field(default_factory=Limits)
    # Says whether a drawn member is worth keeping. It needs the engine, so a later layer supplies it.
    is_solvable: Callable[[Task], bool] | None = None
    on_warning: Callable[[Diagnostic], None] = lambda warning: None
    _warned: set[str] = field(default_factory=set)

    def tasks(self, reference: PathLike, settings: Mapping[str, object] | None = None) -> Iterator[Task]:
        """Every task that a reference names. `settings` are a family's parameters, and `seed`."""
        return (self.member(family, seed) for family, seed in self.families(reference, settings))

    def families(
        self, reference: PathLike, settings: Mapping[str, object] | None = None
    ) -> Iterator[tuple[Problem, int]]:
        """As `tasks`, but stops short of drawing: each checked family with its seed, for `member`."""
        path, selections = split_reference(reference)
        report = Report()
        return self._families(open_document(path, report), report, selections, settings or {})

    def task(self, reference: PathLike, settings: Mapping[str, object] | None = None) -> Task:
        if (count := len(split_reference(reference)[1])) > 1:
            raise PodLogicError(f"{reference} names {count} problems, but one is needed here")
        return next(self.tasks(reference, settings))

    def from_text(self, text: str, settings: Mapping[str, object] | None = None) -> Task:
        report = Report()
        return self.member(*next(self._families(read_document(Source(text), report), report, [{}], settings or {})))

    def _families(
        self, document: Document, report: Report, selections: list[dict[str, Any]], settings: Mapping[str, object]
    ) -> Iterator[tuple[Problem, int]]:
        given = {name.lower(): value for name, value in settings.items()}
        families: dict[tuple, Problem] = {}
        for selection in selections:
            chosen = selection | given
            seed, problem = seed_of(chosen.pop("seed", 0)), str(chosen.pop("problem", "")).lower()
            parameters = {name: number_of(value, f"'{name}'") for name, value in chosen.items()}
            key = tuple(parameters.items())
            if key not in families:
                families[key] = self._family(document, problem, report, parameters)
            yield families[key], seed

    def _family(self, document: Document, name: str, report: Report, parameters: Mapping[str, Number]) -> Problem:
        problem = problem_in(document, self._definition(document, name, report), report, self.domain, parameters)
        report.raise_errors()
        assert problem
        for warning in report.diagnostics:
            if str(warning) not in self._warned:
                self._warned.add(str(warning))
                self.on_warning(warning)
        if self.discount is not None:
            discount = number_of(self.discount, "the discount")
            if not 0 <= discount < 1:
                raise PodLogicError(f"the discount must be at least 0 and below 1, not {self.discount}")
            problem = replace(problem, settings=replace(problem.settings, discount=discount))
        return problem

    def _definition(self, document: Document, name: str, report: Report) -> Definition:
        file, definitions = document.source.name, document.of_kind("problem")
        names = [each.name for each in definitions]
        if name in names or (len(names) == 1 and not name):
            return definitions[names.index(name) if name else 0]
        if not definitions:
            check_document(document, report, self.domain)
        report.raise_errors()
        if not definitions:
            kinds = " and ".join(dict.fromkeys(each.kind for each in document.definitions))
            raise PodLogicError(f"{file} defines no problem, only the {kinds}")
        if name:
            raise unknown_name(f"problem in {file}:", name, names)
        raise PodLogicError(
            f"{file} defines several problems ({', '.join(names[:20])}); choose one, as in {file}:problem={names[0]}"
        )

    def member(self, family: Problem, seed: int) -> Task:
        """The seed's draw, or its next if the goal is out of reach."""
        for attempt in range(_REDRAWS):
            task = Task(draw(family, seed, attempt), self.limits)
            needs_check = self.is_solvable and is_random(family) and task.world.settings.goal is not None
            if not needs_check or (self.is_solvable and self.is_solvable(task)):
                return task
        raise PodLogicError(f"the goal is unreachable in each of {_REDRAWS} draws of {family.name}")
