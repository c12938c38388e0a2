"""Figure 1 of Neupane et al. 2019: deep coalescence against dissonance."""

import holoviews as hv

from bfexplorer.errors import InputError
from bfexplorer.plots import simulation_points as points
from bfexplorer.plots.marks import hover_tool
from bfexplorer.plots.style import figure
from bfexplorer.studies.coalescent.simulation_result import Simulation


def dissonance_scatter(simulation: Simulation, *, count: str = "deep_coalescences") -> hv.Overlay:
    """Shape and colour give each replicate's winner, and fill gives mean information above 90%.

    `count` is "deep_coalescences", as in the paper, or Maddison's "extra_lineages".

    Args:
        simulation: What `simulate` returned.
        count: What the horizontal axis counts.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    if count not in points.COUNTS:
        raise InputError(f"The count must be {' or '.join(points.COUNTS)}, not {count!r}.")
    columns = points.columns(simulation.replicates, count, simulation.study.settings.genes)
    dots = hv.Points(columns, ["count", "dissonance"], [*points.DETAILS, *points.VARIED])
    xlim, ylim = points.axis_limits(simulation, count)
    return figure(
        [dots.opts(**points.STYLE, tools=[hover_tool(points.TOOLTIPS, limit=3)])],
        points.HEIGHT,
        key=points.key(simulation.study.models),
        xlim=xlim,
        ylim=ylim,
        xlabel=points.COUNTS[count],
        ylabel="Dissonance",
        show_grid=True,
    )
