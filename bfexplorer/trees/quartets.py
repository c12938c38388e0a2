"""A branch as the four sets of taxa around it, and the quartets of a gene's trees that bear on it."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.progress import checkpoint
from bfexplorer.trees.distribution import Distribution
from bfexplorer.trees.splits import Topology, children, membership, root_clade

_CHUNK_ENTRIES = 200_000  # nodes times branches in memory at once
_MAX_ROUNDS = 200


class Branch(NamedTuple):
    """The sets A, B, C and D. The tree has AB|CD, its rivals are AC|BD and AD|BC, and D holds taxon 0."""

    a: int
    b: int
    c: int
    d: int

    @property
    def resolutions(self) -> tuple[int, int, int]:
        """The clade that each makes."""
        return self.a | self.b, self.a | self.c, self.b | self.c

    def decided_by(self, present: int) -> bool:
        return all(each & present for each in self)


def branches_of(topology: Topology, taxon_count: int) -> list[Branch]:
    """Those of a binary tree, in the order of its clades."""
    below, everyone = children(topology, root_clade(taxon_count)), (1 << taxon_count) - 1
    parents = {child: clade for clade, pair in below.items() for child in pair}
    return [
        Branch(below[clade][0], below[clade][1], parents[clade] ^ clade, everyone ^ parents[clade])
        for clade in topology
    ]


def quartet_support(posterior: Distribution, branches: Sequence[Branch]) -> NDArray[np.float64]:
    """Branches by resolutions: the posterior mean share of the quartets, one taxon from each set, with each.

    A quartet AB|CD meets at exactly one node that has its A on one side, its B on another, and C and D on the
    third. So a sum over nodes counts them all, as in ASTRAL (Mirarab et al. 2014). The row of a branch that
    the gene cannot decide is NaN.
    """
    support = np.full((len(branches), 3), np.nan)
    present, table = posterior.present, posterior.fork_table
    decided = [place for place, branch in enumerate(branches) if branch.decided_by(present)]
    if not decided:
        return support
    clades, step = membership(table.clades, posterior.taxon_count), _CHUNK_ENTRIES // len(table.children) + 1
    for start in range(0, len(decided), step):
        chunk = decided[start : start + step]
        masks = [branches[place][which] & present for which in range(4) for place in chunk]
        sets = membership(masks, posterior.taxon_count)
        sizes = sets.sum(axis=1).reshape(4, -1, 1)
        inside = (sets @ clades.T).reshape(4, len(chunk), -1)
        left, right = inside[..., table.children[:, 0]], inside[..., table.children[:, 1]]
        sides = left, right, sizes - left - right
        for resolution, (a, b, c, d) in enumerate([(0, 1, 2, 3), (0, 2, 1, 3), (0, 3, 1, 2)]):
            counts = sum(
                z[c] * z[d] * (x[a] * y[b] + y[a] * x[b])
                for x, y, z in (sides, sides[1:] + sides[:1], sides[2:] + sides[:2])
            )
            support[chunk, resolution] = counts @ table.probabilities
    return support / support.sum(axis=1, keepdims=True)


def climb(
    start: Topology,
    taxon_count: int,
    gains: Callable[[Topology, list[Branch]], NDArray],
    fixed: Collection[int] = (),
) -> Topology:
    """Make nearest-neighbour interchanges until none gains. `gains` gives branches by their two rivals."""
    topology, visited = start, set[Topology]()
    while topology not in visited and len(visited) < _MAX_ROUNDS:
        checkpoint()
        visited.add(topology)
        free = [branch for branch in branches_of(topology, taxon_count) if branch.a | branch.b not in fixed]
        found = gains(topology, free)
        clades, used = set(topology), set[int]()
        for place in np.argsort(-found.max(axis=1, initial=0), kind="stable"):
            own, *rivals = free[place].resolutions
            # Two interchanges at one node would undo each other's sets.
            nodes = {own, own | free[place].c}
            if found[place].max() > 1e-6 and not nodes & used:
                clades ^= {own, rivals[int(found[place].argmax())]}
                used |= nodes
        topology = tuple(sorted(clades))
    return topology
