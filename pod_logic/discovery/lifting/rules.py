"""The method `rules`: options as ordered first-order rules."""

from collections.abc import Sequence

from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.language.source import Source
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import Option
from pod_logic.policies.rules import rule_options
from pod_logic.progress import track


def rules(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    from pod_logic.discovery.lifting import relational
    from pod_logic.discovery.lifting.attributes import learning
    from pod_logic.discovery.lifting.coverage import annotated
    from pod_logic.discovery.lifting.demonstrations import demonstrations
    from pod_logic.discovery.lifting.simplification import simplified_text

    with track("Learning rules"):
        shown = demonstrations(sources)
        text = relational.lift(sources, settings.seed) if all(map(_is_relational, sources)) else None
        if text is None or not any(text.options.values()):
            text = learning.lift(shown, settings.seed)
        if not any(text.options.values()):
            return []
        return [*rule_options(Source(annotated(simplified_text(text), shown), "<rules>"))]


def _is_relational(source: Policy) -> bool:
    """Whether there is a goal to regress, and no attribute changes."""
    world = source.task.world
    return world.settings.goal is not None and world.written.keys() <= world.domain.symbols.keys()
