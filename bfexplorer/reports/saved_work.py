"""The studies in a file of fits, read or copied without fitting a gene."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder
from bfexplorer.execution.shelf import FILE_NAME, Entry, Shelf
from bfexplorer.execution.study import Unfinished, Work
from bfexplorer.records import from_record
from bfexplorer.studies.genes.saved import saved_studies
from bfexplorer.studies.genes.study import GeneStudy

Value = TypeVar("Value")

_SQLITE = b"SQLite format 3\x00"


def is_sqlite(content: bytes | str) -> bool:
    return isinstance(content, bytes) and content.startswith(_SQLITE)


def holds_fits(path: Folder) -> bool:
    """Whether this is a folder that `out` names, or its file."""
    with suppress(OSError), (Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)).open("rb") as file:
        return is_sqlite(file.read(len(_SQLITE)))
    return False


def related_studies(folder: Folder) -> dict[str, Any]:
    """A folder's latest study, and then those of other kinds that have the same genes, settings and seed."""
    latest, *others = saved_studies(folder).values()
    related = [
        each
        for each in others
        if (each.analysis, each.seed) == (latest.analysis, latest.seed)
        and _same_genes(each.gene_set, latest.gene_set)
    ]
    return {study.kind: study for study in (latest, *related)}


def uploaded_studies(content: bytes) -> dict[str, Any]:
    """The same, from a visitor's file."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, FILE_NAME)).write_bytes(content)
        try:
            return related_studies(path)
        except (InputError, OSError) as error:
            raise InputError(str(error).replace(str(path), "That file")) from None


class _Reading(Work):
    """It leaves the shelf as it was."""

    def once(self, key: str, kind: type[Value], function: Callable[[], Value]) -> Value:
        entry = self.shelf.find(key)
        return from_record(kind, entry.value, "a saved result") if entry else function()


def saved_result(study: GeneStudy[Value], folder: Folder) -> Value | None:
    """A study's whole result from the fits in a folder; None if some of its tasks were never done."""
    with closing(Shelf(folder)) as shelf, suppress(Unfinished):
        *_, result = study.results(_Reading(shelf, waits=False))
        return result
    return None


class _Noting(Shelf):
    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        self.used: dict[str, Entry] = {}

    def find(self, key: str) -> Entry | None:
        if entry := super().find(key):
            self.used[entry.key] = entry
        return entry


class _Replaying(Work):
    def once(self, key: str, kind: type[Value], function: Callable[[], Value]) -> Value:
        if not self.shelf.find(key):
            raise Unfinished(None)  # type: ignore[arg-type]
        return super().once(key, kind, function)


def fits_file(studies: Sequence[GeneStudy], folder: Folder) -> bytes:
    """A file with these studies and their finished work, and nothing about any other genes in the folder."""
    with closing(_Noting(folder)) as shelf, TemporaryDirectory() as copy:
        for study in studies:
            with suppress(Unfinished):
                for _ in study.results(_Replaying(shelf, waits=False)):
                    pass
            study.save(copy)
        with closing(Shelf(copy)) as copied:
            copied.add(shelf.used.values())
        return Path(copy, FILE_NAME).read_bytes()


def _same_genes(first: GeneSet, second: GeneSet) -> bool:
    return (first.taxa, first.names) == (second.taxa, second.names) and all(
        np.array_equal(one.states, other.states) for one, other in zip(first.genes, second.genes, strict=True)
    )
