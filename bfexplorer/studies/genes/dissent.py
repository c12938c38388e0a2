"""Genes that firmly reject the tree of the others, and which of them are suspects.

Under deep coalescence a gene misses a branch about as often as the other genes do, seldom misses several in
a row, and has only a short edge in their place. Nor does it make a near copy of a distant taxon.
A paralog or a contaminant breaks one of those rules.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bfexplorer.studies.genes.chance import SMALL, Chance
from bfexplorer.studies.genes.distances import are_near_copies, stranger
from bfexplorer.studies.genes.witness import Witness, without
from bfexplorer.threads import run_each
from bfexplorer.trees.splits import contradictions, members, side_among

# A dissent is suspect if deep coalescence would give fewer than so many like it among all the genes. These
# are counted as at least FEWEST_GENES, and at least GENES_PER_BRANCH for each branch.
EXPECTED_SUSPECTS, FEWEST_GENES, GENES_PER_BRANCH = 0.05, 200, 10
_FEW_ALLIES = 2
_FURTHER_BRANCHES = 4.0  # a conflict that has crossed one branch can go on across any of four


@dataclass(frozen=True)
class Dissent:
    """One gene's most surprising clade. Genes and taxa are numbers.

    Attributes:
        posterior: The clade's, in this gene.
        contradicted: The tree's clades that it contradicts, the most firmly held first.
        holders, allies: How many other genes firmly have the first of those, and firmly contradict it.
        length_ratio: The clade's edge over that of the holders' usual one, each relative to its gene's mean.
        chance: Of such a clade in any one gene, going by the other genes' scatter.
        lead: The log likelihood of the gene's own tree, over that of its best with the contradicted clades.
        mover, here, usual: The taxa that are out of place, and those they are with here and in other genes.
        taxon: The one sequence to blame, if there is one.
        copies: Two taxa whose sequences are near copies here, and in no other gene; or none.
    """

    gene: int
    clade: int
    posterior: float
    contradicted: tuple[int, ...]
    holders: int
    allies: int
    length_ratio: float
    chance: float
    lead: float
    suspect: bool
    mover: int
    here: int
    usual: int
    taxon: int | None
    copies: tuple[int, ...] = ()


class Dissents:
    """How the genes' firm clades stand to the `clades` of one tree. `support` is that of its branches."""

    def __init__(self, witnesses: Sequence[Witness], clades: Sequence[int], support: NDArray) -> None:
        self._witnesses, self._clades = witnesses, clades
        self._rejects = np.array([self._against(each, each.present).any(axis=0) for each in witnesses])
        lengths = np.array([self._held_lengths(each) for each in witnesses])
        self._holders = np.isfinite(lengths).sum(axis=0)
        self._usual = np.array(
            [
                np.median(c[np.isfinite(c)]) if n else 1.0
                for c, n in zip(lengths.T, self._holders, strict=True)
            ]
        )
        rejecters = self._rejects.sum(axis=0)
        self._allies = rejecters - 1
        self._miss = (np.maximum(self._allies, 0) + 0.5) / np.maximum(self._holders + rejecters, 1)
        self._chance, self._genes = Chance(witnesses, support), [each.gene for each in witnesses]
        self._copies = cache(self._near_copies)
        looks = max(len(witnesses), FEWEST_GENES, GENES_PER_BRANCH * len(clades))
        self._suspect_chance = EXPECTED_SUSPECTS / looks * (len(witnesses) > 2)  # of two, neither is odd

    def confirmed(self, *, suspects: bool, rare: bool = False, threads: int = 1) -> list[Dissent]:
        """The suspects, or the other dissents, that are beyond chance. The strongest come first.

        Args:
            rare: Only genes that reject some branch with hardly any other.
        """
        rejected = self._rejects & (self._holders > 0) & (not rare or self._allies <= _FEW_ALLIES)
        genes = [
            gene
            for gene in np.flatnonzero(rejected.any(axis=1)).tolist()
            if self._is_suspect(gene) == suspects
        ]
        found = run_each(self._dissent, genes, threads)
        return sorted(filter(None, found), key=lambda each: -each.lead)

    def _is_suspect(self, gene: int) -> bool:
        return self._worst(gene, self._witnesses[gene].present)[0] < self._suspect_chance or bool(
            self._copies(gene)
        )

    def _near_copies(self, gene: int) -> list[int]:
        """Two taxa that are sisters against the tree, and far too alike; or none."""
        witness = self._witnesses[gene]
        for clade, row in zip(witness.firm_clades, self._against(witness, witness.present), strict=True):
            for side in (clade, witness.present ^ clade) if (row & (self._holders > 0)).any() else ():
                if side.bit_count() == 2 and are_near_copies(witness.gene, members(side), self._genes):
                    return members(side)
        return []

    def _against(self, witness: Witness, present: int) -> NDArray[np.bool_]:
        if not witness.firm_clades:
            return np.zeros((0, len(self._clades)), bool)
        return contradictions(witness.firm_clades, self._clades, present)

    def _held_lengths(self, witness: Witness) -> list[float]:
        firm, sides = set(witness.firm_clades), [side_among(c, witness.present) for c in self._clades]
        return [witness.relative_length(side) if side in firm else math.nan for side in sides]

    def _contradicted(self, witness: Witness, present: int, row: ArrayLike) -> list[int]:
        """Branches that others hold, the firmest first. Those that are one edge to this gene count once."""
        places = np.flatnonzero(np.logical_and(row, self._holders))
        distinct: dict[int, int] = {}
        for place in places[np.argsort(self._miss[places], kind="stable")].tolist():
            distinct.setdefault(side_among(self._clades[place], present), place)
        return list(distinct.values())

    def _worst(self, gene: int, present: int) -> tuple[float, int, list[int]]:
        """The least chance of a gene's firm clades on these taxa, that clade, and what it contradicts."""
        witness = self._witnesses[gene]
        worst: tuple[float, int, list[int]] = math.inf, 0, []
        for clade, row in zip(witness.firm_clades, self._against(witness, present), strict=True):
            if row.any() and (places := self._contradicted(witness, present, row)):
                miss = self._miss[places]
                # A branch missed at rate m is -ln(1.5 m) coalescent units long, and about one more in genes
                # that have it. The edge of a gene that missed it is exponential, with a mean of one unit.
                # That unit is known only from the other genes' edges, which widens the tail.
                others = (self._holders + self._allies)[places].astype(float)
                high_miss = (self._allies[places] + 2) / (others + 2)  # few genes can hide how short it is
                units = self._usual[places] / (1 + np.maximum(-np.log(1.5 * high_miss), 0))
                length = witness.relative_length(clade) / np.maximum(units, 1e-12)
                chance = miss[0] * np.minimum(_FURTHER_BRANCHES * miss[1:], 1).prod()
                chance *= np.min((1 + length / others) ** -others)
                worst = min(worst, (float(chance), clade, places))
        return worst

    def _surprise(self, witness: Witness, present: int) -> float:
        places = self._contradicted(witness, present, np.any(self._against(witness, present), axis=0))
        return float(-np.log(self._miss[places]).sum())

    def _dissent(self, gene: int) -> Dissent | None:
        witness = self._witnesses[gene]
        chance, clade, places = self._worst(gene, witness.present)
        contradicted = tuple(self._clades[place] for place in places)
        probabilities = witness.trees.posterior.clade_probabilities
        doubts = {p: probabilities.get(side_among(self._clades[p], witness.present), 0.0) for p in places}

        def beyond_chance(least: float) -> bool:
            return any(
                self._chance.rules_out(gene, place, max(doubt, least)) for place, doubt in doubts.items()
            )

        if not beyond_chance(0.0):
            return None
        own, forced = (witness.best_tree(having, self._clades) for having in ((), contradicted))
        lead = witness.log_likelihood(own) - witness.log_likelihood(forced)
        # A posterior too small for sampled trees to measure is taken from the lead instead.
        if not beyond_chance(min(math.exp(-max(lead, 0)) * _FURTHER_BRANCHES ** (len(places) - 1), SMALL[0])):
            return None
        # Only a taxon whose leaving frees the clade of some branch can be to blame for it.
        left = {
            taxon: self._surprise(witness, witness.present ^ 1 << taxon) for taxon in self._copies(gene)
        } or {
            taxon: self._surprise(witness, rest)
            for taxon in members(witness.present)
            if not contradictions([clade], contradicted, rest := witness.present ^ 1 << taxon).all()
        }
        movers = [taxon for taxon in left if left[taxon] < min(left.values()) + 1e-9]
        # Across one branch, any of its four sets could be the one that moved.
        movers *= len(places) > 1 or bool(self._copies(gene))
        taxon = movers[0] if len(movers) == 1 else None
        if len(movers) == 2:  # two that lie together, of which either could have moved
            taxon = stranger(witness.gene, movers, self._genes)
        if taxon is not None and self._worst(gene, witness.present ^ 1 << taxon)[0] < self._suspect_chance:
            taxon = None
        mover, here, usual = _displaced(
            clade, contradicted, witness.present, 0 if taxon is None else 1 << taxon
        )
        return Dissent(
            gene=gene,
            clade=clade,
            posterior=min(probabilities[clade], 1.0),
            contradicted=contradicted,
            holders=int(self._holders[places[0]]),
            allies=int(self._allies[places[0]]),
            length_ratio=witness.relative_length(clade) / max(float(self._usual[places[0]]), 1e-12),
            chance=chance,
            lead=lead,
            suspect=self._is_suspect(gene),
            copies=tuple(self._copies(gene)),
            mover=mover,
            here=here,
            usual=usual,
            taxon=taxon,
        )


def _displaced(clade: int, contradicted: Sequence[int], present: int, taxon: int) -> tuple[int, int, int]:
    """Two edges that conflict divide the taxa in four. The mover is the taxon given, or the smallest part."""
    own = clade, present ^ clade
    rivals = [side for each in contradicted for side in (each & present, present & ~each)]
    mover = taxon or min((one & other for one in own for other in rivals[:2]), key=int.bit_count)
    here, usual = (
        min((s for s in sides if s & mover == mover), key=int.bit_count) for sides in (own, rivals)
    )
    return mover, here, usual


def without_suspects(witnesses: Sequence[Witness], suspects: Sequence[Dissent]) -> list[Witness]:
    return without(witnesses, {each.gene: -1 if each.taxon is None else 1 << each.taxon for each in suspects})
