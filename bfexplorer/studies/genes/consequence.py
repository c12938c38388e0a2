"""What dropping some genes or sequences changes, and the alignments without them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import find_names, listing
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import MISSING
from bfexplorer.studies.genes.combined_tree import combined_tree
from bfexplorer.studies.genes.inquiry import Inquiry
from bfexplorer.studies.genes.survey import Survey, Tips, survey
from bfexplorer.studies.genes.witness import Witness, without
from bfexplorer.trees.quartets import branches_of
from bfexplorer.trees.splits import Topology, mask_of, resolved, restricted


@dataclass(frozen=True)
class Removal:
    """One taxon's sequence of a gene or, without a taxon, the whole gene."""

    gene: str
    taxon: str | None = None

    def __str__(self) -> str:
        return f"{self.gene} ({self.taxon})" if self.taxon else self.gene


@dataclass(frozen=True)
class Consequence:
    """The combined tree before and after some removals, without the branches that no gene can decide.

    Attributes:
        present: The tips that both trees have.
    """

    removed: tuple[Removal, ...]
    before: tuple[int, ...]
    after: tuple[int, ...]
    present: int

    @property
    def lost(self) -> list[int]:
        return [clade for clade in self.before if clade not in self.after]

    @property
    def gained(self) -> list[int]:
        return [clade for clade in self.after if clade not in self.before]


def consequence(inquiry: Inquiry, tips: Tips, found: Survey, removals: Sequence[Removal]) -> Consequence:
    kept = without(inquiry.witnesses, _taxa_to_remove(inquiry.fitted.gene_set, removals))
    if not tips.are_taxa:  # individuals' genes share no one topology, so only their quartets can be combined
        before, after = (survey(genes, tips, dissents=False) for genes in (inquiry.witnesses, kept))
        present = after.present or before.present
        return Consequence(tuple(removals), restricted(before.decided, present), after.decided, present)
    count, present = len(tips.masks), 0
    for witness in kept:
        present |= witness.present * witness.trees.enough_taxa
    start = resolved(found.topology, (1 << count) - 1)
    with_all = combined_tree(inquiry.witnesses, start, inquiry.threads)
    # Starting from the first tree, a branch changes only if the removals turn it.
    cleaned = combined_tree(kept, with_all, inquiry.threads) if kept else with_all

    def decided(tree: Topology, witnesses: Sequence[Witness]) -> Topology:
        branches = branches_of(tree, count)
        clades = [
            each.resolutions[0] for each in branches if any(each.decided_by(w.present) for w in witnesses)
        ]
        return restricted(clades, present)

    return Consequence(
        tuple(removals),
        decided(with_all, inquiry.witnesses),
        decided(cleaned, kept),
        present or found.present,
    )


def cleaned_genes(gene_set: GeneSet, removals: Sequence[Removal]) -> GeneSet:
    """A copy of the genes without these."""
    genes, removed = [], _taxa_to_remove(gene_set, removals)
    for index, gene in enumerate(gene_set.genes):
        if (taxa := removed.get(index, 0)) >= 0:
            states = gene.states.copy()
            states[[bool(taxa >> row & 1) for row in range(len(states))]] = MISSING
            genes.append(replace(gene, states=states))
    if not genes:
        raise InputError("That would drop every gene.")
    notes = [f"Dropped: {listing(map(str, removals), 20)}."] * bool(removals)
    return replace(gene_set, genes=tuple(genes), notes=(*gene_set.notes, *notes)).select()


def _taxa_to_remove(gene_set: GeneSet, removals: Sequence[Removal]) -> dict[int, int]:
    """By gene: a clade, or -1 for every taxon. A gene that is not there is already gone."""
    places, removed = {name: index for index, name in enumerate(gene_set.names)}, dict[int, int]()
    for each in removals:
        if each.gene in places:
            taxa = mask_of(find_names([each.taxon], gene_set.taxa, "taxon")) if each.taxon else -1
            removed[places[each.gene]] = removed.get(places[each.gene], 0) | taxa
    return removed
