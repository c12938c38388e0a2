"""An unrooted binary tree that kernels can rearrange.

Node n has the half-edges 3n, 3n + 1 and 3n + 2, in a ring; the taxa come first and use only 3n. A half-edge
also names the subtree on its own side of the edge. A clade's key is the exclusive or of its taxa's keys.
Up to 64 taxa that is its mask in `trees.splits`, less the first taxon's bit; above, a hash (Zobrist 1970).
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined, kernel
from bfexplorer.compiled.references import subroutine
from bfexplorer.likelihood.partials import LEFT, LEFT_EDGE, NODE, RIGHT, RIGHT_EDGE
from bfexplorer.trees.splits import Topology, children, edge_clades, root_clade
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA

Integers = NDArray[np.int64]

# What `label_edges` says of each edge: the clade below it, the smaller key of that clade's two children,
# and hashes of those two (the fork) and of the fork with the clade's sister (the context).
CLADE, CHILD, FORK, CONTEXT = range(4)


class Tree(NamedTuple):
    taxa: int
    across: Integers  # by half-edge: the other half
    edge_of: Integers  # by half-edge: the edge's number


def _resolved(topology: Topology, taxa: int, rng: np.random.Generator) -> Topology:
    """With each polytomy's children joined at random."""
    clades = list(topology)
    for below in map(list, children(topology, root_clade(taxa)).values()):
        while len(below) > 2:
            clades.append(below.pop(rng.integers(len(below))) | below.pop(rng.integers(len(below))))
            below.append(clades[-1])
    return tuple(sorted(clades))


def build_tree(topology: Topology, taxa: int, rng: np.random.Generator) -> Tree:
    """Edges are numbered as in `edge_clades`. Rings turn either way at random, as the moves assume."""
    topology = _resolved(topology, taxa, rng)
    across, edge_of = np.zeros((2, 6 * taxa - 6), np.int64)
    number = {clade: edge for edge, clade in enumerate(edge_clades(topology, taxa))}
    upward = {1 << taxon: 3 * taxon for taxon in range(taxa)}

    def attach(half: int, clade: int) -> None:
        across[[half, upward[clade]]] = upward[clade], half
        edge_of[[half, upward[clade]]] = number[clade]

    for node, (clade, pair) in enumerate(children(topology, root_clade(taxa)).items(), start=taxa):
        upward[clade] = 3 * node
        for slot, child in zip(rng.permutation([1, 2]), pair, strict=True):
            attach(3 * node + slot, child)
    attach(0, root_clade(taxa))
    return Tree(taxa, across, edge_of)


