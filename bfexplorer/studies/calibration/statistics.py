"""What log Bayes factors of known origin say about the right cutoff.

Throughout, `first` and `second` are log Bayes factors of the first model over the second, for data sets
drawn from the first model and from the second.
"""

import bisect
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bfexplorer.studies.intervals import share_interval

Values = NDArray[np.float64]

RELIABILITY_EDGES = (-math.inf, -6, -4, -3, -2, -1, -0.5, 0, 0.5, 1, 2, 3, 4, 6, math.inf)


def equal_error_cutoff(first: Values, second: Values) -> tuple[float, float]:
    """The range of cutoffs at which both error rates are equal (Garcia-Donato & Chen 2005).

    With N values from each model, these are the Nth and (N+1)th of all 2N. With unequal numbers, each
    model still has half of the weight.
    """
    pooled = np.concatenate([first, second])
    order = np.argsort(pooled)
    weight_so_far = np.cumsum(np.where(order < len(first), len(second), len(first)))
    half = len(first) * len(second)
    low, high = np.searchsorted(weight_so_far, half, "left"), np.searchsorted(weight_so_far, half, "right")
    return float(pooled[order[low]]), float(pooled[order[high]])


def bootstrap_interval(first: Values, second: Values, level: float = 0.95) -> tuple[float, float]:
    """The percentile bootstrap interval from the cutoff range's low end to its high end.

    It needs no resampling. A resample's cutoff lies at or below x if enough of its values do, and for each
    model that number is binomial, so the bootstrap distribution is known exactly.
    """
    pooled = np.sort(np.concatenate([first, second]))
    half, tail = len(first) * len(second), (1 - level) / 2

    def quantile(probability: float, weight: int) -> float:
        def chance(x: float) -> float:
            counts = np.arange(len(first) + 1)
            of_counts = np.diff(special.bdtr(counts, len(first), np.mean(first <= x)), prepend=0)
            too_few = np.clip((weight - 1 - counts * len(second)) // len(first), -1, len(second))
            enough = special.bdtrc(np.maximum(too_few, 0), len(second), np.mean(second <= x))
            return float(of_counts @ np.where(too_few < 0, 1, enough))

        return float(pooled[bisect.bisect_left(pooled, probability, key=chance)])

    return quantile(tail, half), quantile(1 - tail, half + 1)


def error_rates(first: Values, second: Values, cutoff: float) -> tuple[float, float]:
    """How often each model loses on its own data, if the first wins above `cutoff`."""
    return float(np.mean(first <= cutoff)), float(np.mean(second > cutoff))


@dataclass(frozen=True)
class ReliabilityBin:
    """Data sets with like log Bayes factors: the `share` from the first model, and what theory expects."""

    log_bf: float
    data_sets: int
    share: float
    low: float
    high: float
    expected: float


def expected_share(log_bf: Values, first_count: int, second_count: int) -> Values:
    """Bayes' rule: the odds on the first model are the Bayes factor times the prior odds."""
    return special.expit(log_bf + math.log(first_count / second_count))


def reliability(first: Values, second: Values) -> list[ReliabilityBin]:
    pooled = np.concatenate([first, second])
    bins = np.digitize(pooled, RELIABILITY_EDGES)
    found = []
    for each in np.unique(bins):
        values = pooled[bins == each]
        share = share_interval(int(np.sum(bins[: len(first)] == each)), len(values))
        expected = float(expected_share(values, len(first), len(second)).mean())
        found.append(ReliabilityBin(float(np.median(values)), len(values), *share, expected))
    return found


@dataclass(frozen=True)
class LogisticFit:
    """True Bayes factors give slope 1 and intercept 0."""

    intercept: float
    intercept_se: float
    slope: float
    slope_se: float


def logistic_fit(first: Values, second: Values) -> LogisticFit | None:
    """Regress the true model on the log Bayes factor. Without overlap there is no finite answer."""
    if first.min() >= second.max() or second.min() >= first.max():
        return None
    pooled = np.concatenate([first, second])
    predictors = np.column_stack([np.ones(len(pooled)), pooled])
    from_first = np.arange(len(pooled)) < len(first)
    coefficients = np.zeros(2)
    for _ in range(200):  # Newton's method
        fitted = expected_share(predictors @ coefficients, len(first), len(second))
        covariance = np.linalg.inv(predictors.T * (fitted * (1 - fitted)) @ predictors)
        step = covariance @ predictors.T @ (from_first - fitted)
        coefficients += step
        errors = np.sqrt(np.diag(covariance))
        if np.all(np.abs(step) < 1e-8 * errors):
            return LogisticFit(*np.column_stack([coefficients, errors]).ravel().tolist())
    return None
