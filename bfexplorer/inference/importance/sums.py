"""Sums over topologies of products of rows: each model's marginal likelihood is made of these.

A gene alone, and CONCATENATED, sum one row; HETERO sums the product of all the genes' rows. Each sum
searches outward from its own best topologies, since those may be poor ones for every gene in it.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.importance.rows import TableRow
from bfexplorer.trees.distribution import TreeDistribution

# Rare large weights that go undrawn leave an estimate low by about this many of its standard errors. For
# one gene that is nothing, but over many it adds up in full, so it is counted in the error.
TAIL_BIAS = 0.15
LOOSEST_PRECISION = 25.0  # with less, a gene's error and its topology posterior could not be trusted
LARGEST_SLACK = 0.01  # the most that a sum leaves unsampled
MAX_ROUNDS = 6  # the cap on effort; each round after the first asks up to twice the precision of the last
RANK_ALL_UP_TO = 15  # topologies
_MAX_STARTS = 4
_RUGGED_DOUBT = 1.5  # the standard deviation of a heavy_tailed row's Laplace values, in log units


def normalised(log_values: NDArray) -> NDArray[np.float64]:
    """Shares that sum to one along the last axis."""
    shares = np.exp(log_values - log_values.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)


def significant(shares: NDArray, truncation: float | NDArray) -> NDArray[np.bool_]:
    """Along the last axis, all but the smallest shares, which together come to less than `truncation`."""
    rising = np.sort(shares)
    dropped = (np.cumsum(rising, axis=-1) < truncation).sum(axis=-1, keepdims=True)
    return shares >= np.take_along_axis(rising, dropped, axis=-1)


def narrowed(truncation: float | NDArray, rugged_rows: int | NDArray) -> NDArray:
    """Leave less out where the ranking is less sure."""
    return truncation * np.exp(-_RUGGED_DOUBT * np.sqrt(rugged_rows))


class TopologySum:
    """The mean, over all topologies, of the product of some rows."""

    def __init__(self, rows: Sequence[TableRow]) -> None:
        self.rows, self._space = rows, rows[0].space
        self._started = False

    def explore(self, truncation: float) -> None:
        """Rank topologies until those whose neighbours are unknown hold less than `truncation` of the sum."""
        if not self._started:
            self._start()
        while True:
            log_terms = self._log_terms()
            around = np.unique(self._space.neighbours[self._significant(normalised(log_terms), truncation)])
            unknown = around[np.isneginf(log_terms[around])]
            if not len(unknown):
                return
            self._rank(unknown)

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
        return float(log_terms.max() + math.log(np.exp(log_terms - log_terms.max()).mean()))

    def posterior(self) -> TreeDistribution:
        shares = self.shares()
        kept = np.flatnonzero(shares > 1e-12)
        topologies = map(self._space.topologies.__getitem__, kept.tolist())
        return TreeDistribution(
            self._space.taxon_count, dict(zip(topologies, shares[kept].tolist(), strict=True))
        )

    def _significant(self, shares: NDArray, truncation: float) -> NDArray[np.bool_]:
        return significant(shares, narrowed(truncation, sum(row.heavy_tailed for row in self.rows)))

    def _log_terms(self) -> NDArray[np.float64]:
        return sum((row.log_ml for row in self.rows[1:]), self.rows[0].log_ml)

    def _rank(self, topologies: NDArray[np.intp] | list[int]) -> None:
        for row in self.rows:
            row.rank(topologies)

    def _start(self) -> None:
        """Climb from each peak of a parsimony-like score, since peaks may be several interchanges apart."""
        self._started = True
        if len(self._space) <= RANK_ALL_UP_TO:
            self._rank(np.arange(len(self._space)))
            return
        support, neighbours = sum(row.support for row in self.rows), self._space.neighbours
        assert isinstance(support, np.ndarray)
        peaks = np.flatnonzero(
            (support >= support[neighbours].max(axis=1)) & (support >= 0.6 * support.max())
        )
        for start in peaks[np.argsort(-support[peaks], kind="stable")[:_MAX_STARTS]]:
            while True:
                around = np.append(start, neighbours[start])
                self._rank(around)
                best = around[self._log_terms()[around].argmax()]
                if best == start:
                    break
                start = best
