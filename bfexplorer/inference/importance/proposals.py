"""Proposals: mixtures whose components have independent Student t coordinates after whitening.

A multivariate t stretches every coordinate at once, which wastes draws in twenty dimensions. Here a draw
can go far out along one edge and stay typical in the rest. The whitening matrices are lower triangular,
so drawing later coordinates given earlier ones is the same computation.

Each t has density (1 + z ** 2 / (degrees - 1)) ** (-(degrees + 1) / 2): a little narrower than the standard
one, so that its centre matches a unit normal's.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined, kernel
from bfexplorer.compiled.lanes import (
    WIDE,
    Lanes,
    cos,
    exp,
    expm1,
    if_less,
    lane,
    like,
    load_wide,
    log,
    maximum,
    sqrt,
    store,
)

_LIGHT_DEGREES = 24.0


class StudentMixture(NamedTuple):
    """The coordinates marked `heavy` have `degrees` of freedom; the rest are nearly normal."""

    weights: NDArray[np.float64]
    means: NDArray
    whiteners: NDArray
    heavy: NDArray[np.bool_]
    degrees: float


@inlined
def _fill_uniform(values: NDArray, state: np.uint64) -> np.uint64:
    """Fill with numbers in (0, 1) by SplitMix64 (Steele et al. 2014), and return its next state."""
    for index in range(0, len(values), 2):
        state += np.uint64(0x9E3779B97F4A7C15)
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        values[index] = np.int32(bits >> np.uint64(40) | np.uint64(1)) * 2.0**-24
        values[index + 1] = np.int32(bits & np.uint64(0xFFFFFF) | np.uint64(1)) * 2.0**-24
    return state


@inlined
def _log_t_constant(degrees: float) -> float:
    return math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2) - 0.5 * math.log((degrees - 1) * math.pi)


@inlined
def _log_constants(mixture: StudentMixture, start: int, end: int, constants: NDArray) -> None:
    """Add each component's log normalising constant for a range of coordinates."""
    light, heavy, common = _log_t_constant(_LIGHT_DEGREES), _log_t_constant(mixture.degrees), 0.0
    for i in range(start, end):
        common += heavy if mixture.heavy[i] else light
    for k in range(len(constants)):
        determinant = 1.0
        for i in range(start, end):
            determinant *= mixture.whiteners[k, i, i]
        constants[k] += common + math.log(determinant)


@inlined
def _filled(array: NDArray, value: float) -> Lanes:
    return like(load_wide(array, 0), value)


@inlined
def _total(lanes: Lanes) -> float:
    total = 0.0
    for index in range(WIDE):
        total += lane(lanes, index)
    return total


@inlined
def _row_product(whiteners: NDArray, k: int, i: int, end: int, offsets: NDArray) -> Lanes:
    total = _filled(offsets, 0.0)
    for j in range(end):
        total += whiteners[k, i, j] * load_wide(offsets, j * WIDE)
    return total


@inlined
def _log_kernel(
    mixture: StudentMixture, k: int, points: NDArray, draw: int, end: int, offsets: NDArray
) -> Lanes:
    """Component k's log density over the first `end` coordinates, but for its constant."""
    heavy, light = _filled(points, 1.0), _filled(points, 1.0)
    for i in range(end):
        store(offsets, i * WIDE, load_wide(points, i * points.shape[1] + draw) - mixture.means[k, i])
        z = _row_product(mixture.whiteners, k, i, i + 1, offsets)
        if mixture.heavy[i]:
            heavy *= 1.0 + z * z * (1 / (mixture.degrees - 1))
        else:
            light *= 1.0 + z * z * (1 / (_LIGHT_DEGREES - 1))
    return -0.5 * (mixture.degrees + 1) * log(heavy) - 0.5 * (_LIGHT_DEGREES + 1) * log(light)


@inlined
def _share_out(
    mixture: StudentMixture,
    constants: NDArray,
    points: NDArray,
    draw: int,
    end: int,
    offsets: NDArray,
    shares: NDArray,
) -> Lanes:
    """The log density of the first `end` coordinates; `shares` receives each component's part of it."""
    highest = _filled(points, -1e30)
    for k in range(len(constants)):
        value = _log_kernel(mixture, k, points, draw, end, offsets) + constants[k]
        store(shares, k * WIDE, value)
        highest = maximum(value, highest)
    total = _filled(points, 0.0)
    for at in range(0, len(shares), WIDE):
        store(shares, at, exp(maximum(load_wide(shares, at) - highest, -40.0)))
        total += load_wide(shares, at)
    for at in range(0, len(shares), WIDE):
        store(shares, at, load_wide(shares, at) / total)
    return highest + log(total)


