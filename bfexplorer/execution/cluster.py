"""Replicates on Dask distributed. Nothing else imports Dask, and this only when a scheduler is named."""

import time
import uuid
from collections.abc import Collection, Generator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from importlib.metadata import version
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Outcome, Plan, describe
from bfexplorer.progress import Cancelled, checkpoint, listening

try:
    import distributed
except ImportError:
    raise InputError('Running on a cluster needs Dask: pip install "bfexplorer[dask]"') from None

_VERSION = version("bfexplorer")
CONNECT_SECONDS = 10
MIN_IN_FLIGHT = 256  # enough of a queue that an adaptive cluster grows


def on_cluster(plan: Plan, done: Collection[int], scheduler: Any) -> Generator[list[Outcome], None, None]:
    """Outcomes as they finish. `scheduler` is an address, or a Client, which is left open."""
    with ExitStack() as cleanup:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            client = cleanup.enter_context(_connect(scheduler))
        name = f"bfexplorer-{plan.kind}-{uuid.uuid4().hex}"
        indices = (index for index in range(plan.count) if index not in done)
        flying: dict[Any, int] = {}
        landed: SimpleQueue[Any] = SimpleQueue()
        cleanup.callback(_stop, client, name, flying)
        window, measured = MIN_IN_FLIGHT, 0.0
        while True:
            if time.monotonic() - measured > 5:
                window, measured = max(MIN_IN_FLIGHT, 3 * sum(client.nthreads().values())), time.monotonic()
            for index in islice(indices, max(0, window - len(flying))):
                future = client.submit(
                    _replicate, plan.part(index), index, name, _VERSION, key=f"{name}-{index}"
                )
                flying[future] = index
                future.add_done_callback(landed.put)
            if not flying:
                return
            checkpoint()
            with suppress(Empty):
                future = landed.get(timeout=0.1)
                yield [_outcome(future, plan, flying.pop(future))]


def _connect(address: str) -> "distributed.Client":
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answered at {address}: {error}") from None


def _outcome(future: Any, plan: Plan, index: int) -> Outcome:
    """A replicate's own errors are in its outcome, so any other is the cluster's, and ends the study."""
    try:
        return future.result()
    except distributed.KilledWorker:
        return plan.failure(index, "Every Dask worker that tried this replicate died.")
    except CancelledError as error:
        raise OSError(f"The Dask scheduler dropped the work: {error}") from None
    except InputError:
        raise
    except Exception as error:
        raise OSError(f"A Dask worker could not run bfexplorer: {describe(error)}") from error


def _stop(client: "distributed.Client", name: str, flying: dict[Any, int]) -> None:
    """Dask cancels only tasks that have not begun; the event stops those that have."""
    if flying and client.status == "running":
        with suppress(OSError):
            client.cancel(list(flying))
            distributed.Event(name, client).set()


def _replicate(plan: Plan, index: int, name: str, client_version: str) -> Outcome:
    if client_version != _VERSION:
        raise InputError(f"A Dask worker has bfexplorer {_VERSION}, and this is {client_version}.")
    asked = time.monotonic()

    def listener(fraction: float | None, message: str) -> None:
        nonlocal asked
        if time.monotonic() - asked > 1:
            asked = time.monotonic()
            if distributed.Event(name).is_set():
                raise Cancelled

    try:
        with listening(listener):
            return plan.outcome(index)
    except Cancelled:
        return plan.failure(index, "Cancelled.")
