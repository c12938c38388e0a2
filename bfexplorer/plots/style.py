"""What every HoloViews plot is put together with. Importing this loads the Bokeh backend.

Plots state only Bokeh options: `export` translates them for SVG and PDF.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np
from bokeh.models import ColumnDataSource, DataRange1d, Scatter, Text
from numpy.typing import ArrayLike

from bfexplorer.plots.marks import Box, Dot, Key, Line, Mark, Word, hover_tool, plain_renderer, style_columns

# Our plots are small, and on a computer without a graphics card WebGL takes seconds to start.
hv.Store.renderers["bokeh"].webgl = False

NO_AXES: dict[str, Any] = {"xaxis": None, "yaxis": None, "show_frame": False}

_OPEN = (None, None)
_ELEMENTS = {Line: hv.Segments, Dot: hv.Points, Box: hv.Rectangles, Word: hv.Labels}


def figure(
    layers: Sequence[hv.Element | Sequence[Mark]],
    height: int,
    *,
    key: Key | None = None,
    margins: Mapping[str, float] | None = None,
    square: float | None = None,
    **options: Any,
) -> hv.Overlay:
    """A finished plot: as wide as its place, and leaving scrolling alone.

    Args:
        layers: From the back to the front. A list of marks of one kind makes a layer, unless it is empty.
        height: In pixels.
        key: The legend.
        margins: By side, the pixels that text may run into, so that the plot fits a screen of any width.
        square: Show this far from the origin each way, at one scale.
        options: Those of HoloViews. With `margins` or `square` there is no zooming, which would undo them.
    """
    fitting = [KeepSquare(square)] if square else [] if margins is None else [_Margins(margins)]
    hooks = [*fitting, *([key] if key and key.samples else []), _no_wheel_zoom]
    tools: dict[str, Any] = {"toolbar": None, "active_tools": []} if fitting else {"active_tools": ["pan"]}
    if square:
        options["xlim"] = options["ylim"] = -square, square
    limits = options.get("xlim", _OPEN), options.get("ylim", _OPEN)
    elements = [
        each if isinstance(each, hv.Element) else _layer(each, *limits)
        for each in layers
        if isinstance(each, hv.Element) or each
    ]
    return hv.Overlay(elements).opts(
        height=height, responsive=True, show_legend=False, hooks=hooks, **tools, **options
    )


def curve(x: ArrayLike, y: ArrayLike, look: Line) -> hv.Curve:
    """One unbroken line, along which dashes run evenly."""
    return hv.Curve((x, y)).opts(**look.style())


def _layer(marks: Sequence[Any], xlim: tuple, ylim: tuple) -> hv.Element:
    """Marks of one kind as one element. A property in which they differ is a column of the same name."""
    kind, columns = type(marks[0]), dict(zip(marks[0]._fields, zip(*marks, strict=True), strict=True))
    place = [name for name in columns if name[0] in "xy"]
    data: dict[str, Any] = {name: columns[name] for name in [*place, "text"] if name in columns}
    options: dict[str, Any] = {}
    for name, values in style_columns(marks).items():
        if len(set(values)) > 1:
            data[name], options[name] = values, name
        else:
            options[name] = values[0]
    if headings := list(getattr(marks[0], "hover", ())):
        data |= {f"hover{at}": [each[name] for each in columns["hover"]] for at, name in enumerate(headings)}
        tooltips = [(name, f"@hover{at}") for at, name in enumerate(headings)]
        options["tools"] = [hover_tool(tooltips, limit=2 if kind is Dot else 1, line_policy="none")]
    # HoloViews searches each column three times for its range, unless it is told one.
    kdims = [hv.Dimension(name, range=xlim if name[0] == "x" else ylim) for name in place]
    vdims = [hv.Dimension(name, range=(0, 1)) for name in data if name not in place]
    arrays = {name: np.array(each, str if isinstance(each[0], str) else float) for name, each in data.items()}
    return _ELEMENTS[kind](arrays, kdims, vdims, datatype=["dictionary"]).opts(**options)


def _no_wheel_zoom(plot: Any, element: Any) -> None:
    """A hook. Without it, a plot that has been clicked zooms when the visitor means to scroll."""
    plot.state.toolbar.active_scroll = None


@dataclass(frozen=True)
class KeepSquare:
    """A hook that keeps a circle round at any width, which HoloViews does only at a fixed one."""

    reach: float  # from the origin

    def __call__(self, plot: Any, element: Any) -> None:
        drawn, span = plot.state, [-self.reach, self.reach]
        unseen = Scatter(x="both", y="both", fill_color=None, line_color=None)
        drawn.renderers.append(corners := plain_renderer(unseen, ColumnDataSource({"both": span})))
        drawn.x_range, drawn.y_range = (DataRange1d(renderers=[corners], range_padding=0) for _ in "xy")
        drawn.match_aspect = True


@dataclass(frozen=True)
class _Margins:
    pixels: Mapping[str, float]

    def __call__(self, plot: Any, element: Any) -> None:
        plot.state.update(**{f"min_border_{side}": round(each) for side, each in self.pixels.items()})
        for renderer in plot.state.renderers:
            if isinstance(renderer.glyph, Text):
                renderer.level = "annotation"  # which is not clipped to the frame
