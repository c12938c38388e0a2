"""The topology that fits all the genes best when each keeps its own edge lengths, as under HETERO.

Likelihoods add up, so unlike the tree of quartets this one can be turned by a few extreme genes.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bfexplorer.studies.genes.witness import Witness, support_table
from bfexplorer.threads import run_each
from bfexplorer.trees.quartets import Branch, climb
from bfexplorer.trees.splits import Topology

_MEASURABLE = 0.02  # a gene's posterior gives the ratio of two supports only above this
_STRONGEST_GENE = 100.0  # in log units for each 1000 sites: a branch that leads by more is not examined


def interchange_gains(
    witnesses: Sequence[Witness],
    topology: Topology,
    branches: Sequence[Branch],
    threads: int = 1,
    margins: ArrayLike = 0.0,
) -> NDArray[np.float64]:
    """Branches by rivals: the log likelihood that the genes together gain. A loss may be understated.

    A gene's gain is read from its posterior where that can measure it. Otherwise it takes a fit on each
    tree, which is made only if it could bring the sum under minus the branch's margin.
    """
    support = support_table(witnesses, branches)
    logs = np.log(np.maximum(support, _MEASURABLE))
    gains, rare = np.nan_to_num(logs[..., 1:] - logs[..., :1]), support < _MEASURABLE
    reach = _STRONGEST_GENE * np.array([max(each.gene.sites / 1000, 1) for each in witnesses])

    for place, rival in np.ndindex(gains.shape[1:]):
        own, *rivals = branches[place].resolutions
        other = tuple(sorted({*topology, rivals[rival]} - {own}))
        column, against = gains[:, place, rival], rare[:, place, 0]

        def exact(gene: int, other: Topology = other) -> float:
            return witnesses[gene].log_likelihood(other) - witnesses[gene].log_likelihood(topology)

        floor = -np.broadcast_to(margins, len(branches))[place]
        if column.sum() + reach[against].sum() > floor:
            column[against] = run_each(exact, np.flatnonzero(against).tolist(), threads)
        for gene in np.flatnonzero(rare[:, place, rival + 1] & ~against).tolist():
            if column.sum() > floor:
                column[gene] = exact(gene)
    return gains.sum(axis=0)


def combined_tree(witnesses: Sequence[Witness], start: Topology, threads: int = 1) -> Topology:
    """The best tree that interchanges reach from a binary tree of all the taxa."""
    return climb(start, len(start) + 3, lambda tree, free: interchange_gains(witnesses, tree, free, threads))
