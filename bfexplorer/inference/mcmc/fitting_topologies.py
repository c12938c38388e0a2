"""Fitting the reference's topologies: the forks of each clade, and where each subtree attaches."""

from functools import cache
from typing import NamedTuple

import numpy as np

from bfexplorer.inference.mcmc.target import Floats, Target
from bfexplorer.inference.mcmc.tree import CHILD, CLADE, FORK, Integers, attachment_keys
from bfexplorer.trees.distribution import log_rooted_topologies
from bfexplorer.trees.splits import Topology

_NOVELTY = 0.04  # about half this share of the reference's topologies, at least, hold an unsampled fork
_ATTACHMENT_DRAWS = 3  # one seen less often guides no move
_BATCHES = 12  # of consecutive draws, whose differences show which subtrees are slow to move
_REGRAFTS, _MOST_REGRAFTS = 0.75, 12  # in a sweep: for each edge on average, and for any one subtree
_SETTLED = 0.01  # where the batches' variances sum to less, fewer regrafts are made


class TopologyFit(NamedTuple):
    """Keys and entries for the reference's hash table, and the rest of its fields on topologies, by name."""

    keys: Integers
    entries: Integers
    fields: dict


def uniform_topologies(target: Target, backbone: Topology = ()) -> TopologyFit:
    """All that fit the target's constraint and the backbone are equally likely."""
    required = sorted({*target.within, *backbone}, reverse=True)
    fields = {
        "novelty": np.ones(1),
        "first_fork": np.zeros(2, np.int64),
        "fork_children": np.zeros(1, np.int64),
        "fork_probabilities": np.zeros(1),
        "uniform_forks": _uniform_forks(target.taxa),
        "constraint": np.array([clade >> 1 for clade in required], np.int64),
        "attachments": np.zeros(1),
        "regrafts": np.zeros((1, 2)),
    }
    return TopologyFit(np.zeros(0, np.int64), np.zeros(0, np.int64), fields)


def fit_topologies(
    target: Target, labels: Integers, clades: Integers, clade_of: Integers, backbone: Topology | None
) -> TopologyFit:
    """`clades` are the distinct ones among the draws' `labels`, and `clade_of` says which each edge has."""
    seen, clade_counts = _SeenForks.of(labels, clade_of), np.bincount(clade_of.ravel())
    attached, attachments, regrafts = _fit_attachments(seen, clades, clade_counts, len(labels))
    fields = uniform_topologies(target, backbone or ()).fields | {
        "attachments": attachments,
        "regrafts": regrafts,
    }
    fields |= _fit_forks(seen, clade_counts, target.edges, cautious=backbone is not None)
    entries = np.concatenate([np.arange(len(seen.counts)), np.arange(len(attached))]) + 1
    return TopologyFit(np.concatenate([seen.labels[:, FORK], attached]), entries, fields)


@cache
def _uniform_forks(taxa: int) -> Floats:
    log_rooted, sizes = np.array([log_rooted_topologies(size) for size in range(2 * taxa)]), np.arange(taxa)
    return np.exp(log_rooted[sizes, None] + log_rooted[sizes] - log_rooted[sizes[:, None] + sizes])


class _SeenForks(NamedTuple):
    """The distinct forks of some draws, clade by clade and commonest first."""

    labels: Integers
    owners: Integers  # each one's clade
    counts: Integers
    variances: Floats  # of its frequency, between batches of draws

    @classmethod
    def of(cls, labels: Integers, clade_of: Integers) -> "_SeenForks":
        internal = labels[..., CHILD] > 0
        keys, fork_of, counts = np.unique(
            labels[..., FORK][internal], return_inverse=True, return_counts=True
        )
        example = np.zeros(len(keys), int)
        example[fork_of] = np.flatnonzero(internal)
        batch_of = np.arange(len(fork_of)) * _BATCHES // len(fork_of)
        batches = np.bincount(fork_of * _BATCHES + batch_of, minlength=_BATCHES * len(keys))
        variances = batches.reshape(-1, _BATCHES).var(axis=1) * (_BATCHES / len(labels)) ** 2
        owners = clade_of.ravel()[example]
        order = np.lexsort((-counts, owners))
        return cls(labels.reshape(-1, 4)[example[order]], owners[order], counts[order], variances[order])


def _fit_forks(seen: _SeenForks, clade_counts: Integers, edges: int, *, cautious: bool) -> dict:
    """A `cautious` fit gives new forks their full share. Fork number 0 stands for none."""
    # Good (1953): the share of forks seen only once estimates the share never seen.
    unseen = np.bincount(seen.owners, seen.counts == 1, len(clade_counts)) / clade_counts
    novelty = np.minimum(cautious * unseen + _NOVELTY / edges, 1.0)
    probabilities = (1 - novelty[seen.owners]) * seen.counts / clade_counts[seen.owners]
    return {
        "novelty": np.append(1.0, novelty),
        "first_fork": np.searchsorted(seen.owners, np.arange(-1, len(clade_counts) + 1)).astype(np.int64) + 1,
        "fork_children": np.append(0, seen.labels[:, CHILD]),
        "fork_probabilities": np.append(0.0, probabilities),
    }


def _fit_attachments(
    seen: _SeenForks, clades: Integers, clade_counts: Integers, draws: int
) -> tuple[Integers, Floats, Floats]:
    """The keys and probabilities of attachments, and each subtree's share of the regrafts.

    A fork attaches any of its three subtrees to the edge between the other two. Regrafts go to the subtrees
    whose attachments vary most between batches, since those few hold back the whole chain.
    """
    common = seen.counts >= _ATTACHMENT_DRAWS
    parents, children = seen.labels[common, CLADE], seen.labels[common, CHILD]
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
