"""Tree distributions made from large samples, in which each distinct tree is taken apart only once."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bfexplorer.errors import InputError
from bfexplorer.progress import checkpoint
from bfexplorer.trees.distribution import Fork, TreeDistribution, merge
from bfexplorer.trees.splits import Topology, children

MAX_FORKS = 1_500_000


class ForkNumbers:
    """A number for every fork seen, and each tree as the numbers of its forks."""

    def __init__(self) -> None:
        self.forks: dict[Fork, int] = {}
        self.trees: dict[Topology, array[int]] = {}

    def of_tree(self, topology: Topology, root: int) -> "array[int]":
        if (numbers := self.trees.get(topology)) is None:
            forks = self.forks
            numbers = array(
                "i", [forks.setdefault(fork, len(forks)) for fork in children(topology, root).items()]
            )
            self.trees[topology] = numbers
            if len(forks) > MAX_FORKS:
                raise InputError(
                    f"These trees divide their clades in more than the limit of {MAX_FORKS:,} ways. "
                    "Thin the samples, or choose fewer taxa (--taxa)."
                )
            checkpoint()
        return numbers


@dataclass(frozen=True)
class SampledDistribution(TreeDistribution):
    """The frequencies of the binary topologies in a sample."""

    numbers: ForkNumbers = field(default_factory=ForkNumbers, repr=False, compare=False)

    @cached_property
    def _tree_forks(self) -> NDArray[np.intc]:
        root = self.root
        rows = b"".join(self.numbers.of_tree(topology, root) for topology in self.probabilities)
        return np.frombuffer(rows, np.intc).reshape(len(self.probabilities), -1)

    @cached_property
    def _used_forks(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.bincount(self._tree_forks.ravel()))

    @cached_property
    def fork_probabilities(self) -> dict[Fork, float]:
        weights = np.repeat(list(self.probabilities.values()), self._tree_forks.shape[1])
        totals = np.bincount(self._tree_forks.ravel(), weights)[self._used_forks]
        forks = list(self.numbers.forks)
        return dict(zip(map(forks.__getitem__, self._used_forks.tolist()), totals.tolist(), strict=True))

    @cached_property
    def coverage(self) -> float:
        """The conditional clade probability of the distinct topologies that were sampled."""
        clades = self.clade_probabilities
        conditional = np.zeros(self._used_forks[-1] + 1)
        conditional[self._used_forks] = [
            share / clades[fork[0]] for fork, share in self.fork_probabilities.items()
        ]
        return min(1.0, float(conditional[self._tree_forks].prod(axis=1).sum()))


def from_counts(
    samples: Sequence[Mapping[Topology, int]], taxon_count: int, *, rooted: bool
) -> tuple[list[SampledDistribution], SampledDistribution]:
    """Each sample's distribution, and their merger with equal weights."""
    numbers = ForkNumbers()
    distributions = []
    for counts in samples:
        total = sum(counts.values())
        frequencies = {topology: count / total for topology, count in counts.items()}
        distributions.append(SampledDistribution(taxon_count, frequencies, rooted, numbers=numbers))
    if len(distributions) == 1:
        return distributions, distributions[0]
    return distributions, SampledDistribution(
        taxon_count, merge(distributions).probabilities, rooted, numbers=numbers
    )
