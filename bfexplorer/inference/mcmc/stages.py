"""Progress of work that comes in stages."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context

from bfexplorer.progress import checkpoint, listening


@contextmanager
def stage(start: float, stop: float, message: str = "") -> Iterator[None]:
    """Report the enclosed work's progress as the part of the whole from `start` to `stop`.

    `message` stands wherever the work gives none of its own.
    """
    outside, reached = copy_context(), 0.0

    def forward(fraction: float | None, note: str) -> None:
        nonlocal reached
        if fraction is None:
            outside.run(checkpoint)
            return
        reached = max(reached, min(fraction, 1.0))
        outside.run(checkpoint, start + (stop - start) * reached, note or message)

    with listening(forward):
        checkpoint(0.0)
        yield
