"""Fitting the reference distribution to posterior draws."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bfexplorer.inference.mcmc.reference import DEGREES, Reference, fill_table
from bfexplorer.inference.mcmc.sweep import Draws
from bfexplorer.inference.mcmc.target import Floats, Target
from bfexplorer.inference.mcmc.tree import CHILD, CLADE, CONTEXT, FORK, Integers, attachment_keys
from bfexplorer.likelihood.partials_model import PARAMETERS
from bfexplorer.trees.distribution import log_rooted_topologies
from bfexplorer.trees.splits import Topology

_CLADE_DRAWS = 8  # an edge seen less often takes the distribution of all rare edges
_CONTEXT_DRAWS = 60  # a context seen less often takes its clade's
_RARE = 0.1
_NOVELTY = 0.04  # about half this share of the reference's topologies, at least, hold an unsampled fork
_ATTACHMENT_DRAWS = 3  # one seen less often guides no move
_BATCHES = 12  # of consecutive draws, whose differences show which subtrees are slow to move
_REGRAFTS, _MOST_REGRAFTS = 0.75, 12  # in a sweep: for each edge on average, and for any one subtree
_SETTLED = 0.01  # where the batches' variances sum to less, fewer regrafts are made
_T_VARIANCE = 0.85  # the scale matrix of a t, over the covariance that it is fitted to


@cache
def _uniform_forks(taxa: int) -> Floats:
    log_rooted, sizes = np.array([log_rooted_topologies(size) for size in range(2 * taxa)]), np.arange(taxa)
    return np.exp(log_rooted[sizes, None] + log_rooted[sizes] - log_rooted[sizes[:, None] + sizes])


def _constraint(target: Target, backbone: Topology = ()) -> tuple[Floats, Integers]:
    clades = sorted({*target.within, *backbone}, reverse=True)
    return _uniform_forks(target.taxa), np.array([clade >> 1 for clade in clades], np.int64)


def vague_reference(target: Target) -> Reference:
    """Where chains start: any topology, any proportions, and moderate lengths and parameters."""
    free, none = target.prior.free, np.zeros(0, np.int64)
    gammas = _gamma_table(*np.tile(_exponential(1 / target.edges)[:, None, None], (target.edge_sets, 1)))
    lengths = np.full(target.rates, -1.0), np.full(target.rates, 0.5)
    factors = 0.5 * np.eye(PARAMETERS) * free[:, None]
    forks = np.ones(1), np.zeros(2, np.int64), np.zeros(1, np.int64), np.zeros(1), *_constraint(target)
    forks += np.zeros(1), np.zeros((1, 2))
    return _assemble(none, none, gammas, forks, lengths, np.zeros(free.shape), np.zeros(free.shape), factors)


def fit_reference(target: Target, draws: Draws, *, backbone: Topology | None = None) -> Reference:
    """With a `backbone`, which all the draws have, it holds to that, and gives new forks their full share."""
    labels = draws.labels
    clades, clade_of, clade_counts = _distinct(labels[..., CLADE])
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
    seen = _SeenForks.of(labels, clade_of)
    attached, attachments, regrafts = _fit_attachments(seen, clades, clade_counts, draws.size)
    forks = (
        *_fit_forks(seen, clade_counts, target.edges, backbone is not None),
        *_constraint(target, backbone or ()),
    )
    forks += attachments, regrafts

    keys = np.concatenate([clades, contexts[common], seen.labels[:, FORK], attached])
    entries = np.concatenate(
        [np.arange(1, size) for size in (gammas.shape[1], len(seen.counts) + 1, len(attachments))]
    )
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


class _SeenForks(NamedTuple):
    """The distinct forks of some draws, clade by clade and commonest first."""

    labels: Integers
    owners: Integers  # each one's clade
    counts: Integers
    variances: Floats  # of its frequency, between batches of draws

    @classmethod
    def of(cls, labels: Integers, clade_of: Integers) -> "_SeenForks":
        internal = labels[..., CHILD] > 0
        keys, fork_of, counts = _distinct(labels[..., FORK][internal].reshape(len(labels), -1))
        example = np.zeros(len(keys), int)
        example[fork_of.ravel()] = np.flatnonzero(internal)
        batch_of = np.arange(len(labels)) * _BATCHES // len(labels)
        batches = np.bincount(
            (fork_of * _BATCHES + batch_of[:, None]).ravel(), minlength=_BATCHES * len(keys)
        )
        variances = batches.reshape(-1, _BATCHES).var(axis=1) * (_BATCHES / len(labels)) ** 2
        owners = clade_of.ravel()[example]
        order = np.lexsort((-counts, owners))
        return cls(labels.reshape(-1, 4)[example[order]], owners[order], counts[order], variances[order])


def _fit_forks(seen: _SeenForks, clade_counts: Integers, edges: int, cautious: bool) -> tuple:
    """The reference's arrays for the forks. Fork number 0 stands for none."""
    # Good (1953): the share of forks seen only once estimates the share never seen.
    unseen = np.bincount(seen.owners, seen.counts == 1, len(clade_counts)) / clade_counts
    novelty = np.minimum(cautious * unseen + _NOVELTY / edges, 1.0)
    return (
        np.append(1.0, novelty),
        np.searchsorted(seen.owners, np.arange(-1, len(clade_counts) + 1)).astype(np.int64) + 1,
        np.append(0, seen.labels[:, CHILD]),
        np.append(0.0, (1 - novelty[seen.owners]) * seen.counts / clade_counts[seen.owners]),
    )


def _fit_attachments(
    seen: _SeenForks, clades: Integers, clade_counts: Integers, draws: int
) -> tuple[Integers, Floats, Floats]:
    """The keys and probabilities of attachments, and each subtree's share of the regrafts.

    A fork attaches any of its three subtrees to the edge between the other two. Regrafts go to the subtrees
    whose attachments vary most between batches, since those few hold back the whole chain.
    """
    parents, children = seen.labels[:, [CLADE, CHILD]][common := seen.counts >= _ATTACHMENT_DRAWS].T
    sides, counts = np.array([parents, children, parents ^ children]), seen.counts[common]
    rows = np.searchsorted(clades, sides)
    with_the_edge = clade_counts[rows].sum(axis=0) - clade_counts[rows] - counts
    probabilities = counts / (with_the_edge + _ATTACHMENT_DRAWS)
    slowness = np.zeros((len(clades), 2))
    np.add.at(slowness, (rows, np.array([[1], [0], [0]])), seen.variances[common])
    total = clade_counts @ slowness.sum(axis=1) / draws
    regrafts = _REGRAFTS * clade_counts.sum() / draws * slowness / (total + _SETTLED)
    return (
        attachment_keys(sides.ravel(), np.roll(sides, 1, axis=0).ravel()),
        np.append(0.0, probabilities),
        np.vstack([[0, 0], regrafts.clip(max=_MOST_REGRAFTS)]),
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
        *lengths,
        centres,
        slopes,
        factors,
        inverses,
        dimensions,
        float(constant),
    )  # type: ignore[call-arg]
