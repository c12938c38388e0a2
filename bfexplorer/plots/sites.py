"""The trees in a conflict, the sites behind it, and the bootstrap test of it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import holoviews as hv
import numpy as np

from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.marks import Dot, Line, Word
from bfexplorer.plots.style import figure
from bfexplorer.plots.theme import BLUE, CLEAR, CONFLICT, INK, ORANGE
from bfexplorer.plots.trees import ShownTree, tree_plot
from bfexplorer.studies.genes.bootstrap import BootstrapTest
from bfexplorer.studies.genes.conflict import Conflict
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.dissonance import Dissonance
from bfexplorer.studies.genes.sites import SiteSupport
from bfexplorer.trees.splits import contradictions

MAX_SITES = 3000
MAX_GROUPS = 12
_MAX_MARKED = 30
_MAX_TAXA = 64
_TITLE_NAME = 18  # characters


def conflict_trees(conflict: Conflict) -> hv.Overlay:
    """The two topologies, with clade probabilities. A thick edge is one that the other tree lacks.

    Args:
        conflict: What `examine_conflict` returned.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    shared = set.intersection(*(set(rival.topology) for rival in conflict.rivals))
    labels = short_labels(conflict.genes, _TITLE_NAME)
    if len(labels) == 1 and labels[0] != conflict.genes[0]:  # alone, nothing shows which part to keep
        labels = ["the gene"]
    titles = [rival.title for rival in conflict.rivals]
    for gene, label in zip(conflict.genes, labels, strict=True):
        titles = [label + title[len(gene) :] if title.startswith(f"{gene}'s") else title for title in titles]
    shown = [
        ShownTree(rival.topology, f"{place} tree: {title}", rival.support, set(rival.topology) - shared)
        for place, title, rival in zip(("First", "Second"), titles, conflict.rivals, strict=False)
    ]
    return tree_plot(shown, taxa=conflict.taxa, outgroup=conflict.outgroup, columns=2)


def group_trees(congruence: Congruence) -> hv.Overlay:
    """The topologies of the 12 largest groups. A thick edge is one that contradicts the largest group's.

    Args:
        congruence: What `compare_pairs` returned.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    trees = [
        ShownTree(group.tree, f"Group {number}", group.support, present=group.present)
        for number, group in enumerate(congruence.groups[:MAX_GROUPS], 1)
    ]
    return _beside_the_first(trees, congruence.overall.taxa, congruence.overall.outgroup)


def sample_trees(dissonance: Dissonance) -> hv.Overlay | None:
    """The most frequent topologies of the first 12 samples, unless they are rooted or have over 64 taxa."""
    if dissonance.rooted or len(dissonance.taxa) > _MAX_TAXA:
        return None
    samples = zip(dissonance.samples[:MAX_GROUPS], dissonance.distributions, strict=False)
    trees = [ShownTree(each.best, sample.name, each.clade_probabilities) for sample, each in samples]
    return _beside_the_first(trees, dissonance.taxa)


def _beside_the_first(trees: list[ShownTree], taxa: Sequence[str], outgroup: int = 0) -> hv.Overlay:
    def against_the_first(shown: ShownTree) -> list[int]:
        """Two trees are compared on the taxa that both have."""
        own, first = (tuple(each.tree) for each in (shown, trees[0]))
        shared = (shown.present or everyone) & (trees[0].present or everyone)
        if not (own and first and shared):
            return []
        return list(compress(own, map(any, contradictions(own, first, shared))))

    everyone = (1 << len(taxa)) - 1
    marked = [replace(each, highlight=against_the_first(each)) for each in trees]
    return tree_plot(marked, taxa=taxa, outgroup=outgroup, columns=3 if len(taxa) <= 12 else 2)


def site_plot(sites: SiteSupport) -> hv.Overlay:
    """Each site's support along the gene: up for the first tree. A long gene shows its 3000 strongest.

    Where codon positions are known, the stronger sites are marked 1, 2 or 3.

    Args:
        sites: What `site_support` returned, or one of a conflict's `sites`.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    strongest = np.sort(np.argsort(-np.abs(sites.support), kind="stable")[:MAX_SITES])
    table = sites.to_frame().assign(symbols=sites.symbols).iloc[strongest]
    reach, unit = 1.25 * max(table.support.abs().max(), 0.5), sites.unit.capitalize()
    coding = sites.positions is not None
    marked = set(table.support.abs().nlargest(_MAX_MARKED).index) if coding else ()
    dots, stems, digits = [], [], []
    for row in table.itertuples():
        colour, side = (BLUE, 1) if row.support > 0 else (ORANGE, -1)
        stems.append(Line(row.site, 0, row.site, row.support, colour, 1.3))
        if abs(row.support) > 0.12 * reach:
            hover = {unit: str(row.site), "Support": f"{row.support:.2f}", "States": row.symbols}
            hover |= {"Codon position": str(row.position)} if coding else {}
            dots.append(Dot(row.site, row.support, colour, 7, hover=hover))
            if row.Index in marked and row.position:
                y = row.support + 0.13 * reach * side
                digits.append(Word(row.site, y, str(row.position), 11, "center"))
    return figure(
        [dots, stems, digits],
        220,
        xlim=(0, 1.01 * sites.numbers[-1] + 1),
        ylim=(-reach, reach),
        xlabel=unit + " (digits are codon positions)" * bool(digits),
        ylabel="Support",
    )


def bootstrap_plot(test: BootstrapTest) -> hv.Overlay:
    """The resamples' gains in log likelihood, and a line at that of the data.

    Args:
        test: What `bootstrap_test` returned.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    top = 1.05 * max(*test.null, test.statistic, 1.0)
    counts, edges = np.histogram(np.maximum(test.null, 0), 40, (0, top))
    bars = hv.Histogram((edges, counts)).opts(fill_color=INK, line_color=CLEAR)
    own = Line(test.statistic, 0, test.statistic, counts.max(), CONFLICT, 2.5)
    xlabel = "Log likelihood gained by separate trees"
    return figure([bars, [own]], 200, xlim=(-0.01 * top, top), xlabel=xlabel, ylabel="Resamples")
