"""Every unrooted topology of a few taxa, numbered, with its nearest-neighbour interchanges."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bfexplorer.errors import InputError
from bfexplorer.trees.splits import Topology, edge_clades

MIN_TAXA = 4  # fewer have only one topology
MAX_LISTED_TAXA = 8  # 10395 topologies; one more taxon gives 135135
MAX_SAMPLED_TAXA = 64  # for marginal likelihoods, whose reference keeps a clade in one machine word
MAX_GENE_TAXA = 256  # for a sample of one gene's trees


@dataclass(frozen=True, eq=False)
class TreeSpace:
    """Row t of `clades` lists the internal edges of `topologies[t]`; `neighbours` are one NNI away."""

    taxon_count: int
    topologies: tuple[Topology, ...]
    clades: NDArray[np.intp]
    neighbours: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.topologies)


@cache
def tree_space(taxon_count: int) -> TreeSpace:
    topologies: list[Topology] = [()]
    for taxon in range(3, taxon_count):
        topologies = [_attach(tree, taxon, edge) for tree in topologies for edge in edge_clades(tree, taxon)]
    topologies.sort()

    # Collapsing an internal edge leaves a tree with three resolutions, each a neighbour of the others.
    resolutions = defaultdict(list)
    for index, topology in enumerate(topologies):
        for edge in range(len(topology)):
            resolutions[topology[:edge] + topology[edge + 1 :]].append(index)
    neighbours: list[list[int]] = [[] for _ in topologies]
    for first, second, third in resolutions.values():
        neighbours[first] += second, third
        neighbours[second] += first, third
        neighbours[third] += first, second
    return TreeSpace(taxon_count, tuple(topologies), np.array(topologies), np.array(neighbours))


def _attach(topology: Topology, taxon: int, edge: int) -> Topology:
    """The topology with the next taxon joined to the middle of an edge."""
    bit, old_root = 1 << taxon, (1 << taxon) - 2
    clades = {clade | bit if clade & edge == edge else clade for clade in topology} | {edge, edge | bit}
    return tuple(sorted(clade for clade in clades if clade.bit_count() > 1 and clade != old_root | bit))


def check_taxon_count(taxa: int, limit: int = MAX_SAMPLED_TAXA) -> None:
    if taxa < MIN_TAXA:
        raise InputError(f"Choose at least {MIN_TAXA} taxa, not {taxa}: there is only one topology.")
    if taxa > limit:
        raise InputError(
            f"These genes have {taxa} taxa, and the limit is {limit}. Choose a subset of the taxa "
            "(--taxa on the command line)."
        )
