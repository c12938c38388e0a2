"""A first tree from many genes' posteriors: neighbour joining on the edges between taxa (Liu & Yu 2011)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bfexplorer.trees.distribution import Distribution
from bfexplorer.trees.splits import Topology, membership, unrooted


def internode_tree(
    posteriors: Sequence[Distribution], tips: Sequence[int], within: Topology = ()
) -> Topology:
    """A binary tree of `tips`, which are sets of the genes' taxa, that has every clade of `within`."""
    total, genes = np.zeros((2, len(tips), len(tips)))
    for posterior in posteriors:
        table, count = posterior.fork_table, posterior.taxon_count
        weights = np.bincount(table.children.ravel(), table.probabilities.repeat(2), len(table.clades))
        own = membership([tip & posterior.present for tip in tips], count)
        shares = own / np.maximum(own.sum(axis=1, keepdims=True), 1)
        both = np.outer(own.any(axis=1), own.any(axis=1))
        total += _path_lengths(membership(table.clades, count) @ shares.T, weights) * both
        genes += both
    distances = np.where(genes > 0, total / np.maximum(genes, 1), total.sum() / max(genes.sum(), 1))
    # Neighbour joining finds any edge that is long beside the other distances.
    distances += _path_lengths(membership(within, len(tips)), np.full(len(within), 100.0 * len(tips)))
    return _neighbour_joining(distances)


def _path_lengths(inside: NDArray, lengths: NDArray) -> NDArray[np.float64]:
    """Between all tips, given each edge's length and the tips on one side of it."""
    depths = lengths @ inside
    return depths[:, None] + depths - 2 * (inside.T * lengths) @ inside


def _neighbour_joining(distances: NDArray) -> Topology:
    count = len(distances)
    nodes, clades = [1 << tip for tip in range(count)], []
    np.fill_diagonal(distances, 0)
    while len(nodes) > 3:
        sums = distances.sum(axis=1)
        criterion = (len(nodes) - 2) * distances - sums - sums[:, None]
        np.fill_diagonal(criterion, np.inf)
        first, second = sorted(divmod(int(criterion.argmin()), len(nodes)))
        joined = (distances[first] + distances[second] - distances[first, second]) / 2
        distances[first] = distances[:, first] = joined
        distances = np.delete(np.delete(distances, second, axis=0), second, axis=1)
        nodes[first] |= nodes.pop(second)
        clades.append(nodes[first])
    return unrooted(clades, count)
