"""The lines, dots, boxes and words that plots are made of, and the key to them. This loads no HoloViews.

Each mark has its own style, so that all of one kind can share a layer: a layer costs far more to draw than
a thousand marks. A mark's `hover` has the rows of its tooltip, and all in one layer have the same headings.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from bokeh.models import ColumnDataSource, HoverTool, Scatter, Segment
from bokeh.models.annotations import Legend, LegendItem
from bokeh.models.renderers import GlyphRenderer

from bfexplorer.plots.theme import CLEAR, INK

# In pixels. Bokeh gives these names other patterns in a column than as one value.
DASHES = {"solid": "solid", "dashed": "6 6", "dotted": "2 4", "dotdash": "2 4 6 4", "dashdot": "6 4 2 4"}


class Line(NamedTuple):
    x0: float = math.nan
    y0: float = math.nan
    x1: float = math.nan
    y1: float = math.nan
    colour: str = INK
    width: float = 1.0
    dash: str = "solid"
    alpha: float = 1.0
    hover: Mapping[str, str] = {}

    def style(self) -> dict[str, Any]:
        return {
            "line_color": self.colour,
            "line_width": self.width,
            "line_dash": DASHES[self.dash],
            "line_alpha": self.alpha,
        }


class Dot(NamedTuple):
    x: float = math.nan
    y: float = math.nan
    colour: str = INK
    size: float = 8.0
    marker: str = "circle"
    hollow: bool = False
    width: float = 1.0
    alpha: float = 1.0
    hover: Mapping[str, str] = {}

    def style(self) -> dict[str, Any]:
        return {
            "marker": self.marker,
            "size": self.size,
            "fill_color": CLEAR if self.hollow else self.colour,
            "fill_alpha": self.alpha,
            "line_color": self.colour,
            "line_alpha": self.alpha,
            "line_width": self.width,
        }


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float
    colour: str
    alpha: float = 1.0
    outline: str = CLEAR
    width: float = 1.0
    hover: Mapping[str, str] = {}

    def style(self) -> dict[str, Any]:
        return {
            "fill_color": self.colour,
            "fill_alpha": self.alpha,
            "line_color": self.outline,
            "line_width": self.width,
        }


class Word(NamedTuple):
    """Names are drawn as these, and not as ticks, which would read dollar signs as maths."""

    x: float
    y: float
    text: str
    pixels: int
    align: str = "left"
    colour: str = INK
    degrees: float = 0.0
    bold: bool = False

    def style(self) -> dict[str, Any]:
        return {
            "text_font_size": f"{self.pixels}px",
            "text_align": self.align,
            "text_baseline": "middle",
            "text_color": self.colour,
            "angle": float(self.degrees),
            "text_font_style": "bold" if self.bold else "normal",
        }


Mark = Line | Dot | Box | Word


def style_columns(marks: Sequence[Mark]) -> dict[str, list[Any]]:
    """By Bokeh's name for it, each property of these marks of one kind."""
    styles = [mark.style() for mark in marks]
    return {name: [style[name] for style in styles] for name in styles[0]}


def joined(points: Iterable[Sequence[float]], colour: str, width: float) -> list[Line]:
    return [Line(x0, y0, x1, y1, colour, width) for (x0, y0), (x1, y1) in pairwise(points)]


def intervals(dots: Sequence[Dot], lows: Iterable[float], highs: Iterable[float], width: float) -> list[Line]:
    """An upright bar through each dot."""
    return [
        Line(dot.x, low, dot.x, high, dot.colour, width)
        for dot, low, high in zip(dots, lows, highs, strict=True)
    ]


def hover_tool(tooltips: Iterable[tuple[str, str]], **options: Any) -> HoverTool:
    return HoverTool(tooltips=list(tooltips), visible=False, **options)


def plain_renderer(glyph: Any, source: ColumnDataSource) -> GlyphRenderer:
    """Without the glyphs for selecting and muting, which Bokeh's `figure` adds and no plot here uses."""
    return GlyphRenderer(glyph=glyph, data_source=source, selection_glyph=None, nonselection_glyph=None)


@dataclass(frozen=True)
class Key:
    """A legend, with a sample mark for each label. `place` is "right", or a corner such as "top_left"."""

    samples: Mapping[str, Dot | Line]
    place: str = "right"
    pixels: int = 13

    def add_to(self, figure: Any) -> list[LegendItem]:
        """Give a Bokeh figure this legend. Its symbols are those of marks that are plotted nowhere."""
        items = {}
        for kind, glyph, position in ((Dot, Scatter, ("x", "y")), (Line, Segment, ("x0", "y0", "x1", "y1"))):
            if own := {label: mark for label, mark in self.samples.items() if isinstance(mark, kind)}:
                columns = style_columns([*own.values()]) | {name: [math.nan] * len(own) for name in position}
                fields: Any = {name: {"field": name} for name in columns}
                figure.renderers.append(symbols := plain_renderer(glyph(**fields), ColumnDataSource(columns)))
                for index, label in enumerate(own):
                    items[label] = LegendItem(label={"value": label}, renderers=[symbols], index=index)
        if not figure.legend:
            beside = self.place == "right"
            corner: Any = "top_right" if beside else self.place
            figure.add_layout(Legend(location=corner), "right" if beside else "center")
        ordered = [items[label] for label in self.samples]
        figure.legend.update(items=ordered, label_text_font_size=f"{self.pixels}px")
        return ordered

    def __call__(self, plot: Any, element: Any) -> None:
        """As a hook. HoloViews empties a legend that is not its own, whenever it updates a plot."""
        if plot.handles.get("key") != self:
            plot.handles.update(key=self, key_items=self.add_to(plot.state))
        plot.state.legend.items = list(plot.handles["key_items"])
