"""When does deep coalescence make genes uncombinable? Figure 1 of Neupane et al. 2019."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

from bfexplorer.checks import checked_keys, field_names
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder, Outcome, Plan, choose_seed, replicate_seed, sorted_apart
from bfexplorer.execution.runner import stream
from bfexplorer.execution.store import StoredStudy, load
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import HETERO, MODELS, SEPARATE, parse_models
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.simulation.genes import CoalescentGenes, simulate_genes
from bfexplorer.simulation.settings import SimulationSettings
from bfexplorer.studies.analysis import Analysis, analysis_seed
from bfexplorer.studies.coalescent.simulation_result import Replicate, Simulation
from bfexplorer.trees.distribution import dissonance

if TYPE_CHECKING:
    from bfexplorer.studies.genes.combinability import Comparison
    from bfexplorer.studies.genes.congruence import Congruence

KIND = "simulation"


@dataclass(frozen=True)
class ReplicateDetail:
    """A replicate made again from its seed: the true trees, the genes, and the full comparison."""

    simulated: CoalescentGenes
    comparison: "Comparison"


@dataclass(frozen=True)
class SimulationStudy:
    """What to simulate, which models to compare on it, and how."""

    settings: SimulationSettings = field(default_factory=SimulationSettings)
    models: tuple[str, ...] = MODELS
    analysis: Analysis = field(default_factory=Analysis)

    def __post_init__(self) -> None:
        object.__setattr__(self, "models", parse_models(self.models))
        if len(self.models) < 2:
            raise InputError("A simulation compares at least two models, such as hetero,separate.")

    @classmethod
    def from_stored(cls, stored: StoredStudy) -> "SimulationStudy":
        stored.expect(KIND)
        names = field_names(SimulationSettings)
        models = stored.settings.get("models")
        return cls(
            SimulationSettings(**checked_keys(stored.settings.get("settings"), names, "the simulation")),
            tuple(map(str, models)) if isinstance(models, list) else (),
            Analysis.from_dict(stored.settings.get("analysis")),
        )

    def plan(self, *, replicates: int, seed: int) -> Plan:
        return Plan(KIND, asdict(self), seed, replicates, self.replicate)

    def replicate(self, index: int, seed: int) -> dict[str, Any]:
        """Simulate and analyse one data set, and keep only what is plotted and tabulated."""
        simulated = simulate_genes(self.settings, seed=seed)
        engine = self.analysis.engine(simulated.gene_set, analysis_seed(seed))
        evidence = engine.evidence(self.models, self.analysis.precision(self.settings.taxa))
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
        from bfexplorer.studies.genes.combinability import compare

        simulated = self.genes(index, seed=seed)
        precision = asdict(self.analysis.precision(self.settings.taxa))
        keywords = self._keywords(index, seed) | precision
        return ReplicateDetail(simulated, compare(simulated.gene_set, models=self.models, **keywords))

    def congruence(self, index: int, *, seed: int, genes: int | None = None) -> "Congruence":
        """The topology test of each pair among a replicate's first so many `genes`, or among all."""
        from bfexplorer.studies.genes.congruence import compare_pairs

        gene_set = self.genes(index, seed=seed).gene_set
        first = replace(gene_set, genes=gene_set.genes[:genes])
        return compare_pairs(first, models=(HETERO, SEPARATE), **self._keywords(index, seed))

    def genes(self, index: int, *, seed: int) -> CoalescentGenes:
        return simulate_genes(self.settings, seed=replicate_seed(seed, index))

    def _keywords(self, index: int, seed: int) -> dict[str, Any]:
        return {**vars(self.analysis), "seed": analysis_seed(replicate_seed(seed, index)), "jobs": 1}

    def read(self, outcome: Outcome) -> Replicate | Outcome:
        """A replicate's record, checked, since it may come from an upload. A failure stays as it is."""
        return outcome if outcome.value is None else Replicate.from_outcome(outcome, self.models)

    def result(self, records: Iterable[Replicate | Outcome], *, seed: int) -> Simulation:
        return Simulation(self, seed, *sorted_apart(records))


def simulate(
    settings: str | SimulationSettings = "figure1",
    *,
    replicates: int = 100,
    models: str | Sequence[str] = MODELS,
    model: str | SubstitutionModel = "GTR+G",
    priors: Priors = Priors(),
    se: float | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
    **changes: Any,
) -> Simulation:
    """Simulate genes in species trees, and find which model has the best marginal likelihood on each set.

    Args:
        settings: "figure1", "as-printed" or a `SimulationSettings`.
        model, priors: Used to analyse. The settings' `simulating_model` makes the data.
        se: The Monte Carlo error that every estimate reaches. By default each log Bayes factor reaches
            the larger of 0.1 and 5% of its size.
        jobs, out, scheduler: Where to run and save; see `bfexplorer.execution.runner.stream`.
        changes: Any field of `SimulationSettings`, such as `genes=5` or `height=0.1`.
    """
    chosen = SimulationSettings.preset(settings).changed(**changes)
    study = SimulationStudy(chosen, parse_models(models), Analysis(str(model), priors, se))
    plan = study.plan(replicates=replicates, seed=choose_seed(seed, out))
    outcomes = stream(plan, jobs=jobs, out=out, scheduler=scheduler)
    return study.result(map(study.read, outcomes), seed=plan.seed)


def load_simulation(out: Folder) -> Simulation:
    """A stored simulation as far as it got, without computing anything."""
    stored = load(out)
    study = SimulationStudy.from_stored(stored)
    return study.result(map(study.read, stored.outcomes), seed=stored.seed)
