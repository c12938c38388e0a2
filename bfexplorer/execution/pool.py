"""A fixed number of worker processes, shared fairly among any number of jobs."""

import atexit
import itertools
import logging
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from multiprocessing import Pipe
from multiprocessing.connection import wait
from typing import Any

import cloudpickle
import loky
from loky.backend.process import LokyProcess

from bfexplorer.checks import checked_count
from bfexplorer.execution.job import Job, WorkFailed
from bfexplorer.execution.plan import Plan, describe
from bfexplorer.execution.worker import serve

MAX_WORKERS = 1024
MAX_CALLS_PER_WORKER = 48
POLL_SECONDS = 0.025
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def worker_count(jobs: int | None) -> int:
    """`jobs`, checked, or else the cores that this process may use."""
    return loky.cpu_count() if jobs is None else checked_count("The number of jobs", jobs, 1, MAX_WORKERS)


class _Process:
    """The pool's end of one worker."""

    def __init__(self, prepare: Callable[[], object] | None) -> None:
        self.connection, far_end = Pipe()
        # Unlike multiprocessing's, a loky process neither forks nor runs the user's script again.
        self.process = LokyProcess(target=serve, args=(far_end, prepare), daemon=True, env=_ONE_THREAD)
        self.process.start()
        far_end.close()
        self.calls: dict[int, tuple[Job, int]] = {}  # by ticket
        self.stopping: set[int] = set()
        self.warm = self.compiling = False

    def send(self, ticket: int, index: int, payload: bytes | None) -> None:
        """Start a call or, without a payload, stop it."""
        with suppress(OSError):  # a dead worker is noticed on reading
            self.connection.send((ticket, index, payload))

    def end(self) -> None:
        self.connection.close()
        self.process.terminate()
        self.process.join()


class Pool:
    """Every job has at least one call running, and idle workers go to the jobs with the fewest.

    One thread does all the talking to workers, so `start` and `call` return at once. Each worker first
    calls `prepare` with its number, and none begins work until worker 0 has done so.
    """

    def __init__(self, jobs: int | None = None, prepare: Callable[[int], object] | None = None) -> None:
        self.size = worker_count(jobs)
        self._prepare = prepare
        self._processes: list[_Process] = []
        self._arrivals: deque[Job] = deque()
        self._jobs: list[Job] = []  # the job served longest ago comes first
        self._tickets = itertools.count()
        self._closed = False
        self._thread = threading.Thread(target=self._manage, name="bfexplorer pool", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    @property
    def warm(self) -> bool:
        """Whether the workers may compute."""
        return any(process.warm for process in self._processes[:1])

    def compiling_for(self, job: Job) -> bool:
        """Whether a job is held up by a worker that is compiling kernels."""
        busy = [process for process in self._processes if process.compiling]
        held = (running for process in busy for running, _ in list(process.calls.values()))
        return job in held if self.warm else bool(busy)

    def start(self, plan: Plan, *, done: Iterable[int] = ()) -> Job:
        """Run a plan's replicates, but for those already `done`."""
        return self._add(Job.for_plan(plan, done))

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Job:
        """Run one function. If it is a generator, what it yields comes back as partial results."""
        return self._add(Job(lambda _: function(*args, **kwargs), [0]))

    def close(self) -> None:
        """End the workers now, whatever they are doing."""
        self._closed = True
        self._thread.join()
        atexit.unregister(self.close)

    def _add(self, job: Job) -> Job:
        self._arrivals.append(job)
        return job

    def _manage(self) -> None:
        with suppress(Exception):  # the first job tries again, and reports why not
            self._fill()
        while not self._closed:
            self._admit()
            self._stop_cancelled()
            while self._start_one():
                pass
            self._hear()
        for job in self._jobs:
            job.cancel()
        for process in self._processes:
            process.end()

    def _fill(self) -> None:
        while len(self._processes) < self.size and not self._closed:
            self._processes.append(_Process(self._prepare and partial(self._prepare, len(self._processes))))

    def _admit(self) -> None:
        while self._arrivals:
            self._jobs.append(self._arrivals.popleft())

    def _stop_cancelled(self) -> None:
        self._jobs = [job for job in self._jobs if not (job.cancelled or job.finished)]
        for process in self._processes:
            for ticket, (job, index) in process.calls.items():
                if job.cancelled and ticket not in process.stopping:
                    process.stopping.add(ticket)
                    process.send(ticket, index, None)

    def _start_one(self) -> bool:
        if not self._jobs:
            return False
        # Dead workers are replaced only when there is work, so one that cannot start does not start forever.
        try:
            self._fill()
        except Exception as error:  # no memory, say, or this is itself a worker of some pool
            if not self._processes:
                reason = f"No worker process could start ({error}). With jobs=1, none is needed."
                self._jobs.pop().abort(WorkFailed(reason))
        if not self._processes:
            return False
        process = min(
            self._processes if self.warm else self._processes[:1],
            key=lambda each: (len(each.calls), not each.warm),
        )
        for job in sorted(self._jobs, key=lambda each: each.running):
            if len(process.calls) >= (MAX_CALLS_PER_WORKER if self.warm and not job.running else 1):
                break
            if (index := job.next_index()) is not None:
                self._jobs.remove(job)
                self._send(process, job, index)
                return True
        return False

    def _send(self, process: _Process, job: Job, index: int) -> None:
        try:
            payload = cloudpickle.dumps(job.plan.part(index).outcome if job.plan else job.function)
        except Exception as error:
            job.abort(WorkFailed(describe(error)))
            return
        ticket = next(self._tickets)
        process.calls[ticket] = job, index
        process.send(ticket, index, payload)
        self._jobs.append(job)

    def _hear(self) -> None:
        if not self._processes:
            time.sleep(POLL_SECONDS)  # on Windows, waiting for nothing returns at once
        ready = wait([process.connection for process in self._processes], POLL_SECONDS)
        for process in [each for each in self._processes if each.connection in ready]:
            try:
                kind, ticket, pickled = process.connection.recv()
            except (EOFError, OSError):
                self._bury(process)
                continue
            if kind == "warm":
                process.warm = True
            elif kind == "compiling":
                process.compiling = pickle.loads(pickled)
            elif ticket in process.calls:
                self._deliver(process, kind, ticket, pickled)

    def _deliver(self, process: _Process, kind: str, ticket: int, pickled: bytes) -> None:
        job, index = process.calls[ticket]
        try:
            content = pickle.loads(pickled)
        except Exception as error:
            kind, content = "raised", WorkFailed(describe(error))
        if kind == "progressed":
            job.progressed(index, *content)
        elif kind == "yielded":
            job.partial = content
        else:
            del process.calls[ticket]
            process.stopping.discard(ticket)
            if not job.cancelled:
                (job.returned if kind == "returned" else job.raised)(index, content)

    def _bury(self, process: _Process) -> None:
        self._processes = [each for each in self._processes if each is not process]
        process.end()
        reason = f"A worker process crashed (exit code {process.process.exitcode})."
        logging.getLogger(__name__).warning("%s Its work gets one more try, with the same seed.", reason)
        for job, index in process.calls.values():
            job.crashed(index, reason)


def _load_kernels(worker: int) -> None:
    """If they have to compile, two workers share that, and the rest then find them cached."""
    from bfexplorer.inference.warmup import load_proposals, warm_up

    if worker < 2:
        (warm_up, load_proposals)[worker]()


@cache
def shared_pool() -> Pool:
    """The one pool of this process, which all of the dashboard's visitors share."""
    return Pool(prepare=_load_kernels)
