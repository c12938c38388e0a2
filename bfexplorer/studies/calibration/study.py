"""Is zero the right cutoff for the log Bayes factor? Figure 3 of Neupane et al. 2019."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from bfexplorer.checks import checked_count
from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import MAX_REPLICATES, Folder, Outcome, Plan, sorted_apart
from bfexplorer.execution.pool import worker_count
from bfexplorer.execution.runner import stream
from bfexplorer.execution.store import StoredStudy, load, study_seed
from bfexplorer.inference.estimates import BayesFactor
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, SEPARATE, parse_models
from bfexplorer.models.substitution import SubstitutionModel, models_for
from bfexplorer.records import from_record
from bfexplorer.simulation.prior import simulate_from_prior
from bfexplorer.studies.analysis import Analysis, analysis_seed
from bfexplorer.studies.calibration.design import Design
from bfexplorer.studies.calibration.result import Calibration, PriorReplicate

KIND = "calibration"


@dataclass(frozen=True)
class CalibrationStudy:
    """Even replicates come from the first model's prior and odd ones from the second's."""

    design: Design
    models: tuple[str, ...] = (CONCATENATED, SEPARATE)
    analysis: Analysis = field(default_factory=Analysis)

    def __post_init__(self) -> None:
        object.__setattr__(self, "models", parse_models(self.models))
        if len(self.models) != 2:
            raise InputError("Calibration compares exactly two models, such as concatenated,separate.")
        if (
            len(models_for(self.analysis.model, self.design.alphabets).models) > 1
            and not self.design.alphabets
        ):
            raise InputError("Give one substitution model, or your own genes of both DNA and protein.")

    @classmethod
    def from_stored(cls, stored: StoredStudy) -> "CalibrationStudy":
        return stored.study(KIND, cls)

    def plan(self, *, replicates: int, seed: int) -> Plan:
        """The work for this many `replicates` of each model."""
        count = 2 * checked_count("The number of replicates", replicates, 1, MAX_REPLICATES // 2)
        return Plan(KIND, self, seed, count, self.replicate)

    def data(self, index: int, seed: int) -> GeneSet:
        """The genes of one replicate."""
        simulated = simulate_from_prior(
            self.models[index % 2],
            taxa=self.design.taxa,
            sites=self.design.sites,
            model=self.analysis.model,
            alphabets=self.design.alphabets,
            priors=self.analysis.priors,
            seed=seed,
        )
        return self.design.with_gaps(simulated.gene_set)

    def bayes_factor(self, gene_set: GeneSet, seed: int, threads: int = 1) -> tuple[BayesFactor, bool]:
        """The first model over the second, and whether the precision asked for was reached."""
        engine = self.analysis.engine(gene_set, seed, threads)
        evidence = engine.evidence(self.models, self.analysis.precision(self.design.taxa))
        return evidence.log_bf[self.models[0], self.models[1]], evidence.precise

    def replicate(self, index: int, seed: int) -> dict[str, Any]:
        found, precise = self.bayes_factor(self.data(index, seed), analysis_seed(seed))
        return {"true_model": self.models[index % 2], **asdict(found), "precise": precise}

    def read(self, outcome: Outcome) -> PriorReplicate | Outcome:
        """A replicate's record, checked, since it may come from an upload. A failure stays as it is."""
        if outcome.value is None:
            return outcome
        known = {
            "replicate": outcome.index,
            "seed": outcome.seed,
            "true_model": self.models[outcome.index % 2],
        }
        return from_record(
            PriorReplicate, outcome.value | known, f"the damaged record of replicate {outcome.index}"
        )

    def result(
        self, records: Iterable[PriorReplicate | Outcome], *, seed: int, observed: BayesFactor | None = None
    ) -> Calibration:
        """The calibration that these records give, however few they are."""
        return Calibration(self.design, self.models, self.analysis, seed, *sorted_apart(records), observed)


def calibrate(
    design: str | Design | GeneSet = "long-short",
    *,
    replicates: int = 1000,
    models: str | Sequence[str] = (CONCATENATED, SEPARATE),
    model: str | SubstitutionModel | None = None,
    priors: Priors = Priors(),
    se: float | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
) -> Calibration:
    """Simulate data from the priors of two models, and find the cutoff that makes both errors equally likely.

    Args:
        design: "ten-genes", "long-short", "long-long" or "short-short" (the paper's four), a `Design`, or
            your own genes. Those lend their lengths and missing data, and their own value is reported too.
        replicates: Data sets from each model.
        models: Two of "concatenated", "hetero" and "separate". The earlier in that order is the numerator.
        model: The substitution model: by default GTR+G for DNA, and LG+G for protein. It both simulates and
            analyses.
        priors: Used both to simulate and to analyse.
        se: The Monte Carlo error to reach; by default the larger of 0.1 and 5% of the log Bayes factor.
        seed: Fixes the result, whatever `jobs` is.
        jobs: The cores to use; all by default.
        out: A folder in which each replicate is saved as it finishes. The same call resumes there.
        scheduler: A Dask scheduler's address, or a `distributed.Client`, to use in place of local cores.

    Returns:
        The log Bayes factors by true model, the `cutoff` with its interval, and the error rates.
    """
    own_genes = design if isinstance(design, GeneSet) else None
    if not isinstance(design, Design):
        design = Design.like(design) if isinstance(design, GeneSet) else Design.preset(design)
    analysis = Analysis.of(own_genes.alphabets if own_genes else design.alphabets, model, priors, se)
    study = CalibrationStudy(design, parse_models(models), analysis)
    plan = study.plan(replicates=replicates, seed=study_seed(seed, out))
    observed = study.bayes_factor(own_genes, plan.seed, worker_count(jobs))[0] if own_genes else None
    outcomes = stream(plan, jobs=jobs, out=out, scheduler=scheduler)
    return study.result(map(study.read, outcomes), seed=plan.seed, observed=observed)


def load_calibration(out: Folder) -> Calibration:
    """A stored calibration as far as it got, without computing anything.

    Args:
        out: The folder given as `out` or `--out`, or a file downloaded from the dashboard.

    Returns:
        What `calibrate` gave, without the value of your own genes, which is not saved.
    """
    stored = load(out)
    study = CalibrationStudy.from_stored(stored)
    return study.result(map(study.read, stored.outcomes), seed=stored.seed)
