"""The method `rules`: options as ordered first-order rules."""

from collections.abc import Sequence

from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.language.printer import options_text
from pod_logic.language.source import Source
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import Option
from pod_logic.policies.rules import rule_options


def rules(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    from pod_logic.discovery.lifting import relational
    from pod_logic.discovery.lifting.attributes.learning import lift
    from pod_logic.discovery.lifting.demonstrations import demonstrations

    task = sources[0].task
    if task.world.written.keys() <= task.domain.symbols.keys():
        text = relational.lift(sources, settings.seed)
    else:
        text = lift(demonstrations(sources), settings.seed)
    return [*rule_options(Source(options_text(text), "<rules>"))]
