"""The tree of `branches`, with what the genes say at each branch; and the combined tree without suspects."""

import holoviews as hv
import numpy as np
from bokeh.models import HoverTool

from bfexplorer.data.names import counted
from bfexplorer.errors import InputError
from bfexplorer.inference.concordance import Kind
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.theme import BLUE, CONFLICT, GREEN, INK, ORANGE
from bfexplorer.plots.trees import (
    CHARACTER_PIXELS,
    NAME_CHARACTERS,
    ShownTree,
    bare,
    place_nodes,
    text_layer,
    tree_plot,
    with_margins,
)
from bfexplorer.studies.genes.branches_result import Branches

ARRANGEMENTS = ("This tree", "Rival 1", "Rival 2")
# The third is dark, so that it differs from the first to those who see no red.
ARRANGEMENT_COLOURS = (BLUE, ORANGE, "#A02C62")

# Shape repeats what colour says: the marker, its fill and its pixels.
_KINDS = {
    Kind.AGREE: ("circle", INK, 9),
    Kind.SCATTERED: ("square", GREEN, 12),
    Kind.LOPSIDED: ("diamond", CONFLICT, 16),
    Kind.UNDECIDED: ("circle", None, 11),
}
_ROW_PIXELS = 24
# As shares of the width left of the names: where the last node is, the gap after it, and a bar's length.
_LAST_NODE, _GAP, _BAR = 0.54, 0.04, 0.22
_HALF_BAR = 0.24  # in rows
_KEY_ROW = 0.75
_KEY_BELOW_UP_TO = 24  # tips; the foot of a taller tree is off the screen


