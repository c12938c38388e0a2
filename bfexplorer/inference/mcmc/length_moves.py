"""Moves on one set of edge lengths, made at the half-edge that has the focus."""

import math

from numpy.random import Generator

from bfexplorer.compiled.references import subroutine
from bfexplorer.inference.mcmc.chain import Chain, accept, copy_into, set_length, step_size
from bfexplorer.inference.mcmc.reference import ALPHA, RATE, gamma_variate, normal, uniform
from bfexplorer.inference.mcmc.tree import is_tip, turn

REDRAW, MULTIPLY, SEESAW = range(3)


@subroutine
def _redraw(chain: Chain, edge_set: int, edge: int, rng: Generator) -> float:
    """Draw a length from the reference, in proportion to the others. Return the log Hastings ratio."""
    work, gammas = chain.work, chain.reference.gammas[edge_set]
    old, log_old = work.lengths[edge_set, edge], chain.state.log_lengths[edge_set, edge]
    alphas = scaled = 0.0
    for other in range(len(work.rows)):
        if other != edge:
            alphas += gammas[work.rows[other], ALPHA]
            scaled += gammas[work.rows[other], RATE] * work.lengths[edge_set, other]
    alpha, rate = gammas[work.rows[edge], ALPHA], gammas[work.rows[edge], RATE] * alphas / scaled
    new = gamma_variate(rng, alpha) / rate
    set_length(chain, edge_set, edge, math.log(new))
    return alpha * (log_old - math.log(new)) - rate * (old - new)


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
    state, work, tree = chain.state, chain.work, chain.state.tree
    if move == SEESAW and (is_tip(tree, half) or is_tip(tree, tree.across[half])):
        return
    copy_into(work.saved.log_lengths[edge_set], state.log_lengths[edge_set])
    copy_into(work.saved_lengths[edge_set], work.lengths[edge_set])
    edge, log_hastings = tree.edge_of[half], 0.0
    if move == REDRAW:
        log_hastings = _redraw(chain, edge_set, edge, rng)
    elif move == MULTIPLY:
        set_length(
            chain, edge_set, edge, state.log_lengths[edge_set, edge] + step_size(rng, 0.1, 3.0) * normal(rng)
        )
    else:
        log_hastings = _seesaw(chain, edge_set, half, rng)
    stop = len(state.values) - 1 if len(state.log_lengths) == 1 else edge_set + 1
    if not accept(chain, edge_set, stop, log_hastings, rng):
        copy_into(state.log_lengths[edge_set], work.saved.log_lengths[edge_set])
        copy_into(work.lengths[edge_set], work.saved_lengths[edge_set])
