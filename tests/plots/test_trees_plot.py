from xml.etree import ElementTree

import holoviews as hv
import pytest

from bfexplorer.errors import InputError
from bfexplorer.plots.export import figure_bytes, save_figure
from bfexplorer.plots.trees import ShownTree, tree_plot

TAXA = ("<b>=1+1</b>", "$x^$", "C", "D")
EDGES = {0b1110: 0.3, 0b0010: 0.1, 0b0100: 0.5, 0b1000: 0.05, 0b1100: 0.2}


def test_trees_are_drawn_at_one_scale_with_their_highlights():
    doubled = {clade: 2 * length for clade, length in EDGES.items()}
    trees = [ShownTree(edges, highlight=list(edges)) for edges in (EDGES, doubled)]
    marked = tree_plot(trees, taxa=TAXA).Segments.II
    drawn = [*(marked["x1"] - marked["x0"])]
    assert sorted(drawn) == pytest.approx(sorted([*EDGES.values(), *doubled.values()]))


def test_names_stay_text_in_an_svg():
    plot = tree_plot([ShownTree((0b1100,), "gene 1", support={0b1100: 0.97})], taxa=TAXA)
    texts = {element.text for element in ElementTree.fromstring(figure_bytes(plot, "svg")).iter()}
    assert {*TAXA, "gene 1", "0.97"} <= texts


def test_exporting_leaves_the_plot_and_the_backend_alone(tmp_path):
    curve = hv.Curve([(1, 1), (100, 2)]).opts(logx=True, line_dash="dashed", line_width=3)
    save_figure(curve + tree_plot([ShownTree(EDGES)], taxa=TAXA), tmp_path / "both.PDF")
    assert (tmp_path / "both.PDF").read_bytes().startswith(b"%PDF")
    assert hv.Store.current_backend == "bokeh"
    assert hv.render(curve).renderers[0].glyph.line_width == 3
    with pytest.raises(InputError, match="svg, pdf or png"):
        save_figure(curve, tmp_path / "curve.jpg")
    save_figure(curve, tmp_path / "curve.png")
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="overwrite"):
        save_figure(curve, tmp_path / "curve.png")
