"""The one way that studies run their replicates: here, on all cores, or on a cluster."""

from collections.abc import Collection, Generator, Iterator
from contextlib import closing
from contextvars import copy_context
from typing import Any

from threadpoolctl import threadpool_limits

from bfexplorer.execution.plan import Outcome, Plan
from bfexplorer.execution.pool import Pool, worker_count
from bfexplorer.progress import checkpoint, listening


def run(plan: Plan, *, jobs: int | None = None, out: Any = None, scheduler: Any = None) -> list[Outcome]:
    """Every replicate's outcome, in order. The arguments are those of `stream`."""
    return sorted(stream(plan, jobs=jobs, out=out, scheduler=scheduler), key=lambda outcome: outcome.index)


def stream(
    plan: Plan, *, jobs: int | None = None, out: Any = None, scheduler: Any = None
) -> Iterator[Outcome]:
    workers = min(worker_count(jobs), plan.count)
    with closing(_inline(plan, ()) if workers == 1 else _in_pool(plan, (), workers)) as outcomes:
        for count, outcome in enumerate(outcomes, 1):
            checkpoint(count / plan.count, f"{count} of {plan.count} replicates")
            yield outcome


def _inline(plan: Plan, done: Collection[int]) -> Generator[Outcome, None, None]:
    # A replicate's checkpoints may stop the study, but its own progress is not the study's.
    outside = copy_context()
    with threadpool_limits(1):
        for index in range(plan.count):
            if index not in done:
                with listening(lambda fraction, message: outside.copy().run(checkpoint)):
                    outcome = plan.outcome(index)
                yield outcome


def _in_pool(plan: Plan, done: Collection[int], workers: int) -> Generator[Outcome, None, None]:
    with closing(Pool(workers)) as pool:
        job = pool.start(plan, done=done)
        while not job.finished:
            yield from job.take(timeout=0.05)
            checkpoint()
        yield from job.take()
        job.check()
