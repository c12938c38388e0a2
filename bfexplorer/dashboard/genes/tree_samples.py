"""Galax's tables, for uploads of posterior tree samples."""

from functools import partial

import panel as pn

from bfexplorer.dashboard.frame.outputs import Figure
from bfexplorer.dashboard.frame.text import Text, in_page_terms
from bfexplorer.dashboard.genes.tabs import table
from bfexplorer.plots.sites import sample_trees
from bfexplorer.reports.findings import TREES_NOTE
from bfexplorer.studies.genes.dissonance import Dissonance


def dissonance_view(dissonance: Dissonance) -> pn.Column:
    trees = Figure(
        "Each sample's most frequent tree",
        filename="sample-trees",
        caption=f"Thick edges are those that the first tree lacks. {TREES_NOTE}",
    )
    trees.show(partial(sample_trees, dissonance))
    return pn.Column(
        Text(dissonance.verdict(), kind="verdict"),
        Text(in_page_terms(" ".join(dissonance.reading_notes())), kind="note"),
        trees,
        table("Samples", "samples", dissonance.tables()[0], dissonance.to_frame),
        table("Dissonance and information by clade", "clades", dissonance.clade_frame()),
        sizing_mode="stretch_width",
    )
