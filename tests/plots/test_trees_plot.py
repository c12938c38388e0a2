import holoviews as hv
import pytest
from drawn import exported_words, marks

from bfexplorer.plots.trees import ShownTree, tree_plot

TAXA = ("<b>=1+1</b>", "$x^$", "C", "D")
EDGES = {0b1110: 0.3, 0b0010: 0.1, 0b0100: 0.5, 0b1000: 0.05, 0b1100: 0.2}


def test_trees_are_drawn_at_one_scale_with_their_highlights():
    doubled = {clade: 2 * length for clade, length in EDGES.items()}
    trees = [ShownTree(edges, highlight=list(edges)) for edges in (EDGES, doubled)]
    marked = marks(tree_plot(trees, taxa=TAXA), hv.Segments).query("line_width == 4")
    drawn = [*(marked["x1"] - marked["x0"])]
    assert sorted(drawn) == pytest.approx(sorted([*EDGES.values(), *doubled.values()]))


def test_names_stay_text_in_an_svg():
    plot = tree_plot([ShownTree((0b1100,), "gene 1", support={0b1100: 0.97})], taxa=TAXA)
    assert {*TAXA, "gene 1", "0.97"} <= exported_words(plot)
