"""Refit a proposal to its own weighted draws (population Monte Carlo; Cappé et al. 2008)."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.lanes import WIDTH
from bfexplorer.inference.importance.density import Density
from bfexplorer.inference.importance.modes import find_mode
from bfexplorer.inference.importance.proposals import Mixture, propose
from bfexplorer.inference.importance.sampling import Proposal, Sample

MAX_COMPONENTS = 24
_OUTLIER = 12.0  # times the mean weight
_WINDOW = 0.12  # in cube roots: about how far the posterior's ridges run straight
_LEAST_WEIGHT = 0.002


def improve(density: Density, proposal: Proposal, samples: Sequence[Sample], grow: int) -> Proposal:
    """Add up to `grow` components where the last sample was caught short, then fit all to every sample."""
    proposal = _cover_outliers(density, proposal, samples[-1], grow)
    trust = np.array([sample.effective_size for sample in samples])
    outer = [sample.weights * share for sample, share in zip(samples, trust / trust.sum(), strict=True)]
    own = []
    for gene, mixture in enumerate(proposal.own):
        weights = [(w[:, None] * s.inner_weights[gene]).ravel() for w, s in zip(outer, samples, strict=True)]
        points = np.hstack([sample.points[gene] for sample in samples])
        own.append(_refit(mixture, points, np.concatenate(weights), density.shared))
    if proposal.shared is None:
        return replace(proposal, own=tuple(own))

    points = np.hstack([s.points[0][: density.shared, :: s.inner_weights.shape[2]] for s in samples])
    shared = _refit(proposal.shared, points, np.concatenate(outer), 0)
    # Each gene multiplies the weights' second moment by 1 + its inner variance over the inner draws.
    inner = proposal.inner_draws
    spread = (inner * np.square(samples[-1].inner_weights).sum(axis=2) - 1) @ samples[-1].weights
    wanted = 1.5 * spread.sum() * inner / (inner - 1)
    return Proposal(shared, tuple(own), proposal.others, int(np.clip(wanted, 4, 2 * inner)))


def _cover_outliers(density: Density, proposal: Proposal, sample: Sample, most: int) -> Proposal:
    """Add the local normal approximation around each of the heaviest draws."""
    weights = sample.weights
    inner = sample.inner_weights.shape[2]
    window = np.diag(np.where(density.kinds < 2, _WINDOW**-2, 0.0))
    for draw in np.argsort(-weights)[:most]:
        if weights[draw] * len(weights) < _OUTLIER:
            break
        columns = draw * inner + sample.inner_weights[:, draw].argmax(axis=1)
        start = np.array([points[:, column] for points, column in zip(sample.points, columns, strict=True)])
        means, whiteners, _ = find_mode(density, start, window, proposal.others.copy(), 0.3)
        weight = max(weights[draw], 0.02)
        own = tuple(_extended(*each, weight) for each in zip(proposal.own, means, whiteners, strict=True))
        shared, count = proposal.shared, density.shared
        if shared is not None:
            shared = _extended(shared, means[0, :count], whiteners[0, :count, :count], weight)
        proposal = replace(proposal, shared=shared, own=own)
    return proposal


def _extended(mixture: Mixture, mean: NDArray, whitener: NDArray, weight: float) -> Mixture:
    keep = np.argsort(-mixture.weights)[: MAX_COMPONENTS - 1]
    weights = np.append(mixture.weights[keep], weight)
    return mixture._replace(
        weights=weights / weights.sum(),
        means=np.concatenate([mixture.means[keep], mean[None]]),
        whiteners=np.concatenate([mixture.whiteners[keep], whitener[None]]),
    )


def _refit(mixture: Mixture, points: NDArray, weights: NDArray, given: int) -> Mixture:
    """One EM step. Each component moves only as far as its draws can show (Ledoit & Wolf 2004)."""
    size = len(points)
    heaviest = np.argsort(-weights)
    enough = np.searchsorted(np.cumsum(weights[heaviest]), 0.999) + 1
    kept = heaviest[: -(-enough // WIDTH) * WIDTH]
    points, weights = np.ascontiguousarray(points[:, kept]), weights[kept]
    responsibilities = propose(mixture, points, 0, 0, False)[1]
    # Squared weights favour the components that the estimate's variance comes from.
    shares = responsibilities @ (0.7 * weights + 0.3 * weights**2 / (weights @ weights))
    levelled = np.minimum(weights, weights[min(int(math.sqrt(len(weights)) / 3), len(weights) - 1)])

    means, whiteners = mixture.means.copy(), mixture.whiteners.copy()
    for k, own in enumerate(responsibilities * levelled):
        own /= own.sum()
        draws = 1 / (own @ own)
        whitener = whiteners[k].astype(float)
        white = whitener @ (points - means[k][:, None])
        shift = white @ own
        shift *= 1 - min(1.0, max(size / draws / (shift @ shift), 3 / (3 + draws)))
        white -= shift[:, None]
        change = (white * own) @ white.T - np.eye(size)
        noise = size * (size + 1) / draws / np.square(change).sum()
        change *= 1 - min(1.0, max(noise, size / (size + draws)))
        means[k] += np.linalg.solve(whitener, shift)
        whiteners[k] = np.tril(np.linalg.solve(np.linalg.cholesky(np.eye(size) + change), whitener))
    shares = np.maximum(0.75 * shares + 0.25 * mixture.weights, _LEAST_WEIGHT)
    return mixture._replace(weights=shares / shares.sum(), means=means, whiteners=whiteners)
