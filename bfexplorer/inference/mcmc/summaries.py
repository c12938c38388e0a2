"""Draws in the forms that the rest of the package uses."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bfexplorer.inference.mcmc.chain import State, new_state
from bfexplorer.inference.mcmc.sweep import Draws
from bfexplorer.inference.mcmc.target import Floats, Target
from bfexplorer.inference.mcmc.tree import CHILD, CLADE, Integers, taxon_keys
from bfexplorer.likelihood.partials_model import SPANS, natural_values, parameter_names
from bfexplorer.models.sharing import MULTIPLIERS
from bfexplorer.models.substitution import BASE_PAIRS
from bfexplorer.trees.distribution import TreeDistribution
from bfexplorer.trees.splits import EdgeLengths, Topology
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA

TREE_LENGTH = "tree length"

_PARTS = {
    "exchangeabilities": [f"r({'ACGT'[i]}<->{'ACGT'[j]})" for i, j in BASE_PAIRS],
    "frequencies": [f"pi({base})" for base in "ACGT"],
}
_MRBAYES_NAMES = {TREE_LENGTH: "TL", "multiplier": "m", "shape": "alpha", "invariant": "pinvar"}


def distinct_clades(draws: Draws) -> tuple[NDArray[np.object_], Integers]:
    """The clades as `trees.splits` writes them, in increasing order; and which each edge of each draw has."""
    labels, taxa = draws.labels.reshape(-1, 4), (draws.labels.shape[1] + 3) // 2
    keys, example, index = np.unique(labels[:, CLADE], return_index=True, return_inverse=True)
    index = index.reshape(draws.size, -1)
    if taxa <= MAX_SAMPLED_TAXA:
        return keys.astype(object) << 1, index
    child_of = dict(labels[example][:, [CLADE, CHILD]].tolist())
    known = {key: 2 << taxon for taxon, key in enumerate(taxon_keys(taxa).tolist())}

    def members(key: int) -> int:
        if key not in known:
            known[key] = members(child_of[key]) | members(key ^ child_of[key])
        return known[key]

    clades = np.array([members(key) for key in child_of], object)
    order = clades.argsort()
    return clades[order], order.argsort()[index]


def topologies(draws: Draws) -> list[Topology]:
    clades, index = distinct_clades(draws)
    internal = np.sort(index[draws.labels[..., CHILD] > 0].reshape(draws.size, -1))
    return list(map(tuple, clades[internal[:, :-1]].tolist()))  # the last is the first taxon's edge


def in_edge_order(draws: Draws, lengths: NDArray) -> NDArray:
    """Each draw's lengths, in the order of `edge_clades`."""
    clades, index = distinct_clades(draws)
    ranks = np.where(draws.labels[..., CHILD] > 0, index + len(clades), index)
    return np.roll(np.take_along_axis(lengths, ranks.argsort(axis=1), axis=1), 1, axis=1)


def last_state(target: Target, draws: Draws, rng: Generator) -> State:
    """For a chain to go on from the last of these draws."""
    last = draws.select(slice(-1, None))
    state = new_state(target, topologies(last)[0], rng)
    for edge_set in range(target.edge_sets):
        state.log_lengths[edge_set] = in_edge_order(last, last.log_proportions[:, edge_set])[0]
    return state._replace(log_rates=last.log_tree_lengths[0].copy(), values=last.values[0].copy())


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
    clades, index = distinct_clades(draws)
    return [
        dict(zip(*tree, strict=True)) for tree in zip(clades[index].tolist(), lengths.tolist(), strict=True)
    ]


def mean_edges(draws: Draws, lengths: Floats) -> EdgeLengths:
    """Every clade's mean edge length, over the draws that have it."""
    clades, index = distinct_clades(draws)
    means = np.bincount(index.ravel(), lengths.ravel()) / np.bincount(index.ravel())
    return dict(zip(clades.tolist(), means.tolist(), strict=True))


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
