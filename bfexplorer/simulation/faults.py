"""What goes wrong in real data sets, done on purpose: contaminated and missing sequences."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bfexplorer.checks import checked_number
from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.data.names import counted, find_names
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import MISSING
from bfexplorer.simulation.genes import Seed
from bfexplorer.trees.topologies import MIN_TAXA


def contaminate(
    gene_set: GeneSet,
    *,
    gene: str,
    taxon: str,
    source: str | None = None,
    divergence: float = 0.005,
    seed: Seed = None,
) -> GeneSet:
    """Give one taxon a near copy of another's sequence of one gene, as when samples are mixed up.

    Args:
        gene_set: Real or simulated genes, which are left unchanged.
        gene: The gene to spoil.
        taxon: Whose sequence is lost.
        source: Whose is copied; by default the taxon that differs most from `taxon` in this gene.
        divergence: The chance that a site of the copy is changed to another letter.
        seed: The same seed changes the same sites.

    Returns:
        The genes, labelled as simulated, with a note of what was done.
    """
    divergence = checked_number("The divergence", divergence, 0, 1)
    (index,), (row,) = find_names([gene], gene_set.names, "gene"), find_names([taxon], gene_set.taxa, "taxon")
    spoiled = gene_set.genes[index]
    origin = (
        _most_distant(spoiled, row) if source is None else find_names([source], gene_set.taxa, "taxon")[0]
    )
    if origin == row or not spoiled.present[origin]:
        raise InputError(f"Give as `source` a taxon other than {taxon} that has a sequence of {gene}.")
    states = spoiled.states.copy()
    states[row] = _mutated(states[origin], spoiled.alphabet.letter_states, divergence, seed)
    genes = tuple(replace(each, states=states) if each is spoiled else each for each in gene_set.genes)
    taxon, source = gene_set.taxa[row], gene_set.taxa[origin]
    note = f"In {spoiled.name}, {taxon} was given a near copy of {source}'s sequence."
    return replace(gene_set, genes=genes, notes=(*gene_set.notes, note), simulated=True)


def blank_sequences(gene_set: GeneSet, *, share: float, seed: Seed = None) -> GeneSet:
    """Remove sequences at random, but leave every gene 4 taxa and every taxon a gene.

    Args:
        gene_set: Real or simulated genes, which are left unchanged.
        share: Of the sequences that are there, from 0 to 1.
        seed: The same seed removes the same sequences.

    Returns:
        The genes, labelled as simulated, with a note of how many sequences were removed.
    """
    present = np.array([gene.present for gene in gene_set.genes])
    left = wanted = round(checked_number("The share to blank", share, 0, 1) * present.sum())
    taxa_in, genes_in = present.sum(axis=1), present.sum(axis=0)
    for gene, taxon in np.random.default_rng(seed).permutation(np.argwhere(present)):
        if left and taxa_in[gene] > MIN_TAXA and genes_in[taxon] > 1:
            present[gene, taxon] = False
            taxa_in[gene] -= 1
            genes_in[taxon] -= 1
            left -= 1
    if left:
        raise InputError(
            f"Only {wanted - left:,} of those {wanted:,} sequences can go if every gene is to keep "
            f"{MIN_TAXA} taxa, and every taxon a gene. Choose a smaller share."
        )
    genes = tuple(
        replace(gene, states=np.where(kept[:, None], gene.states, np.uint8(MISSING)))
        for gene, kept in zip(gene_set.genes, present, strict=True)
    )
    note = f"Removed at random: {counted(wanted, 'sequence')}."
    return replace(gene_set, genes=genes, notes=(*gene_set.notes, note), simulated=True)


def _most_distant(gene: Gene, row: int) -> int:
    """By the share of differences among the sites that both have. `row` itself, if none differs."""
    compared = (gene.states != MISSING) & (gene.states[row] != MISSING)
    distances = (compared & (gene.states != gene.states[row])).sum(axis=1) / compared.sum(axis=1).clip(1)
    return int(distances.argmax()) if distances.any() else row


def _mutated(
    sequence: NDArray[np.uint8], letters: NDArray[np.uint8], chance: float, seed: Seed
) -> NDArray[np.uint8]:
    rng, copy = np.random.default_rng(seed), sequence.copy()
    changed = np.isin(sequence, letters) & (rng.random(len(sequence)) < chance)
    places = (sequence[changed, None] == letters).argmax(axis=1)
    copy[changed] = letters[(places + rng.integers(1, len(letters), len(places))) % len(letters)]
    return copy
