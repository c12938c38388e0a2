"""The share of gene trees that differ from their species tree."""

import holoviews as hv

from bfexplorer.plots.style import frame
from bfexplorer.plots.theme import INK, PALETTE
from bfexplorer.studies.coalescent.discordance import Discordance

_MARKERS = ("circle", "square", "triangle", "diamond")


def discordance_plot(*results: Discordance, height: int = 320) -> hv.Overlay:
    """A curve for each result, with 95% intervals, and with coalescent theory where there are four taxa.

    Args:
        results: What `simulate_discordance` returned, one or more times.
        height: In pixels.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    x = hv.Dimension("theta_ratio", label="theta ratio")
    y = hv.Dimension("discordant", label="% of gene trees that differ")
    layers = []
    for number, result in enumerate(results):
        table, colour = result.to_frame(), PALETTE[number % len(PALETTE)]
        ratios, shares = table["theta_ratio"], table["discordant"]
        bars = hv.Segments((ratios, table["low"], ratios, table["high"]), [x, y, "x_end", "y_end"])
        points = hv.Scatter((ratios, shares), x, y, label=f"{result.taxa} taxa, simulated")
        layers += [
            hv.Curve((ratios, shares), x, y).opts(color=colour, line_width=1),
            bars.opts(color=colour, line_width=2),
            points.opts(color=colour, size=8, marker=_MARKERS[number % len(_MARKERS)]),
        ]
        if "theory" in table:
            theory = hv.Curve((ratios, table["theory"]), x, y, label="4 taxa, theory")
            layers.append(theory.opts(color=INK, line_dash="dashed", line_width=2))
    every = sorted({point.theta_ratio for result in results for point in result.points})
    axes = {"xticks": [(each, f"{each:g}") for each in every], "xlim": (every[0] / 1.3, every[-1] * 1.3)}
    return hv.Overlay(layers).opts(
        **frame(height, **axes, logx=True, ylim=(0, 102), show_grid=True, legend_position="top_left")
    )
