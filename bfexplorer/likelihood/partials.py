"""Felsenstein's pruning on a large tree, for one parameter draw: one site pattern in each lane.

Every node remembers what its partial likelihoods were computed from, and is computed again only when
that differs. So the likelihood is a pure function of its arguments, and a sampler has nothing to undo.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined
from bfexplorer.compiled.lanes import (
    WIDTH,
    Lanes,
    _exponent,
    _power_of_two,
    if_less,
    lane,
    like,
    load,
    log,
    maximum,
    store,
)
from bfexplorer.compiled.references import subroutine
from bfexplorer.data.genes import Gene
from bfexplorer.likelihood.eigensystem import Vector
from bfexplorer.likelihood.partials_model import (
    LOG_RATE,
    Spectra,
    empty_spectra,
    fill_transitions,
    set_model,
)
from bfexplorer.models.alphabets import MISSING
from bfexplorer.models.substitution import SubstitutionModel

# The columns of a plan, which has a row for each internal node, children first. Its last row is the edge
# where both halves of the tree meet.
NODE, LEFT, RIGHT, LEFT_EDGE, RIGHT_EDGE = range(5)

# A block holds WIDTH patterns: the power of two that brings their partials back near 1, the log2 of all
# such rescaling below, and then the four bases of each category. A tip's categories are all the first.
_BOOST, _SCALE, _BASES, _CATEGORY = 0, WIDTH, 2 * WIDTH, 4 * WIDTH
_FLOOR = 1e-30  # smaller partials would soon be subnormal numbers, which are slow to multiply
_MAX_SINGLE_PRECISION_SITES = 100_000  # rounding errors grow with the count of the commonest pattern


class Partials(NamedTuple):
    """The site patterns of some genes, and the working memory of one thread."""

    taxa: int
    first_block: NDArray[np.int64]  # by gene, and one past the last
    counts: NDArray[np.float64]  # by pattern
    shared_bases: NDArray[np.uint8]  # by pattern: the bases that every taxon allows
    starts: NDArray[np.int64]  # by gene and node: where its blocks lie in the table
    table: NDArray
    spectra: Spectra
    coordinates: NDArray[np.float64]  # by gene: what its spectrum was computed from
    sources: NDArray[np.float64]  # by gene and node: the version and edge length of both children
    versions: NDArray[np.float64]  # by gene and node; the last column counts them
    invariant: NDArray  # by pattern: its likelihood as an invariant site
    matrices: NDArray  # scratch


def new_partials(genes: Sequence[Gene], model: SubstitutionModel) -> Partials:
    taxa = len(genes[0].states)
    dtype = np.float32 if max(gene.sites for gene in genes) <= _MAX_SINGLE_PRECISION_SITES else np.float64
    patterns, counts = [], []
    for gene in genes:
        columns, repeats, _ = gene.patterns()
        padding = -len(repeats) % WIDTH
        patterns.append(np.pad(columns, ((0, 0), (0, padding)), constant_values=MISSING))
        counts.append(np.pad(repeats, (0, padding)))
    blocks = np.array([len(each) // WIDTH for each in counts])
    block_sizes = _BASES + _CATEGORY * np.repeat([1, model.categories], [taxa, taxa - 2])
    sizes = np.outer(blocks, block_sizes)
    starts = sizes.cumsum().reshape(sizes.shape) - sizes
    table = _aligned_zeros(sizes.sum(), dtype)
    for start, columns in zip(starts, patterns, strict=True):
        tips = table[start[0] : start[taxa]].reshape(taxa, -1, block_sizes[0] // WIDTH, WIDTH)
        tips[:, :, _BOOST] = 1
        for base in range(4):
            tips[:, :, _BASES // WIDTH + base] = columns.reshape(taxa, -1, WIDTH) >> base & 1
    return Partials(
        taxa=taxa,
        first_block=np.append(0, blocks.cumsum()).astype(np.int64),
        counts=np.concatenate(counts).astype(float),
        shared_bases=np.bitwise_and.reduce(np.hstack(patterns)),
        starts=starts.astype(np.int64),
        table=table,
        spectra=empty_spectra(model, len(genes)),
        coordinates=np.full((len(genes), LOG_RATE + 1), np.nan),
        sources=np.zeros((len(genes), 2 * taxa - 2, 4)),
        versions=np.tile(np.arange(2.0 * taxa - 1), (len(genes), 1)),
        invariant=np.zeros(blocks.sum() * WIDTH, dtype),
        matrices=np.zeros((2, 16 * model.categories), dtype),
    )


def _aligned_zeros(size: int, dtype: type) -> NDArray:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    spare: NDArray = np.zeros(size + 64, dtype)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + size]


@inlined
def _layout(partials: Partials, gene: int, node: int) -> tuple[int, int, int]:
    """Where a node's blocks start, and the steps from block to block and from category to category."""
    if node < partials.taxa:
        return partials.starts[gene, node], _BASES + _CATEGORY, 0
    return partials.starts[gene, node], _BASES + _CATEGORY * partials.spectra.categories, _CATEGORY


@inlined
def _bases(table: NDArray, at: int) -> Vector:
    return load(table, at), load(table, at + WIDTH), load(table, at + 2 * WIDTH), load(table, at + 3 * WIDTH)


