"""Pages whose result is a study's replicates, which can be saved and opened as a file."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import panel as pn

from bfexplorer.checks import checked_count
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.study_file import read_study, write_study
from bfexplorer.dashboard.frame.upload import Uploader, only_file
from bfexplorer.dashboard.frame.work import Stretch
from bfexplorer.dashboard.page import Answer, Page
from bfexplorer.data.sources import Upload
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Outcome, Plan
from bfexplorer.execution.store import FILE_NAME, MAX_UPLOAD_BYTES, StoredStudy

MAX_ON_PAGE = 20_000
MAX_BASES_ON_PAGE = 20_000_000  # a server holds a replicate of every visitor at once
_FOR_MORE = "For more, use Python or the command line."


class ReplicatingPage(Page):
    def restore(self, stored: StoredStudy, extras: dict[str, Any]) -> tuple[Plan, dict[str, Any]]:
        """Check an uploaded study, and give its plan and the settings that lead to that plan."""
        raise NotImplementedError

    def chosen_replicates(self, each_round: int = 1) -> int:
        """The `replicates` setting, where each stands for so many data sets."""
        count = self.param.values()["replicates"]
        _check_size(count * each_round)
        return checked_count("The number of replicates", count, 1, MAX_ON_PAGE // each_round)

    def present_replicates(
        self,
        answer: Answer,
        plan: Plan,
        outcomes: Sequence[Outcome],
        extras: Callable[[], dict[str, Any]] = dict,
    ) -> None:
        """`present`, with the study's own file. `extras` gives JSON values to save beside the replicates."""
        files = {**answer.files, FILE_NAME: lambda: write_study(plan, outcomes, extras())}
        self.present(replace(answer, files=files if outcomes else {}))

    def saving_controls(self) -> pn.Column:
        return controls.fold("Save or open", lambda: [self._study_file()])

    def _study_file(self) -> pn.Column:
        save = self.download("Save this study", FILE_NAME, **controls.FILL)
        hint = "Open a saved study. The present one is kept, and your browser's Back button returns to it"
        drop = Uploader(self.work, self._open, hint=hint, place="study", megabytes=MAX_UPLOAD_BYTES // 10**6)
        return pn.Column(save, drop, sizing_mode="stretch_width", css_classes=["study-file"])

    async def _open(self, files: list[Upload], added: bool) -> None:
        _, content = only_file(files)
        data = content.encode() if isinstance(content, str) else content
        stored, extras = await self.work.call(Stretch("Opening"), read_study, data)
        _check_size(stored.count)
        plan, settings = await asyncio.to_thread(self.restore, stored, extras)
        self.work.adopt(plan, stored.outcomes)
        self.step(**settings)
        self.work.start(self.run)  # even if no setting changed


def check_bases(bases: int) -> None:
    if bases > MAX_BASES_ON_PAGE:
        raise InputError(
            f"On a page, taxa x genes x sites may be at most {MAX_BASES_ON_PAGE:,}, not {bases:,}. "
            + _FOR_MORE
        )


def _check_size(count: int) -> None:
    if count > MAX_ON_PAGE:
        raise InputError(f"A page holds up to {MAX_ON_PAGE:,} replicates in all, not {count:,}. {_FOR_MORE}")
