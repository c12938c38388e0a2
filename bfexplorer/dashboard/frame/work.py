"""A page's running work: its progress, its errors, and stopping it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from html import escape
from typing import Any

import panel as pn

from bfexplorer.dashboard.frame.browser import POLL_SECONDS, connected, page_drawn, safe_to_update
from bfexplorer.dashboard.frame.text import Text, html_pane
from bfexplorer.errors import InputError
from bfexplorer.execution.job import Job, WorkFailed
from bfexplorer.execution.plan import describe
from bfexplorer.execution.pool import shared_pool
from bfexplorer.progress import COMPILING

Step = Callable[[], Awaitable[None]]

MAIN = "main"
TICK_SECONDS = 0.2  # between batches of replicates, each of which repaints a plot
CALL_TICK_SECONDS = 0.05
STATUS_SECONDS = 0.4
MAX_PAUSE_SECONDS = 3.0
DRAWING_SHARE = 0.3  # of the event loop's time, for all visitors together
ABSENT_SECONDS = 2.0  # without a connection, after which the tab counts as closed


class Work:
    """Runs one coroutine in each named slot, and shows the progress of the jobs that they follow."""

    def __init__(self) -> None:
        self.problem = Text(kind="problem")
        self.status = html_pane(align="center")
        self.button = pn.widgets.Button(label="Stop", width=80, visible=False, on_click=self._press)
        self._tasks: dict[str, asyncio.Task[Any] | None] = {}  # None until it begins
        self._requests: dict[str, tuple[Step]] = {}
        self._stopped: dict[str, Step] = {}
        self._jobs: dict[Job, asyncio.Task[Any] | None] = {}
        self._problem_slot = MAIN
        self._shown_at = 0.0
        self._connected_at: float | None = None

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    def start(self, step: Step, *, slot: str = MAIN) -> None:
        """Cancel what runs in the slot, and run this there. Its errors are shown, not raised."""
        self.cancel(slot)
        request = self._requests[slot] = (step,)  # a new tuple, so that its identity names this request
        self._tasks[slot] = None
        self.forgive(slot)

        async def attempt() -> None:
            if self._requests.get(slot) is request:
                await self._attempt(slot, request)

        pn.state.execute(attempt)

    def cancel(self, slot: str) -> None:
        self._requests.pop(slot, None)
        self._stopped.pop(slot, None)
        if task := self._tasks.pop(slot, None):
            task.cancel()
            self._release(task)

    def stop(self) -> None:
        """Stop everything, in a way that `resume` can take up again."""
        for slot, (step,) in list(self._requests.items()):
            self.cancel(slot)
            self._stopped[slot] = step
        self._show_idle()

    def close(self) -> None:
        """Cancel everything without touching the page, which may be gone."""
        for slot in list(self._requests):
            self.cancel(slot)

    def offer(self, step: Step) -> None:
        """Wait with the main work until `resume`."""
        self._stopped[MAIN] = step
        self.button.param.update(label="Run", visible=True)

    def resume(self) -> None:
        for slot, step in list(self._stopped.items()):
            self.start(step, slot=slot)

    async def follow(self, job: Job, what: str = "") -> AsyncIterator[list[Any]]:
        """Yield a job's new outcomes, perhaps none, until it ends. A busier server yields less often."""
        self._jobs[job] = asyncio.current_task()
        started, drew_at = time.monotonic(), None
        try:
            while not (self._tab_closed() or page_drawn()):
                await asyncio.sleep(POLL_SECONDS)
            async for outcomes in job.updates(TICK_SECONDS if job.plan else CALL_TICK_SECONDS):
                self._show_progress(job, what, time.monotonic() - started)
                yield outcomes
                if self._tab_closed():
                    self.stop()
                if outcomes and not job.finished:
                    # Much drawing is deferred, so count all that the loop has done since the last batch.
                    now = time.thread_time()
                    cost, drew_at = now - (drew_at or now), now
                    await asyncio.sleep(min(cost / DRAWING_SHARE, MAX_PAUSE_SECONDS))
            if job.cancelled:
                raise asyncio.CancelledError
        finally:
            self._forget(job)

    async def call(self, what: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """A function's value, computed by a worker while the page shows `what` and its progress."""
        job = shared_pool().call(function, *args, **kwargs)
        async for _ in self.follow(job, what):
            pass
        return job.value

    def forgive(self, slot: str) -> None:
        """Take down a problem that came from this slot. Starting the main work takes down any."""
        if slot in (MAIN, self._problem_slot):
            self.problem.show("")
            self._problem_slot = MAIN

    def report(self, error: Exception, *, slot: str = MAIN) -> None:
        self._problem_slot = slot
        if isinstance(error, InputError):
            self.problem.show(str(error))
        elif isinstance(error, WorkFailed):
            self.problem.show(f"The computation failed. {error}")
        else:
            logging.getLogger(__name__).error("A page failed.", exc_info=error)
            self.problem.show(f"Something went wrong. {describe(error)}")

    async def _attempt(self, slot: str, request: tuple[Step]) -> None:
        task = self._tasks[slot] = asyncio.current_task()
        try:
            await request[0]()
        except asyncio.CancelledError:
            pass
        except Exception as error:
            with suppress(asyncio.CancelledError):
                await safe_to_update()
                self.report(error, slot=slot)
        self._release(task)
        if self._requests.get(slot) is request:
            del self._requests[slot], self._tasks[slot]
            self._show_idle()

    def _release(self, task: asyncio.Task[Any] | None) -> None:
        for job in [job for job, follower in self._jobs.items() if follower is task]:
            self._forget(job)

    def _forget(self, job: Job) -> None:
        job.cancel()
        self._jobs.pop(job, None)

    def _tab_closed(self) -> bool:
        """Bokeh destroys a session up to half a minute after its tab closes, which is long to compute on."""
        if connected():
            self._connected_at = time.monotonic()
        return self._connected_at is not None and time.monotonic() - self._connected_at > ABSENT_SECONDS

    def _show_progress(self, job: Job, what: str, elapsed: float) -> None:
        if job.crashes and not self.problem.text:
            self.problem.show("A worker process crashed. Its work is being tried again with the same seed.")
        if job is not next(reversed(self._jobs), None) or time.monotonic() - self._shown_at < STATUS_SECONDS:
            return
        self._shown_at = time.monotonic()
        if shared_pool().compiling_for(job):
            parts = [COMPILING]
        elif shared_pool().warm:
            left = None if elapsed < 1 else job.seconds_left
            parts = [job.message or what or "Working", f"{job.fraction:.0%}", _time_left(left)]
        else:
            parts = ["Starting the workers"]
        self._set_status(" · ".join(filter(None, parts)), job.fraction)
        self.button.param.update(label="Stop", visible=True)

    def _show_idle(self) -> None:
        if not self.busy:
            self._shown_at = 0.0
            self._set_status("Stopped" if self._stopped else "")
            self.button.param.update(label="Resume", visible=bool(self._stopped))

    def _set_status(self, text: str, fraction: float | None = None) -> None:
        bar = "" if fraction is None else f'<div class="bar"><div style="width:{fraction:.1%}"></div></div>'
        self.status.object = f'<div class="status">{bar}<span>{escape(text)}</span></div>'

    def _press(self, event: object) -> None:
        if self.busy:
            self.stop()
        else:
            self.resume()


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 90:
        return f"about {max(seconds, 1):.0f} s left"
    return f"about {seconds / 60:.0f} min left" if seconds < 5400 else f"about {seconds / 3600:.1f} h left"
