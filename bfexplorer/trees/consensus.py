"""Majority-rule consensus trees."""

from dataclasses import dataclass

from bfexplorer.trees.distribution import TreeDistribution
from bfexplorer.trees.splits import EdgeLengths, edge_clades


@dataclass(frozen=True)
class Consensus:
    """An unrooted tree that may have polytomies, and the probability of each internal edge's clade."""

    edges: EdgeLengths
    support: dict[int, float]


def majority_rule(distribution: TreeDistribution, lengths: EdgeLengths) -> Consensus:
    """The clades of probability over a half, which always fit one tree, with their `lengths`."""
    support = {
        clade: min(probability, 1.0)
        for clade, probability in sorted(distribution.clade_probabilities.items())
        if probability > 0.5 + 1e-9 and clade != distribution.root  # an exact half may be rounded up
    }
    clades = edge_clades(tuple(support), distribution.taxon_count)
    return Consensus({clade: lengths[clade] for clade in clades}, support)
