"""The order in which pruning joins subtrees, and the distinct site patterns within each subtree."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import kernel
from bfexplorer.trees.splits import Topology, children, edge_clades

Indices = NDArray[np.int32]

_MOST_PAIRS = 1 << 20


@lru_cache(maxsize=16384)
def join_order(topology: Topology, taxon_count: int) -> Indices:
    """One row (left, right, node) for each internal node, working inwards to the most central edge.

    A node has the number, in `edge_clades`, of the edge that leads from it towards the centre. The last
    two rows are the two ends of the central edge, the smaller side first.
    """
    everyone = (1 << taxon_count) - 1
    edges = edge_clades(topology, taxon_count)
    number = {side: edge for edge, clade in enumerate(edges) for side in (clade, everyone ^ clade)}
    central = min(topology, key=lambda clade: abs(2 * clade.bit_count() - taxon_count))
    inner, ends = [], []
    for half in sorted((central, everyone ^ central), key=int.bit_count):
        forks = children((side for side in number if side & half == side), half)
        rows = [(number[left], number[right], number[clade]) for clade, (left, right) in forks.items()]
        inner += rows[:-1]
        ends += rows[-1:]
    return np.array(inner + ends, np.int32)


@kernel
def distinct_subpatterns(joins: Indices, patterns: NDArray[np.uint8]) -> tuple[Indices, Indices, Indices]:
    """Number the rows of the table of partial likelihoods, so that no subtree pattern is computed twice.

    Rows 4e to 4e + 3 are the columns of edge e's transition matrix, which is all that a plain base at a
    tip needs. Ambiguous states follow, and then the rows of each join in turn.

    Returns:
        What each row is made from: (taxon, state) for an ambiguous state, else the two children's rows.
        Where the ambiguous states' rows start, where each join's do, and where they end.
        Each pattern's row at every node; the far end of the central edge is last.
    """
    taxa, count = patterns.shape
    edges = 2 * taxa - 3
    sources = np.empty((4 * edges + 16 * taxa + len(joins) * count, 2), np.int32)
    starts = np.empty(len(joins) + 2, np.int32)
    row_of = np.empty((edges + 1, count), np.int32)
    rank_of = np.empty((edges + 1, count), np.int32)  # the same, counted from zero at each node
    distinct = np.empty(edges + 1, np.int32)

    rows = starts[0] = 4 * edges
    state_rows = np.empty(16, np.int32)
    for taxon in range(taxa):
        for state in range(16):
            state_rows[state] = -1
        for base in range(4):
            state_rows[1 << base] = 4 * taxon + base
        for pattern in range(count):
            state = patterns[taxon, pattern]
            if state_rows[state] < 0:
                state_rows[state] = rows
                sources[rows, 0], sources[rows, 1] = taxon, state
                rows += 1
            row_of[taxon, pattern], rank_of[taxon, pattern] = state_rows[state], state
        distinct[taxon] = 16

    for join in range(len(joins)):
        left, right = joins[join, 0], joins[join, 1]
        node = joins[join, 2] if join < len(joins) - 1 else edges
        first = starts[join + 1] = rows
        pairs = np.int64(distinct[left]) * distinct[right]
        repeats = pairs <= _MOST_PAIRS  # two subtrees that varied hardly repeat together
        seen = np.zeros(pairs if repeats else count, np.int32)
        for pattern in range(count):
            pair = rank_of[left, pattern] * distinct[right] + rank_of[right, pattern] if repeats else pattern
            if seen[pair] == 0:
                seen[pair] = rows
                sources[rows, 0], sources[rows, 1] = row_of[left, pattern], row_of[right, pattern]
                rows += 1
            row_of[node, pattern], rank_of[node, pattern] = seen[pair], seen[pair] - first
        distinct[node] = rows - first
    starts[len(joins) + 1] = rows
    return sources, starts, row_of
