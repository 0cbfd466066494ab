"""How long work reports its progress and stays open to Ctrl-C. The command line listens; a library call is silent."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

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
    from concurrent.futures import Future
    from threading import Thread

    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    Thread(target=work, daemon=True).start()
    return future.result()
