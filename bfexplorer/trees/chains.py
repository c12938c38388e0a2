"""The topologies that several Markov chains drew, as arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bfexplorer.trees.distribution import Distribution, ForkTable
from bfexplorer.trees.entropy import held_out_entropy
from bfexplorer.trees.splits import Topology, children, clades_of, mask_of, membership, restricted, root_clade


@dataclass(frozen=True, eq=False)
class ChainTrees(Distribution):
    """Each distinct clade, node and tree is held once.

    Attributes:
        nodes: The places of each node's two children in `clades`.
        trees: The nodes of each distinct tree.
        draws: Chains by draws: which tree each is.
    """

    taxon_count: int
    clades: Sequence[int]
    nodes: NDArray[np.int32]
    trees: NDArray[np.int32]
    draws: NDArray[np.int32]
    absent: int = 0
    rooted = False

    @classmethod
    def of(cls, chains: Sequence[Sequence[Topology]], taxon_count: int) -> "ChainTrees":
        trees: dict[Topology, int] = {}
        draws = [[trees.setdefault(topology, len(trees)) for topology in chain] for chain in chains]
        nodes: dict[tuple[int, ...], int] = {}
        root = root_clade(taxon_count)
        rows = [[nodes.setdefault(pair, len(nodes)) for pair in children(t, root).values()] for t in trees]
        return cls(taxon_count, *_indexed(nodes), np.array(rows, np.int32), np.array(draws, np.int32))

    def placed(self, taxa: Sequence[int], taxon_count: int) -> "ChainTrees":
        """The same draws among more taxa, or in another order: taxon i becomes number `taxa[i]`."""
        rows = np.zeros((len(self.clades), taxon_count), bool)
        rows[:, taxa] = membership(self.clades, self.taxon_count)
        return self._seen_among(clades_of(rows), mask_of(taxa), taxon_count)

    def on(self, taxa: int) -> "ChainTrees":
        return self if taxa == self.present else self._seen_among(self.clades, taxa, self.taxon_count)

    def _seen_among(self, clades: Sequence[int], present: int, taxon_count: int) -> "ChainTrees":
        """A node remains if each of its three sides keeps a taxon. Its children are away from the first."""
        first, places = present & -present, []
        nodes: dict[tuple[int, ...], int] = {}
        for left, right in self.nodes.tolist():
            one, other = clades[left] & present, clades[right] & present
            sides = sorted(side for side in (one, other, present ^ one ^ other) if not side & first)
            places.append(nodes.setdefault(tuple(sides), len(nodes)) if sides[0] else -1)
        rows = np.sort(np.array(places, np.int32)[self.trees])[:, 2 - present.bit_count() :]
        keys = np.ascontiguousarray(rows).view(f"V{4 * rows.shape[1]}").ravel()
        _, distinct, of_tree = np.unique(keys, return_index=True, return_inverse=True)
        draws, absent = of_tree.astype(np.int32)[self.draws], (1 << taxon_count) - 1 ^ present
        return ChainTrees(taxon_count, *_indexed(nodes), rows[distinct], draws, absent)

    def topology(self, tree: int) -> Topology:
        return restricted((self.clades[c] for c in self.nodes[self.trees[tree]].ravel()), self.present)

    @cached_property
    def frequencies(self) -> NDArray[np.float64]:
        """Of each distinct tree."""
        return np.bincount(self.draws.ravel(), minlength=len(self.trees)) / self.draws.size

    @cached_property
    def probabilities(self) -> dict[Topology, float]:
        return {self.topology(tree): share for tree, share in enumerate(self.frequencies.tolist())}

    @cached_property
    def best(self) -> Topology:
        """The commonest tree or, among equals, the one with the most credible nodes."""
        credibility = np.log(self.fork_table.probabilities)[self.trees].sum(axis=1)
        return self.topology(int(np.lexsort((credibility, self.frequencies))[-1]))

    @property
    def best_probability(self) -> float:
        return float(self.frequencies.max())

    @cached_property
    def node_counts(self) -> NDArray[np.intp]:
        """Chains by nodes."""
        return np.array([np.bincount(self.trees[c].ravel(), minlength=len(self.nodes)) for c in self.draws])

    @cached_property
    def fork_table(self) -> ForkTable:
        return ForkTable(self.clades, self.nodes, self.node_counts.sum(axis=0) / self.draws.size)

    @cached_property
    def entropy(self) -> float:
        return held_out_entropy(self.clades, self.nodes, self.node_counts)

    @classmethod
    def merged_entropy(cls, distributions: Sequence["ChainTrees"]) -> float:
        nodes: dict[tuple[int, ...], int] = {}
        places = [
            [nodes.setdefault((each.clades[a], each.clades[b]), len(nodes)) for a, b in each.nodes.tolist()]
            for each in distributions
        ]
        draws = min(each.draws.size for each in distributions)
        counts = np.zeros((max(len(each.draws) for each in distributions), len(nodes)))
        for each, own in zip(distributions, places, strict=True):
            counts[: len(each.draws), own] += each.node_counts * (draws / each.draws.size)
        return held_out_entropy(*_indexed(nodes), counts)


def _indexed(nodes: Iterable[tuple[int, ...]]) -> tuple[list[int], NDArray[np.int32]]:
    places: dict[int, int] = {}
    pairs = [[places.setdefault(clade, len(places)) for clade in pair] for pair in nodes]
    return list(places), np.array(pairs, np.int32)
