"""Harmonic means beside the marginal likelihood that they are meant to estimate."""

import holoviews as hv
import numpy as np

from bfexplorer.plots.style import frame
from bfexplorer.plots.theme import BLUE, VERMILION
from bfexplorer.studies.lessons.harmonic_mean import HarmonicMeans


def harmonic_mean_plot(result: HarmonicMeans, *, height: int = 320) -> hv.Overlay:
    """Under each prior, every run's harmonic mean, and the marginal likelihood with two standard errors.

    Args:
        result: What `try_harmonic_mean` returned.
        height: In pixels.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    x = hv.Dimension("position", label="prior mean of an edge length")
    y = hv.Dimension("value", label="log marginal likelihood")
    runs = [
        (at + offset, value)
        for at, values in enumerate(result.harmonic.values())
        for offset, value in zip(np.linspace(-0.1, 0.1, len(values)), values, strict=True)
    ]
    true = [(at, each.log_ml) for at, each in enumerate(result.marginal.values())]
    bars = [
        (at, each.log_ml - 2 * each.se, at, each.log_ml + 2 * each.se)
        for at, each in enumerate(result.marginal.values())
    ]
    layers = [
        hv.Scatter(runs, x, y, label="harmonic mean (not a result)").opts(
            color=VERMILION, marker="triangle", size=9
        ),
        hv.Curve(true, x, y).opts(color=BLUE, line_width=2),
        hv.Segments(bars, [x, y, "x_end", "y_end"]).opts(color=BLUE, line_width=2),
        hv.Scatter(true, x, y, label="marginal likelihood").opts(color=BLUE, size=9),
    ]
    ticks = [(at, f"{1 / rate:.3g}") for at, rate in enumerate(result.marginal)]
    axes = {"xticks": ticks, "xlim": (-0.4, len(ticks) - 0.6)}
    return hv.Overlay(layers).opts(**frame(height, **axes, show_grid=True, legend_position="bottom_left"))
