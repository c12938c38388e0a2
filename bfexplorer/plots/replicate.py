"""Inside one simulated replicate: the true trees, and what each gene's DNA says of them."""

from collections import Counter
from collections.abc import Sequence

import holoviews as hv
import numpy as np

from bfexplorer.inference.estimates import GeneEvidence
from bfexplorer.plots.style import frame
from bfexplorer.plots.theme import BLUE, CONFLICT, INK, PALETTE
from bfexplorer.plots.trees import ShownTree, text_layer, tree_plot
from bfexplorer.simulation.coalescent import ClockTree
from bfexplorer.simulation.genes import CoalescentGenes
from bfexplorer.trees.splits import Topology

MAX_GENES = 30
MAX_TOPOLOGIES = 6
_HALF_WIDTH = 0.3  # of a population, where species are one apart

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
    lineages: dict[bool, list[list[Point]]] = {True: [], False: []}
    for number, tree in enumerate(trees):
        lane = _HALF_WIDTH * 1.6 * ((number + 0.5) / len(trees) - 0.5)
        lineages[tree.topology == species.topology] += _lineages(tree, routes, lane)
    layers = [
        hv.Polygons(populations).opts(fill_color=INK, fill_alpha=0.16, line_color=None, show_legend=False),
        *(
            hv.Path(lineages[same], label=label).opts(color=colour, line_width=1.2, show_legend=True)
            for same, label, colour in ((True, "same topology", BLUE), (False, "another topology", CONFLICT))
            if lineages[same]
        ),
    ]
    for same, colour in ((True, BLUE), (False, CONFLICT)):
        if meetings := [path[-1] for path in lineages[same]]:
            layers.append(hv.Points(meetings).opts(color=colour, size=4))
    names = [(centres[1 << taxon], -0.04 * top, name) for taxon, name in enumerate(simulated.gene_set.taxa)]
    axes = {"xlim": (-0.6, len(names) - 0.4), "ylim": (-0.09 * top, top), "ylabel": "Substitutions per site"}
    return hv.Overlay([*layers, text_layer(names, 13, "center")]).opts(
        **frame(
            340, **axes, xaxis=None, legend_position="top_left", legend_opts={"label_text_font_size": "11px"}
        )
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
    starts, layers = [0.0] * len(genes), []
    for number, topology in enumerate([*topologies, None]):
        ends = [
            1.0 if topology is None else start + gene.posterior.probabilities.get(topology, 0.0)
            for start, gene in zip(starts, genes, strict=True)
        ]
        bars = [(start, -row - 0.4, ends[row], -row + 0.4) for row, start in enumerate(starts)]
        colour, alpha = (INK, 0.3) if topology is None else (PALETTE[number], 1.0)
        layers.append(hv.Rectangles(bars).opts(fill_color=colour, fill_alpha=alpha, line_color=None))
        wide = [(left, right, bottom) for left, bottom, right, _ in bars if right - left > 0.05]
        name = "others" if topology is None else str(number + 1)
        labels = [((a + b) / 2, y + 0.4, name) for a, b, y in wide if topology is not None or b - a > 0.15]
        if labels:
            layers.append(
                text_layer(labels, 11, "center").opts(text_color=INK if topology is None else "black")
            )
        starts = ends
    ticks = [(-row, f"{gene.name}: {gene.posterior.information:.0f}%") for row, gene in enumerate(genes)]
    axes = {"xlim": (0, 1), "ylim": (0.4 - len(genes), 0.6), "yticks": ticks}
    labels_of_axes = {"xlabel": "Posterior probability", "ylabel": "Gene: information"}
    return hv.Overlay(layers).opts(**frame(max(340, 16 * len(genes)), **axes, **labels_of_axes))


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
