"""Harmonic means beside the marginal likelihood that they are meant to estimate."""

import holoviews as hv
import numpy as np

from bfexplorer.plots.marks import Dot, Key, Line, joined
from bfexplorer.plots.style import figure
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
    runs = [
        Dot(at + offset, value, VERMILION, 9, "triangle")
        for at, values in enumerate(result.harmonic.values())
        for offset, value in zip(np.linspace(-0.1, 0.1, len(values)), values, strict=True)
    ]
    estimates = list(enumerate(result.marginal.values()))
    true = [Dot(at, each.log_ml, BLUE, 9) for at, each in estimates]
    bars = [
        Line(at, each.log_ml - 2 * each.se, at, each.log_ml + 2 * each.se, BLUE, 2) for at, each in estimates
    ]
    return figure(
        [bars + joined([dot[:2] for dot in true], BLUE, 2), runs + true],
        height,
        key=Key({"harmonic mean (not a result)": runs[0], "marginal likelihood": true[0]}, "bottom_left"),
        xticks=[(at, f"{1 / rate:.3g}") for at, rate in enumerate(result.marginal)],
        xlim=(-0.4, len(true) - 0.6),
        xlabel="prior mean of an edge length",
        ylabel="log marginal likelihood",
        show_grid=True,
    )
