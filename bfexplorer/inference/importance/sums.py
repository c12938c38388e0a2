"""Sums over topologies of products of rows: each model's marginal likelihood is made of these.

A gene alone, and CONCATENATED, sum one row; HETERO sums the product of all the genes' rows. Each sum
searches outward from its own best topologies, since those may be poor ones for every gene in it.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference import effort
from bfexplorer.inference.importance.rows import TableRow
from bfexplorer.trees.distribution import TreeDistribution

RANK_ALL_UP_TO = 15  # topologies
_NO_SHARE = -50.0  # log units below the best; most terms are, and skipping them is faster
_MAX_STARTS = 4
_RIVAL_PEAK = 0.6  # of the highest parsimony-like score


def normalised(log_values: NDArray) -> NDArray[np.float64]:
    """Shares that sum to one along the last axis."""
    below = log_values - log_values.max(axis=-1, keepdims=True)
    shares = np.exp(below, out=np.zeros_like(below), where=below > _NO_SHARE)
    return shares / shares.sum(axis=-1, keepdims=True)


def significant(shares: NDArray, truncation: float | NDArray) -> NDArray[np.bool_]:
    """Along the last axis, all but the smallest shares, which together come to less than `truncation`."""
    rising = np.sort(shares)
    dropped = (np.cumsum(rising, axis=-1) < truncation).sum(axis=-1, keepdims=True)
    return shares >= np.take_along_axis(rising, dropped, axis=-1)


class TopologySum:
    """The mean, over all topologies or those `allowed`, of the product of some rows."""

    def __init__(self, rows: Sequence[TableRow], allowed: NDArray[np.bool_] | None = None) -> None:
        self.rows, self._space = rows, rows[0].space
        self._allowed = np.ones(len(self._space), bool) if allowed is None else allowed
        self._started = False

    def explore(self, truncation: float) -> None:
        """Rank topologies until those whose neighbours are unknown hold less than `truncation` of the sum."""
        if not self._started:
            self._start()
        while True:
            log_terms = self._log_terms()
            around = np.unique(self._space.neighbours[self._significant(normalised(log_terms), truncation)])
            unknown = around[np.isneginf(log_terms[around]) & self._allowed[around]]
            if not len(unknown):
                return
            self._rank(unknown)

    def plan(self, goal: float) -> None:
        """Choose the topologies to sample for this error. Here, that is all that matter."""

    def subsampling_variance(self) -> float:
        return 0.0

    def demands(self, truncation: float) -> NDArray[np.float64]:
        """By topology: the share of the sum, or zero where it is too small to be worth sampling."""
        shares = self.shares()
        return shares * self._significant(shares, truncation)

    def shares(self) -> NDArray[np.float64]:
        return normalised(self._log_terms())

    def unsampled_share(self) -> float:
        """The part of the sum that rests on Laplace values. It is also the measure of what was left out."""
        sampled = np.logical_and.reduce([row.variance[row.cell_of] > 0 for row in self.rows])
        return float(self.shares()[~sampled].sum())

    def log_mean(self) -> float:
        log_terms = self._log_terms()
        return float(
            log_terms.max() + math.log(np.exp(log_terms - log_terms.max()).sum() / self._allowed.sum())
        )

    def posterior(self) -> TreeDistribution:
        shares = self.shares()
        kept = np.flatnonzero(shares > 1e-12)
        topologies = map(self._space.topologies.__getitem__, kept.tolist())
        return TreeDistribution(
            self._space.taxon_count, dict(zip(topologies, shares[kept].tolist(), strict=True))
        )

    def _significant(self, shares: NDArray, truncation: float) -> NDArray[np.bool_]:
        return significant(shares, effort.narrowed(truncation, sum(row.roughly_ranked for row in self.rows)))

    def _log_terms(self) -> NDArray[np.float64]:
        return np.where(self._allowed, sum(row.log_ml for row in self.rows), -np.inf)

    def _rank(self, topologies: NDArray[np.intp]) -> None:
        for row in self.rows:
            row.rank(topologies[self._allowed[topologies]])

    def _start(self) -> None:
        """Climb from each peak of a parsimony-like score, since peaks may be several interchanges apart."""
        self._started = True
        if self._allowed.sum() <= RANK_ALL_UP_TO:
            self._rank(np.arange(len(self._space)))
            return
        support = np.where(self._allowed, sum(row.support for row in self.rows), -1)
        neighbours = self._space.neighbours
        peaks = np.flatnonzero(
            (support >= support[neighbours].max(axis=1)) & (support >= _RIVAL_PEAK * support.max())
        )
        for start in peaks[np.argsort(-support[peaks], kind="stable")[:_MAX_STARTS]]:
            while True:
                around = np.append(start, neighbours[start])
                self._rank(around)
                best = around[self._log_terms()[around].argmax()]
                if best == start:
                    break
                start = best
