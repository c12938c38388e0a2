"""What an engine is asked, and what it answers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.errors import InputError
from bfexplorer.models.sharing import SEPARATE
from bfexplorer.trees.distribution import Distribution, TreeDistribution
from bfexplorer.trees.splits import EdgeLengths
from bfexplorer.trees.topologies import MIN_TAXA

MIN_SE = 0.001
LEAST_INFORMATION = 5.0  # percent; with less, a gene has barely moved the topology posterior

GeneSets = Sequence[Sequence[int]] | NDArray[np.intp]


@dataclass(frozen=True)
class Precision:
    """The Monte Carlo error to reach.

    With `relative` zero, every estimate is brought to `se`. Otherwise precision follows the question:
    each log Bayes factor is brought to the larger of `se` and that fraction of its own size.
    """

    se: float = 0.1
    relative: float = 0.0

    def __post_init__(self) -> None:
        if not MIN_SE <= self.se < math.inf:
            raise InputError(f"The standard error to reach must be at least {MIN_SE}, not {self.se}.")
        if not 0 <= self.relative <= 1:
            raise InputError(f"The relative error must be between 0 and 1, not {self.relative}.")

    def held_to_se(self, asked: tuple[str, ...]) -> tuple[str, ...]:
        """The models whose own estimates must reach `se`. SEPARATE stands for the genes alone."""
        if self.relative:
            return asked if len(asked) == 1 else ()
        return tuple(dict.fromkeys([*asked, SEPARATE]))

    def for_log_bf(self, log_bf: float) -> float:
        return max(self.se, self.relative * abs(log_bf))


def share_of_error(precision: Precision, genes: int) -> float:
    """How much of `precision.se` each gene alone may have, so that their sum leaves room for a model's."""
    return 1 / (2.2 if precision.relative else max(2.2, math.sqrt(2 * genes)))


class Bound(StrEnum):
    """What a number is when it is no estimate. An estimate's bound is None."""

    LOWER = "lower"  # may be too low by any amount, and too high only by its error
    UPPER = "upper"
    UNKNOWN = "unknown"  # a lower bound plus an upper one, which says nothing


def opposite(bound: Bound | None) -> Bound | None:
    """That of a number's negative."""
    return {Bound.LOWER: Bound.UPPER, Bound.UPPER: Bound.LOWER}.get(bound, bound)  # type: ignore[arg-type]


def bound_of_sum(bounds: Iterable[Bound | None]) -> Bound | None:
    kinds = {bound for bound in bounds if bound}
    return Bound.UNKNOWN if len(kinds) > 1 else next(iter(kinds), None)


def _worded(value: float, se: float, bound: Bound | None) -> str:
    if bound == Bound.UNKNOWN:
        return "unknown"
    prefix = {Bound.UPPER: "at most ", Bound.LOWER: "at least ", None: ""}[bound]
    return f"{prefix}{value:.2f} ± {se:.2f}"


