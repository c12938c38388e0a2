"""A distribution near the posterior, whose density is known and which can be drawn from exactly.

It guides the moves, and it is where the path to a marginal likelihood starts (Fan et al. 2011). Topologies
follow a conditional clade distribution (Larget 2013) that leaves room for every other tree that fits its
constraint. Each set of edge proportions is that of independent gamma variables, one for each edge in its
context. Log tree lengths are Student's t, and so is each block of parameters about its regression on them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bfexplorer.compiled.compiler import inlined, kernel
from bfexplorer.compiled.references import subroutine
from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.inference.mcmc.tree import (
    CLADE,
    CONTEXT,
    FORK,
    Integers,
    Tree,
    attachment_key,
    connect,
    count_bits,
    is_tip,
    scramble,
    turn,
)

DEGREES = 8.0  # of freedom, for every Student's t

# What is kept of each gamma distribution: CONSTANT is its density's, and the last two are of log length.
ALPHA, RATE, CONSTANT, LOG_MEAN, LOG_SD = range(5)


class Ridges(NamedTuple):
    """How all else changes with a tree length, for each of the few that vary widely. Only moves use them.

    A ridge passes through every mode that the draws had. The last axis of its tables is of points spread
    evenly between its ends.
    """

    rates: Integers  # whose tree length it is
    tries: Integers  # of a move along it, in each turn
    ends: Floats  # in log length
    edges: Floats  # by a clade's row: the mean of its log proportion, in the edge set of that rate
    means: Floats  # of each rate's log tree length, and then of each block's coordinates
    log_scales: Floats  # of the same


class Reference(NamedTuple):
    """Rows of `gammas` start with one for unknown edges. The clades' follow, and then the contexts'."""

    keys: Integers  # a hash table of clades, contexts, forks and attachments
    entries: Integers  # for each key, its row of `gammas`, or its number among the forks or the attachments
    gammas: Floats  # by edge set and row
    novelty: Floats  # by a clade's row: the probability that it forks as under the uniform prior
    first_fork: Integers  # by a clade's row, and one past the last
    fork_children: Integers
    fork_probabilities: Floats  # apart from novelty
    uniform_forks: Floats  # a fork's probability under the uniform prior, by the units in each child
    constraint: Integers  # the clades that every tree has, in decreasing order
    attachments: (
        Floats  # the probability that a subtree joins an edge, given that the rest of the tree has it
    )
    regrafts: Floats  # by a clade's row: how often a sweep tries to move it, and to move all else
    length_centres: Floats  # by rate, for log tree length
    length_spreads: Floats
    centres: Floats  # by block
    slopes: Floats
    factors: Floats  # the lower Cholesky factors of the scale matrices
    inverse_factors: Floats
    dimensions: Floats
    ridges: Ridges
    constant: float  # the log of the normalising constants of every t


class Edges(NamedTuple):
    """What the reference says of each edge of one tree.

    A unit is a taxon or a clade of the constraint: what new forks never split. So no move crosses an edge
    that has one unit below it.
    """

    labels: Integers  # see `tree.label_edges`
    contexts: Integers  # the label that the rest were looked up for
    rows: Integers  # of `gammas`
    units: Integers
    forks: Floats  # the probability of the fork below, given the clade


def empty_edges(count: int) -> Edges:
    contexts, rows, units = np.zeros((3, count), np.int64)
    return Edges(np.zeros((count, 4), np.int64), contexts, rows, units, np.zeros(count))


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
def look_up_edges(reference: Reference, tree: Tree, order: Integers, edges: Edges) -> None:
    """Follow the labels wherever they have changed. `order` is as `label_edges` left it."""
    labels, units = edges.labels, edges.units
    for index in range(len(labels) - 1, -1, -1):
        half = order[index]
        edge = tree.edge_of[half]
        if edges.contexts[edge] == labels[edge, CONTEXT]:
            continue
        edges.contexts[edge], row = labels[edge, CONTEXT], _find(reference, labels[edge, CLADE])
        edges.rows[edge] = _find(reference, labels[edge, CONTEXT]) or row
        if is_tip(tree, half):
            units[edge], edges.forks[edge] = 1, 1.0
            continue
        left, right = units[tree.edge_of[turn(half)]], units[tree.edge_of[turn(turn(half))]]
        novel = reference.novelty[row] * reference.uniform_forks[left, right]
        units[edge], edges.forks[edge] = left + right, novel + known_fork_probability(reference, labels[edge])
        for clade in reference.constraint:
            if clade == labels[edge, CLADE]:
                units[edge] = 1


@subroutine
def known_fork_probability(reference: Reference, label: Integers) -> float:
    return reference.fork_probabilities[_find(reference, label[FORK])]


@subroutine
def attachment_probability(reference: Reference, subtree: int, place: int) -> float:
    """Both are given by their edges' clades. It is 0 if they were seldom seen together."""
    return reference.attachments[_find(reference, attachment_key(subtree, place))]


@subroutine
def row_of(reference: Reference, clade: int) -> int:
    return _find(reference, clade)


@subroutine
def regrafts_of(reference: Reference, clade: int, rest: bool) -> float:
    return reference.regrafts[_find(reference, clade), 1 if rest else 0]


@subroutine
def log_probability_of_topology(edges: Edges) -> float:
    total, product = 0.0, 1.0
    for edge in range(len(edges.forks)):
        product *= edges.forks[edge]
        if product < 1e-150:  # logs are slow, so take one only to keep clear of underflow
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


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
def _uniform_child(reference: Reference, clade: int, rng: Generator) -> int:
    """One child of a clade, when all its rooted topologies that fit the constraint are equally likely."""
    units = loose = clade  # each unit's first taxon stands for it
    for required in reference.constraint:
        if required & loose == required != clade:
            units, loose = units ^ (required & (required - 1)), loose ^ required
    size, wanted, chance, subsets = count_bits(units), 0, uniform(rng), 0.5
    while chance >= 0 and wanted < size - 1:
        wanted += 1
        subsets *= (size - wanted + 1) / wanted
        chance -= subsets * reference.uniform_forks[wanted, size - wanted]
    child = 0
    while wanted:
        lowest = units & -units
        if uniform(rng) * count_bits(units) < wanted:
            child, wanted = child | lowest, wanted - 1
        units ^= lowest
    for required in reference.constraint:
        if required & clade == required != clade and required & child:
            child |= required
    return child


@subroutine
def draw_known_fork(reference: Reference, clade: int, rng: Generator) -> int:
    """The number of one of a clade's sampled forks, or 0 with the probability of a new one."""
    row = _find(reference, clade)
    chance = uniform(rng)
    for fork in range(reference.first_fork[row], reference.first_fork[row + 1]):
        chance -= reference.fork_probabilities[fork]
        if chance < 0:
            return fork
    return 0


@subroutine
def draw_topology(reference: Reference, tree: Tree, clades: Integers, rng: Generator) -> None:
    """Rebuild a tree of up to 64 taxa. Each edge takes the number of the node below it, less one."""
    taxa, newest = tree.taxa, tree.taxa
    clades[0] = ((1 << (taxa - 2)) - 1) * 2 + 1
    connect(tree, 0, 3 * taxa, taxa - 1)
    for node in range(taxa, 2 * taxa - 2):
        clade = clades[node - taxa]
        fork = draw_known_fork(reference, clade, rng)
        child = reference.fork_children[fork] if fork else _uniform_child(reference, clade, rng)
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
