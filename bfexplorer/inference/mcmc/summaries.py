"""Draws in the forms that the rest of the package uses."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.mcmc.sweep import Draws
from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.inference.mcmc.tree import CHILD, CLADE
from bfexplorer.trees.distribution import TreeDistribution
from bfexplorer.trees.splits import EdgeLengths, Topology


def clades(draws: Draws) -> NDArray[np.uint64]:
    """By draw and edge, as `trees.splits` writes them."""
    return draws.labels[..., CLADE].astype(np.uint64) << np.uint64(1)


def topologies(draws: Draws) -> list[Topology]:
    internal = clades(draws)[draws.labels[..., CHILD] > 0].reshape(draws.size, -1)
    return list(map(tuple, np.sort(internal, axis=1)[:, :-1].tolist()))  # the last is the first taxon's edge


def topology_distribution(draws: Draws) -> TreeDistribution:
    counts, taxa = Counter(topologies(draws)), (draws.labels.shape[1] + 3) // 2
    return TreeDistribution(taxa, {topology: count / draws.size for topology, count in counts.items()})


def gene_edges(draws: Draws, gene: int) -> Floats:
    """One gene's edge lengths, by draw and edge."""
    edge_set, rate = (
        min(gene, draws.log_proportions.shape[1] - 1),
        min(gene, draws.log_tree_lengths.shape[1] - 1),
    )
    return np.exp(draws.log_proportions[:, edge_set] + draws.log_tree_lengths[:, rate, None])


def gene_coordinates(draws: Draws, gene: int) -> Floats:
    """One gene's substitution parameters by draw, linked or not."""
    return draws.values[:, gene] + draws.values[:, -1]


def as_trees(draws: Draws, lengths: Floats) -> list[EdgeLengths]:
    return [
        dict(zip(*tree, strict=True)) for tree in zip(clades(draws).tolist(), lengths.tolist(), strict=True)
    ]


def mean_edges(draws: Draws, lengths: Floats) -> EdgeLengths:
    """Every clade's mean edge length, over the draws that have it."""
    distinct, index, counts = np.unique(clades(draws).ravel(), return_inverse=True, return_counts=True)
    return dict(zip(distinct.tolist(), (np.bincount(index, lengths.ravel()) / counts).tolist(), strict=True))
