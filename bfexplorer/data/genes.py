"""Aligned genes in memory."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.names import counted, find_names, listing, told_apart
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import MISSING, Alphabet
from bfexplorer.trees.topologies import MIN_TAXA

# What a file can say of a site's place in a codon, besides 1, 2 and 3.
UNASSIGNED, NONCODING, ALREADY_SPLIT = 0, 4, 5
_CODON_SUBSETS = {1: "pos1", 2: "pos2", 3: "pos3", NONCODING: "noncoding"}


@dataclass(frozen=True, eq=False)
class Gene:
    """One alignment: `states` is taxa by sites, with a row of MISSING for a taxon that lacks the gene.

    `codon_positions` has one entry a site, if the file says where the codons are.
    """

    name: str
    states: NDArray[np.uint8]
    codon_positions: NDArray[np.uint8] | None = None
    alphabet: Alphabet = Alphabet.DNA

    @property
    def sites(self) -> int:
        return self.states.shape[1]

    @property
    def present(self) -> NDArray[np.bool_]:
        """Which taxa have any data."""
        return np.any(self.states != MISSING, axis=1)

    @property
    def variable_sites(self) -> int:
        """How many sites no single letter explains. Gaps and ambiguity codes alone do not vary."""
        return int(np.count_nonzero(self.alphabet.shared_letters(self.states) == 0))

    def patterns(self) -> tuple[NDArray[np.uint8], NDArray[np.intp], NDArray[np.intp]]:
        """The distinct columns (taxa by patterns), how often each occurs, and each site's pattern."""
        taxa = len(self.states)
        # As one number or one run of bytes a column, sites sort far faster than with unique(axis=1).
        columns = np.zeros((self.sites, max(taxa, 8)), np.uint8)
        columns[:, :taxa] = self.states.T
        keys = columns.view(np.uint64 if taxa <= 8 else f"V{taxa}").ravel()
        _, first, of_site, counts = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        return np.ascontiguousarray(self.states[:, first]), counts, of_site


@dataclass(frozen=True, eq=False)
class GeneSet:
    """Genes over one list of taxa. `notes` says what reading chose or left out."""

    taxa: tuple[str, ...]
    genes: tuple[Gene, ...]
    notes: tuple[str, ...] = ()
    simulated: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(gene.name for gene in self.genes)

    @property
    def alphabets(self) -> set[Alphabet]:
        return {gene.alphabet for gene in self.genes}

    def select(
        self, *, genes: str | Iterable[str] | None = None, taxa: str | Iterable[str] | None = None
    ) -> "GeneSet":
        """Only the named genes and taxa, in the order named. None keeps them all."""
        chosen = self
        if genes is not None:
            indices = find_names(genes, self.names, "gene")
            chosen = replace(chosen, genes=tuple(self.genes[index] for index in indices))
        if taxa is not None:
            rows = find_names(taxa, self.taxa, "taxon")
            names = tuple(self.taxa[row] for row in rows)
            check_enough_taxa(names, "The choice of taxa")
            trimmed = tuple(replace(gene, states=gene.states[rows]) for gene in chosen.genes)
            chosen = replace(chosen, taxa=names, genes=trimmed)
        return chosen

    def empty_taxa(self) -> tuple[str, ...]:
        """The taxa that have no data in any gene."""
        present = np.any([gene.present for gene in self.genes], axis=0)
        return tuple(taxon for taxon, has_data in zip(self.taxa, present, strict=True) if not has_data)

    def by_codon(self) -> "GeneSet":
        """The sites regrouped as pos1, pos2 and pos3, pooled over genes, and any marked noncoding."""
        pools: dict[int, list[NDArray[np.uint8]]] = {position: [] for position in _CODON_SUBSETS}
        kept, assumed, unassigned = [], [], []
        for gene in self.genes:
            positions = gene.codon_positions
            if positions is None:
                assumed.append(gene.name)
                for position in (1, 2, 3):
                    pools[position].append(gene.states[:, position - 1 :: 3])
            elif np.all(positions == ALREADY_SPLIT):
                kept.append(gene)
            else:
                for position, pool in pools.items():
                    pool.append(np.compress(positions == position, gene.states, axis=1))
                if count := int(np.count_nonzero(positions == UNASSIGNED)):
                    unassigned.append(f"{counted(count, 'site')} of {gene.name}")
        subsets = [
            Gene(_CODON_SUBSETS[position], np.hstack(pool), np.full(sites, ALREADY_SPLIT, np.uint8))
            for position, pool in pools.items()
            if (sites := sum(part.shape[1] for part in pool))
        ]
        if not subsets and not kept:
            raise InputError("The codonposset gives no site of these genes a codon position.")
        notes = list(self.notes)
        if len(assumed) + len(kept) < len(self.genes):
            notes.append("Codon positions come from the codonposset, pooled over genes.")
        if assumed:
            notes.append(f"With no codonposset, the first site is taken as position 1 in {listing(assumed)}.")
        if kept:
            notes.append(f"Already split by codon position, and kept: {listing(gene.name for gene in kept)}.")
        if unassigned:
            notes.append(f"Left out, with no position in the codonposset: {listing(unassigned)}.")
        return replace(self, genes=with_distinct_names([*kept, *subsets]), notes=tuple(notes))


def with_distinct_names(genes: list[Gene]) -> tuple[Gene, ...]:
    names = told_apart(gene.name for gene in genes)
    return tuple(replace(gene, name=name) for gene, name in zip(genes, names, strict=True))


def check_enough_taxa(taxa: tuple[str, ...], where: str) -> None:
    if len(taxa) < MIN_TAXA:
        raise InputError(
            f"{where} has {counted(len(taxa), 'taxon', 'taxa')} ({listing(taxa)}). With fewer than "
            f"{MIN_TAXA} taxa there is only one topology, so there is nothing to compare."
        )
