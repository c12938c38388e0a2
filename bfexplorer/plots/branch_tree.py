"""The tree of `branches`, with what the genes say at each branch; and the combined tree without suspects."""

import holoviews as hv
import numpy as np

from bfexplorer.data.names import counted
from bfexplorer.errors import InputError
from bfexplorer.inference.concordance import Kind
from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.marks import Box, Dot, Word, joined
from bfexplorer.plots.style import NO_AXES, figure
from bfexplorer.plots.theme import BLUE, CONFLICT, GREEN, INK, ORANGE
from bfexplorer.plots.trees import (
    CHARACTER_PIXELS,
    NAME_CHARACTERS,
    ShownTree,
    place_nodes,
    tree_plot,
)
from bfexplorer.studies.genes.branches_result import Branches

ARRANGEMENTS = ("This tree", "Rival 1", "Rival 2")
# The third is dark, so that it differs from the first to those who see no red.
ARRANGEMENT_COLOURS = (BLUE, ORANGE, "#A02C62")

# Shape repeats what colour says.
_KINDS = {
    Kind.AGREE: Dot(size=9, width=1.5),
    Kind.SCATTERED: Dot(colour=GREEN, size=12, marker="square", width=1.5),
    Kind.LOPSIDED: Dot(colour=CONFLICT, size=16, marker="diamond", width=1.5),
    Kind.UNDECIDED: Dot(size=11, hollow=True, width=1.5),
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
        lines, words = [], []
        for clade, node in self._nodes.items():
            start = self._x[node.parent]
            corners = (start, self._nodes[node.parent].lane), (start, node.lane), (self._x[clade], node.lane)
            lines += joined(corners, INK, 1.2)
            if clade.bit_count() == 1:
                words.append(Word(1.015, node.lane, labels[clade.bit_length() - 1], 13))
        margins = {"right": (max(len(word.text) for word in words) + 1) * CHARACTER_PIXELS}

        bars, dots, boxes = [], [], []
        for number, (x, y) in self.points.items():
            bars += self._bar(number)
            dots.append(_KINDS[self._result.survey.branches[number - 1].kind]._replace(x=x, y=y))
            words.append(Word(x + _GAP + _BAR + 0.01, y, f"#{number}", 11))
            if number == selected:
                boxes.append(Box(x - 0.035, y - 0.46, 1.0, y + 0.46, BLUE, alpha=0.2))

        below = tips <= _KEY_BELOW_UP_TO
        key_top = -tips - 0.1 if below else 1.1 + 3 * _KEY_ROW
        rows = key_top - _KEY_ROW * np.arange(len(_KINDS))
        for y, (kind, dot) in zip(rows, _KINDS.items(), strict=True):
            dots.append(dot._replace(x=0.01, y=y))
            words.append(Word(0.06, y, str(kind), 12))
        for y, name, colour in zip(rows, ARRANGEMENTS, ARRANGEMENT_COLOURS, strict=False):
            boxes.append(Box(0.5, y - 0.2, 0.55, y + 0.2, colour))
            words.append(Word(0.57, y, name.lower(), 12))
        bottom, top = (rows[-1] - 0.5, 0.5) if below else (0.5 - tips, key_top + 0.5)
        return figure(
            [boxes, lines, bars, dots, words],
            round(_ROW_PIXELS * (top - bottom)) + 10,
            xlim=(-0.04, 1.02),
            ylim=(bottom, top),
            margins=margins,
            **NO_AXES,
        )

    def _bar(self, number: int) -> list[Box]:
        (x, y), finding = self.points[number], self._result.survey.branches[number - 1]
        found = finding.concordance
        ends = x + _GAP + _BAR * np.cumsum([0, *found.shares])
        hover = {
            "Branch": f"#{number}: {finding.kind}, in {counted(found.genes, 'gene')}",
            "Shares": " / ".join(f"{share:.0%}" for share in found.shares),
        }
        return [
            Box(ends[place], y - _HALF_BAR, ends[place + 1], y + _HALF_BAR, colour, hover=hover)
            for place, colour in enumerate(ARRANGEMENT_COLOURS)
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
