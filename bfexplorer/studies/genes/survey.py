"""Neupane's question, asked of each branch of one tree. Every verdict rests on this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.concordance import FIRM_LEADER, Concordance, Kind, concordance, likeliest_shares
from bfexplorer.progress import checkpoint
from bfexplorer.studies.genes.dissent import Dissent, Dissents, without_suspects
from bfexplorer.studies.genes.witness import Witness, support_table
from bfexplorer.trees.joining import internode_tree
from bfexplorer.trees.quartets import Branch, branches_of, climb
from bfexplorer.trees.splits import Topology, members, renumbered, restricted
from bfexplorer.trees.topologies import MIN_TAXA

CONFLICTING = (Kind.SCATTERED, Kind.LOPSIDED)


@dataclass(frozen=True)
class BranchFinding:
    """`sets` are of the tree's tips. The kind is judged without suspects and lone dissents."""

    sets: tuple[int, int, int, int]
    concordance: Concordance
    kind: Kind

    @property
    def branch(self) -> Branch:
        return Branch(*self.sets)

    @property
    def clade(self) -> int:
        return self.branch.resolutions[0]


@dataclass(frozen=True)
class Survey:
    """Genes are numbered as they were given.

    Attributes:
        dissents: The suspects and, if no branch is in conflict without them, all that firmly reject the tree.
        can_disagree: Whether some two genes with information share four taxa.
    """

    branches: tuple[BranchFinding, ...] = ()
    dissents: tuple[Dissent, ...] = ()
    can_disagree: bool = False

    @property
    def topology(self) -> Topology:
        """A binary tree. Draw `decided`."""
        return tuple(each.clade for each in self.branches)

    @property
    def decided(self) -> Topology:
        """The tree without the branches that no gene can decide."""
        return tuple(each.clade for each in self.branches if each.concordance.genes)

    @property
    def present(self) -> int:
        """The tips that the tree has."""
        return sum(self.branches[0].sets) if self.branches else 0

    @property
    def suspects(self) -> list[Dissent]:
        return [each for each in self.dissents if each.suspect]

    @property
    def conflicting(self) -> list[BranchFinding]:
        """The clearest first."""
        found = [each for each in self.branches if each.kind in CONFLICTING]
        return sorted(found, key=lambda each: (each.kind != Kind.LOPSIDED, -each.concordance.conflict))

    @property
    def shows_conflict(self) -> bool:
        return bool(self.conflicting or self.dissents)


class Tips:
    """The tree's tips as sets of the genes' taxa: one taxon each, or the individuals of a species."""

    def __init__(self, masks: Sequence[int]) -> None:
        self.masks = masks
        self.are_taxa = all(mask == 1 << tip for tip, mask in enumerate(masks))

    @classmethod
    def of(cls, taxon_count: int) -> "Tips":
        return cls([1 << taxon for taxon in range(taxon_count)])

    def taxa(self, clade: int) -> int:
        return clade if self.are_taxa else sum(self.masks[tip] for tip in members(clade))

    def support(self, witnesses: Sequence[Witness], branches: Sequence[Branch]) -> NDArray[np.float64]:
        return support_table(witnesses, [Branch(*map(self.taxa, branch)) for branch in branches])


def quartet_tree(witnesses: Sequence[Witness], tips: Tips, within: Topology = ()) -> Topology:
    """A tree with the clades of `within`, at whose other branches no rival has more of the gene trees.

    Deep coalescence does not mislead it, and each gene has one vote, so a few genes cannot turn it.
    """
    if len(within) == len(tips.masks) - 3:
        return within
    voters = [each for each in witnesses if each.trees.enough_taxa]

    def gains(_: Topology, branches: list[Branch]) -> NDArray:
        shares = likeliest_shares(tips.support(voters, branches))
        return shares[:, 1:] - shares[:, :1]

    start = internode_tree(
        [each.trees.posterior for each in voters if each.trees.informative], tips.masks, within
    )
    return climb(start, len(tips.masks), gains, within)


def survey(
    witnesses: Sequence[Witness], tips: Tips, tree: Topology = (), threads: int = 1, *, dissents: bool = True
) -> Survey:
    """The genes at each branch of `tree`. Its polytomies, or all of it if it is empty, are estimated.

    Tips that no gene of four taxa has are left out. Seeking `dissents` can take fits.
    """
    taxa = reduce(or_, (each.present for each in witnesses if each.trees.enough_taxa), 0)
    kept = Tips([1 << tip for tip, mask in enumerate(tips.masks) if mask & taxa])
    if len(kept.masks) < MIN_TAXA:
        return Survey()
    within = restricted((renumbered(clade, sum(kept.masks)) for clade in tree), (1 << len(kept.masks)) - 1)
    found = _survey(witnesses, Tips([tips.taxa(tip) for tip in kept.masks]), within, threads, dissents)
    branches = [replace(each, sets=Branch(*map(kept.taxa, each.sets))) for each in found.branches]
    return replace(found, branches=tuple(branches))


def _survey(witnesses: Sequence[Witness], tips: Tips, tree: Topology, threads: int, seeking: bool) -> Survey:
    topology = quartet_tree(witnesses, tips, tree)
    branches, clades = branches_of(topology, len(tips.masks)), [tips.taxa(clade) for clade in topology]
    table = tips.support(witnesses, branches)
    every, can_disagree = _concordances(table), _can_disagree([w for w in witnesses if w.trees.informative])

    def without(dissents: list[Dissent]) -> Survey:
        rest = (
            _concordances(tips.support(without_suspects(witnesses, dissents), branches))
            if dissents
            else every
        )
        kinds = [each.kind(len(branches)) for each in rest]
        return Survey(tuple(map(BranchFinding, branches, every, kinds)), tuple(dissents), can_disagree)

    def held_by_the_others(dissent: Dissent) -> bool:
        """On a branch of no length, a few genes are firm each way by chance."""
        others = np.delete(table, dissent.gene, axis=0)
        held = (concordance(others[:, clades.index(clade)]) for clade in dissent.contradicted)
        return any(each.certainty >= FIRM_LEADER and each.shares[0] > 0.5 for each in held)

    if not seeking:
        return without([])
    dissents = Dissents(witnesses, clades, table)
    suspects = dissents.confirmed(suspects=True, threads=threads)
    found = without(suspects)
    # Other dissents are named where they are all the conflict that there is.
    others = dissents.confirmed(suspects=False, rare=bool(found.conflicting), threads=threads)
    if not (others := list(filter(held_by_the_others, others))):
        return found
    explained = without(suspects + others)
    if explained.conflicting:
        return found
    # One gene does not make a branch scattered. Two that agree with each other may.
    return replace(found, dissents=explained.dissents) if any(each.allies for each in others) else explained


def _concordances(table: NDArray) -> list[Concordance]:
    found = []
    for place in range(table.shape[1]):
        checkpoint()
        found.append(concordance(table[:, place]))
    return found


def _can_disagree(informed: Sequence[Witness]) -> bool:
    masks = [each.present for each in informed]
    return any(
        (one & other).bit_count() >= MIN_TAXA for place, one in enumerate(masks) for other in masks[:place]
    )
