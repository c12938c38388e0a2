"""Each gene's support: at one branch in rank order, and at every branch as a map."""

import math
from collections.abc import Sequence

import holoviews as hv
import numpy as np
from bokeh.models import HoverTool
from numpy.typing import NDArray

from bfexplorer.errors import InputError
from bfexplorer.inference.concordance import Kind
from bfexplorer.plots.branch_tree import ARRANGEMENT_COLOURS, ARRANGEMENTS, BranchTree
from bfexplorer.plots.gene_order import label_pixels, looked_up, name_layer
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.style import frame
from bfexplorer.plots.theme import CONFLICT, INK
from bfexplorer.plots.trees import bare, with_margins
from bfexplorer.studies.genes.branches_result import Branches

_MAX_NAMED = 30
_FONT = 10
_LEVELS = (0.5, 0.75, 0.95)  # of a gene's support for the arrangement that it favours
# No preference, and then each arrangement at each level. Fainter is more transparent, to suit either theme.
_SHADES = ["#88888850"] + [colour + alpha for colour in ARRANGEMENT_COLOURS for alpha in ("70", "B4", "FF")]
_MEANINGS = ["no preference"] + [
    f"{name.lower()}, at {level} or more" for name in ARRANGEMENTS for level in _LEVELS
]


class _GeneColumns:
    """The gene in place p has the column from p to p + 1."""

    def __init__(self, result: Branches, order: NDArray[np.intp]) -> None:
        self._result, self._order = result, order.tolist()
        self.names = [result.names.genes[gene] for gene in self._order]
        self._suspects = {each.gene for each in result.survey.suspects}
        short = short_labels(result.names.genes) if len(order) <= _MAX_NAMED else []
        self._labels = [short[gene] for gene in self._order if short]

    def gene_at(self, x: float) -> str | None:
        return self.names[math.floor(x)] if 0 <= x < len(self.names) else None

    def _marks(self, above: float, below: float, selected: Sequence[str]) -> list[hv.Element]:
        """Names under the columns if they fit; over them, a triangle for a suspect and a ring if chosen."""
        names = [
            (place + 0.5, below, label, 90.0, CONFLICT if gene in self._suspects else INK)
            for place, (gene, label) in enumerate(zip(self._order, self._labels, strict=False))
        ]
        suspects = [(place + 0.5, above) for place, gene in enumerate(self._order) if gene in self._suspects]
        chosen = [(place + 0.5, above) for place, name in enumerate(self.names) if name in selected]
        return [
            name_layer(names, _FONT, "right"),
            hv.Points(suspects).opts(marker="inverted_triangle", size=8, color=CONFLICT),
            hv.Points(chosen).opts(size=12, fill_color=None, line_color=INK, line_width=2),
        ]


class BranchGenes(_GeneColumns):
    def __init__(self, result: Branches, branch: int) -> None:
        if branch not in range(1, len(result.survey.branches) + 1):
            raise InputError(f"The branches are 1 to {len(result.survey.branches)}, so there is no {branch}.")
        support = result.support[:, branch - 1]
        deciding = np.flatnonzero(~np.isnan(support[:, 0]))
        own, first, second = support[deciding].T
        order = deciding[np.lexsort((second - first, -own.round(2)))]
        super().__init__(result, order)
        self._support = support[order].astype(float)

    def plot(self, selected: Sequence[str] = ()) -> hv.Overlay:
        count = len(self.names)
        gap, left = 0.06 * (count <= 60), np.arange(count)
        tops = self._support.cumsum(axis=1)
        words = [" / ".join(f"{each:.2f}" for each in row) for row in self._support]
        hover = HoverTool(tooltips=[("Gene", "@gene"), ("Support", "@support")], limit=1, visible=False)
        bars = [
            hv.Rectangles(
                (left + gap, top - own, left + 1 - gap, top, self.names, words), vdims=["gene", "support"]
            ).opts(fill_color=colour, line_color=None if gap else colour, line_width=0.5, tools=[hover])
            for top, own, colour in zip(tops.T, self._support.T, ARRANGEMENT_COLOURS, strict=True)
        ]
        layers = [*bars, *self._marks(1.06, -0.03, selected)]
        below = label_pixels(self._labels, _FONT) + 12
        axis = {"xaxis": None} if self._labels else {"xlabel": "Genes, in rank order"}
        options = frame(
            200 + round(below if self._labels else 44),
            xlim=(-0.01 * count, 1.01 * max(count, 1)),
            ylim=(0, 1.12),
            ylabel="Support",
            yticks=[0, 0.5, 1],
            **axis,
        )
        return with_margins(hv.Overlay([each for each in layers if len(each)]).opts(**options), bottom=below)


