"""Genes as FASTA or NEXUS text. Gaps and missing data are one state, and are both written as '-'."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.alignment import SYMBOLS
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import plain_names, told_apart
from bfexplorer.trees.newick import quote

SIMULATED_LABEL = "[These data are simulated.]"

_LETTERS = SYMBOLS.ljust(256)
_SITES_PER_LINE = 10_000  # MrBayes cannot read a much longer word


def to_fasta(gene_set: GeneSet) -> str:
    """The genes end to end. Spaces in names become underscores."""
    names = told_apart(re.sub(r"\s", "_", taxon) for taxon in gene_set.taxa)
    rows = zip(names, _concatenated(gene_set), strict=True)
    return "".join(f">{name}\n{_spelled(row)}\n" for name, row in rows)


def to_nexus(gene_set: GeneSet) -> str:
    """The genes end to end, with a charset for each."""
    return "\n".join(["#NEXUS", *data_block(gene_set), "begin sets;", *charsets(gene_set), "end;", ""])


def to_partition_file(gene_set: GeneSet, *, model: str = "") -> str:
    """Where each gene is in `to_fasta`'s alignment, as NEXUS. IQ-TREE gives each gene the `model`."""
    models = ", ".join(f"{model}:{quote(name)}" for name in gene_set.names)
    partition = [f"  charpartition genes = {models};"] if model else []
    return "\n".join(["#NEXUS", "begin sets;", *charsets(gene_set), *partition, "end;", ""])


def data_block(gene_set: GeneSet) -> Iterator[str]:
    states = _concatenated(gene_set)
    taxa, sites = states.shape
    names = [quote(taxon) for taxon in gene_set.taxa]
    width = max(map(len, names))
    if gene_set.simulated:
        yield SIMULATED_LABEL
    yield "begin data;"
    yield f"  dimensions ntax={taxa} nchar={sites};"
    yield f"  format datatype=dna missing=? gap=-{' interleave=yes' * (sites > _SITES_PER_LINE)};"
    yield "  matrix"
    for start in range(0, sites, _SITES_PER_LINE):
        for name, row in zip(names, states, strict=True):
            yield f"  {name:{width}}  {_spelled(row[start : start + _SITES_PER_LINE])}"
        yield ""
    yield "  ;"
    yield "end;"


def charsets(gene_set: GeneSet) -> Iterator[str]:
    for name, sites in zip(gene_set.names, site_ranges(gene_set), strict=True):
        yield f"  charset {quote(name)} = {sites};"


def site_ranges(gene_set: GeneSet) -> Iterator[str]:
    end = 0
    for gene in gene_set.genes:
        yield f"{end + 1}-{end + gene.sites}"
        end += gene.sites


def with_plain_names(gene_set: GeneSet) -> GeneSet:
    """The same genes, under names that MrBayes and IQ-TREE accept."""
    names = plain_names(gene_set.names, "gene")
    genes = tuple(replace(gene, name=name) for gene, name in zip(gene_set.genes, names, strict=True))
    return replace(gene_set, taxa=tuple(plain_names(gene_set.taxa, "taxon")), genes=genes)


def renamings(original: GeneSet, plain: GeneSet) -> list[tuple[str, str]]:
    """Each name that was changed, and what it became."""
    pairs = zip((*original.taxa, *original.names), (*plain.taxa, *plain.names), strict=True)
    return [(old, new) for old, new in pairs if old != new]


def zip_files(files: Mapping[str, str]) -> bytes:
    """Files, given by name and text, as one download."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def _concatenated(gene_set: GeneSet) -> NDArray[np.uint8]:
    return np.hstack([gene.states for gene in gene_set.genes])


def _spelled(states: NDArray[np.uint8]) -> str:
    return states.astype(np.uint8, copy=False).tobytes().translate(_LETTERS).decode()
