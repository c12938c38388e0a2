"""Felsenstein's pruning on a tree of any size, for one parameter draw: one site pattern in each lane.

Every node remembers what its message was computed from, and is computed again only when that differs. So
the likelihood is a pure function of its arguments, and a sampler has nothing to undo. It keeps its
previous message too, which is the one wanted after a rejected move.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined
from bfexplorer.compiled.references import subroutine
from bfexplorer.compiled.vectors import aligned_empty
from bfexplorer.data.genes import Gene
from bfexplorer.likelihood.messages import meet, send
from bfexplorer.likelihood.spectra import (
    AMINO_ACID_COLUMNS,
    AMINO_ACIDS,
    BASE_COLUMNS,
    BASES,
    fill_transitions,
    set_model,
)
from bfexplorer.likelihood.workspace import INVARIANT_SITES, MATRICES, Partials, lay_out
from bfexplorer.models.substitution import GeneModels

# The columns of a plan, which has a row for each internal node, children first. Its last row is the edge
# where both halves of the tree meet.
NODE, LEFT, RIGHT, LEFT_EDGE, RIGHT_EDGE = range(5)

_MAX_SINGLE_PRECISION_SITES = 100_000  # rounding errors grow with the count of the commonest pattern
_MAX_SPARE_BYTES = 250 * 10**6  # larger genes do without previous messages


def new_partials(genes: Sequence[Gene], model: GeneModels, *, matrices: int = 1) -> Partials:
    """Working memory for these genes. Each DNA gene is a mixture of `matrices` rate matrices."""
    dtype = np.float32 if max(gene.sites for gene in genes) <= _MAX_SINGLE_PRECISION_SITES else np.float64
    patterns = [gene.patterns()[:2] for gene in genes]
    partials = lay_out(patterns, [model.of(gene.alphabet) for gene in genes], dtype, matrices)
    size = int(partials.starts[-1, -1])
    spare = size if size * partials.table.itemsize <= _MAX_SPARE_BYTES else 0
    return partials._replace(table=aligned_empty(size + spare, partials.table), spare=spare)


@subroutine
def _compute(partials: Partials, gene: int, node: int, length: float) -> None:
    is_tip = node < partials.taxa
    fill_transitions(
        partials.spectra, gene, length, partials.table, partials.starts[gene, node if is_tip else MATRICES]
    )
    if is_tip:
        return
    if partials.spectra.letters[gene] == BASES:
        send(partials, gene, node, BASES, BASE_COLUMNS)
    else:
        send(partials, gene, node, AMINO_ACIDS, AMINO_ACID_COLUMNS)


@subroutine
def _renew(partials: Partials, gene: int, node: int, left: float, right: float, length: float) -> None:
    """Turn to the node's other message, and compute it unless it already comes from these."""
    sources, previous = partials.sources[gene, node], partials.previous[gene, node]
    versions, start = partials.versions[gene], partials.starts[gene, node]
    if partials.spare:
        for index in range(3):
            sources[index], previous[index] = previous[index], sources[index]
        versions[node], previous[3] = previous[3], versions[node]
        partials.starts[gene, node] += partials.spare if start < partials.spare else -partials.spare
    if left != sources[0] or right != sources[1] or length != sources[2]:
        _compute(partials, gene, node, length)
        sources[0], sources[1], sources[2] = left, right, length
        versions[-1] += 1
        versions[node] = versions[-1]


@inlined
def _refresh(
    partials: Partials, gene: int, sources: NDArray, versions: NDArray, node: int, length: float
) -> None:
    at = np.uint64(node)  # unsigned indices spare the check for negative ones
    left, right = versions[np.uint64(partials.children[at, 0])], versions[np.uint64(partials.children[at, 1])]
    if left != sources[at, 0] or right != sources[at, 1] or length != sources[at, 2]:
        _renew(partials, gene, node, left, right, length)


@subroutine
def _change_model(partials: Partials, gene: int, coordinates: NDArray) -> None:
    spectra, first = partials.spectra, partials.first_pattern[gene]
    set_model(spectra, gene, coordinates)
    partials.versions[gene, -2] += 1
    for pattern in range(partials.first_pattern[gene + 1] - first if spectra.has_invariant[gene] else 0):
        total, shared = 0.0, np.int64(partials.shared_letters[first + pattern])
        for letter in range(spectra.letters[gene] if shared else 0):
            total += spectra.invariant_weights[gene, letter] * (shared >> letter & 1)
        partials.table[partials.starts[gene, INVARIANT_SITES] + pattern] = total


@subroutine
def log_likelihood(
    partials: Partials, gene: int, plan: NDArray, lengths: NDArray[np.float64], coordinates: NDArray
) -> float:
    """One gene's log likelihood on the tree that `plan` describes, with `lengths` by edge.

    In the plan's last row LEFT sends its message across, unless RIGHT is a tip. So the cheapest next call
    is one whose last row is another edge of RIGHT.
    """
    new_model = False
    for index in range(len(coordinates)):
        new_model |= partials.coordinates[gene, index] != coordinates[index]
        partials.coordinates[gene, index] = coordinates[index]
    if new_model:
        _change_model(partials, gene, coordinates)

    sources, versions = partials.sources[gene], partials.versions[gene]
    for row in range(len(plan) - 1):
        node, left, right = np.uint64(plan[row, NODE]), plan[row, LEFT], plan[row, RIGHT]
        partials.children[node, 0], partials.children[node, 1] = left, right
        _refresh(partials, gene, sources, versions, left, lengths[np.uint64(plan[row, LEFT_EDGE])])
        _refresh(partials, gene, sources, versions, right, lengths[np.uint64(plan[row, RIGHT_EDGE])])
    sender, centre = plan[-1, LEFT], plan[-1, RIGHT]
    if centre < partials.taxa:
        sender, centre = centre, sender
    _refresh(partials, gene, sources, versions, sender, lengths[plan[-1, LEFT_EDGE]])
    if partials.spectra.letters[gene] == BASES:
        return meet(partials, gene, centre, sender, BASES, BASE_COLUMNS)
    return meet(partials, gene, centre, sender, AMINO_ACIDS, AMINO_ACID_COLUMNS)
