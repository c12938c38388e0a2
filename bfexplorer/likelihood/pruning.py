"""Felsenstein's pruning for DNA on a small tree, and many parameter draws at once: one draw in each lane."""

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined, kernel
from bfexplorer.compiled.lanes import (
    NATIVE,
    WIDTH,
    Lanes,
    expm1,
    like,
    load,
    load_native,
    log,
    maximum,
    store,
)
from bfexplorer.compiled.tables import interpolate
from bfexplorer.compiled.vectors import Vector, aligned_empty, load_vector, plus, store_vector, times
from bfexplorer.likelihood.eigensystem import eigensystem
from bfexplorer.likelihood.subtrees import Indices, distinct_subpatterns
from bfexplorer.models.substitution import LOG_SHAPE_RANGE

# The rows of a parameter array, which has one column for each draw. VARIABLE is 1 - INVARIANT, and SCALE
# multiplies every edge length.
SHAPE, INVARIANT, VARIABLE, EXCHANGEABILITIES, FREQUENCIES, SCALE, EDGES = 0, 1, 2, 3, 9, 13, 14

_VECTOR = 4 * NATIVE  # the numbers in one row of partial likelihoods
_SLOWEST_RATE = 1e-9  # slower categories would only make subnormal numbers, which are slow to multiply


@inlined
def _row(table: NDArray, row: int) -> Vector:
    return load_vector(table, row * _VECTOR, NATIVE, 4)


@inlined
def _set_row(table: NDArray, row: int, vector: Vector) -> None:
    store_vector(table, row * _VECTOR, NATIVE, vector)


@inlined
def _fill_transitions(table: NDArray, edge: int, length: Lanes, values: tuple, terms: NDArray) -> None:
    """Write the four columns of P(length) as the edge's rows."""
    first, second, third = expm1(values[0] * length), expm1(values[1] * length), expm1(values[2] * length)
    for base in range(4):
        column = plus(times(_row(terms, 3 * base), first), times(_row(terms, 3 * base + 1), second))
        _set_row(table, 4 * edge + base, plus(column, times(_row(terms, 3 * base + 2), third)))
        diagonal = (4 * edge + base) * _VECTOR + base * NATIVE
        store(table, diagonal, load_native(table, diagonal) + 1.0)


@inlined
def _sum_of_allowed(array: NDArray, start: int, step: int, state: int) -> Lanes:
    total = like(load_native(array, 0), 0.0)
    for base in range(4):
        if state >> base & 1:
            total += load_native(array, start + base * step)
    return total


@inlined
def _prune(table: NDArray, joins: Indices, sources: Indices, starts: Indices, root_weights: Vector) -> None:
    """From the transition matrices, fill in every other row."""
    for row in range(starts[0], starts[1]):
        columns, state = 4 * sources[row, 0] * _VECTOR, sources[row, 1]
        for entry in range(0, _VECTOR, NATIVE):
            store(table, row * _VECTOR + entry, _sum_of_allowed(table, columns + entry, _VECTOR, state))
    for join in range(len(joins)):
        edge = 4 * joins[join, 2]
        a, c, g, t = _row(table, edge), _row(table, edge + 1), _row(table, edge + 2), _row(table, edge + 3)
        for row in range(starts[join + 1], starts[join + 2]):
            at = np.uint64(row)  # an unsigned index spares the check for a negative one
            below = times(_row(table, sources[at, 0]), _row(table, sources[at, 1]))
            if join < len(joins) - 1:
                above = plus(plus(times(a, below[0]), times(c, below[1])), times(g, below[2]))
                _set_row(table, row, plus(above, times(t, below[3])))
            else:
                _set_row(table, row, times(below, root_weights))


