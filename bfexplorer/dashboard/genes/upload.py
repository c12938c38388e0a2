"""Files from the visitor's computer, handed over when all of a drop have arrived."""

import asyncio
from collections.abc import Awaitable, Callable
from uuid import uuid4

import panel as pn

from bfexplorer.dashboard.frame.text import Part, Text, html_pane
from bfexplorer.dashboard.frame.work import Work
from bfexplorer.data.limits import MAX_BYTES
from bfexplorer.data.sources import Upload
from bfexplorer.errors import InputError

_LIMIT = f"{MAX_BYTES // 2**20} MB"
_REFUSED = -1
_LATE_SECONDS = 5

# FileDropper reports files one by one, so only the browser knows when the last has been sent. Left to
# itself, FilePond also spends a second on each file to show its animation.
_COUNT_WHEN_SENT = """<script>(() => {
  FilePond.setOptions({allowMinimumUploadDuration: false, maxParallelUploads: 8, itemInsertInterval: 0})
  const tell = (event, count) => {
    if (!event.composedPath().some(element => element.classList?.contains("drop-%(tag)s"))) return
    for (const model of Bokeh.documents.flatMap(each => [...each.all_models]))
      if (model.tags.includes("%(tag)s")) model.value = count
  }
  const count = event => event.detail.pond.getFiles().length
  document.addEventListener("FilePond:processfiles", event => tell(event, count(event)))
  document.addEventListener("FilePond:addfile", event => event.detail.error && tell(event, %(refused)d))
})()</script>"""
_STYLE = """
.filepond--root { margin: 0 !important; max-height: 200px; }
.filepond--root .filepond--drop-label { min-height: 52px !important; }
.filepond--root .filepond--drop-label label { font-size: 13px; }
"""


class Uploader(Part):
    """Calls `read` with each drop's files. If that succeeds they are kept, for a later drop to add to."""

    def __init__(self, work: Work, read: Callable[[list[Upload]], Awaitable[None]]) -> None:
        self.files: list[Upload] = []
        self._work, self._read, self._tag = work, read, uuid4().hex
        self._sent = pn.widgets.IntInput(value=0, visible=False, tags=[self._tag])
        self._sent.param.watch(self._all_sent, "value")
        self._add = pn.widgets.Checkbox(label="Add to the files already read", visible=False, margin=(2, 8))
        self._place = pn.Column(self._dropper(), sizing_mode="stretch_width", css_classes=["upload"])
        self._layout = pn.Column(
            self._place,
            Text(
                f"Alignments, a zip, a partition file or tree samples: all at once, up to {_LIMIT}.",
                kind="note",
                margin=(0, 8, 4, 8),
            ),
            self._add,
            self._sent,
            html_pane(_COUNT_WHEN_SENT % {"tag": self._tag, "refused": _REFUSED}, margin=0),
            sizing_mode="stretch_width",
        )

    def _dropper(self) -> pn.widgets.FileDropper:
        return pn.widgets.FileDropper(
            multiple=True,
            previews=[],
            width=None,
            max_total_file_size=f"{MAX_BYTES // 1000 + 1}KB",
            chunk_size=4_000_000,
            sizing_mode="stretch_width",
            margin=(4, 8),
            stylesheets=[_STYLE],
            css_classes=[f"drop-{self._tag}"],
        )

    def _all_sent(self, event: object) -> None:
        if count := self._sent.value:
            dropper = self._place[0]
            self._work.start(lambda: self._take(dropper, count), slot="upload")

    async def _take(self, dropper: pn.widgets.FileDropper, count: int) -> None:
        for _ in range(10 * _LATE_SECONDS):
            if len(dropper.value) >= count:
                break
            await asyncio.sleep(0.1)
        self._place[0], self._sent.value = self._dropper(), 0
        if count == _REFUSED:
            raise InputError(f"Those files were not read: the limit is {_LIMIT} in all.")
        if len(dropper.value) < count:
            raise InputError(
                "Those files were not read, as two have the same name. Rename one, or zip their folders."
            )
        files = sorted((dict(self.files if self._add.value else ()) | dropper.value).items())
        await self._read(files)
        self.files = files
        self._add.param.update(value=False, visible=True)

    def __panel__(self) -> pn.Column:
        return self._layout
