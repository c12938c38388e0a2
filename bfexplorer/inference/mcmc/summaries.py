"""Draws in the forms that the rest of the package uses."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.mcmc.sweep import Draws
from bfexplorer.inference.mcmc.target import MULTIPLIERS, Floats, Target
from bfexplorer.inference.mcmc.tree import CHILD, CLADE
from bfexplorer.likelihood.partials_model import SPANS, natural_values, parameter_names
from bfexplorer.models.substitution import BASE_PAIRS
from bfexplorer.trees.distribution import TreeDistribution
from bfexplorer.trees.splits import EdgeLengths, Topology

TREE_LENGTH = "tree length"

_PARTS = {
    "exchangeabilities": [f"r({'ACGT'[i]}<->{'ACGT'[j]})" for i, j in BASE_PAIRS],
    "frequencies": [f"pi({base})" for base in "ACGT"],
}
_MRBAYES_NAMES = {TREE_LENGTH: "TL", "multiplier": "m", "shape": "alpha", "invariant": "pinvar"}


def clades(draws: Draws) -> NDArray[np.uint64]:
    """By draw and edge, as `trees.splits` writes them."""
    return draws.labels[..., CLADE].astype(np.uint64) << np.uint64(1)


def topologies(draws: Draws) -> list[Topology]:
    internal = clades(draws)[draws.labels[..., CHILD] > 0].reshape(draws.size, -1)
    return list(map(tuple, np.sort(internal, axis=1)[:, :-1].tolist()))  # the last is the first taxon's edge


def topology_distribution(draws: Draws) -> TreeDistribution:
    """Topologies are in order of clade credibility, which settles `best` when none was drawn twice."""
    _, index, seen = np.unique(draws.labels[..., CLADE].ravel(), return_inverse=True, return_counts=True)
    credibility = np.log(seen)[index].reshape(draws.size, -1).sum(axis=1)
    trees, taxa = topologies(draws), (draws.labels.shape[1] + 3) // 2
    counts = Counter(trees[draw] for draw in np.argsort(-credibility, kind="stable"))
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


class Series(NamedTuple):
    """One parameter's values, by chain and draw. `gene` is None if it belongs to all."""

    name: str
    gene: int | None
    values: Floats

    @property
    def column(self) -> str:
        """Its heading in a .p file, as MrBayes would write it."""
        return (
            f"{_MRBAYES_NAMES.get(self.name, self.name)}{{{'all' if self.gene is None else self.gene + 1}}}"
        )

    def partition(self, target: Target) -> str:
        return "all" if self.gene is None else target.genes[self.gene].name


def parameter_series(target: Target, chains: Sequence[Draws]) -> list[Series]:
    """Every parameter in its usual form. Tree length is first: the mean over genes, weighted by sites."""
    lengths = np.exp([chain.log_tree_lengths for chain in chains])
    overall = lengths @ target.prior.site_shares
    found = [Series(TREE_LENGTH, None, overall)]
    for gene in range(target.rates if target.rates > 1 else 0):
        found.append(Series(TREE_LENGTH, gene, lengths[..., gene]))
        if target.treatment == MULTIPLIERS:
            found.append(Series("multiplier", gene, lengths[..., gene] / overall))
    values, genes = np.array([chain.values for chain in chains]), len(target.genes)
    for name in parameter_names(target.model):
        for block in np.flatnonzero(target.prior.free[:, SPANS[name].start]).tolist():
            parts = np.moveaxis(natural_values(values[:, :, block], name), -1, 0)
            for part, series in zip(_PARTS.get(name, [name]), parts, strict=True):
                found.append(Series(part, block if block < genes > 1 else None, series))
    return found
