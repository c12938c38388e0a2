"""Felsenstein's pruning on a tree of any size, for one parameter draw: one site pattern in each lane.

Each node keeps its message: its partial likelihoods as seen from the far end of its edge. A tip's message
is a column of its transition matrix, so it keeps just the matrix. Every node remembers what its message
was computed from, and is computed again only when that differs. So the likelihood is a pure function of
its arguments, and a sampler has nothing to undo.

Each class of each pattern is rescaled by its own power of two at every node. With one scale for all, a rate
category that is hopeless in one half of a large tree would be lost, though it may win in the other.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined
from bfexplorer.compiled.lanes import (
    NATIVE,
    Lanes,
    exponent,
    if_less,
    lane,
    like,
    load_native,
    log,
    maximum,
    power_of_two,
    store,
)
from bfexplorer.compiled.references import subroutine
from bfexplorer.compiled.vectors import (
    Vector,
    entry_sum,
    load_scalars,
    load_vector,
    look_up,
    matrix_times,
    store_vector,
    times,
)
from bfexplorer.data.genes import Gene
from bfexplorer.likelihood.partials_model import LOG_WEIGHT
from bfexplorer.likelihood.spectra import (
    AMINO_ACID_COLUMNS,
    AMINO_ACIDS,
    BASE_COLUMNS,
    BASES,
    COLUMNS,
    STATES,
    Spectra,
    copy_of_gene,
    fill_transitions,
    new_spectra,
    set_model,
)
from bfexplorer.models.alphabets import MISSING
from bfexplorer.models.substitution import GeneModels, SubstitutionModel

# The columns of a plan, which has a row for each internal node, children first. Its last row is the edge
# where both halves of the tree meet.
NODE, LEFT, RIGHT, LEFT_EDGE, RIGHT_EDGE = range(5)

# After its nodes' messages, a gene's part of the table holds these, counted from the end of `starts`.
_MATRICES, _INVARIANT, _END = -3, -2, -1

_FLOOR = 1e-37  # smaller sums would be subnormal numbers, which are slow to multiply
_MAX_SINGLE_PRECISION_SITES = 100_000  # rounding errors grow with the count of the commonest pattern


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
    spectra: Spectra
    coordinates: NDArray[np.float64]  # by gene: what its spectrum was computed from
    sources: NDArray[np.float64]  # by gene and node: the versions of both children, and the edge length
    versions: NDArray[np.float64]  # by gene and node; then the model's, and a count of them all
    children: NDArray[np.int64]  # by node, as the plan has them; a tip's are both the model
    by_pattern: NDArray[np.float64]  # the log likelihoods of the last gene computed


def new_partials(genes: Sequence[Gene], model: GeneModels, *, matrices: int = 1) -> Partials:
    """Working memory for these genes. Each DNA gene is a mixture of `matrices` rate matrices."""
    dtype = np.float32 if max(gene.sites for gene in genes) <= _MAX_SINGLE_PRECISION_SITES else np.float64
    patterns = [gene.patterns()[:2] for gene in genes]
    partials = lay_out(patterns, [model.of(gene.alphabet) for gene in genes], dtype, matrices)
    return partials._replace(table=aligned_empty(partials.starts[-1, _END], partials.table))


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
        spectra=spectra,
        coordinates=np.full((len(models), matrices * (LOG_WEIGHT + 1)), np.nan),
        sources=np.full((len(models), nodes, 3), np.nan),
        versions=np.zeros((len(models), nodes + 2)),
        children=np.full((nodes, 2), nodes),
        by_pattern=np.zeros(max(map(len, counts))),
    )


@register_jitable
def aligned_empty(size: int, example: NDArray) -> NDArray:
    """An array that starts on a cache line, so that no load of lanes straddles two."""
    spare = np.empty(size + 64, example.dtype)
    skip = -np.int64(spare.ctypes.data) % 64 // spare.itemsize
    return spare[skip : skip + size]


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
        copy_of_gene(genes.spectra, own),
        genes.coordinates[own].copy(),
        genes.sources[own].copy(),
        genes.versions[own].copy(),
        genes.children.copy(),
        genes.by_pattern.copy(),
    )


class _Source(NamedTuple):
    """Where to read a node's message."""

    start: int
    first_tip: int  # in `tips`, or -1 for an internal node
    class_step: int


@inlined
def _source(partials: Partials, gene: int, node: int, letters: int, columns: int) -> _Source:
    first, start = partials.first_pattern[gene], partials.starts[gene, node]
    if node < partials.taxa:
        return _Source(start, node * partials.tips.shape[1] + first, letters * columns)
    return _Source(start, np.int64(-1), (letters + 1) * (partials.first_pattern[gene + 1] - first))  # type: ignore[arg-type]


@inlined
def _scale(table: NDArray, source: _Source, index: int, pattern: int, letters: int) -> Lanes:
    """The log2 of the scale of a message, in one class and for the block that begins at `pattern`."""
    if source.first_tip >= 0:
        return like(load_native(table, 0), 0.0)
    return load_native(
        table, source.start + index * source.class_step + pattern * (letters + 1) + letters * NATIVE
    )


@inlined
def _message(
    table: NDArray, tips: NDArray, source: _Source, index: int, pattern: int, letters: int, columns: int
) -> Vector:
    at = source.start + index * source.class_step
    if source.first_tip >= 0:
        return look_up(table, at, columns, letters, load_native(tips, source.first_tip + pattern))
    return load_vector(table, at + pattern * (letters + 1), NATIVE, letters)


