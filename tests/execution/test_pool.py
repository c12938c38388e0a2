import asyncio
import os
import threading
import time
from contextlib import closing

import psutil
import pytest
from toy_tasks import endless, eventually, pretend_to_compile, toy_plan

from bfexplorer.errors import InputError
from bfexplorer.execution.job import HEAD_START, MAX_UNREAD, WorkFailed
from bfexplorer.execution.pool import Pool
from bfexplorer.execution.runner import run


@pytest.fixture(scope="module")
def pool():
    with closing(Pool(1)) as pool:
        yield pool


def result(job):
    async def follow():
        async for _ in job.updates(0.03):
            pass
        return job.value

    return asyncio.run(asyncio.wait_for(follow(), 60))


def outcomes(job):
    async def gather():
        return [outcome async for batch in job.updates(0.01) for outcome in batch]

    return sorted(asyncio.run(asyncio.wait_for(gather(), 60)), key=lambda outcome: outcome.index)


def test_a_plan_skips_what_is_done(pool):
    plan = toy_plan(6)
    job = pool.start(plan, done=[1, 4, 99])
    assert outcomes(job) == [plan.outcome(index) for index in (0, 2, 3, 5)]
    assert (job.fraction, job.cancelled) == (1, False)


def test_errors_come_back_in_words(pool):
    def refuse():
        raise InputError("Too few taxa.")

    with pytest.raises(InputError, match="Too few taxa"):
        result(pool.call(refuse))
    with pytest.raises(WorkFailed, match="ZeroDivisionError"):
        result(pool.call(lambda: 1 / 0))
    with pytest.raises(WorkFailed, match="pickle"):
        result(pool.call(print, threading.Lock()))
    with pytest.raises(WorkFailed, match="pickle"):
        result(pool.call(lambda: threading.Lock()))


def test_progress_and_partial_results_arrive_and_cancel_stops_the_work(pool, tmp_path):
    def staged(heartbeat):
        yield "first look"
        endless(heartbeat)

    heartbeat = tmp_path / "heartbeat"
    job = pool.call(staged, heartbeat)
    eventually(lambda: job.message == "halfway" and heartbeat.exists())
    assert (job.partial, job.fraction) == ("first look", 0.5)
    job.cancel()
    eventually(lambda: result(pool.call(threading.active_count)) == 2)
    heartbeat.unlink()
    time.sleep(0.1)
    assert not heartbeat.exists()


def test_endless_work_starves_nobody(pool):
    hogs = [pool.call(endless) for _ in range(3)] + [pool.start(toy_plan(10**6, pause=0.01))]
    visitors = [pool.start(toy_plan(2, seed)) for seed in range(30)]
    assert all(len(outcomes(job)) == 2 for job in visitors)
    assert all(job.fraction > 0 and not job.finished for job in hogs)
    for job in hogs:
        job.cancel()


def test_work_without_checkpoints_starves_nobody():
    with closing(Pool(1)) as pool:
        pool.call(time.sleep, 3600)
        worker = result(pool.call(os.getpid))
    assert not psutil.pid_exists(worker)


def test_a_pool_that_cannot_start_workers_says_so(pool):
    with pytest.raises(WorkFailed, match="No worker process could start"):
        result(pool.call(run, toy_plan(2), jobs=2))


def test_unread_results_do_not_pile_up(pool):
    job = pool.start(toy_plan(10**6))
    eventually(lambda: job.fraction >= HEAD_START / 10**6)
    time.sleep(0.2)
    assert job.fraction == HEAD_START / 10**6
    taken = len(job.take())
    eventually(lambda: job.fraction >= (taken + MAX_UNREAD) / 10**6)
    time.sleep(0.2)
    job.cancel()
    assert len(job.take()) == MAX_UNREAD


def test_a_killed_worker_is_reported_and_nothing_is_lost(pool):
    worker = result(pool.call(os.getpid))
    plan = toy_plan(20, pause=0.02)
    job = pool.start(plan)
    eventually(lambda: job.fraction > 0)
    psutil.Process(worker).kill()
    assert outcomes(job) == [toy_plan(20).outcome(index) for index in range(20)]
    assert job.crashes == 1


def test_a_replicate_that_always_crashes_is_a_failure_with_its_seed(pool):
    found = outcomes(pool.start(toy_plan(3, crash_at=1)))
    assert [outcome.value is None for outcome in found] == [False, True, False]
    assert "crashed (exit code 9)" in found[1].error
    assert found[1].seed == toy_plan(3).outcome(1).seed


def test_a_job_is_told_that_its_worker_is_compiling():
    with closing(Pool(2)) as pool:
        held, free = pool.call(pretend_to_compile), pool.call(endless)
        eventually(lambda: pool.compiling_for(held) and free.fraction)
        assert not pool.compiling_for(free)


def test_no_worker_begins_before_the_first_has_prepared(tmp_path):
    def prepare(worker):
        time.sleep(0.5 * (worker == 0))
        (tmp_path / str(worker)).touch()

    with closing(Pool(2, prepare)) as pool:
        jobs = [pool.call((tmp_path / "0").exists) for _ in range(2)]
        assert [result(job) for job in jobs] == [True, True]
