"""Driving a study of genes from the page, with all that finishes kept in the visitor's locker."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from bfexplorer.dashboard.frame.work import Work
from bfexplorer.dashboard.genes.request import Request
from bfexplorer.execution.pool import shared_pool
from bfexplorer.execution.shelf import Shelf
from bfexplorer.execution.study import Progress, Study, advance
from bfexplorer.reports.findings import Analysed
from bfexplorer.studies.genes.combinability import CompareStudy
from bfexplorer.studies.genes.congruence import PairsStudy

REDRAW_SECONDS = 4.0  # while tasks finish

Found = TypeVar("Found")


def analyse(request: Request, work: Work) -> AsyncIterator[Analysed]:
    """Ever fuller results."""
    kind = CompareStudy if len(request.genes.genes) == 1 else PairsStudy
    study: Study[Analysed] = kind(request.genes, request.analysis, request.seed, request.models)
    return drive(study, work.locker.folder("fits"), work)


async def drive(study: Study[Found], folder: Path, work: Work) -> AsyncIterator[Found]:
    with closing(await asyncio.to_thread(Shelf, folder)) as shelf:
        await asyncio.to_thread(shelf.forget_failures)
        while True:
            job, progress = shared_pool().call(advance, study, folder), Progress[Found](None)
            async for _ in work.follow(job, "Reading the fits"):
                if job.partial is not None and job.partial is not progress:
                    progress = job.partial
                    if progress.result is not None:
                        yield progress.result
            if not (step := progress.step):
                return
            view, viewed = None, time.monotonic()
            async for outcomes in work.follow(shared_pool().start(step.plan()), step.doing):
                await asyncio.to_thread(shelf.add, step.entries(outcomes))
                if view and view.finished:
                    if (result := view.value.result) is not None:
                        yield result
                    view, viewed = None, time.monotonic()
                elif not view and outcomes and time.monotonic() - viewed > REDRAW_SECONDS:
                    view = shared_pool().call(advance, study, folder)
