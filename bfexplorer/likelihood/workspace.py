"""The site patterns and the working memory that `partials` prunes in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined
from bfexplorer.compiled.lanes import NATIVE
from bfexplorer.compiled.vectors import aligned_empty
from bfexplorer.likelihood.partials_model import LOG_WEIGHT
from bfexplorer.likelihood.spectra import COLUMNS, STATES, Spectra, copy_of_gene, new_spectra
from bfexplorer.models.alphabets import MISSING
from bfexplorer.models.substitution import SubstitutionModel

# After its nodes' messages, a gene's part of the table holds these, counted from the end of `starts`.
MATRICES, INVARIANT_SITES, _END = -3, -2, -1


class Partials(NamedTuple):
    """The site patterns of some genes, and the working memory of one thread.

    An internal node's message is by class and then by block of NATIVE patterns: a row for each letter,
    and a last one for the log2 of what those must be multiplied by.
    """

    taxa: int
    first_pattern: NDArray[np.int64]  # by gene, and one past the last; each a multiple of NATIVE
    counts: NDArray[np.float64]  # by pattern
    shared_letters: NDArray[np.uint32]  # by pattern: the letters that every taxon allows
    tips: NDArray[np.uint8]  # by taxon and pattern: its column of a transition matrix
    starts: NDArray[np.int64]  # by gene and node: where its message lies in the table
    table: NDArray
    spare: int  # where a second half of the table begins, for each node's previous message; or 0
    spectra: Spectra
    coordinates: NDArray[np.float64]  # by gene: what its spectrum was computed from
    sources: NDArray[np.float64]  # by gene and node: the versions of both children, and the edge length
    previous: NDArray[np.float64]  # the same of the previous message, and its own version
    versions: NDArray[np.float64]  # by gene and node; then the model's, and a count of them all
    children: NDArray[np.int64]  # by node, as the plan has them; a tip's are both the model
    by_pattern: NDArray[np.float64]  # the log likelihoods of the last gene computed


def lay_out(
    patterns: Sequence[tuple[NDArray[np.uint8], NDArray]],
    models: Sequence[SubstitutionModel],
    dtype: type,
    matrices: int = 1,
) -> Partials:
    """All but the table, from each gene's distinct columns and their counts."""
    taxa, nodes = len(patterns[0][0]), 2 * len(patterns[0][0]) - 2
    fixed = [model.fixed_parameters(*each) for model, each in zip(models, patterns, strict=True)]
    spectra = new_spectra(models, fixed, matrices, dtype)
    tips, counts, shared, sizes = [], [], [], []
    for gene, (model, (states, repeats)) in enumerate(zip(models, patterns, strict=True)):
        alphabet, padding = model.alphabet, -len(repeats) % NATIVE
        padded = np.pad(states, ((0, 0), (0, padding)), constant_values=MISSING)
        column_of = np.zeros(256, np.uint8)
        column_of[STATES[alphabet]] = range(len(STATES[alphabet]))
        tips.append(column_of[padded])
        counts.append(np.pad(repeats, (0, padding)))
        shared.append(alphabet.shared_letters(padded))
        letters, classes = spectra.letters[gene], spectra.component_counts[gene] * model.categories
        matrix, message = classes * letters * COLUMNS[alphabet], classes * (letters + 1) * padded.shape[1]
        sizes.append([matrix] * taxa + [message] * (taxa - 2) + [matrix, padded.shape[1], 0])
    return Partials(
        taxa=taxa,
        first_pattern=np.cumsum([0, *map(len, counts)]),
        counts=np.concatenate(counts).astype(float),
        shared_letters=np.concatenate(shared),
        tips=np.ascontiguousarray(np.hstack(tips)),
        starts=np.cumsum(sizes).reshape(len(sizes), -1) - sizes,
        table=np.empty(0, dtype),
        spare=0,
        spectra=spectra,
        coordinates=np.full((len(models), matrices * (LOG_WEIGHT + 1)), np.nan),
        sources=np.full((len(models), nodes, 3), np.nan),
        previous=np.full((len(models), nodes, 4), np.nan),
        versions=np.zeros((len(models), nodes + 2)),
        children=np.full((nodes, 2), nodes),
        by_pattern=np.zeros(max(map(len, counts))),
    )


@inlined
def workspace_for(genes: Partials, gene: int) -> Partials:
    """Fresh working memory, in which one of the genes that `lay_out` described is gene 0."""
    own = slice(gene, gene + 1)
    starts = genes.starts[own].copy()
    for index in range(starts.shape[1]):
        starts[0, index] -= genes.starts[gene, 0]
    return Partials(
        genes.taxa,
        genes.first_pattern[gene : gene + 2],
        genes.counts,
        genes.shared_letters,
        genes.tips,
        starts,
        aligned_empty(starts[0, _END], genes.table),
        0,
        copy_of_gene(genes.spectra, own),
        genes.coordinates[own].copy(),
        genes.sources[own].copy(),
        genes.previous[own],
        genes.versions[own].copy(),
        genes.children.copy(),
        genes.by_pattern.copy(),
    )
