"""A page's running work: its progress, its errors, stopping it, and keeping what it finishes."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any

import panel as pn

from bfexplorer.dashboard.frame.browser import Presence
from bfexplorer.dashboard.frame.locker import Locker
from bfexplorer.dashboard.frame.runs import CallRun, Pace, PlanRun, Run
from bfexplorer.dashboard.frame.text import Text, html_pane, in_page_terms
from bfexplorer.errors import InputError
from bfexplorer.execution.job import Job, WorkFailed
from bfexplorer.execution.plan import Outcome, Plan, describe
from bfexplorer.execution.pool import shared_pool
from bfexplorer.progress import COMPILING

Step = Callable[[], Awaitable[None]]

MAIN = "main"
TICK_SECONDS = 0.2  # between batches of replicates, each of which repaints a plot
CALL_TICK_SECONDS = 0.05
STATUS_SECONDS = 0.4
MAX_PAUSE_SECONDS = 3.0
DRAWING_SHARE = 0.3  # of one core, for all visitors together


@dataclass(frozen=True)
class Stretch:
    """A label for work that fills only this part of the progress bar. With no length, it shows no bar."""

    label: str
    start: float = 0.0
    end: float = 0.0


class _Following:
    """One coroutine's interest in a run."""

    def __init__(self, run: Run, what: str | Stretch) -> None:
        self.run, self.task, self.pace = run, asyncio.current_task(), Pace()
        self.stretch = Stretch(what, 0, 1) if isinstance(what, str) else what
        self.drew_at: float | None = None


