"""Reuse: one stochastic option, the mean of the source policies (Bernstein, 1999)."""

from collections.abc import Sequence

from pod_logic.discovery.pooling import aligned, concatenated
from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.discovery.tables import TableOption
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import Option


def reuse(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    table = concatenated(aligned(sources, "reuse"))
    return [TableOption("reuse", table, grounding="same-objects", proportional=True)]
