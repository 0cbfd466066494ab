"""Perfect: the target's own optimal policy as an option, which bounds what transfer can gain."""

from collections.abc import Sequence

from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.discovery.tables import TableOption
from pod_logic.model.task import Task
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import BoundOption, Option
from pod_logic.policies.solution import Solution


class PerfectOption(Option):
    name = "perfect"

    def bind(self, task: Task) -> BoundOption:
        return TableOption(self.name, Solution(task).policy, grounding="same-objects").bind(task)


def perfect(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    return [PerfectOption()]
