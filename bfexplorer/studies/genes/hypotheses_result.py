"""Named hypotheses, tested gene by gene: the result."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bfexplorer.data.names import counted, listing
from bfexplorer.inference.estimates import BayesFactor, Estimate
from bfexplorer.results import Result
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.fitting import Trouble, trouble_notes
from bfexplorer.studies.genes.verdicts import STRONG, versus
from bfexplorer.trees.newick import to_newick
from bfexplorer.trees.splits import Topology

if TYPE_CHECKING:
    import pandas as pd

_LISTED_GENES = 8  # at each end of the ranking


@dataclass(frozen=True, repr=False, eq=False)
class Hypotheses(Result):
    """`estimates` has, for each gene, one for each of `trees`; or None if the gene cannot decide."""

    taxa: tuple[str, ...]
    trees: Mapping[str, Topology]
    estimates: Mapping[str, tuple[Estimate, ...] | None]
    analysis: Analysis
    seed: int
    simulated: bool = False
    outgroup: int = 0
    notes: tuple[str, ...] = ()
    troubles: tuple[Trouble, ...] = ()

    @cached_property
    def deciding(self) -> dict[str, dict[str, Estimate]]:
        return {gene: dict(zip(self.trees, row, strict=True)) for gene, row in self.estimates.items() if row}

    @cached_property
    def total(self) -> dict[str, Estimate]:
        """The sum over the genes that decide, each of which keeps its own tree within the hypothesis."""
        return {name: Estimate.total([row[name] for row in self.deciding.values()]) for name in self.trees}

    @property
    def ranking(self) -> list[str]:
        """The hypotheses, the best first."""
        return sorted(self.total, key=lambda name: -self.total[name].log_ml)

    def log_bf(self, first: str, second: str) -> dict[str, BayesFactor]:
        """By gene, from the one that favours the first hypothesis most."""
        factors = {gene: BayesFactor.between(row[first], row[second]) for gene, row in self.deciding.items()}
        return dict(sorted(factors.items(), key=lambda item: -item[1].log_bf))

    @cached_property
    def turning(self) -> tuple[tuple[str, ...], str] | None:
        """The fewest genes whose removal would put a rival first, and that rival; None if none would."""
        winner, *rivals = self.ranking
        found = []
        for rival in rivals:
            factors = self.log_bf(winner, rival)
            values = np.array([each.log_bf for each in factors.values()])
            left = values.sum() - np.cumsum(values[:-1])
            if (left < 0).any():
                found.append((tuple(factors)[: int(np.argmax(left < 0)) + 1], rival))
        return min(found, key=lambda each: len(each[0]), default=None)

    def summary(self) -> str:
        winner, second, *_ = self.ranking
        factors = self.log_bf(winner, second).values()
        lead = versus(winner, second, BayesFactor.between(self.total[winner], self.total[second]))
        sentences = ["Simulated data."] * self.simulated + [f"Over {counted(len(factors), 'gene')}, {lead}"]
        firsts, seconds = (sum(sign * each.log_bf > STRONG for each in factors) for sign in (1, -1))
        sentences.append(
            f"Between those two, strong evidence favours the first in {counted(firsts, 'gene')}, "
            f"and the second in {seconds:,}."
        )
        if self.turning:
            genes, rival = self.turning
            sentences.append(
                f"Without {counted(len(genes), 'gene')} ({listing(genes, 4)}), {rival} would win."
            )
        if unable := len(self.estimates) - len(self.deciding) - len(self.troubles):
            sentences.append(f"{counted(unable, 'gene')} cannot decide, for lack of taxa.")
        return " ".join(
            [
                *sentences,
                *self.notes,
                *trouble_notes(self.troubles),
                f"({self.analysis.model}, seed {self.seed}.)",
            ]
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row for each gene, in rank order by `log_bf`: that of the best hypothesis over the second."""
        import pandas as pd

        rows: list[dict[str, Any]] = []
        for gene, factor in self.log_bf(*self.ranking[:2]).items():
            rows.append({"gene": gene, "decides": True, "log_bf": factor.log_bf, "se": factor.se})
            for name, each in self.deciding[gene].items():
                rows[-1] |= {
                    name if key == "log_ml" else f"{name}_{key}": value
                    for key, value in each.to_dict().items()
                }
        return pd.DataFrame(
            rows + [{"gene": gene, "decides": False} for gene, row in self.estimates.items() if not row]
        )

    def tables(self) -> "list[pd.DataFrame]":
        import pandas as pd

        winner, second, *_ = self.ranking
        ranked = self.to_frame().head(len(self.deciding))[["gene", "log_bf", "se"]]
        ends = ranked.drop(ranked.index[_LISTED_GENES:-_LISTED_GENES]).rename(
            columns={"log_bf": f"{winner} over {second}"}
        )
        best = self.total[winner].log_ml
        totals = [
            {"hypothesis": name, **each.to_dict(), "below_best": best - each.log_ml}
            for name, each in self.total.items()
        ]
        return [ends, pd.DataFrame(totals)]

    def to_dict(self) -> dict[str, Any]:
        by_gene = {
            gene: {name: each.to_dict() for name, each in row.items()} for gene, row in self.deciding.items()
        }
        return {
            "hypotheses": list(self.trees),
            "trees": {
                name: to_newick(tree, self.taxa, outgroup=self.outgroup) for name, tree in self.trees.items()
            },
            "genes": [{"name": gene, "hypotheses": by_gene.get(gene)} for gene in self.estimates],
            "total": {name: each.to_dict() for name, each in self.total.items()},
            "winner": self.ranking[0],
            "turning": self.turning and {"genes": list(self.turning[0]), "winner": self.turning[1]},
            "verdict": self.summary(),
            "taxa": list(self.taxa),
            "troubles": [asdict(each) for each in self.troubles],
            "simulated": self.simulated,
            "settings": self.analysis.to_dict(),
            "seed": self.seed,
        }
