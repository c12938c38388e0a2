"""A chain's state, its density, and the Metropolis-Hastings decision that every move ends with.

At power beta the density is reference ** (1 - beta) times (prior times likelihood) ** beta.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bfexplorer.compiled.references import subroutine
from bfexplorer.inference.mcmc.parsimony import Parsimony, new_parsimony
from bfexplorer.inference.mcmc.reference import (
    Edges,
    Reference,
    empty_edges,
    log_density_of_block,
    log_density_of_edges,
    log_density_of_length,
    log_probability_of_topology,
    look_up_edges,
    uniform,
)
from bfexplorer.inference.mcmc.target import Floats, Prior, Target, log_prior_of_block, log_prior_of_edges
from bfexplorer.inference.mcmc.tree import Integers, Tree, build_tree, label_edges, plan_pruning
from bfexplorer.likelihood.partials import Partials, log_likelihood, new_partials
from bfexplorer.likelihood.partials_model import LOG_RATE, PARAMETERS
from bfexplorer.trees.splits import Topology

LIKELIHOOD, PRIOR, REFERENCE = range(3)  # the rows of a chain's scores
WANTED, PLANNED, BACKWARDS = range(3)  # the entries of its focus


class State(NamedTuple):
    """See `target` for the parts. Lengths are relative: only their products with the rates matter."""

    tree: Tree
    log_lengths: Floats  # by edge set and edge
    log_rates: Floats
    values: Floats  # by block and coordinate

    def copy(self) -> "State":
        tree = Tree(self.tree.taxa, *(part.copy() for part in self.tree[1:]))
        return State(tree, self.log_lengths.copy(), self.log_rates.copy(), self.values.copy())


def new_state(target: Target, topology: Topology, rng: Generator) -> State:
    """Equal edges that sum to 1, and JC's parameters. Polytomies are resolved at random."""
    return State(
        build_tree(topology, target.taxa, rng),
        np.full((target.edge_sets, target.edges), -math.log(target.edges)),
        np.zeros(target.rates),
        np.zeros((len(target.genes) + 1, PARAMETERS)),
    )


class Workspace(NamedTuple):
    """What one thread needs to move any chain of one target."""

    partials: Partials
    parsimony: Parsimony
    beta: Floats  # one number
    lengths: Floats  # the exponentials of the state's log lengths
    edges: Edges
    scores: Floats  # log likelihood by gene; log prior and log reference by edge set
    proposed: Floats  # the same, for the state on trial
    saved: State  # what a rejected move goes back to
    saved_lengths: Floats
    saved_edges: Edges
    focus: (
        Integers  # the half-edge where moves are being made, the one that `plan` leads to, and the way round
    )
    plan: Integers
    order: Integers  # scratch, as are the rest
    region: Integers
    places: Integers
    place_weights: Floats
    coordinates: Floats


def new_workspace(target: Target, example: State) -> Workspace:
    genes, edges = len(target.genes), target.edges
    return Workspace(
        partials=new_partials(target.genes, target.model),
        parsimony=new_parsimony(target.genes),
        beta=np.ones(1),
        lengths=np.zeros((target.edge_sets, edges)),
        edges=empty_edges(edges),
        scores=np.zeros((3, genes)),
        proposed=np.zeros((3, genes)),
        saved=example.copy(),
        saved_lengths=np.zeros((target.edge_sets, edges)),
        saved_edges=empty_edges(edges),
        focus=np.zeros(3, np.int64),
        plan=np.zeros((target.taxa - 1, 5), np.int64),
        order=np.zeros(edges + 2, np.int64),
        region=np.zeros((3, edges), np.int64),
        places=np.zeros(edges, np.int64),
        place_weights=np.zeros(edges),
        coordinates=np.zeros(LOG_RATE + 1),
    )


class Chain(NamedTuple):
    state: State
    prior: Prior
    reference: Reference
    work: Workspace


@subroutine
def copy_into(destination: NDArray, source: NDArray) -> None:
    for index in range(source.size):
        destination.flat[index] = source.flat[index]


@subroutine
def set_length(chain: Chain, edge_set: int, edge: int, log_length: float) -> None:
    chain.state.log_lengths[edge_set, edge] = log_length
    chain.work.lengths[edge_set, edge] = math.exp(log_length)


@subroutine
def save_lengths(chain: Chain, edge_set: int) -> None:
    copy_into(chain.work.saved.log_lengths[edge_set], chain.state.log_lengths[edge_set])
    copy_into(chain.work.saved_lengths[edge_set], chain.work.lengths[edge_set])


@subroutine
def restore_lengths(chain: Chain, edge_set: int) -> None:
    copy_into(chain.state.log_lengths[edge_set], chain.work.saved.log_lengths[edge_set])
    copy_into(chain.work.lengths[edge_set], chain.work.saved_lengths[edge_set])