def _count_bits(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        whole = builder.bitcast(values[0], ir.IntType(8 * context.get_abi_sizeof(values[0].type)))
        return builder.trunc(builder.ctpop(whole), ir.IntType(64))

    return types.int64(bits), generate


count_bits: Any = intrinsic(_count_bits)  # of an integer, or of lanes of them


@inlined
def turn(half: int) -> int:
    """The next half-edge round an internal node."""
    return half - 2 if np.uint64(half) % np.uint64(3) == 2 else half + 1


@inlined
def _node(half: int) -> int:
    return np.int64(np.uint64(half) // np.uint64(3))  # type: ignore[return-value]


@inlined
def is_tip(tree: Tree, half: int) -> bool:
    return half < 3 * tree.taxa


@inlined
def _children(by_half: Integers, half: int) -> tuple[int, int]:
    """The entries of a node's other two half-edges. Unsigned indices spare the check for negative ones."""
    return by_half[np.uint64(turn(half))], by_half[np.uint64(turn(turn(half)))]


@subroutine
def connect(tree: Tree, half: int, other: int, edge: int) -> None:
    tree.across[half], tree.across[other] = other, half
    tree.edge_of[half] = tree.edge_of[other] = edge


@subroutine
def walk(tree: Tree, top: int, order: Integers, count: int) -> int:
    """Append the subtree `top` and all within it to the `count` in `order`, parents first; count again.

    It writes two entries more, so that nothing branches on tips, which no processor can foresee.
    """
    across, done = tree.across, count
    order[count], count = top, count + 1
    while done < count:
        half, at, done = order[np.uint64(done)], np.uint64(count), done + 1
        order[at], order[at + np.uint64(1)] = _children(across, half)
        count += 2 * (not is_tip(tree, half))
    return count


@subroutine
def list_places(tree: Tree, half: int, units: Integers, places: Integers) -> int:
    """List and count the subtrees that the one across from `half` could join, nearest first.

    The first two both stand for where it is. No place lies beyond an edge that has one of `units` below it.
    """
    places[0], places[1], count, done = tree.across[turn(half)], tree.across[turn(turn(half))], 2, 0
    while done < count:
        place, done = places[done], done + 1
        if not is_tip(tree, place) and units[tree.edge_of[place]] > 1:
            places[count], places[count + 1] = tree.across[turn(place)], tree.across[turn(turn(place))]
            count += 2
    return count


@subroutine
def plan_pruning(tree: Tree, focus: int, order: Integers, plan: Integers) -> None:
    """Plan the likelihood inwards to the edge of `focus`, where a change then costs almost nothing."""
    across, edge_of, row = tree.across, tree.edge_of, len(plan) - 1
    plan[row, LEFT], plan[row, RIGHT], plan[row, LEFT_EDGE] = focus // 3, across[focus] // 3, edge_of[focus]
    count = 0  # of the internal nodes in `order`, parents first
    for half in (across[focus], focus):
        order[count], count = half, count + (not is_tip(tree, half))
    for index in range(row):
        half, entry = order[np.uint64(index)], plan[np.uint64(row - 1 - index)]
        left, right = _children(across, half)
        entry[NODE], entry[LEFT], entry[RIGHT] = _node(half), _node(left), _node(right)
        entry[LEFT_EDGE], entry[RIGHT_EDGE] = _children(edge_of, half)
        for child in (left, right):
            order[np.uint64(count)], count = child, count + (not is_tip(tree, child))


@inlined
def scramble(key: int) -> int:
    """The mixing step of SplitMix64 (Steele et al. 2014), kept positive."""
    bits = np.uint64(key)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@inlined
def attachment_key(subtree: int, place: int) -> int:
    """A hash of a subtree joined to an edge. Both are given by their clades, the edge's on either side."""
    return ~scramble(scramble(~subtree) ^ min(place, place ^ subtree))


@kernel
def attachment_keys(subtrees: Integers, places: Integers) -> Integers:
    return np.array([attachment_key(subtrees[index], places[index]) for index in range(len(places))])


@inlined
def _taxon_key(taxon: int) -> int:
    return 1 << (taxon - 1) if taxon < MAX_SAMPLED_TAXA else scramble(taxon)


@kernel
def taxon_keys(taxa: int) -> Integers:
    """Of every taxon but the first."""
    return np.array([_taxon_key(taxon) for taxon in range(1, taxa)])


@subroutine
def label_edges(tree: Tree, order: Integers, labels: Integers) -> None:
    """Fill `labels` by edge, and `order` with the subtrees below them. Only clades' keys are positive."""
    edge_of = tree.edge_of
    for index in range(walk(tree, tree.across[0], order, 0) - 1, -1, -1):
        half = order[index]
        if is_tip(tree, half):
            clade, child = _taxon_key(half // 3), 0
        else:
            left, right = edge_of[turn(half)], edge_of[turn(turn(half))]
            clade, child = (
                labels[left, CLADE] ^ labels[right, CLADE],
                min(labels[left, CLADE], labels[right, CLADE]),
            )
            labels[left, CONTEXT] = ~scramble(labels[left, FORK] ^ clade)
            labels[right, CONTEXT] = ~scramble(labels[right, FORK] ^ clade)
        edge = edge_of[half]
        labels[edge, CLADE], labels[edge, CHILD] = clade, child
        labels[edge, FORK] = ~scramble(scramble(clade) ^ child)
    labels[edge_of[0], CONTEXT] = ~scramble(labels[edge_of[0], FORK])
