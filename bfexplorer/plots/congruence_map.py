"""The congruence graph's comparison for every pair, as a clustered heat map."""

import math
from collections.abc import Sequence
from typing import Any

import holoviews as hv
import numpy as np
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
    spread,
)
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.marks import Dot, Line, Word, hover_tool, joined
from bfexplorer.plots.style import NO_AXES, figure
from bfexplorer.plots.theme import DIVERGING, INK
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.verdicts import VERY_STRONG

MAX_CELLS = 500  # along a side; with more genes a cell is the mean of a block of pairs
_BOUNDS = {None: "an estimate", Bound.LOWER: "a lower bound", Bound.UPPER: "an upper bound"}
_MAX_LABELS = 34
_MAX_DOTTED = 130
_DARK = "#222222"  # on the cells, whatever the theme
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
        names, lines = [], self._group_bars(-4 * across) + self._frame(selected)
        for place, row, label, colour in zip(places, rows, labels, colours, strict=True):
            names.append(Word(-(10 if every else 18) * across, -row, label, font, "right", colour))
            if every:
                names.append(Word(place + 0.5, -count - 5 * down, label, font, "right", colour, 90))
            else:
                lines.append(Line(-17 * across, -row, -7 * across, -place - 0.5, INK, 0.7))
        limits: dict[str, Any] = {"xlim": (-room * across, count), "ylim": (-count - below * down, 5 * down)}
        return figure([self._image(), self._clashes(), lines, names], HEIGHT, **limits, **NO_AXES)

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
        return image.opts(
            cmap=list(polylinear_gradient(list(DIVERGING), 61)),
            clim=(self._threshold - VERY_STRONG, self._threshold + VERY_STRONG),
            tools=[hover_tool(tooltips, formatters=formatters)],
            **colour_key(f"{self._model.upper()} over {self._over.upper()} (log)", below=True),
        )

    def _group_bars(self, x: float) -> list[Line]:
        groups = self._order.groups if len(self._order.groups) > 1 else ()
        return [
            Line(x, -start - 0.1, x, -end + 0.1, group_colour(number), 3)
            for number, (start, end) in enumerate(groups)
            if end - start > 1
        ]

    def _clashes(self) -> list[Dot]:
        """A dot where clades conflict, which the Bayes factor may not show."""
        count, places = len(self._names), self._order.places
        if self._over != SEPARATE or count > _MAX_DOTTED:
            return []
        first, second = (places[side[self._congruence.clashes]] + 0.5 for side in self._congruence.pairs)
        cells = zip(np.r_[first, second].tolist(), np.r_[second, first].tolist(), strict=True)
        return [Dot(x, -y, _DARK, min(6, 170 / count), width=0) for x, y in cells]

    def _frame(self, selected: Sequence[str]) -> list[Line]:
        """Around a chosen gene's row, or a chosen pair's cell."""
        if not selected:
            return []
        row, *others = find_names(selected, self._names, "gene")
        left, right = (others[0], others[0] + 1) if others else (0, len(self._names))
        return joined(
            [(left, -row), (right, -row), (right, -row - 1), (left, -row - 1), (left, -row)], _DARK, 2
        )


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
