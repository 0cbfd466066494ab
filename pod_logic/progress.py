"""How long work reports its progress. The command line listens; a library call is silent."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(description: str, total: int | None) -> Iterator[Advance]:
    yield lambda done: None


listener: ContextVar[Listener] = ContextVar("progress_listener", default=_silent)


def track(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Open a piece of work. Call the yielded function with the amount done so far."""
    return listener.get()(description, total)
