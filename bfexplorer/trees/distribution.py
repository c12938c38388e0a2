"""Distributions over topologies, and the information and dissonance of Lewis et al. 2016 (Galax)."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from bfexplorer.trees.splits import Topology, children, root_clade

Fork = tuple[int, tuple[int, ...]]  # a clade and its children


@lru_cache(maxsize=16384)
def forks(topology: Topology, root: int) -> tuple[Fork, ...]:
    return tuple(children(topology, root).items())


@dataclass(frozen=True)
class TreeDistribution:
    """Probabilities that sum to one. If `rooted`, clades may hold any taxon and the root is not listed."""

    taxon_count: int
    probabilities: Mapping[Topology, float]
    rooted: bool = False

    @property
    def root(self) -> int:
        return root_clade(self.taxon_count) | self.rooted

    @property
    def best(self) -> Topology:
        return max(self.probabilities, key=self.probabilities.__getitem__)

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
    def clade_probabilities(self) -> dict[int, float]:
        """The probability of each clade of two or more taxa, the root included."""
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
        """H*, the entropy of the conditional clade distribution (Larget 2013), in natural logs."""
        return sum(self.clade_entropies.values())

    @property
    def prior_entropy(self) -> float:
        return log_rooted_topologies(self.root.bit_count())

    @property
    def information(self) -> float:
        """The percentage of the uniform prior's entropy that the data removed."""
        return max(0.0, 100 * (1 - self.entropy / self.prior_entropy))


def log_rooted_topologies(taxon_count: int) -> float:
    """The log number of rooted binary topologies, which is that of unrooted ones with one more taxon."""
    return sum(math.log(odd) for odd in range(3, 2 * taxon_count - 2, 2))


def merge(distributions: Sequence[TreeDistribution]) -> TreeDistribution:
    """The mixture that gives each distribution equal weight."""
    merged: dict[Topology, float] = defaultdict(float)
    for distribution in distributions:
        for topology, probability in distribution.probabilities.items():
            merged[topology] += probability / len(distributions)
    return TreeDistribution(distributions[0].taxon_count, dict(merged), distributions[0].rooted)


def dissonance(distributions: Sequence[TreeDistribution]) -> float:
    """D: the entropy of the merged distribution, less the mean of the separate entropies."""
    mean_entropy = sum(distribution.entropy for distribution in distributions) / len(distributions)
    return max(0.0, merge(distributions).entropy - mean_entropy)
