"""How long computations report progress and get stopped, without knowing who runs them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[float | None, str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)

COMPILING = "The kernels are compiling. This takes up to a minute, on their first use only."

# Told True when this process begins to compile a kernel, and False when it has finished.
compile_watchers: list[Callable[[bool], None]] = []


class Cancelled(BaseException):
    """Nobody wants this work any more. Like KeyboardInterrupt, it passes through `except Exception`."""


def checkpoint(fraction: float | None = None, message: str = "") -> None:
    """Let the listener stop the work, by raising Cancelled; with a `fraction`, also report progress.

    Long loops call this at least every few tenths of a second.
    """
    if listener := _listener.get():
        listener(fraction, message)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the checkpoints of the enclosed work to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def part_of_the_work(start: float, end: float, message: str = "") -> Iterator[None]:
    """Report the enclosed work's progress as this stretch of the whole, and under this message if given."""
    outer = _listener.get() or (lambda fraction, message: None)

    def report(fraction: float | None, own_message: str) -> None:
        outer(None if fraction is None else start + fraction * (end - start), message or own_message)

    with listening(report):
        checkpoint(0.0)
        yield
