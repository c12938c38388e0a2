"""The arithmetic of pruning, for any alphabet: `letters` and `columns` are constants where these are called.

A node's message is its partial likelihoods as seen from the far end of its edge. A tip's is a column of its
transition matrix, so it keeps just the matrix.

Each class of each pattern is rescaled by its own power of two at every node. With one scale for all, a rate
category that is hopeless in one half of a large tree would be lost, though it may win in the other.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined
from bfexplorer.compiled.lanes import (
    NATIVE,
    Lanes,
    exponent,
    if_less,
    lane,
    like,
    load_native,
    log,
    maximum,
    power_of_two,
    store,
)
from bfexplorer.compiled.vectors import (
    Vector,
    entry_sum,
    load_scalars,
    load_vector,
    look_up,
    matrix_times,
    store_vector,
    times,
)
from bfexplorer.likelihood.workspace import INVARIANT_SITES, MATRICES, Partials

_FLOOR = 1e-37  # smaller sums would be subnormal numbers, which are slow to multiply


class _Source(NamedTuple):
    """Where to read a node's message."""

    start: int
    first_tip: int  # in `tips`, or -1 for an internal node
    class_step: int


@inlined
def _source(partials: Partials, gene: int, node: int, letters: int, columns: int) -> _Source:
    first, start = partials.first_pattern[gene], partials.starts[gene, node]
    if node < partials.taxa:
        return _Source(start, node * partials.tips.shape[1] + first, letters * columns)
    return _Source(start, np.int64(-1), (letters + 1) * (partials.first_pattern[gene + 1] - first))  # type: ignore[arg-type]


@inlined
def _scale(table: NDArray, source: _Source, index: int, pattern: int, letters: int) -> Lanes:
    """The log2 of the scale of a message, in one class and for the block that begins at `pattern`."""
    if source.first_tip >= 0:
        return like(load_native(table, 0), 0.0)
    return load_native(
        table, source.start + index * source.class_step + pattern * (letters + 1) + letters * NATIVE
    )


@inlined
def _message(
    table: NDArray, tips: NDArray, source: _Source, index: int, pattern: int, letters: int, columns: int
) -> Vector:
    at = source.start + index * source.class_step
    if source.first_tip >= 0:
        return look_up(table, at, columns, letters, load_native(tips, source.first_tip + pattern))
    return load_vector(table, at + pattern * (letters + 1), NATIVE, letters)


@inlined
def send(partials: Partials, gene: int, node: int, letters: int, columns: int) -> None:
    """Multiply the children's messages, and pass that through the node's own edge."""
    table, tips, spectra = partials.table, partials.tips, partials.spectra
    left = _source(partials, gene, partials.children[node, 0], letters, columns)
    right = _source(partials, gene, partials.children[node, 1], letters, columns)
    at, patterns = (
        partials.starts[gene, node],
        partials.first_pattern[gene + 1] - partials.first_pattern[gene],
    )
    for index in range(spectra.component_counts[gene] * spectra.category_counts[gene]):
        matrix = partials.starts[gene, MATRICES] + index * letters * columns
        for pattern in range(0, patterns, NATIVE):
            below = times(
                _message(table, tips, left, index, pattern, letters, columns),
                _message(table, tips, right, index, pattern, letters, columns),
            )
            twos = exponent(entry_sum(below))
            scale = _scale(table, left, index, pattern, letters) + _scale(
                table, right, index, pattern, letters
            )
            store(table, at + letters * NATIVE, scale + twos)
            above = matrix_times(table, matrix, columns, times(below, power_of_two(0.0 - twos)))
            store_vector(table, at, NATIVE, above)
            at += (letters + 1) * NATIVE


@inlined
def meet(partials: Partials, gene: int, centre: int, sender: int, letters: int, columns: int) -> float:
    """The log likelihood, from the three messages that reach one node."""
    table, tips, spectra = partials.table, partials.tips, partials.spectra
    left = _source(partials, gene, partials.children[centre, 0], letters, columns)
    right = _source(partials, gene, partials.children[centre, 1], letters, columns)
    far = _source(partials, gene, sender, letters, columns)
    classes, weights = (
        spectra.component_counts[gene] * spectra.category_counts[gene],
        spectra.root_weights[gene],
    )
    first, scales = partials.first_pattern[gene], partials.starts[gene, MATRICES]  # free to use as scratch
    total = like(load_native(partials.counts, first), 0.0)
    for pattern in range(0, partials.first_pattern[gene + 1] - first, NATIVE):
        twos = like(load_native(table, 0), -1e30)
        for index in range(classes):
            scale = _scale(table, left, index, pattern, letters) + _scale(
                table, right, index, pattern, letters
            )
            scale += _scale(table, far, index, pattern, letters)
            store(table, scales + index * NATIVE, scale)
            twos = maximum(scale, twos)
        site = like(twos, _FLOOR)
        for index in range(classes):
            near = times(
                _message(table, tips, left, index, pattern, letters, columns),
                _message(table, tips, right, index, pattern, letters, columns),
            )
            weighted = times(
                _message(table, tips, far, index, pattern, letters, columns),
                load_scalars(weights, index * letters, letters),
            )
            share = power_of_two(maximum(load_native(table, scales + index * NATIVE) - twos, -120.0))
            site += entry_sum(times(near, weighted)) * share
        if spectra.has_invariant[gene]:
            invariant = load_native(table, partials.starts[gene, INVARIANT_SITES] + pattern)
            site = if_less(0.0, invariant, invariant + site * power_of_two(maximum(twos, -100.0)), site)
            twos = if_less(0.0, invariant, 0.0, twos)
        log_site = like(total, twos) * math.log(2) + log(site)
        store(partials.by_pattern, pattern, log_site)
        total += log_site * load_native(partials.counts, first + pattern)
    result = 0.0
    for index in range(NATIVE):
        result += lane(total, index)
    return result
