"""Distributions over topologies, and the information and dissonance of Lewis et al. 2016 (Galax)."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bfexplorer.trees.splits import Topology, children, membership, restricted
from bfexplorer.trees.topologies import MIN_TAXA

Fork = tuple[int, tuple[int, ...]]  # a clade and its children


@lru_cache(maxsize=16384)
def forks(topology: Topology, root: int) -> tuple[Fork, ...]:
    return tuple(children(topology, root).items())


class ForkTable(NamedTuple):
    """Every node that some binary tree of a distribution has."""

    clades: Sequence[int]
    children: NDArray[np.integer]  # by node: the places of its two children in `clades`
    probabilities: NDArray[np.float64]  # by node


class Distribution(ABC):
    """Probabilities of topologies, which hold every taxon but those `absent`."""

    taxon_count: int
    absent: int
    rooted: bool

    if TYPE_CHECKING:

        @property
        def probabilities(self) -> Mapping[Topology, float]: ...

    @property
    def present(self) -> int:
        return (1 << self.taxon_count) - 1 & ~self.absent

    @property
    def root(self) -> int:
        return self.present if self.rooted else self.present & self.present - 1

    @property
    @abstractmethod
    def best(self) -> Topology: ...

    @property
    @abstractmethod
    def best_probability(self) -> float: ...

    @property
    @abstractmethod
    def fork_table(self) -> ForkTable: ...

    @property
    @abstractmethod
    def entropy(self) -> float:
        """H*, the entropy of the conditional clade distribution (Larget 2013), in natural logs."""

    @abstractmethod
    def on(self, taxa: int) -> Self:
        """The distribution of the unrooted trees of these taxa, which must all be present."""

    @classmethod
    @abstractmethod
    def merged_entropy(cls, distributions: Sequence[Self]) -> float:
        """H* of the mixture that gives each equal weight. They have the same taxa."""

    @cached_property
    def clade_probabilities(self) -> dict[int, float]:
        """The probability of each clade of two or more taxa, the root included."""
        table, found = self.fork_table, defaultdict[int, float](float)
        for (left, right), probability in zip(
            table.children.tolist(), table.probabilities.tolist(), strict=True
        ):
            found[table.clades[left] | table.clades[right]] += probability
        return dict(found)

    @property
    def prior_entropy(self) -> float:
        return log_rooted_topologies(self.root.bit_count())

    @property
    def information(self) -> float:
        """The percentage of the uniform prior's entropy that the data removed. Three taxa have none."""
        return max(0.0, 100 * (1 - self.entropy / self.prior_entropy)) if self.prior_entropy else 0.0


@dataclass(frozen=True)
class TreeDistribution(Distribution):
    """Probabilities that sum to one. If `rooted`, clades may hold any taxon and the root is not listed."""

    taxon_count: int
    probabilities: Mapping[Topology, float]
    rooted: bool = False
    absent: int = 0

    @property
    def best(self) -> Topology:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def best_probability(self) -> float:
        return max(self.probabilities.values())

    @cached_property
    def fork_probabilities(self) -> dict[Fork, float]:
        """How probable it is that a clade is in the tree and splits in a given way."""
        found: dict[Fork, float] = defaultdict(float)
        root = self.root
        for topology, probability in self.probabilities.items():
            for fork in forks(topology, root):
                found[fork] += probability
        return dict(found)

    @cached_property
    def fork_table(self) -> ForkTable:
        places: dict[int, int] = {}
        pairs = [[places.setdefault(c, len(places)) for c in below] for _, below in self.fork_probabilities]
        probabilities = np.array(list(self.fork_probabilities.values()))
        return ForkTable(list(places), np.array(pairs, np.intp).reshape(-1, 2), probabilities)

    @cached_property
    def clade_probabilities(self) -> dict[int, float]:
        """Not from `fork_table`, since trees from files may have polytomies."""
        found: dict[int, float] = defaultdict(float)
        for (clade, _), probability in self.fork_probabilities.items():
            found[clade] += probability
        return dict(found)

    @cached_property
    def clade_entropies(self) -> dict[int, float]:
        """Each clade's share of the entropy: its probability times the entropy of how it splits."""
        found = dict.fromkeys(self.clade_probabilities, 0.0)
        for (clade, _), probability in self.fork_probabilities.items():
            if probability > 0:
                found[clade] -= probability * math.log(probability / self.clade_probabilities[clade])
        return found

    @property
    def entropy(self) -> float:
        return sum(self.clade_entropies.values())

    def on(self, taxa: int) -> "TreeDistribution":
        if taxa == self.present:
            return self
        pruned: dict[Topology, float] = defaultdict(float)
        for topology, probability in self.probabilities.items():
            pruned[_pruned(topology, taxa)] += probability
        return TreeDistribution(self.taxon_count, dict(pruned), absent=(1 << self.taxon_count) - 1 & ~taxa)

    @classmethod
    def merged_entropy(cls, distributions: Sequence["TreeDistribution"]) -> float:
        return merge(distributions).entropy


_pruned = lru_cache(maxsize=1 << 17)(restricted)


def log_rooted_topologies(taxon_count: int) -> float:
    """The log number of rooted binary topologies, which is that of unrooted ones with one more taxon."""
    return sum(math.log(odd) for odd in range(3, 2 * taxon_count - 2, 2))


def merge(distributions: Sequence[TreeDistribution]) -> TreeDistribution:
    """The mixture that gives each distribution equal weight. They have the same taxa."""
    merged: dict[Topology, float] = defaultdict(float)
    for distribution in distributions:
        for topology, probability in distribution.probabilities.items():
            merged[topology] += probability / len(distributions)
    first = distributions[0]
    return TreeDistribution(first.taxon_count, dict(merged), first.rooted, first.absent)


def common_ground(distributions: Sequence[Distribution]) -> tuple[list[int], int]:
    """The distributions that dissonance compares, and the taxa on which it does.

    That is all those of four or more taxa, on the taxa that they all have. Where these are fewer than four,
    taxa are added from the commonest on, for as long as gives the most internal edges over all that remain.
    """
    masks = [each.present for each in distributions]
    chosen = [place for place, mask in enumerate(masks) if mask.bit_count() >= MIN_TAXA]
    common = -1
    for place in chosen:
        common &= masks[place]
    if len(chosen) < 2 or common.bit_count() >= MIN_TAXA:
        return chosen, common if chosen else 0
    has = membership(masks, distributions[0].taxon_count) > 0
    best: tuple[int, list[int], int] = 0, [], 0
    kept, taxa, unused = np.ones(len(masks), bool), 0, np.ones(has.shape[1], bool)
    while unused.any():
        taxon = int(np.where(unused, has[kept].sum(axis=0), -1).argmax())
        kept, taxa, unused[taxon] = kept & has[:, taxon], taxa | 1 << taxon, False
        if (edges := int(kept.sum()) * (taxa.bit_count() - 3)) > best[0] and kept.sum() > 1:
            best = edges, np.flatnonzero(kept).tolist(), taxa
    return best[1:]


def dissonance(distributions: Sequence[Distribution]) -> float:
    """D: the entropy of the merged distribution, less the mean of the separate ones, on common ground."""
    chosen, taxa = common_ground(distributions)
    if len(chosen) < 2:
        return 0.0
    pruned = [distributions[place].on(taxa) for place in chosen]
    mean_entropy = sum(each.entropy for each in pruned) / len(pruned)
    return max(0.0, pruned[0].merged_entropy(pruned) - mean_entropy)
