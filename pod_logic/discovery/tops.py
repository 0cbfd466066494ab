"""Transfer options: every source policy becomes an option (Topin et al., 2015, section 3.2)."""

from collections import Counter
from collections.abc import Sequence

from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.discovery.tables import TableOption
from pod_logic.errors import PodLogicError, unknown_name
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import Option


def _named(sources: Sequence[Policy]) -> list[tuple[str, Policy]]:
    uses = Counter(source.task.name for source in sources)
    return [(s.task.name if uses[s.task.name] == 1 else f"{s.task.name}-{n}", s) for n, s in enumerate(sources, 1)]


def ptops(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    exhaustive = settings.search == "exhaustive"
    return [TableOption(name, source, exhaustive=exhaustive, seed=settings.seed) for name, source in _named(sources)]


def rtops(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    return [TableOption(name, source, grounding="random", seed=settings.seed) for name, source in _named(sources)]


def tops(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    if not settings.mapping:
        raise PodLogicError("tops needs a mapping of source objects to target objects: --map SOURCE=TARGET")
    mapping = {str(name).lower(): str(image).lower() for name, image in settings.mapping.items()}
    known = dict.fromkeys(name for source in sources for name in source.objects)
    for name in mapping.keys() - known:
        raise unknown_name("source object", name, known)
    return [TableOption(name, source, grounding="given", mapping=mapping) for name, source in _named(sources)]
