"""Threads for the kernels of one computation, which release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from threading import Event
from typing import TypeVar

from bfexplorer.progress import Cancelled, checkpoint, listening

Item = TypeVar("Item")
Value = TypeVar("Value")


def run_each(function: Callable[[Item], Value], items: Sequence[Item], threads: int) -> list[Value]:
    """`function` of each item, in order. Stopping the caller stops each thread at its next checkpoint."""
    if threads == 1 or len(items) < 2:
        return [function(item) for item in items]
    stopped = Event()

    def stop_if_asked(_fraction: float | None, _message: str) -> None:
        if stopped.is_set():
            raise Cancelled

    def run(item: Item) -> Value:
        with listening(stop_if_asked):
            checkpoint()
            return function(item)

    with ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(run, item) for item in items]
            pending = set(futures)
            while pending:
                checkpoint()
                done, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
            return [future.result() for future in futures]
        finally:
            stopped.set()
