"""Trees as sets of clades.

A clade is a bit mask over taxa. An unrooted tree is rooted at taxon 0, so none of its clades holds that
taxon, and each edge is named by the clade below it: the first taxon's own edge by the clade of all others.
A tree that lacks some taxa keeps the others' bits, and is rooted at the first that is `present`.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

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
    return restricted(clades, (1 << taxon_count) - 1)


def side_among(clade: int, present: int) -> int:
    """An edge's name among these taxa alone: its side without the first of them."""
    return present & ~clade if clade & present & -present else present & clade


def restricted(clades: Iterable[int], present: int) -> Topology:
    """The unrooted topology that is left when all other taxa are pruned."""
    sides = {side_among(clade, present) for clade in clades}
    return tuple(sorted(side for side in sides if 1 < side.bit_count() < present.bit_count() - 1))


def restricted_edges(edges: EdgeLengths, present: int) -> EdgeLengths:
    """The tree that is left when all other taxa are pruned. Edges that then form one path add up."""
    paths: EdgeLengths = {}
    for clade, length in edges.items():
        if side := side_among(clade, present):
            paths[side] = paths.get(side, 0.0) + length
    return paths


def mask_of(taxa: Iterable[int]) -> int:
    return sum(1 << int(taxon) for taxon in taxa)


def renumbered(clade: int, present: int) -> int:
    """A clade with the present taxa numbered from zero, as in an alignment of those alone."""
    return mask_of(place for place, taxon in enumerate(members(present)) if clade >> taxon & 1)


def membership(clades: Sequence[int], taxon_count: int) -> NDArray[np.float32]:
    """Clades by taxa, as ones and zeros, so that matrix products count the taxa that clades share."""
    width = -(-taxon_count // 8)
    packed = np.frombuffer(b"".join(clade.to_bytes(width, "little") for clade in clades), np.uint8)
    bits = np.unpackbits(packed.reshape(-1, width), axis=1, count=taxon_count, bitorder="little")
    return bits.astype(np.float32)


def clades_of(rows: NDArray) -> list[int]:
    """The inverse of `membership`."""
    return [int.from_bytes(row, "little") for row in np.packbits(rows > 0, axis=1, bitorder="little")]


def contradictions(first: Sequence[int], second: Sequence[int], present: int) -> NDArray[np.bool_]:
    """For each edge of `first` and each of `second`, whether no tree of the present taxa can hold both."""
    one, other = (membership([c & present for c in each], present.bit_length()) for each in (first, second))
    both, in_one, in_other = one @ other.T, one.sum(axis=1)[:, None], other.sum(axis=1)
    return (both > 0) & (both < in_one) & (both < in_other) & (in_one + in_other - both < present.bit_count())


def resolved(preferred: Iterable[int], present: int) -> Topology:
    """A binary topology that takes each of these clades, in turn, if it fits those before it."""
    kept: set[int] = set()
    taxa = present.bit_count()
    for clade in preferred:
        side = side_among(clade, present)
        if 1 < side.bit_count() < taxa - 1 and all(compatible(side, other) for other in kept):
            kept.add(side)
            if len(kept) == taxa - 3:
                break
    for clade, below in children(kept, present & present - 1).items():
        for child in below[:-2]:
            kept.add(clade := clade ^ child)
    return tuple(sorted(kept))


def compatible(first: int, second: int) -> bool:
    """Whether one tree can hold both clades."""
    return first & second in (0, first, second)


def members(clade: int) -> list[int]:
    return [taxon for taxon in range(clade.bit_length()) if clade >> taxon & 1]


def children(clades: Iterable[int], root: int) -> dict[int, tuple[int, ...]]:
    """The child clades of the root and of each clade in it, with children listed before their parents."""
    largest: dict[int, int] = {}  # the largest clade so far, by the position of its last taxon
    found = {}
    for clade in sorted({*clades, root}):
        if clade.bit_count() > 1:
            below, rest = [], clade
            while rest > 0:  # a damaged file can hold a negative number
                last = rest.bit_length() - 1
                below.append(largest.get(last, 1 << last))
                rest ^= below[-1]
            found[clade] = tuple(reversed(below))
            largest[clade.bit_length() - 1] = clade
    return found


def rooted_by(clades: Iterable[int], outgroup: int, present: int) -> dict[int, int]:
    """An unrooted tree's edges as the clades of a rooted one, each with the unrooted edge's name.

    The root goes on the edge with the smallest side that holds all the outgroup taxa which the tree has.
    """
    names = {*clades, *(side_among(1 << taxon, present) for taxon in members(present))}
    sides = [side for name in names for side in (name, present ^ name)]
    wanted = outgroup & present
    holding = [side for side in sides if side & wanted == wanted] or [wanted & -wanted]
    outer = min(holding, key=lambda side: (side.bit_count(), side))
    return {side: side_among(side, present) for side in sides if side & outer in (0, side)}
