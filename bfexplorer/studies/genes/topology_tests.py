"""Do genes share a topology? Asked of their posteriors alone, so that a missing taxon has no say.

Marginal likelihoods cannot be used for this where taxa are missing. A taxon of all `?` prefers to join a long
edge, and over many genes that preference can outweigh the data.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from bfexplorer.progress import checkpoint
from bfexplorer.trees.clade_table import supported_clades
from bfexplorer.trees.distribution import Distribution, TreeDistribution
from bfexplorer.trees.splits import Topology, restricted
from bfexplorer.trees.topologies import MIN_TAXA, tree_space

_LEAST_PROBABILITY = 1e-12  # of a topology too poor to have been ranked
_CHUNK_ENTRIES = 2_000_000


@lru_cache(maxsize=256)
def _seen_topologies(taxon_count: int, present: int) -> tuple[dict[Topology, int], NDArray[np.intp]]:
    """The topologies of some taxa, numbered; and which of them each topology of all the taxa has."""
    numbers: dict[Topology, int] = {}
    seen = [restricted(topology, present) for topology in tree_space(taxon_count).topologies]
    return numbers, np.array([numbers.setdefault(topology, len(numbers)) for topology in seen])


def relative_likelihoods(posteriors: Sequence[Distribution]) -> NDArray[np.float64]:
    """Genes by all the topologies of up to 8 taxa. Each row has a mean of 1."""
    rows = []
    for posterior in posteriors:
        assert isinstance(posterior, TreeDistribution)
        numbers, seen = _seen_topologies(posterior.taxon_count, posterior.present)
        own = np.full(len(numbers), _LEAST_PROBABILITY)
        own[[numbers[topology] for topology in posterior.probabilities]] += list(
            posterior.probabilities.values()
        )
        rows.append(own[seen] * len(own))
    return np.array(rows)


def log_bf_of_sharing(posteriors: Sequence[Distribution]) -> float:
    """One topology over one for each, on up to 8 taxa. Two genes are compared on the taxa that both have."""
    if len(posteriors) == 2:
        return float(on_shared_taxa(posteriors)[0, 1])
    logs = np.sum([np.log(relative_likelihoods(some)).sum(axis=0) for some in _chunks(posteriors)], axis=0)
    return float(logs.max() + math.log(np.exp(logs - logs.max()).mean()))


def _chunks(posteriors: Sequence[Distribution], size: int = 200) -> list[Sequence[Distribution]]:
    return [posteriors[start : start + size] for start in range(0, len(posteriors), size)]


def on_shared_taxa(posteriors: Sequence[Distribution]) -> NDArray[np.float64]:
    """Genes by genes: that log Bayes factor for each pair. It is 0 where they share under four taxa."""
    table, log_bf = relative_likelihoods(posteriors), np.zeros((len(posteriors),) * 2)
    by_taxa = defaultdict(list)
    for gene, posterior in enumerate(posteriors):
        by_taxa[posterior.present].append(gene)
    for one, other in combinations_with_replacement(by_taxa, 2):
        checkpoint()
        if (one & other).bit_count() >= MIN_TAXA:
            numbers, seen = _seen_topologies(posteriors[0].taxon_count, one & other)
            first, second = (
                table[by_taxa[taxa]][:, np.argsort(seen)]
                .reshape(-1, len(numbers), len(seen) // len(numbers))
                .mean(axis=2)
                for taxa in (one, other)
            )
            block = np.log(first @ second.T / len(numbers))
            log_bf[np.ix_(by_taxa[one], by_taxa[other])], log_bf[np.ix_(by_taxa[other], by_taxa[one])] = (
                block,
                block.T,
            )
    return log_bf


def clashes(posteriors: Sequence[Distribution]) -> NDArray[np.bool_]:
    """Genes by genes, on up to 64 taxa: whether their firm clades conflict on the taxa that both have."""
    places: dict[tuple[int, int], int] = {}
    held = [
        [places.setdefault((clade, each.present ^ clade), len(places)) for clade in supported_clades(each)]
        for each in posteriors
    ]
    inside, outside = np.array(list(places), np.uint64).reshape(-1, 2).T
    against, step = np.zeros((len(posteriors), len(places)), bool), _CHUNK_ENTRIES // (len(places) + 1) + 1
    for gene, own in enumerate(held):
        checkpoint()
        for start in range(0, len(own), step):
            sides = inside[own[start : start + step], None], outside[own[start : start + step], None]
            meets = [one & other > 0 for one in sides for other in (inside, outside)]
            against[gene] |= np.logical_and.reduce(meets).any(axis=0)
    return np.array([against[:, own].any(axis=1) for own in held])
