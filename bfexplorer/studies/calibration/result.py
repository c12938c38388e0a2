"""A calibration's replicates, and what they say."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bfexplorer.execution.plan import Outcome, failure_note, failure_records
from bfexplorer.inference.estimates import BayesFactor, Bound
from bfexplorer.results import Result
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.calibration import statistics
from bfexplorer.studies.calibration.design import Design

if TYPE_CHECKING:
    import pandas as pd

MIN_FOR_VERDICT = 20  # with fewer data sets from a model, a bootstrap interval is too narrow to trust


@dataclass(frozen=True, slots=True)
class PriorReplicate:
    """One data set from `true_model`'s prior, and its log Bayes factor."""

    replicate: int
    seed: int
    true_model: str
    log_bf: float
    se: float
    bound: Bound | None
    precise: bool


@dataclass(frozen=True, repr=False)
class Calibration(Result):
    """Log Bayes factors of `models[0]` over `models[1]`, on data simulated from each.

    The statistics are None until each model has a replicate. `observed` is the user's own value, if any.
    """

    design: Design
    models: tuple[str, ...]
    analysis: Analysis
    seed: int
    replicates: tuple[PriorReplicate, ...]
    failures: tuple[Outcome, ...] = ()
    observed: BayesFactor | None = None

    @cached_property
    def log_bf(self) -> dict[str, statistics.Values]:
        """The values, by true model."""
        return {
            model: np.array([each.log_bf for each in self.replicates if each.true_model == model], float)
            for model in self.models
        }

    @property
    def per_model(self) -> int:
        """Replicates of the model that has fewer."""
        return min(map(len, self.log_bf.values()))

    @property
    def direction(self) -> str:
        return " over ".join(model.upper() for model in self.models)

    @cached_property
    def cutoff(self) -> tuple[float, float] | None:
        """The range of cutoffs at which both error rates are equal."""
        return statistics.equal_error_cutoff(*self._samples) if self.per_model else None

    @cached_property
    def cutoff_interval(self) -> tuple[float, float] | None:
        """Its 95% bootstrap interval."""
        return statistics.bootstrap_interval(*self._samples) if self.per_model else None

    @cached_property
    def error_rates(self) -> dict[str, dict[str, float]] | None:
        """How often each model loses on its own data, "at_zero" and "at_cutoff" (its range's middle)."""
        if not self.cutoff:
            return None
        return {
            name: dict(zip(self.models, statistics.error_rates(*self._samples, value), strict=True))
            for name, value in [("at_zero", 0.0), ("at_cutoff", sum(self.cutoff) / 2)]
        }

    @cached_property
    def reliability(self) -> list[statistics.ReliabilityBin]:
        return statistics.reliability(*self._samples) if self.per_model else []

    @cached_property
    def logistic_fit(self) -> statistics.LogisticFit | None:
        return statistics.logistic_fit(*self._samples) if self.per_model else None

    @property
    def _samples(self) -> tuple[statistics.Values, statistics.Values]:
        return self.log_bf[self.models[0]], self.log_bf[self.models[1]]

    def verdict(self) -> str:
        if not (self.cutoff and self.cutoff_interval and self.per_model >= MIN_FOR_VERDICT):
            return f"Too few replicates to judge the cutoff: it takes {MIN_FOR_VERDICT} from each model."
        first, second = self._samples
        low, high = self.cutoff_interval
        if first.min() > second.max():
            found = f"The two densities do not overlap: any cutoff from {_span(self.cutoff)} makes no errors."
        else:
            found = (
                f"Both error rates are equal at a cutoff of {_span(self.cutoff)} "
                f"(95% bootstrap interval {_span((low, high))})."
            )
        if self.cutoff[0] <= 0 <= self.cutoff[1]:
            return f"Zero will do as the cutoff. {found}"
        if low <= 0 <= high:
            return f"The cutoff does not differ significantly from zero. {found}"
        return f"A cutoff of zero favours {self.models[high < 0].upper()}. {found}"

    def own_value(self) -> str:
        """Where the user's genes fall, in words."""
        if not (self.observed and self.cutoff_interval):
            return ""
        if self.per_model < MIN_FOR_VERDICT:
            return f"Your genes give {self.observed}."
        value, reach = self.observed.log_bf, 2 * self.observed.se
        low, high = self.cutoff_interval
        if value - reach > high and self.observed.bound in (None, Bound.LOWER):
            reading = f"above the cutoff, so {self.models[0].upper()} wins"
        elif value + reach < low and self.observed.bound in (None, Bound.UPPER):
            reading = f"below the cutoff, so {self.models[1].upper()} wins"
        else:
            reading = "not clearly on either side of the cutoff's interval"
        return f"Your genes give {self.observed}: {reading}."

    def caveats(self) -> str:
        imprecise = sum(not each.precise for each in self.replicates)
        bounded = sum(each.bound is not None for each in self.replicates)
        notes = [
            f"{imprecise} of the values missed the precision asked for, and are counted."
            if imprecise
            else "",
            f"{bounded} of the values are only bounds, and are counted at the bound." if bounded else "",
            failure_note(self.failures),
        ]
        return " ".join(filter(None, notes))

    def summary(self) -> str:
        setting = (
            f"Log Bayes factor, {self.direction}, on {len(self.replicates)} data sets simulated from the two "
            f"priors ({self.design}; {self.analysis.model}; seed {self.seed})."
        )
        return "\n".join(filter(None, [setting, self.verdict(), self.own_value(), self.caveats()]))

    def to_frame(self) -> "pd.DataFrame":
        """A row for each replicate. One that failed has its `error` and no value."""
        import pandas as pd

        failed = [
            record | {"true_model": self.models[record["replicate"] % 2]}
            for record in failure_records(self.failures)
        ]
        columns = [*(each.name for each in fields(PriorReplicate)), "error"]
        frame = pd.DataFrame([*map(asdict, self.replicates), *failed], columns=columns)
        return frame.sort_values("replicate", ignore_index=True)

    def tables(self) -> "list[pd.DataFrame]":
        import pandas as pd

        if not self.error_rates:
            return []
        rows = [
            {
                "true model": model.upper(),
                "data sets": len(values),
                "median log BF": np.median(values),
                "% wrong at 0": 100 * self.error_rates["at_zero"][model],
                "% wrong at cutoff": 100 * self.error_rates["at_cutoff"][model],
            }
            for model, values in self.log_bf.items()
        ]
        return [pd.DataFrame(rows)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "models": self.models,
            "taxa": self.design.taxa,
            "sites": self.design.sites,
            "analysis": self.analysis.to_dict(),
            "seed": self.seed,
            "log_bf": {model: values.tolist() for model, values in self.log_bf.items()},
            "se": {
                model: [each.se for each in self.replicates if each.true_model == model]
                for model in self.models
            },
            "cutoff": self.cutoff,
            "cutoff_interval": self.cutoff_interval,
            "error_rates": self.error_rates,
            "reliability": [asdict(each) for each in self.reliability],
            "logistic_fit": self.logistic_fit and asdict(self.logistic_fit),
            "observed": self.observed and asdict(self.observed),
            "failures": failure_records(self.failures),
            "verdict": self.verdict(),
            "caveats": self.caveats(),
        }


def _span(ends: tuple[float, float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:.2f}" for end in ends))
