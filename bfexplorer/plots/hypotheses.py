"""Two hypotheses, gene by gene: the figure of Brown & Thomson 2017."""

from collections.abc import Iterator
from typing import Any

import holoviews as hv
import numpy as np

from bfexplorer.data.names import find_names
from bfexplorer.errors import InputError
from bfexplorer.inference.estimates import Bound
from bfexplorer.plots.gene_order import spread
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.marks import Dot, Line, Word
from bfexplorer.plots.style import figure
from bfexplorer.plots.theme import BLUE, INK, ORANGE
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
        values, count = self._values, len(self.names)
        low, high = values.min(initial=0) - 0.16 * self._span, values.max(initial=0) + 0.16 * self._span
        left, right = 0.5 - 0.02 * count, 1.02 * count + 0.5
        lines, dots = [Line(left, 0, right, 0)], []
        for rank, (gene, factor) in enumerate(self._factors.items(), 1):
            value, colour = factor.log_bf, BLUE if factor.log_bf > 0 else ORANGE
            lines.append(Line(rank, 0, rank, value, colour, 1.5))
            size = 10 if factor.bound else 7 if count < 100 else 4
            hover = {"Gene": gene, "Log Bayes factor": str(factor)}
            dots.append(Dot(rank, value, colour, size, _MARKERS[factor.bound], hover=hover))
        for dot, factor in zip(dots, self._factors.values(), strict=True):
            lines.append(Line(dot.x, dot.y - 2 * factor.se, dot.x, dot.y + 2 * factor.se))
        first, second = short_labels([self.first, self.second], 34)
        words = [
            Word(right, high - 0.05 * self._span, f"↑ {first}", 13, "right", BLUE),
            Word(1, low + 0.06 * self._span, f"↓ {second}", 13, "left", ORANGE),
        ]
        for leader, name in [*self._extremes(1), *self._extremes(-1)]:
            lines.append(leader)
            words.append(name)
        axes: dict[str, Any] = {"xlabel": "Genes, in rank order", "ylabel": "Log Bayes factor"}
        axes |= {"xticks": self._ranks.tolist()} if 0 < count < 8 else {}
        return figure([lines, dots, words], 340, xlim=(left, right), ylim=(low, high), margins={}, **axes)

    def _extremes(self, sign: int) -> Iterator[tuple[Line, Word]]:
        """Names for the strongest genes at one end, moved apart and joined to their points."""
        least = max(STRONG, 0.12 * self._span)  # a name any nearer the axis would cover other points
        ends = [at for at in range(len(self.names))[::sign][:_NAMED] if sign * self._values[at] > least]
        gap = 0.07 * self._span
        heights = -sign * np.array(spread([-sign * self._values[at] for at in ends], gap, 0))
        x = (self._ranks[ends[-1]] if ends else 0) + sign * 0.04 * len(self.names)
        for at, y in zip(ends, heights, strict=True):
            name = Word(x, y, f" {self._labels[self.names[at]]} ", 11, "left" if sign > 0 else "right")
            yield Line(self._ranks[at], self._values[at], x, y, INK, 0.5), name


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
