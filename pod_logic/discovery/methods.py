"""The discovery methods, by name."""

from collections.abc import Callable, Sequence

from pod_logic.discovery.lifting.rules import rules
from pod_logic.discovery.options import Options
from pod_logic.discovery.perfect import perfect
from pod_logic.discovery.policyblocks import policyblocks
from pod_logic.discovery.ppb import ppb, rpb
from pod_logic.discovery.reuse import reuse
from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.discovery.skills import skills
from pod_logic.discovery.tables import TableOption
from pod_logic.discovery.tops import ptops, rtops, tops
from pod_logic.errors import PodLogicError, unknown_name
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import Option
from pod_logic.policies.statics import check_same_domain

# A policy among the results stands for itself as a portable option.
Method = Callable[[Sequence[Policy], DiscoverySettings], Sequence[Option | Policy]]

BASELINE = "q-learning"
DEFAULT_METHOD = "rules"

METHODS: dict[str, Method] = {
    BASELINE: lambda sources, settings: [],
    "ptops": ptops,
    "ppb": ppb,
    "rtops": rtops,
    "rpb": rpb,
    "tops": tops,
    "perfect": perfect,
    "policyblocks": policyblocks,
    "reuse": reuse,
    "skills": skills,
    "rules": rules,
}
WITHOUT_SOURCES = frozenset([BASELINE, "perfect"])
_BUILT_IN = frozenset(METHODS)


def register_method(name: str, method: Method) -> None:
    """Make a discovery method available by name to `discover`, `transfer` and studies."""
    if name in _BUILT_IN:
        raise PodLogicError(f"'{name}' is a built-in method; choose another name")
    METHODS[name] = method


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    return METHODS[name]


def discover(sources: Sequence[Policy], name: str, settings: DiscoverySettings) -> Options:
    method = method_named(name)
    if not sources and name not in WITHOUT_SOURCES:
        raise PodLogicError(f"{name} needs at least one source")
    for source in sources:
        check_same_domain(sources[0].task, source.task)
        if not len(source):
            raise PodLogicError(
                f"the policy of {source.task.name} is empty: its goal is unreachable, or holds from the start"
            )
    found = method(sources, settings)
    return Options(
        name,
        [TableOption(f"{name}-{n}", each) if isinstance(each, Policy) else each for n, each in enumerate(found, 1)],
    )