@kernel
def whitened_moments(mixture: StudentMixture, points: NDArray, weights: NDArray) -> NDArray[np.float64]:
    """For each component, with its own row of weights: the sum of weight * z z'.

    z is a draw in the component's whitened coordinates, followed by a one.
    """
    size, draws = points.shape
    moments = np.zeros((len(weights), size + 1, size + 1), np.float64)
    offsets, white = np.empty(size * WIDE, points.dtype), np.empty((size + 1) * WIDE, points.dtype)
    store(white, size * WIDE, _filled(points, 1.0))
    for k in range(len(weights)):
        sums = np.zeros((size + 1, size + 1, WIDE), points.dtype)
        for draw in range(0, draws, WIDE):
            weight = load_wide(weights, k * draws + draw)
            if _total(weight) < 1e-7:
                continue
            for i in range(size + 1):
                if i < size:
                    store(offsets, i * WIDE, load_wide(points, i * draws + draw) - mixture.means[k, i])
                    store(white, i * WIDE, _row_product(mixture.whiteners, k, i, i + 1, offsets))
                weighted = weight * load_wide(white, i * WIDE)
                for j in range(i + 1):
                    at = (i * (size + 1) + j) * WIDE
                    store(sums, at, load_wide(sums, at) + weighted * load_wide(white, j * WIDE))
        for i in range(size + 1):
            for j in range(i + 1):
                moments[k, i, j] = moments[k, j, i] = _total(load_wide(sums, (i * (size + 1) + j) * WIDE))
    return moments


@kernel
def propose(
    mixture: StudentMixture, points: NDArray, given: int, seed: int, draw_new: bool
) -> tuple[NDArray, NDArray]:
    """Draw the rows of `points` after the first `given`, in place; or without `draw_new`, only look at them.

    Returns the log density of those rows given the first ones, and each component's responsibility for
    each draw.
    """
    size, draws = points.shape
    components = len(mixture.weights)
    given_constants, constants = np.empty(components, np.float64), np.empty(components, np.float64)
    for k in range(components):
        given_constants[k] = constants[k] = math.log(mixture.weights[k])
    _log_constants(mixture, 0, given, given_constants)
    _log_constants(mixture, 0, size, constants)

    log_densities, responsibilities = np.empty(draws, np.float64), np.empty((components, draws), points.dtype)
    offsets, shares = np.empty(size * WIDE, points.dtype), np.empty(components * WIDE, points.dtype)
    noise = np.empty((2 * size + 2) * WIDE, points.dtype)
    state = np.uint64(seed)
    for draw in range(0, draws, WIDE):
        log_given = _share_out(mixture, given_constants, points, draw, given, offsets, shares)
        if draw_new:
            state = _fill_uniform(noise, state)
            for i in range(given, size):  # Bailey's (1994) polar method
                degrees = mixture.degrees if mixture.heavy[i] else _LIGHT_DEGREES
                radius = sqrt((degrees - 1) * expm1(log(load_wide(noise, i * WIDE)) * (-2 / degrees)))
                store(noise, i * WIDE, radius * cos(math.pi * load_wide(noise, (size + i) * WIDE)))
            if not given:  # stratified, so that the lanes of a batch mostly pick the same component
                for index in range(WIDE):
                    noise[2 * size * WIDE + index] = (draw + index + noise[2 * size * WIDE + index]) / draws
            pick = load_wide(noise, 2 * size * WIDE)
            for k in range(components):
                waiting = if_less(pick, 0.0, 0.0, 1.0)
                pick -= load_wide(shares, k * WIDE)
                picked = waiting if k == components - 1 else if_less(pick, 0.0, waiting, 0.0)
                for i in range(size if _total(picked) else 0):
                    current = load_wide(points, i * draws + draw)
                    offset = current - mixture.means[k, i]
                    if i >= given:
                        left = load_wide(noise, i * WIDE) - _row_product(mixture.whiteners, k, i, i, offsets)
                        offset = left * (1 / mixture.whiteners[k, i, i])
                        store(
                            points,
                            i * draws + draw,
                            if_less(0.0, picked, offset + mixture.means[k, i], current),
                        )
                    store(offsets, i * WIDE, offset)
        log_all = _share_out(mixture, constants, points, draw, size, offsets, shares)
        store(log_densities, draw, log_all - log_given)
        for k in range(components):
            store(responsibilities, k * draws + draw, load_wide(shares, k * WIDE))
    return log_densities, responsibilities
