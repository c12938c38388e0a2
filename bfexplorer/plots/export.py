"""Figures as SVG, PDF or PNG, drawn by Matplotlib since Bokeh would need a browser."""

import io
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import holoviews as hv
import numpy as np

from bfexplorer.errors import InputError
from bfexplorer.outputs import check_outputs, save_file
from bfexplorer.plots.marks import DASHES, Dot, Key, Line
from bfexplorer.plots.style import KeepSquare
from bfexplorer.plots.theme import CLEAR

FORMATS = ("svg", "pdf", "png")
WIDTH = 800  # in pixels of a hundredth of an inch
POINTS_PER_PIXEL = 0.72
PNG_DPI = 200

_DRAWING = threading.Lock()  # Matplotlib's settings are global
# Text stays text that can be edited, and a dollar sign in a gene's name stays a dollar sign.
_SETTINGS: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "text.parse_math": False}

# Each Bokeh option becomes the first of these names that Matplotlib's plot of that element accepts.
_NAMES = {
    "size": ("s",),
    "fill_color": ("facecolor", "facecolors"),
    "fill_alpha": ("alpha",),
    "line_color": ("edgecolors", "edgecolor", "color"),
    "line_alpha": ("alpha",),
    "line_width": ("linewidth",),
    "line_dash": ("linestyle",),
    "text_color": ("color",),
    "text_font_size": ("size", "fontsize"),
    "text_font_style": ("weight",),
    "text_align": ("horizontalalignment",),
    "text_baseline": ("verticalalignment",),
    "angle": ("rotation",),
}
_VALUES: dict[str, dict[Any, Any]] = {
    "marker": {
        "circle": "o",
        "square": "s",
        "triangle": "^",
        "inverted_triangle": "v",
        "diamond": "D",
        "star": "*",
        "hex": "H",
    },
    "fill_color": {CLEAR: "none"},
    "line_color": {CLEAR: "none"},
    "line_dash": {pixels: name.replace("dotdash", "dashdot") for name, pixels in DASHES.items()},
    "text_baseline": {"middle": "center"},
}
_SCREEN_ONLY = {"hooks", "min_width", "width", "height", "colorbar_opts"}


def figure_bytes(plot: Any, format: str = "svg") -> bytes:
    """An element or overlay with Bokeh options, or a Layout of them, as a file's content."""
    return drawing(plot, format)()


