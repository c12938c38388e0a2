"""Two hypotheses, gene by gene: the figure of Brown & Thomson 2017."""

from typing import Any

import holoviews as hv
import numpy as np
from bokeh.models import HoverTool

from bfexplorer.data.names import find_names
from bfexplorer.errors import InputError
from bfexplorer.inference.estimates import Bound
from bfexplorer.plots.gene_order import name_layer, spread
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.style import frame
from bfexplorer.plots.theme import BLUE, INK, ORANGE
from bfexplorer.plots.trees import with_margins
from bfexplorer.studies.genes.hypotheses_result import Hypotheses
from bfexplorer.studies.genes.verdicts import STRONG

_NAMED = 3  # at each end
_MARKERS = {None: "circle", Bound.LOWER: "triangle", Bound.UPPER: "inverted_triangle"}


class RankedGenes:
    """The gene of rank r, from 1, is at x = r. A value that is not even a bound is left out."""

    def __init__(self, result: Hypotheses, first: str | None = None, second: str | None = None) -> None:
        names = result.ranking
        given = [
            names[find_names([each], names, "hypothesis")[0]] if each else "" for each in (first, second)
        ]
        others = (name for name in names if name not in given)
        self.first, self.second = (each or next(others) for each in given)
        if self.first == self.second:
            raise InputError("Give two different hypotheses.")
        factors = result.log_bf(self.first, self.second)
        self._factors = {gene: each for gene, each in factors.items() if each.bound != Bound.UNKNOWN}
        self._labels = dict(zip(factors, short_labels(list(factors), 18), strict=True))
        self.names = list(self._factors)
        self._values = np.array([each.log_bf for each in self._factors.values()])
        self._ranks = np.arange(1, len(self.names) + 1)
        self._span = max(np.ptp(np.append(self._values, 0)), 2.0)

    def at(self, x: float, y: float) -> str | None:
        """The gene whose point is nearest."""
        distances = np.hypot((self._ranks - x) / (len(self.names) + 1), 0.3 * (self._values - y) / self._span)
        return self.names[distances.argmin()] if self.names else None

    def plot(self) -> hv.Overlay:
        values, ranks, count = self._values, self._ranks, len(self.names)
        low, high = values.min(initial=0) - 0.16 * self._span, values.max(initial=0) + 0.16 * self._span
        errors = 2 * np.array([each.se for each in self._factors.values()])
        colours = np.where(values > 0, BLUE, ORANGE)
        rows = list(zip(ranks, values, colours, self.names, map(str, self._factors.values()), strict=True))
        hover = HoverTool(
            tooltips=[("Gene", "@gene"), ("Log Bayes factor", "@words")], limit=2, visible=False
        )
        points = [
            hv.Points(
                [row for row, each in zip(rows, self._factors.values(), strict=True) if each.bound == bound],
                vdims=["colour", "gene", "words"],
            ).opts(
                color="colour", marker=marker, size=10 if bound else 7 if count < 100 else 4, tools=[hover]
            )
            for bound, marker in _MARKERS.items()
        ]
        first, second = short_labels([self.first, self.second], 34)
        left, right = 0.5 - 0.02 * count, 1.02 * count + 0.5
        layers = [
            hv.Segments([(left, 0, right, 0)]).opts(color=INK, line_width=1),
            hv.Segments((ranks, 0 * values, ranks, values, colours), vdims="colour").opts(
                color="colour", line_width=1.5
            ),
            hv.Segments((ranks, values - errors, ranks, values + errors)).opts(color=INK, line_width=1),
            *points,
            name_layer([(right, high - 0.05 * self._span, f"↑ {first}", 0.0, BLUE)], 13, "right"),
            name_layer([(1, low + 0.06 * self._span, f"↓ {second}", 0.0, ORANGE)], 13, "left"),
            *self._extremes(1),
            *self._extremes(-1),
        ]
        axes: dict[str, Any] = {"xlabel": "Genes, in rank order", "ylabel": "Log Bayes factor"}
        axes |= {"xticks": ranks.tolist()} if 0 < count < 8 else {}
        options = frame(340, xlim=(left, right), ylim=(low, high), **axes)
        return with_margins(hv.Overlay([each for each in layers if len(each)]).opts(**options))

    def _extremes(self, sign: int) -> list[hv.Element]:
        """Names for the strongest genes at one end, moved apart and joined to their points."""
        least = max(STRONG, 0.12 * self._span)  # a name any nearer the axis would cover other points
        ends = [at for at in range(len(self.names))[::sign][:_NAMED] if sign * self._values[at] > least]
        gap = 0.07 * self._span
        heights = -sign * np.array(spread([-sign * self._values[at] for at in ends], gap, 0))
        x = (self._ranks[ends[-1]] if ends else 0) + sign * 0.04 * len(self.names)
        leaders = [(self._ranks[at], self._values[at], x, y) for at, y in zip(ends, heights, strict=True)]
        names = [
            (x, y, f" {self._labels[self.names[at]]} ", 0.0, INK) for at, y in zip(ends, heights, strict=True)
        ]
        return [
            hv.Segments(leaders).opts(color=INK, line_width=0.5),
            name_layer(names, 11, "left" if sign > 0 else "right"),
        ]


def hypotheses_plot(result: Hypotheses, *, first: str | None = None, second: str | None = None) -> hv.Overlay:
    """Each gene's log Bayes factor between two hypotheses, in rank order.

    Args:
        result: What `compare_hypotheses` returned.
        first, second: Their names; by default, the two best.

    Returns:
        A point for each gene that can decide, with two standard errors. A triangle is a bound, and points
        the way that the value may lie. The strongest genes at each end are named.
    """
    return RankedGenes(result, first, second).plot()
