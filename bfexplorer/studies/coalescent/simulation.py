"""When does deep coalescence make genes uncombinable? Figure 1 of Neupane et al. 2019."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bfexplorer.execution.plan import Folder, Outcome, Plan, sorted_apart
from bfexplorer.execution.runner import stream
from bfexplorer.execution.store import StoredStudy, load, study_seed
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MODELS, parse_models
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.simulation.settings import SimulationSettings
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.coalescent.design import SimulationDesign
from bfexplorer.studies.coalescent.simulation_result import Replicate, Simulation

KIND = "simulation"


@dataclass(frozen=True)
class SimulationStudy(SimulationDesign):
    """A design's replicates: the work of making them, and the result that they give."""

    @classmethod
    def from_stored(cls, stored: StoredStudy) -> "SimulationStudy":
        return stored.study(KIND, cls)

    def plan(self, *, replicates: int, seed: int) -> Plan:
        return Plan(KIND, self, seed, replicates, self.replicate)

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
    model: str | SubstitutionModel | None = None,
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
        replicates: Data sets, each in a species tree of its own.
        models: Two or three of "concatenated", "hetero" and "separate".
        model: Used to analyse; the settings' `simulating_model` makes the data. By default GTR+G for DNA and
            LG+G for protein. With a preset's name, a protein model does both.
        priors: Used to analyse.
        se: The Monte Carlo error that every estimate reaches. By default each log Bayes factor reaches the
            larger of 0.1 and 5% of its size.
        seed: Fixes the result, whatever `jobs` is.
        jobs: The cores to use; all by default.
        out: A folder in which each replicate is saved as it finishes. The same call resumes there.
        scheduler: A Dask scheduler's address, or a `distributed.Client`, to use in place of local cores.
        changes: Any field of `SimulationSettings`, such as `genes=5` or `height=0.1`.

    Returns:
        Each replicate's marginal likelihoods, dissonance and deep coalescences, and each model's `wins`.
    """
    chosen = SimulationSettings.chosen(settings, changes, model)
    study = SimulationStudy(chosen, parse_models(models), Analysis.of([chosen.alphabet], model, priors, se))
    plan = study.plan(replicates=replicates, seed=study_seed(seed, out))
    outcomes = stream(plan, jobs=jobs, out=out, scheduler=scheduler)
    return study.result(map(study.read, outcomes), seed=plan.seed)


def load_simulation(out: Folder) -> Simulation:
    """A stored simulation as far as it got, without computing anything.

    Args:
        out: The folder given as `out` or `--out`, or a file downloaded from the dashboard.

    Returns:
        What `simulate` gave.
    """
    stored = load(out)
    study = SimulationStudy.from_stored(stored)
    return study.result(map(study.read, stored.outcomes), seed=stored.seed)
