"""The sampler's one kernel: sweeps over the tree and the parameters, each at a given power.

A sweep runs forwards or backwards at random. That makes it reversible, which `bridge` relies on.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bfexplorer.compiled.compiler import kernel
from bfexplorer.compiled.references import by_reference, subroutine
from bfexplorer.inference.mcmc.chain import (
    BACKWARDS,
    LIKELIHOOD,
    PRIOR,
    REFERENCE,
    WANTED,
    Chain,
    accept,
    copy_into,
    log_total_length,
    note_topology,
    rate_of,
    set_length,
)
from bfexplorer.inference.mcmc.length_moves import LENGTH_CHANCES, move_length
from bfexplorer.inference.mcmc.parameter_moves import BLOCK_CHANCES, move_block
from bfexplorer.inference.mcmc.reference import (
    ALPHA,
    RATE,
    draw_block,
    draw_topology,
    gamma_variate,
    normal,
    t_scale,
    uniform,
)
from bfexplorer.inference.mcmc.target import Floats, Target
from bfexplorer.inference.mcmc.tree import Integers, is_tip, turn
from bfexplorer.inference.mcmc.tree_moves import (
    REGRAFT_CHANCES,
    TOPOLOGY_CHANCES,
    move_topology,
    regraft_turns,
)
from bfexplorer.likelihood.partials_model import PARAMETERS


class Moves(NamedTuple):
    """The chance of each move whenever its kind has a turn, in the order of the moves' numbers."""

    lengths: Floats = LENGTH_CHANCES
    topologies: Floats = TOPOLOGY_CHANCES
    regrafts: Floats = REGRAFT_CHANCES
    blocks: Floats = BLOCK_CHANCES
    block_turns: int = 8  # in a sweep, for each block


class Draws(NamedTuple):
    """States in a row. Edges are in no particular order: `labels` says which is which."""

    labels: Integers  # by draw and edge; see `tree.label_edges`
    log_proportions: NDArray[np.float32]  # by draw, edge set and edge
    log_tree_lengths: Floats  # by draw and rate
    values: Floats  # by draw, block and coordinate
    log_likelihoods: Floats
    log_priors: Floats

    @property
    def size(self) -> int:
        return len(self.log_priors)

    @property
    def log_densities(self) -> Floats:
        return self.log_likelihoods + self.log_priors

    def select(self, which: slice | NDArray) -> "Draws":
        return Draws(*(part[which] for part in self))  # type: ignore[arg-type]


def empty_draws(target: Target, count: int) -> Draws:
    return Draws(
        labels=np.zeros((count, target.edges, 4), np.int64),
        log_proportions=np.zeros((count, target.edge_sets, target.edges), np.float32),
        log_tree_lengths=np.zeros((count, target.rates)),
        values=np.zeros((count, len(target.genes) + 1, PARAMETERS)),
        log_likelihoods=np.zeros(count),
        log_priors=np.zeros(count),
    )


def join_draws(stretches: list[Draws]) -> Draws:
    return Draws(*(np.concatenate(parts) for parts in zip(*stretches, strict=True)))


class Sweeps(NamedTuple):
    """What `advance` is to do, and where it writes."""

    chain: Chain
    moves: Moves
    redraws: int  # this many of the states, from the start, are fresh draws of the reference and not moved to
    betas: Floats  # one for each sweep
    log_ratios: Floats  # log (posterior / reference) at the start, and after each sweep
    draws: Draws  # filled at even intervals; may be empty


@subroutine
def _choose(chances: Floats, rng: Generator) -> int:
    """A move's number, or -1 for none."""
    chance = uniform(rng)
    for move in range(len(chances)):
        chance -= chances[move]
        if chance < 0:
            return move
    return -1


@subroutine
def _tour(chain: Chain, moves: Moves, forwards: bool, rng: Generator) -> None:
    """Walk round the tree from a random half-edge, trying moves. A step costs one node's partials."""
    tree, chain.work.focus[BACKWARDS] = chain.state.tree, not forwards
    half = int(uniform(rng) * 2 * len(chain.work.edges.rows))
    half = 3 * half if half < tree.taxa else half + 2 * tree.taxa
    for _ in range(2 * len(chain.work.edges.rows)):
        chain.work.focus[WANTED] = half
        for phase in range(3):
            if phase == (0 if forwards else 2):
                for edge_set in range(len(chain.state.log_lengths)):
                    move = _choose(moves.lengths, rng)
                    if move >= 0:
                        move_length(chain, move, edge_set, half, rng)
            elif not is_tip(tree, half):
                for _turn in range(1 if phase == 1 else regraft_turns(chain, half, rng)):
                    move = _choose(moves.topologies if phase == 1 else moves.regrafts, rng)
                    if move >= 0:
                        move_topology(chain, move, half, rng)
        if forwards:
            half = tree.across[half]
            half = half if is_tip(tree, half) else turn(half)
        else:
            half = tree.across[half if is_tip(tree, half) else turn(turn(half))]


