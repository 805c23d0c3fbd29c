"""Progress of long work, told to whoever listens. The library itself prints nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("spanwatch_progress", default=None)


@contextmanager
def on_progress(listener: Listener) -> Iterator[None]:
    """Call `listener(stage, done, total)` during this thread's work; `total` may be None."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(stage: str, done: float, total: float | None = None) -> None:
    """Tell the listener, if there is one, how far `stage` has come."""
    if listener := _listener.get():
        listener(stage, done, total)
