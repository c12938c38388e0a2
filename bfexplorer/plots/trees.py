"""Unrooted trees side by side, at one scale."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import holoviews as hv

from bfexplorer.plots.labels import short_labels
from bfexplorer.plots.style import frame
from bfexplorer.plots.theme import CONFLICT, INK
from bfexplorer.trees.splits import EdgeLengths, Topology, children, edge_clades, root_clade

ROW_PIXELS = 20
CHARACTER_PIXELS = 7.5


@dataclass(frozen=True)
class ShownTree:
    """Edge lengths, or a bare topology. `support` and `highlight` name edges by their clades."""

    tree: EdgeLengths | Topology
    title: str = ""
    support: Mapping[int, float] = field(default_factory=dict)
    highlight: Collection[int] = ()


def tree_plot(
    trees: Sequence[ShownTree], *, taxa: Sequence[str], columns: int = 3, width: int = 900
) -> hv.Overlay:
    """Each tree hangs from the first taxon's neighbour. `width` is the pixels expected, to fit names in."""
    columns = min(columns, len(trees))
    placed = [_place(shown.tree, len(taxa)) for shown in trees]
    deepest = max(x for nodes in placed for _, x, _ in nodes.values()) or 1.0
    names_share = min(0.6, (max(map(len, taxa)) + 5) * CHARACTER_PIXELS * columns / width)
    cell_width, cell_height = deepest / (1 - names_share), len(taxa) + 2
    gap = cell_width * 5 * columns / width

    room = int(width / columns / CHARACTER_PIXELS) - 3
    headings = short_labels([shown.title for shown in trees], room)
    # Narrower than this, names and titles would overprint, so a page scrolls the drawing instead.
    longest = max(map(len, headings)) + 3
    least = max(0.8 * width * (columns > 1), 280, min(width, columns * longest * CHARACTER_PIXELS))

    plain: list[tuple[float, ...]] = []
    marked: list[tuple[float, ...]] = []
    names, supports, titles = [], [], []
    for number, (shown, nodes) in enumerate(zip(trees, placed, strict=True)):
        left, top = number % columns * cell_width, -(number // columns) * cell_height
        titles.append((left, top + 1.2, headings[number]))
        for clade, (parent, x, y) in nodes.items():
            _, parent_x, parent_y = nodes[parent]
            plain.append((left + parent_x, top + parent_y, left + parent_x, top + y))
            edge = (left + parent_x, top + y, left + x, top + y)
            name = parent if clade == 1 else clade  # the first taxon's edge is named by all the others
            (marked if clade != parent and name in shown.highlight else plain).append(edge)
            if clade.bit_count() == 1:
                names.append((left + x + gap, top + y, taxa[clade.bit_length() - 1]))
            elif clade != parent and clade in shown.support:
                supports.append((left + x + gap / 2, top + y, f"{shown.support[clade]:.2f}"))

    bottom = -math.ceil(len(trees) / columns) * cell_height + 2
    if any(isinstance(shown.tree, Mapping) for shown in trees):
        bar = 10 ** math.floor(math.log10(deepest / 2))
        bottom -= 1
        plain.append((0, bottom + 0.7, bar, bottom + 0.7))
        supports.append((bar + gap, bottom + 0.7, f"{bar:g} substitutions per site"))
    layers = [
        hv.Segments(plain).opts(color=INK, line_width=1.5),
        hv.Segments(marked).opts(color=CONFLICT, line_width=4),
        text_layer(names, 13),
        text_layer(supports, 10),
        text_layer(titles, 13).opts(text_font_style="bold"),
    ]
    drawing = bare(layers, (-gap, columns * cell_width), (bottom, 2), height=ROW_PIXELS * (2 - bottom) + 10)
    return drawing.opts(min_width=int(least))


def text_layer(labels: Sequence[tuple[float, float, str]], pixels: int, align: str = "left") -> hv.Labels:
    return hv.Labels(list(labels), vdims="text").opts(
        text_color=INK, text_font_size=f"{pixels}px", text_align=align, text_baseline="middle"
    )


def bare(
    layers: Sequence[hv.Element], xlim: tuple[float, float], ylim: tuple[float, float], *, height: int
) -> hv.Overlay:
    """A drawing with no axes."""
    return hv.Overlay([layer for layer in layers if len(layer)]).opts(
        **frame(height, xlim=xlim, ylim=ylim, xaxis=None, yaxis=None, show_frame=False, show_legend=False)
    )


def _place(tree: EdgeLengths | Topology, taxon_count: int) -> dict[int, tuple[int, float, float]]:
    """Each node's parent, depth and row. The root clade is its own parent, and taxon 0 hangs from it."""
    root = root_clade(taxon_count)
    edges = tree if isinstance(tree, Mapping) else dict.fromkeys(edge_clades(tree, taxon_count), 1.0)
    below = children(edges, root)
    below[root] = (1, *below[root])
    nodes: dict[int, tuple[int, float, float]] = {}
    rows = iter(range(0, -taxon_count, -1))

    def place(clade: int, parent: int, depth: float) -> float:
        ladder = sorted(below.get(clade, ()), key=int.bit_count)
        heights = [place(child, clade, depth + edges[root if child == 1 else child]) for child in ladder]
        row = (heights[0] + heights[-1]) / 2 if heights else next(rows)
        nodes[clade] = parent, depth, row
        return row

    place(root, root, 0.0)
    return nodes