@kernel
def log_likelihoods(
    parameters: NDArray,
    edge_rows: Indices,
    joins: Indices,
    patterns: NDArray[np.uint8],
    counts: NDArray[np.float64],
    rate_table: NDArray[np.float64],
    by_pattern: NDArray,
) -> NDArray[np.float64]:
    """The log likelihood of each column of `parameters`, computed in that array's precision.

    Args:
        parameters: A multiple of WIDTH columns.
        edge_rows: The row that holds each edge's length, or -1 for an edge of length zero.
        joins: From `join_order`.
        patterns, counts: The distinct columns of the alignment, and how often each occurs.
        rate_table: From `gamma_rate_table`.
        by_pattern: Unless it is empty, receives each pattern's log likelihood, patterns by draws.
    """
    draws, categories = parameters.shape[1], rate_table.shape[1]
    sources, starts, row_of = distinct_subpatterns(joins, patterns)
    near, far = joins[len(joins) - 1, 2], len(edge_rows)
    constant_states = np.empty(len(counts), np.uint8)
    for pattern in range(len(counts)):
        constant_states[pattern] = 15
        for taxon in range(len(patterns)):
            constant_states[pattern] &= patterns[taxon, pattern]

    # The table holds one category at a time, which keeps it in the fastest cache.
    table = aligned_empty(starts[len(starts) - 1] * _VECTOR, parameters)
    sites = aligned_empty(len(counts) * NATIVE, parameters)
    block, terms = (
        aligned_empty(len(parameters) * NATIVE, parameters),
        aligned_empty(12 * _VECTOR, parameters),
    )
    rates = aligned_empty(categories * NATIVE, parameters)
    totals = np.empty(draws + NATIVE, np.float64)

    # Nothing is rescaled: no pattern of 8 taxa, or of 64 in double precision, is this rare where it matters.
    least_likelihood = 1e-37 if parameters.itemsize == 4 else 1e-300

    for draw in range(0, draws, NATIVE):
        for row in range(len(parameters)):
            for at in range(0, NATIVE, WIDTH):  # a last block that is short repeats its draws
                store(block, row * NATIVE + at, load(parameters, row * draws + min(draw + at, draws - WIDTH)))
        frequencies = load_vector(block, FREQUENCIES * NATIVE, NATIVE, 4)
        values, vectors = eigensystem(load_vector(block, EXCHANGEABILITIES * NATIVE, NATIVE, 6), frequencies)
        for base in range(4):
            for k in range(3):
                _set_row(terms, 3 * base + k, times(vectors[k], vectors[k][base] * frequencies[base]))

        invariant, variable = load_native(block, INVARIANT * NATIVE), load_native(block, VARIABLE * NATIVE)
        scale, root_weights = (
            load_native(block, SCALE * NATIVE) / variable,
            times(frequencies, variable / categories),
        )
        interpolate(rate_table, LOG_SHAPE_RANGE, log(load_native(block, SHAPE * NATIVE)), rates)
        for category in range(categories):
            rate = maximum(load_native(rates, category * NATIVE), _SLOWEST_RATE)
            for edge in range(len(edge_rows)):
                length = like(rate, 0.0)
                if edge_rows[edge] >= 0:
                    length = scale * load_native(block, edge_rows[edge] * NATIVE)
                _fill_transitions(table, edge, length * rate, values, terms)
            _prune(table, joins, sources, starts, root_weights)
            for pattern in range(len(counts)):
                one, other = _row(table, row_of[near, pattern]), _row(table, row_of[far, pattern])
                site = one[0] * other[0] + one[1] * other[1] + one[2] * other[2] + one[3] * other[3]
                store(
                    sites, pattern * NATIVE, site + load_native(sites, pattern * NATIVE) if category else site
                )

        total = like(load_native(totals, 0), 0.0)
        for pattern in range(len(counts)):
            site = load_native(sites, pattern * NATIVE)
            if constant_states[pattern]:
                site += invariant * _sum_of_allowed(
                    block, FREQUENCIES * NATIVE, NATIVE, constant_states[pattern]
                )
            site = log(maximum(site, least_likelihood))
            total += like(total, site) * counts[pattern]
            store(sites, pattern * NATIVE, site)
        for pattern in range(len(by_pattern)):
            for at in range(0, min(NATIVE, draws - draw), WIDTH):
                store(by_pattern, pattern * draws + draw + at, load(sites, pattern * NATIVE + at))
        store(totals, draw, total)
    return totals[:draws]
