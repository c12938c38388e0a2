"""The replicates of a simulation, and what they add up to."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from bfexplorer.data.names import counted
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Outcome, failure_note, failure_records
from bfexplorer.inference.estimates import BayesFactor, Estimate
from bfexplorer.records import from_record
from bfexplorer.results import Result
from bfexplorer.studies.coalescent.design import ReplicateDetail, SimulationDesign

if TYPE_CHECKING:
    import pandas as pd

INFORMATIVE = 90.0  # percent: Neupane et al. fill the symbols of replicates above it
_ENOUGH_FOR_A_TREND = 20


@dataclass(frozen=True)
class Replicate:
    """One simulated set of genes. The two counts are sums over genes, and `information` is their mean.

    `lower_bounds` names any model whose marginal likelihood is only a lower bound (above 8 taxa).
    """

    replicate: int
    seed: int
    height: float
    theta_ratio: float
    deep_coalescences: int
    extra_lineages: int
    dissonance: float
    information: float
    models: Mapping[str, Estimate]
    log_bf: Mapping[str, BayesFactor]
    winner: str
    tie: bool
    precise: bool
    lower_bounds: tuple[str, ...] = ()

    @classmethod
    def from_outcome(cls, outcome: Outcome, models: Sequence[str]) -> "Replicate":
        """The record that a study of these models made, checked."""
        values = {name: value for name, value in (outcome.value or {}).items() if name != "grid"}
        what = f"the damaged record of replicate {outcome.index}"
        found = from_record(cls, values | {"replicate": outcome.index, "seed": outcome.seed}, what)
        pairs = {f"{a}_over_{b}" for a, b in combinations(models, 2)}
        if (found.models.keys(), found.log_bf.keys()) != (set(models), pairs) or found.winner not in models:
            raise InputError(f"The models in {what} are not the study's.")
        return replace(found, lower_bounds=tuple(name for name in models if found.models[name].bound))

    @property
    def informative(self) -> bool:
        return self.information > INFORMATIVE

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"models": {name: each.to_dict() for name, each in self.models.items()}}

    def flat(self) -> dict[str, Any]:
        row = {name: value for name, value in vars(self).items() if name not in ("models", "log_bf")}
        row["lower_bounds"] = " ".join(self.lower_bounds)
        for name, estimate in self.models.items():
            row |= {f"{name}_log_ml": estimate.log_ml, f"{name}_se": estimate.se}
        for pair, factor in self.log_bf.items():
            row |= {pair: factor.log_bf, f"{pair}_se": factor.se, f"{pair}_bound": factor.bound}
        return row


@dataclass(frozen=True, repr=False)
class Simulation(Result):
    """Replicates in order. Those that failed are in `failures`, each with its seed and reason."""

    study: SimulationDesign
    seed: int
    replicates: tuple[Replicate, ...]
    failures: tuple[Outcome, ...] = ()

    @property
    def wins(self) -> dict[str, int]:
        counts = Counter(each.winner for each in self.replicates)
        return {model: counts[model] for model in self.study.models}

    @property
    def correlation(self) -> float | None:
        """Pearson's, of dissonance with deep coalescence, if both vary."""
        values = np.array([(each.deep_coalescences, each.dissonance) for each in self.replicates])
        return float(np.corrcoef(values.T)[0, 1]) if len(values) > 2 and values.std(axis=0).all() else None

    def detail(self, replicate: int) -> ReplicateDetail:
        """Make one replicate again: its species tree, gene trees, DNA and full comparison."""
        return self.study.detail(replicate, seed=self.seed)

    def verdict(self) -> str:
        if not self.replicates:
            return "No replicate has finished."
        total = len(self.replicates)
        shares = [
            f"{model.upper()} won {count:,} ({count / total:.0%})" for model, count in self.wins.items()
        ]
        sentences = [f"Of {counted(total, 'simulated replicate')}, {', '.join(shares)}."]
        correlation = self.correlation
        if total >= _ENOUGH_FOR_A_TREND and correlation is not None:
            if abs(correlation) < 2 / math.sqrt(total):
                trend = "shows no clear trend"
            else:
                trend = "rises" if correlation > 0 else "falls"
            sentences.append(f"Dissonance {trend} with deep coalescence (r = {correlation:.2f}).")
        return " ".join(sentences)

    def caveats(self) -> str:
        ties = sum(each.tie for each in self.replicates)
        imprecise = sum(not each.precise for each in self.replicates)
        bounded = sum(bool(set(each.lower_bounds) - {each.winner}) for each in self.replicates)
        notes = [
            f"Ties, in which the winner is within two standard errors of the next model: {ties}."
            if ties
            else "",
            f"{counted(imprecise, 'replicate')} missed the precision asked for." if imprecise else "",
            f"In {bounded}, the winner is unsure, since a loser has only a lower bound." if bounded else "",
            failure_note(self.failures),
        ]
        return " ".join(filter(None, notes))

    def summary(self) -> str:
        return " ".join(filter(None, [self.verdict(), self.caveats(), f"Seed {self.seed}."]))

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([each.flat() for each in self.replicates])

    def wins_by_deep_coalescence(self) -> "pd.DataFrame":
        import pandas as pd

        bands: dict[int, list[Replicate]] = defaultdict(list)
        for each in self.replicates:
            bands[each.deep_coalescences // self.study.settings.genes].append(each)
        last = self.study.settings.taxa - 1
        return pd.DataFrame(
            {
                "deep coalescences per gene": f"{band} to under {band + 1}" if band < last else f"{band}",
                "replicates": len(inside),
                **{
                    model.upper(): sum(each.winner == model for each in inside) for model in self.study.models
                },
                "mean dissonance": fmean(each.dissonance for each in inside),
                "mean information %": fmean(each.information for each in inside),
            }
            for band, inside in sorted(bands.items())
        )

    def tables(self) -> "list[pd.DataFrame]":
        return [self.wins_by_deep_coalescence()] if self.replicates else []

    def to_dict(self) -> dict[str, Any]:
        return {
            **asdict(self.study),
            "seed": self.seed,
            "replicates": [each.to_dict() for each in self.replicates],
            "wins": self.wins,
            "failures": failure_records(self.failures),
            "verdict": self.verdict(),
        }

    def __repr__(self) -> str:
        return f"<Simulation of {counted(len(self.replicates), 'replicate')}, seed {self.seed}>"
