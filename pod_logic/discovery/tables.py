"""A policy table as a portable option, and how it is grounded in a target."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

from pod_logic.discovery.mappings import MappingSearch, frame_of
from pod_logic.discovery.morphisms import check_shared_class, class_counts, mapping_count
from pod_logic.errors import PodLogicError, unknown_name
from pod_logic.model.task import Task
from pod_logic.policies.abstraction import Abstraction
from pod_logic.policies.algebra import same_objects
from pod_logic.policies.matching import Frame, Matcher
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import BoundOption, Option
from pod_logic.policies.statics import check_same_domain, statics_of
from pod_logic.policies.voting import Target, VotingOption

GROUNDINGS = ("per-state", "random", "given", "same-objects", "own")


@dataclass(frozen=True, eq=False)
class TableOption(Option):
    """`grounding` says how the table's objects become the target's.

    - `per-state`: abstract by mapping search, then match each state under every mapping.
    - `random`: one seeded random mapping for abstraction, and one for grounding.
    - `given`: the one `mapping`, from the table's objects to the target's. Others are dropped.
    - `same-objects`: the target has the table's own objects.
    - `own`: `same-objects` in the problem that the table came from, and `per-state` in any other.
    """

    name: str
    policy: Policy
    grounding: str = "per-state"
    mapping: Mapping[str, str] | None = None
    # Act at random in proportion to the matching rows, rather than by their majority.
    proportional: bool = False
    exhaustive: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.grounding not in GROUNDINGS:
            raise unknown_name("grounding", str(self.grounding), GROUNDINGS)

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("name", "policy")}

    def bind(self, task: Task) -> BoundOption:
        policy, statics = self.policy, statics_of(task)
        check_same_domain(policy.task, task)
        check_shared_class(policy.task, task, policy.objects)
        at_home = (
            self.grounding == "own"
            and statics_of(policy.task) == statics
            and len(policy.objects) == len(statics.classes)
        )
        if self.grounding == "same-objects" or at_home:
            colours, target_colours = same_objects(policy.task, policy.objects, task, statics.classes)
            if sorted(map(str, colours.values())) != sorted(map(str, target_colours.values())):
                raise PodLogicError(
                    f"the option '{self.name}' needs the same objects as {policy.task.name}, which {task.name} lacks; "
                    "use a portable method such as ptops or ppb"
                )
            return self._option(
                policy, Frame(policy.task, policy.columns, colours), Target.of(task, target_colours), {}
            )
        if self.grounding == "given":
            mapping = self._given_mapping(task)
            return self._pinned(Abstraction(policy, mapping), mapping, task, {})

        rng = Random(f"{self.seed} {self.name}") if self.grounding == "random" else None
        abstraction, ignored, mapping = MappingSearch(policy, rng).fit(task, exhaustive=self.exhaustive)
        count = mapping_count(class_counts(task), class_counts(policy.task, mapping))
        report = {"ignored": sorted(ignored), "mappings": count}
        if rng:
            return self._pinned(abstraction, mapping, task, report)
        abstract = policy if abstraction.objects == policy.objects else abstraction.policy()
        target = Target.of(task, statics.colours(statics.classes, ignored), statics.among(statics.classes, ignored))
        return self._option(abstract, frame_of(abstract, ignored), target, report | {"score": abstraction.score})

    def _given_mapping(self, task: Task) -> dict[str, str]:
        """The user's pairs that concern this table, and the constants, which map to themselves."""
        own, theirs = statics_of(self.policy.task), statics_of(task)
        pairs = {name: name for name in sorted(own.constants & theirs.classes.keys())} | dict(self.mapping or {})
        mapping = {name: pairs[name] for name in self.policy.objects if name in pairs}
        for name, image in mapping.items():
            if image not in theirs.classes:
                raise unknown_name(f"object of {task.name}", image, theirs.classes)
            if own.classes[name] != theirs.classes[image]:
                raise PodLogicError(
                    f"the mapping takes the {own.classes[name]} '{name}' to the {theirs.classes[image]} '{image}'"
                )
            if list(mapping.values()).count(image) > 1:
                raise PodLogicError(f"the mapping takes two objects of {self.policy.task.name} to '{image}'")
        return mapping

    def _pinned(
        self, abstraction: Abstraction, mapping: dict[str, str], task: Task, report: dict[str, Any]
    ) -> BoundOption:
        abstract = abstraction.policy()
        images: dict[str, Hashable] = {name: name for name in statics_of(task).classes}
        report = report | {"score": abstraction.score, "mapping": mapping}
        return self._option(abstract, Frame(abstract.task, abstract.columns, mapping), Target.of(task, images), report)

    def _option(self, table: Policy, frame: Frame, target: Target, report: dict[str, Any]) -> BoundOption:
        dropped = [name for name in statics_of(table.task).classes if name not in table.objects]
        report = {
            "source": table.task.name,
            "rows": len(table),
            "kept": list(table.objects),
            "dropped": dropped,
        } | report
        return VotingOption(self.name, Matcher(table, frame), target, self.seed, self.proportional, report)
