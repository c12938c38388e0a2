"""Fitting the reference distribution to posterior draws."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bfexplorer.inference.mcmc.fitting_ridges import fit_ridges, no_ridges
from bfexplorer.inference.mcmc.fitting_topologies import TopologyFit, fit_topologies, uniform_topologies
from bfexplorer.inference.mcmc.reference import DEGREES, Reference, Ridges, fill_table
from bfexplorer.inference.mcmc.sweep import Draws
from bfexplorer.inference.mcmc.target import Floats, Target
from bfexplorer.inference.mcmc.tree import CLADE, CONTEXT, Integers
from bfexplorer.likelihood.partials_model import PARAMETERS
from bfexplorer.trees.splits import Topology

_CLADE_DRAWS = 8  # an edge seen less often takes the distribution of all rare edges
_CONTEXT_DRAWS = 60  # a context seen less often takes its clade's
_RARE = 0.1
_T_VARIANCE = 0.85  # the scale matrix of a t, over the covariance that it is fitted to


def vague_reference(target: Target) -> Reference:
    """Where chains start: any topology, any proportions, and moderate lengths and parameters."""
    free, none = target.prior.free, np.zeros(0, np.int64)
    gammas = _gamma_table(*np.tile(_exponential(1 / target.edges)[:, None, None], (target.edge_sets, 1)))
    lengths = np.full(target.rates, -1.0), np.full(target.rates, 0.5)
    factors = 0.5 * np.eye(PARAMETERS) * free[:, None]
    zeros = np.zeros(free.shape)
    return _assemble(none, gammas, uniform_topologies(target), lengths, no_ridges(), zeros, zeros, factors)


def fit_reference(target: Target, draws: Draws, *, backbone: Topology | None = None) -> Reference:
    """With a `backbone`, which all the draws have, it holds to that, and gives new forks their full share."""
    labels = draws.labels
    clades, clade_of, _ = _distinct(labels[..., CLADE])
    contexts, context_of, context_counts = _distinct(labels[..., CONTEXT])
    common = context_counts >= _CONTEXT_DRAWS
    excesses = draws.log_tree_lengths - draws.log_tree_lengths.mean(axis=0)
    fits = [
        _fit_edges(
            draws.log_proportions[:, each].astype(float), excesses[:, each], clade_of, context_of, common
        )
        for each in range(target.edge_sets)
    ]
    gammas = _gamma_table(*np.stack(fits, axis=1))
    topologies = fit_topologies(target, labels, clades, clade_of, backbone)
    log_lengths = draws.log_tree_lengths
    lengths = log_lengths.mean(axis=0), np.sqrt(_T_VARIANCE * log_lengths.var(axis=0) + 1e-8)
    keys, ridges = np.concatenate([clades, contexts[common]]), fit_ridges(draws, clade_of)
    return _assemble(keys, gammas, topologies, lengths, ridges, *_fit_blocks(target, draws))


def _distinct(keys: Integers) -> tuple[Integers, Integers, Integers]:
    distinct, index, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return distinct, index.reshape(keys.shape), counts


def _fit_gammas(logs: Floats, group_of: Integers, alpha_total: float) -> Floats:
    """The shape and mean of each group, by Minka's (2002) approximation to maximum likelihood.

    Dividing by a sum took 1 / alpha_total from every squared coefficient of variation, so that is put back.
    """
    groups, logs = group_of.ravel(), logs.ravel()
    counts = np.maximum(np.bincount(groups), 1)
    means = np.maximum(np.bincount(groups, np.exp(logs)) / counts, 1e-300)
    gap = (np.log(means) - np.bincount(groups, logs) / counts).clip(0) * (1 + 4 / counts) + 0.5 / alpha_total
    shapes = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    return np.array([shapes.clip(0.4, 1e6), means])


def _log_moments(logs: Floats, group_of: Integers) -> Floats:
    groups, logs = group_of.ravel(), logs.ravel()
    counts = np.bincount(groups)
    means = np.bincount(groups, logs) / counts
    return np.array([means, np.sqrt((np.bincount(groups, (logs - means[groups]) ** 2) + 0.1) / counts)])


def _fit_edges(
    log_proportions: Floats, excesses: Floats, clade_of: Integers, context_of: Integers, common: NDArray
) -> Floats:
    """For every row of one edge set's gammas: the shape and mean, and the mean and sd of log length."""
    counts = np.bincount(clade_of.ravel())
    known, rare = counts >= _CLADE_DRAWS, counts < _RARE * len(clade_of)
    # An uncertain long edge moves every proportion. Scale each draw by its precise edges instead.
    shapes, means = _fit_gammas(log_proportions, clade_of, 1e9)
    shapes = np.where(known, shapes, 1.0)[clade_of]
    scales = np.average(np.exp(log_proportions) / means[clade_of], axis=1, weights=shapes)
    scaled, actual = log_proportions - np.log(scales)[:, None], log_proportions + excesses[:, None]

    def fit(group_of: Integers, chosen: Any = ...) -> Floats:
        gammas = _fit_gammas(scaled[chosen], group_of[chosen], shapes.sum(axis=1).mean())
        return np.vstack([gammas, _log_moments(actual[chosen], group_of[chosen])])

    by_clade = fit(clade_of)
    if counts[rare].sum() >= _CLADE_DRAWS:
        unknown = fit(np.zeros_like(clade_of), rare[clade_of])
    else:
        unknown = _exponential(by_clade[1, ~rare].min())[:, None]
    return np.hstack([unknown, np.where(known, by_clade, unknown), fit(context_of)[:, common]])