@dataclass(frozen=True)
class Estimate:
    """A log marginal likelihood and its Monte Carlo standard error."""

    log_ml: float
    se: float
    bound: Bound | None = None

    @classmethod
    def total(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """The sum of independent estimates."""
        se = math.hypot(*(part.se for part in parts))
        return cls(sum(part.log_ml for part in parts), se, bound_of_sum(part.bound for part in parts))

    def to_dict(self) -> dict[str, Any]:
        return {"log_ml": self.log_ml, "se": self.se} | ({"bound": self.bound} if self.bound else {})

    def __str__(self) -> str:
        return _worded(self.log_ml, self.se, self.bound)


@dataclass(frozen=True)
class BayesFactor:
    """A natural-log Bayes factor. Its error is its own: the two estimates behind it may be correlated."""

    log_bf: float
    se: float
    bound: Bound | None = None

    @classmethod
    def between(cls, above: Estimate, below: Estimate) -> "BayesFactor":
        """From independent estimates."""
        bound = bound_of_sum([above.bound, opposite(below.bound)])
        return cls(above.log_ml - below.log_ml, math.hypot(above.se, below.se), bound)

    @property
    def tie(self) -> bool:
        return abs(self.log_bf) <= 2 * self.se

    @property
    def settled(self) -> bool:
        """False if it is a bound that leaves the sign open."""
        return self.bound in (None, Bound.UPPER if self.log_bf < 0 else Bound.LOWER)

    @property
    def caps(self) -> bool:
        """Whether the true value is no higher, but for the error."""
        return self.bound in (None, Bound.UPPER)

    def reversed(self) -> "BayesFactor":
        """The second model over the first."""
        return BayesFactor(-self.log_bf, self.se, opposite(self.bound))

    def __str__(self) -> str:
        return _worded(self.log_bf, self.se, self.bound)


@dataclass(frozen=True)
class TopologyTests:
    """For each of many pairs of gene sets: one topology for both, over one for each.

    Attributes:
        bound: A Bound, or None, for each.
        joint_se: The error of HETERO's own estimate for the two sets together.
    """

    log_bf: NDArray[np.float64]
    se: NDArray[np.float64]
    bound: NDArray[np.object_]
    joint_se: NDArray[np.float64]

    @classmethod
    def zeros(cls, count: int) -> "TopologyTests":
        return cls(np.zeros(count), np.zeros(count), np.full(count, None), np.zeros(count))

    @property
    def settled(self) -> NDArray[np.bool_]:
        """False where a bound leaves the sign open."""
        return ~self.bound.astype(bool) | (self.bound == np.where(self.log_bf < 0, Bound.UPPER, Bound.LOWER))

    def copy(self) -> "TopologyTests":
        return TopologyTests(*(each.copy() for each in vars(self).values()))

    def __setitem__(self, index: int, factor: BayesFactor) -> None:
        self.log_bf[index], self.se[index], self.bound[index] = factor.log_bf, factor.se, factor.bound

    def __getitem__(self, index: int) -> BayesFactor:
        return BayesFactor(float(self.log_bf[index]), float(self.se[index]), self.bound[index])


@dataclass(frozen=True)
class GeneTrees:
    """One gene's topology posterior and its best topology's edges, both on the taxa that the gene has."""

    name: str
    posterior: Distribution
    tree: EdgeLengths

    @property
    def enough_taxa(self) -> bool:
        return self.posterior.present.bit_count() >= MIN_TAXA

    @property
    def informative(self) -> bool:
        """Whether it says anything about the topology."""
        return self.posterior.information >= LEAST_INFORMATION


@dataclass(frozen=True)
class GeneEvidence(GeneTrees):
    """One gene alone, with its marginal likelihood."""

    estimate: Estimate

    @classmethod
    def of(cls, trees: GeneTrees, estimate: Estimate) -> "GeneEvidence":
        return cls(trees.name, trees.posterior, trees.tree, estimate)


@dataclass(frozen=True)
class Evidence:
    """An engine's answer for a set of genes.

    Attributes:
        models: The estimate of each model asked for.
        log_bf: For each pair of those models, in the order of MODELS, the first over the second.
        genes: Each gene alone.
        shared_posteriors: The posterior of the shared topology, under CONCATENATED and HETERO where it was
            listed or sampled. It places every taxon, whether or not any gene can.
        precise: False if the cap on effort came before the precision asked for. The errors are still true.
    """

    models: Mapping[str, Estimate]
    log_bf: Mapping[tuple[str, str], BayesFactor]
    genes: tuple[GeneEvidence, ...]
    shared_posteriors: Mapping[str, TreeDistribution]
    precise: bool

    @property
    def winner(self) -> str:
        return max(self.models, key=lambda model: self.models[model].log_ml)

    @property
    def tie(self) -> bool:
        """Whether some other model is within two errors of the winner."""
        return any(factor.tie for pair, factor in self.log_bf.items() if self.winner in pair)
