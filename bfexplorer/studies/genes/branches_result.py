"""What the genes say at each branch of a tree: the result."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import counted, listing
from bfexplorer.data.user_trees import to_dendropy
from bfexplorer.inference.concordance import Kind
from bfexplorer.inference.estimates import BayesFactor, GeneTrees
from bfexplorer.results import Result
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.concordance_factors import concordance_factors
from bfexplorer.studies.genes.consequence import Consequence, Removal, cleaned_genes
from bfexplorer.studies.genes.fitting import Trouble, trouble_notes
from bfexplorer.studies.genes.survey import BranchFinding, Survey, Tips
from bfexplorer.studies.genes.verdicts import Verdict, judge
from bfexplorer.studies.genes.wording import Names
from bfexplorer.trees.newick import to_newick
from bfexplorer.trees.splits import Topology, members, rooted_by

if TYPE_CHECKING:
    import pandas as pd

_LISTED_SUSPECTS = 12


@dataclass(frozen=True, repr=False, eq=False)
class Branches(Result):
    """Branches are numbered from 1, in the order of `survey.branches`.

    Attributes:
        support: Genes by branches by resolutions, the tree's own first; NaN where a gene cannot decide.
        topology: HETERO over SEPARATE on the taxa that each gene has, where the posteriors give it.
        consequence: The combined tree with and without the suspects, if there are any.
        estimated: Whether the tree is ours.
        waiting: The genes still to be fitted. Until there are none, no suspects are sought.
    """

    names: Names
    tips: Tips
    genes: tuple[GeneTrees, ...]
    survey: Survey
    support: NDArray[np.float32]
    topology: BayesFactor | None
    consequence: Consequence | None
    estimated: bool
    waiting: int
    analysis: Analysis
    seed: int
    simulated: bool = False
    notes: tuple[str, ...] = ()
    troubles: tuple[Trouble, ...] = ()

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.survey, self.genes, self.names, topology=self.topology)

    @property
    def suspects(self) -> list[dict[str, Any]]:
        """Each one's `gene`, its `taxon` or None for the whole gene, and `reason`; strongest first."""
        return [self.names.suspect_record(each) for each in self.survey.suspects]

    @property
    def newick(self) -> str:
        """The tree, with each branch labelled by its share."""
        return self.written(
            self.survey.decided, {each.clade: each.concordance.shares[0] for each in self.survey.branches}
        )

    @property
    def tree(self) -> Any:
        """The same, as a `dendropy.Tree`."""
        return to_dendropy(self.newick, self.names.tips)

    def written(self, topology: Topology, labels: dict[int, Any] | None = None, present: int = 0) -> str:
        """Any tree of the tips, in Newick, rooted by the outgroup."""
        present = present or self.survey.present or (1 << len(self.names.tips)) - 1
        return to_newick(
            topology, self.names.tips, support=labels, present=present, outgroup=self.names.outgroup
        )

    def cleaned(self, gene_set: GeneSet, drop: Sequence[Removal] | None = None) -> GeneSet:
        """A copy of the genes without `drop`; by default, without what `consequence` removed."""
        return cleaned_genes(
            gene_set, drop if drop is not None else self.consequence.removed if self.consequence else ()
        )

    def consequence_text(self) -> str:
        if not (found := self.consequence):
            return ""
        removed = listing(map(str, found.removed), 3, str)
        if not (found.lost or found.gained):
            return f"Dropping {removed} does not change the combined tree."
        lost, gained = (
            " and ".join(self.names.clade(clade, found.present) for clade in each)
            for each in (found.lost, found.gained)
        )
        change = f"it loses {lost or 'no clade'}, and gains {gained or 'none'}"
        return f"Dropping {removed} changes the combined tree: {change}."

    def summary(self) -> str:
        kinds = Counter(each.kind for each in self.survey.branches)
        tally = ", ".join(f"{kinds[kind]} {kind}" for kind in Kind if kinds[kind])
        sentences = ["Simulated data."] * self.simulated
        sentences += [f"So far, with {counted(self.waiting, 'gene')} still to fit:"] * bool(self.waiting)
        sentences += [self.verdict.text, f"Branches: {tally}." * bool(tally), self.consequence_text()]
        return " ".join([*filter(None, sentences), *self.footnotes()])

    def footnotes(self) -> list[str]:
        notes = [*self.notes, *trouble_notes(self.troubles)]
        if self.survey.dissents:
            notes.append(
                "Shares count every gene, but kinds are judged without suspects and lone dissenters."
            )
        present, outgroup = self.survey.present, self.names.outgroup
        if outgroup & present and outgroup & present not in rooted_by(self.survey.decided, outgroup, present):
            notes.append(
                "The outgroup is no clade of this tree, so the root is by the smallest one that holds it."
            )
        if absent := members((1 << len(self.names.tips)) - 1 & ~present) if present else []:
            notes.append(f"No gene of four taxa places {listing(self.names.tips[tip] for tip in absent)}.")
        return [*notes, f"({self.analysis.model}, seed {self.seed}.)"]

    def __str__(self) -> str:
        lines = [
            f"Suspect: {self.names.culprit(each)}. {self.names.reason(each)}" for each in self.survey.suspects
        ]
        more = [f"And {len(lines) - _LISTED_SUSPECTS} more suspects."] * (len(lines) > _LISTED_SUSPECTS)
        trees = [f"Tree: {self.newick}"]
        if (found := self._consequence_record()) and found["changed"]:
            trees += [
                f"Combined tree of all the data: {found['with']}",
                f"Combined tree after dropping: {found['without']}",
            ]
        table, _, summary = super().__str__().rpartition("\n\n")
        return "\n\n".join(
            filter(None, [table, "\n".join(trees), "\n".join(lines[:_LISTED_SUSPECTS] + more), summary])
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row for each branch."""
        import pandas as pd

        rows = []
        for number, each in enumerate(self.survey.branches, start=1):
            found = each.concordance
            row = {"branch": number, "kind": str(each.kind), "genes": found.genes}
            for name, words, share, (low, high) in zip(
                ("own", "rival1", "rival2"),
                self.names.arrangements(each),
                found.shares,
                found.intervals,
                strict=True,
            ):
                row |= {name: words, f"{name}_share": share, f"{name}_low": low, f"{name}_high": high}
            rows.append(row)
        return pd.DataFrame(rows)

    def tables(self) -> "list[pd.DataFrame]":
        frame = self.to_frame()
        shown = [
            "branch",
            "own",
            "kind",
            "genes",
            "own_share",
            "own_low",
            "own_high",
            "rival1_share",
            "rival2_share",
        ]
        if not len(frame):
            return []
        frame["own"] = [self.names.arrangements(each, most=1)[0] for each in self.survey.branches]
        names = {"own": "joins", "own_share": "share", "own_low": "low", "own_high": "high"}
        return [frame[shown].rename(columns=lambda name: names.get(name, name.removesuffix("_share")))]

    def genes_frame(self) -> "pd.DataFrame":
        """Genes by branches: a row for each gene, with its support for each branch and for both rivals."""
        import pandas as pd

        columns = [
            f"branch{n}_{name}"
            for n in range(1, self.support.shape[1] + 1)
            for name in ("own", "rival1", "rival2")
        ]
        frame = pd.DataFrame(
            self.support.reshape(len(self.genes), -1).astype(float).round(6), columns=columns
        )
        frame.insert(0, "gene", list(self.names.genes))
        return frame

    def concordance_factors(self) -> "pd.DataFrame":
        """For each quartet of up to 64 tips, the share of gene trees with each resolution, for SNaQ."""
        return concordance_factors([each.posterior for each in self.genes], self.tips.masks, self.names.tips)

    def to_dict(self) -> dict[str, Any]:
        support = [
            [None if math.isnan(row[0]) else row for row in rows]
            for rows in self.support.astype(float).round(7).tolist()
        ]
        return {
            "tree": self.newick,
            "tree_estimated": self.estimated,
            "branches": [self._branch_record(each) for each in self.survey.branches],
            "genes": [
                {"name": gene.name, "information": gene.posterior.information, "support": rows}
                for gene, rows in zip(self.genes, support, strict=True)
            ],
            "suspects": self.suspects,
            "consequence": self._consequence_record(),
            "verdict": self.verdict.text,
            "verdict_kind": self.verdict.kind,
            "advice": self.verdict.advice,
            "taxa": list(self.names.tips),
            "notes": self.footnotes()[:-1],
            "troubles": [asdict(each) for each in self.troubles],
            "simulated": self.simulated,
            "settings": self.analysis.to_dict(),
            "seed": self.seed,
        }

    def _branch_record(self, finding: BranchFinding) -> dict[str, Any]:
        clade, *rivals = (self._tip_names(first | second) for first, second in self.names.joined(finding))
        found = finding.concordance
        return {
            "clade": clade,
            "rivals": rivals,
            "shares": list(found.shares),
            "intervals": [list(each) for each in found.intervals],
            "genes_deciding": found.genes,
            "kind": str(finding.kind),
            "log_bf_scattered_over_agree": found.conflict,
            "log_bf_lopsided_over_scattered": found.lopsidedness,
        }

    def _consequence_record(self) -> dict[str, Any] | None:
        if not (found := self.consequence):
            return None
        return {
            "removed": [asdict(each) for each in found.removed],
            "with": self.written(found.before, present=found.present),
            "without": self.written(found.after, present=found.present),
            "changed": bool(found.lost or found.gained),
            "lost": [self._tip_names(self.names.side(clade, found.present)) for clade in found.lost],
            "gained": [self._tip_names(self.names.side(clade, found.present)) for clade in found.gained],
        }

    def _tip_names(self, clade: int) -> list[str]:
        return [self.names.tips[tip] for tip in members(clade)]
