"""Figure 1 of Neupane et al. 2019: deep coalescence against dissonance."""

import math
from collections.abc import Sequence

import holoviews as hv
import numpy as np
from numpy.typing import NDArray

from bfexplorer.errors import InputError
from bfexplorer.models.sharing import MODELS
from bfexplorer.plots.style import MODEL_COLOURS, MODEL_MARKERS, frame
from bfexplorer.studies.simulation_result import INFORMATIVE, Replicate, Simulation

COUNTS = {"deep_coalescences": "Deep coalescences per gene", "extra_lineages": "Extra lineages per gene"}
LAYERS = [(model, informative) for model in MODELS for informative in (True, False)]

_DETAILS = ("replicate", "information", "height", "theta_ratio")
_TOOLTIPS = [
    ("replicate", "@replicate"),
    ("dissonance", "@dissonance{0.00}"),
    ("information", "@information{0.0}%"),
    ("tree height", "@height"),
    ("theta ratio", "@theta_ratio"),
]


def dissonance_scatter(simulation: Simulation, *, count: str = "deep_coalescences") -> hv.Overlay:
    """Shape and colour give each replicate's winner, and fill gives mean information above 90%.

    `count` is "deep_coalescences", as in the paper, or Maddison's "extra_lineages".
    """
    if count not in COUNTS:
        raise InputError(f"The count must be {' or '.join(COUNTS)}, not {count!r}.")
    columns = layer_columns(simulation.replicates, count, simulation.study.settings.genes)
    layers = [
        _layer(model, informative, data)
        for (model, informative), data in zip(LAYERS, columns, strict=True)
        if model in simulation.study.models
    ]
    xlim, ylim = axis_limits(simulation, count)
    axes = {"xlim": xlim, "ylim": ylim, "xlabel": COUNTS[count], "ylabel": "Dissonance"}
    return hv.Overlay(layers).opts(**frame(370, **axes, show_grid=True, legend_position="right"))


def layer_columns(replicates: Sequence[Replicate], count: str, genes: int) -> list[dict[str, NDArray]]:
    """The data of each of LAYERS."""
    layers = []
    for layer in LAYERS:
        inside = [each for each in replicates if (each.winner, each.informative) == layer]
        columns = {name: np.array([getattr(each, name) for each in inside], float) for name in _DETAILS}
        x, y = np.array([position(each, count, genes) for each in inside], float).reshape(-1, 2).T
        layers.append({"count": x, "dissonance": y, **columns})
    return layers


def position(replicate: Replicate, count: str, genes: int) -> tuple[float, float]:
    return getattr(replicate, count) / genes, replicate.dissonance


def axis_limits(simulation: Simulation, count: str) -> tuple[tuple[float, float], tuple[float, float]]:
    """Limits that grow in steps, so that a plot holds still while it fills."""
    settings = simulation.study.settings
    points = [(settings.taxa - 1, 1.0), *(position(e, count, settings.genes) for e in simulation.replicates)]
    right, top = math.ceil(max(x for x, _ in points)), math.ceil(2 * max(y for _, y in points)) / 2
    return (-0.03 * right, 1.03 * right), (-0.04 * top, 1.04 * top)


def _layer(model: str, informative: bool, data: dict[str, NDArray]) -> hv.Points:
    label = model.upper() if informative else f"{model.upper()}, information ≤ {INFORMATIVE:g}%"
    return hv.Points(data, ["count", "dissonance"], list(_DETAILS), label=label).opts(
        marker=MODEL_MARKERS[model],
        size=10 if MODEL_MARKERS[model] == "triangle" else 8,
        line_color=MODEL_COLOURS[model],
        fill_color=MODEL_COLOURS[model] if informative else None,
        line_width=1.2,
        alpha=0.8,
        hover_tooltips=_TOOLTIPS,
    )
