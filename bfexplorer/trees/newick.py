"""Writing trees in Newick format."""

import re
from collections.abc import Iterable, Mapping, Sequence

from bfexplorer.trees.splits import EdgeLengths, children, root_clade


def to_newick(
    tree: Iterable[int] | EdgeLengths,
    taxa: Sequence[str],
    *,
    support: Mapping[int, float] | None = None,
    rooted: bool = False,
) -> str:
    """A topology, or a tree's edge lengths by clade, as one line of Newick. Polytomies are allowed.

    An unrooted tree starts with its first taxon. `support` labels the internal edges that it has a value for.
    """
    lengths = tree if isinstance(tree, Mapping) else {}
    root = root_clade(len(taxa)) | rooted

    def with_length(text: str, clade: int) -> str:
        return f"{text}:{lengths[clade]:.8g}" if clade in lengths else text

    written = {1 << taxon: quote(name) for taxon, name in enumerate(taxa)}
    for clade, below in children(tree, root).items():
        parts = [with_length(written.pop(child), child) for child in below]
        if clade == root and not rooted:
            parts.insert(0, with_length(written[1], root))
        label = f"{support[clade]:.4g}" if support and clade in support and clade != root else ""
        written[clade] = f"({','.join(parts)}){label}"
    return written[root] + ";"


def quote(name: str) -> str:
    """A name as one word of Newick or NEXUS."""
    if re.fullmatch(r"[A-Za-z0-9_.]+", name):
        return name
    return "'" + re.sub(r"\s", " ", name).replace("'", "''") + "'"
