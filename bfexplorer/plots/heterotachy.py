"""The odd edge lengths of HETERO chains that are stuck on different topologies."""

import holoviews as hv

from bfexplorer.plots.trees import ShownTree, tree_plot
from bfexplorer.studies.lessons.heterotachy import StuckChains

MAX_ENDINGS = 3


def heterotachy_plot(result: StuckChains) -> hv.Overlay:
    """At one scale, with a row for each gene: its tree alone, then in a chain on each topology reached.

    Marked edges are those that the gene's own tree lacks.

    Args:
        result: What `mistaken_heterotachy` returned.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    endings = list(result.endings.items())[:MAX_ENDINGS]
    trees = []
    for index, gene in enumerate(result.exact.evidence.genes):
        trees.append(ShownTree(gene.tree, f"{gene.name} alone"))
        for topology, count in endings:
            chain = next(chain for chain in result.chains if chain.topologies.best == topology)
            title = f"{gene.name} in {count} of {len(result.chains)} chains"
            trees.append(ShownTree(chain.trees[index], title, highlight=set(topology) - gene.tree.keys()))
    return tree_plot(trees, taxa=result.exact.taxa, columns=len(endings) + 1)
