"""Keeping the one event loop free to answer every visitor.

Bokeh switches its checks of values on and off for all threads at once, so plots cannot be drawn in another
thread. They are drawn in short steps instead, with a pause after each.
"""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib import import_module
from weakref import WeakKeyDictionary

PAUSE_SECONDS = 0.03  # enough to receive a click and answer it
PRELOAD_AFTER_SECONDS = 5.0  # by then the first visitor has points

_queues: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


@asynccontextmanager
async def drawing_turn() -> AsyncIterator[None]:
    """For a step that takes up to a tenth of a second or so. All visitors' steps wait in one queue."""
    async with _queues.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        await asyncio.sleep(PAUSE_SECONDS)
        yield


def preload(modules: Sequence[str]) -> None:
    """Import these soon, in the background. On the event loop they would stall everyone for seconds."""

    def load() -> None:
        for module in modules:
            import_module(module)
        gc.freeze()

    timer = threading.Timer(PRELOAD_AFTER_SECONDS, load)
    timer.daemon = True
    timer.start()
