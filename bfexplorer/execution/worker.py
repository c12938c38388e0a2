"""Inside a worker process.

The main thread only listens to the pool, so it hears at once of a cancelled call or a dead parent. Each call
has a thread, and they take turns at checkpoints: a worker uses one core, and a long call holds up no other.
"""

import logging
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from bfexplorer.errors import InputError
from bfexplorer.execution.job import WorkFailed
from bfexplorer.execution.plan import describe
from bfexplorer.progress import Cancelled, checkpoint, compile_watchers, listening

TURN_SECONDS = 0.05
PATIENCE_SECONDS = 1.0  # after this long without a checkpoint, the next call starts alongside
REPORT_SECONDS = 0.1


class Turns:
    """A first come, first served lock that a thread cannot keep for long."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[threading.Thread] = deque()
        self._holder: threading.Thread | None = None
        self._since = 0.0

    def take(self, stop: threading.Event) -> None:
        """Carry on if this thread's turn is not over; otherwise wait for its next."""
        me = threading.current_thread()
        if self._holder is me and self._age < TURN_SECONDS:
            return
        with self._changed:
            self.leave()
            self._queue.append(me)
            while not stop.is_set():
                if self._queue[0] is me and (self._holder is None or self._age > PATIENCE_SECONDS):
                    self._holder, self._since = me, time.monotonic()
                    break
                self._changed.wait(PATIENCE_SECONDS / 4)
            self._queue.remove(me)

    def leave(self) -> None:
        with self._changed:
            if self._holder is threading.current_thread():
                self._holder = None
            self._changed.notify_all()

    @property
    def _age(self) -> float:
        return time.monotonic() - self._since


class Worker:
    def __init__(self, connection: Connection, prepare: Callable[[], object] | None) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        self._turns = Turns()
        self._stops: dict[int, threading.Event] = {}
        self._prepared = threading.Event()
        compile_watchers.append(partial(self._send, "compiling", -1))
        threading.Thread(target=self._prepare, args=(prepare,)).start()

    def listen(self) -> None:
        while True:
            ticket, index, payload = self._connection.recv()
            if payload is not None:
                self._stops[ticket] = threading.Event()
                threading.Thread(target=self._answer, args=(ticket, index, payload)).start()
            elif stop := self._stops.get(ticket):
                stop.set()

    def _prepare(self, prepare: Callable[[], object] | None) -> None:
        try:
            if prepare:
                prepare()
        except Exception:
            logging.getLogger(__name__).exception("A worker could not load its kernels ahead of time.")
        self._prepared.set()
        self._send("warm", -1, None)

    def _answer(self, ticket: int, index: int, payload: bytes) -> None:
        try:
            self._send("returned", ticket, self._call(ticket, index, payload))
        except Cancelled:
            self._send("raised", ticket, WorkFailed("Cancelled."))
        except InputError as error:
            self._send("raised", ticket, InputError(str(error)))
        except BaseException as error:
            logging.getLogger(__name__).exception("Work failed.")
            self._send("raised", ticket, WorkFailed(describe(error)))
        finally:
            del self._stops[ticket]
            self._turns.leave()

    def _call(self, ticket: int, index: int, payload: bytes) -> Any:
        stop, thread, reported = self._stops[ticket], threading.current_thread(), 0.0

        def listener(fraction: float | None, message: str) -> None:
            nonlocal reported
            if fraction is not None and time.monotonic() - reported > REPORT_SECONDS:
                reported = time.monotonic()
                self._send("progressed", ticket, (float(fraction), message))
            if threading.current_thread() is thread:
                self._turns.take(stop)
            if stop.is_set():
                raise Cancelled

        while not (self._prepared.wait(0.1) or stop.is_set()):
            pass
        with listening(listener):
            checkpoint()
            value = pickle.loads(payload)(index)
            if isinstance(value, Generator):
                partials, value = value, None
                for value in partials:
                    self._send("yielded", ticket, value)
                    checkpoint()
            return value

    def _send(self, kind: str, ticket: int, content: Any) -> None:
        # Pickled apart, so that content the pool cannot load fails only its own call.
        message = (kind, ticket, pickle.dumps(content))
        with self._sending, suppress(OSError):
            self._connection.send(message)


def serve(connection: Connection, prepare: Callable[[], object] | None) -> None:
    """Work until the pool's end of the connection closes, as it does however the parent ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which decides
    if hasattr(os, "nice"):
        os.nice(5)  # the server and the browser come first
    with suppress(EOFError, OSError):
        Worker(connection, prepare).listen()
    os._exit(0)
