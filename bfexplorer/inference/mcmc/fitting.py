"""Fitting the reference distribution to posterior draws."""

import math
from functools import cache

import numpy as np
from scipy import special

from bfexplorer.inference.mcmc.reference import ALPHA, DEGREES, RATE, Reference, fill_table
from bfexplorer.inference.mcmc.sweep import Draws
from bfexplorer.inference.mcmc.target import Floats, Target
from bfexplorer.inference.mcmc.tree import CHILD, CLADE, CONTEXT, FORK, MAX_TAXA, Integers
from bfexplorer.likelihood.partials_model import PARAMETERS
from bfexplorer.trees.distribution import log_rooted_topologies

_CLADE_DRAWS = 8  # an edge seen less often takes the distribution of all rare edges
_CONTEXT_DRAWS = 60  # a context seen less often takes its clade's
_RARE = 0.1
_NOVELTY = (
    0.04  # at least about half this share of the reference's topologies hold a fork that was never sampled
)
_T_VARIANCE = 0.85  # the scale matrix of a t, over the covariance that it is fitted to


@cache
def _log_rooted() -> Floats:
    return np.array([log_rooted_topologies(taxa) for taxa in range(MAX_TAXA + 1)], float)


def vague_reference(target: Target) -> Reference:
    """Where chains start: any topology, any proportions, and moderate lengths and parameters."""
    free, none = target.prior.free, np.zeros(0, np.int64)
    gammas = _gamma_table(np.ones((target.edge_sets, 1)), np.full((target.edge_sets, 1), 1 / target.edges))
    lengths = np.full(target.rates, -1.0), np.full(target.rates, 0.5)
    factors = 0.5 * np.eye(PARAMETERS) * free[:, None]
    forks = np.ones(1), np.zeros(2, np.int64), none, np.zeros(0), np.zeros(0)
    return _assemble(none, none, gammas, forks, lengths, np.zeros(free.shape), np.zeros(free.shape), factors)


def fit_reference(target: Target, draws: Draws, *, cautious: bool = False) -> Reference:
    """A `cautious` one leaves new forks all the room that they need, which makes many of its trees poor."""
    labels = draws.labels
    clades, clade_of, clade_counts = _distinct(labels[..., CLADE])
    contexts, context_of, context_counts = _distinct(labels[..., CONTEXT])
    common = context_counts >= _CONTEXT_DRAWS
    fits = [
        _fit_edges(log_proportions, clade_of, clade_counts, context_of, common)
        for log_proportions in draws.log_proportions.transpose(1, 0, 2)
    ]
    gammas = _gamma_table(*np.stack(fits, axis=1))
    fork_keys, forks = _fit_forks(labels, clade_of, clade_counts, cautious)

    keys = np.concatenate([clades, contexts[common], fork_keys])
    entries = np.concatenate([np.arange(1, gammas.shape[1]), np.arange(1, len(fork_keys) + 1)])
    log_lengths = draws.log_tree_lengths
    lengths = log_lengths.mean(axis=0), np.sqrt(_T_VARIANCE * log_lengths.var(axis=0) + 1e-8)
    return _assemble(keys, entries, gammas, forks, lengths, *_fit_blocks(target, draws))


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


def _fit_edges(
    log_proportions: Floats,
    clade_of: Integers,
    clade_counts: Integers,
    context_of: Integers,
    common: Integers,
) -> Floats:
    """The shape and mean of every row of one edge set's gammas."""
    logs = log_proportions.astype(float)
    # An uncertain long edge moves every proportion. Scale each draw by its precise edges instead.
    shapes, means = _fit_gammas(logs, clade_of, 1e9)
    shapes = np.where(clade_counts >= _CLADE_DRAWS, shapes, 1.0)[clade_of]
    logs -= np.log(np.average(np.exp(logs) / means[clade_of], axis=1, weights=shapes))[:, None]
    alpha_total = shapes.sum(axis=1).mean()

    by_clade = _fit_gammas(logs, clade_of, alpha_total)
    rare = logs[(clade_counts < _RARE * len(logs))[clade_of]]
    unknown = np.array([[1.0], [by_clade[1, clade_counts >= _RARE * len(logs)].min()]])
    if len(rare) >= _CLADE_DRAWS:
        unknown = _fit_gammas(rare, np.zeros(len(rare), np.int64), alpha_total)
    by_clade = np.where(clade_counts >= _CLADE_DRAWS, by_clade, unknown)
    return np.hstack([unknown, by_clade, _fit_gammas(logs, context_of, alpha_total)[:, common]])


def _gamma_table(shapes: Floats, means: Floats) -> Floats:
    table = np.zeros((*shapes.shape, 5))
    table[..., ALPHA], table[..., RATE] = shapes, shapes / means
    log_rates = np.log(shapes / means)
    constants = shapes * log_rates - special.gammaln(shapes)
    table[..., 2:] = np.stack(
        [constants, special.digamma(shapes) - log_rates, special.polygamma(1, shapes) ** 0.5], -1
    )
    return table


def _fit_forks(
    labels: Integers, clade_of: Integers, clade_counts: Integers, cautious: bool
) -> tuple[Integers, tuple]:
    """The forks' keys, and the reference's arrays for them. Fork number 0 stands for none."""
    internal = labels[..., CHILD] > 0
    _, example, counts = np.unique(labels[internal, FORK], return_index=True, return_counts=True)
    order = np.lexsort((-counts, clade_of[internal][example]))
    forks, owner, counts = labels[internal][example[order]], clade_of[internal][example[order]], counts[order]
    # Good (1953): the share of forks seen only once estimates the share never seen.
    unseen = np.bincount(owner, counts == 1, len(clade_counts)) / clade_counts
    novelty = np.minimum(cautious * unseen + _NOVELTY / labels.shape[1], 1.0)
    probabilities = (1 - novelty[owner]) * counts / clade_counts[owner]
    sizes, child_sizes = np.bitwise_count(forks[:, CLADE]), np.bitwise_count(forks[:, CHILD])
    log_rooted = _log_rooted()
    uniform = np.exp(log_rooted[child_sizes] + log_rooted[sizes - child_sizes] - log_rooted[sizes])
    return forks[:, FORK], (
        np.append(1.0, novelty),
        np.searchsorted(owner, np.arange(-1, len(clade_counts) + 1)).astype(np.int64) + 1,
        np.append(0, forks[:, CHILD]),
        np.append(0.0, probabilities),
        np.append(0.0, np.log(probabilities + novelty[owner] * uniform)),
    )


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
    new_keys: Integers,
    new_entries: Integers,
    gammas: Floats,
    forks: tuple,
    lengths: tuple[Floats, Floats],
    centres: Floats,
    slopes: Floats,
    factors: Floats,
) -> Reference:
    keys, entries = np.zeros((2, 4 << len(new_keys).bit_length()), np.int64)
    fill_table(keys, entries, new_keys, new_entries.astype(np.int64))
    diagonals = np.diagonal(factors, axis1=1, axis2=2)
    padding = np.eye(PARAMETERS) * (diagonals == 0)[:, None]
    dimensions = np.count_nonzero(diagonals, axis=1).astype(float)
    constant = _log_t_constant(dimensions).sum() - np.log(diagonals[diagonals > 0]).sum()
    constant += np.sum(_log_t_constant(1) - np.log(lengths[1]))
    inverses = np.linalg.inv(factors + padding) - padding
    return Reference(
        keys,
        entries,
        gammas,
        *forks,
        _log_rooted(),
        *lengths,
        centres,
        slopes,
        factors,
        inverses,
        dimensions,
        float(constant),
    )  # type: ignore[call-arg]
