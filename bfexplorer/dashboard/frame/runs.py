"""Work that is written to a log as it finishes, and that any number of tabs can follow at once.

Workers import this module, so it must not import Panel.
"""

import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

from bfexplorer.dashboard.frame.locker import Log
from bfexplorer.execution.job import Job
from bfexplorer.execution.plan import Outcome, Plan
from bfexplorer.execution.pool import shared_pool


class Run:
    """A job and what it has given. The job is cancelled when its last follower leaves."""

    _followed: ClassVar[dict[Path, Any]] = {}

    def __init__(self, log: Log | None, logged: list[Any]) -> None:
        self.job: Job | None = None
        self._log = log
        self._followers: set[object] = set()

    @classmethod
    def at(cls, log: Log) -> Self:
        """The run that another tab is following, or else one that starts from what is in the log."""
        return cls._followed.get(log.path) or cls(log, log.read())

    def join(self, follower: object) -> None:
        self._followers.add(follower)
        if self._log:
            self._followed[self._log.path] = self

    def leave(self, follower: object) -> None:
        if self._followers == {follower}:
            if self._log:
                del self._followed[self._log.path]
            if self.job:
                self.job.cancel()
                self.collect()
        self._followers.discard(follower)

    def collect(self) -> None:
        """Take in, and write down, what the job has finished."""


class PlanRun(Run):
    """A plan's replicates. Followers may want different numbers of them."""

    def __init__(self, log: Log, logged: list[Outcome]) -> None:
        super().__init__(log, logged)
        self.outcomes = {outcome.index: outcome for outcome in logged}

    def want(self, plan: Plan) -> None:
        """Compute whatever is missing, and try failed replicates again."""
        if self.job and self.job.plan and not self.job.finished and self.job.plan.count >= plan.count:
            return
        if self.job:
            self.job.cancel()
            self.collect()
        self.outcomes = {index: each for index, each in self.outcomes.items() if each.error is None}
        self.job = shared_pool().start(plan, done=self.outcomes) if self.count(plan) < plan.count else None

    def count(self, plan: Plan) -> int:
        return sum(index < plan.count for index in self.outcomes)

    def of(self, plan: Plan) -> list[Outcome]:
        return [self.outcomes[index] for index in sorted(self.outcomes) if index < plan.count]

    def add(self, outcomes: list[Outcome]) -> None:
        self.outcomes.update((outcome.index, outcome) for outcome in outcomes)
        if self._log and outcomes:
            self._log.append(outcomes)

    def collect(self) -> None:
        if self.job:
            self.add(self.job.take())


class CallRun(Run):
    """One function's value, or the latest that a generator has yielded.

    Attributes:
        stage: How many values have come. A generator that starts again counts only once it is further on.
    """

    def __init__(self, log: Log | None, logged: list[tuple[int, Any] | None]) -> None:
        super().__init__(log, logged)
        self.finished = None in logged
        latest: tuple[int, Any] = next((each for each in reversed(logged) if each), (0, None))
        self.stage, self.value = latest

    def want(self, function: Callable[[], Any]) -> None:
        if not (self.finished or self.job):
            self.job = shared_pool().call(_numbered, function)

    def collect(self) -> None:
        if self.finished or not self.job:
            return
        ended, latest = self.job.finished, self.job.partial
        news: list[Any] = []
        if latest and latest[0] > self.stage:
            self.stage, self.value = latest
            news.append(latest)
        if ended and _succeeded(self.job):
            self.finished = True
            news.append(None)
        if self._log and news:
            self._log.append(news)


def _succeeded(job: Job) -> bool:
    try:
        job.check()
    except Exception:  # each follower raises it
        return False
    return True


def _numbered(function: Callable[[], Any]) -> Iterator[tuple[int, Any]]:
    value = function()
    yield from enumerate(value if isinstance(value, Generator) else [value], 1)


class Pace:
    """Progress that never goes back, and the time left at the rate seen so far."""

    def __init__(self) -> None:
        self.fraction = 0.0
        self._first: tuple[float, float] | None = None

    def note(self, fraction: float) -> None:
        self._first = self._first or (time.monotonic(), fraction)
        self.fraction = max(self.fraction, fraction)

    @property
    def seconds_left(self) -> float | None:
        began, done = self._first or (time.monotonic(), 0.0)
        elapsed = time.monotonic() - began
        if elapsed < 1 or self.fraction <= done:
            return None
        return elapsed * (1 - self.fraction) / (self.fraction - done)
