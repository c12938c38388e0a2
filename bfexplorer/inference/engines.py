"""The one place that chooses between the two engines."""

from collections.abc import Callable, Sequence
from typing import Protocol

from bfexplorer.data.genes import GeneSet
from bfexplorer.inference.estimates import Estimate, Evidence, Precision
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import GeneModels, SubstitutionParameters
from bfexplorer.trees.splits import EdgeLengths
from bfexplorer.trees.topologies import MAX_LISTED_TAXA, check_taxon_count


class Engine(Protocol):
    """Answers depend on the seed and on the questions asked so far, never on the number of threads."""

    def evidence(
        self, models: tuple[str, ...], precision: Precision, members: Sequence[int] | None = None
    ) -> Evidence:
        """The marginal likelihoods of these genes, or of all. Work on each gene is kept for later calls."""

    def concatenated(self, members: Sequence[int], error_for: Callable[[float], float]) -> Estimate:
        """CONCATENATED alone, to the error that `error_for` allows a log marginal likelihood of its size."""

    def hetero_draws(self, count: int) -> list[list[tuple[EdgeLengths, SubstitutionParameters]]]:
        """Draws from HETERO's posterior: for each, every gene's tree and parameters."""


def engine_for(
    gene_set: GeneSet, *, model: GeneModels, priors: Priors, seed: int, threads: int = 1
) -> Engine:
    check_taxon_count(len(gene_set.taxa))
    if len(gene_set.taxa) > MAX_LISTED_TAXA:
        from bfexplorer.inference.mcmc.engine import SampledEngine

        return SampledEngine(gene_set, model=model, priors=priors, seed=seed, threads=threads)
    from bfexplorer.inference.importance.engine import ImportanceEngine

    return ImportanceEngine(gene_set, model=model, priors=priors, seed=seed, threads=threads)
