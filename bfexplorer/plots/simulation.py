"""Figure 1 of Neupane et al. 2019: deep coalescence against dissonance."""

import holoviews as hv

from bfexplorer.errors import InputError
from bfexplorer.plots import simulation_points as points
from bfexplorer.plots.style import frame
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
    columns = points.layer_columns(simulation.replicates, count, simulation.study.settings.genes)
    layers = [
        hv.Points(data, ["count", "dissonance"], list(points.DETAILS), label=points.layer_label(*layer)).opts(
            **points.layer_style(*layer), hover_tooltips=points.TOOLTIPS
        )
        for layer, data in zip(points.LAYERS, columns, strict=True)
        if layer[0] in simulation.study.models
    ]
    xlim, ylim = points.axis_limits(simulation, count)
    axes = {"xlim": xlim, "ylim": ylim, "xlabel": points.COUNTS[count], "ylabel": "Dissonance"}
    return hv.Overlay(layers).opts(**frame(points.HEIGHT, **axes, show_grid=True, legend_position="right"))
