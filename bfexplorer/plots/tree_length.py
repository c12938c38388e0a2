"""Tree length and the parameters that go wrong with it, under each treatment of partitions' rates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from bfexplorer.errors import InputError
from bfexplorer.inference.mcmc.summaries import TREE_LENGTH
from bfexplorer.models.sharing import TREATMENTS
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.marks import Dot, Key, Line, intervals, joined
from bfexplorer.plots.style import curve, figure
from bfexplorer.plots.theme import BLUE, GREEN, INK, MARKERS, OLIVE, ORANGE, PALETTE, PINK, SKY, VERMILION
from bfexplorer.plots.trees import ShownTree, tree_plot
from bfexplorer.simulation.partitions import TRUE_LENGTH, TRUE_TREE
from bfexplorer.studies.tree_length.bias import TreeLengthBias, true_values
from bfexplorer.studies.tree_length.edge_prior import OVERALL, EdgePriorSensitivity
from bfexplorer.studies.tree_length.result import TreeLengths
from bfexplorer.trees.consensus import Consensus

MAX_PARTITIONS = 12  # more would not be readable; the tables hold them all

# By treatment: colour, marker and dash.
_STYLES = {
    "fixed": (VERMILION, "square", "solid"),
    "multipliers": (BLUE, "circle", "solid"),
    "unlinked": (GREEN, "triangle", "dashed"),
    "unpartitioned": (OLIVE, "diamond", "dotted"),
    "random": (PINK, "inverted_triangle", "dotdash"),
    "mixture": (ORANGE, "star", "dashdot"),
    "mixture3": (SKY, "hex", "dashdot"),
}
_LENGTH = "tree length (substitutions per site)"
_TRUTH = Line(width=1.5)
_MAX_LABELLED_TAXA = 12  # beyond, clade support would hide the trees


def tree_length_plot(result: TreeLengths, *, truth: float | None = None, height: int = 260) -> hv.Overlay:
    """The posterior density of tree length under each treatment, and the `truth` if it is known.

    Args:
        result: What `tree_lengths` returned.
        truth: A tree length to mark.
        height: In pixels.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    _require(result.treatments)
    samples, curves, top = {}, [], 0.0
    for name, treated in result.treatments.items():
        colour, _, dash = _STYLES[name]
        x, y = _smoothed(treated.draws)
        samples[name], top = Line(colour=colour, width=3, dash=dash), max(top, 1.05 * y.max())
        curves.append(curve(x, y, samples[name]))
    if truth is not None:
        samples["true length"] = _TRUTH
        curves.append(curve([truth, truth], [0, top], _TRUTH))
    return figure(curves, height, key=Key(samples), ylim=(0, top), xlabel=_LENGTH, ylabel="posterior density")


def partition_plot(
    result: TreeLengths, *, parameter: str = "shape", ratio: str | None = None, height: int = 240
) -> hv.Overlay:
    """Each partition's posterior mean and 95% interval. `ratio` marks the truth of `simulate_partitions`.

    `parameter` is "shape", "kappa", "invariant", "multiplier" or "tree length".

    Args:
        result: What `tree_lengths` returned.
        parameter: Which to show.
        ratio: The rates that were simulated, such as "3:1:9".
        height: In pixels.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    table = partition_rows(result, parameter)
    _require(len(table), f"No partition has a parameter {parameter!r} of its own.")
    truths = {
        part: value
        for (name, part), value in (true_values(ratio) if ratio else {}).items()
        if name == parameter
    }
    partitions = table["partition"].unique().tolist()[:MAX_PARTITIONS]
    table = table[table["partition"].isin(partitions)]
    bars, dots, samples = _means(table, "partition", partitions)
    bars += [
        Line(at - 0.4, truths[part], at + 0.4, truths[part], dash="dashed")
        for at, part in enumerate(partitions)
        if part in truths
    ]
    axes = _places(partitions) | ({"ylim": (0, 1)} if parameter == "invariant" else _log_scale(table))
    return figure([bars, dots], height, key=Key(samples), xlabel="partition", ylabel=parameter, **axes)


def partition_rows(result: TreeLengths, parameter: str) -> pd.DataFrame:
    """What `partition_plot` shows. The controls are left out, since their partitions are others."""
    table = result.parameters_frame()
    return table[(table["parameter"] == parameter) & table["treatment"].isin(TREATMENTS)]


def treatment_trees(result: TreeLengths, *, simulated_truth: bool = False) -> hv.Overlay:
    """Each treatment's consensus tree at one scale, after the true tree of `simulate_partitions` if asked.

    Args:
        result: What `tree_lengths` returned.
        simulated_truth: Whether to draw the true tree first.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    _require(result.treatments)
    trees = {f"{name}: {each.tree_length.mean:.2f}": each.tree for name, each in result.treatments.items()}
    truth = {f"true tree: {TRUE_LENGTH:g}": Consensus(TRUE_TREE, {})} if simulated_truth else {}
    return _trees(truth | trees, result.taxa)