@subroutine
def log_total_length(chain: Chain, edge_set: int) -> float:
    total, lengths = 0.0, chain.work.lengths[edge_set]
    for edge in range(len(lengths)):
        total += lengths[edge]
    return math.log(total)


@subroutine
def rate_of(chain: Chain, block: int) -> int:
    """The rate of a gene's block. The linked block has the first."""
    return block if block < len(chain.state.log_rates) else 0


@subroutine
def note_topology(chain: Chain) -> None:
    work = chain.work
    label_edges(chain.state.tree, work.order, work.edges.labels)
    look_up_edges(chain.reference, chain.state.tree, work.order, work.edges)
    work.focus[PLANNED] = -1


@subroutine
def _score_edge_set(chain: Chain, edge_set: int) -> None:
    """The log prior and reference of a set of edges, with its genes' rates and parameters."""
    state, work, reference = chain.state, chain.work, chain.reference
    genes, rates, shared = len(state.values) - 1, len(state.log_rates), len(state.log_lengths) == 1
    first, stop = (0, genes) if shared else (edge_set, edge_set + 1)
    log_lengths, log_total = state.log_lengths[edge_set], log_total_length(chain, edge_set)
    log_prior = log_prior_of_edges(chain.prior, log_lengths, log_total, state.log_rates[first:stop])
    log_reference, tempered = 0.0, work.beta[0] < 1
    if tempered:
        log_reference = log_density_of_edges(
            reference.gammas[edge_set], work.edges.rows, work.lengths[edge_set], log_lengths
        )
    for index in range(first, stop + (edge_set == 0)):
        block = index if index < stop else genes  # the first set answers for the linked block
        log_prior += log_prior_of_block(chain.prior, block, state.values[block])
        if tempered:
            rate = rate_of(chain, block)
            log_length = log_total + state.log_rates[rate]
            excess = log_length - reference.length_centres[rate]
            log_reference += log_density_of_block(reference, block, state.values[block], excess)
            if block < rates:
                log_reference += log_density_of_length(reference, rate, log_length)
    if edge_set == 0:
        log_prior += chain.prior.constant
        if tempered:
            log_reference += reference.constant + log_probability_of_topology(work.edges)
    work.proposed[PRIOR, edge_set], work.proposed[REFERENCE, edge_set] = log_prior, log_reference


@subroutine
def accept(chain: Chain, first: int, stop: int, log_hastings: float, rng: Generator) -> bool:
    """Judge a state that differs from the last accepted one only for the genes from `first` to `stop`.

    An infinite `log_hastings` accepts it whatever came before. The caller undoes a rejected move.
    """
    if log_hastings == -math.inf:
        return False
    state, work = chain.state, chain.work
    scores, proposed, beta, shared = work.scores, work.proposed, work.beta[0], len(state.log_lengths) == 1
    if work.focus[PLANNED] != work.focus[WANTED]:
        half = work.focus[WANTED]  # the kernel keeps what it sends towards the side that the tour visits next
        plan_pruning(
            state.tree, state.tree.across[half] if work.focus[BACKWARDS] else half, work.order, work.plan
        )
        work.focus[PLANNED] = work.focus[WANTED]
    change = 0.0
    for gene in range(first, stop):
        for index in range(PARAMETERS):
            work.coordinates[index] = state.values[gene, index] + state.values[-1, index]
        work.coordinates[LOG_RATE] = state.log_rates[rate_of(chain, gene)]
        lengths = work.lengths[0 if shared else gene]
        proposed[LIKELIHOOD, gene] = log_likelihood(work.partials, gene, work.plan, lengths, work.coordinates)
        change += beta * (proposed[LIKELIHOOD, gene] - scores[LIKELIHOOD, gene])
    edge_sets = range(1) if shared else range(first, stop)
    for edge_set in edge_sets:
        _score_edge_set(chain, edge_set)
        change += beta * (proposed[PRIOR, edge_set] - scores[PRIOR, edge_set])
        change += (1 - beta) * (proposed[REFERENCE, edge_set] - scores[REFERENCE, edge_set])
    if not (log_hastings == math.inf or math.log(uniform(rng)) < change + log_hastings):
        return False
    for gene in range(first, stop):
        scores[LIKELIHOOD, gene] = proposed[LIKELIHOOD, gene]
    for edge_set in edge_sets:
        scores[PRIOR, edge_set], scores[REFERENCE, edge_set] = (
            proposed[PRIOR, edge_set],
            proposed[REFERENCE, edge_set],
        )
    return True


@subroutine
def step_size(rng: Generator, limits: tuple[float, float]) -> float:
    """A size spread evenly on the log scale. Mixing sizes spares tuning, and suits every power."""
    return limits[0] * math.exp(uniform(rng) * math.log(limits[1] / limits[0]))
