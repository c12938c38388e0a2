"""Pages that take a visitor's own files. The files stay in the locker, and the address only names them."""

import asyncio
from typing import Any, ClassVar

import param

from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import python_call
from bfexplorer.dashboard.frame.files import TreeFiles, read_files
from bfexplorer.dashboard.frame.upload import Uploader
from bfexplorer.dashboard.frame.work import Stretch
from bfexplorer.dashboard.page import Page
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.name_tables import read_name_table
from bfexplorer.data.sources import Upload

OwnData = GeneSet | TreeFiles

_OPTIONS = ("names", "keep_apart", "translate")
_CODES = {
    "No": 0,
    "Standard code, or plastid": 1,
    "Vertebrate mitochondrial": 2,
    "Yeast mitochondrial": 3,
    "Mould mitochondrial": 4,
    "Invertebrate mitochondrial": 5,
}


class ReadingPage(Page):
    takes_trees: ClassVar[bool] = False

    genes = param.ClassSelector(class_=GeneSet, precedence=-1, label="Data", doc="Given in Python.")
    upload = param.String("", label="Data")
    names = param.String("", label="Name table")
    keep_apart = param.Boolean(
        False, label="Keep similar names apart", doc="Names that differ are different taxa, however alike."
    )
    translate = param.Integer(0, label="Translate to protein", doc="For coding DNA, with this genetic code.")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._read: tuple[tuple[Any, ...], OwnData, str] | None = None
        self._refused: tuple[list[Upload], bool] | None = None
        self.param.watch(self._try_again, list(_OPTIONS))

    def choices_for(self, data: OwnData, before: OwnData | None, added: bool) -> dict[str, Any]:
        """The settings that change when these data replace those `before`, or are `added` to them."""
        return {}

    def upload_controls(self, hint: str) -> list[Any]:
        uploader = Uploader(self.work, self.take_files, hint=hint)
        uploader.offer_to_add(bool(self.upload))
        self.param.watch(lambda event: uploader.offer_to_add(bool(event.new)), "upload")
        return [uploader, controls.fold("How files are read", self._option_controls)]

    async def own_data(self) -> tuple[OwnData, str] | None:
        """The visitor's data, if any, and the Python that reads them as genes."""
        if self.genes:
            return self.genes, "your_genes"
        if not self.upload:
            return None
        if not self._read or self._read[0] != self._reading(self.upload):
            files = await self.given(self.upload, "uploaded files")
            self._read = self._reading(self.upload), *await self._parse(files)
        return self._read[1:]

    async def take_files(self, files: list[Upload], added: bool = False) -> None:
        """Analyse these names and contents. If they cannot be read, nothing changes."""
        self._refused = files, added
        earlier = await asyncio.to_thread(self.locker.get, self.upload) if added else None
        files = list((dict(earlier or ()) | dict(files)).items())
        data, code = await self._parse(files)
        upload = await asyncio.to_thread(self.locker.put, files)
        before = self._read[1] if self._read else None
        self._read, self._refused = (self._reading(upload), data, code), None
        self.step(genes=None, upload=upload, **self.choices_for(data, before, added))
        self.work.start(self.run)  # even if no setting changed

    def _reading(self, upload: str) -> tuple[Any, ...]:
        return upload, *(getattr(self, name) for name in _OPTIONS)

    async def _parse(self, files: list[Upload]) -> tuple[OwnData, str]:
        options = {name: getattr(self, name) for name in _OPTIONS if getattr(self, name)}
        if self.names:
            options["names"] = await self.given(self.names, "uploaded files")
        data = await self.work.call(Stretch("Reading"), read_files, files, options, self.takes_trees)
        return data, python_call("read_genes", paths_of(files), **options)

    def _try_again(self, *events: Any) -> None:
        """Files that were refused may be readable with the new options."""
        if refused := self._refused:
            self.work.start(lambda: self.take_files(*refused), slot="upload")

    def _option_controls(self) -> list[Any]:
        async def take_table(files: list[Upload], added: bool) -> None:
            table = await self.work.call(Stretch("Reading"), read_name_table, files[0])
            self.names = await asyncio.to_thread(self.locker.put, table)

        hint = "A name table, with each name in the files beside the name to use"
        forget = controls.button("Stop using the name table", lambda: self.param.update(names=""))
        forget.visible = bool(self.names)
        self.param.watch(lambda event: forget.param.update(visible=bool(event.new)), "names")
        return [
            controls.field(self.param.keep_apart),
            controls.select(self.param.translate, _CODES),
            Uploader(self.work, take_table, hint=hint, place="name-table"),
            forget,
        ]


def paths_of(files: Any) -> list[str]:
    """What to give Python for these uploads: a dropped folder stands for its files."""
    return list(dict.fromkeys(name.lstrip("/").split("/")[0] for name, _ in files))
