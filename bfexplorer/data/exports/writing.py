"""Genes as FASTA or NEXUS text. Gaps and missing data are one state, and are both written as '-'."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import plain_names, told_apart
from bfexplorer.models.alphabets import AMBIGUOUS_AMINO_ACIDS, Alphabet
from bfexplorer.models.substitution import GeneModels, SubstitutionModel
from bfexplorer.trees.newick import quote

SIMULATED_LABEL = "[These data are simulated.]"
IQTREE_TYPES = {Alphabet.DNA: "DNA", Alphabet.PROTEIN: "AA"}

_SYMBOLS = {state: symbol for alphabet in Alphabet for symbol, state in alphabet.states.items()}
# MrBayes reads none of the amino acids' ambiguity codes.
_NEXUS_SYMBOLS = _SYMBOLS | {
    Alphabet.PROTEIN.states[code]: f"{{{letters}}}" for code, letters in AMBIGUOUS_AMINO_ACIDS.items()
}
_SITES_PER_LINE = 10_000  # MrBayes cannot read a much longer word


def to_fasta(gene_set: GeneSet) -> str:
    """The genes as one FASTA alignment.

    Args:
        gene_set: The genes. FASTA cannot say which sites are DNA and which protein, so prefer `to_nexus`
            for a set that has both.

    Returns:
        The genes end to end. Spaces in names become underscores.
    """
    names = told_apart(re.sub(r"\s", "_", taxon) for taxon in gene_set.taxa)
    rows = zip(names, _concatenated(gene_set), strict=True)
    return "".join(f">{name}\n{_spelled(row, _SYMBOLS)}\n" for name, row in rows)


def to_nexus(gene_set: GeneSet) -> str:
    """The genes as one NEXUS alignment.

    Args:
        gene_set: Genes of DNA, protein or both.

    Returns:
        The genes end to end, with a charset for each.
    """
    return "\n".join(["#NEXUS", *data_block(gene_set), "begin sets;", *charsets(gene_set), "end;", ""])


def to_partition_file(gene_set: GeneSet) -> str:
    """Where each gene is in `to_fasta`'s alignment, as NEXUS."""
    return _sets_file(charsets(gene_set))


def iqtree_files(plain: GeneSet, model: GeneModels, stem: str) -> dict[str, str]:
    """An alignment, or one for each alphabet, and last a partition file that gives each gene its model."""
    files = {}
    lines: list[str] = []
    for alphabet in sorted(plain.alphabets):
        alike = replace(plain, genes=tuple(gene for gene in plain.genes if gene.alphabet is alphabet))
        name = f"{stem}.{alphabet.lower()}.fasta" if len(plain.alphabets) > 1 else f"{stem}.fasta"
        files[name] = to_fasta(alike)
        lines += charsets(alike, f"{name}:{IQTREE_TYPES[alphabet]}, " * (len(plain.alphabets) > 1))
    models = ", ".join(f"{iqtree_name(model.of(gene.alphabet))}:{quote(gene.name)}" for gene in plain.genes)
    return files | {f"{stem}.iqtree.nex": _sets_file([*lines, f"  charpartition genes = {models};"])}


def iqtree_name(model: SubstitutionModel) -> str:
    """To IQ-TREE, profiles come with four gamma categories unless another number is named before them."""
    if model.components == 1 or model.categories == 4:
        return str(model)
    return f"{model.family}{'+I' * model.invariant}+G{model.categories}+{model.frequencies}"


def _sets_file(commands: Iterable[str]) -> str:
    return "\n".join(["#NEXUS", "begin sets;", *commands, "end;", ""])


def data_block(gene_set: GeneSet) -> Iterator[str]:
    states = _concatenated(gene_set)
    taxa, sites = states.shape
    names = [quote(taxon) for taxon in gene_set.taxa]
    width = max(map(len, names))
    if gene_set.simulated:
        yield SIMULATED_LABEL
    yield "begin data;"
    yield f"  dimensions ntax={taxa} nchar={sites};"
    interleave = " interleave=yes" * (sites > _SITES_PER_LINE)
    yield f"  format datatype={_datatype(gene_set)} missing=? gap=-{interleave};"
    yield "  matrix"
    for start in range(0, sites, _SITES_PER_LINE):
        for name, row in zip(names, states, strict=True):
            yield f"  {name:{width}}  {_spelled(row[start : start + _SITES_PER_LINE], _NEXUS_SYMBOLS)}"
        yield ""
    yield "  ;"
    yield "end;"


def _datatype(gene_set: GeneSet) -> str:
    """MrBayes's `mixed` is the usual way to say that there are both."""
    runs, end = [], 0
    for alphabet, genes in groupby(gene_set.genes, key=lambda gene: gene.alphabet):
        start, end = end + 1, end + sum(gene.sites for gene in genes)
        runs.append(f"{alphabet.lower()}:{start}-{end}")
    return f"mixed({','.join(runs)})" if len(runs) > 1 else alphabet.lower()


def charsets(gene_set: GeneSet, source: str = "") -> Iterator[str]:
    end = 0
    for gene in gene_set.genes:
        yield f"  charset {quote(gene.name)} = {source}{end + 1}-{end + gene.sites};"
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


def _spelled(states: NDArray[np.uint8], symbols: Mapping[int, str]) -> str:
    return states.astype(np.uint8, copy=False).tobytes().decode().translate(symbols)
