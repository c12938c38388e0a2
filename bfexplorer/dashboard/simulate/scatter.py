"""Figure 1 as it fills, on the page."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import panel as pn
from bokeh.events import Tap

from bfexplorer.dashboard.frame.outputs import Figure
from bfexplorer.dashboard.frame.text import Part
from bfexplorer.plots.live_scatter import GrowingScatter
from bfexplorer.plots.simulation_points import COUNTS
from bfexplorer.studies.coalescent.simulation import SimulationStudy
from bfexplorer.studies.coalescent.simulation_result import Replicate, Simulation


class LiveScatter(Part):
    def __init__(self, on_pick: Callable[[int], None]) -> None:
        self._on_pick = on_pick
        self._scatter = GrowingScatter(SimulationStudy().result([], seed=0), next(iter(COUNTS)))
        self._scatter.figure.on_event(Tap, self._tapped)
        self._figure = Figure(
            "Each simulated replicate, by the model that won. Click one.", filename="scatter"
        )
        self._figure.exported = self._finished_plot
        self._figure.show_rendered(self._scatter.figure)

    def reset(self, simulation: Simulation, count: str) -> None:
        self._figure.change(partial(self._scatter.reset, simulation, count))

    def add(self, simulation: Simulation, new: Sequence[Replicate]) -> None:
        """Show the `new` replicates, which `simulation` already includes."""
        self._figure.change(partial(self._scatter.add, simulation, tuple(new)))

    def ring(self, index: int | None) -> None:
        self._figure.change(partial(self._scatter.ring, index))

    def _finished_plot(self) -> Any:
        from bfexplorer.plots.simulation import dissonance_scatter

        return dissonance_scatter(self._scatter.simulation, count=self._scatter.count)

    def _tapped(self, event: Any) -> None:
        if (index := self._scatter.at(event.x, event.y)) is not None:
            self._on_pick(index)

    def __panel__(self) -> pn.Column:
        return self._figure.__panel__()
