"""A page's replicates: kept across Stop and Resume, and saved and opened as a file."""

from collections.abc import AsyncIterator, Callable
from typing import Any

import panel as pn

from bfexplorer.dashboard.frame.outputs import download
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.dashboard.frame.work import Work
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Outcome, Plan
from bfexplorer.execution.pool import shared_pool
from bfexplorer.execution.store import FILE_NAME, MAX_UPLOAD_BYTES, StoredStudy, from_bytes, to_bytes

MAX_ON_PAGE = 20_000
MAX_BASES_ON_PAGE = 20_000_000  # a server holds a replicate of every visitor at once

# Checks an uploaded study, and gives its plan and the page's settings that lead to that plan.
Restore = Callable[[StoredStudy], tuple[Plan, dict[str, Any]]]


class Replicates(pn.viewable.Viewer):
    """The outcomes so far of a page's plan. In a layout, it is the controls that save and open them."""

    def __init__(self, page: Any, restore: Restore) -> None:
        super().__init__()
        self.plan: Plan | None = None
        self._outcomes: dict[int, Outcome] = {}
        self._page, self._restore = page, restore
        self._work: Work = page.work
        self._upload = pn.Column(sizing_mode="stretch_width")

    @property
    def outcomes(self) -> list[Outcome]:
        """Those of the present plan, in order."""
        count = self.plan.count if self.plan else 0
        return [self._outcomes[index] for index in sorted(self._outcomes) if index < count]

    async def follow(self, plan: Plan, what: str) -> AsyncIterator[list[Outcome]]:
        """Run what is missing from a plan. Yields all its outcomes, at once and whenever there are more."""
        _check_size(plan.count)
        if not (self.plan and _identity(self.plan) == _identity(plan)):
            self._outcomes = {}
        self.plan = plan
        job = shared_pool().start(plan, done=[each.index for each in self.outcomes if each.error is None])
        shown = False
        async for arrived in self._work.follow(job, what):
            self._outcomes.update((outcome.index, outcome) for outcome in arrived)
            if arrived or not shown:
                shown = True
                yield self.outcomes

    def _content(self) -> bytes:
        return to_bytes(self.plan, self.outcomes) if self.plan else b""

    def _offer_upload(self) -> None:
        # Unlike a FileInput, this sends a large file in chunks that the connection survives.
        dropper = pn.widgets.FileDropper(
            max_file_size=f"{MAX_UPLOAD_BYTES // 10**6}MB", sizing_mode="stretch_width", margin=(0, 8)
        )
        dropper.param.watch(self._uploaded, "value")
        self._upload.objects = [dropper]

    def _uploaded(self, event: Any) -> None:
        if event.new:
            *_, content = event.new.values()
            data = content.encode() if isinstance(content, str) else content
            self._offer_upload()  # a new one, so that the file is not kept
            self._work.start(lambda: self._open(data), slot="open")

    async def _open(self, data: bytes) -> None:
        stored = await self._work.call("Opening", from_bytes, data)
        _check_size(stored.count)
        self.plan, settings = self._restore(stored)
        self._outcomes = {outcome.index: outcome for outcome in stored.outcomes}
        self._page.param.update(**settings)
        self._work.start(self._page.run)  # even if no setting changed

    def __panel__(self) -> pn.Column:
        self._offer_upload()
        return pn.Column(
            download("Save this study", FILE_NAME, self._content, sizing_mode="stretch_width", margin=(8, 8)),
            Text("Open a saved study:", kind="note", margin=(0, 8)),
            self._upload,
            sizing_mode="stretch_width",
            css_classes=["study-file"],
        )


def check_bases(bases: int) -> None:
    if bases > MAX_BASES_ON_PAGE:
        raise InputError(
            f"On a page, taxa x genes x sites may be at most {MAX_BASES_ON_PAGE:,}, not {bases:,}. "
            "For more, use Python or the command line."
        )


def _identity(plan: Plan) -> tuple[Any, ...]:
    return plan.kind, plan.settings, plan.seed


def _check_size(count: int) -> None:
    if count > MAX_ON_PAGE:
        raise InputError(
            f"A page holds up to {MAX_ON_PAGE:,} replicates in all, not {count:,}. "
            "For more, use Python or the command line."
        )