class BranchTree:
    """Tips are at x = 1, a row apart. Each branch has its bar to the right of the node that it leads to."""

    def __init__(self, result: Branches) -> None:
        self._result, survey = result, result.survey
        self._present = survey.present or (1 << len(result.names.tips)) - 1
        self._nodes = place_nodes(survey.decided, self._present, result.names.outgroup)
        heights = dict.fromkeys(self._nodes, 0)
        for clade, node in self._nodes.items():
            if node.edge:
                heights[node.parent] = max(heights[node.parent], heights[clade] + 1)
        tallest = heights[self._present]
        self._x = {
            clade: _LAST_NODE * (tallest - height) / max(tallest - 1, 1) if height else 1.0
            for clade, height in heights.items()
        }
        numbers = {each.clade: number for number, each in enumerate(survey.branches, start=1)}
        ends = {
            numbers[node.edge]: (self._x[clade], node.lane)
            for clade, node in self._nodes.items()
            if node.labelled and node.edge in numbers
        }
        self.points = dict(sorted(ends.items(), key=lambda item: -item[1][1]))  # by number, from the top

    def at(self, x: float, y: float) -> int | None:
        """The number of the branch whose row is at this point."""
        return next((number for number, (_, lane) in self.points.items() if abs(lane - y) <= 0.5), None)

    def plot(self, selected: int | None = None) -> hv.Overlay:
        labels, tips = short_labels(self._result.names.tips, NAME_CHARACTERS), self._present.bit_count()
        lines, names = [], []
        for clade, node in self._nodes.items():
            start = self._x[node.parent]
            lines.append((start, self._nodes[node.parent].lane, start, node.lane))
            lines.append((start, node.lane, self._x[clade], node.lane))
            if clade.bit_count() == 1:
                names.append((1.015, node.lane, labels[clade.bit_length() - 1]))
        below = tips <= _KEY_BELOW_UP_TO
        key_top = -tips - 0.1 if below else 1.1 + 3 * _KEY_ROW
        bottom, top = (key_top - 3 * _KEY_ROW - 0.5, 0.5) if below else (0.5 - tips, key_top + 0.5)
        chosen = [
            (x - 0.035, y - 0.46, 1.0, y + 0.46)
            for number, (x, y) in self.points.items()
            if number == selected
        ]
        layers = [
            hv.Rectangles(chosen).opts(fill_color=BLUE, fill_alpha=0.2, line_color=None),
            hv.Segments(lines).opts(color=INK, line_width=1.2),
            self._bars(),
            *self._kinds(key_top),
            *self._key(key_top),
            text_layer([(x + _GAP + _BAR + 0.01, y, f"#{n}") for n, (x, y) in self.points.items()], 11),
            text_layer(names, 13),
        ]
        drawing = bare(layers, (-0.04, 1.02), (bottom, top), height=round(_ROW_PIXELS * (top - bottom)) + 10)
        return with_margins(drawing, right=(max(len(name) for *_, name in names) + 1) * CHARACTER_PIXELS)

    def _bars(self) -> hv.Rectangles:
        rows = []
        for number, (x, y) in self.points.items():
            finding = self._result.survey.branches[number - 1]
            found = finding.concordance
            ends = x + _GAP + _BAR * np.cumsum([0, *found.shares])
            title = f"#{number}: {finding.kind}, in {counted(found.genes, 'gene')}"
            shares = " / ".join(f"{share:.0%}" for share in found.shares)
            rows += [
                (ends[place], y - _HALF_BAR, ends[place + 1], y + _HALF_BAR, colour, title, shares)
                for place, colour in enumerate(ARRANGEMENT_COLOURS)
            ]
        hover = HoverTool(tooltips=[("Branch", "@title"), ("Shares", "@shares")], limit=1, visible=False)
        return hv.Rectangles(rows, vdims=["colour", "title", "shares"]).opts(
            color="colour", line_color=None, tools=[hover]
        )

    def _kinds(self, key_top: float) -> list[hv.Element]:
        branches = self._result.survey.branches
        return [
            hv.Points(
                [point for number, point in self.points.items() if branches[number - 1].kind == kind]
                + [(0.01, key_top - place * _KEY_ROW)]
            ).opts(marker=marker, size=size, fill_color=fill, line_color=fill or INK, line_width=1.5)
            for place, (kind, (marker, fill, size)) in enumerate(_KINDS.items())
        ]

    @staticmethod
    def _key(top: float) -> list[hv.Element]:
        rows = top - _KEY_ROW * np.arange(4)
        swatches = [(0.5, y - 0.2, 0.55, y + 0.2, c) for y, c in zip(rows, ARRANGEMENT_COLOURS, strict=False)]
        words = [(0.06, y, str(kind)) for y, kind in zip(rows, _KINDS, strict=True)]
        words += [(0.57, y, name.lower()) for y, name in zip(rows, ARRANGEMENTS, strict=False)]
        return [
            hv.Rectangles(swatches, vdims="colour").opts(color="colour", line_color=None),
            text_layer(words, 12),
        ]


def branch_tree(result: Branches) -> hv.Overlay:
    """The tree, rooted by the outgroup, with each branch's number, kind and three shares.

    Args:
        result: What `branches` returned.

    Returns:
        A drawing in which a branch that no gene can decide is left unresolved. Edges are not to scale.
    """
    return BranchTree(result).plot()


def consequence_trees(result: Branches) -> hv.Overlay:
    """The combined tree with and without the suspects, side by side.

    Args:
        result: What `branches` returned, if it found suspects or was given something to drop.

    Returns:
        A drawing in which the branches that change are thick.
    """
    return tree_plot(_both(result), taxa=result.names.tips, outgroup=result.names.outgroup, columns=2)


def consequence_trees_apart(result: Branches) -> list[hv.Overlay]:
    """The same two, for a page that stacks them on a narrow screen."""
    return [
        tree_plot([each], taxa=result.names.tips, outgroup=result.names.outgroup)
        for each in _both(result, ("", ""))
    ]


def _both(result: Branches, titles: tuple[str, str] = ("All the data", "After dropping")) -> list[ShownTree]:
    if not (found := result.consequence):
        raise InputError("There are no suspects, and nothing was dropped, so there is only one tree.")
    return [
        ShownTree(found.before, titles[0], highlight=found.lost, present=found.present),
        ShownTree(found.after, titles[1], highlight=found.gained, present=found.present),
    ]
