"""Reading a visitor's files, in a worker. Workers import this module, so it must not import Panel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import name_key, shown
from bfexplorer.data.near_names import NearNamesError
from bfexplorer.data.reading import read_uploaded_genes
from bfexplorer.data.sources import Upload, from_uploads
from bfexplorer.data.tree_samples import holds_tree_samples, read_uploaded_tree_samples
from bfexplorer.errors import InputError


@dataclass(frozen=True)
class TreeFiles:
    """Tree samples. `taxa` are those that all of them have, and `others` those that only some have."""

    files: Sequence[Upload]
    taxa: tuple[str, ...]
    others: tuple[str, ...]


@dataclass(frozen=True)
class Reading:
    """How genes are read. `names` is the locker's name for a table, and `translate` a genetic code or 0."""

    names: str
    keep_apart: bool
    kind: str
    translate: int
    frame: str
    mask_stops: bool

    def keywords(self, table: Mapping[str, str]) -> dict[str, Any]:
        """Those of `read_genes` that are not at their defaults."""
        keywords = {"names": table, "keep_apart": self.keep_apart, "kind": self.kind}
        return {name: value for name, value in keywords.items() if value}

    def translating(self) -> dict[str, Any]:
        """The keywords of `GeneSet.translate`."""
        frames = {"frame": _frames(self.frame)} if self.frame.strip() and self.translate else {}
        return {**frames, "mask_stops": self.mask_stops}


def _frames(text: str) -> int | dict[str, int]:
    typed = {
        gene.strip(): site.strip() for gene, _, site in (each.rpartition("=") for each in text.split(","))
    }
    if not set(typed.values()) <= {"1", "2", "3"} or ("" in typed and "," in text):
        raise InputError(f"Write the frame as 1, 2 or 3, or by gene as in COI=2, ND1=3, not “{shown(text)}”.")
    frames = {gene: int(site) for gene, site in typed.items()}
    return frames.get("", frames)


def read_files(
    files: Sequence[Upload], reading: Reading, table: Mapping[str, str], trees: bool
) -> GeneSet | TreeFiles | NearNamesError:
    """Genes; or tree samples, if `trees` allows them and the files hold them.

    Near names are returned, not raised, because a worker passes on only an error's message.
    """
    if not (trees and holds_tree_samples(files)):
        try:
            genes = read_uploaded_genes(files, **reading.keywords(table))
        except NearNamesError as error:
            return error
        return genes.translate(reading.translate, **reading.translating()) if reading.translate else genes
    try:
        return TreeFiles(files, read_uploaded_tree_samples(files).taxa, ())
    except InputError:
        alone = ([(source.name, source.text)] for source in from_uploads(files))
        samples = [read_uploaded_tree_samples(each).taxa for each in alone if holds_tree_samples(each)]
        shared = set.intersection(*({*map(name_key, taxa)} for taxa in samples))
        others = {name_key(name): name for taxa in samples for name in taxa if name_key(name) not in shared}
        if not others:
            raise
        taxa = tuple(name for name in samples[0] if name_key(name) in shared)
        return TreeFiles(files, read_uploaded_tree_samples(files, taxa=taxa).taxa, tuple(others.values()))
