"""Figure 3 of Neupane et al. 2019, a reliability plot, and the test of dissonance."""

import math

import holoviews as hv
import numpy as np

from bfexplorer.plots.marks import Dot, Key, Line, hover_tool
from bfexplorer.plots.style import curve, figure
from bfexplorer.plots.theme import BLUE, CLEAR, INK, MODEL_COLOURS, PINK
from bfexplorer.studies.calibration.result import Calibration
from bfexplorer.studies.calibration.significance import DissonanceTest
from bfexplorer.studies.calibration.statistics import expected_share

RELIABILITY_REACH = 8.0  # beyond this log Bayes factor, theory says all or none
_OWN = Line(colour=PINK, width=3)  # the value of the user's genes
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

    samples: dict[str, Dot | Line] = {}
    areas, outlines = [], []
    for (model, share), dash in zip(shares.items(), ("solid", "dashed"), strict=True):
        samples[f"{model.upper()} is true"] = look = Line(colour=MODEL_COLOURS[model], width=2, dash=dash)
        steps = np.repeat(edges, 2)[1:-1], np.repeat(share, 2)
        areas.append(hv.Area(steps).opts(fill_color=look.colour, fill_alpha=0.3, line_width=0))
        outlines.append(curve(*steps, look))
    interval = np.arcsinh(calibration.cutoff_interval or [])
    areas.append(
        hv.Area((interval, np.full(len(interval), top))).opts(fill_color=INK, fill_alpha=0.2, line_width=0)
    )
    cutoff = math.asinh(sum(calibration.cutoff) / 2) if calibration.cutoff else math.nan
    uprights = {"cutoff, with 95% interval": (cutoff, Line(width=2)), "zero": (0.0, Line(dash="dotted"))}
    if calibration.observed:
        uprights["your genes"] = own[0], _OWN
    return figure(
        [*areas, *outlines, [_upright(look, x, top) for x, look in uprights.values()]],
        height,
        key=Key(samples | {label: look for label, (_, look) in uprights.items()}),
        xlim=(edges[0], edges[-1]),
        ylim=(0, top),
        xticks=_ticks(edges[0], edges[-1]),
        xlabel=f"log Bayes factor, {calibration.direction}",
        ylabel="% of simulated data sets",
    )


def reliability_plot(calibration: Calibration, *, height: int = 280) -> hv.Overlay:
    """Of the data sets with a given log Bayes factor, the share from the first model, against Bayes' rule.

    Args:
        calibration: What `calibrate` returned.
        height: In pixels.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    bins = [each for each in calibration.reliability if abs(each.log_bf) < RELIABILITY_REACH]
    grid = np.linspace(-RELIABILITY_REACH, RELIABILITY_REACH, 81)
    theory = expected_share(grid, *(max(len(values), 1) for values in calibration.log_bf.values()))
    found, expected = Dot(colour=MODEL_COLOURS[calibration.models[0]]), Line(width=2)
    points = [(each.log_bf, 100 * each.share, each.data_sets) for each in bins]
    bars = [
        Line(each.log_bf, 100 * each.low, each.log_bf, 100 * each.high, found.colour, 1.5) for each in bins
    ]
    hover = hover_tool([("Log Bayes factor", "@x{0.0}"), ("Share", "@y{0}%"), ("Data sets", "@data_sets")])
    return figure(
        [
            curve(grid, 100 * theory, expected),
            bars or [Line()],  # a live plot keeps its layers
            hv.Points(points, vdims="data_sets").opts(**found.style(), tools=[hover]),
        ],
        height,
        key=Key({"theory": expected, "found, with 95% interval": found}, "top_left"),
        xlim=(-RELIABILITY_REACH, RELIABILITY_REACH),
        ylim=(-4, 104),
        xlabel=f"log Bayes factor, {calibration.direction}",
        ylabel=f"% from {calibration.models[0].upper()}",
        show_grid=True,
    )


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
    top = 1.08 * max(counts.max(), 1)
    bars = hv.Histogram((edges, counts)).opts(fill_color=BLUE, line_color=CLEAR)
    return figure(
        [bars, [_upright(_OWN, test.observed, top)]],
        height,
        key=Key(
            {"simulated on one topology": Dot(colour=BLUE, size=14, marker="square"), "your genes": _OWN}
        ),
        xlim=(-end / 50, end),
        ylim=(0, top),
        xlabel="dissonance",
        ylabel="simulated data sets",
    )


def _upright(look: Line, x: float, top: float) -> Line:
    return look._replace(x0=x, y0=0, x1=x, y1=top)


def _ticks(low: float, high: float) -> list[tuple[float, str]]:
    sizes = _ROUND_VALUES if high - low < 14 else _ROUND_VALUES[::2]
    values = sorted([0, *sizes, *(-size for size in sizes)])
    return [(math.asinh(value), f"{value:,}") for value in values if low <= math.asinh(value) <= high]