class Work:
    """Runs one coroutine in each named slot. They compute through `call`, `recall`, `stages` and `outcomes`.

    All but `call` keep what they finish in the locker, so Resume, a reload and a restarted server repeat
    none of it.
    """

    def __init__(self, locker: Locker, on_idle: Callable[[], object] = lambda: None) -> None:
        self.locker = locker
        self.problem = Text(kind="problem")
        self.status = html_pane(align="center")
        self.button = pn.widgets.Button(label="Stop", width=80, visible=False, on_click=self._press)
        self._on_idle = on_idle
        self._tasks: dict[str, asyncio.Task[Any] | None] = {}  # None until it begins
        self._requests: dict[str, tuple[Step]] = {}
        self._stopped: dict[str, Step] = {}
        self._following: list[_Following] = []
        self._problem_slot = MAIN
        self._shown_at = 0.0
        self._presence = Presence()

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

    def on_request(self, step: Step, slot: str, *subject: Any) -> Callable[[], None]:
        """What a button calls to run `step`. If the visitor asked about `subject` before, it runs now."""
        asked = self.locker.log("asked", *subject)
        if asked.read():
            self.start(step, slot=slot)

        def ask() -> None:
            asked.append([True])
            self.start(step, slot=slot)

        return ask

    async def call(self, what: str | Stretch, function: Callable[..., Any], /, *args: Any, **kw: Any) -> Any:
        """A function's value, computed by a worker while the page shows `what`. It is not kept."""
        return [each async for each in self._values(CallRun(None, []), what, partial(function, *args, **kw))][
            -1
        ]

    async def recall(
        self, what: str | Stretch, function: Callable[..., Any], /, *args: Any, **kw: Any
    ) -> Any:
        """As `call`, but computed only once for the same function and arguments."""
        return [each async for each in self.stages(what, function, *args, **kw)][-1]

    async def stages(
        self, what: str | Stretch, function: Callable[..., Any], /, *args: Any, **kw: Any
    ) -> AsyncIterator[Any]:
        """The ever fuller results that a generator yields, from the fullest that has been kept."""
        log = await asyncio.to_thread(self.locker.log, function, args, kw)
        async for value in self._values(CallRun.at(log), what, partial(function, *args, **kw)):
            yield value

    async def outcomes(
        self, what: str | Stretch, plan: Plan, *subject: Any, shared: bool = False
    ) -> AsyncIterator[list[Outcome]]:
        """All of a plan's outcomes so far, in order: at once, and whenever there are more.

        Args:
            subject: Whatever decides them besides the plan's kind, settings and seed, such as the genes.
            shared: They depend on nothing private, so visitors who ask for the same ones get them together.
        """
        identity = plan.kind, plan.settings, plan.seed, *subject
        log = self.locker.log(*identity)
        run = PlanRun.at(self.locker.shared.log(*identity) if shared and not log.path.exists() else log)
        with self._follow(run, what) as following:
            run.want(plan)
            shown = -1
            while shown < plan.count:
                run.collect()
                if (count := run.count(plan)) != shown:
                    yield run.of(plan)
                if count < plan.count:
                    await self._wait(following, count / plan.count, TICK_SECONDS, drew=count != shown)
                shown = count

    def adopt(self, plan: Plan, outcomes: Sequence[Outcome]) -> None:
        """Take outcomes from a visitor's file. No other visitor ever gets them."""
        identity = plan.kind, plan.settings, plan.seed
        run = PlanRun.at(self.locker.log(*identity))
        known = PlanRun.at(self.locker.shared.log(*identity)).outcomes
        run.add([*(each for index, each in known.items() if index not in run.outcomes), *outcomes])

    async def follow(self, job: Job, what: str | Stretch) -> AsyncIterator[list[Any]]:
        """A job's new outcomes, perhaps none, until it ends: for a study that keeps a store of its own."""
        run = Run(None, [])
        run.job = job
        with self._follow(run, what) as following:
            while not job.finished:
                yield (new := job.take())
                tick = TICK_SECONDS if job.plan else CALL_TICK_SECONDS
                await self._wait(following, job.fraction, tick, drew=bool(new))
            yield job.take()
            job.check()

    def forgive(self, slot: str) -> None:
        """Take down a problem that came from this slot. Starting the main work takes down any."""
        if slot in (MAIN, self._problem_slot):
            self.problem.show("")
            self._problem_slot = MAIN

    def report(self, error: Exception, *, slot: str = MAIN) -> None:
        self._problem_slot = slot
        if isinstance(error, InputError):
            self.problem.show(in_page_terms(str(error)))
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
            self.report(error, slot=slot)
        self._release(task)
        if self._requests.get(slot) is request:
            del self._requests[slot], self._tasks[slot]
            self._show_idle()

    async def _values(self, run: CallRun, what: str | Stretch, call: Callable[[], Any]) -> AsyncIterator[Any]:
        with self._follow(run, what) as following:
            run.want(call)
            shown = 0
            while True:
                run.collect()
                if run.stage > shown:
                    shown = run.stage
                    yield run.value
                elif run.finished or not run.job:
                    return
                else:
                    await self._wait(following, run.job.fraction, CALL_TICK_SECONDS)

    @contextmanager
    def _follow(self, run: Run, what: str | Stretch) -> Iterator[_Following]:
        self._following.append(following := _Following(run, what))
        run.join(following)
        try:
            yield following
        finally:
            self._leave(following)

    async def _wait(self, following: _Following, fraction: float, seconds: float, drew: bool = False) -> None:
        """Show progress, and pause. A busier server pauses for longer."""
        following.pace.note(fraction)
        if job := following.run.job:
            job.check()
            self._show_progress(following, job)
        if self._presence.gone():
            self.stop()
        if drew:
            # Much drawing is deferred, so count all that the server has done since the last batch.
            now = time.process_time()
            cost, following.drew_at = now - (following.drew_at or now), now
            seconds += min(cost / DRAWING_SHARE, MAX_PAUSE_SECONDS)
        await asyncio.sleep(seconds)

    def _release(self, task: asyncio.Task[Any] | None) -> None:
        for following in [each for each in self._following if each.task is task]:
            self._leave(following)

    def _leave(self, following: _Following) -> None:
        if following in self._following:
            self._following.remove(following)
            following.run.leave(following)

    def _show_progress(self, following: _Following, job: Job) -> None:
        """The bar belongs to the work that began first, so that it does not jump between two."""
        if job.crashes and not self.problem.text:
            self.problem.show("A worker process crashed. Its work is being tried again with the same seed.")
        if following is not self._following[0] or time.monotonic() - self._shown_at < STATUS_SECONDS:
            return
        self._shown_at, stretch = time.monotonic(), following.stretch
        done = (
            stretch.start + following.pace.fraction * (stretch.end - stretch.start) if stretch.end else None
        )
        if shared_pool().compiling_for(job):
            parts = [COMPILING]
        elif not shared_pool().warm:
            parts = ["Starting the workers"]
        else:
            left = following.pace.seconds_left if stretch.end == 1 else None
            parts = [job.message or stretch.label, "" if done is None else f"{done:.0%}", _time_left(left)]
        self._set_status(" · ".join(filter(None, parts)), done)
        self.button.param.update(label="Stop", visible=True)

    def _show_idle(self) -> None:
        if not self.busy:
            self._shown_at = 0.0
            self._set_status("Stopped" if self._stopped else "")
            self.button.param.update(label="Resume", visible=bool(self._stopped))
            self._on_idle()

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
