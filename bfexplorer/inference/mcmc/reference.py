"""A distribution near the posterior, whose density is known and which can be drawn from exactly.

It guides the moves, and it is where the path to a marginal likelihood starts (Fan et al. 2011). Topologies
follow a conditional clade distribution (Larget 2013) that leaves a little room for every other tree. Each
set of edge proportions is that of independent gamma variables, one for each edge in its context. Log tree
lengths are Student's t, and so is each block of parameters about its regression on log tree length.
"""

import math
from typing import NamedTuple

from numpy.random import Generator
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import inlined, kernel
from bfexplorer.compiled.references import subroutine
from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.inference.mcmc.tree import (
    CHILD,
    CLADE,
    CONTEXT,
    FORK,
    Integers,
    Tree,
    connect,
    count_bits,
    scramble,
)

DEGREES = 8.0  # of freedom, for every Student's t

# What is kept of each gamma distribution: CONSTANT is its density's, and the last two are of log length.
ALPHA, RATE, CONSTANT, LOG_MEAN, LOG_SD = range(5)


class Reference(NamedTuple):
    """Rows of `gammas` start with one for unknown edges. The clades' follow, and then the contexts'."""

    keys: Integers  # a hash table of clades, contexts and forks
    entries: Integers  # for each key, its row of `gammas` or its number among the forks
    gammas: Floats  # by edge set and row
    novelty: Floats  # by a clade's row: the probability that it forks as under the uniform prior
    first_fork: Integers  # by a clade's row, and one past the last
    fork_children: Integers
    fork_probabilities: Floats  # apart from novelty
    fork_log_densities: Floats  # novelty included
    log_rooted: Floats  # the log number of rooted topologies, by number of taxa
    length_centres: Floats  # by rate, for log tree length
    length_spreads: Floats
    centres: Floats  # by block
    slopes: Floats
    factors: Floats  # the lower Cholesky factors of the scale matrices
    inverse_factors: Floats
    dimensions: Floats
    constant: float  # the log of the normalising constants of every t


@inlined
def _slot(keys: Integers, key: int) -> int:
    slot = scramble(key) & (len(keys) - 1)
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@kernel
def fill_table(keys: Integers, entries: Integers, new_keys: Integers, new_entries: Integers) -> None:
    """Insert into a table of zeros whose size is a power of two. Any other key then has the entry 0."""
    for index in range(len(new_keys)):
        slot = _slot(keys, new_keys[index])
        keys[slot], entries[slot] = new_keys[index], new_entries[index]


@subroutine
def _find(reference: Reference, key: int) -> int:
    return reference.entries[_slot(reference.keys, key)]


@subroutine
def locate(reference: Reference, labels: Integers, rows: Integers) -> float:
    """Find each edge's row of `gammas`, and return the topology's log probability."""
    total, log_rooted = 0.0, reference.log_rooted
    for edge in range(len(rows)):
        clade, child = labels[edge, CLADE], labels[edge, CHILD]
        rows[edge] = _find(reference, labels[edge, CONTEXT]) or _find(reference, clade)
        if not child:
            continue
        fork = _find(reference, labels[edge, FORK])
        if fork:
            total += reference.fork_log_densities[fork]
        else:
            total += math.log(reference.novelty[_find(reference, clade)]) - log_rooted[count_bits(clade)]
            total += log_rooted[count_bits(child)] + log_rooted[count_bits(clade ^ child)]
    return total


@subroutine
def log_density_of_edges(gammas: Floats, rows: Integers, lengths: Floats, log_lengths: Floats) -> float:
    total = alpha = scaled = 0.0
    for edge in range(len(rows)):
        gamma = gammas[rows[edge]]
        total += gamma[CONSTANT] + gamma[ALPHA] * log_lengths[edge]
        alpha += gamma[ALPHA]
        scaled += gamma[RATE] * lengths[edge]
    return total + math.lgamma(alpha) - alpha * math.log(scaled)


