"""Rounds of ranking and sampling, until the models asked for are as precise as they need to be."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference import effort
from bfexplorer.inference.estimates import BayesFactor, Estimate, Precision
from bfexplorer.inference.importance.rows import TableRow
from bfexplorer.inference.importance.sums import TopologySum
from bfexplorer.progress import checkpoint
from bfexplorer.threads import run_each

Models = Mapping[str, Sequence[TopologySum]]  # each is the product of its sums


@dataclass(frozen=True)
class Reading:
    """A log marginal likelihood or Bayes factor as it stands, with what the delta method needs.

    Attributes:
        gradients: Its derivative in the log of each topology's entry in each row.
        subsampling: The variance that comes of sampling only some of the topologies.
        unsampled: The shares of its sums that rest on Laplace values alone.
    """

    value: float
    gradients: dict[TableRow, NDArray[np.float64]]
    subsampling: float
    unsampled: float

    @classmethod
    def of(cls, sums: Sequence[TopologySum]) -> "Reading":
        gradients: dict[TableRow, NDArray[np.float64]] = {}
        for each in sums:
            shares = each.shares()
            for row in each.rows:
                gradients[row] = gradients.get(row, 0) + shares
        # The log of an unbiased estimate is low by half its variance, which adds up over many genes.
        value = sum(each.log_mean() for each in sums) + _row_variances(gradients).sum() / 2
        subsampling = sum(each.subsampling_variance() for each in sums)
        return cls(float(value), gradients, subsampling, sum(each.unsampled_share() for each in sums))

    @property
    def se(self) -> float:
        variances = _row_variances(self.gradients)
        bias = float(np.sqrt(variances) @ [row.tail_bias for row in self.gradients])
        return float(effort.standard_error(variances.sum() + self.subsampling, bias, self.unsampled))

    def estimate(self) -> Estimate:
        return Estimate(self.value, self.se)

    def over(self, other: "Reading") -> BayesFactor:
        rows = self.gradients | other.gradients
        difference = Reading(
            self.value - other.value,
            {row: self.gradients.get(row, 0) - other.gradients.get(row, 0) for row in rows},  # type: ignore[misc]
            self.subsampling + other.subsampling,
            math.hypot(self.unsampled, other.unsampled),
        )
        return BayesFactor(difference.value, difference.se)


def _row_variances(gradients: dict[TableRow, NDArray[np.float64]]) -> NDArray[np.float64]:
    return np.array([row.by_cell(gradient) ** 2 @ row.variance for row, gradient in gradients.items()])


def solve(
    models: Models, asked: tuple[str, ...], precision: Precision, threads: int
) -> tuple[dict[str, Reading], bool]:
    """Each model's reading, and whether the precision was reached before the cap on effort."""
    checkpoint(0.0, "Searching topologies")
    _explore(models, dict.fromkeys(models, math.inf), threads)
    for attempt in range(effort.MAX_ROUNDS + 1):
        readings = {model: Reading.of(sums) for model, sums in models.items()}
        goals, missed = _errors_to_reach(readings, asked, precision)
        missed |= {model for model, sums in models.items() if not _trustworthy(readings[model], sums)}
        if not missed or attempt == effort.MAX_ROUNDS:
            break
        checkpoint(1 - 0.7 * 0.4**attempt, "Integrating")
        goals = {model: effort.aim(goal, attempt) for model, goal in goals.items() if model in missed}
        _explore(models, goals, threads)
        _sample(models, goals, threads)
    return readings, not missed


def _trustworthy(reading: Reading, sums: Sequence[TopologySum]) -> bool:
    """Whether enough has been sampled for its error to mean anything, however loose the precision asked."""
    copies = np.array([gradient.sum() for gradient in reading.gradients.values()])
    roughest = (_row_variances(reading.gradients) / copies**2).max()
    return effort.trustworthy(reading.unsampled / len(sums), roughest)


def _errors_to_reach(
    readings: dict[str, Reading], asked: tuple[str, ...], precision: Precision
) -> tuple[dict[str, float], set[str]]:
    """The error that each model should have, and the models that are not yet precise enough."""
    errors = {model: reading.se for model, reading in readings.items()}
    strict = [model for model in precision.held_to_se(asked) if model in readings]
    goals = dict.fromkeys(readings, math.inf) | dict.fromkeys(strict, precision.se)
    missed = {model for model in strict if errors[model] > precision.se}
    for pair in combinations(asked, 2):
        factor = readings[pair[0]].over(readings[pair[1]])
        allowed = precision.for_log_bf(factor.log_bf)
        for model in pair:
            goals[model] = min(goals[model], allowed / math.sqrt(2))
        if factor.se > allowed:
            missed |= {model for model in pair if errors[model] > allowed / math.sqrt(2)} or set(pair)
    return goals, missed


def _explore(models: Models, goals: dict[str, float], threads: int) -> None:
    truncations = {
        each: effort.truncation(goal, len(models[model]))
        for model, goal in goals.items()
        for each in models[model]
    }
    # Sums of one row share nothing, so they can search at the same time.
    single = [each for each in truncations if len(each.rows) == 1]
    run_each(lambda each: each.explore(truncations[each]), single, threads)
    for each, truncation in truncations.items():
        if len(each.rows) > 1:
            each.explore(truncation)


def _sample(models: Models, goals: dict[str, float], threads: int) -> None:
    for model, goal in goals.items():
        for each in models[model]:
            each.plan(goal / math.sqrt(len(models[model])))
    # Under heavy tails the ranking may be wrong, so a few draws mend it before effort is shared out.
    precisions = _precisions(models, goals)
    if doubtful := [row for row in precisions if row.heavy_tailed]:
        run_each(lambda row: row.screen(np.flatnonzero(precisions[row])), doubtful, threads)
        precisions = _precisions(models, goals)
    longest_first = sorted(precisions, key=lambda row: -row.target.sites)
    run_each(lambda row: row.refine(precisions[row]), longest_first, threads)


def _precisions(models: Models, goals: dict[str, float]) -> dict[TableRow, NDArray]:
    """By cell. Precision in proportion to a cell's share is Neyman's allocation, at equal cost a draw."""
    precisions: dict[TableRow, NDArray] = defaultdict(lambda: np.zeros(1))
    for model, goal in goals.items():
        sums = models[model]
        copies = Counter(row for each in sums for row in each.rows)
        biases = sum(row.tail_bias for row in copies.elements())
        per_row = max(effort.row_precision(goal, copies.total(), biases), effort.LEAST_PRECISION)
        for each in sums:
            demands = per_row * each.demands(effort.truncation(goal, len(sums)))
            for row in each.rows:
                precisions[row] = np.maximum(precisions[row], copies[row] * row.by_cell(demands))
    return precisions
