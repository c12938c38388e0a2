"""Thousands of topology tests at once, from the one table Z[gene, topology].

A test asks whether two sets of genes share a topology. It needs three sums, over each set and over both;
here the sets are rows of sparse matrices, so that all the sums are matrix products. The integrals, which
are the real cost, grow with the number of genes and not with the number of tests.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bfexplorer.inference import effort
from bfexplorer.inference.estimates import GeneSets, Precision, TopologyTests
from bfexplorer.inference.importance.rows import TableRow
from bfexplorer.inference.importance.sums import normalised, significant
from bfexplorer.progress import checkpoint
from bfexplorer.threads import run_each

_CHUNK_ENTRIES = 500_000  # tests times topologies in memory at once
_FEW_GENES = 8  # in a set; with more, a dense product is faster
_UNKNOWN = -1e9  # so far below any known value that a sum holding it has no share

Sets: TypeAlias = sparse.csr_array  # tests by genes


class _Table:
    """The rows as they stand, cut to the topologies known in any, with each row's best at zero."""

    def __init__(self, rows: Sequence[TableRow]) -> None:
        self.rows = rows
        self.columns = np.flatnonzero(np.logical_or.reduce([np.isfinite(row.log_ml) for row in rows]))
        log_ml = np.array([row.log_ml[self.columns] for row in rows])
        self.log_ml = np.maximum(log_ml - log_ml.max(axis=1, keepdims=True), _UNKNOWN)
        self.variance = np.array([row.variance[row.cell_of[self.columns]] for row in rows], float)

    def chunks(self, tests: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
        size = max(_CHUNK_ENTRIES // len(self.columns), 1)
        for start in range(0, len(tests), size):
            checkpoint()
            yield tests[start : start + size]

    def sum_over(self, sets: Sets) -> tuple[NDArray, NDArray]:
        """The log of each set's sum over topologies, and each topology's share of it."""
        log_terms = (sets.toarray() if sets.nnz > _FEW_GENES * sets.shape[0] else sets) @ self.log_ml
        shares = normalised(log_terms)
        return log_terms.max(axis=1) - np.log(shares.max(axis=1)), shares

    def variance_of(self, sides: Sequence[Sets], gradients: Sequence[NDArray]) -> NDArray:
        """That of something with these gradients in each cell of each side's genes. Sides may share a row."""
        total = sum(
            (1 + (a != b)) * self._covariance(sides[a].multiply(sides[b]), gradients[a], gradients[b])
            for a, b in combinations_with_replacement(range(len(sides)), 2)
        )
        return np.maximum(total, 0)

    def _covariance(self, sets: Sets, gradients: NDArray, other_slopes: NDArray) -> NDArray:
        total = np.zeros(len(gradients))
        present = np.array([row.target.present for row in self.rows])
        for taxa in np.unique(present[sets.indices]):  # genes that lack the same taxa have the same cells
            alike = np.flatnonzero(present == taxa)
            cells = self.rows[alike[0]].cell_of[self.columns]
            _, first, cell = np.unique(cells, return_index=True, return_inverse=True)
            one, other = (
                each if len(first) == len(cells) else each @ _one_hot(cell, len(first))
                for each in (gradients, other_slopes)
            )
            total += (one * other * (sets[:, alike] @ self.variance[alike][:, first])).sum(axis=1)
        return total


def topology_tests(
    rows: Sequence[TableRow], first_sets: GeneSets, second_sets: GeneSets, precision: Precision, threads: int
) -> TopologyTests:
    """Each gene's row must already have been summed by itself. Genes with the same data share theirs."""
    count, space = len(first_sets), rows[0].space
    tests = TopologyTests.zeros(count)
    if not count:
        return tests
    places = {row: place for place, row in enumerate(dict.fromkeys(rows))}
    row_of = _one_hot(np.array([places[row] for row in rows]), len(places))
    first, second = (_as_matrix(sets, len(rows)) @ row_of for sets in (first_sets, second_sets))
    rows = list(places)
    truncation = effort.truncation(precision.se, 3)
    for sets in (first, second, first + second):
        _explore(rows, sets[sets.sum(axis=1) > 1], truncation, threads)

    for attempt in range(effort.MAX_ROUNDS + 1):
        checkpoint(1 - 0.6 * 0.5**attempt, "Integrating")
        table = _Table(rows)
        demands = np.zeros_like(table.log_ml)
        for chunk in table.chunks(np.arange(count)):
            sides, both = (first[chunk], second[chunk]), first[chunk] + second[chunk]
            log_joint, joint = table.sum_over(both)
            log_sums, shares = zip(*map(table.sum_over, sides), strict=True)
            gradients = [joint - own for own in shares]
            unsampled: Any = sum(
                (own * (sets @ (table.variance == 0) > 0)).sum(axis=1)
                for sets, own in zip((both, *sides), (joint, *shares), strict=True)
            )
            log_bf = tests.log_bf[chunk] = log_joint - sum(log_sums) + math.log(len(space))
            sizes = [sets.power(2).sum(axis=1) for sets in sides]
            biases = np.sqrt(both.power(2) @ np.square([row.tail_bias for row in rows]))
            se = tests.se[chunk] = _error(table.variance_of(sides, gradients), biases, unsampled)
            tests.joint_se[chunk] = _error(table.variance_of([both], [joint]), biases, unsampled)

            allowed = np.maximum(precision.se, precision.relative * np.abs(log_bf))
            missed = np.flatnonzero((se > allowed) | ~effort.trustworthy(unsampled / 3) | (attempt == 0))
            # Neyman's allocation: each cell's precision follows its gradient, times the sum of all gradients.
            summed: Any = sum(n * np.abs(each).sum(axis=1) for n, each in zip(sizes, gradients, strict=True))
            per_gradient = effort.row_precision(
                effort.aim(allowed, attempt), summed, biases * np.sqrt(summed)
            )
            for sets, own, gradient in zip(sides, shares, gradients, strict=True):
                wanted = np.maximum(
                    per_gradient[missed, None] * np.abs(gradient[missed]),
                    effort.LEAST_PRECISION * joint[missed],
                )
                wanted *= significant(joint[missed], truncation) | significant(own[missed], truncation)
                _raise_demands(demands, sets[missed], wanted)
        if attempt == effort.MAX_ROUNDS or not demands.any():
            break
        _sample(table, demands * (table.log_ml > _UNKNOWN), threads)
    return tests


def _error(variance: NDArray, biases: NDArray, unsampled: NDArray) -> NDArray:
    """`biases` is the norm of the rows' tail biases, which gives a bound by Cauchy and Schwarz."""
    return effort.standard_error(variance, biases * np.sqrt(variance), unsampled)


def _explore(rows: Sequence[TableRow], sets: Sets, truncation: float, threads: int) -> None:
    """Rank topologies for each set's genes, outward from the best, as `TopologySum.explore` does for one."""
    space = rows[0].space
    if not sets.shape[0] or all(np.isfinite(row.log_ml).all() for row in rows):
        return
    neighbours = sum(_one_hot(column, len(space)) for column in space.neighbours.T)

    # Start from the best topology of the genes' summed support; for a pair, from each gene's own best too.
    support = np.array([row.support for row in rows], np.float32)
    step = max(_CHUNK_ENTRIES // len(space), 1)
    best = [(sets[at : at + step] @ support).argmax(axis=1) for at in range(0, sets.shape[0], step)]
    own_best = _one_hot(np.array([row.log_ml.argmax() for row in rows]), len(space))
    pairs = sets[np.diff(sets.indptr) == 2]
    wanted = sets.T @ _one_hot(np.concatenate(best), len(space)) + pairs.T @ (pairs @ own_best)

    open_sets = np.arange(sets.shape[0])
    while len(open_sets):
        checkpoint(0.3, "Searching topologies")
        by_gene = sparse.csr_array(wanted)
        cells = np.split(by_gene.indices, by_gene.indptr[1:-1])
        run_each(lambda job: job[0].rank(np.sort(job[1])), list(zip(rows, cells, strict=True)), threads)
        table = _Table(rows)
        unknown = np.array([np.isneginf(row.log_ml) for row in rows])
        around, wanted, still_open = neighbours[table.columns], sparse.csr_array(unknown.shape), []  # type: ignore[index]
        for chunk in table.chunks(open_sets):
            needed = (
                sparse.csr_array(significant(table.sum_over(sets[chunk])[1], truncation), dtype=float)
                @ around
            )
            missing = (sets[chunk].T @ needed).multiply(unknown)
            wanted = wanted + missing
            still_open.append(chunk[(sets[chunk] @ missing).multiply(needed).sum(axis=1) > 0])
        open_sets = np.concatenate(still_open)


def _raise_demands(demands: NDArray, sets: Sets, wanted: NDArray) -> None:
    """Each cell must serve the most demanding test that its gene is in."""
    by_gene = sets.tocsc()
    for gene in np.flatnonzero(np.diff(by_gene.indptr)):
        tests = by_gene.indices[by_gene.indptr[gene] : by_gene.indptr[gene + 1]]
        np.maximum(demands[gene], wanted[tests].max(axis=0), out=demands[gene])


def _sample(table: _Table, demands: NDArray, threads: int) -> None:
    def refine(gene: int) -> None:
        row = table.rows[gene]
        by_topology = np.zeros(len(row.space))
        by_topology[table.columns] = demands[gene]
        row.refine(row.by_cell(by_topology))

    run_each(refine, np.flatnonzero(demands.any(axis=1)).tolist(), threads)


def _as_matrix(sets: GeneSets, gene_count: int) -> Sets:
    if isinstance(sets, np.ndarray):
        genes, ends = sets.ravel(), np.arange(len(sets) + 1) * sets.shape[1]
    else:
        genes, ends = np.concatenate(sets), np.cumsum([0, *map(len, sets)])
    return sparse.csr_array((np.ones(len(genes)), genes, ends), (len(sets), gene_count))


def _one_hot(columns: NDArray[np.intp], width: int) -> sparse.csr_array:
    return sparse.csr_array(
        (np.ones(len(columns)), columns, np.arange(len(columns) + 1)), (len(columns), width)
    )
