"""Felsenstein's pruning on a small tree, for many parameter draws at once: one draw in each lane."""

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined, kernel
from bfexplorer.compiled.lanes import WIDTH, Lanes, expm1, like, load, log, maximum, store
from bfexplorer.compiled.tables import interpolate
from bfexplorer.likelihood.eigensystem import Vector, eigensystem
from bfexplorer.likelihood.subtrees import Indices, distinct_subpatterns
from bfexplorer.models.substitution import LOG_SHAPE_RANGE

# The rows of a parameter array, which has one column for each draw. VARIABLE is 1 - INVARIANT, and SCALE
# multiplies every edge length.
SHAPE, INVARIANT, VARIABLE, EXCHANGEABILITIES, FREQUENCIES, SCALE, EDGES = 0, 1, 2, 3, 9, 13, 14

_VECTOR = 4 * WIDTH  # the numbers in one category of one row of partial likelihoods
_SLOWEST_RATE = 1e-9  # slower categories would only make subnormal numbers, which are slow to multiply


@inlined
def _load_vector(array: NDArray, start: int, step: int) -> Vector:
    first, second = load(array, start), load(array, start + step)
    return first, second, load(array, start + 2 * step), load(array, start + 3 * step)


@inlined
def _store_vector(array: NDArray, start: int, vector: Vector) -> None:
    store(array, start, vector[0])
    store(array, start + WIDTH, vector[1])
    store(array, start + 2 * WIDTH, vector[2])
    store(array, start + 3 * WIDTH, vector[3])


@inlined
def _times(x: Vector, y: Vector) -> Vector:
    return x[0] * y[0], x[1] * y[1], x[2] * y[2], x[3] * y[3]


@inlined
def _scaled(x: Vector, factor: Lanes) -> Vector:
    return x[0] * factor, x[1] * factor, x[2] * factor, x[3] * factor


@inlined
def _plus(x: Vector, y: Vector) -> Vector:
    return x[0] + y[0], x[1] + y[1], x[2] + y[2], x[3] + y[3]


@inlined
def _fill_transitions(
    table: NDArray, start: int, step: int, length: Lanes, values: tuple, terms: NDArray
) -> None:
    """Write the four columns of P(length), `step` apart."""
    first, second, third = expm1(values[0] * length), expm1(values[1] * length), expm1(values[2] * length)
    for base in range(4):
        at = 3 * base * _VECTOR
        column = _scaled(_load_vector(terms, at, WIDTH), first)
        column = _plus(column, _scaled(_load_vector(terms, at + _VECTOR, WIDTH), second))
        column = _plus(column, _scaled(_load_vector(terms, at + 2 * _VECTOR, WIDTH), third))
        _store_vector(table, start + base * step, column)
        diagonal = start + base * (step + WIDTH)
        store(table, diagonal, load(table, diagonal) + 1.0)


@inlined
def _through_edge(table: NDArray, start: int, step: int, below: Vector) -> Vector:
    above = _scaled(_load_vector(table, start, WIDTH), below[0])
    above = _plus(above, _scaled(_load_vector(table, start + step, WIDTH), below[1]))
    above = _plus(above, _scaled(_load_vector(table, start + 2 * step, WIDTH), below[2]))
    return _plus(above, _scaled(_load_vector(table, start + 3 * step, WIDTH), below[3]))


@inlined
def _sum_of_allowed(array: NDArray, start: int, step: int, state: int) -> Lanes:
    total = like(array, 0.0)
    for base in range(4):
        if state >> base & 1:
            total += load(array, start + base * step)
    return total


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
    step = categories * _VECTOR  # from one row of the table to the next
    sources, starts, row_of = distinct_subpatterns(joins, patterns)
    near, far = joins[len(joins) - 1, 2], len(edge_rows)
    constant_states = np.empty(len(counts), np.uint8)
    for pattern in range(len(counts)):
        constant_states[pattern] = 15
        for taxon in range(len(patterns)):
            constant_states[pattern] &= patterns[taxon, pattern]

    table = np.empty(starts[len(starts) - 1] * step, parameters.dtype)
    terms = np.empty(12 * _VECTOR, parameters.dtype)
    rates = np.empty(categories * WIDTH, parameters.dtype)
    totals = np.empty(draws, np.float64)

    # Nothing is rescaled: no pattern of 8 taxa, or of 64 in double precision, is this rare where it matters.
    least_likelihood = 1e-37 if parameters.itemsize == 4 else 1e-300

    for draw in range(0, draws, WIDTH):
        frequencies = _load_vector(parameters, FREQUENCIES * draws + draw, draws)
        at = EXCHANGEABILITIES * draws + draw
        last_two = load(parameters, at + 4 * draws), load(parameters, at + 5 * draws)
        values, vectors = eigensystem(_load_vector(parameters, at, draws) + last_two, frequencies)
        for base in range(4):
            for k in range(3):
                term = _scaled(vectors[k], vectors[k][base] * frequencies[base])
                _store_vector(terms, (3 * base + k) * _VECTOR, term)

        invariant = load(parameters, INVARIANT * draws + draw)
        variable = load(parameters, VARIABLE * draws + draw)
        scale = load(parameters, SCALE * draws + draw) / variable
        interpolate(rate_table, LOG_SHAPE_RANGE, log(load(parameters, SHAPE * draws + draw)), rates)
        for edge in range(len(edge_rows)):
            length = like(table, 0.0)
            if edge_rows[edge] >= 0:
                length = scale * load(parameters, edge_rows[edge] * draws + draw)
            for category in range(categories):
                rate = maximum(load(rates, category * WIDTH), _SLOWEST_RATE)
                _fill_transitions(
                    table, 4 * edge * step + category * _VECTOR, step, length * rate, values, terms
                )

        for row in range(starts[0], starts[1]):
            columns, state = 4 * sources[row, 0] * step, sources[row, 1]
            for entry in range(0, step, WIDTH):
                store(table, row * step + entry, _sum_of_allowed(table, columns + entry, step, state))

        root_weights = _scaled(frequencies, variable / categories)
        for join in range(len(joins)):
            for entry in range(0, step, _VECTOR):
                for row in range(starts[join + 1], starts[join + 2]):
                    left = _load_vector(table, sources[row, 0] * step + entry, WIDTH)
                    below = _times(left, _load_vector(table, sources[row, 1] * step + entry, WIDTH))
                    if join < len(joins) - 1:
                        above = _through_edge(table, 4 * joins[join, 2] * step + entry, step, below)
                    else:
                        above = _times(below, root_weights)
                    _store_vector(table, row * step + entry, above)

        total = like(totals, 0.0)
        for pattern in range(len(counts)):
            one, other = row_of[near, pattern] * step, row_of[far, pattern] * step
            sums = _times(_load_vector(table, one, WIDTH), _load_vector(table, other, WIDTH))
            for entry in range(_VECTOR, step, _VECTOR):
                one_side = _load_vector(table, one + entry, WIDTH)
                sums = _plus(sums, _times(one_side, _load_vector(table, other + entry, WIDTH)))
            site = (sums[0] + sums[1]) + (sums[2] + sums[3])
            if constant_states[pattern]:
                at = FREQUENCIES * draws + draw
                site += invariant * _sum_of_allowed(parameters, at, draws, constant_states[pattern])
            site = log(maximum(site, least_likelihood))
            total += like(totals, site) * counts[pattern]
            if len(by_pattern):
                store(by_pattern, pattern * draws + draw, site)
        store(totals, draw, total)
    return totals