@subroutine
def _sweep(chain: Chain, moves: Moves, rng: Generator) -> None:
    forwards, genes = uniform(rng) < 0.5, len(chain.state.values) - 1
    blocks = genes + 1 if genes > 1 else 1
    for phase in range(2):
        if (phase == 0) == forwards:
            _tour(chain, moves, forwards, rng)
        else:
            for index in range(blocks * moves.block_turns):
                block, move = index // moves.block_turns, _choose(moves.blocks, rng)
                if move >= 0:
                    move_block(chain, move, block if forwards else blocks - 1 - block, rng)


@subroutine
def _draw_from_reference(chain: Chain, rng: Generator) -> None:
    state, reference = chain.state, chain.reference
    draw_topology(reference, state.tree, chain.work.order, rng)
    note_topology(chain)
    for edge_set in range(len(state.log_lengths)):
        for edge in range(len(chain.work.edges.rows)):
            gamma = reference.gammas[edge_set, chain.work.edges.rows[edge]]
            set_length(chain, edge_set, edge, math.log(gamma_variate(rng, gamma[ALPHA]) / gamma[RATE]))
    _normalise(chain)
    for rate in range(len(state.log_rates)):
        excess = reference.length_spreads[rate] * t_scale(rng) * normal(rng)
        state.log_rates[rate] = reference.length_centres[rate] + excess
    for block in range(len(state.values)):
        rate = rate_of(chain, block)
        draw_block(
            reference, block, state.values[block], state.log_rates[rate] - reference.length_centres[rate], rng
        )


@subroutine
def _normalise(chain: Chain) -> None:
    """Make each set of edges sum to 1, so that the rates are tree lengths. No gene's tree changes."""
    state, edge_sets = chain.state, len(chain.state.log_lengths)
    for edge_set in range(edge_sets):
        log_total = log_total_length(chain, edge_set)
        for edge in range(len(chain.work.edges.rows)):
            set_length(chain, edge_set, edge, state.log_lengths[edge_set, edge] - log_total)
        for rate in range(edge_set, len(state.log_rates), edge_sets):
            state.log_rates[rate] += log_total


@subroutine
def _total(chain: Chain, score: int) -> float:
    total = 0.0
    for index in range(chain.work.scores.shape[1]):
        total += chain.work.scores[score, index]
    return total


@subroutine
def _record(chain: Chain, draws: Draws, draw: int) -> None:
    copy_into(draws.labels[draw], chain.work.edges.labels)
    copy_into(draws.log_proportions[draw], chain.state.log_lengths)
    copy_into(draws.log_tree_lengths[draw], chain.state.log_rates)
    copy_into(draws.values[draw], chain.state.values)
    draws.log_likelihoods[draw], draws.log_priors[draw] = _total(chain, LIKELIHOOD), _total(chain, PRIOR)


@subroutine
def _advance(sweeps: Sweeps, rng: Generator) -> None:
    chain, count, draws = sweeps.chain, len(sweeps.betas), len(sweeps.draws.log_priors)
    state, work = chain.state, chain.work
    for edge in range(len(work.edges.rows)):
        work.edges.contexts[edge] = 0  # they may be another reference's
        for edge_set in range(len(state.log_lengths)):
            set_length(chain, edge_set, edge, state.log_lengths[edge_set, edge])
    work.focus[WANTED] = work.focus[BACKWARDS] = 0
    note_topology(chain)
    for done in range(count + 1):
        if done < sweeps.redraws:
            _draw_from_reference(chain, rng)
        elif done:
            work.beta[0] = sweeps.betas[done - 1]
            _sweep(chain, sweeps.moves, rng)
        if work.beta[0] == 1 or done < max(sweeps.redraws, 1):  # moves at full power skip the reference
            work.beta[0] = 0.0
            accept(chain, 0, len(state.values) - 1, math.inf, rng)
        sweeps.log_ratios[done] = _total(chain, LIKELIHOOD) + _total(chain, PRIOR) - _total(chain, REFERENCE)
        if done:
            _normalise(chain)
            if draws and done % (count // draws) == 0:
                _record(chain, sweeps.draws, done // (count // draws) - 1)


@kernel
def advance(sweeps: Sweeps, rng: Generator) -> None:
    """Move the chain, in place. The number of sweeps must be a multiple of the number of draws."""
    _advance(by_reference(sweeps), rng)
