"""Work handed to a pool: how far it is, what it has produced, and how to stop it."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from queue import Empty, SimpleQueue
from typing import Any

from bfexplorer.execution.plan import Plan

MAX_UNREAD = 512  # a job whose results nobody reads waits, and does not fill memory
HEAD_START = 4  # results before anyone has asked: a class that arrives at once needs the cores for its pages


class WorkFailed(RuntimeError):
    """A function raised an unexpected error in a worker, or the worker died."""


class Job:
    """Calls of one function, each on an index. The pool's thread fills it in, and any one thread reads it.

    Attributes:
        partial: The latest value yielded, if the function is a generator.
        crashes: How often a worker died while it ran one of these calls.
    """

    def __init__(
        self, function: Callable[[int], Any], indices: Iterable[int], plan: Plan | None = None
    ) -> None:
        self.function = function
        self.plan = plan
        self.message = ""
        self.partial: Any = None
        self.crashes = 0
        self.cancelled = False
        self._indices = iter(indices)
        self._total = 1
        self._skipped = 0
        self._ended = 0
        self._running: dict[int, float] = {}  # each running call's progress
        self._retries: deque[int] = deque()
        self._retried: set[int] = set()
        self._unread: SimpleQueue[Any] = SimpleQueue()
        self._most_unread = HEAD_START
        self._error: Exception | None = None

    @classmethod
    def for_plan(cls, plan: Plan, done: Iterable[int]) -> "Job":
        skipped = {index for index in done if index < plan.count}
        job = cls(plan.outcome, (index for index in range(plan.count) if index not in skipped), plan)
        job._total, job._skipped = plan.count - len(skipped), len(skipped)
        return job

    def cancel(self) -> None:
        """Start nothing more, and stop running calls at their next checkpoint."""
        self.cancelled = not self.finished or self.cancelled

    @property
    def finished(self) -> bool:
        return self._ended == self._total

    @property
    def fraction(self) -> float:
        return (self._skipped + self._progress) / (self._skipped + self._total)

    @property
    def _progress(self) -> float:
        # How far a replicate says it is would make the bar jump back and forth; whole ones do not.
        return self._ended if self.plan else max(self._ended, self._running.get(0, 0.0))

    @property
    def value(self) -> Any:
        """What a finished single call returned."""
        self.check()
        return self.partial

    def check(self) -> None:
        """Raise the error, if any, that ended the job."""
        if self._error:
            raise self._error

    def take(self, timeout: float = 0) -> list[Any]:
        """The outcomes not yet taken, after waiting up to `timeout` seconds for the first."""
        taken, self._most_unread = [], MAX_UNREAD
        try:
            taken.append(self._unread.get(timeout=timeout))
            while True:
                taken.append(self._unread.get_nowait())
        except Empty:
            return taken

    async def updates(self, every: float = 0.2) -> AsyncIterator[list[Any]]:
        """New outcomes, perhaps none, `every` so many seconds. Leaving the loop cancels the job."""
        try:
            while not self.cancelled:
                last = self.finished
                yield self.take()
                if last:
                    break
                await asyncio.sleep(every)
            self.check()
        finally:
            self.cancel()

    # The rest is for whoever does the work.

    @property
    def running(self) -> int:
        return len(self._running)

    def next_index(self) -> int | None:
        """The call to start next, if one may start now."""
        if self.cancelled or self._unread.qsize() >= self._most_unread:
            return None
        index = self._retries.popleft() if self._retries else next(self._indices, None)
        if index is not None:
            self._running[index] = 0.0
        return index

    def progressed(self, index: int, fraction: float, message: str) -> None:
        self._running[index] = min(fraction, 1.0)
        self.message = "" if self.plan else message

    def returned(self, index: int, value: Any) -> None:
        if self.plan:
            self._unread.put(value)
        else:
            self.partial = value
        self._ended += 1
        del self._running[index]

    def raised(self, index: int, error: Exception) -> None:
        if self.plan:
            self.returned(index, self.plan.failure(index, str(error)))
        else:
            self._error = error
            self.returned(index, self.partial)

    def abort(self, error: Exception) -> None:
        """End a job that cannot start."""
        self._error = error
        self._ended = self._total

    def crashed(self, index: int, reason: str) -> None:
        """Try once more with the same seed, since the worker may have died of something else."""
        self.crashes += 1
        if index in self._retried:
            self.raised(index, WorkFailed(reason))
        else:
            self._retried.add(index)
            self._retries.append(index)
            del self._running[index]
