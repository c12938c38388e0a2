"""Writing trees in Newick format."""

import re
from collections.abc import Iterable, Mapping, Sequence

from bfexplorer.trees.splits import EdgeLengths, children, members, rooted_by


def to_newick(
    tree: Iterable[int] | EdgeLengths,
    taxa: Sequence[str],
    *,
    support: Mapping[int, float | str] | None = None,
    rooted: bool = False,
    present: int | None = None,
    outgroup: int = 0,
) -> str:
    """A topology, or a tree's edge lengths by clade, as one line of Newick. Polytomies are allowed.

    Args:
        support: Labels for internal edges: numbers, or text that is written as it is.
        rooted: Whether the clades are those of a rooted tree. An unrooted one starts with its first taxon.
        present: The taxa that the tree has, if not all.
        outgroup: Taxa that root an unrooted tree, if it has any of them.
    """
    lengths, support = tree if isinstance(tree, Mapping) else {}, support or {}
    present = (1 << len(taxa)) - 1 if present is None else present
    if present.bit_count() < 3:
        return f"({','.join(quote(taxa[taxon]) for taxon in members(present))});"
    if outgroup & present and not rooted:
        tree = names = rooted_by(tree, outgroup, present)
        # The root cuts one edge in two.
        lengths = {
            side: lengths[name] / (1 + (present ^ side in names))
            for side, name in names.items()
            if name in lengths
        }
        support, rooted = {side: support[name] for side, name in names.items() if name in support}, True
    first = present & -present
    root = present if rooted else present ^ first

    def with_length(text: str, clade: int) -> str:
        return f"{text}:{lengths[clade]:.8g}" if clade in lengths else text

    written = {1 << taxon: quote(name) for taxon, name in enumerate(taxa)}
    for clade, below in children(tree, root).items():
        parts = [with_length(written.pop(child), child) for child in below]
        if clade == root and not rooted:
            parts.insert(0, with_length(written[first], root))
        internal = clade != root and ((rooted and not outgroup) or (present ^ clade).bit_count() > 1)
        label = support.get(clade, "") if internal else ""
        written[clade] = f"({','.join(parts)}){label if isinstance(label, str) else format(label, '.4g')}"
    return written[root] + ";"


def quote(name: str) -> str:
    """A name as one word of Newick or NEXUS."""
    if re.fullmatch(r"[A-Za-z0-9_.]+", name):
        return name
    return "'" + re.sub(r"\s", " ", name).replace("'", "''") + "'"
