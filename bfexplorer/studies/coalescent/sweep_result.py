"""A sweep's tidy table, and its summary at each grid point."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bfexplorer.execution.plan import Outcome, failure_note, failure_records
from bfexplorer.models.sharing import MODELS
from bfexplorer.results import Result
from bfexplorer.studies.coalescent.sweep_spec import SweepSpec, parameter_name, value_text
from bfexplorer.studies.intervals import mean_interval, share_interval

MEANS = ("dissonance", "information", "deep_coalescences")
ENDS = ("", "_low", "_high")


def swept_parameters(table: pd.DataFrame) -> list[str]:
    """The columns before `replicate`."""
    return list(table.columns[: table.columns.get_loc("replicate")])


def compared_models(table: pd.DataFrame) -> list[str]:
    return [model for model in MODELS if f"{model}_log_ml" in table]


def sweep_cells(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each grid point in a sweep's table: each model's share of wins, and the means.

    Each has `_low` and `_high` ends of a 95% interval. Failed replicates count only under `failed`.

    Args:
        table: From `sweep` or `load_sweep`, or some of its rows.

    Returns:
        The grid's parameters, then `replicates`, `failed`, `ties`, the shares and the means.
    """
    parameters, models = swept_parameters(table), compared_models(table)
    quantities = [*(f"{model}_wins" for model in models), *MEANS]
    columns = {name: table[name].to_numpy() for name in [*parameters, "winner", "tie", *MEANS]}
    succeeded = table["error"].isna().to_numpy()
    groups = table.groupby(parameters, sort=False).indices.values()
    rows = []
    for positions in sorted(groups, key=lambda each: each[0]):
        good = positions[succeeded[positions]]
        row = [columns[name][positions[0]] for name in parameters]
        row += [len(good), len(positions) - len(good), int(columns["tie"][good].sum())]
        if len(good):
            for model in models:
                row += share_interval(int((columns["winner"][good] == model).sum()), len(good))
            for name in MEANS:
                row += mean_interval(columns[name][good].tolist())
        else:
            row += [None] * len(ENDS) * len(quantities)
        rows.append(row)
    estimates = [name + end for name in quantities for end in ENDS]
    cells = pd.DataFrame(rows, columns=[*parameters, "replicates", "failed", "ties", *estimates])
    cells[estimates] = cells[estimates].astype(float).clip(lower=0)
    cells["information_high"] = cells["information_high"].clip(upper=100)
    return cells


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    """`table` has a row for each replicate, and `cells` one for each grid point."""

    spec: SweepSpec
    table: pd.DataFrame
    cells: pd.DataFrame
    failures: tuple[Outcome, ...]

    def verdict(self) -> str:
        cells = self.cells[self.cells["replicates"] > 0]
        if cells.empty:
            return "No replicate has given a result."
        clear = {model: cells[f"{model}_wins_low"] > 0.5 for model in self.spec.models}
        sentences = [
            f"{model.upper()} clearly wins most replicates at {self._places(cells[wins])}."
            for model, wins in clear.items()
            if wins.any()
        ]
        if not sentences:
            return "At no grid point does one model clearly win most replicates. More replicates may tell."
        unclear = ~np.any(list(clear.values()), axis=0)
        return " ".join(
            sentences + ([f"No model does at {self._places(cells[unclear])}."] if unclear.any() else [])
        )

    def _places(self, cells: pd.DataFrame) -> str:
        name, *others = self.spec.grid
        if others or len(cells) > 4:
            return f"{len(cells)} of {self.spec.size} grid points"
        return f"{parameter_name(name)} {', '.join(map(value_text, cells[name]))}"

    def caveats(self) -> str:
        imprecise = int(self.table["precise"].eq(False).sum())
        missed = f"{imprecise} of the replicates missed the precision asked for, and are counted. "
        return (missed * bool(imprecise) + failure_note(self.failures)).strip()

    def summary(self) -> str:
        setting = f"{len(self.table)} simulated replicates (seed {self.spec.seed})."
        return "\n".join(filter(None, [setting, self.verdict(), self.caveats()]))

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def tables(self) -> list[pd.DataFrame]:
        shown = self.cells[[name for name in self.cells if not name.endswith(ENDS[1:])]]
        shown = shown.astype(dict.fromkeys(self.spec.grid, str))  # so that no rounding merges grid points
        return [shown if self.failures else shown.drop(columns="failed")]

    def to_dict(self) -> dict[str, Any]:
        cells = self.cells.astype(object).where(self.cells.notna(), None)
        return {
            "spec": self.spec.to_dict(),
            "cells": cells.to_dict("records"),
            "failures": failure_records(self.failures),
            "verdict": self.verdict(),
        }
