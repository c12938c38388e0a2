"""One row of the table Z[gene, topology], filled in only where some question needs it."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.lanes import WIDTH
from bfexplorer.inference.importance.density import IMPOSSIBLE, log_posterior
from bfexplorer.inference.importance.integral import NO_WINDOW, Difficulty, Integral
from bfexplorer.inference.importance.modes import find_mode
from bfexplorer.inference.importance.target import Patterns, Target, seen_part
from bfexplorer.progress import checkpoint
from bfexplorer.trees.splits import edge_clades
from bfexplorer.trees.topologies import tree_space

_RANKING_TOLERANCE = 0.15


@lru_cache(maxsize=256)
def _cells(taxon_count: int, present: int) -> NDArray[np.intp]:
    """For each topology, the first that looks the same to the taxa with data."""
    space = tree_space(taxon_count)
    if present.bit_count() == taxon_count:
        return np.arange(len(space))
    terminal = np.tile(edge_clades((), taxon_count), (len(space), 1))
    paths = np.sort(seen_part(np.hstack([terminal, space.clades]), present))
    _, first, kind = np.unique(paths, axis=0, return_index=True, return_inverse=True)
    return first[kind.ravel()]


def site_counts(genes: Sequence[Patterns]) -> NDArray[np.float64]:
    """For each topology, the sites whose states one of its internal edges cleanly separates."""
    patterns = np.hstack([gene.states for gene in genes])
    bases = np.where(np.bitwise_count(patterns) == 1, patterns, 0)
    seen, taxa = np.zeros((2, 1, patterns.shape[1]), np.uint8)
    for states in bases:  # doubling gives a row for every subset of the taxa
        seen, taxa = np.vstack([seen, seen | states]), np.vstack([taxa, taxa + (states > 0)])
    separated = (seen & seen[::-1] == 0) & (np.minimum(taxa, taxa[::-1]) > 1)
    counts = np.concatenate([gene.counts for gene in genes])
    return np.einsum("cp,p->c", separated, counts)[tree_space(len(bases)).clades].sum(axis=1)


class TableRow:
    """A target's marginal likelihood on each topology: unknown, ranked by Laplace's method, or sampled.

    Topologies that differ only in where missing taxa go can share a cell, named after the first of them.
    """

    def __init__(self, target: Target, seed: int) -> None:
        self.target, self._seed = target, seed
        self.space = tree_space(target.taxon_count)
        self.cell_of = _cells(target.taxon_count, target.present)
        self._log_ml = np.full(len(self.space), -np.inf)
        self._variance = np.zeros(len(self.space), np.float32)
        self._modes: dict[int, NDArray] = {}
        self._integrals: dict[int, Integral] = {}
        self._lead = -1  # the best cell so far, from whose mode other fits start
        self.difficulty = Difficulty(False, False, 0.0, 0.0)

    @property
    def log_ml(self) -> NDArray[np.float64]:
        """By topology; minus infinity where unknown."""
        return self._log_ml[self.cell_of]

    @property
    def variance(self) -> NDArray[np.float32]:
        """By cell; zero where not sampled."""
        return self._variance

    @property
    def heavy_tailed(self) -> bool:
        """Whether Laplace values may be off by several log units, rather than by a fraction of one."""
        return self.difficulty.heavy_tailed

    @cached_property
    def support(self) -> NDArray[np.float64]:
        return site_counts(self.target.genes)

    def rank(self, topologies: NDArray[np.intp] | list[int]) -> None:
        """Give these topologies at least a Laplace value."""
        if self._lead < 0:
            self._survey(int(self.cell_of[self.support.argmax()]))
        for cell in self.cell_of[topologies].tolist():
            if self._log_ml[cell] == -np.inf:
                self._log_ml[cell] = self._fit(cell) + self.difficulty.laplace_gap
                if self._log_ml[cell] > self._log_ml[self._lead]:
                    self._lead = cell

    def allows(self, cell: int, point: NDArray) -> bool:
        """Whether the point has this row's coordinates, and lies where the prior does."""
        topology = self.space.topologies[cell]
        if point.shape != self.target.first_guess(topology).shape:
            return False
        points = np.repeat(point.T, WIDTH, axis=1)
        return log_posterior(self.target.density(topology), 0, 0.0, points, points[:0])[0][0] > IMPOSSIBLE

    def resume(
        self,
        cells: list[int],
        log_ml: list[float],
        variance: list[float],
        modes: dict[int, NDArray],
        difficulty: Difficulty,
    ) -> None:
        """Take over earlier work. A cell that must become more precise is then sampled afresh."""
        self._log_ml[cells], self._variance[cells] = log_ml, variance
        self._modes, self._lead, self.difficulty = modes, next(iter(modes)), difficulty

    def refine(self, precisions: NDArray[np.float64]) -> None:
        """Sample each cell to the precision given for it, or not at all where that is zero."""
        cells = np.flatnonzero(precisions)
        # What rough proposals miss does not average out, so many equal cells each need the care of their sum.
        peers = precisions.sum() ** 2 / (precisions @ precisions) if len(cells) else 1
        for cell in cells[np.argsort(-precisions[cells], kind="stable")].tolist():
            if 0 < self._variance[cell] * precisions[cell] <= 1:
                continue
            integral = self.integral(cell)
            care = precisions[cell] * (peers if integral.heavy_tailed else 1)
            if integral.would_borrow(care):
                self._lend_to(cell)
            integral.refine(precisions[cell], care, self.difficulty.relative_variance)
            self._log_ml[cell], self._variance[cell] = integral.log_ml, max(integral.variance, 1e-12)

    def integral(self, cell: int) -> Integral:
        if cell not in self._integrals:
            density = self.target.density(self.space.topologies[cell])
            seed = hash((self._seed, cell))
            self._integrals[cell] = Integral(
                self.target, density, self.mode(cell), seed, guide=self.difficulty
            )
        return self._integrals[cell]

    def by_cell(self, by_topology: NDArray) -> NDArray:
        if self.target.present.bit_count() == self.target.taxon_count:
            return by_topology
        return np.bincount(self.cell_of, by_topology, len(self.cell_of))

    def mode(self, topology: int) -> NDArray:
        cell = int(self.cell_of[topology])
        if cell not in self._modes:
            self._fit(cell)
        return self._modes[cell]

    def _fit(self, cell: int) -> float:
        """Find the cell's mode, and return its Laplace value."""
        checkpoint()
        target, trees = self.target, self.space.topologies
        if self._lead < 0:
            start = target.first_guess(trees[cell])
        else:
            start = target.moved(self._modes[self._lead], trees[self._lead], trees[cell])
        self._modes[cell], _, log_laplace = find_mode(
            target.density(trees[cell]), start, NO_WINDOW, np.zeros(len(start)), _RANKING_TOLERANCE
        )
        return log_laplace

    def _lend_to(self, cell: int) -> None:
        best, lender = max(self._integrals.items(), key=lambda item: item[1].adaptations)
        if lender.adaptations:
            trees = self.space.topologies
            self._integrals[cell].borrow(lender, self.target.matching_paths(trees[best], trees[cell]))

    def _survey(self, cell: int) -> None:
        """Learn from one good topology how hard the others will be, and how far off their Laplace values."""
        density = self.target.density(self.space.topologies[cell])
        integral = Integral(self.target, density, self.mode(cell), hash((self._seed, cell)))
        log_ml = self._log_ml[cell] = integral.scout()
        self._lead, self._modes[cell], self._integrals[cell] = cell, integral.mode, integral
        self.difficulty = Difficulty(
            integral.heavy_tailed,
            integral.multimodal,
            max(integral.first_spread, 0.0),
            log_ml - integral.log_laplace,
        )
