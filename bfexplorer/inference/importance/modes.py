"""Posterior modes by Fisher scoring, with no gradient code.

One batch of finite differences gives every pattern's score, and so the gradient and the information
matrix; a second batch searches the line. Genes that share edge proportions are independent given them,
so their matrix is an arrow, and the work grows only linearly with the number of genes.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined, kernel
from bfexplorer.compiled.lanes import WIDTH, like, load, log, store
from bfexplorer.inference.importance.density import IMPOSSIBLE, Density, length_correction, log_posterior
from bfexplorer.likelihood.pruning import EDGES, SCALE, SHAPE

_STRIDES = (0.02, 0.1, 0.25, 0.5, 0.75, 1.0, 1.5, 2.5)  # multiples of the Newton step, one for each lane
_MAX_STEPS = 60
_KEPT = 0.4
_SHARE_OF_GAP = 0.03


@inlined
def _add_outer_product(matrix: NDArray, values: NDArray, row: int, weight: float, scratch: NDArray) -> None:
    """Add weight * d d' to the lower triangle, where d is the row's differences from its last value."""
    width = values.shape[1]
    for column in range(0, width, WIDTH):
        store(scratch, column, load(values, row * width + column) - values[row, width - 1])
    for i in range(len(matrix)):
        factor = like(matrix, weight * scratch[i])
        for column in range(0, i + 1, WIDTH):
            store(
                matrix, i * width + column, load(matrix, i * width + column) + factor * load(scratch, column)
            )


@inlined
def _add_tie(density: Density, gene: int, point: NDArray, nudges: NDArray, information: NDArray) -> float:
    """Add the curvature of the pull between a gene's length and the typical one, and return its weight."""
    at = density.shared
    weight = density.tie * density.site_shares[gene] * (math.sinh(point[at]) / math.sinh(point[at - 1])) ** 3
    own, typical = 3 * nudges[at] / math.tanh(point[at]), 3 * nudges[at - 1] / math.tanh(point[at - 1])
    information[at, at] += weight * own * own
    information[at, at - 1] -= weight * own * typical
    information[at - 1, at - 1] += weight * typical * typical
    return weight


@inlined
def _fill_implied(density: Density, point: NDArray, implied: NDArray) -> None:
    """For each coordinate, the last of its proportions, which takes what the others leave; or else 1."""
    for i in range(len(point)):
        implied[i] = 1.0
        if density.simplices[i] >= 0:
            implied[density.simplices[i]] -= point[i]
    for i in range(len(point)):
        if density.simplices[i] >= 0:
            implied[i] = implied[density.simplices[i]]


@inlined
def _fill_trial(
    density: Density, point: NDArray, step: NDArray, stride: float, trial: NDArray, scratch: NDArray
) -> None:
    """A step that takes no coordinate, implied ones included, more than part of the way to zero."""
    for i in range(len(point)):
        trial[i] = min(max(point[i] + stride * step[i], _KEPT * point[i]), point[i] + 1)
    _fill_implied(density, point, scratch[0])
    _fill_implied(density, trial, scratch[1])
    for i in range(len(point)):
        if scratch[1, i] < _KEPT * scratch[0, i]:
            trial[i] *= (1 - _KEPT * scratch[0, i]) / (1 - scratch[1, i])


@inlined
def _fill_nudged(density: Density, point: NDArray, nudges: NDArray, points: NDArray) -> None:
    """Column i is the point with coordinate i nudged, and the last is the point itself."""
    size, width = points.shape
    _fill_implied(density, point, nudges)
    for i in range(size):
        for column in range(0, width, WIDTH):
            store(points, i * width + column, point[i])
        points[i, i] += max(min(1e-3 if point.itemsize == 4 else 1e-6, 0.05 * min(point[i], nudges[i])), 1e-6)
        nudges[i] = points[i, i] - point[i]


