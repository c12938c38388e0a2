"""Files from the visitor's computer, handed over when all of a drop have arrived."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from uuid import uuid4

import panel as pn

from bfexplorer.dashboard.frame.text import Part, Text, html_pane
from bfexplorer.dashboard.frame.work import Work
from bfexplorer.data.archives import natural_order
from bfexplorer.data.limits import MAX_BYTES
from bfexplorer.data.sources import Upload
from bfexplorer.errors import InputError

_LATE_SECONDS = 30

# FileDropper reports files one by one, so only the browser knows when the last has been sent. Left to
# itself, FilePond also spends a second on each file to show its animation.
_NAME_WHEN_SENT = """<script>(() => {
  if (window["drop-%(tag)s"]) return
  window["drop-%(tag)s"] = true
  FilePond.setOptions({allowMinimumUploadDuration: false, maxParallelUploads: 8, itemInsertInterval: 0})
  const tell = (event, refused) => {
    if (!event.composedPath().some(element => element.classList?.contains("drop-%(tag)s"))) return
    const {pond} = event.detail, names = pond.getFiles().map(({file}) => file._relativePath || file.name)
    if (!names.length) return
    for (const model of Bokeh.documents.flatMap(each => [...each.all_models]))
      if (model.tags.includes("%(tag)s")) model.value = JSON.stringify({names, refused, at: Date.now()})
    pond.removeFiles()
  }
  document.addEventListener("FilePond:processfiles", event => tell(event, false))
  document.addEventListener("FilePond:addfile", event => event.detail.error && tell(event, true))
})()</script>"""
_DROP_BOX_STYLE = """
:host { --panel-surface-color: var(--surface, #eee); --panel-on-surface-color: var(--muted, #555); }
.filepond--root { margin: 0 !important; max-height: 200px; }
.filepond--root .filepond--drop-label { min-height: 52px !important; }
.filepond--root .filepond--drop-label label { font-size: 13px; }
.filepond--root .filepond--panel-root { background-color: var(--surface, #eee) !important; }
.filepond--root .filepond--credits { display: none; }
"""


def only_file(files: list[Upload]) -> Upload:
    if len(files) > 1:
        raise InputError(f"Drop one file there, not {len(files):,}.")
    return files[0]


class Uploader(Part):
    """Calls `read` with each drop's files, and whether they are to join those of earlier drops."""

    def __init__(
        self,
        work: Work,
        read: Callable[[list[Upload], bool], Awaitable[None]],
        *,
        hint: str,
        place: str = "upload",
        megabytes: int = MAX_BYTES // 2**20,
    ) -> None:
        self._work, self._read, self._tag = work, read, uuid4().hex
        self._limit = f"{megabytes} MB"
        self._sent = pn.widgets.TextInput(visible=False, width=1, tags=[self._tag])
        self._sent.param.watch(self._all_sent, "value")
        self._add = pn.widgets.Checkbox(label="Add to the files already read", visible=False, margin=(2, 8))
        self._dropper = pn.widgets.FileDropper(
            multiple=True,
            previews=[],
            width=None,
            max_total_file_size=f"{megabytes * 2**20 // 1000 + 1}KB",
            chunk_size=4_000_000,
            sizing_mode="stretch_width",
            margin=(4, 8),
            stylesheets=[_DROP_BOX_STYLE],
            css_classes=[place, f"drop-{self._tag}"],
        )
        self._layout = pn.Column(
            self._dropper,
            Text(f"{hint}. Up to {self._limit}.", kind="note", margin=(0, 8, 4, 8)),
            self._add,
            self._sent,
            html_pane(_NAME_WHEN_SENT % {"tag": self._tag}, margin=0),
            sizing_mode="stretch_width",
        )

    def offer_to_add(self, offered: bool) -> None:
        self._add.visible = offered

    def _all_sent(self, event: Any) -> None:
        drop = json.loads(event.new)
        self._work.start(partial(self._take, drop["names"], drop["refused"]), slot="upload")

    async def _take(self, names: list[str], refused: bool) -> None:
        for _ in range(0 if refused else 10 * _LATE_SECONDS):
            if self._dropper.value.keys() >= set(names):
                break
            await asyncio.sleep(0.1)
        arrived = dict(self._dropper.value)
        self._dropper.value.clear()
        if refused:
            raise InputError(f"Those files were not read: the limit is {self._limit} in all.")
        if len(set(names)) < len(names):
            raise InputError("Two of those files have the same name. Rename one, or zip their folders.")
        if not arrived.keys() >= set(names):
            raise InputError("Not all of those files arrived. Please drop them again.")
        await self._read(
            [(name, arrived[name]) for name in sorted(names, key=natural_order)], self._add.value
        )
        self._add.value = False

    def __panel__(self) -> pn.Column:
        return self._layout
