"""Each gene's support: at one branch in rank order, and at every branch as a map."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import holoviews as hv
import numpy as np
from numpy.typing import NDArray

from bfexplorer.errors import InputError
from bfexplorer.inference.concordance import Kind
from bfexplorer.plots.branch_tree import ARRANGEMENT_COLOURS, ARRANGEMENTS, BranchTree
from bfexplorer.plots.gene_order import label_pixels, looked_up
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.marks import Box, Dot, Word, hover_tool
from bfexplorer.plots.style import NO_AXES, figure
from bfexplorer.plots.theme import CLEAR, CONFLICT, INK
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

    def _names(self, y: float) -> list[Word]:
        """Under the columns, if they fit."""
        return [
            Word(place + 0.5, y, label, _FONT, "right", CONFLICT if gene in self._suspects else INK, 90)
            for place, (gene, label) in enumerate(zip(self._order, self._labels, strict=False))
        ]

    def _flags(self, y: float, selected: Sequence[str]) -> list[Dot]:
        """Over the columns: a triangle for a suspect, and a ring if chosen."""
        suspects = [place + 0.5 for place, gene in enumerate(self._order) if gene in self._suspects]
        chosen = [place + 0.5 for place, name in enumerate(self.names) if name in selected]
        triangles = [Dot(x, y, CONFLICT, marker="inverted_triangle") for x in suspects]
        return triangles + [Dot(x, y, size=12, hollow=True, width=2) for x in chosen]


class BranchGenes(_GeneColumns):
    def __init__(self, result: Branches, branch: int) -> None:
        if branch not in range(1, len(result.survey.branches) + 1):
            raise InputError(f"The branches are 1 to {len(result.survey.branches)}, so there is no {branch}.")
        support = result.support[:, branch - 1]
        deciding = np.flatnonzero(~np.isnan(support[:, 0]))
        own, first, second = support[deciding].T
        order = deciding[np.lexsort((second - first, -own.round(2)))]
        super().__init__(result, order)
        self._support = support[order]

    def plot(self, selected: Sequence[str] = ()) -> hv.Overlay:
        count = len(self.names)
        gap, bars = 0.06 * (count <= 60), []
        for place, (name, shares) in enumerate(zip(self.names, self._support.tolist(), strict=True)):
            hover = {"Gene": name, "Support": " / ".join(f"{each:.2f}" for each in shares)}
            left, right, ends = place + gap, place + 1 - gap, pairwise(accumulate(shares, initial=0.0))
            bars += [
                Box(left, low, right, high, colour, outline=CLEAR if gap else colour, width=0.5, hover=hover)
                for (low, high), colour in zip(ends, ARRANGEMENT_COLOURS, strict=True)
            ]
        below = label_pixels(self._labels, _FONT) + 12
        axis: dict[str, Any] = {"xaxis": None} if self._labels else {"xlabel": "Genes, in rank order"}
        return figure(
            [bars, self._names(-0.03), self._flags(1.06, selected)],
            200 + round(below if self._labels else 44),
            xlim=(-0.01 * count, 1.01 * max(count, 1)),
            ylim=(0, 1.12),
            ylabel="Support",
            yticks=[0, 0.5, 1],
            margins={"bottom": below},
            **axis,
        )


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
        hover = hover_tool(
            [("Gene", "$x{gene}"), ("Branch", "$y{branch}"), ("Favours", "@image{meaning}")],
            formatters={"$x": looked_up(self.names), "$y": looked_up(titles), "@image": looked_up(_MEANINGS)},
        )
        image = hv.Image(self._codes, bounds=(0, -rows, count, 0), vdims="favours").opts(
            cmap=_SHADES, clim=(-0.5, len(_SHADES) - 0.5), tools=[hover]
        )
        words, font = self._names(-rows - 5 / row_pixels), _FONT + (row_pixels > 14)
        for place, (number, each) in enumerate(zip(self.branches, branches, strict=True)):
            colour = CONFLICT if each.kind == Kind.LOPSIDED else INK
            words.append(Word(-0.02 * count, -place - 0.5, f"#{number}", font, "right", colour))
        below = label_pixels(self._labels, _FONT) + 10
        return figure(
            [image, words, self._flags(8 / row_pixels, selected)],
            round(rows * row_pixels + 22 + below),
            xlim=(-0.015 * count, 1.015 * count),
            ylim=(-rows, 16 / row_pixels),
            margins={"left": 36, "bottom": below},
            **NO_AXES,
        )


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
