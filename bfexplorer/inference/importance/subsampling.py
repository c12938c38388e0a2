"""A sum over more topologies of like weight than can each be integrated.

Topologies are picked independently, with probabilities that follow their Laplace values (Poisson sampling).
The rest are scaled by the ratio of integral to Laplace value among those picked: the ratio estimator of
survey sampling, whose variance comes from the scatter about that ratio.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference import effort
from bfexplorer.inference.importance.rows import TableRow
from bfexplorer.inference.importance.sums import TopologySum, normalised


class SubsampledSum(TopologySum):
    """For a row that no other sum uses. While few topologies matter, it samples them all."""

    def __init__(self, row: TableRow) -> None:
        super().__init__([row])
        self._row = row
        self._laplace = np.full(len(row.space), -np.inf)  # of a cell's topologies together, at the first
        self._inclusion = np.zeros(len(row.space))  # by cell; all zero while nothing is left to chance
        self._size = effort.FIRST_SUBSAMPLE
        # A cell keeps its random number, so a larger subsample holds the smaller.
        self._uniforms = np.random.default_rng(abs(row.seed)).random(len(row.space))

    def plan(self, goal: float) -> None:
        shares = normalised(self._laplace)
        if self._inclusion.any():
            error = math.hypot(self.subsampling_variance() ** 0.5, self.unsampled_share())
            self._size = effort.subsample_size(self._size, error, goal)
        elif self._significant(shares, effort.truncation(goal, 1)).sum() > 2 * self._size:
            self._inclusion[self._row.variance > 0] = 1.0
        else:
            return
        self._inclusion = np.maximum(self._inclusion, inclusion_probabilities(shares, self._size))

    def demands(self, truncation: float) -> NDArray[np.float64]:
        if not self._inclusion.any():
            return super().demands(truncation)
        picked = self._uniforms < self._inclusion
        shares = self._row.by_cell(self.shares())
        return np.divide(shares, self._inclusion, out=np.zeros(len(shares)), where=picked)

    def unsampled_share(self) -> float:
        return 0.0 if len(self._random_cells()) else super().unsampled_share()

    def subsampling_variance(self) -> float:
        if not len(cells := self._random_cells()):
            return 0.0
        expected = self._log_ratio(cells) + self._laplace[cells] - self._log_cells(cells)
        scatter = effort.variance_factor(self._row.heavy_tailed) * np.expm1(expected) ** 2
        # Cells that all missed their tails agree too well, so none counts as closer than its own error.
        squares = np.maximum(scatter * len(cells) / (len(cells) - 1), self._row.variance[cells])
        weights = self._row.by_cell(self.shares())[cells] / self._inclusion[cells]
        return float((1 - self._inclusion[cells]) * weights**2 @ squares)

    def _random_cells(self) -> NDArray[np.intp]:
        """The sampled cells that were picked by chance; none, if too few to speak for the rest."""
        cells = np.flatnonzero((self._row.variance > 0) & (self._inclusion > 0) & (self._inclusion < 1))
        return cells if len(cells) >= effort.LEAST_SUBSAMPLE else cells[:0]

    def _log_cells(self, cells: NDArray[np.intp]) -> NDArray[np.float64]:
        return self._row.log_ml[cells] + np.log(np.bincount(self._row.cell_of)[cells])

    def _log_ratio(self, cells: NDArray[np.intp]) -> float:
        stands_for = np.log(1 / self._inclusion[cells] - 1)
        found, ranked = (
            np.logaddexp.reduce(stands_for + each) for each in (self._log_cells(cells), self._laplace[cells])
        )
        return float(found - ranked)

    def _log_terms(self) -> NDArray[np.float64]:
        if not len(cells := self._random_cells()):
            return self._row.log_ml
        return self._row.log_ml + self._log_ratio(cells) * (self._row.variance[self._row.cell_of] == 0)

    def _rank(self, topologies: NDArray[np.intp]) -> None:
        super()._rank(topologies)
        cells = np.unique(self._row.cell_of[np.isfinite(self._row.log_ml)])
        new = cells[np.isneginf(self._laplace[cells])]
        self._laplace[new] = self._log_cells(new)


def inclusion_probabilities(shares: NDArray[np.float64], size: int) -> NDArray[np.float64]:
    """In proportion to the shares but at most one, and summing to `size` if that many shares are not zero."""
    falling = np.sort(shares[shares > 0])[::-1]
    if len(falling) <= size:
        return (shares > 0).astype(float)
    # With the k largest taken for certain, the rest share what is left of the size.
    thresholds = np.cumsum(falling[::-1])[::-1][:size] / (size - np.arange(size))
    return np.minimum(shares / thresholds.min(), 1.0)
