"""What share of the true gene trees has each resolution of a branch, and what kind of branch that makes it.

A gene's support p for the three resolutions is a relative likelihood, so the likelihood of shares s is the
product over genes of s . p. A gene without information has a flat p, and drops out.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

# Sampled trees cannot measure less support than this. It also keeps any one gene from deciding the kind.
LEAST_SUPPORT = 1e-3
# On a branch of no length, one chance site gives a gene 0.95, because the prior expects long edges. So in the
# test for conflict a gene may also be a polytomy. Both losing resolutions of a gene then have their edge
# near zero, so the polytomy's likelihood is a multiple of the lesser support: this one, if an edge that is
# not zero is expected to hold about so many substitutions.
POLYTOMY_WEIGHT = 10.0
# The log Bayes factors that make a kind. Each is raised by the log of the number of branches looked at.
CONFLICT_EVIDENCE, LOPSIDED_EVIDENCE = 1.0, 3.0
FIRM_LEADER = 0.95

_GRID = 32
_MIDPOINTS = (np.arange(_GRID) + 0.5) / _GRID
_NEGLIGIBLE = 14.0  # log units under the highest point


class Kind(StrEnum):
    AGREE = "agree"  # one share is 1
    SCATTERED = "scattered"  # (1 - 2x, x, x), as deep coalescence predicts
    LOPSIDED = "lopsided"  # one rival is too common for deep coalescence
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Concordance:
    """Shares and their 95% intervals are averaged over the three kinds, by their posterior probabilities.

    Attributes:
        genes: How many decide the branch.
        conflict: The log Bayes factor of scattered over agree.
        lopsidedness: That of lopsided over scattered.
        certainty: If the genes agree, the probability that it is on the resolution with the largest share.
        doubtful: How many genes lean some way, but rule out no resolution.
    """

    genes: int
    shares: tuple[float, ...]
    intervals: tuple[tuple[float, float], ...]
    conflict: float
    lopsidedness: float
    certainty: float
    doubtful: int = 0

    def kind(self, branch_count: int) -> Kind:
        looks = math.log(branch_count)
        if self.conflict > CONFLICT_EVIDENCE + looks:
            return Kind.LOPSIDED if self.lopsidedness > LOPSIDED_EVIDENCE + looks else Kind.SCATTERED
        firm = self.genes > 1 and self.conflict < CONFLICT_EVIDENCE and self.certainty >= FIRM_LEADER
        return Kind.AGREE if firm else Kind.UNDECIDED


def concordance(support: NDArray) -> Concordance:
    """From genes by resolutions. The row of a gene that cannot decide the branch is NaN."""
    exact = support[~np.isnan(support[:, 0])]
    if not len(exact):
        return Concordance(0, (1 / 3,) * 3, ((0.0, 1.0),) * 3, 0.0, 0.0, 1 / 3)
    floored = np.maximum(exact, LEAST_SUPPORT)
    leaders, conflict = _with_polytomies(floored, POLYTOMY_WEIGHT * exact.min(axis=1))
    scattered, lopsided = _scattered(floored), _lopsided(floored)
    totals = logsumexp(scattered[1]), logsumexp(lopsided[1])
    log_weights = [
        np.log(leaders + 1e-300),
        *(each[1] - totals[0] + conflict for each in (scattered, lopsided)),
    ]
    shares, weights = np.vstack([np.eye(3), scattered[0], lopsided[0]]), softmax(np.concatenate(log_weights))
    # Genes that all agree do not show that no gene ever differs, so intervals also hold if some do.
    means, apart = weights @ shares, softmax(np.concatenate([np.full(3, -np.inf), *log_weights[1:]]))
    return Concordance(
        genes=len(exact),
        shares=tuple(means.tolist()),
        intervals=tuple(_interval(column, weights, apart) for column in shares.T),
        conflict=conflict,
        lopsidedness=float(totals[1] - totals[0]),
        certainty=float(leaders[means.argmax()]),
        doubtful=int(((exact.min(axis=1) > LEAST_SUPPORT) & (np.ptp(exact, axis=1) > 0.1)).sum()),
    )


def likeliest_shares(support: NDArray, steps: int = 20) -> NDArray[np.float64]:
    """Branches by resolutions, by EM from genes by branches by resolutions. A few steps rank them."""
    floored = np.maximum(np.nan_to_num(support, nan=1 / 3), LEAST_SUPPORT)
    deciding, shares = ~np.isnan(support[..., :1]), np.full(support.shape[1:], 1 / 3)
    for _ in range(steps):
        joint = floored * shares
        counts = (deciding * joint / joint.sum(axis=2, keepdims=True)).sum(axis=0) + 1e-9
        shares = counts / counts.sum(axis=1, keepdims=True)
    return shares


def _symmetric(minor: NDArray) -> NDArray:
    """Shares (1 - 2x, x, x) for each x, with each resolution leading in turn."""
    return np.concatenate([minor[:, None] + np.outer(1 - 3 * minor, leader) for leader in np.eye(3)])


def _with_polytomies(support: NDArray, polytomy: NDArray) -> tuple[NDArray, float]:
    """Each resolution's probability if the genes agree, and the log Bayes factor of scattered over that.

    The share of genes that are polytomies is uniform under both.
    """
    by_gene = (support @ _symmetric(np.append(0.0, _MIDPOINTS**2 / 3)).T).astype(np.float32)
    polytomy = polytomy.astype(np.float32)[:, None]
    sums = [
        np.log(share * polytomy + (1 - share) * by_gene).sum(axis=0, dtype=float)
        for share in _MIDPOINTS.tolist()
    ]
    log_likelihoods = logsumexp(sums, axis=0).reshape(3, -1)
    agree, scattered = log_likelihoods[:, 0], log_likelihoods[:, 1:] + np.log(2 * _MIDPOINTS / _GRID)
    return softmax(agree), float(logsumexp(scattered) - logsumexp(agree))


def _scattered(support: NDArray) -> tuple[NDArray, NDArray]:
    """A grid of shares, and the log of prior times likelihood in each cell. x is uniform under a third."""
    roots = (np.arange(8 * _GRID) + 0.5) / (8 * _GRID)
    shares = _symmetric(roots**2 / 3)
    return shares, np.log(support @ shares.T).sum(axis=0) + np.log(np.tile(2 * roots / len(shares), 3))


def _lopsided(support: NDArray) -> tuple[NDArray, NDArray]:
    """The same for Dirichlet(1/2, 1/2, 1/2), whose square roots are uniform on a sphere.

    A first grid of latitudes and longitudes shows where to lay the second.
    """
    low, span = np.zeros(2), np.full(2, math.pi / 2)
    for _ in range(2):
        angles = low + span * np.stack(np.meshgrid(_MIDPOINTS, _MIDPOINTS), axis=-1).reshape(-1, 2)
        rest, part = np.sin(angles.T) ** 2
        shares = np.column_stack([1 - rest, rest * part, rest * (1 - part)])
        log_prior = np.log(np.sqrt(rest) * span.prod() / _GRID**2 * 2 / math.pi)
        log_weights = np.log(support @ shares.T).sum(axis=0) + log_prior
        kept, cell = angles[log_weights > log_weights.max() - _NEGLIGIBLE], span / _GRID
        low = np.maximum(kept.min(axis=0) - cell, 0)
        span = np.minimum(kept.max(axis=0) + cell, math.pi / 2) - low
    return shares, log_weights


def _interval(values: NDArray, *weightings: NDArray) -> tuple[float, float]:
    """One that holds the middle 95% under each weighting."""
    order = np.argsort(values, kind="stable")
    ends = values[order][[np.searchsorted(np.cumsum(each[order]), [0.025, 0.975]) for each in weightings]]
    return float(ends.min()), float(ends.max())
