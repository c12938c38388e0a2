"""Driving studies of genes from the page, with all that finishes kept in the visitor's locker."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from bfexplorer.dashboard.frame.runs import CallRun
from bfexplorer.dashboard.frame.work import Stretch, Work
from bfexplorer.errors import InputError
from bfexplorer.execution.job import Job
from bfexplorer.execution.pool import shared_pool
from bfexplorer.execution.shelf import Entry, Shelf
from bfexplorer.execution.study import Progress, Step, advance
from bfexplorer.reports.findings import Findings
from bfexplorer.reports.saved_work import fits_file
from bfexplorer.studies.genes.branches import BranchesStudy
from bfexplorer.studies.genes.combinability import CompareStudy
from bfexplorer.studies.genes.congruence import PairsStudy
from bfexplorer.studies.genes.hypotheses import HypothesesStudy
from bfexplorer.studies.genes.study import GeneStudy

REDRAW_SECONDS = 4.0  # while tasks finish
_REDRAW_SHARE = 0.15  # of one worker's time
_LAST_STAGE = ("drop", "refine")  # the fields that only a study's last result depends on


@dataclass
class Course:
    """One study's fullest result so far, and how far its part of the progress bar has filled.

    Attributes:
        stage: How many results the study had yielded by then. Resuming replays the earlier ones unseen.
    """

    study: GeneStudy
    result: Any = None
    stage: int = 0
    done: bool = False
    filled: float = 0.0


class Studies:
    """The studies of one set of genes, one of each kind, which share a folder of fits."""

    def __init__(self, work: Work, folder: Path, on_change: Callable[[], object]) -> None:
        self.work, self.folder, self._on_change = work, folder, on_change
        self.courses: dict[str, Course] = {}

    @property
    def findings(self) -> Findings:
        return Findings.of(*(course.result for course in self.courses.values()))

    def expect(self, study: GeneStudy) -> Course:
        """Make this the study of its kind. An earlier one's result stays only as far as it still holds."""
        before = self.courses.get(study.kind)
        changed = [
            name for name, value in vars(study).items() if before and _differ(before.study, name, value)
        ]
        if before and not changed:
            return before
        course = self.courses[study.kind] = Course(study)
        if before and before.result and set(changed) <= set(_LAST_STAGE):
            dropping = isinstance(study, BranchesStudy)
            course.result = replace(before.result, consequence=None) if dropping else before.result
            course.stage = 1 if dropping else before.stage
        return course

    def forget(self, *kinds: str) -> None:
        for kind in kinds:
            self.courses.pop(kind, None)

    async def pursue(self, study: GeneStudy, start: float = 0.0, end: float = 1.0) -> None:
        """Take a study to its end, filling this part of the progress bar."""
        course = self.expect(study)
        async with aclosing(drive(course, self.folder, self.work, start, end)) as results:
            async for _ in results:
                self._on_change()

    async def file(self) -> bytes:
        """What `out` would hold had these studies been run from Python."""
        order = sorted(
            self.courses, key=lambda kind: kind != HypothesesStudy.kind
        )  # the last one opens first
        job = shared_pool().call(fits_file, [self.courses[kind].study for kind in order], self.folder)
        async for _ in job.updates():
            pass
        return job.value


async def drive(
    course: Course, folder: Path, work: Work, start: float = 0.0, end: float = 1.0
) -> AsyncGenerator[Any, None]:
    """Ever fuller results, each also left in `course`. Cancelling this stops every job that it started."""
    if course.done:
        return
    await asyncio.to_thread(_forget_failures, folder)
    study, finished = course.study, set[str]()

    def stretch(label: str, share: float) -> Stretch:
        """So much of what is left of the bar."""
        ends = course.filled, course.filled + share * (1 - course.filled)
        return Stretch(label, *(start + each * (end - start) for each in ends))

    def fill(share: float, before: float, job: Job) -> None:
        course.filled = max(course.filled, before + share * job.fraction * (1 - before))

    def take(job: Job) -> bool:
        """Whether the job has a result that is fuller than the one on show."""
        if not job.partial:
            return False
        count, progress = job.partial
        stage = count - bool(progress.step)
        if progress.result is None or progress.result is course.result or stage < course.stage:
            return False
        course.result, course.stage = progress.result, stage
        return True

    # Marginal likelihoods take long work between the tasks.
    between = 0.3 * isinstance(study, PairsStudy | CompareStudy)
    several_steps = not isinstance(study, BranchesStudy | HypothesesStudy)
    while True:
        job, before = _advancing(study, folder), course.filled
        try:
            async for _ in work.follow(job, stretch("Reading the fits", between)):
                fill(between, before, job)
                if take(job):
                    yield course.result
        finally:
            job.cancel()
        progress: Progress = job.value[1]
        if not (step := progress.step):
            course.result, course.done = progress.result, True
            yield course.result
            return
        if finished.intersection(task.key for task in step.tasks):
            raise InputError("The server has no room to keep these genes' fits. Choose fewer genes or taxa.")
        if not several_steps:  # after a reload, the bar starts with the tasks that were done before it
            course.filled = max(course.filled, 1 - len(step.tasks) / _task_count(study, step))
        last = not several_steps or (isinstance(study, PairsStudy) and progress.result is not None)
        share = 1.0 if last else 0.5
        job, before = shared_pool().start(step.plan()), course.filled
        fills_in = course.result is not None or isinstance(study, BranchesStudy)
        view, due, asked = None, time.monotonic() + REDRAW_SECONDS, 0.0
        try:
            async for outcomes in work.follow(job, stretch(step.doing, share)):
                fill(share, before, job)
                if outcomes:
                    await asyncio.shield(asyncio.to_thread(_keep, folder, entries := step.entries(outcomes)))
                    finished.update(entry.key for entry in entries if not entry.error)
                if view and view.finished:
                    due = time.monotonic() + max(REDRAW_SECONDS, (time.monotonic() - asked) / _REDRAW_SHARE)
                    fuller, view = take(view), None
                    if fuller:
                        yield course.result
                elif fills_in and outcomes and not view and not job.finished and time.monotonic() > due:
                    view, asked = _advancing(study, folder), time.monotonic()
        finally:
            for each in filter(None, (job, view)):
                each.cancel()
            if late := [outcome for outcome in job.take() if not outcome.error]:
                _keep(folder, step.entries(late))


def _advancing(study: GeneStudy, folder: Path) -> Job:
    """A job whose `partial` is how many values `advance` has yielded, and the latest."""
    run = CallRun(None, [])
    run.want(partial(advance, study, folder))
    assert run.job
    return run.job


def _task_count(study: GeneStudy, step: Step) -> int:
    each_gene = len(study.trees) if isinstance(study, HypothesesStudy) else 1
    genes = study.deciding if isinstance(study, HypothesesStudy) else study.gene_set.genes
    return max(len(genes) * each_gene, len(step.tasks))


def _differ(study: GeneStudy, name: str, value: Any) -> bool:
    return getattr(study, name) is not value and (name == "gene_set" or getattr(study, name) != value)


def _keep(folder: Path, entries: Sequence[Entry]) -> None:
    """The shelf is opened each time, since the locker may have been tidied or emptied meanwhile."""
    with closing(Shelf(folder)) as shelf:
        shelf.add(entries)


def _forget_failures(folder: Path) -> None:
    with closing(Shelf(folder)) as shelf:
        shelf.forget_failures()
