"""Where does each model win? The simulation of Figure 1, over a grid of settings."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import pandas as pd

from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder, Outcome, Plan, choose_seed, failure_note
from bfexplorer.execution.runner import stream
from bfexplorer.execution.store import StoredStudy, load, study_seed
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MODELS, parse_models
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.simulation.settings import SimulationSettings
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.coalescent.simulation import SimulationStudy
from bfexplorer.studies.coalescent.simulation_result import Replicate
from bfexplorer.studies.coalescent.sweep_result import MEANS, Sweep, sweep_cells
from bfexplorer.studies.coalescent.sweep_spec import SweepSpec, simulated_alphabets

KIND = "sweep"

_DRAWN = {"height": "drawn_height", "theta_ratio": "drawn_theta_ratio"}  # the plain names are the grid's


@dataclass(frozen=True)
class SweepStudy:
    """Replicates go round the grid points in turn, so that all fill evenly and a sweep can be extended."""

    spec: SweepSpec

    @classmethod
    def from_stored(cls, stored: StoredStudy) -> "SweepStudy":
        stored.expect(KIND)
        spec = _stored_spec(stored.settings)
        return cls(replace(spec, replicates=-(-stored.count // spec.size), seed=stored.seed))

    def plan(self) -> Plan:
        seed, count = choose_seed(self.spec.seed), self.spec.replicates * self.spec.size
        return Plan(
            KIND, _settings(self.spec), seed, count, self.replicate, lambda old: _settings(_stored_spec(old))
        )

    def replicate(self, index: int, seed: int) -> dict[str, Any]:
        cell = self.spec.cell(index % self.spec.size)
        study = SimulationStudy(cell.simulation, self.spec.models, cell.analysis)
        return {"grid": cell.point, **study.replicate(index, seed)}

    def read(self, outcome: Outcome) -> dict[str, Any]:
        """A replicate's row of the table, checked, since it may come from an upload."""
        found = Replicate.from_outcome(outcome, self.spec.models).flat() if outcome.error is None else {}
        return {
            **self.spec.cell(outcome.index % self.spec.size).point,
            "replicate": outcome.index,
            "seed": outcome.seed,
            **{_DRAWN.get(name, name): value for name, value in found.items()},
            "error": outcome.error,
        }

    def result(self, rows: Iterable[dict[str, Any]]) -> Sweep:
        """The sweep that these rows give, however few they are."""
        rows = sorted(rows, key=lambda row: row["replicate"])
        leading = [*self.spec.grid, "replicate", "seed", "winner", "tie", *MEANS]
        estimates = [f"{model}_{part}" for model in self.spec.models for part in ("log_ml", "se")]
        others = max(rows, key=len, default={}).keys()
        columns = dict.fromkeys([*leading, *estimates, *(name for name in others if name != "error")])
        table = pd.DataFrame(rows, columns=[*(columns | dict.fromkeys(["precise", "error"]))])
        failures = tuple(
            Outcome(row["replicate"], row["seed"], error=row["error"])
            for row in rows
            if row["error"] is not None
        )
        return Sweep(self.spec, table, sweep_cells(table), failures)


def _settings(spec: SweepSpec) -> dict[str, Any]:
    tables = {name: table for name, table in spec.to_dict().items() if name not in ("seed", "replicates")}
    return tables | {"order": list(spec.grid)}


def _stored_spec(settings: Mapping[str, Any]) -> SweepSpec:
    return SweepSpec.from_dict({name: table for name, table in settings.items() if name != "order"})


def run_sweep(
    spec: SweepSpec, *, jobs: int | None = None, out: Folder | None = None, scheduler: Any = None
) -> Sweep:
    study = SweepStudy(replace(spec, seed=study_seed(spec.seed, out)))
    return study.result(map(study.read, stream(study.plan(), jobs=jobs, out=out, scheduler=scheduler)))


def sweep(
    grid: Mapping[str, Iterable[Any]] | str | PathLike[str],
    *,
    replicates: int | None = None,
    simulation: str | SimulationSettings = "figure1",
    models: str | Sequence[str] = MODELS,
    model: str | SubstitutionModel | None = None,
    priors: Priors = Priors(),
    se: float | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
    **changes: Any,
) -> pd.DataFrame:
    """Simulate and compare at every combination of the grid's values, and return a row for each replicate.

    The grid's parameters are the first columns. A replicate that failed keeps its row, with its `error`.
    `sweep_cells` summarises the table and `sweep_plot` draws it; its `attrs["seed"]` repeats it.

    Args:
        grid: Values for any fields of `SimulationSettings`, and for "model", the analysing model, as in
            `{"theta_ratio": [0.1, 1], "genes": [2, 10]}`. Or the path of a TOML spec.
        replicates: For each grid point (default 50).
        simulation: All else that is simulated: a preset's name, or a `SimulationSettings`.
        models: Two or three of "concatenated", "hetero" and "separate".
        model: Used to analyse, as in `simulate`.
        priors: Used to analyse.
        se: The Monte Carlo error to reach; by default the larger of 0.1 and 5% of each log Bayes factor.
        seed: Fixes the result, whatever `jobs` is.
        jobs: The cores to use; all by default.
        out: A folder in which each replicate is saved as it finishes. The same call resumes there.
        scheduler: A Dask scheduler's address, or a `distributed.Client`, to use in place of local cores.
        changes: Changes to those settings, such as `taxa=4`.

    Returns:
        The table, with a row for each replicate.
    """
    settings = SimulationSettings.chosen(simulation, changes, model)
    if isinstance(grid, str | PathLike):
        chosen = settings, Analysis.of([settings.alphabet], model, priors, se), parse_models(models)
        if chosen != (SimulationSettings(), Analysis(), MODELS):
            raise InputError("A spec states what to simulate and how to analyse it. Change that in the file.")
        spec = SweepSpec.read(grid)
    else:
        analysis = Analysis.of(simulated_alphabets(grid, settings), model, priors, se)
        spec = SweepSpec(grid, settings, analysis, parse_models(models))
    spec = replace(
        spec,
        replicates=spec.replicates if replicates is None else replicates,
        seed=spec.seed if seed is None else seed,
    )
    return _table(run_sweep(spec, jobs=jobs, out=out, scheduler=scheduler))


def load_sweep(out: Folder) -> pd.DataFrame:
    """The table of a stored sweep as far as it got, without computing anything.

    Args:
        out: The folder given as `out` or `--out`, or a file downloaded from the dashboard.

    Returns:
        What `sweep` gave.
    """
    stored = load(out)
    study = SweepStudy.from_stored(stored)
    return _table(study.result(map(study.read, stored.outcomes)))


def _table(result: Sweep) -> pd.DataFrame:
    if result.failures:
        logging.getLogger(__name__).warning(failure_note(result.failures))
    result.table.attrs["seed"] = result.spec.seed
    return result.table
