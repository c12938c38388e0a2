"""Which DNA genes code for protein, and in what frame? Most files do not say."""

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import Gene, positions_in_frame
from bfexplorer.data.translation import STOP, amino_acids
from bfexplorer.models.alphabets import Alphabet

# Standard, then vertebrate and invertebrate mitochondrial.
USUAL_CODES = (1, 2, 5)
_MOST_WITH_STOPS = 0.25  # a few sequences may be pseudogenes, or hold errors


def reading_code(gene: Gene, codes: tuple[int, ...] = USUAL_CODES) -> int | None:
    """The genetic code under which a gene has the fewest stop codons, or None if it does not seem coding.

    Without a codonposset it must be whole codons whose third positions vary the most, since a short
    noncoding gene can lack stop codons by chance.
    """
    if gene.alphabet is not Alphabet.DNA:
        return None
    positions = gene.codon_positions
    if positions is None:
        varies = gene.alphabet.shared_letters(gene.states) == 0
        if gene.sites % 3 or varies[2::3].sum() < max(varies[0::3].sum(), varies[1::3].sum()):
            return None
        positions = positions_in_frame(gene.sites)
    starts = np.flatnonzero((positions[:-2] == 1) & (positions[1:-1] == 2) & (positions[2:] == 3))
    if not len(starts):
        return None
    codons = gene.states[:, (starts[:, None] + np.arange(3)).ravel()]
    stopped = {code: np.any(amino_acids(codons, code) == STOP, axis=1).sum() for code in codes}
    best = min(codes, key=stopped.__getitem__)
    return best if stopped[best] < _MOST_WITH_STOPS * gene.present.sum() else None


def known_positions(gene: Gene) -> NDArray[np.uint8] | None:
    """Each site's codon position, or 0 if it has none: from the file, or from an open reading frame."""
    if gene.codon_positions is None:
        return positions_in_frame(gene.sites) if reading_code(gene) else None
    positions = np.where(gene.codon_positions <= 3, gene.codon_positions, 0)
    return positions if positions.any() else None