def bias_plot(result: TreeLengthBias, *, height: int = 320) -> hv.Overlay:
    """Every replicate's posterior mean tree length, and their mean with its 95% interval.

    Args:
        result: What `tree_length_bias` returned.
        height: In pixels.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    means, table, ratios = result.lengths(), result.to_frame(), list(result.study.ratios)
    _require(len(means))
    table = table[(table["parameter"] == TREE_LENGTH) & (table["partition"] == "all")]
    at = table["ratio"].map(ratios.index) + table["treatment"].map(_offsets(means)) + 0.05
    replicates = [
        Dot(x, y, _STYLES[name][0], 4, alpha=0.5)
        for x, y, name in zip(at, table["mean"], table["treatment"], strict=True)
    ]
    truth = _TRUTH._replace(x0=-0.5, y0=TRUE_LENGTH, x1=len(ratios) - 0.5, y1=TRUE_LENGTH)
    bars, dots, samples = _means(means, "ratio", ratios)
    return figure(
        [replicates, [truth, *bars], dots],
        height,
        key=Key({"true length": _TRUTH, **samples}),
        xlabel="true rates of the partitions",
        ylabel=_LENGTH,
        **_places(ratios),
    )


def edge_prior_plot(result: EdgePriorSensitivity, *, height: int = 320) -> hv.Overlay:
    """Tree length against the rate of the edge prior, overall and by partition, with 95% intervals.

    Args:
        result: What `edge_prior_sensitivity` returned.
        height: In pixels.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    _require(result.points)
    table = result.to_frame()
    table = table[table["parameter"] == TREE_LENGTH]
    rates, edges = sorted(result.points), 2 * len(result.taxa) - 3
    left, right = rates[0] / 1.3, rates[-1] * 1.3
    prior = Line(left, edges / left, right, edges / right, INK, 1.5, "dotted")
    samples: dict[str, Dot | Line] = {"prior mean": prior}
    parts = list(table.groupby("partition", sort=False))[: MAX_PARTITIONS + 1]
    short, lines, dots = short_labels([str(name) for name, _ in parts], 20), [prior], []
    for number, (name, rows) in enumerate(parts):
        colour = PALETTE[(number - 1) % len(PALETTE)] if number else INK
        points = list(zip(rows["edge_rate"], rows["mean"], strict=True))
        own = [Dot(x, y, colour, 8, MARKERS[number % len(MARKERS)]) for x, y in points]
        dots += own
        lines += joined(points, colour, 2) + intervals(own, rows["low"], rows["high"], 1.5)
        samples["all sites" if name == OVERALL and not number else short[number]] = own[0]
    return figure(
        [lines, dots],
        height,
        key=Key(samples),
        logx=True,
        xlim=(left, right),
        xticks=[(rate, f"{rate:g}") for rate in rates],
        xlabel="edge prior's rate (diffuse on the left)",
        ylabel=_LENGTH,
        **_log_scale(table),
    )


