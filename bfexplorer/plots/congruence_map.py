"""The congruence graph's comparison for every pair, as a clustered heat map."""

import math
from collections.abc import Sequence
from typing import Any

import holoviews as hv
import numpy as np
from bokeh.models import HoverTool
from holoviews.plotting.util import polylinear_gradient

from bfexplorer.data.names import find_names
from bfexplorer.inference.estimates import Bound
from bfexplorer.models.sharing import HETERO, SEPARATE
from bfexplorer.plots.gene_order import (
    HEIGHT,
    GeneOrder,
    colour_key,
    group_colour,
    label_pixels,
    looked_up,
    name_colours,
    name_layer,
    spread,
)
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.theme import DIVERGING, INK
from bfexplorer.plots.trees import bare
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.verdicts import VERY_STRONG

MAX_CELLS = 500  # along a side; with more genes a cell is the mean of a block of pairs
_BOUNDS = {None: "an estimate", Bound.LOWER: "a lower bound", Bound.UPPER: "an upper bound"}
_MAX_LABELS = 34
_MAX_DOTTED = 130
_WIDTH, _HEIGHT = 380, HEIGHT - 60  # the pixels expected for the cells and their names


class CongruenceMap:
    """The gene in place p has the column from p to p + 1, and the row from -p - 1 to -p."""

    def __init__(
        self,
        congruence: Congruence,
        model: str = HETERO,
        over: str = SEPARATE,
        threshold: float | None = None,
    ) -> None:
        self._congruence, self._model, self._over = congruence, model, over
        self._threshold = congruence.overall.threshold if threshold is None else threshold
        self._order = GeneOrder.of(congruence, model, over)
        self._names = np.array(congruence.names, object)[self._order.genes].tolist()

    def at(self, x: float, y: float) -> tuple[str, ...]:
        """The genes of the row and the column at this point: one on the diagonal or in a margin."""
        places = dict.fromkeys((math.floor(-y), math.floor(x)))
        return tuple(self._names[place] for place in places if 0 <= place < len(self._names))

    def plot(self, selected: Sequence[str] = ()) -> hv.Overlay:
        count, outliers = len(self._names), set(self._congruence.outliers[: _MAX_LABELS - 8])
        every = count <= _MAX_LABELS
        places = [place for place, name in enumerate(self._names) if every or name in outliers]
        short = short_labels(self._names)  # among all genes, so that the graph has the same
        labels, font = [short[place] for place in places], 12 if count <= 20 else 10
        room = label_pixels(labels, font) + 22
        below = room if every else 8
        across, down = count / (_WIDTH - room), count / (_HEIGHT - below)  # places a pixel
        rows = spread([place + 0.5 for place in places], (font + 1) * down * (not every), count)

        colours = name_colours([self._names[place] for place in places], self._congruence)
        names = []
        for place, row, label, colour in zip(places, rows, labels, colours, strict=True):
            names.append((-(10 if every else 18) * across, -row, label, 0.0, colour))
            names += [(place + 0.5, -count - 5 * down, label, 90.0, colour)] * every
        layers = [
            self._image(),
            self._group_bars(-4 * across),
            *self._marks(selected),
            name_layer(names, font, "right"),
        ]
        if not every:
            leaders = [
                (-17 * across, -row, -7 * across, -place - 0.5)
                for row, place in zip(rows, places, strict=True)
            ]
            layers.append(hv.Segments(leaders).opts(color=INK, line_width=0.7))
        return bare(layers, (-room * across, count), (-count - below * down, 5 * down), height=HEIGHT)

    def _image(self) -> hv.Image:
        count, order = len(self._names), self._order.genes
        by_pair = self._congruence.log_bf(self._model, self._over)[0].astype(np.float32)
        values = self._congruence.matrix(by_pair)[np.ix_(order, order)]
        if count > MAX_CELLS:
            starts, known = np.arange(MAX_CELLS) * count // MAX_CELLS, np.isfinite(values)
            total, number = (
                np.add.reduceat(np.add.reduceat(each, starts, 0, np.float32), starts, 1)
                for each in (np.nan_to_num(values), known)
            )
            values = np.divide(total, number, out=np.full_like(total, np.nan), where=number > 0)
        name = looked_up(self._names)
        tooltips = [("Row", "$y{name}"), ("Column", "$x{name}"), ("Log Bayes factor", "@image{0.00}")]
        image = hv.Image(values, bounds=(0, -count, count, 0), vdims="log_bf")
        bounds = self._congruence.topology.bound
        if (self._model, self._over) == (HETERO, SEPARATE) and bounds.any() and count <= MAX_CELLS:
            codes = sum(code * (bounds == bound) for code, bound in enumerate(_BOUNDS))
            table = self._congruence.matrix(np.asarray(codes, np.float32), 0)[np.ix_(order, order)]
            image = hv.Image(np.dstack([values, table]), bounds=image.bounds, vdims=["log_bf", "bound"])
            tooltips.append(("Which is", "@bound{words}"))
        formatters: Any = {"$x": name, "$y": name, "@bound": looked_up([*_BOUNDS.values()])}
        hover = HoverTool(tooltips=tooltips, formatters=formatters, visible=False)
        return image.opts(
            cmap=list(polylinear_gradient(list(DIVERGING), 61)),
            clim=(self._threshold - VERY_STRONG, self._threshold + VERY_STRONG),
            tools=[hover],
            **colour_key(f"{self._model.upper()} over {self._over.upper()} (log)", below=True),
        )

    def _group_bars(self, x: float) -> hv.Segments:
        groups = self._order.groups if len(self._order.groups) > 1 else ()
        bars = [
            (x, -start - 0.1, x, -end + 0.1, group_colour(number))
            for number, (start, end) in enumerate(groups)
            if end - start > 1
        ]
        return hv.Segments(bars, vdims="colour").opts(color="colour", line_width=3)

    def _marks(self, selected: Sequence[str]) -> list[hv.Element]:
        """A dot where clades conflict, which the Bayes factor may not show, and a frame on what is chosen."""
        count, places, marks = len(self._names), self._order.places, []
        if self._over == SEPARATE and count <= _MAX_DOTTED:
            first, second = (places[side[self._congruence.clashes]] + 0.5 for side in self._congruence.pairs)
            dots = np.r_[first, second], -np.r_[second, first]
            marks.append(hv.Points(dots).opts(color="#222222", line_color=None, size=min(6, 170 / count)))
        if selected:
            row, *others = find_names(selected, self._names, "gene")
            left, right = (others[0], others[0] + 1) if others else (0, count)
            ring = hv.Rectangles([(left, -row - 1, right, -row)])
            marks.append(ring.opts(fill_color=None, line_color="#222222", line_width=2))
        return marks


def congruence_heat_map(
    congruence: Congruence, *, model: str = HETERO, over: str = SEPARATE, threshold: float | None = None
) -> hv.Overlay:
    """Each pair's log Bayes factor: orange under the threshold, blue over it, and blank until computed.

    Genes are in the order of `congruence_graph`, and dots mark conflicting clades. Beyond 34 genes only
    outliers are named.

    Args:
        congruence: What `compare_pairs` returned.
        model: The first model of the comparison shown.
        over: The second.
        threshold: Pairs under this log Bayes factor conflict; by default, the result's.

    Returns:
        A HoloViews plot, to show or to give to `save_figure`.
    """
    return CongruenceMap(congruence, model, over, threshold).plot()
