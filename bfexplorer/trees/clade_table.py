"""Where tree distributions disagree, clade by clade."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from bfexplorer.trees.distribution import Distribution, TreeDistribution, log_rooted_topologies, merge
from bfexplorer.trees.splits import Topology, compatible

FIRM_SUPPORT = 0.95

_log_topologies = cache(log_rooted_topologies)


@dataclass(frozen=True)
class CladeConflict:
    """Two clades that no tree can hold, and for each the places of the distributions in which it is firm."""

    first: int
    first_backers: tuple[int, ...]
    second: int
    second_backers: tuple[int, ...]


@dataclass(frozen=True)
class CladeShare:
    """One clade's share of the merged information and of the dissonance, in natural logs."""

    clade: int
    merged_probability: float
    probabilities: tuple[float, ...]
    information: float
    dissonance: float


def supported_clades(distribution: Distribution, threshold: float = FIRM_SUPPORT) -> Topology:
    """The clades with at least this probability. Above one half they form a tree, perhaps with polytomies."""
    floor = threshold - 1e-9  # probabilities are sums, so 19 trees of 20 can fall a hair short of 0.95
    firm = (clade for clade, probability in distribution.clade_probabilities.items() if probability >= floor)
    return tuple(sorted(clade for clade in firm if clade != distribution.root))


def conflicting_clades(firm: Iterable[Topology]) -> Iterator[CladeConflict]:
    """Every incompatible pair among some distributions' `supported_clades`, the most widely held first."""
    backers = defaultdict(list)
    for place, clades in enumerate(firm):
        for clade in clades:
            backers[clade].append(place)
    for first, second in combinations(sorted(backers, key=lambda clade: -len(backers[clade])), 2):
        if not compatible(first, second):
            yield CladeConflict(first, tuple(backers[first]), second, tuple(backers[second]))


def clade_shares(
    distributions: Sequence[TreeDistribution], *, merged: TreeDistribution | None = None, least: float = 0.0
) -> list[CladeShare]:
    """Information and dissonance split by clade (Lewis et al. 2016), the most dissonant first.

    A clade is listed if its probability reaches `least` in some distribution. Pass `merged` if it is at hand.
    """
    merged = merged or merge(distributions)
    listed = {clade for each in distributions for clade in (each.root, *supported_clades(each, least))}
    # A clade's information is what its splits remove of the prior's entropy, less what they leave open.
    removed: dict[int, float] = defaultdict(float)
    for (clade, below), probability in merged.fork_probabilities.items():
        if clade in listed:
            left = sum(_log_topologies(child.bit_count()) for child in below)
            removed[clade] += probability * (_log_topologies(clade.bit_count()) - left)
    shares = []
    for clade in listed:
        entropy = merged.clade_entropies[clade]
        mean_entropy = sum(each.clade_entropies.get(clade, 0.0) for each in distributions) / len(
            distributions
        )
        probabilities = tuple(each.clade_probabilities.get(clade, 0.0) for each in distributions)
        support = merged.clade_probabilities[clade]
        shares.append(
            CladeShare(clade, support, probabilities, removed[clade] - entropy, entropy - mean_entropy)
        )
    return sorted(shares, key=lambda share: (-round(share.dissonance, 12), -share.information, share.clade))
