"""Figure 1 as it fills. Only new points go to the browser.

It is plain Bokeh, since HoloViews would add a second to the server's start and a third of one to each visit.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import panel as pn
from bokeh.events import Tap
from bokeh.models import ColumnDataSource, HoverTool, Range1d
from bokeh.models.annotations import Legend, LegendItem
from bokeh.plotting import figure

from bfexplorer.dashboard.frame.outputs import Figure
from bfexplorer.dashboard.frame.text import Part
from bfexplorer.plots.simulation_points import (
    COUNTS,
    HEIGHT,
    LAYERS,
    TOOLTIPS,
    axis_limits,
    layer_columns,
    layer_label,
    layer_style,
    position,
)
from bfexplorer.plots.theme import INK
from bfexplorer.studies.coalescent.simulation import SimulationStudy
from bfexplorer.studies.coalescent.simulation_result import Replicate, Simulation

REACH = 0.03  # how near a click must be to a point, as a share of each axis


class LiveScatter(Part):
    def __init__(self, on_pick: Callable[[int], None]) -> None:
        self._on_pick = on_pick
        self._simulation = SimulationStudy().result([], seed=0)
        self._count = next(iter(COUNTS))
        self._limits: object = None
        (left, right), (bottom, top) = axis_limits(self._simulation, self._count)
        self._plot: Any = figure(
            x_range=Range1d(start=left, end=right),
            y_range=Range1d(start=bottom, end=top),
            x_axis_label=COUNTS[self._count],
            y_axis_label="Dissonance",
            height=HEIGHT,
            sizing_mode="stretch_width",
            tools="box_zoom,reset",
        )
        self._sources: list[Any] = [ColumnDataSource(data) for data in layer_columns([], self._count, 1)]
        glyphs: list[Any] = [
            self._plot.scatter("count", "dissonance", source=source, **layer_style(*layer))
            for layer, source in zip(LAYERS, self._sources, strict=True)
        ]
        self._plot.add_layout(self._legend(), "right")
        self._plot.add_tools(HoverTool(tooltips=TOOLTIPS, renderers=glyphs, limit=3, visible=False))
        self._ring = self._plot.scatter([], [], size=22, fill_color=None, line_color=INK, line_width=2.5)
        self._plot.on_event(Tap, self._tapped)
        self._figure = Figure(
            "Each simulated replicate, by the model that won. Click one.", filename="scatter"
        )
        self._figure.exported = self._finished_plot
        self._figure.show_rendered(self._plot)

    def reset(self, simulation: Simulation, count: str) -> None:
        self._simulation, self._count, self._limits = simulation, count, None
        columns = layer_columns(simulation.replicates, count, simulation.study.settings.genes)

        def change() -> None:
            self._plot.xaxis.axis_label = COUNTS[count]
            for source, data in zip(self._sources, columns, strict=True):
                source.data = data

        self._apply(change)

    def add(self, simulation: Simulation, new: Sequence[Replicate]) -> None:
        """Show the `new` replicates, which `simulation` already includes."""
        self._simulation = simulation
        columns = layer_columns(new, self._count, simulation.study.settings.genes)

        def change() -> None:
            for source, data in zip(self._sources, columns, strict=True):
                if len(data["replicate"]):
                    source.stream(data)

        self._apply(change)

    def ring(self, index: int | None) -> None:
        points = [self._position(each) for each in self._simulation.replicates if each.replicate == index]
        data = {"x": [x for x, _ in points], "y": [y for _, y in points]}
        self._apply(lambda: self._ring.data_source.update(data=data))

    def _legend(self) -> Legend:
        """Bokeh draws no symbol for a layer that is still empty, so the legend has unplotted points."""
        styles = [layer_style(*layer) for layer in LAYERS]
        columns = {name: [style[name] for style in styles] for name in styles[0]}
        source = ColumnDataSource({"nowhere": [math.nan] * len(LAYERS), **columns})
        symbols = self._plot.scatter("nowhere", "nowhere", source=source, **{name: name for name in columns})
        return Legend(
            items=[
                LegendItem(label=layer_label(*layer), renderers=[symbols], index=index)
                for index, layer in enumerate(LAYERS)
            ]
        )

    def _finished_plot(self) -> Any:
        from bfexplorer.plots.simulation import dissonance_scatter

        return dissonance_scatter(self._simulation, count=self._count)

    def _apply(self, change: Callable[[], None]) -> None:
        def edit() -> None:
            change()
            # A visitor's zoom stays unless the limits have to grow.
            if (limits := axis_limits(self._simulation, self._count)) != self._limits:
                self._limits = limits
                for axis, (start, end) in zip((self._plot.x_range, self._plot.y_range), limits, strict=True):
                    axis.update(start=start, end=end, reset_start=start, reset_end=end)

        self._figure.change(edit)

    def _position(self, replicate: Replicate) -> tuple[float, float]:
        return position(replicate, self._count, self._simulation.study.settings.genes)

    def _tapped(self, event: Any) -> None:
        width, height = (axis.end - axis.start for axis in (self._plot.x_range, self._plot.y_range))

        def distance(replicate: Replicate) -> float:
            x, y = self._position(replicate)
            return math.hypot((x - event.x) / width, (y - event.y) / height)

        nearest = min(self._simulation.replicates, key=distance, default=None)
        if nearest and distance(nearest) < REACH:
            self._on_pick(nearest.replicate)

    def __panel__(self) -> pn.Column:
        return self._figure.__panel__()
