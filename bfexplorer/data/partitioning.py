"""Cutting an alignment into genes, without the sites that are excluded or are not sequence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.alignment import Alignment
from bfexplorer.data.exclusions import excluded_sites
from bfexplorer.data.formats.data_types import alphabet_of
from bfexplorer.data.gene_choice import Subset, check_disjoint, choose_subsets
from bfexplorer.data.genes import ALREADY_SPLIT, ASSUMED, NONCODING, UNASSIGNED, positions_in_frame
from bfexplorer.data.limits import MAX_GENES, check_limit
from bfexplorer.data.names import counted, listing, shown
from bfexplorer.data.site_sets import Partition, Resolver, Sites, as_slice, describe_sites, site_mask
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.progress import checkpoint

_CODON_LABELS = {"?": UNASSIGNED, "n": NONCODING, "1": 1, "2": 2, "3": 3}
_LABELS = (None, Alphabet.DNA, Alphabet.PROTEIN)
_NOT_SEQUENCE = len(_LABELS)


@dataclass(eq=False)
class Cut:
    """One gene's symbols: the sites that `keep` marks in a `span` of its alignment.

    `label` is the alphabet that the file gives it, if any.
    """

    name: str
    file: str
    taxa: list[str]
    lines: list[int]
    symbols: NDArray[np.uint8]
    span: slice
    keep: NDArray[np.bool_]
    label: Alphabet | None
    codon_positions: NDArray[np.uint8] | None

    def site_number(self, column: int) -> int:
        """Where a column is in the file, counted from 1."""
        return self.span.start + self.span.step * int(np.flatnonzero(self.keep)[column]) + 1


def cut_into_genes(
    alignment: Alignment, wanted: Sequence[str], *, alone: bool, need_codons: bool
) -> tuple[list[Cut], list[str]]:
    """The genes of an alignment, and notes on how they were chosen. `wanted` may name any of its sets.

    A faulty codonposset is an error only if we `need_codons`.
    """
    resolver = Resolver(alignment.sets, alignment.sites)
    # The sets come first, so that a wrong range is told by its set's name and not its model's.
    for definition in alignment.sets.charsets.values():
        resolver.charset(definition)
    labels, others = _labels(alignment, resolver)
    excluded, notes = excluded_sites(alignment, resolver, labels == _LABELS.index(Alphabet.PROTEIN))
    if others:
        notes.append(f"left out the part of the matrix that is not DNA or protein: {listing(others)}.")
    subsets, choices = choose_subsets(alignment, resolver, wanted, excluded, alone=alone)
    notes += choices
    check_limit(len(subsets), MAX_GENES, "genes", alignment.file)
    try:
        codons = _codon_positions(alignment.sets.codons, resolver, alignment.file)
    except InputError as error:
        if need_codons:
            raise
        codons = None
        notes.append(f"the codonposset is not used. {str(error).removeprefix(alignment.file).lstrip(':, ')}")
    cuts, empty = [], []
    for subset in subsets:
        checkpoint()
        parts = _cut(alignment, subset, labels, excluded, codons)
        cuts += parts
        if not parts:
            empty.append(subset.name)
    if not cuts:
        raise InputError(
            f"{alignment.file}: every site of {listing(empty)} is excluded, or is neither DNA nor protein."
        )
    if empty:
        notes.append(f"left out the sets that have no DNA or protein to analyse: {listing(empty)}.")
    unused = (labels != _NOT_SEQUENCE) & ~excluded
    unused &= ~site_mask((subset.sites for subset in subsets), alignment.sites)
    if unused.any() and not wanted:
        notes.append(f"left out {counted(int(unused.sum()), 'site')} in no set: {describe_sites(unused)}.")
    return cuts, [f"{alignment.file}: {note}" for note in notes]


def _labels(alignment: Alignment, resolver: Resolver) -> tuple[NDArray[np.uint8], list[str]]:
    """For each site, its place in _LABELS; and the parts that are not sequence.

    A partition file overrules the matrix, if that has sequence.
    """
    labels = np.zeros(alignment.sites, np.uint8)
    others = []
    for part in (*alignment.data_types, *alignment.sets.data_types):
        if alphabet := alphabet_of(part.name):
            for piece in map(as_slice, resolver.sites(part)):
                np.copyto(labels[piece], _LABELS.index(alphabet), where=labels[piece] != _NOT_SEQUENCE)
        else:
            for piece in map(as_slice, resolver.sites(part)):
                labels[piece] = _NOT_SEQUENCE
            others.append(f"{part.name} at sites {' '.join(part.words[:60])}")
    return labels, others


def _cut(
    alignment: Alignment,
    subset: Subset,
    labels: NDArray[np.uint8],
    excluded: NDArray[np.bool_],
    codons: NDArray[np.uint8] | None,
) -> list[Cut]:
    """A set as one gene, or as two if it has both DNA and protein."""
    span, in_set = _columns(subset.sites)
    found = [code for code in range(len(_LABELS)) if np.any(in_set & (labels[span] == code))]
    cuts = []
    for codes in [[code] for code in found] if {1, 2} <= set(found) else [found] * bool(found):
        own = in_set & (labels[span] >= codes[0]) & (labels[span] <= codes[-1])
        keep, label = own & ~excluded[span], _LABELS[codes[-1]]
        if not keep.any():
            continue
        positions = None
        if codons is not None:
            positions = codons[span][keep]
        elif subset.by_codon:
            positions = np.full(np.count_nonzero(keep), ALREADY_SPLIT, np.uint8)
        elif np.any(own != keep):  # excluded sites must not shift the reading frame
            positions = positions_in_frame(int(np.count_nonzero(own)))[keep[own]] + ASSUMED
        symbols = alignment.symbols[:, span] if keep.all() else alignment.symbols[:, span][:, keep]
        name = subset.name if codes == found else f"{subset.name}_{label or 'other'}"
        cuts.append(
            Cut(name, alignment.file, alignment.taxa, alignment.lines, symbols, span, keep, label, positions)
        )
    return cuts


def _columns(sites: Sites) -> tuple[slice, NDArray[np.bool_]]:
    """A set's sites, as a stretch of the alignment and which of its sites to keep."""
    if len(sites) == 1:
        return as_slice(*sites), np.ones(len(*sites), bool)
    start, stop = min(piece.start for piece in sites), max(piece.stop for piece in sites)
    shifted = frozenset(range(piece.start - start, piece.stop - start, piece.step) for piece in sites)
    return slice(start, stop, 1), site_mask([shifted], stop - start)


def _codon_positions(codons: Partition | None, resolver: Resolver, file: str) -> NDArray[np.uint8] | None:
    if codons is None:
        return None
    for definition in codons.subsets:
        if definition.name.lower() not in _CODON_LABELS:
            raise InputError(
                f"{definition.where}: a codon position is 1, 2, 3 or N, not {shown(definition.name)}."
            )
    subsets = [Subset(each.name.lower(), resolver.sites(each)) for each in codons.subsets if each.words]
    coding = [subset for subset in subsets if subset.name.isdigit()]
    check_disjoint(coding, resolver.length, file, f"Correct the codonposset {shown(codons.name)}.")
    positions = np.full(resolver.length, UNASSIGNED, np.uint8)
    # SequenceMatrix marks every site N, and then gives the coding ones their positions.
    for subset in sorted(subsets, key=lambda subset: subset.name.isdigit()):
        for piece in subset.sites:
            positions[as_slice(piece)] = _CODON_LABELS[subset.name]
    return positions
