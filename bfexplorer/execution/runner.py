"""The one way that studies run their replicates: here, on all cores, or on a cluster."""

from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, closing
from contextvars import copy_context
from typing import Any

from threadpoolctl import threadpool_limits

from bfexplorer.execution.plan import Folder, Outcome, Plan
from bfexplorer.execution.pool import Pool, worker_count
from bfexplorer.execution.store import open_store
from bfexplorer.interrupts import interruptible
from bfexplorer.progress import checkpoint, listening

Batches = Generator[list[Outcome], None, None]


def run(
    plan: Plan, *, jobs: int | None = None, out: Folder | None = None, scheduler: Any = None
) -> list[Outcome]:
    """Every replicate's outcome, in order. The arguments are those of `stream`."""
    return sorted(stream(plan, jobs=jobs, out=out, scheduler=scheduler), key=lambda outcome: outcome.index)


def stream(
    plan: Plan, *, jobs: int | None = None, out: Folder | None = None, scheduler: Any = None
) -> Iterator[Outcome]:
    """Each replicate's outcome as it finishes. Where it runs makes no difference to it.

    Args:
        jobs: Worker processes: one for each core by default. With 1, the work is done in this process.
        out: A folder in which to save each outcome first. If it holds this study already, the stored
            results are used, and only missing or failed replicates run. Any other study there is refused.
        scheduler: A Dask scheduler's address, or a `distributed.Client`, to use in place of local cores.
    """
    workers = worker_count(jobs)
    try:
        with ExitStack() as cleanup:
            store = None if out is None else cleanup.enter_context(open_store(out, plan))
            stored = store.finished if store else []
            yield from stored
            done = {outcome.index for outcome in stored}
            left, count = plan.count - len(done), 0
            if not left:
                return
            for batch in cleanup.enter_context(closing(_batches(plan, done, min(workers, left), scheduler))):
                if store and batch:
                    store.add(batch)
                yield from batch
                count += len(batch)
                checkpoint(count / left, f"{len(done) + count} of {plan.count} replicates")
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(
            "Nothing was saved. With --out DIR (out= in Python), a stopped study can resume."
            if out is None
            else f"Finished replicates are saved in {out}. Run the same command again to resume."
        )
        raise


def _batches(plan: Plan, done: Collection[int], workers: int, scheduler: Any) -> Batches:
    if scheduler is not None:
        from bfexplorer.execution.cluster import on_cluster

        return on_cluster(plan, done, scheduler)
    return _inline(plan, done) if workers == 1 else _in_pool(plan, done, workers)


def _inline(plan: Plan, done: Collection[int]) -> Batches:
    # A replicate's checkpoints may stop the study, but its own progress is not the study's.
    outside = copy_context()
    with threadpool_limits(1):
        for index in range(plan.count):
            if index not in done:
                with interruptible(), listening(lambda fraction, message: outside.copy().run(checkpoint)):
                    outcome = plan.outcome(index)
                yield [outcome]


def _in_pool(plan: Plan, done: Collection[int], workers: int) -> Batches:
    with closing(Pool(workers)) as pool:
        job = pool.start(plan, done=done)
        while not job.finished:
            yield job.take(timeout=0.1)
        yield job.take()
        job.check()