@inlined
def _through_edge(matrices: NDArray, row: int, below: Vector) -> Lanes:
    at = np.uint64(row)  # unsigned indices spare the check for negative ones
    total = below[0] * matrices[at] + below[1] * matrices[at + np.uint64(1)]
    return total + below[2] * matrices[at + np.uint64(2)] + below[3] * matrices[at + np.uint64(3)]


@subroutine
def _prune(partials: Partials, gene: int, step: NDArray, left_length: float, right_length: float) -> None:
    table, categories = partials.table, partials.spectra.categories
    for side in range(2):
        length = right_length if side else left_length
        fill_transitions(partials.spectra, gene, length, partials.matrices[side])
    left_matrices, right_matrices = partials.matrices[0], partials.matrices[1]
    node, node_block, _ = _layout(partials, gene, step[NODE])
    left, left_block, left_category = _layout(partials, gene, step[LEFT])
    right, right_block, right_category = _layout(partials, gene, step[RIGHT])
    for _ in range(partials.first_block[gene + 1] - partials.first_block[gene]):
        boost = load(table, left + _BOOST) * load(table, right + _BOOST)
        total = like(table, 0.0)
        for category in range(categories):
            below_left = _bases(table, left + _BASES + category * left_category)
            below_right = _bases(table, right + _BASES + category * right_category)
            for base in range(4):
                row = 16 * category + 4 * base
                from_left = _through_edge(left_matrices, row, below_left) * boost
                value = from_left * _through_edge(right_matrices, row, below_right) + _FLOOR
                store(table, node + _BASES + category * _CATEGORY + base * WIDTH, value)
                total += value
        twos = maximum(_exponent(total), -60.0)
        store(table, node + _BOOST, _power_of_two(0.0 - twos))
        store(table, node + _SCALE, load(table, left + _SCALE) + load(table, right + _SCALE) + twos)
        node, left, right = node + node_block, left + left_block, right + right_block


@subroutine
def _join(partials: Partials, gene: int, step: NDArray, length: float) -> float:
    """The log likelihood, from the partials at both ends of one edge."""
    table, spectra, matrices = partials.table, partials.spectra, partials.matrices[0]
    fill_transitions(spectra, gene, length, matrices)
    for entry in range(len(matrices)):
        matrices[entry] *= spectra.base_weights[gene, entry >> 2 & 3]
    left, left_block, left_category = _layout(partials, gene, step[LEFT])
    right, right_block, right_category = _layout(partials, gene, step[RIGHT])
    total = like(partials.counts, 0.0)
    for block in range(partials.first_block[gene], partials.first_block[gene + 1]):
        boost = load(table, left + _BOOST) * load(table, right + _BOOST)
        site = like(table, _FLOOR)
        for category in range(spectra.categories):
            near = _bases(table, left + _BASES + category * left_category)
            far = _bases(table, right + _BASES + category * right_category)
            first = near[0] * boost * _through_edge(matrices, 16 * category, far)
            second = near[1] * boost * _through_edge(matrices, 16 * category + 4, far)
            first += near[2] * boost * _through_edge(matrices, 16 * category + 8, far)
            second += near[3] * boost * _through_edge(matrices, 16 * category + 12, far)
            site += first + second
        twos = load(table, left + _SCALE) + load(table, right + _SCALE)
        if spectra.has_invariant:
            invariant = load(partials.invariant, block * WIDTH)
            site = if_less(0.0, invariant, invariant + site * _power_of_two(maximum(twos, -100.0)), site)
            twos = if_less(0.0, invariant, 0.0, twos)
        total += (like(total, twos) * math.log(2) + log(site)) * load(partials.counts, block * WIDTH)
        left, right = left + left_block, right + right_block
    result = 0.0
    for index in range(WIDTH):
        result += lane(total, index)
    return result


@subroutine
def log_likelihood(
    partials: Partials, gene: int, plan: NDArray, lengths: NDArray[np.float64], coordinates: NDArray
) -> float:
    """One gene's log likelihood on the tree that `plan` describes, with `lengths` by edge."""
    new_model = False
    for index in range(len(coordinates)):
        new_model |= partials.coordinates[gene, index] != coordinates[index]
        partials.coordinates[gene, index] = coordinates[index]
    if new_model:
        set_model(partials.spectra, gene, coordinates)
        if partials.spectra.has_invariant:
            weights = partials.spectra.invariant_weights[gene]
            for pattern in range(WIDTH * partials.first_block[gene], WIDTH * partials.first_block[gene + 1]):
                partials.invariant[pattern] = weights[partials.shared_bases[pattern]]

    sources, versions = partials.sources[gene], partials.versions[gene]
    for row in range(len(plan) - 1):
        step = plan[row]
        node, left, right = step[NODE], versions[step[LEFT]], versions[step[RIGHT]]
        wanted = (left, right, lengths[step[LEFT_EDGE]], lengths[step[RIGHT_EDGE]])
        if new_model or wanted != (sources[node, 0], sources[node, 1], sources[node, 2], sources[node, 3]):
            _prune(partials, gene, step, wanted[2], wanted[3])
            sources[node, 0], sources[node, 1], sources[node, 2], sources[node, 3] = wanted
            versions[-1] += 1
            versions[node] = versions[-1]
    return _join(partials, gene, plan[-1], lengths[plan[-1, LEFT_EDGE]])
