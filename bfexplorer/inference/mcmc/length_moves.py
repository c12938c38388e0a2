"""Moves on one set of edge lengths, made at the half-edge that has the focus."""

import math

import numpy as np
from numpy.random import Generator

from bfexplorer.compiled.references import subroutine
from bfexplorer.inference.mcmc.chain import (
    Chain,
    accept,
    restore_lengths,
    save_lengths,
    set_length,
    step_size,
)
from bfexplorer.inference.mcmc.reference import ALPHA, RATE, gamma_variate, normal, uniform
from bfexplorer.inference.mcmc.tree import is_tip, turn

REDRAW, MULTIPLY, SEESAW = range(3)
LENGTH_CHANCES = np.array([0.5, 0.2, 0.12])  # of each, at every half-edge

_MULTIPLIER_STEPS = (0.1, 3.0)  # the sd of the change in log length


@subroutine
def _redraw(chain: Chain, edge_set: int, edge: int, rng: Generator) -> float:
    """An independent draw (Tierney 1994), in proportion to the other edges. The log Hastings ratio."""
    work, rows, gammas = chain.work, chain.work.edges.rows, chain.reference.gammas[edge_set]
    old, log_old = work.lengths[edge_set, edge], chain.state.log_lengths[edge_set, edge]
    alphas = scaled = 0.0
    for other in range(len(rows)):
        if other != edge:
            alphas += gammas[rows[other], ALPHA]
            scaled += gammas[rows[other], RATE] * work.lengths[edge_set, other]
    alpha, rate = gammas[rows[edge], ALPHA], gammas[rows[edge], RATE] * alphas / scaled
    new = gamma_variate(rng, alpha) / rate
    set_length(chain, edge_set, edge, math.log(new))
    return alpha * (log_old - math.log(new)) - rate * (old - new)


@subroutine
def _multiply(chain: Chain, edge_set: int, edge: int, rng: Generator) -> float:
    """The multiplier move (Lakner et al. 2008), which is symmetric in log length."""
    step = step_size(rng, _MULTIPLIER_STEPS) * normal(rng)
    set_length(chain, edge_set, edge, chain.state.log_lengths[edge_set, edge] + step)
    return 0.0


@subroutine
def _seesaw(chain: Chain, edge_set: int, half: int, rng: Generator) -> float:
    """At each end of an edge, shift the same length from one neighbouring edge to the other.

    A gene on a topology that is not its own collapses this edge, and lengthens either of its two true pairs
    (Neupane et al. 2019, Figure 4). This goes between those two peaks. Returns the log Jacobian.
    """
    tree, lengths = chain.state.tree, chain.work.lengths[edge_set]
    near, far = turn(half), turn(tree.across[half])
    third, fourth = (far, turn(far)) if uniform(rng) < 0.5 else (turn(far), far)
    edges = tree.edge_of[near], tree.edge_of[third], tree.edge_of[turn(near)], tree.edge_of[fourth]
    below, above = min(lengths[edges[0]], lengths[edges[1]]), min(lengths[edges[2]], lengths[edges[3]])
    shift, log_jacobian = uniform(rng) * (below + above) - below, 0.0
    for index in range(4):
        log_new = math.log(lengths[edges[index]] + (shift if index < 2 else -shift))
        log_jacobian += chain.state.log_lengths[edge_set, edges[index]] - log_new
        set_length(chain, edge_set, edges[index], log_new)
    return log_jacobian if math.isfinite(log_jacobian) else -math.inf


@subroutine
def move_length(chain: Chain, move: int, edge_set: int, half: int, rng: Generator) -> None:
    state, tree = chain.state, chain.state.tree
    if move == SEESAW and (is_tip(tree, half) or is_tip(tree, tree.across[half])):
        return
    save_lengths(chain, edge_set)
    if move == REDRAW:
        log_hastings = _redraw(chain, edge_set, tree.edge_of[half], rng)
    elif move == MULTIPLY:
        log_hastings = _multiply(chain, edge_set, tree.edge_of[half], rng)
    else:
        log_hastings = _seesaw(chain, edge_set, half, rng)
    stop = len(state.values) - 1 if len(state.log_lengths) == 1 else edge_set + 1
    if not accept(chain, edge_set, stop, log_hastings, rng):
        restore_lengths(chain, edge_set)
