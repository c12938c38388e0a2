"""Pages that take a visitor's own files. The files stay in the locker, and the address only names them."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, ClassVar

import panel as pn
import param

from bfexplorer.checks import field_names
from bfexplorer.dashboard.frame import controls
from bfexplorer.dashboard.frame.code import python_call
from bfexplorer.dashboard.frame.files import Reading, TreeFiles, read_files
from bfexplorer.dashboard.frame.text import Text
from bfexplorer.dashboard.frame.upload import Uploader, only_file
from bfexplorer.dashboard.frame.work import Stretch
from bfexplorer.dashboard.page import Page
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.name_tables import read_name_table
from bfexplorer.data.near_names import NearNamesError
from bfexplorer.data.sources import Upload
from bfexplorer.data.translation import genetic_codes
from bfexplorer.errors import InputError

OwnData = GeneSet | TreeFiles

_KINDS = {"Either: tell from the letters": "", "DNA": "dna", "Protein": "protein"}


class ReadingPage(Page):
    takes_trees: ClassVar[bool] = False
    kept_by_scenarios = (*Page.kept_by_scenarios, "upload", *field_names(Reading))

    genes = param.ClassSelector(class_=GeneSet, precedence=-1, label="Data", doc="Given in Python.")
    upload = param.String("", label="Data")
    names = param.String("", label="Name table")
    keep_apart = param.Boolean(
        False, label="Keep similar names apart", doc="Names that differ are different taxa, however alike."
    )
    kind = param.String("", label="Sequences are")
    translate = param.Integer(0, label="Translate to protein", doc="For coding DNA, with this genetic code.")
    frame = param.String(
        "",
        label="Frame",
        doc="The site of the first whole codon: 2 for every gene, or COI=2, ND1=3 for some.",
    )
    mask_stops = param.Boolean(False, label="Stop codons as missing")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._read: tuple[tuple[str, Reading], OwnData, str] | None = None
        self._refused: tuple[list[Upload], bool] | None = None
        self.param.watch(self._try_again, field_names(Reading))

    def choices_for(self, data: OwnData, before: OwnData | None, added: bool) -> dict[str, Any]:
        """The settings that change when these data replace those `before`, or are `added` to them."""
        return {}

    def choices_on_translating(self) -> dict[str, Any]:
        """The settings that change when sites become codons, or the reverse."""
        return {}

    def upload_controls(self, hint: str) -> list[Any]:
        uploader = Uploader(self.work, self.take_files, hint=hint)
        uploader.offer_to_add(bool(self.upload))
        self.param.watch(lambda event: uploader.offer_to_add(bool(event.new)), "upload")
        return [uploader, controls.fold("How your files are read", self._option_controls)]

    async def own_data(self) -> tuple[OwnData, str] | None:
        """The visitor's data, if any, and the Python that reads them as genes."""
        if self.genes:
            return self.genes, "your_genes"
        if not self.upload:
            return None
        if not self._read or self._read[0] != (self.upload, self._reading):
            files = await self.given(self.upload, "uploaded files")
            self._read = (self.upload, self._reading), *await self._parse(files, self._reading)
        return self._read[1:]

    async def take_files(
        self, files: list[Upload], added: bool = False, reading: Reading | None = None
    ) -> None:
        """Analyse these names and contents. If they cannot be read, nothing changes."""
        self._refused = files, added
        self.asking.clear()
        earlier = await asyncio.to_thread(self.locker.get, self.upload) if self.upload else None
        files = list((dict(earlier if added and earlier else ()) | dict(files)).items())
        if reading is None:  # what was decided about one set of files' names says nothing of another's
            others = earlier and not added and earlier != files
            reading = replace(self._reading, names="", keep_apart=False) if others else self._reading
        try:
            data, code = await self._parse(files, reading)
        except NearNamesError as error:
            self._ask_about(error.pairs, reading)
            raise InputError("Some names are so alike that they may be one taxon spelled two ways.") from None
        upload = await asyncio.to_thread(self.locker.put, files)
        before = self._read[1] if self._read else None
        self._read, self._refused = ((upload, reading), data, code), None
        self.step(genes=None, upload=upload, **asdict(reading), **self.choices_for(data, before, added))
        self.work.start(self.run)  # even if no setting changed

    @property
    def _reading(self) -> Reading:
        return Reading(**{name: getattr(self, name) for name in field_names(Reading)})

    async def _table(self, reading: Reading) -> dict[str, str]:
        return await self.given(reading.names, "uploaded files") if reading.names else {}

    async def _parse(self, files: list[Upload], reading: Reading) -> tuple[OwnData, str]:
        table = await self._table(reading)
        data = await self.work.call(Stretch("Reading"), read_files, files, reading, table, self.takes_trees)
        if isinstance(data, NearNamesError):
            raise data
        options = "".join(f", {name}={value!r}" for name, value in reading.translating().items())
        translation = f".translate({reading.translate}{options})"
        call = python_call("read_genes", paths_of(files), **reading.keywords(table))
        return data, call + translation * bool(reading.translate)

    def _try_again(self, *events: Any) -> None:
        """Files that were refused may be readable with the new options."""
        if self._refused:
            self.work.start(partial(self.take_files, *self._refused, self._reading), slot="upload")

    def _ask_about(self, pairs: Sequence[tuple[str, str]], reading: Reading) -> None:
        boxes = pn.widgets.CheckBoxGroup(
            options={f"{rarer} is {commoner}": rarer for rarer, commoner in pairs},
            styles={"max-height": "160px", "overflow": "auto"},
            **controls.FILL,
        )

        async def answer(joined: Sequence[str]) -> None:
            table = await self._table(reading) | {rarer: name for rarer, name in pairs if rarer in joined}
            names, apart = self.locker.put(table) if table else "", len(joined) < len(pairs)
            if self._refused:
                await self.take_files(*self._refused, replace(reading, names=names, keep_apart=apart))

        def button(label: str, joined: Any) -> Any:
            return controls.button(label, lambda: self.work.start(partial(answer, joined()), slot="upload"))

        self.asking.objects = [
            Text("Tick those that are the same taxon.", kind="note"),
            boxes,
            controls.wrapping(
                button("Join those ticked", lambda: boxes.value),
                button("Join them all", lambda: boxes.values),
                button("Keep them all apart", list),
                controls.button("Cancel", self._give_up),
            ),
        ]

    def _give_up(self) -> None:
        self._refused = None
        self.asking.clear()
        self.work.forgive("upload")

    def _option_controls(self) -> list[Any]:
        async def take_table(files: list[Upload], added: bool) -> None:
            table = await self.work.call(Stretch("Reading"), read_name_table, only_file(files))
            self.names = await asyncio.to_thread(self.locker.put, table)

        hint = "A name table, with each name in the files beside the name to use"
        forget = controls.button(
            "Stop renaming taxa", lambda: self.param.update(names=""), visible=bool(self.names)
        )
        self.param.watch(lambda event: forget.param.update(visible=bool(event.new)), "names")
        codes = {"No": 0, **{f"{number}. {name}": number for number, name in genetic_codes().items()}}
        return [
            controls.select(self.param.kind, _KINDS),
            controls.select(self.param.translate, codes, also=lambda code: self.choices_on_translating()),
            controls.field(self.param.frame, placeholder="whole codons"),
            controls.field(self.param.mask_stops),
            controls.field(self.param.keep_apart),
            Uploader(self.work, take_table, hint=hint, place="name-table"),
            forget,
        ]


def paths_of(files: Sequence[Upload]) -> list[str]:
    """What to give Python for these uploads: a dropped folder stands for its files."""
    return list(dict.fromkeys(name.lstrip("/").split("/")[0] for name, _ in files))
