"""Figures as SVG, PDF or PNG, drawn by Matplotlib since Bokeh would need a browser."""

import io
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import holoviews as hv

from bfexplorer.errors import InputError
from bfexplorer.outputs import check_outputs, save_file
from bfexplorer.plots.style import KeepSquare

FORMATS = ("svg", "pdf", "png")
WIDTH = 800  # in pixels of a hundredth of an inch
POINTS_PER_PIXEL = 0.72
PNG_DPI = 200

_DRAWING = threading.Lock()  # Matplotlib's settings are global
# Text stays text that can be edited, and a dollar sign in a gene's name stays a dollar sign.
_SETTINGS: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "text.parse_math": False}

# Each Bokeh option becomes the first of these names that Matplotlib's plot of that element accepts.
_NAMES = {
    "color": ("color", "facecolor"),
    "size": ("s",),
    "fill_color": ("facecolors", "facecolor", "color"),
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
    "node_fill_color": ("node_color",),
    "edge_line_color": ("edge_color",),
    "edge_line_width": ("edge_linewidth",),
}
_VALUES: dict[str, dict[Any, Any]] = {
    "marker": {"circle": "o", "square": "s", "triangle": "^", "inverted_triangle": "v", "diamond": "D"},
    "fill_color": {None: "none"},
    "line_color": {None: "none"},
    "line_dash": {"dotdash": "dashdot"},
    "text_baseline": {"middle": "center"},
    "text_font_style": {"italic": "normal"},
}
_SCREEN_ONLY = {
    "hooks",
    "min_width",
    "fontsize",
    "width",
    "height",
    "colorbar_opts",
    "legend_opts",
    "backend_opts",
}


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

    plot = plot[()] if isinstance(plot, hv.DynamicMap) else plot
    panels = [_translated(each) for each in (plot if isinstance(plot, hv.Layout | hv.NdLayout) else [plot])]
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
    if any(isinstance(hook, KeepSquare) for hook in _bokeh_options(plot).get("hooks", ())):
        axes.set_aspect("equal")
    for text in axes.texts:
        text.set_rotation_mode("anchor")
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log" and not _bokeh_options(plot).get(f"{axis.axis_name}ticks"):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
    if axes.get_legend():
        handles, labels = axes.get_legend().legend_handles, axes.get_legend().get_texts()
        names = [label.get_text() for label in labels]
        axes.legend(
            handles,
            names,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize=9,
            ncols=1 + len(names) // 19,
        )


def _bokeh_options(plot: Any) -> dict[str, Any]:
    return plot.opts.get(backend="bokeh", defaults=False).kwargs


def _translated(plot: Any) -> Any:
    if isinstance(plot, hv.Overlay):
        copy = plot.clone([_translated(layer) for layer in plot])
    elif isinstance(plot, hv.NdOverlay):
        copy = plot.clone({key: _translated(layer) for key, layer in plot.items()})
    else:
        copy = plot.clone(link=False)
    drawer = hv.Store.registry["matplotlib"][type(plot)]
    accepted = {*drawer.style_opts, *drawer.param} - _SCREEN_ONLY
    options: dict[str, Any] = {"aspect": "auto"}
    for name, value in _bokeh_options(plot).items():
        known = [each for each in _NAMES.get(name, (name,)) if each in accepted]
        if known and not name.startswith("legend_"):
            options[known[0]] = _translated_value(name, value)
    return copy.opts(**options, backend="matplotlib")


def _translated_value(name: str, value: Any) -> Any:
    if name == "size":
        return ((hv.dim(value) if isinstance(value, str) else value) * POINTS_PER_PIXEL) ** 2
    if name == "text_font_size" and isinstance(value, str):
        return float(value[:-2]) * (POINTS_PER_PIXEL if value.endswith("px") else 1)
    if isinstance(value, str | None):
        return _VALUES.get(name, {}).get(value, value)
    return value
