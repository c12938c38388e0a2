import holoviews as hv
import pytest
from drawn import exported_words

from bfexplorer.errors import InputError
from bfexplorer.plots.export import figure_bytes, save_figure
from bfexplorer.plots.marks import Box, Dot, Key, Line
from bfexplorer.plots.style import figure
from bfexplorer.plots.theme import MARKERS
from bfexplorer.plots.tree_length import _STYLES


def test_every_marker_and_dash_can_be_exported():
    markers = {*MARKERS, *(marker for _, marker, _ in _STYLES.values())}
    dots = {marker: Dot(0, 0, marker=marker) for marker in markers}
    lines = {dash: Line(0, 0, 1, 1, dash=dash) for _, _, dash in _STYLES.values()}
    plot = figure([[*dots.values()], [*lines.values()]], 200, key=Key(dots | lines))
    assert {*dots, *lines} <= exported_words(plot)


def test_fills_keep_their_colours():
    corners = [(0, 0), (1, 1), (2, 0)]
    shapes = [
        hv.Area(corners).opts(fill_color="#111111"),
        hv.Polygons([corners]).opts(fill_color="#222222"),
        hv.Histogram(corners).opts(fill_color="#333333"),
        [Box(0, 0, 1, 1, "#444444")],
        [Dot(0, 0, "#555555"), Dot(1, 1, "#666666", hollow=True)],
    ]
    svg = figure_bytes(figure(shapes, 200)).decode()
    assert [f"fill: #{digit * 6}" in svg for digit in "123456"] == [True] * 5 + [False]


@pytest.mark.parametrize("ticks", [{}, {"yticks": [(1, "1"), (2, "2")]}])
def test_a_log_axis_has_only_plain_numbers(ticks):
    plot = figure([[Dot(0, 1)]], 200, logy=True, ylim=(0.5, 5), **ticks)
    assert "1" in (texts := exported_words(plot)) and not any("$" in text for text in filter(None, texts))


def test_exporting_leaves_the_plot_and_the_backend_alone(tmp_path):
    curve = hv.Curve([(1, 1), (100, 2)]).opts(logx=True, line_dash="dashed", line_width=3)
    save_figure(curve + figure([[Dot(0, 0)]], 200), tmp_path / "both.PDF")
    assert (tmp_path / "both.PDF").read_bytes().startswith(b"%PDF")
    assert hv.Store.current_backend == "bokeh"
    assert hv.render(curve).renderers[0].glyph.line_width == 3
    with pytest.raises(InputError, match="svg, pdf or png"):
        save_figure(curve, tmp_path / "curve.jpg")
    save_figure(curve, tmp_path / "curve.png")
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="overwrite"):
        save_figure(curve, tmp_path / "curve.png")
