"""A sweep as curves or as a heat map, with 95% intervals."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from bfexplorer.checks import checked_keys
from bfexplorer.errors import InputError
from bfexplorer.models.sharing import MODELS
from bfexplorer.plots.marks import Dot, Key, Line, Word, hover_tool, intervals, joined
from bfexplorer.plots.style import figure
from bfexplorer.plots.theme import INK, MODEL_COLOURS, MODEL_MARKERS, SEQUENTIAL, series_look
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


def sweep_plot(
    table: pd.DataFrame, *, quantity: str = WINS, heat_map: bool = False, height: int = 340
) -> hv.Overlay:
    """Plot the table that `sweep` returns, against the one or two parameters that vary in it.

    Args:
        table: What `sweep` returned, or some of its rows.
        quantity: "wins" (every model's share), one model's such as "separate_wins", "dissonance",
            "information" or "deep_coalescences".
        heat_map: In place of curves. For "wins" it shows which model wins most, and its share.
        height: In pixels.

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
    positions, axis = _axis(values)
    cells = cells.assign(position=cells[across].map(positions).astype(float)).sort_values("position")
    groups = [
        (f"{parameter_name(name)} {value_text(level)}", cells[cells[name] == level])
        for name, held in others
        for level in held
    ] or [("", cells)]
    series = list(product(enumerate(groups), models if quantity == WINS else [""]))
    gap = np.ptp(axis["xlim"]) * min(0.007, 0.04 / len(series))  # so that intervals do not hide each other
    lines, dots, samples = [], [], {}
    for place, ((number, (group, rows)), model) in enumerate(series):
        column = f"{model}_wins" if model else quantity
        colour, marker = series_look(number)
        if others:
            colour = MODEL_COLOURS.get(model, colour)
        elif (winner := column.removesuffix("_wins")) in MODELS:
            colour, marker = MODEL_COLOURS[winner], MODEL_MARKERS[winner]
        value, low, high = _estimates(rows, column)
        at = rows["position"].to_numpy() + gap * (place - (len(series) - 1) / 2)
        hovers = [
            {QUANTITIES[quantity]: _with_interval(each), "replicates": str(count)}
            for *each, count in zip(value, low, high, rows["replicates"], strict=True)
        ]
        own = [
            Dot(x, y, colour, 9, marker, hover=hover) for x, y, hover in zip(at, value, hovers, strict=True)
        ]
        dots += own
        lines += intervals(own, low, high, 1.5) + joined(zip(at, value, strict=True), colour, 1.5)
        if label := ", ".join(filter(None, [model.upper(), group])):
            samples[label] = Dot(colour=colour, size=9, marker=marker)
    if _is_percentage(quantity):
        axis["ylim"] = -3, 103
    nowhere = Dot(hover={QUANTITIES[quantity]: "", "replicates": ""})  # a live plot keeps its layers
    return figure(
        [lines or [Line()], dots or [nowhere]],
        height,
        key=Key(samples),
        xlabel=parameter_name(across),
        ylabel=QUANTITIES[quantity],
        show_grid=True,
        **axis,
    )


def cells_heat_map(
    cells: pd.DataFrame, levels: dict[str, list[Any]], models: Sequence[str], quantity: str, height: int = 340
) -> hv.Overlay:
    """Each grid point has its value and interval written in it if there is room, and on hovering."""
    _check(quantity, models)
    if len(levels) != 2:
        raise InputError("A heat map needs two swept parameters.")
    cells = cells[cells["replicates"] > 0]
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
        top = 100 if _is_percentage(quantity) else max(value.max(initial=0), 0.01)
        colours = {"color": "value", "cmap": SEQUENTIAL, "clim": (0, top), "colorbar": True}
        colours["clabel"] = QUANTITIES[quantity]
        light = value > 0.6 * top
    digits, unit = (0, "%") if _is_percentage(quantity) else (2, "")
    texts = [
        f"{leader.upper()}\n{_with_interval(each, digits, unit)}".strip()
        for leader, *each in zip(leaders, value, low, high, strict=True)
    ]
    shades = [MODEL_COLOURS.get(leader, INK) for leader in leaders]
    tiles = hv.Rectangles(
        (column - 0.49, row - 0.48, column + 0.49, row + 0.48, value, shades, texts),
        vdims=["value", "colour", "text"],
    ).opts(line_width=0, tools=[hover_tool([(QUANTITIES[quantity], "@text")])], **colours)
    columns, rows = map(len, levels.values())
    roomy = columns <= MAX_LABELLED[0] and rows <= MAX_LABELLED[1]
    words = [
        Word(x, y, text, 12 if columns <= 6 else 10, "center", "black" if pale else "white")
        for x, y, text, pale in zip(column, row, texts, light, strict=True)
    ] or [Word(np.nan, np.nan, "", 12)]  # a live plot keeps its layers
    least = 120 + columns * (110 if columns <= 6 else 90) if roomy else 280  # pixels, for the numbers to fit
    xticks, yticks = (list(enumerate(map(value_text, values))) for values in levels.values())
    xlabel, ylabel = map(parameter_name, levels)
    return figure(
        [tiles, words if roomy else []],
        height,
        xlim=(-0.5, columns - 0.5),
        ylim=(-0.5, rows - 0.5),
        xticks=xticks,
        yticks=yticks,
        xlabel=xlabel,
        ylabel=ylabel,
        min_width=least,
    )


def _is_percentage(quantity: str) -> bool:
    return quantity.endswith((WINS, "information"))


def _with_interval(estimate: Sequence[float], digits: int = 2, unit: str = "") -> str:
    mean, low, high = estimate
    return f"{mean:.{digits}f}{unit}" + f" ({low:.{digits}f} to {high:.{digits}f})" * bool(np.isfinite(low))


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
            # Zero has no log, so it stands apart on the left.
            places = logs - (places == 0) * np.ptp(logs) / 4
    margin = 0.05 * np.ptp(places) or 1
    ticks = sorted(zip(places.tolist(), map(value_text, values), strict=True))[:: 1 + len(values) // 16]
    limits = (places.min() - margin, places.max() + margin)
    return dict(zip(values, places, strict=True)), {"xticks": ticks, "xlim": limits}
