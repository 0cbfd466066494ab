"""A checked study. It holds everything that its trials need, so that a worker reads no file."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from pod_logic import __version__
from pod_logic.discovery.methods import Method
from pod_logic.discovery.options import Options
from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.language.definitions import Problem
from pod_logic.language.families import is_random
from pod_logic.language.printer import domain_text, problem_text
from pod_logic.learning.settings import LearnerSettings
from pod_logic.limits import Limits
from pod_logic.policies.policy import Policy


def digest(value: Any) -> str:
    data = json.dumps(value, sort_keys=True, default=str).encode()
    return hashlib.sha256(data).hexdigest()[:16]


class Family(NamedTuple):
    """A problem, one member of a family or, without a `seed`, a family whose members each trial draws."""

    problem: Problem
    seed: int | None

    @property
    def is_drawn(self) -> bool:
        return self.seed is None and is_random(self.problem)

    def identity(self) -> Any:
        return domain_text(self.problem.domain), problem_text(self.problem), self.seed


class Saved(NamedTuple):
    """What a file holds, and a digest of the file."""

    content: Options | Policy
    checksum: str

    def identity(self) -> Any:
        return self.checksum


@dataclass(frozen=True)
class Variant:
    """One method with one choice of settings: a curve in a figure."""

    label: str
    method: str
    learner: LearnerSettings
    discovery: DiscoverySettings
    # How the sources are learned, or None if they are solved.
    source_learner: LearnerSettings | None = None
    # Options from a file, or a method that was registered from Python.
    saved: Saved | None = None
    function: Method | None = None

    def settings(self) -> dict[str, Any]:
        found = {name: value for name, value in asdict(self.discovery).items() if name != "seed"}
        learned = self.source_learner and asdict(self.source_learner)
        return {"label": self.label, "method": self.method, **asdict(self.learner), **found, "learn_sources": learned}


@dataclass(frozen=True)
class Experiment:
    name: str
    sources: tuple[Family | Saved, ...]
    # How many members to draw from the families among the sources.
    source_count: int
    same_sources: bool
    target: Family
    variants: tuple[Variant, ...]
    trials: int
    seed: int
    limits: Limits
    # The sources and the target as the study names them.
    references: dict[str, Any]

    @cached_property
    def identity(self) -> dict[str, str]:
        """Everything that a trial's result depends on, in parts that a message can name."""
        return {
            "version of pod_logic": __version__,
            "name": self.name,
            "seed": str(self.seed),
            "sources or their domain": digest(
                [[each.identity() for each in self.sources], self.source_count, self.same_sources]
            ),
            "target or its domain": digest(self.target.identity()),
            "methods or settings": digest([each.settings() for each in self.variants]),
            "options files": digest(sorted({each.saved.checksum for each in self.variants if each.saved})),
            "code of a registered method": digest(sorted({_code(v.function) for v in self.variants if v.function})),
        }

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.identity)

    def describe(self) -> dict[str, Any]:
        drawn = any(isinstance(each, Family) and each.is_drawn for each in self.sources)
        return {
            "name": self.name,
            **self.references,
            **({"source_count": self.source_count, "same_sources": self.same_sources} if drawn else {}),
            "trials": self.trials,
            "seed": self.seed,
            "identity": self.identity,
            "methods": [each.settings() for each in self.variants],
        }


@dataclass(frozen=True)
class Study:
    title: str
    description: str
    # The file as it was written, for the report.
    text: str
    experiments: tuple[Experiment, ...]


def slug(name: str) -> str:
    """A name that is safe as part of a file's, on any system."""
    return re.sub(r"\W+", "-", name.lower()).strip("-").encode()[:120].decode(errors="ignore") or "experiment"


def _code(value: Any, depth: int = 0) -> str:
    """A function's instructions, and the values bound into it, as text that is the same in every process."""
    parts: list[Any]
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        named = [value.__globals__.get(name) for name in value.__code__.co_names]
        constants = [each for each in named if isinstance(each, (int, float, str, tuple))]
        helpers = [each for each in named if isinstance(each, FunctionType) and each.__module__ == value.__module__]
        # A list or a dictionary in a closure is more often a cache or a log than a setting.
        bound = [each for each in cells if not isinstance(each, (list, dict, set))]
        parts = [value.__code__, value.__defaults__, value.__kwdefaults__, *bound, *constants, *helpers]
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_names, *value.co_consts]
    elif isinstance(value, partial):
        parts = [value.func, *value.args, *sorted(value.keywords.items())]
    elif isinstance(value, MethodType):
        parts = [value.__func__, vars(value.__self__) if hasattr(value.__self__, "__dict__") else None]
    elif callable(value) and isinstance(value.__call__, MethodType):
        parts = [value.__call__]
    elif isinstance(value, (set, frozenset)):
        parts = sorted(value, key=repr)
    else:
        return re.sub(r" at 0x\w+", "", repr(value))
    return digest([_code(part, depth + 1) for part in parts]) if depth < 6 else ""
