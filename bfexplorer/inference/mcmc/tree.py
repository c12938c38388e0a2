"""An unrooted binary tree that kernels can rearrange.

Node n has the half-edges 3n, 3n + 1 and 3n + 2, in a ring; the taxa come first and use only 3n. A half-edge
also names the subtree on its own side of the edge. Clades are masks as in `trees.splits`, but without the
first taxon's bit, so that 64 taxa fit a signed integer.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined
from bfexplorer.compiled.references import subroutine
from bfexplorer.likelihood.partials import LEFT, LEFT_EDGE, NODE, RIGHT, RIGHT_EDGE
from bfexplorer.trees.splits import Topology, children, edge_clades, root_clade

Integers = NDArray[np.int64]

# What `label_edges` says of each edge: the clade below it, the smaller mask of that clade's two children,
# and hashes of those two (the fork) and of the fork with the clade's sister (the context).
CLADE, CHILD, FORK, CONTEXT = range(4)


class Tree(NamedTuple):
    taxa: int
    across: Integers  # by half-edge: the other half
    edge_of: Integers  # by half-edge: the edge's number
    stack: Integers  # scratch


def build_tree(topology: Topology, taxa: int, rng: np.random.Generator) -> Tree:
    """Edges are numbered as in `edge_clades`. Rings turn either way at random, as the moves assume."""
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
    return Tree(taxa, across, edge_of, np.zeros(2 * taxa, np.int64))


def _count_bits(_: Any, mask: Any) -> Any:
    return mask(mask), lambda _c, builder, _s, values: builder.ctpop(values[0])


count_bits: Any = intrinsic(_count_bits)


@inlined
def turn(half: int) -> int:
    """The next half-edge round an internal node."""
    return half - 2 if np.uint64(half) % np.uint64(3) == 2 else half + 1


@inlined
def is_tip(tree: Tree, half: int) -> bool:
    return half < 3 * tree.taxa


@subroutine
def connect(tree: Tree, half: int, other: int, edge: int) -> None:
    tree.across[half], tree.across[other] = other, half
    tree.edge_of[half] = tree.edge_of[other] = edge


@subroutine
def walk(tree: Tree, top: int, order: Integers, count: int) -> int:
    """Append the subtree `top` and all within it to the `count` in `order`, parents first; count again."""
    across, stack, waiting = tree.across, tree.stack, 1
    stack[0] = top
    while waiting:
        waiting -= 1
        half = order[count] = stack[waiting]
        count += 1
        if not is_tip(tree, half):
            stack[waiting], stack[waiting + 1] = across[turn(half)], across[turn(turn(half))]
            waiting += 2
    return count


@subroutine
def plan_pruning(tree: Tree, focus: int, order: Integers, plan: Integers) -> None:
    """Plan the likelihood inwards to the edge of `focus`, where a change then costs almost nothing."""
    across, edge_of, row = tree.across, tree.edge_of, len(plan) - 1
    plan[row, LEFT], plan[row, RIGHT], plan[row, LEFT_EDGE] = focus // 3, across[focus] // 3, edge_of[focus]
    for index in range(walk(tree, across[focus], order, walk(tree, focus, order, 0))):
        half = order[index]
        if not is_tip(tree, half):
            left, right, row = turn(half), turn(turn(half)), row - 1
            plan[row, NODE], plan[row, LEFT], plan[row, RIGHT] = (
                half // 3,
                across[left] // 3,
                across[right] // 3,
            )
            plan[row, LEFT_EDGE], plan[row, RIGHT_EDGE] = edge_of[left], edge_of[right]


@inlined
def scramble(key: int) -> int:
    """The mixing step of SplitMix64 (Steele et al. 2014), kept positive."""
    bits = np.uint64(key)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@subroutine
def label_edges(tree: Tree, order: Integers, labels: Integers) -> None:
    """Fill `labels`, which has a row for each edge. Hashes are negative, so that none equals a clade."""
    edge_of = tree.edge_of
    for index in range(walk(tree, tree.across[0], order, 0) - 1, -1, -1):
        half = order[index]
        if is_tip(tree, half):
            clade, child = 1 << (half // 3 - 1), 0
        else:
            left, right = edge_of[turn(half)], edge_of[turn(turn(half))]
            clade, child = (
                labels[left, CLADE] | labels[right, CLADE],
                min(labels[left, CLADE], labels[right, CLADE]),
            )
            labels[left, CONTEXT] = ~scramble(labels[left, FORK] ^ clade)
            labels[right, CONTEXT] = ~scramble(labels[right, FORK] ^ clade)
        edge = edge_of[half]
        labels[edge, CLADE], labels[edge, CHILD] = clade, child
        labels[edge, FORK] = ~scramble(scramble(clade) ^ child)
    labels[edge_of[0], CONTEXT] = ~scramble(labels[edge_of[0], FORK])
