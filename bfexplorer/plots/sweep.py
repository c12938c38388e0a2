"""A sweep as curves or as a heat map, with 95% intervals."""

from collections.abc import Sequence
from itertools import product, repeat
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from bfexplorer.checks import checked_keys
from bfexplorer.errors import InputError
from bfexplorer.models.sharing import MODELS
from bfexplorer.plots.style import frame
from bfexplorer.plots.theme import INK, MODEL_COLOURS, MODEL_MARKERS, PALETTE, SEQUENTIAL
from bfexplorer.studies.coalescent.sweep_result import ENDS, compared_models, sweep_cells, swept_parameters
from bfexplorer.studies.coalescent.sweep_spec import parameter_name, value_text

WINS = "wins"
QUANTITIES = {
    WINS: "% of replicates won",
    **{f"{model}_wins": f"% won by {model.upper()}" for model in MODELS},
    "dissonance": "mean dissonance",
    "information": "mean information (%)",
    "deep_coalescences": "mean deep coalescences",
}
MAX_LABELLED = (9, 10)  # columns and rows, beyond which a heat map's numbers would not fit
_MARKERS = ("circle", "square", "triangle", "diamond", "inverted_triangle")


def sweep_plot(
    table: pd.DataFrame, *, quantity: str = WINS, heat_map: bool = False, height: int = 340
) -> hv.Overlay:
    """Plot the table that `sweep` returns, against the one or two parameters that vary in it.

    Args:
        quantity: "wins" (every model's share), one model's such as "separate_wins", "dissonance",
            "information" or "deep_coalescences".
        heat_map: In place of curves. For "wins" it shows which model wins most, and its share.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    names = swept_parameters(table)
    varying = [name for name in names if table[name].nunique() > 1] or names[:1]
    if len(varying) > 2:
        raise InputError(
            f"A plot shows one or two parameters, and {len(varying)} vary here. "
            f"First keep the rows with one value of {varying[-1]}."
        )
    levels = {name: table[name].drop_duplicates().tolist() for name in varying}
    draw = cells_heat_map if heat_map else cells_curves
    return draw(sweep_cells(table), levels, compared_models(table), quantity, height)


def cells_curves(
    cells: pd.DataFrame, levels: dict[str, list[Any]], models: Sequence[str], quantity: str, height: int = 340
) -> hv.Overlay:
    """`levels` are the values of one or two parameters: the first is the x axis, the second gives curves."""
    _check(quantity, models)
    (across, values), *others = levels.items()
    x, y = (
        hv.Dimension("position", label=parameter_name(across)),
        hv.Dimension("value", label=QUANTITIES[quantity]),
    )
    positions, axis = _axis(values)
    cells = cells.assign(position=cells[across].map(positions).astype(float)).sort_values("position")
    groups = [
        (f"{parameter_name(name)} {value_text(level)}", cells[cells[name] == level])
        for name, held in others
        for level in held
    ] or [("", cells)]
    series = list(product(enumerate(groups), models if quantity == WINS else [""]))
    gap = np.ptp(axis["xlim"]) * min(0.007, 0.04 / len(series))  # so that intervals do not hide each other
    points: list[hv.Scatter] = []
    lines: list[tuple[Any, ...]] = []  # all in one layer, since each layer slows a live page
    for (number, (group, rows)), model in series:
        column = f"{model}_wins" if model else quantity
        value, low, high = _estimates(rows, column)
        colour, marker = PALETTE[number % len(PALETTE)], _MARKERS[number % len(_MARKERS)]
        if others:
            colour = MODEL_COLOURS.get(model, colour)
        elif (winner := column.removesuffix("_wins")) in MODELS:
            colour, marker = MODEL_COLOURS[winner], MODEL_MARKERS[winner]
        at = rows["position"].to_numpy() + gap * (len(points) - (len(series) - 1) / 2)
        lines += zip(at, low, at, high, repeat(colour))
        lines += zip(at, value, at[1:], value[1:], repeat(colour))
        label = ", ".join(filter(None, [model.upper(), group]))
        scatter = hv.Scatter(
            (at, value, low, high, rows["replicates"]), x, [y, "low", "high", "replicates"], label=label
        )
        hover = [(y.label, "@value{0.00} (@low{0.00} to @high{0.00})"), ("replicates", "@replicates")]
        points.append(scatter.opts(color=colour, marker=marker, size=9, hover_tooltips=hover))
    joins = pd.DataFrame(lines, columns=["position", "value", "x_end", "y_end", "colour"])
    layers = [
        hv.Segments(joins, [x, y, "x_end", "y_end"], "colour").opts(color="colour", line_width=1.5),
        *points,
    ]
    limits = {"ylim": (-3, 103)} if quantity.endswith((WINS, "information")) else {}
    return hv.Overlay(layers).opts(**frame(height, legend_position="right", show_grid=True, **axis, **limits))


def cells_heat_map(
    cells: pd.DataFrame, levels: dict[str, list[Any]], models: Sequence[str], quantity: str, height: int = 340
) -> hv.Overlay:
    """Each grid point has its value and interval written in it if there is room, and on hovering."""
    _check(quantity, models)
    if len(levels) != 2:
        raise InputError("A heat map needs two swept parameters.")
    cells = cells[cells["replicates"] > 0]
    x, y = (hv.Dimension(name, label=parameter_name(name)) for name in levels)
    column, row = (cells[name].map(values.index).to_numpy(float) for name, values in levels.items())
    if quantity == WINS:
        each = np.array([_estimates(cells, f"{model}_wins") for model in models])
        best = each[:, 0].argmax(axis=0)
        value, low, high = each[best, :, np.arange(len(cells))].T
        level = (each[:, 0] == value).sum(axis=0) > 1
        leaders = ["no leader" if tied else models[index] for index, tied in zip(best, level, strict=True)]
        colours: dict[str, Any] = {"color": "colour"}
        light = np.zeros(len(cells), bool)
    else:
        value, low, high = _estimates(cells, quantity)
        leaders = [""] * len(cells)
        top = 100 if quantity.endswith((WINS, "information")) else max(value.max(initial=0), 0.01)
        colours = {"color": "value", "cmap": SEQUENTIAL, "clim": (0, top), "colorbar": True}
        colours["clabel"] = QUANTITIES[quantity]
        light = value > 0.6 * top
    digits, unit = (0, "%") if quantity.endswith((WINS, "information")) else (2, "")
    texts = [
        f"{leader.upper()}\n{mean:.{digits}f}{unit}".strip()
        + f" ({start:.{digits}f} to {end:.{digits}f})" * bool(np.isfinite(start))
        for leader, mean, start, end in zip(leaders, value, low, high, strict=True)
    ]
    shades = [MODEL_COLOURS.get(leader, INK) for leader in leaders]
    tiles = hv.Rectangles(
        (column - 0.49, row - 0.48, column + 0.49, row + 0.48, value, shades, texts),
        [x, y, "right", "top"],
        ["value", "colour", "text"],
    ).opts(line_width=0, hover_tooltips=[(QUANTITIES[quantity], "@text")], **colours)
    columns, rows = map(len, levels.values())
    roomy = columns <= MAX_LABELLED[0] and rows <= MAX_LABELLED[1]
    layers = [tiles] + [
        hv.Labels((column[chosen], row[chosen], np.array(texts, object)[chosen]), [x, y], "text").opts(
            text_color=ink, text_font_size="12px" if columns <= 6 else "10px"
        )
        for ink, chosen in [("black", light & roomy), ("white", ~light & roomy)]
    ]
    least = 120 + columns * (110 if columns <= 6 else 90) if roomy else 280  # pixels, for the numbers to fit
    xticks, yticks = (list(enumerate(map(value_text, values))) for values in levels.values())
    limits = {"xlim": (-0.5, columns - 0.5), "ylim": (-0.5, rows - 0.5)}
    return hv.Overlay(layers).opts(**frame(height, xticks=xticks, yticks=yticks, min_width=least, **limits))


def _check(quantity: str, models: Sequence[str]) -> None:
    left_out = {f"{model}_wins" for model in MODELS if model not in models}
    if quantity in left_out:
        raise InputError(f"{quantity.removesuffix('_wins').upper()} is not among the models compared.")
    checked_keys({quantity: None}, QUANTITIES, "the quantities to plot")


def _estimates(cells: pd.DataFrame, column: str) -> list[np.ndarray]:
    scale = 100 if column.endswith(WINS) else 1
    return [scale * cells[column + end].to_numpy(float) for end in ENDS]


def _axis(values: list[Any]) -> tuple[dict[Any, float], dict[str, Any]]:
    """Where each value goes: numbers on a linear or log scale, and anything else evenly spaced."""
    places = np.arange(len(values), dtype=float)
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        places = np.array(values, float)
        positive = places[places > 0]
        if len(positive) and positive.max() >= 20 * positive.min():
            logs = np.log10(np.maximum(places, positive.min()))
            places = (
                logs - (places == 0) * np.ptp(logs) / 4
            )  # zero has no log, so it stands apart on the left
    margin = 0.05 * np.ptp(places) or 1
    ticks = sorted(zip(places.tolist(), map(value_text, values), strict=True))[:: 1 + len(values) // 16]
    limits = (places.min() - margin, places.max() + margin)
    return dict(zip(values, places, strict=True)), {"xticks": ticks, "xlim": limits}
