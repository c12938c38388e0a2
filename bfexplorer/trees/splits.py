"""Trees as sets of clades.

A clade is a bit mask over taxa. An unrooted tree is rooted at taxon 0, so none of its clades holds that
taxon, and each edge is named by the clade below it: the first taxon's own edge by the clade of all others.
"""

from collections.abc import Iterable, Sequence

Topology = tuple[int, ...]  # the clades of the internal edges, in increasing order
EdgeLengths = dict[int, float]  # by clade, for internal and terminal edges alike


def root_clade(taxon_count: int) -> int:
    """Every taxon but the first."""
    return (1 << taxon_count) - 2


def edge_clades(topology: Topology, taxon_count: int) -> tuple[int, ...]:
    """Every edge of an unrooted tree: the terminal ones in taxon order, then the internal ones."""
    return (root_clade(taxon_count), *(1 << taxon for taxon in range(1, taxon_count)), *topology)


def unrooted(clades: Iterable[int], taxon_count: int) -> Topology:
    """The unrooted topology of a tree with these clades, wherever it was rooted."""
    everyone = (1 << taxon_count) - 1
    sides = {everyone ^ clade if clade & 1 else clade for clade in clades}
    return tuple(sorted(side for side in sides if 1 < side.bit_count() < taxon_count - 1))


def compatible(first: int, second: int) -> bool:
    """Whether one tree can hold both clades."""
    return first & second in (0, first, second)


def members(clade: int) -> list[int]:
    return [taxon for taxon in range(clade.bit_length()) if clade >> taxon & 1]


def clade_names(clade: int, taxa: Sequence[str]) -> tuple[str, ...]:
    """The taxa on the smaller side of an unrooted tree's edge, which is how people name it."""
    if 2 * clade.bit_count() > len(taxa):
        clade ^= (1 << len(taxa)) - 1
    return tuple(taxa[taxon] for taxon in members(clade))


def children(clades: Iterable[int], root: int) -> dict[int, tuple[int, ...]]:
    """The child clades of the root and of each clade in it, with children listed before their parents."""
    largest: dict[int, int] = {}  # the largest clade so far, by the position of its last taxon
    found = {}
    for clade in sorted({*clades, root}):
        if clade.bit_count() > 1:
            below, rest = [], clade
            while rest:
                last = rest.bit_length() - 1
                below.append(largest.get(last, 1 << last))
                rest ^= below[-1]
            found[clade] = tuple(reversed(below))
            largest[clade.bit_length() - 1] = clade
    return found