@subroutine
def log_density_of_length(reference: Reference, rate: int, log_length: float) -> float:
    distance = (log_length - reference.length_centres[rate]) / reference.length_spreads[rate]
    return -0.5 * (DEGREES + 1) * math.log(1 + distance * distance / DEGREES)


@subroutine
def log_density_of_block(reference: Reference, block: int, values: Floats, excess: float) -> float:
    """`excess` is how far the log tree length of the block's gene lies above its centre."""
    if reference.dimensions[block] == 0:
        return 0.0
    centre, slope, inverse = (
        reference.centres[block],
        reference.slopes[block],
        reference.inverse_factors[block],
    )
    squared = 0.0
    for i in range(len(values)):
        white = 0.0
        for j in range(i + 1):
            white += inverse[i, j] * (values[j] - centre[j] - slope[j] * excess)
        squared += white * white
    return -0.5 * (DEGREES + reference.dimensions[block]) * math.log(1 + squared / DEGREES)


@subroutine
def normal(rng: Generator) -> float:
    return rng.standard_normal()


@subroutine
def uniform(rng: Generator) -> float:
    return rng.random()


@subroutine
def gamma_variate(rng: Generator, alpha: float) -> float:
    return rng.standard_gamma(alpha)


@subroutine
def t_scale(rng: Generator) -> float:
    """What turns normal draws into Student's t."""
    return math.sqrt(0.5 * DEGREES / gamma_variate(rng, 0.5 * DEGREES))


@subroutine
def add_noise(factor: Floats, scale: float, values: Floats, rng: Generator) -> None:
    for j in range(len(values)):
        if factor[j, j]:
            step = scale * normal(rng)
            for i in range(j, len(values)):
                values[i] += factor[i, j] * step


@subroutine
def draw_block(reference: Reference, block: int, values: Floats, excess: float, rng: Generator) -> None:
    for index in range(len(values)):
        values[index] = reference.centres[block, index] + reference.slopes[block, index] * excess
    add_noise(reference.factors[block], t_scale(rng), values, rng)


@subroutine
def _uniform_child(log_rooted: NDArray, clade: int, rng: Generator) -> int:
    """One child of a clade, when every rooted topology of the clade is equally likely."""
    size, wanted, chance, subsets = count_bits(clade), 0, uniform(rng), 0.5
    while chance >= 0 and wanted < size - 1:
        wanted += 1
        subsets *= (size - wanted + 1) / wanted
        chance -= subsets * math.exp(log_rooted[wanted] + log_rooted[size - wanted] - log_rooted[size])
    child = 0
    while wanted:
        lowest = clade & -clade
        if uniform(rng) * count_bits(clade) < wanted:
            child, wanted = child | lowest, wanted - 1
        clade ^= lowest
    return child


@subroutine
def draw_topology(reference: Reference, tree: Tree, clades: Integers, rng: Generator) -> None:
    """Rebuild `tree`. Each edge takes the number of the node below it, less one. `clades` is scratch."""
    taxa, newest = tree.taxa, tree.taxa
    clades[0] = ((1 << (taxa - 2)) - 1) * 2 + 1
    connect(tree, 0, 3 * taxa, taxa - 1)
    for node in range(taxa, 2 * taxa - 2):
        clade = clades[node - taxa]
        row = _find(reference, clade)
        chance, fork = uniform(rng) - reference.novelty[row], reference.first_fork[row]
        if chance < 0:
            child = _uniform_child(reference.log_rooted, clade, rng)
        else:
            while chance >= reference.fork_probabilities[fork] and fork + 1 < reference.first_fork[row + 1]:
                chance, fork = chance - reference.fork_probabilities[fork], fork + 1
            child = reference.fork_children[fork]
        if uniform(rng) < 0.5:
            child ^= clade
        for slot in range(1, 3):
            if count_bits(child) > 1:
                below = newest = newest + 1
                clades[below - taxa] = child
            else:
                below = count_bits(child - 1) + 1
            connect(tree, 3 * node + slot, 3 * below, below - 1)
            child ^= clade
