"""Where Figure 1's points go and how they look, for the finished plot and the live one alike."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from bfexplorer.plots.marks import Dot, Key
from bfexplorer.plots.theme import MODEL_COLOURS, MODEL_MARKERS
from bfexplorer.studies.coalescent.simulation_result import INFORMATIVE, Replicate, Simulation

HEIGHT = 370
COUNTS = {"deep_coalescences": "Deep coalescences per gene", "extra_lineages": "Extra lineages per gene"}

_PLAIN = Dot(width=1.2, alpha=0.8)
VARIED = ("marker", "size", "fill_color", "line_color")  # each is a column
STYLE = _PLAIN.style() | {name: name for name in VARIED}

DETAILS = ("replicate", "information", "height", "theta_ratio")
TOOLTIPS = [
    ("replicate", "@replicate"),
    ("dissonance", "@dissonance{0.00}"),
    ("information", "@information{0.0}%"),
    ("tree height", "@height{0.[00000]}"),
    ("theta ratio", "@theta_ratio{0.[000]}"),
]


def columns(replicates: Sequence[Replicate], count: str, genes: int) -> dict[str, Any]:
    """A row for each replicate: its position, its DETAILS and its look."""
    x, y = np.array([position(each, count, genes) for each in replicates], float).reshape(-1, 2).T
    details = {name: np.array([getattr(each, name) for each in replicates], float) for name in DETAILS}
    styles = [_symbol(each.winner, each.informative).style() for each in replicates]
    looks = {name: [style[name] for style in styles] for name in VARIED}
    return {"count": x, "dissonance": y, **details, **looks}


def position(replicate: Replicate, count: str, genes: int) -> tuple[float, float]:
    return getattr(replicate, count) / genes, replicate.dissonance


def axis_limits(simulation: Simulation, count: str) -> tuple[tuple[float, float], tuple[float, float]]:
    """Limits that grow in steps, so that a plot holds still while it fills."""
    settings = simulation.study.settings
    points = [(settings.taxa - 1, 1.0), *(position(e, count, settings.genes) for e in simulation.replicates)]
    right, top = math.ceil(max(x for x, _ in points)), math.ceil(2 * max(y for _, y in points)) / 2
    return (-0.03 * right, 1.03 * right), (-0.04 * top, 1.04 * top)


def key(models: Sequence[str]) -> Key:
    endings = {True: "", False: f", information ≤ {INFORMATIVE:g}%"}
    return Key(
        {
            model.upper() + end: _symbol(model, informative)
            for model in models
            for informative, end in endings.items()
        }
    )


@cache
def _symbol(model: str, informative: bool) -> Dot:
    marker = MODEL_MARKERS[model]
    size = 10 if marker == "triangle" else 8
    return _PLAIN._replace(colour=MODEL_COLOURS[model], size=size, marker=marker, hollow=not informative)