def drawing(plot: Any, format: str) -> Callable[[], bytes]:
    """The slow part of `figure_bytes`, for another thread. Setting HoloViews options is not thread-safe."""
    if format not in FORMATS:
        raise InputError(f"Figures are saved as svg, pdf or png, not {format!r}.")
    import holoviews.plotting.mpl  # noqa: F401 (registers the backend)
    import matplotlib
    from matplotlib.figure import Figure

    panels = [_translated(each) for each in (plot if isinstance(plot, hv.Layout) else [plot])]
    columns = min(len(panels), getattr(plot, "_max_cols", 1))
    rows = -(-len(panels) // columns)
    height = max(_bokeh_options(panel).get("height") or 400 for panel in panels)

    def draw() -> bytes:
        with _DRAWING, matplotlib.rc_context(_SETTINGS):
            # Without pyplot's figures, this works in any thread and leaves a notebook's plots alone.
            figure = Figure(figsize=(WIDTH / 100, rows * (height + 40) / 100), layout="constrained")
            for number, panel in enumerate(panels, 1):
                _draw(panel, figure.add_subplot(rows, columns, number))
            file = io.BytesIO()
            figure.savefig(
                file, format=format, bbox_inches="tight", dpi=PNG_DPI if format == "png" else "figure"
            )
        return file.getvalue()

    return draw


def save_figure(plot: Any, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a plot to a file.

    Args:
        plot: Any of bfexplorer's plots.
        path: Ends in .svg, .pdf or .png.
        overwrite: Replace the file if it exists.
    """
    check_outputs([path], overwrite=overwrite)
    save_file(path, figure_bytes(plot, Path(path).suffix.removeprefix(".").lower()), overwrite=overwrite)


def _draw(plot: Any, axes: Any) -> None:
    before = set(axes.figure.axes)
    hv.Store.renderers["matplotlib"].get_plot(plot, fig=axes.figure, axis=axes)
    for key in set(axes.figure.axes) - before:  # HoloViews fixes a colour bar where the layout puts the plot
        mapped = next(each for each in (*axes.images, *axes.collections) if each.colorbar)
        key.remove()
        axes.figure.colorbar(mapped, ax=axes, label=key.get_ylabel() or key.get_xlabel(), shrink=0.6)
    for hook in _bokeh_options(plot).get("hooks", ()):
        if isinstance(hook, KeepSquare):
            axes.set_aspect("equal")
        elif isinstance(hook, Key):
            handles, columns = [*map(_symbol, hook.samples.values())], 1 + len(hook.samples) // 19
            beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
            axes.legend(handles, hook.samples, frameon=False, fontsize=9, ncols=columns, **beside)
    for text in axes.texts:
        text.set_rotation_mode("anchor")
    axes.spines[["top", "right"]].set_visible(False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_formatter("")  # on a log axis these are maths, which is switched off
        if axis.get_scale() == "log" and not _bokeh_options(plot).get(f"{axis.axis_name}ticks"):
            axis.set_major_formatter("{x:g}")


def _symbol(sample: Dot | Line) -> Any:
    from matplotlib.lines import Line2D

    symbol = Line2D([], [], color=sample.colour, alpha=sample.alpha, linewidth=sample.width)
    if isinstance(sample, Line):
        symbol.set(linestyle=_translated_value("line_dash", DASHES[sample.dash]))
    else:
        symbol.set(marker=_translated_value("marker", sample.marker), linestyle="none")
        symbol.set(markersize=sample.size * POINTS_PER_PIXEL, fillstyle="none" if sample.hollow else "full")
    return symbol


def _bokeh_options(plot: Any) -> dict[str, Any]:
    return plot.opts.get(backend="bokeh", defaults=False).kwargs


def _translated(plot: Any) -> Any:
    if not isinstance(plot, hv.Overlay):
        return _with_options(plot.clone(link=False), _bokeh_options(plot))
    return _with_options(plot.clone([part for layer in plot for part in _parts(layer)]), _bokeh_options(plot))


def _parts(layer: Any) -> list[Any]:
    """A layer of marks, divided by their styles. Matplotlib cannot vary a marker, say, within one."""
    options = _bokeh_options(layer)
    varied = [each.name for each in layer.vdims if each.name in options and each.name != "angle"]
    if not varied:
        return [_translated(layer)]
    rows: dict[tuple, list[int]] = {}
    for row, style in enumerate(zip(*(layer[name].tolist() for name in varied), strict=True)):
        rows.setdefault(style, []).append(row)
    return [
        _with_options(layer.iloc[np.array(own)], options | dict(zip(varied, style, strict=True)))
        for style, own in rows.items()
    ]


def _with_options(plot: Any, bokeh_options: dict[str, Any]) -> Any:
    drawer = hv.Store.registry["matplotlib"][type(plot)]
    accepted = {*drawer.style_opts, *drawer.param} - _SCREEN_ONLY
    options: dict[str, Any] = {"aspect": "auto"}
    for name, value in bokeh_options.items():
        known = [each for each in _NAMES.get(name, (name,)) if each in accepted]
        if known:
            options[known[0]] = _translated_value(name, value)
    if isinstance(plot, hv.Area | hv.Polygons) and "facecolor" in options:
        options["color"] = options["facecolor"]  # or the colour cycle of Bokeh's defaults would win
    return plot.opts(**options, backend="matplotlib")


def _translated_value(name: str, value: Any) -> Any:
    if name == "size":
        return (value * POINTS_PER_PIXEL) ** 2
    if name == "text_font_size":
        return float(value.removesuffix("px")) * POINTS_PER_PIXEL
    return _VALUES.get(name, {}).get(value, value) if isinstance(value, str) else value