@inlined
def _send(partials: Partials, gene: int, node: int, letters: int, columns: int) -> None:
    """Multiply the children's messages, and pass that through the node's own edge."""
    table, tips, spectra = partials.table, partials.tips, partials.spectra
    left = _source(partials, gene, partials.children[node, 0], letters, columns)
    right = _source(partials, gene, partials.children[node, 1], letters, columns)
    at, patterns = (
        partials.starts[gene, node],
        partials.first_pattern[gene + 1] - partials.first_pattern[gene],
    )
    for index in range(spectra.component_counts[gene] * spectra.category_counts[gene]):
        matrix = partials.starts[gene, _MATRICES] + index * letters * columns
        for pattern in range(0, patterns, NATIVE):
            below = times(
                _message(table, tips, left, index, pattern, letters, columns),
                _message(table, tips, right, index, pattern, letters, columns),
            )
            twos = exponent(entry_sum(below))
            scale = _scale(table, left, index, pattern, letters) + _scale(
                table, right, index, pattern, letters
            )
            store(table, at + letters * NATIVE, scale + twos)
            above = matrix_times(table, matrix, columns, times(below, power_of_two(0.0 - twos)))
            store_vector(table, at, NATIVE, above)
            at += (letters + 1) * NATIVE


@inlined
def _meet(partials: Partials, gene: int, centre: int, sender: int, letters: int, columns: int) -> float:
    """The log likelihood, from the three messages that reach one node."""
    table, tips, spectra = partials.table, partials.tips, partials.spectra
    left = _source(partials, gene, partials.children[centre, 0], letters, columns)
    right = _source(partials, gene, partials.children[centre, 1], letters, columns)
    far = _source(partials, gene, sender, letters, columns)
    classes, weights = (
        spectra.component_counts[gene] * spectra.category_counts[gene],
        spectra.root_weights[gene],
    )
    first, scales = partials.first_pattern[gene], partials.starts[gene, _MATRICES]  # free to use as scratch
    total = like(load_native(partials.counts, first), 0.0)
    for pattern in range(0, partials.first_pattern[gene + 1] - first, NATIVE):
        twos = like(load_native(table, 0), -1e30)
        for index in range(classes):
            scale = _scale(table, left, index, pattern, letters) + _scale(
                table, right, index, pattern, letters
            )
            scale += _scale(table, far, index, pattern, letters)
            store(table, scales + index * NATIVE, scale)
            twos = maximum(scale, twos)
        site = like(twos, _FLOOR)
        for index in range(classes):
            near = times(
                _message(table, tips, left, index, pattern, letters, columns),
                _message(table, tips, right, index, pattern, letters, columns),
            )
            weighted = times(
                _message(table, tips, far, index, pattern, letters, columns),
                load_scalars(weights, index * letters, letters),
            )
            share = power_of_two(maximum(load_native(table, scales + index * NATIVE) - twos, -120.0))
            site += entry_sum(times(near, weighted)) * share
        if spectra.has_invariant[gene]:
            invariant = load_native(table, partials.starts[gene, _INVARIANT] + pattern)
            site = if_less(0.0, invariant, invariant + site * power_of_two(maximum(twos, -100.0)), site)
            twos = if_less(0.0, invariant, 0.0, twos)
        log_site = like(total, twos) * math.log(2) + log(site)
        store(partials.by_pattern, pattern, log_site)
        total += log_site * load_native(partials.counts, first + pattern)
    result = 0.0
    for index in range(NATIVE):
        result += lane(total, index)
    return result


@subroutine
def _compute(partials: Partials, gene: int, node: int, length: float) -> None:
    is_tip = node < partials.taxa
    fill_transitions(
        partials.spectra, gene, length, partials.table, partials.starts[gene, node if is_tip else _MATRICES]
    )
    if is_tip:
        return
    if partials.spectra.letters[gene] == BASES:
        _send(partials, gene, node, BASES, BASE_COLUMNS)
    else:
        _send(partials, gene, node, AMINO_ACIDS, AMINO_ACID_COLUMNS)


@inlined
def _refresh(
    partials: Partials, gene: int, sources: NDArray, versions: NDArray, node: int, length: float
) -> None:
    at = np.uint64(node)  # unsigned indices spare the check for negative ones
    left, right = versions[np.uint64(partials.children[at, 0])], versions[np.uint64(partials.children[at, 1])]
    if left != sources[at, 0] or right != sources[at, 1] or length != sources[at, 2]:
        _compute(partials, gene, node, length)
        sources[at, 0], sources[at, 1], sources[at, 2] = left, right, length
        versions[-1] += 1
        versions[at] = versions[-1]


@subroutine
def _change_model(partials: Partials, gene: int, coordinates: NDArray) -> None:
    spectra, first = partials.spectra, partials.first_pattern[gene]
    set_model(spectra, gene, coordinates)
    partials.versions[gene, -2] += 1
    for pattern in range(partials.first_pattern[gene + 1] - first if spectra.has_invariant[gene] else 0):
        total, shared = 0.0, np.int64(partials.shared_letters[first + pattern])
        for letter in range(spectra.letters[gene] if shared else 0):
            total += spectra.invariant_weights[gene, letter] * (shared >> letter & 1)
        partials.table[partials.starts[gene, _INVARIANT] + pattern] = total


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
        return _meet(partials, gene, centre, sender, BASES, BASE_COLUMNS)
    return _meet(partials, gene, centre, sender, AMINO_ACIDS, AMINO_ACID_COLUMNS)
