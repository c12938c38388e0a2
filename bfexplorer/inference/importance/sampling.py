"""Importance sampling on one topology.

Genes that share edge proportions are independent given them. So the shared coordinates are drawn once,
each gene's weight is averaged over a few draws of its own, and the averages are multiplied. That stays
unbiased, and tames the hundred dimensions of ten genes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.lanes import WIDE
from bfexplorer.inference.effort import kept_inner_draws
from bfexplorer.inference.importance.density import LONGEST, Density, length_correction, log_posterior
from bfexplorer.inference.importance.proposals import StudentMixture, propose
from bfexplorer.progress import checkpoint


@dataclass(frozen=True)
class Proposal:
    """`shared` is None for a single gene. Each of `own` is over all of its gene's coordinates."""

    shared: StudentMixture | None
    own: tuple[StudentMixture, ...]
    others: NDArray[np.float64]  # for `decode`
    inner_draws: int


@dataclass(frozen=True)
class WeightedSample:
    """Weighted draws.

    Attributes:
        log_weights: One for each outer draw; their mean estimates the integral.
        points: For each gene, coordinates by draws: a few equally likely ones for each outer draw in turn.
        inner_variance: For each outer draw, the relative variance of one inner weight, summed over genes.
    """

    log_weights: NDArray[np.float64]
    points: list[NDArray]
    inner_variance: NDArray[np.float64]

    @property
    def inner_draws(self) -> int:
        return self.points[0].shape[1] // len(self.log_weights)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        weights = np.exp(self.log_weights - self.log_weights.max())
        return weights / weights.sum()

    @property
    def log_mean(self) -> float:
        return float(self.log_weights.max() - np.log(self.weights.max() * len(self.weights)))

    @property
    def effective_size(self) -> float:
        return float(1 / (self.weights @ self.weights))

    @property
    def relative_variance(self) -> float:
        return max(len(self.weights) / self.effective_size - 1, 0.0)

    def point(self, draw: int) -> NDArray:
        """Genes by coordinates."""
        return np.array([points[:, draw * self.inner_draws] for points in self.points])


def draw_sample(density: Density, proposal: Proposal, count: int, seed: int) -> WeightedSample:
    count = -(-count // WIDE) * WIDE
    _, size = proposal.own[0].means.shape
    dtype = proposal.own[0].means.dtype
    if proposal.shared is None:
        points = np.empty((size, count), dtype)
        log_weights = _draw_gene(density, proposal.own[0], 0, 0.0, points, seed)
        return WeightedSample(log_weights, [points], np.zeros(count))

    inner, rng = proposal.inner_draws, np.random.default_rng(abs(seed))
    shared = np.empty((density.shared, count), dtype)
    log_weights = -propose(proposal.shared, shared, 0, seed, True)[0]
    repeated, kept, inner_variance = np.repeat(shared, inner, axis=1), [], np.zeros(count)
    # A gene's weight sees the prior on the mean length with the other genes' part held still. Held short, it
    # would so favour long trees that a short gene beside a long one was never picked.
    longest = np.sinh(float(proposal.shared.means[:, density.shared - 1].max())) ** 3
    others = np.maximum(proposal.others, longest * (1 - density.site_shares))
    keeping = min(inner, kept_inner_draws(len(proposal.own)))
    for gene, mixture in enumerate(proposal.own):
        points = np.empty((size, count * inner), dtype)
        points[: density.shared] = repeated
        log_inner = _draw_gene(density, mixture, gene, others[gene], points, hash((seed, gene)))
        log_inner = log_inner.reshape(count, inner)
        highest = log_inner.max(axis=1)
        weights = np.exp(log_inner - highest[:, None])
        totals = weights.sum(axis=1)
        weights /= totals[:, None]
        log_weights += highest + np.log(totals / inner)
        inner_variance += inner * np.einsum("ij,ij->i", weights, weights) - 1
        # Each row's weights sum to one, so one search of the running total resamples every row.
        thresholds = (np.arange(count)[:, None] + rng.random((count, keeping))).ravel()
        kept.append(points.take(np.searchsorted(weights.cumsum()[:-1], thresholds), axis=1))

    # The prior ties the genes' lengths together. One inner draw each, picked by weight, accounts for that.
    roots = np.array([points[density.shared, ::keeping] for points in kept], float)
    log_weights += length_correction(density, others, np.sinh(roots.clip(0, LONGEST)) ** 3)
    return WeightedSample(log_weights, kept, inner_variance * inner / (inner - 1))


def _draw_gene(
    density: Density, mixture: StudentMixture, gene: int, others: float, points: NDArray, seed: int
) -> NDArray:
    checkpoint()
    log_proposal, _ = propose(mixture, points, density.shared, seed, True)
    return log_posterior(density, gene, others, points, points[:0])[0] - log_proposal
