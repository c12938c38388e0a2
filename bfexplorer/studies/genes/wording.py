"""Branches and dissents, in the names of their genes and taxa."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bfexplorer.data.names import counted, listing
from bfexplorer.inference.concordance import Kind
from bfexplorer.studies.genes.dissent import Dissent
from bfexplorer.studies.genes.survey import BranchFinding
from bfexplorer.trees.splits import members

_FEW_GENES = 5  # fewer cannot show how the rivals divide

READINGS = {
    Kind.AGREE: "No sign of conflict here.",
    Kind.SCATTERED: "The rivals are about equally common, as deep coalescence predicts. A model that fits "
    "badly also scatters genes.",
    Kind.LOPSIDED: "One rival is too common for deep coalescence: gene flow, paralogs or a systematic error.",
    Kind.UNDECIDED: "Too few genes, or too little information, to tell.",
}


@dataclass(frozen=True)
class Names:
    """`tips` are the tree's: the taxa, or their species. Groups are named away from the `outgroup` tip."""

    genes: Sequence[str]
    taxa: Sequence[str]
    tips: Sequence[str]
    outgroup: int = 0

    def side(self, clade: int, present: int) -> int:
        """The side of an edge that names it: the one without the outgroup, or else the smaller."""
        return min(clade, present ^ clade, key=lambda side: (bool(side & self.outgroup), side.bit_count()))

    def clade(self, clade: int, present: int) -> str:
        return _set(self.side(clade, present), self.tips, 8)

    def joined(self, finding: BranchFinding) -> list[tuple[int, int]]:
        """Each resolution as the two sets that it joins, away from the outgroup or the largest set."""
        sets = finding.sets
        outside = max(range(4), key=lambda at: (bool(sets[at] & self.outgroup), sets[at].bit_count(), at))
        pairs = [((0, 1), (2, 3)), ((0, 2), (1, 3)), ((1, 2), (0, 3))]
        joined = [next(pair for pair in both if outside not in pair) for both in pairs]
        return [(sets[first], sets[second]) for first, second in joined]

    def arrangements(self, finding: BranchFinding, most: int = 4) -> list[str]:
        return [" with ".join(_set(each, self.tips, most) for each in pair) for pair in self.joined(finding)]

    def group(self, finding: BranchFinding) -> str:
        """The tips that a branch leads to."""
        return _set(sum(self.joined(finding)[0]), self.tips)

    def branch_finding(self, finding: BranchFinding) -> str:
        ranked = sorted(
            zip(finding.concordance.shares, self.arrangements(finding), strict=True), reverse=True
        )
        (first, one), (second, other), (third, _) = ranked
        if finding.concordance.genes < _FEW_GENES:
            return f"At one branch, some genes join {one}, and some {other}."
        opening = f"Genes are {finding.kind} at one branch: {first:.0%} join {one}"
        if finding.kind == Kind.LOPSIDED:
            return f"{opening}, {second:.0%} {other}, and only {third:.0%} the third way."
        return f"{opening}. Deep coalescence can explain the rivals' {second:.0%} and {third:.0%}."

    def suspect_record(self, dissent: Dissent) -> dict[str, Any]:
        taxon = None if dissent.taxon is None else self.taxa[dissent.taxon]
        return {
            "gene": self.genes[dissent.gene],
            "taxon": taxon,
            "reason": self.reason(dissent),
            "lead": dissent.lead,
        }

    def culprit(self, dissent: Dissent) -> str:
        gene = self.genes[dissent.gene]
        return gene if dissent.taxon is None else f"{gene} ({self.taxa[dissent.taxon]})"

    def reason(self, dissent: Dissent) -> str:
        """Which taxon, where it sits, where the others put it, and how strongly."""
        mover = dissent.mover
        here, usual = (_set(side & ~mover, self.taxa) for side in (dissent.here, dissent.usual))
        holders = counted(dissent.holders, "other gene firmly puts", "other genes firmly put")
        allies = (
            counted(dissent.allies, "other disputes", "others dispute") if dissent.allies else "none disputes"
        )
        text = (
            f"{_set(mover, self.taxa)} sits with {here} (posterior {dissent.posterior:.2f}), but {holders} "
            f"it with {usual}, and {allies} that. The gene fits its own tree better by {dissent.lead:.1f} "
            "log likelihood units."
        )
        if len(dissent.contradicted) > 1:
            text += f" The conflict spans {len(dissent.contradicted)} branches."
        if dissent.copies:
            text += f" Here {' and '.join(self.taxa[each] for each in dissent.copies)} are near copies."
        elif dissent.length_ratio >= 2:
            text += f" Its edge there is {dissent.length_ratio:.0f} times as long as the other genes' own."
        return text


def _set(clade: int, names: Sequence[str], most: int = 4) -> str:
    chosen = [names[place] for place in members(clade)]
    return listing(chosen) if len(chosen) == 1 else f"({listing(chosen, most)})"
