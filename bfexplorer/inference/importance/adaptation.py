"""Refit a proposal to its own weighted draws (population Monte Carlo; Cappé et al. 2008)."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.importance.density import Density, long_tailed
from bfexplorer.inference.importance.modes import find_mode
from bfexplorer.inference.importance.proposals import StudentMixture, propose, whitened_moments
from bfexplorer.inference.importance.sampling import Proposal, WeightedSample

_MAX_COMPONENTS = 12
_NEW_COMPONENTS = 3  # at most, in one refit
_POOLED_SAMPLES = 3
_OUTLIER = 20.0  # times the mean weight
_WINDOW = 0.12  # in cube roots: about how far the posterior's ridges run straight
_LEAST_WEIGHT = 0.03  # so that no region, once found, is left undrawn
_WIDENING = 1.05  # weighted draws underrepresent the tails, and too wide costs less than too narrow


def improve(density: Density, proposal: Proposal, samples: Sequence[WeightedSample]) -> Proposal:
    """Add components where the last sample was caught short, then fit all to the latest samples."""
    samples, last = samples[-_POOLED_SAMPLES:], samples[-1]
    for draw in np.argsort(-last.weights)[:_NEW_COMPONENTS]:
        proposal = covering(density, proposal, last.point(draw), last.weights[draw], len(last.weights))
    # Once a proposal is fitted, heavy tails in every coordinate would only double its variance.
    heavy = long_tailed(density)
    trust = np.array([sample.effective_size for sample in samples])
    outer = [sample.weights * share for sample, share in zip(samples, trust / trust.sum(), strict=True)]
    inner = [np.repeat(w / s.inner_draws, s.inner_draws) for w, s in zip(outer, samples, strict=True)]
    own = [
        _refit(mixture, np.hstack([s.points[gene] for s in samples]), np.concatenate(inner), heavy)
        for gene, mixture in enumerate(proposal.own)
    ]
    if proposal.shared is None:
        return replace(proposal, own=tuple(own))

    points = np.hstack([s.points[0][: density.shared, :: s.inner_draws] for s in samples])
    shared = _refit(proposal.shared, points, np.concatenate(outer), heavy)
    # Each gene multiplies the weights' second moment by 1 + its inner variance over the inner draws.
    wanted = 1.5 * samples[-1].inner_variance @ samples[-1].weights
    return Proposal(shared, tuple(own), proposal.others, int(np.clip(wanted, 4, max(32, 2 * len(own)))))


def covering(density: Density, proposal: Proposal, point: NDArray, share: float, draws: int) -> Proposal:
    """If a draw with this share of the weight is an outlier, add the normal approximation around it."""
    if share * draws < _OUTLIER:
        return proposal
    windows = np.tile(np.diag(np.where(density.kinds < 2, _WINDOW**-2, 0.0)), (len(point), 1, 1))
    means, whiteners, _ = find_mode(density, point, proposal.others.copy(), 0.3, windows)
    weight = max(share, _LEAST_WEIGHT)
    own = tuple(_extended(*each, weight) for each in zip(proposal.own, means, whiteners, strict=True))
    shared, count = proposal.shared, density.shared
    if shared is not None:
        shared = _extended(shared, means[0, :count], whiteners[0, :count, :count], weight)
    return replace(proposal, shared=shared, own=own)


def _extended(mixture: StudentMixture, mean: NDArray, whitener: NDArray, weight: float) -> StudentMixture:
    keep = np.argsort(-mixture.weights)[: _MAX_COMPONENTS - 1]
    weights = np.append(mixture.weights[keep], weight)
    return mixture._replace(
        weights=weights / weights.sum(),
        means=np.concatenate([mixture.means[keep], mean[None]]),
        whiteners=np.concatenate([mixture.whiteners[keep], whitener[None]]),
    )


def _refit(mixture: StudentMixture, points: NDArray, weights: NDArray, heavy: NDArray) -> StudentMixture:
    """One EM step. Each component moves only as far as its draws can show (Ledoit & Wolf 2004)."""
    size = len(points)
    responsibilities = propose(mixture, points, 0, 0, False)[1]
    shares = np.maximum(responsibilities @ weights.astype(points.dtype), _LEAST_WEIGHT, dtype=float)

    # No handful of draws may decide a shape, and a component that nothing falls in keeps the one it has.
    heaviest = int(math.sqrt(len(weights)) / 3) + 1
    levelled = np.minimum(weights, np.partition(weights, -heaviest)[-heaviest])
    own = responsibilities * (levelled / max(levelled.max(), 1e-300) + 1e-12).astype(points.dtype)
    own /= own.sum(axis=1, keepdims=True)
    draws = 1 / np.einsum("kn,kn->k", own, own)
    moments = whitened_moments(mixture, points, own)

    shift = moments[:, -1, :-1]
    trust = 1 - np.clip(size / draws / np.square(shift).sum(axis=1), 3 / (3 + draws), 1)
    explained = (trust * (2 - trust))[:, None, None] * shift[:, :, None] * shift[:, None]
    change = moments[:, :-1, :-1] - explained - np.eye(size)
    doubt = np.clip(size * (size + 1) / draws / np.square(change).sum(axis=(1, 2)), size / (size + draws), 1)
    # Draws that are absurdly far from a component would leave its covariance to rounding errors.
    doubt[np.abs(change).max(axis=(1, 2)) > 1e3] = 1.0
    factors = _WIDENING * np.linalg.cholesky(np.eye(size) + (1 - doubt)[:, None, None] * change)
    moves = np.linalg.solve(mixture.whiteners, (trust[:, None] * shift)[:, :, None])[:, :, 0]
    return mixture._replace(
        heavy=heavy,
        weights=shares / shares.sum(),
        means=(mixture.means + moves).astype(points.dtype),
        whiteners=np.linalg.solve(factors, mixture.whiteners).astype(points.dtype),
    )
