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
from bfexplorer.studies.coalescent.design import ReplicateDetail as ReplicateDetail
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
        model, priors: Used to analyse. The settings' `simulating_model` makes the data.
        se: The Monte Carlo error that every estimate reaches. By default each log Bayes factor reaches
            the larger of 0.1 and 5% of its size.
        jobs, out, scheduler: Where to run and save; see `bfexplorer.execution.runner.stream`.
        changes: Any field of `SimulationSettings`, such as `genes=5` or `height=0.1`.
    """
    chosen = SimulationSettings.chosen(settings, changes, model)
    study = SimulationStudy(chosen, parse_models(models), Analysis.of([chosen.alphabet], model, priors, se))
    plan = study.plan(replicates=replicates, seed=study_seed(seed, out))
    outcomes = stream(plan, jobs=jobs, out=out, scheduler=scheduler)
    return study.result(map(study.read, outcomes), seed=plan.seed)


def load_simulation(out: Folder) -> Simulation:
    """A stored simulation as far as it got, without computing anything."""
    stored = load(out)
    study = SimulationStudy.from_stored(stored)
    return study.result(map(study.read, stored.outcomes), seed=stored.seed)
