"""May these genes be analysed together? The three models of Neupane et al. 2019, compared."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from bfexplorer.data.genes import GeneSet
from bfexplorer.execution.plan import choose_seed
from bfexplorer.execution.pool import worker_count
from bfexplorer.inference.engines import Engine
from bfexplorer.inference.estimates import Evidence, Precision
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MODELS, parse_models
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.results import Result
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.verdicts import Verdict, checked_threshold, judge
from bfexplorer.trees.distribution import dissonance
from bfexplorer.trees.newick import to_newick
from bfexplorer.trees.topologies import MAX_LISTED_TAXA

if TYPE_CHECKING:
    import pandas as pd

_FEW_GENES = 10


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """Marginal likelihoods are natural logs, and `information` is the mean percentage over genes."""

    taxa: tuple[str, ...]
    evidence: Evidence
    analysis: Analysis
    seed: int
    threshold: float = 0.0
    simulated: bool = False

    @property
    def winner(self) -> str:
        return self.evidence.winner

    @property
    def tie(self) -> bool:
        return self.evidence.tie

    @cached_property
    def dissonance(self) -> float:
        return dissonance([gene.posterior for gene in self.evidence.genes])

    @property
    def information(self) -> float:
        return fmean(gene.posterior.information for gene in self.evidence.genes)

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.evidence, self.taxa, self.threshold)

    def summary(self) -> str:
        sentences = ["Simulated data."] * self.simulated + [self.verdict.text]
        if len(self.evidence.genes) > 1:
            sentences.append(
                f"Dissonance is {self.dissonance:.3f}, and mean information {self.information:.0f}%."
            )
        return " ".join([*sentences, *self.footnotes()])

    def footnotes(self) -> list[str]:
        missed = "The cap on effort came before the error asked for; the errors shown are true."
        return [missed] * (not self.evidence.precise) + [f"({self.analysis.model}, seed {self.seed}.)"]

    def to_frame(self) -> "pd.DataFrame":
        """One row for each model."""
        import pandas as pd

        return pd.DataFrame(self._model_rows())

    def genes_frame(self) -> "pd.DataFrame":
        """One row for each gene alone."""
        import pandas as pd

        return pd.DataFrame(self._gene_rows())

    def tables(self) -> "list[pd.DataFrame]":
        genes = self.genes_frame()
        return [genes, self.to_frame()] if len(genes) > 1 else [genes]

    def to_dict(self) -> dict[str, Any]:
        evidence = self.evidence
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
            "precise": evidence.precise,
            "simulated": self.simulated,
            "settings": self.analysis.to_dict() | {"threshold": self.threshold},
            "seed": self.seed,
        }

    def _model_rows(self) -> list[dict[str, Any]]:
        best = self.evidence.models[self.winner].log_ml
        return [
            {"model": name.upper(), **estimate.to_dict(), "below_best": best - estimate.log_ml}
            for name, estimate in self.evidence.models.items()
        ]

    def _gene_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "name": gene.name,
                **gene.estimate.to_dict(),
                "information": gene.posterior.information,
                "posterior": gene.posterior.probabilities[gene.posterior.best],
                "best_topology": to_newick(gene.posterior.best, self.taxa),
            }
            for gene in self.evidence.genes
        ]


@contextmanager
def open_engine(gene_set: GeneSet, analysis: Analysis, seed: int, jobs: int | None) -> Iterator[Engine]:
    """The right engine for these genes. BLAS keeps to one thread, since ours already fill the cores."""
    engine = analysis.engine(gene_set, seed, worker_count(jobs))
    with threadpool_limits(1):
        yield engine


def default_precision(gene_set: GeneSet, analysis: Analysis) -> Precision:
    """A small comparison can afford a small error on every estimate; a large one follows the question."""
    if analysis.se is None and len(gene_set.taxa) <= MAX_LISTED_TAXA and len(gene_set.genes) <= _FEW_GENES:
        return Precision()
    return analysis.precision(len(gene_set.taxa))


def compare(
    gene_set: GeneSet,
    *,
    model: str | SubstitutionModel = "GTR+G",
    priors: Priors = Priors(),
    models: str | Sequence[str] = MODELS,
    se: float | None = None,
    relative: float | None = None,
    threshold: float = 0.0,
    seed: int | None = None,
    jobs: int | None = None,
) -> Comparison:
    """Compare CONCATENATED, HETERO and SEPARATE by their marginal likelihoods, and give a verdict.

    Args:
        model: Each gene has its own parameters of this substitution model.
        models: Which of the three to compute.
        se: The Monte Carlo error that every estimate reaches. The default is 0.1 for up to 8 taxa and 10
            genes. Beyond, each log Bayes factor reaches the larger of 0.1 (0.5 above 8 taxa) and 5% of
            its size.
        relative: Let each log Bayes factor stop at this fraction of its size, if that is more than `se`.
        threshold: The log Bayes factor over SEPARATE that a shared topology needs.
        seed: Fixes the result, whatever `jobs` is.
        jobs: Cores to use; all by default.
    """
    analysis, chosen, seed = Analysis(str(model), priors, se), parse_models(models), choose_seed(seed)
    threshold, precision = checked_threshold(threshold), default_precision(gene_set, analysis)
    if relative is not None:
        precision = Precision(precision.se, relative)
    with open_engine(gene_set, analysis, seed, jobs) as engine:
        evidence = engine.evidence(chosen, precision)
    return Comparison(gene_set.taxa, evidence, analysis, seed, threshold, gene_set.simulated)
