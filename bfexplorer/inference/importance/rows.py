"""One row of the table Z[gene, topology], filled in only where some question needs it."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.lanes import WIDTH
from bfexplorer.inference import effort
from bfexplorer.inference.importance.density import IMPOSSIBLE, log_posterior
from bfexplorer.inference.importance.integral import Difficulty, Integral
from bfexplorer.inference.importance.modes import find_mode
from bfexplorer.inference.importance.target import Integrand, Patterns, seen_part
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
    letters = np.hstack([gene.letter_bits for gene in genes])
    seen, taxa = np.zeros((1, letters.shape[1]), letters.dtype), np.zeros((1, letters.shape[1]), np.uint8)
    for states in letters:  # doubling gives a row for every subset of the taxa
        seen, taxa = np.vstack([seen, seen | states]), np.vstack([taxa, taxa + (states > 0)])
    separated = (seen & seen[::-1] == 0) & (np.minimum(taxa, taxa[::-1]) > 1)
    counts = np.concatenate([gene.counts for gene in genes])
    return np.einsum("cp,p->c", separated, counts)[tree_space(len(letters)).clades].sum(axis=1)


class TableRow:
    """A target's marginal likelihood on each topology: unknown, ranked by Laplace's method, or sampled.

    Topologies that differ only in where missing taxa go can share a cell, named after the first of them.
    """

    def __init__(self, target: Integrand, seed: int) -> None:
        self.target, self.seed = target, seed
        self.space = tree_space(target.taxon_count)
        self.cell_of = _cells(target.taxon_count, target.present)
        self._all_present = target.present.bit_count() == target.taxon_count
        self._log_ml = np.full(len(self.space), -np.inf)
        self._variance = np.zeros(len(self.space), np.float32)
        self._modes: dict[int, NDArray] = {}
        self._integrals: dict[int, Integral] = {}
        self._lead = -1  # the best cell so far, from whose mode other fits start
        self.difficulty = Difficulty(False, False, 0.0, 0.0)

    @property
    def log_ml(self) -> NDArray[np.float64]:
        """By topology; minus infinity where unknown."""
        return self._log_ml if self._all_present else self._log_ml[self.cell_of]

    @property
    def variance(self) -> NDArray[np.float32]:
        """By cell; zero where not sampled."""
        return self._variance

    @property
    def heavy_tailed(self) -> bool:
        return self.difficulty.heavy_tailed

    @property
    def roughly_ranked(self) -> bool:
        """Whether Laplace values may be off by log units, rather than by a fraction of one."""
        return self.heavy_tailed or abs(self.difficulty.laplace_gap) > effort.LAPLACE_DOUBT

    @property
    def tail_bias(self) -> float:
        return effort.tail_bias(self.heavy_tailed)

    @cached_property
    def support(self) -> NDArray[np.float64]:
        return site_counts(self.target.genes)

    def rank(self, topologies: NDArray[np.intp] | list[int]) -> None:
        """Give these topologies at least a Laplace value."""
        if self._lead < 0:
            self._assess(int(self.cell_of[self.support.argmax()]))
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
        stakes = effort.stakes(precisions[cells], self.heavy_tailed)
        for cell, precision, stake in zip(
            cells.tolist(), precisions[cells].tolist(), stakes.tolist(), strict=True
        ):
            if 0 < self._variance[cell] * precision <= 1 and (
                cell not in self._integrals or self._integrals[cell].suits(stake)
            ):
                continue
            integral = self.integral(cell)
            integral.refine(precision, stake)
            self._log_ml[cell], self._variance[cell] = integral.log_ml, max(integral.variance, 1e-12)

    def screen(self, cells: NDArray[np.intp]) -> None:
        """Raise these cells' rank if a few draws show more mass. So few are too often low to lower it."""
        for cell in cells.tolist():
            if not self._variance[cell] and cell not in self._integrals:
                found = self.integral(cell).draw(effort.LEAST_DRAWS).log_mean
                self._log_ml[cell] = max(self._log_ml[cell], found)

    def integral(self, cell: int) -> Integral:
        if cell not in self._integrals:
            density = self.target.density(self.space.topologies[cell])
            seed = hash((self.seed, cell))
            self._integrals[cell] = Integral(
                self.target, density, self.mode(cell), seed, guide=self.difficulty
            )
        return self._integrals[cell]

    def by_cell(self, by_topology: NDArray) -> NDArray:
        if self._all_present:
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
        # One gene's poor topology may be HETERO's best, but no other sum uses CONCATENATED's row.
        rival = self._log_ml[self._lead] - self.difficulty.laplace_gap if len(target.genes) > 1 else -np.inf
        self._modes[cell], _, log_laplace = find_mode(
            target.density(trees[cell]), start, np.zeros(len(start)), _RANKING_TOLERANCE, rival=rival
        )
        return log_laplace

    def _assess(self, cell: int) -> None:
        """Learn from one good topology how hard the others will be, and how far off their Laplace values."""
        density = self.target.density(self.space.topologies[cell])
        integral = Integral(self.target, density, self.mode(cell), hash((self.seed, cell)))
        self.difficulty = integral.assess()
        self._lead, self._modes[cell], self._integrals[cell] = cell, integral.landscape.mode, integral
        self._log_ml[cell] = integral.landscape.log_laplace + self.difficulty.laplace_gap
