"""Sharing models compared on one set of genes: the result, and its record."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING, Any

from bfexplorer.data.names import counted
from bfexplorer.inference.estimates import BayesFactor, Estimate, Evidence, GeneEvidence, GeneTrees
from bfexplorer.inference.fits import Listed
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.results import Result
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.fitting import Trouble, trouble_notes
from bfexplorer.studies.genes.survey import Survey
from bfexplorer.studies.genes.verdicts import Verdict, judge
from bfexplorer.studies.genes.wording import Names
from bfexplorer.trees.distribution import common_ground
from bfexplorer.trees.newick import to_newick

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class EvidenceRecord:
    """An `Evidence` without the genes' trees, which their fits hold."""

    models: dict[str, Estimate]
    log_bf: tuple[BayesFactor, ...]
    genes: tuple[Estimate, ...]
    shared_posteriors: dict[str, Listed]
    precise: bool

    @classmethod
    def of(cls, evidence: Evidence) -> "EvidenceRecord":
        return cls(
            {str(model): estimate for model, estimate in evidence.models.items()},
            tuple(evidence.log_bf.values()),
            tuple(gene.estimate for gene in evidence.genes),
            {str(model): Listed.of(posterior) for model, posterior in evidence.shared_posteriors.items()},
            evidence.precise,
        )

    def evidence(self, trees: Sequence[GeneTrees]) -> Evidence:
        taxon_count = trees[0].posterior.taxon_count
        return Evidence(
            self.models,
            dict(zip(combinations(self.models, 2), self.log_bf, strict=True)),
            tuple(GeneEvidence.of(*each) for each in zip(trees, self.genes, strict=True)),
            {model: listed.distribution(taxon_count) for model, listed in self.shared_posteriors.items()},
            self.precise,
        )


@dataclass(frozen=True)
class ComparisonRecord:
    members: tuple[int, ...]
    evidence: EvidenceRecord
    survey: Survey
    topology: BayesFactor | None
    dissonance: float


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """Marginal likelihoods are natural logs, and `information` is the mean percentage over genes.

    Attributes:
        survey: What the genes say at each branch of their tree.
        topology: HETERO over SEPARATE, on the taxa that each gene has; None where it cannot be had.
        outgroup: The taxa that root its trees, as a clade.
        troubles: Genes that failed, or did not converge.
    """

    taxa: tuple[str, ...]
    evidence: Evidence
    survey: Survey
    topology: BayesFactor | None
    dissonance: float
    analysis: Analysis
    seed: int
    threshold: float = 0.0
    simulated: bool = False
    outgroup: int = 0
    troubles: tuple[Trouble, ...] = ()

    @property
    def winner(self) -> str:
        return self.evidence.winner

    @property
    def tie(self) -> bool:
        return self.evidence.tie

    @property
    def information(self) -> float:
        return fmean(gene.posterior.information for gene in self.evidence.genes)

    @property
    def names(self) -> Names:
        return Names([gene.name for gene in self.evidence.genes], self.taxa, self.taxa, self.outgroup)

    @cached_property
    def lengths(self) -> BayesFactor | None:
        """CONCATENATED over HETERO, if that was computed or follows from what was."""
        factors = self.evidence.log_bf
        if (CONCATENATED, HETERO) in factors or not (self.topology and self._complete):
            return factors.get((CONCATENATED, HETERO))
        both = factors.get((CONCATENATED, SEPARATE))
        return both and BayesFactor.between(
            *(Estimate(f.log_bf, f.se, f.bound) for f in (both, self.topology))
        )

    @cached_property
    def verdict(self) -> Verdict:
        genes, factors = self.evidence.genes, {"topology": self.topology, "lengths": self.lengths}
        return judge(self.survey, genes, self.names, **factors, threshold=self.threshold)

    def summary(self) -> str:
        return " ".join(
            [*["Simulated data."] * self.simulated, self.verdict.text, *self.measures(), *self.footnotes()]
        )

    def measures(self) -> list[str]:
        """Dissonance and information, in words."""
        if len(self.evidence.genes) < 2:
            return []
        genes, taxa = common_ground([gene.posterior for gene in self.evidence.genes])
        if len(genes) < 2:
            return [f"Mean information is {self.information:.0f}%."]
        ground = f" on the {taxa.bit_count()} taxa that {counted(len(genes), 'gene')} share" * (
            not self._complete
        )
        return [f"Dissonance is {self.dissonance:.3f}{ground}, and mean information {self.information:.0f}%."]

    def footnotes(self) -> list[str]:
        notes = trouble_notes(self.troubles)
        if not self._complete and len(self.evidence.models) > 1 and len(self.evidence.genes) > 1:
            notes.append(
                "Marginal likelihoods count a missing taxon as all ?. The verdict reads each gene's topology "
                "on its own taxa, so its Bayes factor can differ from theirs."
            )
        missed = "The cap on effort came before the error asked for; the errors shown are true."
        return [
            *notes,
            *[missed] * (not self.evidence.precise),
            f"({self.analysis.model}, seed {self.seed}.)",
        ]

    def to_frame(self) -> "pd.DataFrame":
        """One row for each model."""
        import pandas as pd

        best = self.evidence.models[self.winner].log_ml
        return pd.DataFrame(
            {"model": name.upper(), **estimate.to_dict(), "below_best": best - estimate.log_ml}
            for name, estimate in self.evidence.models.items()
        )

    def genes_frame(self) -> "pd.DataFrame":
        """One row for each gene alone."""
        import pandas as pd

        return pd.DataFrame(self._gene_rows())

    def tables(self) -> "list[pd.DataFrame]":
        genes = self.genes_frame()
        return [genes, self.to_frame()] if len(genes) > 1 else [genes]

    def to_dict(self) -> dict[str, Any]:
        evidence, names = self.evidence, self.names
        return {
            "taxa": list(self.taxa),
            "models": {name: estimate.to_dict() for name, estimate in evidence.models.items()},
            "genes": self._gene_rows(),
            "log_bf": {f"{a}_over_{b}": asdict(factor) for (a, b), factor in evidence.log_bf.items()},
            "dissonance": self.dissonance,
            "information": self.information,
            "winner": self.winner,
            "tie": self.tie,
            "verdict": self.verdict.text,
            "verdict_kind": self.verdict.kind,
            "advice": self.verdict.advice,
            "suspects": [names.suspect_record(each) for each in self.survey.suspects],
            "precise": evidence.precise,
            "troubles": [asdict(each) for each in self.troubles],
            "simulated": self.simulated,
            "settings": self.analysis.to_dict() | {"threshold": self.threshold},
            "seed": self.seed,
        }

    @property
    def _complete(self) -> bool:
        return not any(gene.posterior.absent for gene in self.evidence.genes)

    def _gene_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "name": gene.name,
                **gene.estimate.to_dict(),
                "information": gene.posterior.information,
                "posterior": gene.posterior.best_probability,
                "best_topology": to_newick(
                    gene.posterior.best, self.taxa, present=gene.posterior.present, outgroup=self.outgroup
                ),
            }
            for gene in self.evidence.genes
        ]