@inlined
def _score(
    density: Density,
    gene: int,
    point: NDArray,
    nudges: NDArray,
    nudged: tuple[NDArray, NDArray, NDArray],
    gradient: NDArray,
    information: NDArray,
) -> float:
    """Fill in the gradient and the information's lower triangle, and return the log posterior.

    `nudged` is what `log_posterior` gave at the nudged points. Calling it here would compile it again.
    """
    (size, width), (values, parameters, by_pattern) = information.shape, nudged
    for at in range(0, size * width, WIDTH):
        store(information, at, 0.0)
    first, end = density.pattern_starts[gene], density.pattern_starts[gene + 1]
    scratch = np.empty(width, np.float64)
    for pattern in range(end - first):
        _add_outer_product(information, by_pattern, pattern, density.counts[first + pattern], scratch)
    for i in range(size):
        for j in range(i):
            if density.kinds[i] != density.kinds[j]:
                information[i, j] *= density.couplings[gene]
    # The prior curves the posterior about as much as its concentration's worth of observations would.
    for row, concentration in enumerate(density.concentrations):
        if concentration:
            for at in range(row * width, (row + 1) * width, WIDTH):
                store(parameters, at, log(load(parameters, at)))
            power = 3 if row in (SHAPE, SCALE) else density.power
            observations = (concentration - 1 / power) * (density.shared_part if row >= EDGES else 1.0)
            if row == SCALE and density.shared:
                observations = max(
                    observations - _add_tie(density, gene, point, nudges, information),
                    0.5 * density.shared_part,
                )
            _add_outer_product(information, parameters, row, observations, scratch)
    for i in range(size):
        rise = values[i] - values[width - 1] + 0.5 * information[i, i] if values[i] > IMPOSSIBLE else -1.0
        gradient[i] = rise / nudges[i]
        for j in range(i + 1):
            information[i, j] /= nudges[i] * nudges[j]
    return values[width - 1]


@inlined
def _eliminate(matrix: NDArray, vector: NDArray, start: int, end: int) -> None:
    """Cholesky elimination of coordinates end - 1 down to start, leaving the rest their Schur complement."""
    for k in range(end - 1, start - 1, -1):
        pivot = math.sqrt(max(matrix[k, k], 1e-2))
        matrix[k, k] = pivot
        vector[k] /= pivot
        for i in range(k):
            matrix[k, i] /= pivot
            vector[i] -= matrix[k, i] * vector[k]
            for j in range(i + 1):
                matrix[i, j] -= matrix[k, i] * matrix[k, j]


@inlined
def _pull(anchor: NDArray, stiffness: NDArray, point: NDArray, gradient: NDArray) -> float:
    """Add the anchor's pull to the gradient, and return its penalty."""
    penalty = 0.0
    for i in range(len(stiffness)):
        force = 0.0
        for j in range(len(stiffness)):
            force += stiffness[i, j] * (anchor[j] - point[j])
        gradient[i] += force
        penalty += 0.5 * force * (anchor[i] - point[i])
    return penalty


def find_mode(
    density: Density,
    starts: NDArray,
    others: NDArray,
    tolerance: float,
    windows: NDArray | None = None,
    rival: float = -math.inf,
) -> tuple[NDArray, NDArray, float]:
    """Climb from `starts`, which is genes by coordinates.

    Args:
        others: For `decode`. It is kept up to date if there are several genes.
        tolerance: Stop when the next step promises less gain in log density than this.
        windows: For each gene, the precision matrix of a normal window that holds it near its start.
        rival: The log integral on the best other topology. The further below it, the looser the tolerance.

    Returns:
        The mode; for each gene a lower triangle T such that T (x - mode) is about standard normal; and the
        Laplace approximation to the log integral, window included.
    """
    if density.shared:
        # The joint mode of many lengths with few changes lies at zero, where there is no mass. Measured on a
        # log scale, each length's mode is its mean, and the funnel has no pull.
        concentrations = density.concentrations.copy()
        concentrations[SCALE] += 1 / 3
        density = density._replace(concentrations=concentrations)
    windows = np.empty((len(starts), 0, 0)) if windows is None else windows
    return _climb(density, starts, windows, others, tolerance, rival)


