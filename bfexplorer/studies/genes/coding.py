"""Which DNA genes code for protein, and in what frame? Most files do not say."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from bfexplorer.data.genes import Gene
from bfexplorer.data.translation import rows_with_stops, stop_codons, whole_codons
from bfexplorer.models.alphabets import MISSING, Alphabet

# Standard, then vertebrate and invertebrate mitochondrial.
USUAL_CODES = (1, 2, 5)
_MOST_WITH_STOPS = 0.25  # a few sequences may be pseudogenes, or hold errors
_CHANCE = 1e-3
_START = [Alphabet.DNA.states[base] for base in "ATG"]


def reading_code(gene: Gene, codes: tuple[int, ...] = USUAL_CODES) -> int | None:
    """The genetic code under which a gene has the fewest stop codons, or None if it does not seem coding.

    Without a codonposset it must be whole codons whose third positions vary the most, and must look more like
    a coding gene than chance explains, since a short noncoding one can lack stop codons.
    """
    if gene.alphabet is not Alphabet.DNA or (gene.codon_positions is None and gene.sites % 3):
        return None
    codons = whole_codons(gene.states[gene.present], gene.positions())
    if not codons.size:
        return None
    stopped, code = min(((rows_with_stops(codons, code), code) for code in codes), key=lambda each: each[0])
    if stopped >= _MOST_WITH_STOPS * len(codons):
        return None
    return None if gene.frame_is_assumed and _chance(codons, code) > _CHANCE else code


def _chance(codons: NDArray[np.uint8], code: int) -> float:
    """How often noncoding DNA would lack stop codons, and look as much like a gene in this frame."""
    has_base = codons == Alphabet.DNA.letter_states[:, None, None]
    first, second, third = np.maximum(has_base.any(axis=1).sum(axis=0) - 1, 0).reshape(-1, 3).T  # changes
    if third.sum() < max(first.sum(), second.sum()) or not has_base.any():
        return 1.0
    bases = has_base.sum(axis=(1, 2)) / has_base.sum()
    stop = np.einsum("ijk,i,j,k", stop_codons(code), bases, bases, bases)
    chance = (1 - stop) ** (np.count_nonzero(codons != MISSING) / 3 / len(codons))
    # A sign test: in a gene, the third position of a codon changes far more often than the second.
    chance *= bdtrc(np.count_nonzero(third > second) - 1, np.count_nonzero(third != second), 0.5)
    starts = np.all(codons[:, :3] == _START, axis=1).mean() > 0.5
    return float(chance / 64 if starts else chance)


def known_positions(gene: Gene) -> NDArray[np.uint8] | None:
    """Each site's codon position, or 0 if it has none: from the file, or from an open reading frame."""
    if gene.frame_is_assumed and not reading_code(gene):
        return None
    positions = np.where(gene.positions() <= 3, gene.positions(), 0)
    return positions if positions.any() else None
