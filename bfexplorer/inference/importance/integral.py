"""The marginal likelihood on one topology, brought to whatever precision is asked of it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference import effort
from bfexplorer.inference.importance.adaptation import covering, improve
from bfexplorer.inference.importance.density import Density
from bfexplorer.inference.importance.profiles import Landscape
from bfexplorer.inference.importance.sampling import WeightedSample, draw_sample
from bfexplorer.inference.importance.target import Integrand

_BATCH_EVALUATIONS = 32_768  # bounds memory, and the time between checkpoints


class Difficulty(NamedTuple):
    """What one good topology shows about the same genes on the others.

    Attributes:
        heavy_tailed: Whether there is mass that the normal approximation at the mode misses.
        multimodal: Whether some of that is a separate mode.
        relative_variance: That of one weight, before the proposal is refitted.
        laplace_gap: The log marginal likelihood less its Laplace approximation.
    """

    heavy_tailed: bool
    multimodal: bool
    relative_variance: float
    laplace_gap: float


class Integral:
    """Adaptive importance sampling on one topology. effort.py defines its terms, and makes its choices.

    Pilot draws choose the proposal and the number of draws, and are never counted: keeping only those that
    looked calm would bias the estimate low.

    Attributes:
        landscape: The highest mode, and what lies around it.
        refits: How often the proposal has been refitted.
    """

    _log_sum: float  # of the counted weights
    _log_squares: float
    _heaviest: tuple[float, NDArray]  # the largest log weight, and its point

    def __init__(
        self, target: Integrand, density: Density, start: NDArray, seed: int, guide: Difficulty | None = None
    ) -> None:
        """`guide` shows which profiles can be spared, and stands in for a first pilot run."""
        self._density, self._seed = density, seed
        self.landscape = Landscape(target, density, start)
        if guide is None or guide.heavy_tailed:
            self.landscape.profile(cross_valleys=guide is None or guide.multimodal)
        self._proposal = self.landscape.proposal()
        self._pilot_variance = self._first_variance = guide.relative_variance if guide else 0.0
        self.refits = self._pilot_draws = 0
        self._forget()

    @property
    def log_ml(self) -> float:
        return self._log_sum - math.log(self._draws)

    @property
    def variance(self) -> float:
        """The squared standard error of `log_ml`."""
        return effort.cell_variance(self._relative_variance(), self._draws, self.heavy_tailed)

    @property
    def heavy_tailed(self) -> bool:
        return self.landscape.heavy_tailed or self._first_variance > effort.HEAVY_RELATIVE_VARIANCE

    def assess(self) -> Difficulty:
        """Try the first proposal, on half a pilot run since nothing is fitted to it."""
        sample = self.draw(self._pilot_size() // 2)
        self._pilot_variance = self._first_variance = sample.relative_variance
        found = self.landscape
        gap = sample.log_mean - found.log_laplace
        return Difficulty(found.heavy_tailed, found.multimodal, self._pilot_variance, gap)

    def suits(self, stake: float) -> bool:
        """Whether the proposal has been refitted often enough for what is at stake."""
        return self.refits >= effort.required_refits(stake, self.heavy_tailed)

    def refine(self, precision: float, stake: float) -> None:
        """Draw for this precision, from a proposal that is good enough for what is at stake."""
        self._adapt(precision, stake)
        wanted = self._draws_needed(precision)
        batch = max(_BATCH_EVALUATIONS // (len(self._proposal.own) * self._proposal.inner_draws), 1)
        while self._draws < wanted:
            self._count(self.draw(min(math.ceil(wanted - self._draws), batch)))

    def draw(self, count: int) -> WeightedSample:
        self._seed = hash((self._seed, count))
        return draw_sample(self._density, self._proposal, count, self._seed)

    def _count(self, sample: WeightedSample) -> None:
        heaviest = int(sample.log_weights.argmax())
        highest = sample.log_weights[heaviest]
        weights = np.exp(sample.log_weights - highest)
        self._draws += len(weights)
        self._log_sum = np.logaddexp(self._log_sum, highest + math.log(weights.sum()))
        self._log_squares = np.logaddexp(self._log_squares, 2 * highest + math.log(weights @ weights))
        if highest > self._heaviest[0]:
            self._heaviest = highest, sample.point(heaviest)

    def _forget(self) -> None:
        self._draws, self._log_sum, self._log_squares = 0, -math.inf, -math.inf
        self._heaviest = -math.inf, self.landscape.mode

    def _relative_variance(self) -> float:
        """Draws that happened to miss the tail look calm, so the independent pilot has its say."""
        if not self._draws:
            return self._pilot_variance
        second_moment = self._draws * math.exp(self._log_squares - 2 * self._log_sum)
        return max((second_moment - 1) * self._draws / (self._draws - 1), self._pilot_variance)

    def _draws_needed(self, precision: float) -> float:
        return effort.counted_draws(
            precision, self._relative_variance(), self.heavy_tailed, self._pilot_draws
        )

    def _pilot_size(self) -> int:
        return effort.pilot_draws(self._first_variance, len(self._proposal.own))

    def _needs_refit(self, precision: float, stake: float) -> bool:
        return self.refits < effort.MAX_REFITS and (
            not self.suits(stake)
            or effort.too_wild(self._relative_variance(), stake)
            or effort.worth_a_pilot(self._draws_needed(precision), self._pilot_size(), self.refits)
        )

    def _adapt(self, precision: float, stake: float) -> None:
        if not self._needs_refit(precision, stake):
            return
        if self._draws:
            # The counted draws are given up, but not the region that the heaviest of them found.
            log_weight, point = self._heaviest
            share = math.exp(log_weight - self._log_sum)
            self._proposal = covering(self._density, self._proposal, point, share, self._draws)
            self._forget()
        samples: list[WeightedSample] = []
        while True:
            self._pilot_draws = self._pilot_size()
            samples.append(self.draw(self._pilot_draws))
            self._pilot_variance = samples[-1].relative_variance
            if not self.refits:
                self._first_variance = max(self._first_variance, self._pilot_variance)
            if not self._needs_refit(precision, stake):
                return
            self.refits += 1
            self._proposal = improve(self._density, self._proposal, samples)
            # The variance before the refit is a cautious guess; measuring again pays only in a long run.
            long_run = effort.worth_a_pilot(self._draws_needed(precision), self._pilot_size())
            if not long_run and not self._needs_refit(precision, stake):
                return
