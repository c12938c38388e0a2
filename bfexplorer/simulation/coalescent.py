"""Yule species trees, and the gene trees that the multispecies coalescent grows inside them."""

import math
from dataclasses import dataclass

import numpy as np

from bfexplorer.trees.splits import EdgeLengths, Topology, children, members, unrooted


@dataclass(frozen=True)
class ClockTree:
    """A rooted tree with every tip at height 0. `heights` holds each clade of two or more taxa."""

    heights: dict[int, float]

    @property
    def root(self) -> int:
        return max(self.heights)

    @property
    def topology(self) -> Topology:
        """Unrooted."""
        return unrooted(self.heights, self.root.bit_count())

    def children(self) -> dict[int, tuple[int, ...]]:
        return children(self.heights, self.root)

    def parents(self) -> dict[int, int]:
        return {child: parent for parent, pair in self.children().items() for child in pair}

    def height(self, clade: int) -> float:
        return self.heights.get(clade, 0.0)

    def edge_lengths(self) -> EdgeLengths:
        """Unrooted: the two edges at the root become one."""
        everyone = self.root
        edges: EdgeLengths = {}
        for clade, parent in self.parents().items():
            edge = everyone ^ clade if clade & 1 else clade
            edges[edge] = edges.get(edge, 0.0) + self.heights[parent] - self.height(clade)
        return edges


@dataclass(frozen=True)
class GeneHistory:
    """A gene tree, and how badly it fits its species tree.

    Attributes:
        deep_coalescences: Neupane et al.'s count: the ancestral populations, the root included, except
            those that exactly two lineages enter and one leaves.
        extra_lineages: Maddison's (1997) count: the lineages beyond one that leave each population.
    """

    tree: ClockTree
    deep_coalescences: int
    extra_lineages: int


@dataclass(frozen=True)
class Introgression:
    """One pulse of gene flow between two species, each given as its bit, at a height where both exist."""

    donor: int
    recipient: int
    height: float

    def tree_within(self, species_tree: ClockTree) -> ClockTree:
        """The history of a gene that crossed. With one sample from the recipient, it is again a tree."""
        return _move_tip(species_tree, self.recipient, self.donor, self.height)


def yule_tree(taxon_count: int, height: float, rng: np.random.Generator) -> ClockTree:
    """A pure-birth tree, seen just before its next speciation and scaled to `height`."""
    times = np.cumsum(rng.exponential(1 / np.arange(taxon_count, 1, -1)))
    lineages = [1 << taxon for taxon in range(taxon_count)]
    return ClockTree({_join_two(lineages, rng): height * time for time in (times / times[-1]).tolist()})


def coalesce(species_tree: ClockTree, theta: float, rng: np.random.Generator) -> GeneHistory:
    """One sample from each species; each pair of lineages in a population coalesces at rate 2 / theta."""
    ends = {clade: species_tree.heights[parent] for clade, parent in species_tree.parents().items()}
    leaving: dict[int, list[int]] = {}
    heights = {}
    deep_coalescences = 0
    for population, daughters in species_tree.children().items():
        lineages = [lineage for daughter in daughters for lineage in leaving.get(daughter, [daughter])]
        entered = len(lineages)
        time = species_tree.heights[population]
        while (count := len(lineages)) > 1:
            time += rng.exponential(theta / (count * (count - 1)))
            if time > ends.get(population, math.inf):
                break
            heights[_join_two(lineages, rng)] = time
        leaving[population] = lineages
        deep_coalescences += (entered, len(lineages)) != (2, 1)
    extra_lineages = sum(len(lineages) - 1 for lineages in leaving.values())
    return GeneHistory(ClockTree(heights), deep_coalescences, extra_lineages)


def draw_introgression(species_tree: ClockTree, rng: np.random.Generator) -> Introgression:
    """Between any two species for which it changes the unrooted topology, so never between sisters.

    It happens halfway along the shorter of their two terminal edges.
    """
    parents = species_tree.parents()
    while True:
        donor, recipient = (1 << int(each) for each in rng.permutation(species_tree.root.bit_count())[:2])
        if parents[donor] != parents[recipient]:
            height = min(species_tree.heights[parents[tip]] for tip in (donor, recipient)) / 2
            pulse = Introgression(donor, recipient, height)
            if pulse.tree_within(species_tree).topology != species_tree.topology:
                return pulse


def transfer(tree: ClockTree, rng: np.random.Generator) -> ClockTree:
    """Move one tip onto the terminal edge of a tip beyond the root, so that the unrooted topology changes."""
    sides = tree.children()[tree.root]
    while True:
        recipient, donor = (1 << int(rng.choice(members(sides[side]))) for side in rng.permutation(2))
        moved = _move_tip(tree, recipient, donor, tree.heights[tree.parents()[donor]] / 2)
        if moved.topology != tree.topology:
            return moved


def _move_tip(tree: ClockTree, recipient: int, donor: int, meeting: float) -> ClockTree:
    parents = tree.parents()
    heights = {
        clade | recipient if clade & donor else clade & ~recipient: height
        for clade, height in tree.heights.items()
        if clade != parents[recipient]
    }
    return ClockTree({**heights, recipient | donor: meeting})


def _join_two(lineages: list[int], rng: np.random.Generator) -> int:
    """Replace a random pair of lineages by their union, and return it."""
    first = lineages.pop(int(rng.random() * len(lineages)))
    second = lineages.pop(int(rng.random() * len(lineages)))
    lineages.append(first | second)
    return first | second
