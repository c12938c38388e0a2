"""Trees side by side, at one scale."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import holoviews as hv

from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.marks import Line, Word
from bfexplorer.plots.style import NO_AXES, figure
from bfexplorer.plots.theme import CONFLICT, INK
from bfexplorer.trees.splits import (
    EdgeLengths,
    Topology,
    children,
    members,
    restricted,
    restricted_edges,
    rooted_by,
    side_among,
)

ROW_PIXELS = 20
CHARACTER_PIXELS = 7.5
NAME_CHARACTERS = 26


@dataclass(frozen=True)
class ShownTree:
    """Edge lengths, or a bare topology. `support` and `highlight` name edges by their clades.

    `present` is the clade of the taxa that the tree has, if it lacks some.
    """

    tree: EdgeLengths | Topology
    title: str = ""
    support: Mapping[int, float] = field(default_factory=dict)
    highlight: Collection[int] = ()
    present: int = 0


class Node(NamedTuple):
    """Rows go down from 0.

    Attributes:
        edge: The unrooted tree's name for the edge above. The root has none, and is its own parent.
        labelled: False for the outgroup's half of the root's edge, whose other half has the label.
        lane: A row between two of its children's tips, which no other node has and no line crosses.
    """

    parent: int
    edge: int
    labelled: bool
    depth: float
    row: float
    lane: float


def tree_plot(
    trees: Sequence[ShownTree], *, taxa: Sequence[str], outgroup: int = 0, columns: int = 3, width: int = 900
) -> hv.Overlay:
    """Draw trees in a grid.

    Args:
        trees: Each shows only the taxa that it has.
        taxa: The names of the clades' bits.
        outgroup: The clade that roots them. Without it, a tree hangs from its first taxon's neighbour.
        columns: How many share a row.
        width: The pixels expected, to fit names in.

    Returns:
        One drawing.
    """
    columns, labels = min(columns, len(trees)), short_labels(taxa, NAME_CHARACTERS)
    present = [shown.present or (1 << len(taxa)) - 1 for shown in trees]
    placed = [place_nodes(shown.tree, own, outgroup) for shown, own in zip(trees, present, strict=True)]
    deepest = max(node.depth for nodes in placed for node in nodes.values()) or 1.0
    names_pixels = (max(map(len, labels)) + 3) * CHARACTER_PIXELS
    names_share = min(0.6, (names_pixels + 15) * columns / width) * (columns > 1)
    cell_width, cell_height = deepest / (1 - names_share), max(map(int.bit_count, present)) + 2
    gap = cell_width * 5 * max(columns, 2) / width

    room = int(width / columns / CHARACTER_PIXELS) - 3
    headings = short_labels([shown.title for shown in trees], room)
    # Narrower than this, names and titles would overprint, so a page scrolls the drawing instead.
    longest = max(map(len, headings)) + 3
    least = max(0.8 * width * (columns > 1), 280, min(width, columns * longest * CHARACTER_PIXELS))

    plain, marked, words = [], [], []
    for number, (shown, nodes, own) in enumerate(zip(trees, placed, present, strict=True)):
        left, top = number % columns * cell_width, -(number // columns) * cell_height
        if headings[number]:
            words.append(Word(left, top + 1.2, headings[number], 13, bold=True))
        highlight = {side_among(clade, own) for clade in shown.highlight}
        support = {side_among(clade, own): value for clade, value in shown.support.items()}
        for clade, node in nodes.items():
            parent, x, y = nodes[node.parent], left + node.depth, top + node.row
            start = left + parent.depth
            plain.append(Line(start, top + parent.row, start, y, INK, 1.5))
            if node.edge and node.edge in highlight:
                marked.append(Line(start, y, x, y, CONFLICT, 4))
            else:
                plain.append(Line(start, y, x, y, INK, 1.5))
            if clade.bit_count() == 1:
                words.append(Word(x + gap, y, labels[clade.bit_length() - 1], 13))
            elif node.labelled and node.edge in support:
                words.append(Word(x + gap / 2, y, f"{support[node.edge]:.2f}", 10))

    bottom = -math.ceil(len(trees) / columns) * cell_height + 2
    if any(isinstance(shown.tree, Mapping) for shown in trees):
        bar = 10 ** math.floor(math.log10(deepest / 2))
        bottom -= 1
        plain.append(Line(0, bottom + 0.7, bar, bottom + 0.7, INK, 1.5))
        words.append(Word(bar + gap, bottom + 0.7, f"{bar:g} substitutions per site", 10))
    top = 2 if any(headings) or len(trees) > columns else 1
    return figure(
        [plain + marked, words],
        ROW_PIXELS * (top - bottom) + 10,
        xlim=(-gap, columns * cell_width + gap),
        ylim=(bottom, top),
        margins=None if columns > 1 else {"right": names_pixels},
        min_width=int(least),
        **NO_AXES,
    )


def place_nodes(tree: EdgeLengths | Topology, present: int, outgroup: int = 0) -> dict[int, Node]:
    """Each node by the clade of its tips, with children before their parents."""
    lengths = restricted_edges(tree, present) if isinstance(tree, Mapping) else None
    topology, rooted = restricted(tree, present), bool(outgroup & present) and present.bit_count() > 2
    below = children(rooted_by(topology, outgroup, present) if rooted else topology, present)
    rows = iter(range(0, -present.bit_count(), -1))
    nodes: dict[int, Node] = {}

    def place(clade: int, parent: int, depth: float) -> None:
        edge, at_root = side_among(clade, present), rooted and parent == present
        if edge:
            depth += 1.0 if lengths is None else lengths.get(edge, 0.0) / (1 + at_root)
        ladder = sorted(below.get(clade, ()), key=lambda side: (not side & outgroup, side.bit_count(), side))
        for child in ladder:
            place(child, clade, depth)
        if ladder:
            row = (nodes[ladder[0]].row + nodes[ladder[-1]].row) / 2
            lane = min(nodes[1 << tip].row for tip in members(ladder[(len(ladder) - 1) // 2])) - 0.5
        else:
            row = lane = next(rows)
        outer = at_root and clade & outgroup == outgroup & present
        nodes[clade] = Node(parent, edge, bool(edge) and not outer, depth, row, lane)

    place(present, present, 0.0)
    return nodes