def partition_trees(
    result: TreeLengths | EdgePriorSensitivity, *, edge_rate: float | None = None
) -> hv.Overlay:
    """Each partition's own consensus tree under unlinked edges; of a sensitivity study, at `edge_rate`.

    Args:
        result: What `tree_lengths` or `edge_prior_sensitivity` returned.
        edge_rate: One of the rates that the second tried.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    if isinstance(result, TreeLengths):
        treated = result.treatments.get("unlinked")
    else:
        treated = result.points.get(min(result.points, default=0.0) if edge_rate is None else edge_rate)
    trees = dict(list(treated.partition_trees.items())[:MAX_PARTITIONS]) if treated else {}
    _require(trees, "Partitions have trees of their own only under unlinked edges.")
    unlabelled = {name: replace(tree, support={}) for name, tree in trees.items()}  # the same for every one
    return _trees(unlabelled, result.taxa)


def _require(something: Any, message: str = "No treatment has a result to plot.") -> None:
    if not something:
        raise InputError(message)


def _trees(trees: Mapping[str, Consensus], taxa: Sequence[str]) -> hv.Overlay:
    few = len(taxa) <= _MAX_LABELLED_TAXA
    shown = [ShownTree(tree.edges, title, tree.support if few else {}) for title, tree in trees.items()]
    return tree_plot(shown, taxa=taxa, columns=4 if len(shown) == 4 and few else 3)


def _smoothed(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A kernel density estimate, made on the log scale because the right tail can be long."""
    logs = np.log(draws)
    width = 1.3 * logs.std() * len(logs) ** -0.2
    low, high = np.quantile(logs, [0.002, 0.998])
    grid = np.linspace(low - 2 * width, high + 2 * width, 150)
    density = np.exp(-0.5 * ((grid[:, None] - logs) / width) ** 2).mean(axis=1) / (width * np.sqrt(2 * np.pi))
    return np.exp(grid), density / np.exp(grid)


def _offsets(table: pd.DataFrame) -> dict[str, float]:
    names = table["treatment"].unique()
    return {
        name: 0.6 / max(len(names), 3) * (index - (len(names) - 1) / 2) for index, name in enumerate(names)
    }


def _log_scale(table: pd.DataFrame) -> dict[str, Any]:
    """Bokeh's own ticks crowd at the top of a log axis that spans few powers of ten."""
    low, high = table["low"].min() / 1.5, table["high"].max() * 1.5
    steps = (1, 2, 5) if high < 300 * low else (1,)
    values = [step * 10.0**power for power in range(-12, 12) for step in steps]
    return {
        "logy": True,
        "ylim": (low, high),
        "yticks": [(each, f"{each:g}") for each in values if low <= each <= high],
    }


def _places(labels: Sequence[str]) -> dict[str, Any]:
    short = short_labels(labels)
    crowded = len(short) * max(map(len, short)) > 36  # the characters that fit side by side on a phone
    return {"xticks": list(enumerate(short)), "xlim": (-0.5, len(short) - 0.5), "xrotation": 60 * crowded}


def _means(
    table: pd.DataFrame, column: str, places: list[str]
) -> tuple[list[Line], list[Dot], dict[str, Dot]]:
    """Intervals, means and each treatment's symbol, with the treatments side by side at each place."""
    offsets, dots, samples = _offsets(table), [], {}
    for place, row in zip(table[column], table.itertuples(), strict=True):
        colour, marker, _ = _STYLES[row.treatment]
        words = f"{row.mean:.3f}" + f" ({row.low:.3f} to {row.high:.3f})" * bool(np.isfinite(row.low))
        hover = {"Treatment": row.treatment, "Mean": words}
        dots.append(
            Dot(places.index(place) + offsets[row.treatment], row.mean, colour, 9, marker, hover=hover)
        )
        samples[row.treatment] = dots[-1]
    return intervals(dots, table["low"], table["high"], 2), dots, samples
