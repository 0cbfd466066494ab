"""How long work reports its progress and stays open to Ctrl-C. The command line listens; a library call is silent."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_THREAD_NAME = "pod-logic-call"

Advance = Callable[[int], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(description: str, total: int | None) -> Iterator[Advance]:
    yield lambda done: None


listener: ContextVar[Listener] = ContextVar("progress_listener", default=_silent)


def track(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Open a piece of work. Call the yielded function with the amount done so far."""
    return listener.get()(description, total)


def interruptibly(call: Callable[[], T]) -> T:
    """Run a long library call in a thread of its own, so that this one can still take Ctrl-C."""
    from concurrent.futures import ThreadPoolExecutor

    # Python waits for this thread at exit. Shutting down around a library that is still at work would crash.
    pool = ThreadPoolExecutor(1, _THREAD_NAME)
    future = pool.submit(call)
    pool.shutdown(wait=False)
    return future.result()


def has_abandoned_call() -> bool:
    """Whether a call goes on that Ctrl-C interrupted."""
    return any(each.name.startswith(_THREAD_NAME) for each in threading.enumerate())
