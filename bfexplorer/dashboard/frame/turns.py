"""Keeping the one event loop free to answer every visitor.

Whatever takes long on the loop is done in short steps, with a pause after each. HoloViews takes too long
even for that, so it runs in a thread. It is not thread-safe, and so that thread too waits for its turn.
"""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TypeVar
from weakref import WeakKeyDictionary

Value = TypeVar("Value")

PAUSE_SECONDS = 0.03  # enough to receive a click and answer it
PRELOAD_AFTER_SECONDS = 5.0  # by then the first visitor has points

_queues: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


@asynccontextmanager
async def drawing_turn() -> AsyncIterator[None]:
    """For a step that takes up to a tenth of a second or so. All visitors' steps wait in one queue."""
    async with _queues.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        await asyncio.sleep(PAUSE_SECONDS)
        yield


async def off_the_loop(plotting: Callable[[], Value]) -> Value:
    """Call a function that uses HoloViews, and touches nothing that is on a page."""

    async def in_turn() -> Value:
        async with drawing_turn():
            return await asyncio.to_thread(plotting)

    return await asyncio.shield(in_turn())  # a thread cannot be cancelled, so it must keep its turn


def preload(modules: Sequence[str]) -> None:
    """Import these soon, in the background. On the event loop they would stall everyone for seconds."""

    def load() -> None:
        for module in modules:
            import_module(module)
        gc.freeze()

    timer = threading.Timer(PRELOAD_AFTER_SECONDS, load)
    timer.daemon = True
    timer.start()
