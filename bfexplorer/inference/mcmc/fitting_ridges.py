"""Fitting the reference's ridges: the mean and spread of everything, by bins of one log tree length."""

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.mcmc.reference import Ridges
from bfexplorer.inference.mcmc.sweep import Draws
from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.inference.mcmc.tree import Integers

_MOST_RIDGES, _LEAST_SPAN = 4, 1.0  # along a shorter one, in log length, simpler moves do as well
_BINS, _POINTS = 8, 24
_LEAST_DRAWS = 8  # in a bin
_NOISE = 4.0  # a bin differs from the whole only if by this many of the errors that independent draws have
_VALLEY, _VALLEY_TRIES = 0.5, 12  # a bin with under this share of the draws of one on each side is a valley


def no_ridges() -> Ridges:
    none, tables = np.zeros(0, np.int64), np.zeros((0, 0, 0))
    return Ridges(none, none, np.zeros((0, 2)), tables, tables, tables)


def fit_ridges(draws: Draws, clade_of: Integers) -> Ridges:
    spans = np.ptp(draws.log_tree_lengths, axis=0)
    widest = np.argsort(-spans, kind="stable")[:_MOST_RIDGES]
    fits = [_fit_ridge(draws, clade_of, int(rate)) for rate in widest if spans[rate] > _LEAST_SPAN]
    return Ridges(*map(np.array, zip(*fits, strict=True))) if fits else no_ridges()


def _fit_ridge(draws: Draws, clade_of: Integers, rate: int) -> tuple:
    along = draws.log_tree_lengths[:, rate]
    points = np.linspace(along.min(), along.max(), _POINTS)
    bin_of = np.digitize(along, np.linspace(points[0], points[-1], _BINS + 1)[1:-1])
    counts = np.bincount(bin_of)
    full = counts >= min(_LEAST_DRAWS, counts.max())
    centres = np.bincount(bin_of, along)[full] / counts[full]
    to_points = np.array([np.interp(points, centres, each[full]) for each in np.eye(_BINS)])
    walls = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    tries = _VALLEY_TRIES if np.any((counts < _VALLEY * walls) & (walls >= _LEAST_DRAWS)) else 1

    proportions = draws.log_proportions[:, min(rate, draws.log_proportions.shape[1] - 1)]
    edges = _profiles(proportions, clade_of + 1, bin_of)[0]  # row 0 is for unknown edges
    others = np.hstack([draws.log_tree_lengths, draws.values.reshape(draws.size, -1)])
    means, log_scales = _profiles(others, np.indices(others.shape)[1], bin_of)
    return rate, tries, points[[0, -1]], edges @ to_points, means @ to_points, log_scales @ to_points


def _profiles(values: NDArray, group_of: Integers, bin_of: Integers) -> tuple[Floats, Floats]:
    """By group and bin: the mean of `values`, which are by draw and column; and its relative log sd."""
    cells, flat = (group_of * _BINS + bin_of[:, None]).ravel(), values.ravel().astype(float)
    size = (group_of.max() + 1) * _BINS
    counts, sums, squares = (
        np.bincount(cells, flat**n, size).astype(float).reshape(-1, _BINS) for n in range(3)
    )
    counts = counts + 1e-9
    totals, means = counts.sum(axis=1, keepdims=True), sums / counts
    squares = (squares - sums * means).clip(0)
    overall, variance = (each.sum(axis=1, keepdims=True) / totals for each in (sums, squares + 1e-9))
    log_scales = 0.5 * np.log((squares / variance + _LEAST_DRAWS) / (counts + _LEAST_DRAWS))
    differs = (counts * (means - overall) ** 2 > _NOISE**2 * variance) & (counts >= _LEAST_DRAWS)
    varies = (2 * counts * log_scales**2 > _NOISE**2) & (variance > 1e-6)
    return np.where(differs, means, overall), log_scales * varies
