"""Figure 3 of Neupane et al. 2019, a reliability plot, and the test of dissonance."""

import math

import holoviews as hv
import numpy as np

from bfexplorer.plots.style import frame
from bfexplorer.plots.theme import BLUE, INK, MODEL_COLOURS, PINK
from bfexplorer.studies.calibration.result import Calibration
from bfexplorer.studies.calibration.significance import DissonanceTest
from bfexplorer.studies.calibration.statistics import expected_share

RELIABILITY_REACH = 8.0  # beyond this log Bayes factor, theory says all or none
_ROUND_VALUES = [step * 10**power for power in range(8) for step in (1, 3)]


def calibration_densities(calibration: Calibration, *, height: int = 320) -> hv.Overlay:
    """Each model's log Bayes factors, with the cutoff's bootstrap interval and the user's own value.

    The axis is arcsinh: linear near zero and logarithmic far from it, so that units and thousands both show.

    Args:
        calibration: What `calibrate` returned.
        height: In pixels.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    scaled = {model: np.arcsinh(values) for model, values in calibration.log_bf.items()}
    own = np.arcsinh([calibration.observed.log_bf] if calibration.observed else [])
    shown = np.concatenate([*scaled.values(), own, [-1.0, 1.0]])
    bars = min(60, max(12, round(2.5 * math.sqrt(calibration.per_model))))
    width = np.ptp(shown) / bars
    # Zero is an edge, so that no bar mixes wins with losses.
    edges = width * np.arange(math.floor(shown.min() / width) - 1, math.ceil(shown.max() / width) + 2)
    shares = {
        model: 100 * np.histogram(values, edges)[0] / max(len(values), 1) for model, values in scaled.items()
    }
    top = 1.08 * max(1.0, *(share.max() for share in shares.values()))
    x = hv.Dimension("scaled_log_bf", label=f"log Bayes factor, {calibration.direction}")
    y = hv.Dimension("percent", label="% of simulated data sets")

    layers = []
    for (model, share), dash in zip(shares.items(), ("solid", "dashed"), strict=True):
        colour, outline = MODEL_COLOURS[model], (np.repeat(edges, 2)[1:-1], np.repeat(share, 2))
        layers += [
            hv.Area(outline, x, y).opts(color=colour, fill_alpha=0.3, line_width=0),
            hv.Curve(outline, x, y, label=f"{model.upper()} is true").opts(color=colour, line_dash=dash),
        ]
    interval = np.arcsinh(calibration.cutoff_interval or [])
    cutoff = np.arcsinh([sum(calibration.cutoff) / 2] if calibration.cutoff else [])
    layers += [
        hv.Area((interval, np.full(len(interval), top)), x, y).opts(color=INK, fill_alpha=0.2, line_width=0),
        _upright(cutoff, top, x, y, "cutoff, with 95% interval").opts(color=INK, line_width=2),
        _upright(np.zeros(1), top, x, y, "zero").opts(color=INK, line_width=1, line_dash="dotted"),
    ]
    if calibration.observed:
        layers.append(_upright(own, top, x, y, "your genes").opts(color=PINK, line_width=3))
    limits = {"xlim": (edges[0], edges[-1]), "ylim": (0, top), "xticks": _ticks(edges[0], edges[-1])}
    return hv.Overlay(layers).opts(**frame(height, legend_position="right", **limits))


def reliability_plot(calibration: Calibration, *, height: int = 280) -> hv.Overlay:
    """Of the data sets with a given log Bayes factor, the share from the first model, against Bayes' rule.

    Args:
        calibration: What `calibrate` returned.
        height: In pixels.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    x = hv.Dimension("log_bf", label=f"log Bayes factor, {calibration.direction}")
    y = hv.Dimension("share", label=f"% from {calibration.models[0].upper()}")
    bins = [each for each in calibration.reliability if abs(each.log_bf) < RELIABILITY_REACH]
    grid = np.linspace(-RELIABILITY_REACH, RELIABILITY_REACH, 81)
    theory = expected_share(grid, *(max(len(values), 1) for values in calibration.log_bf.values()))
    points = [(each.log_bf, 100 * each.share, each.data_sets) for each in bins]
    intervals = [(each.log_bf, 100 * each.low, each.log_bf, 100 * each.high) for each in bins]
    colour = MODEL_COLOURS[calibration.models[0]]
    layers = [
        hv.Curve((grid, 100 * theory), x, y, label="theory").opts(color=INK),
        hv.Segments(intervals, [x, y, "same_log_bf", "high"]).opts(color=colour, line_width=1.5),
        hv.Scatter(points, x, [y, ("data_sets", "data sets")], label="found, with 95% interval").opts(
            color=colour, size=8, tools=["hover"]
        ),
    ]
    limits = {"xlim": (-RELIABILITY_REACH, RELIABILITY_REACH), "ylim": (-4, 104)}
    return hv.Overlay(layers).opts(**frame(height, legend_position="top_left", show_grid=True, **limits))


def dissonance_test_plot(test: DissonanceTest, *, height: int = 260) -> hv.Overlay:
    """The genes' dissonance beside its distribution under one shared topology.

    Args:
        test: What `assess_dissonance` returned.
        height: In pixels.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    end = 1.05 * max(test.observed, *test.simulated, 0.01)
    counts, edges = np.histogram(test.simulated, 40, (0, end))
    x, y = hv.Dimension("dissonance"), hv.Dimension("count", label="simulated data sets")
    top = 1.08 * max(counts.max(), 1)
    layers = [
        hv.Histogram((edges, counts), kdims=x, vdims=y, label="simulated on one topology").opts(
            color=BLUE, line_width=0
        ),
        _upright(np.array([test.observed]), top, x, y, "your genes").opts(color=PINK, line_width=3),
    ]
    return hv.Overlay(layers).opts(
        **frame(height, legend_position="right", xlim=(-end / 50, end), ylim=(0, top))
    )


def _upright(position: np.ndarray, top: float, x: hv.Dimension, y: hv.Dimension, label: str) -> hv.Curve:
    """A vertical line at one position or none. Unlike a VLine, it has a place in the legend."""
    return hv.Curve((np.repeat(position, 2), np.tile([0, top], len(position))), x, y, label=label)


def _ticks(low: float, high: float) -> list[tuple[float, str]]:
    sizes = _ROUND_VALUES if high - low < 14 else _ROUND_VALUES[::2]
    values = sorted([0, *sizes, *(-size for size in sizes)])
    return [(math.asinh(value), f"{value:,}") for value in values if low <= math.asinh(value) <= high]