@kernel
def _climb(
    density: Density, starts: NDArray, windows: NDArray, others: NDArray, least: float, rival: float
) -> tuple[NDArray, NDArray, float]:
    genes, size = starts.shape
    shared, width = density.shared, (size // WIDTH + 1) * WIDTH
    point = starts.copy()
    steps, information = np.empty((genes, size), np.float64), np.empty((genes, size, width), np.float64)
    trials, lengths = np.empty((genes, WIDTH, size), starts.dtype), np.empty((genes, WIDTH), np.float64)
    columns, scratch = np.empty((size, WIDTH), starts.dtype), np.empty((2, size), np.float64)
    nudges, points = np.empty(size, np.float64), np.empty((size, width), starts.dtype)
    height = gain = volume = tolerance = 0.0
    for attempt in range(_MAX_STEPS):
        height = gain = volume = 0.0
        if genes > 1:
            mean = 0.0
            for gene in range(genes):
                for index in range(WIDTH):
                    lengths[gene, index] = math.sinh(point[gene, shared]) ** 3
                mean += density.site_shares[gene] * lengths[gene, 0]
            for gene in range(genes):
                others[gene] = max(mean - density.site_shares[gene] * lengths[gene, 0], 0.0)
            height = length_correction(density, others, lengths)[0]

        for gene in range(genes):
            _fill_nudged(density, point[gene], nudges, points)
            patterns = density.pattern_starts[gene + 1] - density.pattern_starts[gene]
            by_pattern = np.empty((patterns, width), point.dtype)
            values, parameters = log_posterior(density, gene, others[gene], points, by_pattern)
            nudged = values, parameters, by_pattern
            height += _score(density, gene, point[gene], nudges, nudged, steps[gene], information[gene])
            height -= _pull(starts[gene], windows[gene], point[gene], steps[gene])
            for i in range(windows.shape[1]):
                for j in range(i + 1):
                    information[gene, i, j] += windows[gene, i, j]
            _eliminate(information[gene], steps[gene], shared, size)
            for i in range(shared if gene else 0):
                steps[0, i] += steps[gene, i]
                for j in range(i + 1):
                    information[0, i, j] += information[gene, i, j]
        _eliminate(information[0], steps[0], 0, shared)
        for gene in range(genes):
            for i in range(size):
                if gene and i < shared:
                    steps[gene, i] = steps[0, i]
                    for j in range(i + 1):
                        information[gene, i, j] = information[0, i, j]
                    continue
                gain += 0.5 * steps[gene, i] ** 2
                volume += math.log(math.sqrt(2 * math.pi) / information[gene, i, i])
                for j in range(i):
                    steps[gene, i] -= information[gene, i, j] * steps[gene, j]
                steps[gene, i] /= information[gene, i, i]
        tolerance = max(least, _SHARE_OF_GAP * (rival - height - volume - gain))
        if gain < tolerance or attempt == _MAX_STEPS - 1:
            break

        heights = np.zeros(WIDTH, np.float64)
        for gene in range(genes):
            for index in range(WIDTH):
                _fill_trial(density, point[gene], steps[gene], _STRIDES[index], trials[gene, index], scratch)
                for i in range(size):
                    columns[i, index] = trials[gene, index, i]
                lengths[gene, index] = math.sinh(trials[gene, index, shared]) ** 3
            values = log_posterior(density, gene, others[gene], columns, columns[:0])[0]
            for index in range(WIDTH):
                heights[index] += values[index] - _pull(
                    starts[gene], windows[gene], trials[gene, index], scratch[0]
                )
        if genes > 1:
            for index, correction in enumerate(length_correction(density, others, lengths)):
                heights[index] += correction
        best, best_height = -1, height
        for index in range(WIDTH):
            if heights[index] > best_height:
                best, best_height = index, heights[index]
        if best < 0:
            break
        for gene in range(genes):
            for i in range(size):
                point[gene, i] = trials[gene, best, i]
        if best_height - height < tolerance * 0.2 or (gain < 10 * tolerance and best >= 3):
            height, gain = best_height, 0.0  # so near that the information would hardly change
            break

    whiteners = np.zeros((genes, size, size), starts.dtype)
    for gene in range(genes):
        for i in range(size):
            for j in range(i + 1):
                whiteners[gene, i, j] = information[gene, i, j]
    return point, whiteners, height + min(gain, tolerance) + volume
