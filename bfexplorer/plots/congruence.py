"""Figure 2 of Neupane et al. 2019: genes on a circle, joined where they conflict."""

from collections.abc import Sequence
from itertools import pairwise

import holoviews as hv
import numpy as np
from bokeh.models import HoverTool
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
    name_layer,
)
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.style import KeepSquare, no_wheel_zoom
from bfexplorer.plots.theme import BLUE, CONFLICT, INK, SEQUENTIAL
from bfexplorer.plots.trees import bare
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

    def at(self, x: float, y: float) -> tuple[str, ...]:
        """The gene whose dot or label is at this point, or the two whose line is, or none."""
        names, point = self._congruence.names, np.array([x, y])
        distances = np.linalg.norm(self.points - point, axis=1)
        beyond = np.hypot(x, y) > 1 and np.abs(np.angle(complex(x, y) / np.exp(1j * self._angles))).min()
        if distances.min() < (self._dot / 2 + 3) * self._pixel or 0 < beyond < min(self._step / 2, 0.25):
            return (names[distances.argmin()],)
        first, second = (side[self._lines] for side in self._congruence.pairs)
        starts, spans = self.points[first], self.points[second] - self.points[first]
        along = np.clip(((point - starts) * spans).sum(axis=1) / (spans**2).sum(axis=1), 0, 1)
        misses = np.linalg.norm(starts + along[:, None] * spans - point, axis=1)
        if misses.min(initial=np.inf) > _CLICK_PIXELS * self._pixel:
            return ()
        return names[first[misses.argmin()]], names[second[misses.argmin()]]

    def plot(self, selected: Sequence[str] = ()) -> hv.Overlay:
        reach = HEIGHT / 2 * self._pixel
        strong = self._strong[self._lines]
        faint = float(np.clip(6.5 / np.sqrt(len(self._lines) + 1), 0.08, 0.9))
        width = 2.5 if len(self._lines) < 30 else 1.2
        layers = [
            self._segments(self._lines[~strong]).opts(
                color=INK, line_width=0.7 * width, line_alpha=0.7 * faint
            ),
            self._segments(self._lines[strong]).opts(color=CONFLICT, line_width=width, line_alpha=faint),
            self._arcs(),
            *self._marks(selected),
            self._dots(),
            *self._names(),
        ]
        drawing = bare(layers, (-reach, reach), (-reach, reach), height=HEIGHT)
        return drawing.opts(hooks=[KeepSquare(reach), no_wheel_zoom], toolbar=None, active_tools=[])

    def _segments(self, lines: NDArray[np.intp]) -> hv.Segments:
        names = self._congruence.names
        first, second = (side[lines] for side in self._congruence.pairs)
        pairs = [f"{names[a]} and {names[b]}" for a, b in zip(first, second, strict=True)]
        findings = [self._worded(line) + "; clades conflict" * bool(self._clashes[line]) for line in lines]
        columns = (*self.points[first].T, *self.points[second].T, pairs, findings)
        hover = HoverTool(
            tooltips=[("Genes", "@pair"), ("Log Bayes factor", "@finding")],
            line_policy="none",
            limit=1,
            visible=False,
        )
        return hv.Segments(columns, vdims=["pair", "finding"]).opts(tools=[hover])

    def _worded(self, pair: int) -> str:
        if self._topological:
            return str(self._congruence.topology[pair])  # which says if it is a bound
        value = self._log_bf[pair]
        return "no value" if np.isnan(value) else f"{value:.2f} ± {self._se[pair]:.2f}"

    def _dots(self) -> hv.Points:
        congruence = self._congruence
        hover = HoverTool(tooltips=[("Gene", "@gene"), ("Information", "@information{0}%")], visible=False)
        columns = (*self.points.T, congruence.information, list(congruence.names))
        return hv.Points(columns, vdims=["information", "gene"]).opts(
            color="information",
            cmap=SEQUENTIAL,
            clim=(0, 100),
            size=self._dot,
            line_color=INK if self._dot > 5 else None,
            tools=[hover],
            **colour_key("Information (%)"),
        )

    def _arcs(self) -> hv.Segments:
        groups, radius = self._order.groups, 1 + (self._dot / 2 + 5) * self._pixel
        ends = [self._angles[self._order.genes[[start, end - 1]]] for start, end in groups if end - start > 1]
        margin = min(self._step / 2, 0.1)
        pieces = [
            (*start, *end, group_colour(number))
            for number, (first, last) in enumerate(ends if len(groups) > 1 else [])
            for start, end in pairwise(radius * _on_circle(np.linspace(first + margin, last - margin, 40)))
        ]
        return hv.Segments(pieces, vdims="colour").opts(color="colour", line_width=3)

    def _marks(self, selected: Sequence[str]) -> list[hv.Element]:
        if not selected:
            return []
        genes = find_names(selected, self._congruence.names, "gene")
        first, second = (side[self._lines] for side in self._congruence.pairs)
        own = np.isin(first, genes).astype(int) + np.isin(second, genes) == len(genes)
        lines = np.hstack([self.points[first[own]], self.points[second[own]]])
        return [
            hv.Segments(lines).opts(color=BLUE, line_width=3 if len(lines) < 10 else 1),
            hv.Points(self.points[genes]).opts(size=self._dot + 8, color=BLUE),
        ]

    def _names(self) -> list[hv.Element]:
        if not self._labels:
            return []
        x, y = self.points.T * (1 + (self._dot / 2 + 11) * self._pixel)
        radial = len(x) > _MAX_LEVEL_LABELS
        turns = (np.degrees(self._angles) + 180 * (x < 0)) % 360 * radial
        colours = name_colours(self._congruence.names, self._congruence)
        rows = list(zip(x, y + 0.03 * y * (not radial), self._labels, turns, colours, strict=True))
        return [
            name_layer([rows[gene] for gene in np.flatnonzero(side)], self._font, align)
            for side, align in ((x >= 0, "left"), (x < 0, "right"))
        ]


def congruence_graph(
    congruence: Congruence, *, model: str = HETERO, over: str = SEPARATE, threshold: float | None = None
) -> hv.Overlay:
    """Genes coloured by information, and joined where `model` loses to `over` or their clades conflict.

    Lines are orange for conflicting clades or strong evidence, and otherwise grey; only the 3000 strongest
    are drawn. Arcs mark the groups, and outliers have orange names.

    Args:
        threshold: The log Bayes factor that `model` needs; by default, that of the analysis.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    return CongruenceGraph(congruence, model, over, threshold).plot()


def _on_circle(angles: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.column_stack([np.cos(angles), np.sin(angles)])
