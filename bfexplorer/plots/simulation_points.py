"""Where Figure 1's points go and how they look, for the finished plot and the live one alike."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.models.sharing import MODELS
from bfexplorer.plots.theme import MODEL_COLOURS, MODEL_MARKERS
from bfexplorer.studies.coalescent.simulation_result import INFORMATIVE, Replicate, Simulation

HEIGHT = 370
COUNTS = {"deep_coalescences": "Deep coalescences per gene", "extra_lineages": "Extra lineages per gene"}
LAYERS = [(model, informative) for model in MODELS for informative in (True, False)]

DETAILS = ("replicate", "information", "height", "theta_ratio")
TOOLTIPS = [
    ("replicate", "@replicate"),
    ("dissonance", "@dissonance{0.00}"),
    ("information", "@information{0.0}%"),
    ("tree height", "@height{0.[00000]}"),
    ("theta ratio", "@theta_ratio{0.[000]}"),
]


def layer_columns(replicates: Sequence[Replicate], count: str, genes: int) -> list[dict[str, NDArray]]:
    """The data of each of LAYERS."""
    layers = []
    for layer in LAYERS:
        inside = [each for each in replicates if (each.winner, each.informative) == layer]
        columns = {name: np.array([getattr(each, name) for each in inside], float) for name in DETAILS}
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


def layer_label(model: str, informative: bool) -> str:
    return model.upper() if informative else f"{model.upper()}, information ≤ {INFORMATIVE:g}%"


def layer_style(model: str, informative: bool) -> dict[str, Any]:
    return {
        "marker": MODEL_MARKERS[model],
        "size": 10 if MODEL_MARKERS[model] == "triangle" else 8,
        "line_color": MODEL_COLOURS[model],
        "fill_color": MODEL_COLOURS[model] if informative else None,
        "line_width": 1.2,
        "alpha": 0.8,
    }