def _exponential(mean: float) -> Floats:
    return np.array([1.0, mean, math.log(mean) - np.euler_gamma, math.pi / math.sqrt(6)])


def _gamma_table(shapes: Floats, means: Floats, log_means: Floats, log_sds: Floats) -> Floats:
    constants = shapes * np.log(shapes / means) - special.gammaln(shapes)
    return np.ascontiguousarray(np.stack([shapes, shapes / means, constants, log_means, log_sds], axis=-1))


def _fit_blocks(target: Target, draws: Draws) -> tuple[Floats, Floats, Floats]:
    """Each block's centre, its slope on log tree length, and the Cholesky factor of what is left."""
    free, centres = target.prior.free, draws.values.mean(axis=0)
    slopes, factors = np.zeros(free.shape), np.zeros((*free.shape, PARAMETERS))
    excesses = draws.log_tree_lengths - draws.log_tree_lengths.mean(axis=0)
    for block, chosen in enumerate(free):
        residuals = draws.values[:, block, chosen] - centres[block, chosen]
        if block < target.rates or target.rates == 1:
            excess = excesses[:, min(block, target.rates - 1)]
            slopes[block, chosen] = excess @ residuals / (excess @ excess + 1e-12)
            residuals -= np.outer(excess, slopes[block, chosen])
        covariance = residuals.T @ residuals / draws.size
        covariance += np.diag(covariance.diagonal() * 5 / draws.size + 1e-7)
        factors[block][np.ix_(chosen, chosen)] = np.linalg.cholesky(_T_VARIANCE * covariance)
    return centres, slopes, factors


def _log_t_constant(dimensions: Floats | int) -> Floats:
    gammas = special.gammaln((DEGREES + dimensions) / 2) - math.lgamma(DEGREES / 2)
    return gammas - dimensions / 2 * math.log(DEGREES * math.pi)


def _assemble(
    row_keys: Integers,
    gammas: Floats,
    topologies: TopologyFit,
    lengths: tuple[Floats, Floats],
    ridges: Ridges,
    centres: Floats,
    slopes: Floats,
    factors: Floats,
) -> Reference:
    new_keys = np.concatenate([row_keys, topologies.keys])
    new_entries = np.concatenate([np.arange(len(row_keys)) + 1, topologies.entries])
    keys, entries = np.zeros((2, 4 << len(new_keys).bit_length()), np.int64)
    fill_table(keys, entries, new_keys, new_entries.astype(np.int64))
    diagonals = np.diagonal(factors, axis1=1, axis2=2)
    padding = np.eye(PARAMETERS) * (diagonals == 0)[:, None]
    dimensions = np.count_nonzero(diagonals, axis=1).astype(float)
    constant = _log_t_constant(dimensions).sum() - np.log(diagonals[diagonals > 0]).sum()
    constant += np.sum(_log_t_constant(1) - np.log(lengths[1]))
    inverses = np.linalg.inv(factors + padding) - padding
    return Reference(
        keys=keys,
        entries=entries,
        gammas=gammas,
        **topologies.fields,
        length_centres=lengths[0],
        length_spreads=lengths[1],
        centres=centres,
        slopes=slopes,
        factors=factors,
        inverse_factors=inverses,
        dimensions=dimensions,
        ridges=ridges,
        constant=float(constant),
    )
