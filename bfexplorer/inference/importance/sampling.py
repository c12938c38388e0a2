"""Importance sampling on one topology.

Genes that share edge proportions are independent given them. So the shared coordinates are drawn once,
each gene's weight is averaged over a few draws of its own, and the averages are multiplied. That stays
unbiased, and tames the hundred dimensions of ten genes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.lanes import WIDTH
from bfexplorer.inference.importance.density import LONGEST, Density, length_correction, log_posterior
from bfexplorer.inference.importance.proposals import Mixture, propose
from bfexplorer.progress import checkpoint


@dataclass(frozen=True)
class Proposal:
    """`shared` is None for a single gene. Each of `own` is over all of its gene's coordinates."""

    shared: Mixture | None
    own: tuple[Mixture, ...]
    others: NDArray[np.float64]  # for `decode`
    inner_draws: int


@dataclass(frozen=True)
class Sample:
    """Weighted draws.

    Attributes:
        log_weights: One for each outer draw; their mean estimates the integral.
        points: For each gene, coordinates by all inner draws, those of one outer draw side by side.
        inner_weights: Genes by outer draws by inner draws, summing to one along the last.
    """

    log_weights: NDArray[np.float64]
    points: list[NDArray]
    inner_weights: NDArray[np.float64]

    @property
    def weights(self) -> NDArray[np.float64]:
        weights = np.exp(self.log_weights - self.log_weights.max())
        return weights / weights.sum()

    @property
    def effective_size(self) -> float:
        return float(1 / np.square(self.weights).sum())


def draw_sample(density: Density, proposal: Proposal, count: int, seed: int) -> Sample:
    count = -(-count // WIDTH) * WIDTH
    _, size = proposal.own[0].means.shape
    dtype = proposal.own[0].means.dtype
    if proposal.shared is None:
        points = np.empty((size, count), dtype)
        log_weights = _draw_gene(density, proposal, 0, points, seed)
        return Sample(log_weights, [points], np.ones((1, count, 1)))

    genes, inner = len(proposal.own), proposal.inner_draws
    shared = np.empty((density.shared, count), dtype)
    log_weights = -propose(proposal.shared, shared, 0, seed, True)[0]
    every_gene = np.empty((genes, size, count * inner), dtype)
    every_gene[:, : density.shared] = np.repeat(shared, inner, axis=1)
    log_inner = np.array(
        [_draw_gene(density, proposal, gene, every_gene[gene], hash((seed, gene))) for gene in range(genes)]
    ).reshape(genes, count, inner)
    highest = log_inner.max(axis=2, keepdims=True)
    weights = np.exp(log_inner - highest)
    totals = weights.sum(axis=2, keepdims=True)
    weights /= totals
    log_weights += (highest + np.log(totals / inner)).sum(axis=(0, 2))

    # The prior ties the genes' lengths together. One inner draw each, picked by weight, accounts for that.
    thresholds = np.random.default_rng(abs(seed)).random((genes, count, 1))
    picked = (weights.cumsum(axis=2)[:, :, :-1] < thresholds).sum(axis=2) + inner * np.arange(count)
    roots = np.take_along_axis(every_gene[:, density.shared], picked, axis=1).astype(float)
    log_weights += length_correction(density, proposal.others, np.sinh(roots.clip(0, LONGEST)) ** 3)
    return Sample(log_weights, list(every_gene), weights)


def _draw_gene(density: Density, proposal: Proposal, gene: int, points: NDArray, seed: int) -> NDArray:
    checkpoint()
    log_proposal, _ = propose(proposal.own[gene], points, density.shared, seed, True)
    return log_posterior(density, gene, proposal.others[gene], points, points[:0])[0] - log_proposal
