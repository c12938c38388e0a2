"""Figure 1 as it fills. Only new points go to the browser.

It is plain Bokeh, of as few models as will do, since every visitor gets one at once. HoloViews would add a
second to the server's start.
"""

import math
from collections.abc import Sequence
from typing import Any

from bokeh.models import BoxZoomTool, ColumnDataSource, Range1d, ResetTool, Scatter
from bokeh.plotting import figure

from bfexplorer.models.sharing import MODELS
from bfexplorer.plots import simulation_points as points
from bfexplorer.plots.marks import Dot, hover_tool, plain_renderer
from bfexplorer.studies.coalescent.simulation_result import Replicate, Simulation

REACH = 0.03  # how near a click must be to a point, as a share of each axis
_RING = Dot(size=22, hollow=True, width=2.5)


class GrowingScatter:
    """`figure` is the Bokeh plot of `simulation`, with the `count` on its horizontal axis."""

    def __init__(self, simulation: Simulation, count: str) -> None:
        self._source, self._ring = ColumnDataSource(), ColumnDataSource({"x": [], "y": []})
        style: Any = points.STYLE | {name: {"field": name} for name in points.VARIED}
        dots = plain_renderer(Scatter(x="count", y="dissonance", **style), self._source)
        ring = plain_renderer(Scatter(x="x", y="y", **_RING.style()), self._ring)
        self.figure: Any = figure(
            x_range=Range1d(),
            y_range=Range1d(),
            y_axis_label="Dissonance",
            renderers=[dots, ring],
            tools=[BoxZoomTool(), ResetTool(), hover_tool(points.TOOLTIPS, renderers=[dots], limit=3)],
            height=points.HEIGHT,
            sizing_mode="stretch_width",
        )
        points.key(MODELS).add_to(self.figure)
        self.reset(simulation, count)

    def reset(self, simulation: Simulation, count: str) -> None:
        self.simulation, self.count = simulation, count
        self._limits: object = None
        self.figure.xaxis.axis_label = points.COUNTS[count]
        self._source.data = self._columns(simulation.replicates)
        self._fit()

    def add(self, simulation: Simulation, new: Sequence[Replicate]) -> None:
        """Show the `new` replicates, which `simulation` already includes."""
        self.simulation = simulation
        if new:
            self._source.stream(self._columns(new))
        self._fit()

    def ring(self, index: int | None) -> None:
        chosen = [self._position(each) for each in self.simulation.replicates if each.replicate == index]
        self._ring.data = {"x": [x for x, _ in chosen], "y": [y for _, y in chosen]}

    def at(self, x: float, y: float) -> int | None:
        """The number of the replicate whose point is here."""
        width, height = (axis.end - axis.start for axis in (self.figure.x_range, self.figure.y_range))

        def distance(replicate: Replicate) -> float:
            across, up = self._position(replicate)
            return math.hypot((across - x) / width, (up - y) / height)

        nearest = min(self.simulation.replicates, key=distance, default=None)
        return nearest.replicate if nearest and distance(nearest) < REACH else None

    def _columns(self, replicates: Sequence[Replicate]) -> dict[str, Any]:
        return points.columns(replicates, self.count, self.simulation.study.settings.genes)

    def _position(self, replicate: Replicate) -> tuple[float, float]:
        return points.position(replicate, self.count, self.simulation.study.settings.genes)

    def _fit(self) -> None:
        """A visitor's zoom stays unless the limits have to grow."""
        if (limits := points.axis_limits(self.simulation, self.count)) != self._limits:
            self._limits = limits
            for axis, (start, end) in zip((self.figure.x_range, self.figure.y_range), limits, strict=True):
                axis.update(start=start, end=end, reset_start=start, reset_end=end)
