"""Figure 2 of Neupane et al. 2019: genes on a circle, joined where they conflict."""

from collections.abc import Sequence

import holoviews as hv
import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.names import find_names
from bfexplorer.models.sharing import HETERO, SEPARATE
from bfexplorer.plots.gene_order import (
    HEIGHT,
    GeneOrder,
    colour_key,
    group_colour,
    label_pixels,
    name_colours,
)
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.marks import Dot, Line, Word, hover_tool, joined
from bfexplorer.plots.style import NO_AXES, figure
from bfexplorer.plots.theme import BLUE, CLEAR, CONFLICT, INK, SEQUENTIAL
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.verdicts import STRONG

MAX_LINES = 3000
_MAX_LABELS = 130
_MAX_LEVEL_LABELS = 12  # more than this lie along their radii
_CLICK_PIXELS = 8


class CongruenceGraph:
    """Where the genes and lines are, on a circle of radius 1."""

    def __init__(
        self,
        congruence: Congruence,
        model: str = HETERO,
        over: str = SEPARATE,
        threshold: float | None = None,
    ) -> None:
        self._congruence, self._order = congruence, GeneOrder.of(congruence, model, over)
        count, groups = len(congruence.genes), self._order.groups
        gap = 0.0 if len(groups) == 1 else min(max(count / 50, 0.7), count / 4 / len(groups))
        gaps = gap * np.repeat(np.arange(len(groups)), [end - start for start, end in groups])
        self._step = 2 * np.pi / (count + gap * len(groups))
        self._angles = (np.pi / 2 - self._step * (np.arange(count) + gaps + 0.5 + gap / 2))[
            self._order.places
        ]
        self.points = _on_circle(self._angles)

        self._labels = short_labels(congruence.names) if count <= _MAX_LABELS else []
        self._font = int(np.clip(900 // count, 9, 13))
        self._dot = float(np.clip(720 / count, 3, 20))
        self._pixel = 1 / (HEIGHT / 2 - self._dot / 2 - 16 - label_pixels(self._labels, self._font))

        self._log_bf, self._se = congruence.log_bf(model, over)
        self._topological = (model, over) == (HETERO, SEPARATE)
        level = congruence.overall.threshold if threshold is None else threshold
        self._clashes = congruence.clashes & (over == SEPARATE)
        self._strong = self._clashes | (self._log_bf <= level - STRONG)
        conflicts = np.flatnonzero(congruence.conflicts(model, over, threshold))
        self._lines = conflicts[np.lexsort((self._log_bf[conflicts], ~self._strong[conflicts]))[:MAX_LINES]]
        self._ends = np.column_stack([side[self._lines] for side in congruence.pairs])  # two genes a line

    def at(self, x: float, y: float) -> tuple[str, ...]:
        """The gene whose dot or label is at this point, or the two whose line is, or none."""
        names, point = self._congruence.names, np.array([x, y])
        distances = np.linalg.norm(self.points - point, axis=1)
        beyond = np.hypot(x, y) > 1 and np.abs(np.angle(complex(x, y) / np.exp(1j * self._angles))).min()
        if distances.min() < (self._dot / 2 + 3) * self._pixel or 0 < beyond < min(self._step / 2, 0.25):
            return (names[distances.argmin()],)
        first, second = self._ends.T
        starts, spans = self.points[first], self.points[second] - self.points[first]
        along = np.clip(((point - starts) * spans).sum(axis=1) / (spans**2).sum(axis=1), 0, 1)
        misses = np.linalg.norm(starts + along[:, None] * spans - point, axis=1)
        if misses.min(initial=np.inf) > _CLICK_PIXELS * self._pixel:
            return ()
        return names[first[misses.argmin()]], names[second[misses.argmin()]]

    def plot(self, selected: Sequence[str] = ()) -> hv.Overlay:
        genes = find_names(selected, self._congruence.names, "gene") if selected else []
        rings = [Dot(x, y, BLUE, self._dot + 8) for x, y in self.points[genes]]
        layers = [self._conflicts(), self._arcs() + self._lines_of(genes), rings, self._dots(), self._names()]
        return figure(layers, HEIGHT, square=HEIGHT / 2 * self._pixel, **NO_AXES)

    def _conflicts(self) -> list[Line]:
        """The strongest come last, and so are on top."""
        faint = float(np.clip(6.5 / np.sqrt(len(self._lines) + 1), 0.08, 0.9))
        width = 2.5 if len(self._lines) < 30 else 1.2
        names, points, lines = self._congruence.names, self.points.tolist(), []
        for pair, (a, b) in zip(self._lines.tolist(), self._ends.tolist(), strict=True):
            finding = self._worded(pair) + "; clades conflict" * bool(self._clashes[pair])
            hover = {"Genes": f"{names[a]} and {names[b]}", "Log Bayes factor": finding}
            colour, weight = (CONFLICT, 1.0) if self._strong[pair] else (INK, 0.7)
            (x0, y0), (x1, y1) = points[a], points[b]
            lines.append(Line(x0, y0, x1, y1, colour, weight * width, alpha=weight * faint, hover=hover))
        return lines[::-1]

    def _worded(self, pair: int) -> str:
        if self._topological:
            return str(self._congruence.topology[pair])  # which says if it is a bound
        value = self._log_bf[pair]
        return "no value" if np.isnan(value) else f"{value:.2f} ± {self._se[pair]:.2f}"

    def _dots(self) -> hv.Points:
        congruence = self._congruence
        hover = hover_tool([("Gene", "@gene"), ("Information", "@information{0}%")])
        columns = (*self.points.T, congruence.information, list(congruence.names))
        return hv.Points(columns, vdims=["information", "gene"]).opts(
            color="information",
            cmap=SEQUENTIAL,
            clim=(0, 100),
            size=self._dot,
            line_color=INK if self._dot > 5 else CLEAR,
            tools=[hover],
            **colour_key("Information (%)"),
        )

    def _arcs(self) -> list[Line]:
        groups, radius = self._order.groups, 1 + (self._dot / 2 + 5) * self._pixel
        ends = [self._angles[self._order.genes[[start, end - 1]]] for start, end in groups if end - start > 1]
        margin = min(self._step / 2, 0.1)
        arcs = []
        for number, (first, last) in enumerate(ends if len(groups) > 1 else []):
            corners = radius * _on_circle(np.linspace(first + margin, last - margin, 40))
            arcs += joined(corners.tolist(), group_colour(number), 3)
        return arcs

    def _lines_of(self, genes: Sequence[int]) -> list[Line]:
        """Those of one chosen gene, or the one between two."""
        own = self._ends[np.isin(self._ends, genes).sum(axis=1) == len(genes)] if genes else []
        width = 3 if len(own) < 10 else 1
        return [line for ends in own for line in joined(self.points[ends], BLUE, width)]

    def _names(self) -> list[Word]:
        if not self._labels:
            return []
        x, y = self.points.T * (1 + (self._dot / 2 + 11) * self._pixel)
        radial = len(x) > _MAX_LEVEL_LABELS
        turns = (np.degrees(self._angles) + 180 * (x < 0)) % 360 * radial
        colours = name_colours(self._congruence.names, self._congruence)
        rows = zip(x, y + 0.03 * y * (not radial), self._labels, colours, turns, strict=True)
        return [
            Word(across, up, label, self._font, "left" if across >= 0 else "right", colour, turn)
            for across, up, label, colour, turn in rows
        ]


def congruence_graph(
    congruence: Congruence, *, model: str = HETERO, over: str = SEPARATE, threshold: float | None = None
) -> hv.Overlay:
    """Genes coloured by information, and joined where `model` loses to `over` or their clades conflict.

    Lines are orange for conflicting clades or strong evidence, and otherwise grey; only the 3000 strongest
    are drawn. Arcs mark the groups, and outliers have orange names.

    Args:
        congruence: What `compare_pairs` returned.
        model: The first model of the comparison shown.
        over: The second.
        threshold: The log Bayes factor that `model` needs; by default, that of the analysis.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    return CongruenceGraph(congruence, model, over, threshold).plot()


def _on_circle(angles: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.column_stack([np.cos(angles), np.sin(angles)])