class GeneMap(_GeneColumns):
    """Branches are in the tree's order, and the one in place p has the row from -p - 1 to -p."""

    def __init__(self, result: Branches) -> None:
        self.branches = list(BranchTree(result).points)
        if not self.branches:
            raise InputError("No gene can decide any branch, so there is nothing to map.")
        support = result.support[:, np.array(self.branches) - 1]
        known = np.nan_to_num(support)
        level = np.digitize(known.max(axis=2), _LEVELS)
        codes = np.where(level, known.argmax(axis=2) * len(_LEVELS) + level, 0)
        # From firmly with the tree, through no preference, to firmly with a rival.
        ranks = np.where(codes <= len(_LEVELS), -codes, codes) + 0.5 * np.isnan(support[..., 0])
        most_disputed_last = np.argsort((codes > len(_LEVELS)).sum(axis=0), kind="stable")
        order = np.lexsort(ranks.T[most_disputed_last])
        super().__init__(result, order)
        self._codes = np.where(np.isnan(support[..., 0]), np.nan, codes).astype(np.float32)[order].T

    def at(self, x: float, y: float) -> tuple[str | None, int | None]:
        """The gene and the number of the branch at this point."""
        return self.gene_at(x), self.branches[math.floor(-y)] if 0 <= -y < len(self.branches) else None

    def plot(self, selected: Sequence[str] = ()) -> hv.Overlay:
        rows, count = self._codes.shape
        row_pixels = float(np.clip(400 / rows, 11, 36))
        branches = [self._result.survey.branches[number - 1] for number in self.branches]
        titles = [f"#{number}: {each.kind}" for number, each in zip(self.branches, branches, strict=True)]
        hover = HoverTool(
            tooltips=[("Gene", "$x{gene}"), ("Branch", "$y{branch}"), ("Favours", "@image{meaning}")],
            formatters={"$x": looked_up(self.names), "$y": looked_up(titles), "@image": looked_up(_MEANINGS)},
            visible=False,
        )
        image = hv.Image(self._codes, bounds=(0, -rows, count, 0), vdims="favours").opts(
            cmap=_SHADES, clim=(-0.5, len(_SHADES) - 0.5), tools=[hover]
        )
        numbers = [
            (-0.02 * count, -place - 0.5, f"#{number}", 0.0, CONFLICT if each.kind == Kind.LOPSIDED else INK)
            for place, (number, each) in enumerate(zip(self.branches, branches, strict=True))
        ]
        marks = self._marks(8 / row_pixels, -rows - 5 / row_pixels, selected)
        below = label_pixels(self._labels, _FONT) + 10
        drawing = bare(
            [image, name_layer(numbers, _FONT + (row_pixels > 14), "right"), *marks],
            (-0.015 * count, 1.015 * count),
            (-rows, 16 / row_pixels),
            height=round(rows * row_pixels + 22 + below),
        )
        return with_margins(drawing, left=36, bottom=below)


def branch_genes(result: Branches, *, branch: int) -> hv.Overlay:
    """Each gene's support for the three arrangements of one branch, from the tree's firmest supporter down.

    Args:
        result: What `branches` returned.
        branch: Its number, from 1.

    Returns:
        A column for each gene that can decide, in the colours of `branch_tree`. Triangles mark suspects.
    """
    return BranchGenes(result, branch).plot()


def gene_map(result: Branches) -> hv.Overlay:
    """Genes by branches, coloured by the arrangement that each gene favours at each.

    Args:
        result: What `branches` returned.

    Returns:
        A map whose three shades are supports of 0.5, 0.75 and 0.95. Grey is no preference, and a blank is a
        gene that cannot decide. Genes are sorted by the branches that most of them dispute.
    """
    return GeneMap(result).plot()
