"""One gene's likelihood times prior, in coordinates that make it nearly normal.

Cube roots do that: a gamma variable's is close to normal however small its shape (Wilson & Hilferty
1931). So proportions p are written u ** 3 / sum(u ** 3), for u that sum to one and whose last is implied.
On a long tree, a small edge or rate is seen against a background of other changes; its posterior is then
more like a truncated normal, and square roots serve better, if there are sites enough to outweigh the
prior. Tree length is sinh(u) ** 3, which turns into a logarithm where saturation leaves a long tail.

The coordinates are, in order: the edge proportions, the tree length, the gamma shape, the invariant
proportion, the exchangeabilities and the frequencies. Genes integrated together all have the same
coordinates: one that a gene's model lacks keeps its prior, which integrates to one.

Genes with rate multipliers each have a tree length, and the prior ties those together through their mean.
So they share one more coordinate, just before the length: an auxiliary typical length, whose reciprocal
is gamma distributed around the mean's. It integrates to one, and given it the default prior is a product
over genes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined, kernel
from bfexplorer.compiled.lanes import WIDTH, Lanes, expm1, if_less, like, load, log, maximum, minimum, store
from bfexplorer.compiled.tables import interpolate, interpolate_one
from bfexplorer.likelihood.draw_by_draw import log_likelihoods_in_turn
from bfexplorer.likelihood.pruning import (
    EDGES,
    EXCHANGEABILITIES,
    FREQUENCIES,
    INVARIANT,
    SCALE,
    SHAPE,
    VARIABLE,
    log_likelihoods,
)
from bfexplorer.likelihood.subtrees import Indices
from bfexplorer.likelihood.workspace import Partials

LOG_LENGTH_RANGE = (-32.0, 16.0)
IMPOSSIBLE = -1e30  # the log density outside the prior's support; finite, so that differences stay numbers
_SMALLEST = 1e-5  # the prior puts less than 1e-6 below this coordinate
LONGEST = 6.0  # as a coordinate; the length is 8 million


class Rescaled(NamedTuple):
    """The genes as the rescaling kernel takes them. Each is known by where its patterns start."""

    pattern_starts: NDArray[np.intp]
    genes: Partials


class Density(NamedTuple):
    """All that defines the posterior of some genes on one topology, as a kernel can take it.

    Attributes:
        patterns, counts: Every gene's site patterns, end to end; gene g's start at `pattern_starts[g]`.
        site_shares: Each gene's share of the sites.
        couplings: For each gene, how far to believe the data's correlations between kinds of parameter.
        rescaled: None for DNA on a small tree, which has a faster kernel and then compiles no other.
        concentrations: For each row of a parameter array, its Dirichlet or gamma shape; zero if it is fixed.
        length_prior: The log of the prior's factor in tree length, over LOG_LENGTH_RANGE.
        log_constant: Each gene's part of the log of the prior's normalising constant.
        power: 3 or 2, for proportions.
        tie: The shape of the typical length's gamma distribution.
        shared: How many leading coordinates the genes share.
        shared_part: The part of those coordinates' log prior that each gene carries.
        simplices: For each coordinate, the first of the proportions that it is among, or -1.
        kinds: For each coordinate: 0 before the tree length, 1 for rates and lengths, then 2 and 3 for
            exchangeabilities and frequencies.
    """

    joins: Indices
    edge_rows: Indices
    patterns: NDArray[np.uint8]
    counts: NDArray[np.float64]
    pattern_starts: NDArray[np.intp]
    site_shares: NDArray[np.float64]
    couplings: NDArray[np.float64]
    rate_table: NDArray[np.float64]
    rescaled: Rescaled | None
    concentrations: NDArray[np.float64]
    shape_rate: float
    length_prior: NDArray[np.float64]
    log_constant: float
    power: int
    tie: float
    shared: int
    shared_part: float
    kinds: Indices
    simplices: Indices


def untied(density: Density) -> Density:
    """The same posterior with the typical length integrated out. Its coordinate remains, but has no say."""
    if not density.tie:
        return density
    log_lengths = np.linspace(*LOG_LENGTH_RANGE, len(density.length_prior))[:, None]
    return density._replace(tie=0.0, length_prior=density.length_prior - density.tie * log_lengths)


def long_tailed(density: Density) -> NDArray[np.bool_]:
    """The coordinates of lengths and rate variation, which saturation lets run far. Proportions cannot."""
    return (density.kinds == 1) | (np.arange(len(density.kinds)) == density.shared - 1)


@inlined
def _decode_proportions(
    points: NDArray, at: int, parameters: NDArray, row: int, count: int, draw: int, density: Density
) -> tuple[Lanes, Lanes]:
    """Decode `count - 1` coordinates. Returns their log Dirichlet density and the least of the u."""
    draws, concentrations, power = points.shape[1], density.concentrations, density.power
    left, least = like(points, 1.0), like(points, 1.0)
    total, log_density, mass = like(points, 0.0), like(points, 0.0), 0.0
    for k in range(count):
        root = load(points, (at + k) * draws + draw) if k < count - 1 else left
        left, least = left - root, minimum(root, least)
        root = minimum(maximum(root, _SMALLEST), 1.0)
        raised = root * root * root if power == 3 else root * root
        store(parameters, (row + k) * draws + draw, raised)
        total += raised
        log_density += (power * concentrations[row + k] - 1) * log(root)
        mass += concentrations[row + k]
    for k in range(row, row + count):
        store(parameters, k * draws + draw, load(parameters, k * draws + draw) / total)
    return log_density - mass * log(total), least


@inlined
def _decode_length(root: Lanes, concentration: float) -> tuple[Lanes, Lanes]:
    """The length, and the log of length ** (concentration - 1) times the Jacobian."""
    grown = expm1(minimum(maximum(root, _SMALLEST), LONGEST))
    sinh = 0.5 * (grown + grown / (grown + 1.0))
    return sinh * sinh * sinh, (3 * concentration - 1) * log(sinh) + log(3.0 * (grown + 1.0 - sinh))


@kernel
def decode(density: Density, gene: int, others: float, points: NDArray) -> tuple[NDArray, NDArray]:
    """The parameter array and the log prior density of each column of `points`.

    What the typical length leaves of the prior still depends on the genes' mean length. Here the other
    genes' part of that mean is held at `others`; `length_correction` restores the exact prior.
    """
    concentrations, draws = density.concentrations, points.shape[1]
    edges = len(concentrations) - EDGES
    parameters = np.empty((len(concentrations), draws), points.dtype)
    log_priors = np.empty(draws, np.float64)
    looked_up = np.empty(WIDTH, np.float64)
    for draw in range(0, draws, WIDTH):
        for row in range(EDGES):
            fixed = 0.0 if row == INVARIANT else 0.25 if FREQUENCIES <= row < SCALE else 1.0
            store(parameters, row * draws + draw, fixed)
        part, least = _decode_proportions(points, 0, parameters, EDGES, edges, draw, density)
        log_prior = like(log_priors, density.log_constant) + part * density.shared_part

        at = density.shared or edges - 1
        root = load(points, at * draws + draw)
        length, part = _decode_length(root, concentrations[SCALE])
        store(parameters, SCALE * draws + draw, length)
        log_prior, least = log_prior + part, minimum(root, least)
        if density.shared:
            root = load(points, (at - 1) * draws + draw)
            typical, part = _decode_length(root, -density.tie)
            pull = density.tie * density.site_shares[gene] * (like(log_priors, length) / typical)
            log_prior, least = log_prior + part * density.shared_part - pull, minimum(root, least)
        log_mean = log(like(log_priors, length) * density.site_shares[gene] + others)
        interpolate(density.length_prior, LOG_LENGTH_RANGE, log_mean, looked_up)
        log_prior += load(looked_up, 0)

        at += 1
        if concentrations[SHAPE]:
            root = load(points, at * draws + draw)
            root, least = maximum(root, _SMALLEST), minimum(root, least)
            store(parameters, SHAPE * draws + draw, root * root * root)
            log_prior += 2.0 * log(root) - density.shape_rate * (root * root * root)
            at += 1
        for row, end in ((INVARIANT, VARIABLE + 1), (EXCHANGEABILITIES, FREQUENCIES), (FREQUENCIES, SCALE)):
            if concentrations[row]:
                count = end - row if concentrations[end - 1] else 2
                part, lowest = _decode_proportions(points, at, parameters, row, count, draw, density)
                log_prior, least, at = log_prior + part, minimum(lowest, least), at + count - 1
                if count < end - row:  # HKY: AC stands for every transversion, and AG for both transitions
                    for pair in range(2, 6):
                        same = load(parameters, (row + (pair == 4)) * draws + draw)
                        store(parameters, (row + pair) * draws + draw, same)
        store(log_priors, draw, if_less(_SMALLEST, least, log_prior, IMPOSSIBLE))
    return parameters, log_priors


@inlined
def _log_likelihoods(
    density: Density, rescaled: Rescaled | None, gene: int, parameters: NDArray, by_pattern: NDArray
) -> NDArray[np.float64]:
    start, end = density.pattern_starts[gene], density.pattern_starts[gene + 1]
    if rescaled is not None:  # Numba settles this while compiling, but only for an argument
        gene = 0
        while rescaled.pattern_starts[gene] < start:
            gene += 1
        return log_likelihoods_in_turn(
            parameters, density.edge_rows, density.joins, rescaled.genes, gene, by_pattern
        )
    taxa = len(density.joins) + 2
    patterns = density.patterns[start * taxa : end * taxa].reshape(taxa, end - start)
    counts = density.counts[start:end]
    return log_likelihoods(
        parameters, density.edge_rows, density.joins, patterns, counts, density.rate_table, by_pattern
    )


@kernel
def log_posterior(
    density: Density, gene: int, others: float, points: NDArray, by_pattern: NDArray
) -> tuple[NDArray, NDArray]:
    """The log of likelihood times prior at each column of `points`, and the parameter array."""
    parameters, totals = decode(density, gene, others, points)
    likelihoods = _log_likelihoods(density, density.rescaled, gene, parameters, by_pattern)
    for draw in range(len(totals)):
        total = totals[draw] + likelihoods[draw]
        totals[draw] = total if total > IMPOSSIBLE else IMPOSSIBLE
    return totals, parameters


@inlined
def _length_prior_at(table: NDArray, length: float) -> float:
    return interpolate_one(table, LOG_LENGTH_RANGE, math.log(max(length, 1e-300)), 0)


@kernel
def length_correction(density: Density, others: NDArray, lengths: NDArray) -> NDArray[np.float64]:
    """What to add to the genes' summed log posteriors, for tree lengths given as genes by draws."""
    corrections = np.empty(lengths.shape[1], np.float64)
    for draw in range(len(corrections)):
        mean, counted = 0.0, 0.0
        for gene in range(len(lengths)):
            part = density.site_shares[gene] * lengths[gene, draw]
            mean += part
            counted += _length_prior_at(density.length_prior, part + others[gene])
        corrections[draw] = _length_prior_at(density.length_prior, mean) - counted
    return corrections
