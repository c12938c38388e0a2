"""Inside one simulated replicate: the true trees, and what each gene's DNA says of them."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

import holoviews as hv
import numpy as np

from bfexplorer.inference.estimates import GeneEvidence
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.marks import Box, Dot, Key, Line, Word, joined
from bfexplorer.plots.style import figure
from bfexplorer.plots.theme import BLUE, CLEAR, CONFLICT, INK, PALETTE
from bfexplorer.plots.trees import ShownTree, tree_plot
from bfexplorer.simulation.coalescent import ClockTree
from bfexplorer.simulation.genes import CoalescentGenes
from bfexplorer.trees.splits import Topology

MAX_GENES = 30
MAX_TOPOLOGIES = 6
_HALF_WIDTH = 0.3  # of a population, where species are one apart
_AGREEMENT = {"same topology": BLUE, "another topology": CONFLICT}

Point = tuple[float, float]


def genes_in_species_tree(simulated: CoalescentGenes) -> hv.Overlay:
    """The first 30 gene trees, each in its own lane of the species tree. Dots are coalescences.

    Args:
        simulated: What `simulate_genes` returned.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    species, trees = simulated.species_tree, simulated.gene_trees[:MAX_GENES]
    centres = _centres(species)
    top = 1.04 * max(tree.heights[tree.root] for tree in (species, *trees))
    routes = {clade: _route(species, centres, clade, top) for clade in centres if clade.bit_count() == 1}
    populations = [
        [(x - _HALF_WIDTH, y) for x, y in route] + [(x + _HALF_WIDTH, y) for x, y in reversed(route)]
        for route in (
            _between(routes[clade & -clade], species.height(clade), species.heights.get(parent, top))
            for clade, parent in {**species.parents(), species.root: 0}.items()
        )
    ]
    lines, meetings, samples = [], [], {}
    for label, colour in _AGREEMENT.items():
        for number, tree in enumerate(trees):
            if (tree.topology == species.topology) == (colour == BLUE):
                samples[label] = Line(colour=colour, width=1.2)
                for path in _lineages(tree, routes, _HALF_WIDTH * 1.6 * ((number + 0.5) / len(trees) - 0.5)):
                    lines += joined(path, colour, 1.2)
                    meetings.append(Dot(*path[-1], colour, 4))
    taxa = simulated.gene_set.taxa
    names = [Word(centres[1 << taxon], -0.04 * top, name, 13, "center") for taxon, name in enumerate(taxa)]
    tubes = hv.Polygons(populations).opts(fill_color=INK, fill_alpha=0.16, line_color=CLEAR)
    return figure(
        [tubes, lines, meetings, names],
        340,
        key=Key(samples, "top_left", 11),
        xlim=(-0.6, len(names) - 0.4),
        ylim=(-0.09 * top, top),
        xaxis=None,
        ylabel="Substitutions per site",
    )


def _centres(species: ClockTree) -> dict[int, float]:
    below, centres = species.children(), {}
    places = iter(range(species.root.bit_count()))

    def place(clade: int) -> float:
        centres[clade] = sum(map(place, below[clade])) / 2 if clade in below else next(places)
        return centres[clade]

    place(species.root)
    return centres


def _route(species: ClockTree, centres: dict[int, float], tip: int, top: float) -> list[Point]:
    """The way from a tip up through its ancestral populations."""
    ancestors = sorted(clade for clade in centres if clade & tip)
    return [*((centres[clade], species.height(clade)) for clade in ancestors), (centres[species.root], top)]


def _between(route: list[Point], low: float, high: float) -> list[Point]:
    xs, ys = zip(*route, strict=True)
    heights = [low, *(y for y in ys if low < y < high), high]
    return list(zip(np.interp(heights, ys, xs).tolist(), heights, strict=True))


def _lineages(tree: ClockTree, routes: dict[int, list[Point]], lane: float) -> list[list[Point]]:
    """Each edge follows one of its tips. A transferred lineage then crosses to meet its parent."""

    def guide(clade: int) -> list[Point]:
        while clade in below:
            clade = below[clade][0]
        return routes[clade]

    below, paths = tree.children(), []
    for clade, parent in tree.parents().items():
        end = tree.heights[parent]
        path = [*_between(guide(clade), tree.height(clade), end), _between(guide(parent), end, end)[0]]
        paths.append([(x + lane, y) for x, y in path])
    return paths


def leading_topologies(genes: Sequence[GeneEvidence]) -> list[Topology]:
    """Those with the most posterior probability over all genes."""
    totals: Counter[Topology] = Counter()
    for gene in genes:
        totals.update(gene.posterior.probabilities)
    return [topology for topology, total in totals.most_common(MAX_TOPOLOGIES) if total > 0.005]


def topology_posteriors(genes: Sequence[GeneEvidence]) -> hv.Overlay:
    """For the first 30 genes, a bar divided among the leading topologies, with the rest in grey.

    Args:
        genes: A comparison's `evidence.genes`.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    topologies, genes = leading_topologies(genes), genes[:MAX_GENES]
    bars, numbers = [], []
    for row, gene in enumerate(genes):
        ends = [0.0, *accumulate(gene.posterior.probabilities.get(each, 0.0) for each in topologies)]
        for number, (start, end) in enumerate(pairwise(ends)):
            bars.append(Box(start, -row - 0.4, end, -row + 0.4, PALETTE[number]))
            if end - start > 0.05:
                numbers.append(Word((start + end) / 2, -row, str(number + 1), 11, "center", "black"))
        bars.append(Box(ends[-1], -row - 0.4, 1.0, -row + 0.4, INK, alpha=0.3))
        if ends[-1] < 0.85:
            numbers.append(Word((ends[-1] + 1) / 2, -row, "others", 11, "center"))
    names = short_labels([gene.name for gene in genes], 18)
    return figure(
        [bars, numbers],
        max(340, 16 * len(genes)),
        xlim=(0, 1),
        ylim=(0.4 - len(genes), 0.6),
        yticks=[(-row, f"{names[row]}: {gene.posterior.information:.0f}%") for row, gene in enumerate(genes)],
        xlabel="Posterior probability",
        ylabel="Gene: information",
    )


def topology_key(genes: Sequence[GeneEvidence], simulated: CoalescentGenes) -> hv.Overlay:
    """The numbered topologies of `topology_posteriors`, marking clades that the species tree lacks.

    Args:
        genes: A comparison's `evidence.genes`.
        simulated: What `simulate_genes` returned.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    truth = simulated.species_tree.topology
    shown = [
        ShownTree(each, f"{number}" + ": species tree" * (each == truth), highlight=set(each) - set(truth))
        for number, each in enumerate(leading_topologies(genes) or [truth], 1)
    ]
    return tree_plot(shown, taxa=simulated.gene_set.taxa, columns=MAX_TOPOLOGIES)
