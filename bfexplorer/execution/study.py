"""The one protocol by which Python, the command line and the pages drive a study of genes.

A study asks its `Work` for each result that it needs, by a key. What is on the shelf comes back at once, so
to resume a study, or to open it, is simply to run it again. `run_study` does missing tasks as they are asked
for. A page cannot wait like that: it calls `advance`, runs the tasks that this returns, and calls it again.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar

from threadpoolctl import threadpool_limits

from bfexplorer.execution.plan import Folder, Outcome, Plan
from bfexplorer.execution.pool import worker_count
from bfexplorer.execution.runner import stream
from bfexplorer.execution.shelf import Entry, Shelf
from bfexplorer.interrupts import interruptible
from bfexplorer.progress import checkpoint, part_of_the_work
from bfexplorer.records import from_record, to_record

Value = TypeVar("Value")
Found = TypeVar("Found", covariant=True)


def key_of(kind: str, *deciding: Any) -> str:
    """A name for work of some kind, from all that decides its result: bytes, or anything with a record."""
    digest = hashlib.blake2b(digest_size=16)
    for each in deciding:
        text = each if isinstance(each, bytes) else json.dumps(to_record(each)).encode()
        digest.update(len(text).to_bytes(8, "little") + text)
    return f"{kind} {digest.hexdigest()}"


@dataclass(frozen=True)
class Task:
    """Work that any worker can do. `function` returns a dataclass, and `cost` is in any one unit."""

    key: str
    name: str
    function: Callable[[], Any]
    cost: float = 1.0

    def __call__(self, index: int, seed: int) -> Any:
        return self.function()


@dataclass(frozen=True)
class Step:
    """Tasks that are still to do, the dearest first. `doing` says what they are, for a progress bar."""

    tasks: Sequence[Task]
    doing: str

    def plan(self) -> Plan:
        return _TaskPlan("tasks", {}, 0, len(self.tasks), _Tasks(self.tasks))

    def entries(self, outcomes: Iterable[Outcome]) -> list[Entry]:
        tasks = self.tasks
        return [Entry(tasks[o.index].key, tasks[o.index].name, o.value, o.error) for o in outcomes]


@dataclass(frozen=True)
class _Tasks:
    tasks: Sequence[Task]

    def __call__(self, index: int, seed: int) -> Any:
        return self.tasks[index](index, seed)


class _TaskPlan(Plan):
    def part(self, index: int) -> Plan:
        return replace(self, task=self.task.tasks[index])  # type: ignore[attr-defined]


class Unfinished(Exception):
    """Raised in place of doing a step, when a page is to do it."""

    def __init__(self, step: Step) -> None:
        self.step = step


class Work:
    """`threads` is how many a study may use for what it computes itself."""

    def __init__(
        self, shelf: Shelf, jobs: int | None = 1, scheduler: Any = None, *, waits: bool = True
    ) -> None:
        self.shelf, self.threads = shelf, worker_count(jobs)
        self._scheduler, self._waits = scheduler, waits

    def entries(self, tasks: Sequence[Task], doing: str, *, light: bool = False) -> Iterator[Entry]:
        """Each task's value or error. `light` tasks take less time in all than starting workers does."""
        missing = {task.key: task for task in tasks if not self.shelf.find(task.key)}
        if missing:
            step = Step(sorted(missing.values(), key=lambda task: -task.cost), doing)
            if not self._waits:
                raise Unfinished(step)
            self._do(step, 1 if light else self.threads)
        return (self.shelf.find(task.key) for task in tasks)  # type: ignore[misc]

    def once(self, key: str, kind: type[Value], function: Callable[[], Value]) -> Value:
        """What `function` returns, computed here unless it is on the shelf."""
        if not (entry := self.shelf.find(key)):
            with interruptible():
                self.shelf.add([entry := Entry(key, "", to_record(function()))])
        return from_record(kind, entry.value, "a saved result")

    def _do(self, step: Step, jobs: int) -> None:
        total, done = sum(task.cost for task in step.tasks), 0.0
        checkpoint(0.0, step.doing)
        outcomes = stream(step.plan(), jobs=jobs, scheduler=self._scheduler)
        with closing(outcomes):  # type: ignore[type-var]
            for count in range(1, len(step.tasks) + 1):
                with part_of_the_work(
                    done / total, done / total, f"{step.doing}, {count} of {len(step.tasks)}"
                ):
                    outcome = next(outcomes)
                self.shelf.add(step.entries([outcome]))
                done += step.tasks[outcome.index].cost


class Study(Protocol[Found]):
    def results(self, work: Work) -> Iterator[Found]:
        """Ever fuller results. The last is the whole."""


def run_study(
    study: Study[Value], *, jobs: int | None = None, out: Folder | None = None, scheduler: Any = None
) -> Value:
    """A study's whole result. The arguments are those of `runner.stream`."""
    try:
        with closing(Shelf(out)) as shelf, threadpool_limits(1):
            shelf.forget_failures()
            *_, result = study.results(Work(shelf, jobs, scheduler))
            return result
    except KeyboardInterrupt as interrupt:
        interrupt.__notes__ = [
            "Nothing was saved. "
            "With --out DIR (--fits DIR for report, out= in Python), a stopped study can resume."
            if out is None
            else f"Finished work is saved in {out}. Run the same command again to resume."
        ]
        raise


@dataclass(frozen=True)
class Progress(Generic[Value]):
    """The fullest result so far, if any, and the step that must come before the next; None at the end."""

    result: Value | None
    step: Step | None = None


def advance(study: Study[Value], folder: Folder) -> Iterator[Progress[Value]]:
    """Take a study as far as the folder's shelf allows, on one core. Only the last value can have a step."""
    result = None
    with closing(Shelf(folder)) as shelf:
        try:
            for result in study.results(Work(shelf, waits=False)):
                yield Progress(result)
        except Unfinished as unfinished:
            yield Progress(result, unfinished.step)
