"""The sizes past which input is refused."""

from dataclasses import dataclass

from pod_logic.errors import LimitError

MAX_FILE_BYTES = 64 * 2**20
# Keeps every recursive pass well inside Python's stack.
MAX_NESTING = 100


@dataclass(frozen=True)
class Limits:
    """Limits that depend on memory and patience. Each has a flag: `states` is `--max-states`."""

    states: int = 10_000_000
    memory_mb: int = 4096
    ground_actions: int = 500_000
    bindings: int = 2_000_000
    outcomes: int = 100_000

    def exceeded(self, name: str, what: str) -> LimitError:
        """The error to raise when `what` has passed the limit called `name`."""
        flag = "--max-" + name.replace("_", "-")
        return LimitError(
            f"{what} (the limit is {getattr(self, name):,}); "
            f"make the problem smaller, or raise the limit with {flag} or Limits({name}=...)"
        )
