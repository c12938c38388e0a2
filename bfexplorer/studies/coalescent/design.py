"""One replicate of the simulation: its genes, and what is found from them."""

from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

from bfexplorer.errors import InputError
from bfexplorer.execution.plan import replicate_seed
from bfexplorer.models.sharing import HETERO, MODELS, SEPARATE, parse_models
from bfexplorer.models.substitution import models_for
from bfexplorer.simulation.genes import CoalescentGenes, simulate_genes
from bfexplorer.simulation.settings import SimulationSettings
from bfexplorer.studies.analysis import Analysis, analysis_seed
from bfexplorer.trees.distribution import dissonance

if TYPE_CHECKING:
    from bfexplorer.inference.estimates import Evidence
    from bfexplorer.studies.genes.combinability import Comparison
    from bfexplorer.studies.genes.congruence import Congruence


@dataclass(frozen=True)
class ReplicateDetail:
    """A replicate made again from its seed: the true trees, the genes, and the full comparison."""

    simulated: CoalescentGenes
    comparison: "Comparison"


@dataclass(frozen=True)
class SimulationDesign:
    """What to simulate, which models to compare on it, and how."""

    settings: SimulationSettings = field(default_factory=SimulationSettings)
    models: tuple[str, ...] = MODELS
    analysis: Analysis = field(default_factory=Analysis)

    def __post_init__(self) -> None:
        object.__setattr__(self, "models", parse_models(self.models))
        if len(self.models) < 2:
            raise InputError("A simulation compares at least two models, such as hetero,separate.")
        models_for(self.analysis.model, [self.settings.alphabet])  # refuses a model for other letters

    def replicate(self, index: int, seed: int) -> dict[str, Any]:
        """Simulate and analyse one data set, and keep only what is plotted and tabulated."""
        simulated = simulate_genes(self.settings, seed=seed)
        evidence = self._evidence(simulated, analysis_seed(seed))
        posteriors = [gene.posterior for gene in evidence.genes]
        return {
            "height": simulated.height,
            "theta_ratio": simulated.theta_ratio,
            "deep_coalescences": simulated.deep_coalescences,
            "extra_lineages": simulated.extra_lineages,
            "dissonance": dissonance(posteriors),
            "information": fmean(posterior.information for posterior in posteriors),
            "models": {name: estimate.to_dict() for name, estimate in evidence.models.items()},
            "log_bf": {f"{a}_over_{b}": asdict(factor) for (a, b), factor in evidence.log_bf.items()},
            "winner": evidence.winner,
            "tie": evidence.tie,
            "precise": evidence.precise,
        }

    def detail(self, index: int, *, seed: int) -> ReplicateDetail:
        """Replicate number `index` of the study with this seed, in full."""
        from bfexplorer.studies.genes.inquiry import judged

        simulated, own_seed = self.genes(index, seed=seed), analysis_seed(replicate_seed(seed, index))
        evidence = self._evidence(simulated, own_seed)
        return ReplicateDetail(simulated, judged(simulated.gene_set, evidence, self.analysis, own_seed))

    def congruence(self, index: int, *, seed: int, genes: int | None = None) -> "Congruence":
        """The topology test of each pair among a replicate's first so many `genes`, or among all."""
        from bfexplorer.studies.genes.congruence import compare_pairs

        gene_set = self.genes(index, seed=seed).gene_set
        first = replace(gene_set, genes=gene_set.genes[:genes])
        own_seed = analysis_seed(replicate_seed(seed, index))
        return compare_pairs(first, models=(HETERO, SEPARATE), **vars(self.analysis), seed=own_seed, jobs=1)

    def genes(self, index: int, *, seed: int) -> CoalescentGenes:
        return simulate_genes(self.settings, seed=replicate_seed(seed, index))

    def _evidence(self, simulated: CoalescentGenes, seed: int) -> "Evidence":
        engine = self.analysis.engine(simulated.gene_set, seed)
        return engine.evidence(self.models, self.analysis.precision(self.settings.taxa))
