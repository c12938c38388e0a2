"""The marginal likelihood on one topology, brought to whatever precision is asked of it."""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from bfexplorer.inference.importance.adaptation import improve
from bfexplorer.inference.importance.density import Density, untied
from bfexplorer.inference.importance.modes import find_mode
from bfexplorer.inference.importance.profiles import Component, Profile
from bfexplorer.inference.importance.proposals import StudentMixture
from bfexplorer.inference.importance.sampling import Proposal, WeightedSample, draw_sample
from bfexplorer.inference.importance.target import Target
from bfexplorer.inference.importance.warm_start import blended

NO_WINDOW = np.zeros((0, 0))

_LEAST_DRAWS = 32
_PILOT_DRAWS = 256
# Few saturated genes share a broad posterior, whose tails a small pilot misses. So where the first proposal
# has this spread, pilots cost what they would for this many genes.
_BROAD_SPREAD, _PILOT_GENES = 1.3, 8
_BATCH_EVALUATIONS = 32_768  # bounds memory, and the time between checkpoints
_TAME_SPREAD = 7.0  # past this, the weights' variance is too rough a guide to the error
_DECISIVE_PRECISION = 25.0  # a term asked for this much is most of its sum
_RUGGED_REFIT_PRECISION = _DECISIVE_PRECISION / 4
_REFIT_PRECISION = 60.0  # from here on, fitting the proposal to draws always repays itself
_SECOND_REFIT_PRECISION = 90.0  # a little less than an error of 0.1 asks
_WORST_SPREAD = 50.0  # the cap on effort: no more draws than this for each unit of precision
# On heavy_tailed posteriors the weights' own variance understates the squared error by about this factor, as
# measured against long runs by verification/prior_errors.py.
_CAUTION = 1.4
_FEW_PEERS = 3  # as many as that measurement has
_MAX_ADAPTATIONS = 12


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
    """Precision is one over the squared standard error of the log. Spread is the variance of a single
    weight over its squared mean, so precision is draws over spread.

    Draws that chose the proposal or the number of draws are never counted, since keeping only those that
    looked calm would bias the estimate low.

    Attributes:
        mode: The highest mode found, genes by coordinates.
        log_laplace: The Laplace approximation there. It guides effort, and is never a result.
        heavy_tailed: Whether the survey found mass that the mode's approximation misses.
        multimodal: Whether some of that is a separate mode.
        adaptations: How often the proposal has been refitted.
        spread: That of the current proposal, once it has been tried.
        first_spread: That of the proposal before any refit, once scouted.
    """

    heavy_tailed: bool
    _log_sum: float  # of the counted weights
    _log_squares: float

    def __init__(
        self, target: Target, density: Density, start: NDArray, seed: int, *, guide: Difficulty | None = None
    ) -> None:
        """`guide`, the same genes on another topology, shows how much of the survey can be spared."""
        self._target, self._density, self._seed = target, density, seed
        self._others = np.zeros(len(start))
        self._fit(start)
        self.multimodal = False
        components: list[list[Component]] = [[] for _ in start]
        if guide is None or guide.heavy_tailed:
            components = self._survey(cross_valleys=guide is None or guide.multimodal)
        self.heavy_tailed = any(components)
        self._caution = _CAUTION if self.heavy_tailed or (target.long_tree and len(start) > 1) else 1.0
        self._proposal = self._first_proposal(components)
        self.spread = self.first_spread = math.nan
        self.adaptations, self._least_draws, self._broad = 0, _LEAST_DRAWS, False
        self._forget()

    @property
    def log_ml(self) -> float:
        return self._log_sum - math.log(self._draws)

    @property
    def variance(self) -> float:
        """The squared standard error of `log_ml`."""
        # Draws that happened to miss the tail look calm, so an earlier, independent look has its say.
        return self._caution * max(self._counted_spread(), self.spread) / self._draws

    def scout(self) -> float:
        """Try the first proposal, and return a rough log marginal likelihood."""
        sample = self.draw(self._pilot_size(_PILOT_DRAWS))
        self.first_spread = len(sample.log_weights) / sample.effective_size - 1
        return float(logsumexp(sample.log_weights) - math.log(len(sample.log_weights)))

    def would_borrow(self, care: float) -> bool:
        """Whether it is about to begin fitting a proposal to a heavy_tailed posterior."""
        return self.heavy_tailed and care > _RUGGED_REFIT_PRECISION and not (self._draws or self.adaptations)

    def borrow(self, lender: "Integral", order: NDArray[np.intp]) -> None:
        self._proposal = blended(self._proposal, lender._proposal, order)

    def refine(self, precision: float, care: float, expected_spread: float) -> None:
        """Draw for this precision, from a proposal that is good enough for a precision of `care`.

        A similar integral's spread, if tame, saves a small job its pilot run.
        """
        # A term that matters little to its sum can be rough without making the sum's error untrue.
        tame = _TAME_SPREAD * min(max(_DECISIVE_PRECISION / care, 1), 36) ** 0.5
        self._broad = bool(self._density.shared) and self.heavy_tailed and expected_spread > _BROAD_SPREAD
        if self._broad:
            # Its tails are missed more without the large pilots, and by many equal terms all alike.
            alike = math.sqrt(max(care / precision / _FEW_PEERS, 1))
            self._caution = _CAUTION * alike * (1 + (care <= _SECOND_REFIT_PRECISION))
        if self._draws:
            if self.variance * precision <= 1:
                return
            wild = self._counted_spread() > max(tame, 2 * self.spread)
            if self.can_adapt and (wild or self.adaptations < self._refits_for(care)):
                self._adapt(precision, care, tame)
            else:
                self.spread = max(self.spread, self._counted_spread())
        elif self.heavy_tailed or expected_spread > tame or care > _REFIT_PRECISION:
            self._adapt(precision, care, tame)
        else:
            self.spread = expected_spread
        wanted = max(
            self._least_draws, min(self.spread, _WORST_SPREAD) * max(1.1 * self._caution * precision, 2)
        )
        batch = max(_BATCH_EVALUATIONS // (len(self.mode) * self._proposal.inner_draws), 1)
        while self._draws < wanted:
            log_weights = self.draw(min(math.ceil(wanted - self._draws), batch)).log_weights
            highest = log_weights.max()
            weights = np.exp(log_weights - highest)
            self._draws += len(weights)
            self._log_sum = np.logaddexp(self._log_sum, highest + math.log(weights.sum()))
            self._log_squares = np.logaddexp(self._log_squares, 2 * highest + math.log(weights @ weights))

    @property
    def can_adapt(self) -> bool:
        return self.adaptations < _MAX_ADAPTATIONS

    def draw(self, count: int) -> WeightedSample:
        self._seed = hash((self._seed, count))
        return draw_sample(self._density, self._proposal, count, self._seed)

    def _forget(self) -> None:
        self._draws, self._log_sum, self._log_squares = 0, -math.inf, -math.inf

    def _counted_spread(self) -> float:
        second_moment = self._draws * math.exp(self._log_squares - 2 * self._log_sum)
        return max(second_moment - 1, 0.0) * self._draws / (self._draws - 1)

    def _refits_for(self, care: float) -> int:
        """Where there are long tails, each refit reaches a little further into them than the last."""
        first = care > (_RUGGED_REFIT_PRECISION if self.heavy_tailed else _REFIT_PRECISION)
        return int(first) + ((self._target.long_tree or self.heavy_tailed) and care > _SECOND_REFIT_PRECISION)

    def _adapt(self, precision: float, care: float, tame: float) -> None:
        """Refit the proposal until its weights are tame and a better one would not repay the search."""
        self._forget()
        samples: list[WeightedSample] = []
        refits = max(self._refits_for(care), self.adaptations + bool(self.adaptations))
        size = _PILOT_DRAWS * (1 + (care > _DECISIVE_PRECISION) + (refits > 1))
        if self._broad and care > _REFIT_PRECISION:
            size *= max(_PILOT_GENES // len(self.mode), 1)
        while True:
            samples.append(self.draw(self._pilot_size(int(size * (1 + self.adaptations / 3)))))
            drawn = len(samples[-1].log_weights)
            self.spread = drawn / samples[-1].effective_size - 1
            settled = self.spread < min(tame, drawn / 8) and self.adaptations >= refits
            if (settled and self.spread * precision < 4 * drawn) or not self.can_adapt:
                self._least_draws = max(drawn // 2, _LEAST_DRAWS)  # fewer could miss what the pilots saw
                return
            self.adaptations += 1
            grow = 3 if self.heavy_tailed or self.adaptations > 1 or refits > 1 else 0
            self._proposal = improve(self._density, self._proposal, samples[-3:], grow)

    def _pilot_size(self, evaluations: int) -> int:
        return max(2 * evaluations // (self._proposal.inner_draws + 1), evaluations // 8)

    def _fit(self, start: NDArray) -> None:
        self.mode, self._whiteners, self.log_laplace = find_mode(
            self._density, start, NO_WINDOW, self._others, 0.02
        )

    def _survey(self, *, cross_valleys: bool) -> list[list[Component]]:
        """Each gene's components beside the mode's own, after moving to a higher mode if there is one."""
        density = untied(self._density)
        for last_try in (False, False, True):
            surveys = [
                Profile(self._target, density, gene, *each)
                for gene, each in enumerate(zip(self._others, self.mode, self._whiteners, strict=True))
            ]
            components = [survey.components(cross_valleys=cross_valleys) for survey in surveys]
            self.multimodal |= any(survey.multimodal for survey in surveys)
            start = self.mode.copy()
            for gene, found in enumerate(components):
                best = max(found, key=lambda component: component.log_mass, default=None)
                if best is not None and best.log_mass > 2:
                    start[gene, self._density.shared :] = best.mean[self._density.shared :]
            if last_try or np.array_equal(start, self.mode):
                break
            self._fit(start)
        return components

    def _first_proposal(self, components: list[list[Component]]) -> Proposal:
        heavy = int((self._density.kinds < 3).sum())
        degrees = 4.0 if self._target.long_tree or self.heavy_tailed else 8.0

        def mixture(mode: NDArray, whitener: NDArray, found: list[Component]) -> StudentMixture:
            means, whiteners, log_masses = map(
                np.array, zip(Component(mode, whitener, 0.0), *found, strict=True)
            )
            weights = np.exp(
                0.5 * (log_masses - log_masses.max())
            )  # the small components are the least known
            return StudentMixture(weights / weights.sum(), means, whiteners, heavy, degrees)

        own = tuple(map(mixture, self.mode, self._whiteners, components))
        if len(own) == 1:
            return Proposal(None, own, self._others, 1)
        # The shared coordinates have a component of their own wherever a gene's moves the typical length.
        count = self._density.shared
        mode, whitener = self.mode[0, :count], self._whiteners[0, :count, :count]
        far = [
            Component(component.mean[:count], whitener, component.log_mass)
            for component in chain(*components)
            if abs(component.mean[count - 1] - mode[-1]) * whitener[-1, -1] > 1
        ]
        inner_draws = max(8 if self._target.long_tree else 4, len(own))
        return Proposal(mixture(mode, whitener, far), own, self._others, inner_draws)
