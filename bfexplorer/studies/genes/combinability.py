"""May these genes be analysed together? The three models of Neupane et al. 2019, compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import find_names
from bfexplorer.execution.plan import Folder
from bfexplorer.execution.study import Work, key_of
from bfexplorer.inference.estimates import Estimate, Precision
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import HETERO, MODELS, SEPARATE, Part, parse_models
from bfexplorer.models.substitution import GeneModels
from bfexplorer.progress import part_of_the_work
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.comparison import Comparison, ComparisonRecord
from bfexplorer.studies.genes.few_topologies import few_topologies
from bfexplorer.studies.genes.fitting import fit_genes
from bfexplorer.studies.genes.inquiry import Inquiry
from bfexplorer.studies.genes.study import GeneStudy, resumed_seed
from bfexplorer.studies.genes.verdicts import checked_threshold
from bfexplorer.trees.splits import mask_of
from bfexplorer.trees.topologies import MAX_LISTED_TAXA, check_taxon_count

FEW_GENES = 10


@dataclass(frozen=True, eq=False)
class CompareStudy(GeneStudy[Comparison]):
    """The fields are the arguments of `compare`, but that `outgroup` is a clade."""

    models: tuple[str, ...] | None = None
    threshold: float = 0.0
    relative: float | None = None
    outgroup: int = 0

    kind = "compare"

    def results(self, work: Work) -> Iterator[Comparison]:
        check_taxon_count(len(self.gene_set.taxa))
        with part_of_the_work(0.0, 0.5):
            fitted = fit_genes(work, self.gene_set, self.analysis, self.seed, integrate=True)
        inquiry = Inquiry(fitted, self.threshold, work.threads, self.outgroup)
        known: dict[Part, Estimate] = {}
        many = fitted.sampled and len(fitted.fits) > FEW_GENES
        if many and HETERO in (self.models or MODELS):
            with part_of_the_work(0.5, 0.7):
                hetero = few_topologies(work, inquiry).hetero
            known = {HETERO.parts(inquiry.everyone)[0]: hetero} if hetero else {}

        def compute() -> ComparisonRecord:
            # Shared edge lengths are dear to test here, and beside the point if topologies differ.
            usual = (HETERO, SEPARATE) if many and inquiry.conflicts(inquiry.everyone) else MODELS
            return inquiry.record(
                inquiry.everyone, inquiry.engine(known).evidence(self.models or usual, self.precision)
            )

        with part_of_the_work(0.7 if many else 0.5, 1.0):
            key = key_of(self.kind, fitted.key, self.models, self.relative, self.threshold * many)
            record = work.once(key, ComparisonRecord, compute)
        yield inquiry.comparison(record)

    @property
    def precision(self) -> Precision:
        """A small comparison can afford a small error on every estimate; a large one follows the question."""
        taxa, genes = len(self.gene_set.taxa), len(self.gene_set.genes)
        small = self.analysis.se is None and taxa <= MAX_LISTED_TAXA and genes <= FEW_GENES
        usual = Precision() if small else self.analysis.precision(taxa)
        return usual if self.relative is None else Precision(usual.se, self.relative)


def outgroup_clade(outgroup: str | Sequence[str] | None, names: Sequence[str]) -> int:
    return mask_of(find_names(outgroup, names, "taxon")) if outgroup else 0


def compare(
    gene_set: GeneSet,
    *,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    models: str | Sequence[str] | None = None,
    se: float | None = None,
    relative: float | None = None,
    threshold: float = 0.0,
    outgroup: str | Sequence[str] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
) -> Comparison:
    """Compare CONCATENATED, HETERO and SEPARATE by their marginal likelihoods, and give a verdict.

    Args:
        gene_set: Genes of 4 to 64 taxa. A taxon with no data in any of them is left out.
        model: Each gene has its own parameters of this substitution model: GTR+G or LG+G by default.
        priors: MrBayes's defaults, unless changed.
        models: Which to compute. By default all three; but above 8 taxa and 10 genes, CONCATENATED only if
            the topologies do not conflict.
        se: The Monte Carlo error that every estimate reaches. The default is 0.1 for up to 8 taxa and 10
            genes. Beyond, each log Bayes factor reaches the larger of 0.1 (0.5 above 8 taxa) and 5% of
            its size.
        relative: Let each log Bayes factor stop at this fraction of its size, if that is more than `se`.
        threshold: The log Bayes factor over SEPARATE that a shared topology needs.
        outgroup: The taxa that root the result's trees.
        seed: Fixes the result, whatever `jobs` is. By default that of `out`, or a new one.
        jobs: Cores to use; all by default.
        out: A folder in which each gene's fit is saved. A stopped run resumes from it, and later questions
            about any of the same genes use it too.
        scheduler: A Dask scheduler's address, or a `distributed.Client`, to fit the genes on.

    Returns:
        The estimates, their Bayes factors and the verdict.
    """
    gene_set = gene_set.select()
    return CompareStudy(
        gene_set,
        Analysis.of(gene_set.alphabets, model, priors, se),
        resumed_seed(seed, out),
        None if models is None else parse_models(models),
        checked_threshold(threshold),
        relative,
        outgroup_clade(outgroup, gene_set.taxa),
    ).run(jobs=jobs, out=out, scheduler=scheduler)
