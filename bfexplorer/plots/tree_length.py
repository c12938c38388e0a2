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
from bfexplorer.plots.style import frame
from bfexplorer.plots.theme import BLUE, GREEN, INK, OLIVE, ORANGE, PALETTE, PINK, SKY, VERMILION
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
_LENGTH = hv.Dimension("value", label="tree length (substitutions per site)")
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
    density, layers, top = hv.Dimension("density", label="posterior density"), [], 0.0
    for name, treated in result.treatments.items():
        colour, _, dash = _STYLES[name]
        x, y = _smoothed(treated.draws)
        top = max(top, y.max())
        layers.append(
            hv.Curve((x, y), _LENGTH, density, label=name).opts(color=colour, line_dash=dash, line_width=3)
        )
    if truth is not None:
        line = hv.Curve(([truth, truth], [0, 1.05 * top]), _LENGTH, density, label="true length")
        layers.append(line.opts(color=INK, line_width=1.5))
    return hv.Overlay(layers).opts(**frame(height, legend_position="right", ylim=(0, 1.05 * top)))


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
    axes = hv.Dimension("position", label="partition"), hv.Dimension("value", label=parameter)
    layers = _intervals(table, "partition", partitions, axes)
    known = [
        (at - 0.4, truths[part], at + 0.4, truths[part])
        for at, part in enumerate(partitions)
        if part in truths
    ]
    if known:
        layers.append(hv.Segments(known, [*axes, "x_end", "y_end"]).opts(color=INK, line_dash="dashed"))
    scale = {"ylim": (0, 1)} if parameter == "invariant" else _log_scale(table)
    return hv.Overlay(layers).opts(**frame(height, **scale, **_places(partitions), legend_position="right"))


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
    axes = hv.Dimension("position", label="true rates of the partitions"), _LENGTH
    at = table["ratio"].map(ratios.index) + table["treatment"].map(_offsets(means)) + 0.05
    colours = table["treatment"].map(lambda name: _STYLES[name][0])
    dots = hv.Scatter((at, table["mean"], colours), axes[0], [axes[1], "colour"])
    truth = hv.Curve(([-0.5, len(ratios) - 0.5], [TRUE_LENGTH] * 2), *axes, label="true length")
    layers = [
        truth.opts(color=INK, line_width=1.5),
        dots.opts(color="colour", size=4, alpha=0.5),
        *_intervals(means, "ratio", ratios, axes),
    ]
    return hv.Overlay(layers).opts(**frame(height, **_places(ratios), legend_position="right"))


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
    rate = hv.Dimension("rate", label="edge prior's rate (diffuse on the left)")
    rates = np.array(sorted(result.points))
    span = np.array([rates[0] / 1.3, rates[-1] * 1.3])
    prior = hv.Curve((span, (2 * len(result.taxa) - 3) / span), rate, _LENGTH, label="prior mean")
    layers: list[hv.Element] = [prior.opts(color=INK, line_dash="dotted", line_width=1.5)]
    parts = list(table.groupby("partition", sort=False))[: MAX_PARTITIONS + 1]
    short = short_labels([str(name) for name, _ in parts], 20)
    for number, (name, rows) in enumerate(parts):
        colour, x = PALETTE[(number - 1) % len(PALETTE)] if number else INK, rows["edge_rate"]
        label = "all sites" if name == OVERALL and not number else short[number]
        bars = hv.Segments((x, rows["low"], x, rows["high"]), [rate, _LENGTH, "x_end", "y_end"])
        points = hv.Scatter((x, rows["mean"]), rate, _LENGTH, label=label)
        layers += [
            hv.Curve((x, rows["mean"]), rate, _LENGTH).opts(color=colour, line_width=2),
            bars.opts(color=colour, line_width=1.5),
            points.opts(color=colour, size=8, marker=list(_STYLES.values())[number % len(_STYLES)][1]),
        ]
    limits = {"xlim": tuple(span), **_log_scale(table)}
    ticks = [(each, f"{each:g}") for each in rates.tolist()]
    return hv.Overlay(layers).opts(
        **frame(height, logx=True, xticks=ticks, legend_position="right", **limits)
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


def _intervals(table: pd.DataFrame, column: str, places: list[str], axes: tuple) -> list[hv.Element]:
    """Means and intervals, with the treatments side by side at each place."""
    layers = []
    for name, offset in _offsets(table).items():
        rows, (colour, marker, _) = table[table["treatment"] == name], _STYLES[name]
        at = rows[column].map(places.index).to_numpy(float) + offset
        low, high = (rows[end].fillna(rows["mean"]) for end in ("low", "high"))
        points = hv.Scatter((at, rows["mean"], low, high), axes[0], [axes[1], "low", "high"], label=name)
        hover = [(name, "@value{0.000} (@low{0.000} to @high{0.000})")]
        layers += [
            hv.Segments((at, low, at, high), [*axes, "x_end", "y_end"]).opts(color=colour, line_width=2),
            points.opts(color=colour, marker=marker, size=9, hover_tooltips=hover),
        ]
    return layers
