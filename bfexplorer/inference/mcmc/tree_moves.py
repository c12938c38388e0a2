"""Moves on the topology, made at the half-edge that has the focus."""

import math

from numpy.random import Generator

from bfexplorer.compiled.references import subroutine
from bfexplorer.inference.mcmc.chain import (
    Chain,
    State,
    accept,
    copy_into,
    focus_on,
    note_topology,
    set_length,
    step_size,
)
from bfexplorer.inference.mcmc.parsimony import cost_places
from bfexplorer.inference.mcmc.reference import (
    LOG_MEAN,
    LOG_SD,
    draw_topology,
    uniform,
)
from bfexplorer.inference.mcmc.tree import CLADE, connect, is_tip, turn

INTERCHANGE, TRANSPORTED_INTERCHANGE, REGRAFT, TRANSPORTED_REGRAFT, SPLIT_REGRAFT, JUMP = range(6)


@subroutine
def _copy_tree(destination: State, source: State) -> None:
    copy_into(destination.tree.across, source.tree.across)
    copy_into(destination.tree.edge_of, source.tree.edge_of)
    copy_into(destination.log_lengths, source.log_lengths)


@subroutine
def _transport(chain: Chain) -> float:
    """Give each edge its partner's old length, moved to the same place in its own distribution.

    Genes in conflict need quite different edge lengths on each topology, which is what traps a plain chain.
    Returns the log Jacobian.
    """
    state, work, reference = chain.state, chain.work, chain.reference
    log_jacobian = 0.0
    for edge_set in range(len(state.log_lengths)):
        gammas = reference.gammas[edge_set]
        offset = state.log_rates[edge_set] - reference.length_centres[edge_set]  # to the reference's scale
        for edge in range(len(work.rows)):
            partner = work.partners[edge]
            if partner != edge or work.rows[edge] != work.saved_rows[edge]:
                old, new = gammas[work.saved_rows[partner]], gammas[work.rows[edge]]
                ratio = new[LOG_SD] / old[LOG_SD]
                deviation = work.saved.log_lengths[edge_set, partner] + offset - old[LOG_MEAN]
                set_length(chain, edge_set, edge, new[LOG_MEAN] + ratio * deviation - offset)
                log_jacobian += math.log(ratio)
    return log_jacobian


@subroutine
def _interchange(chain: Chain, half: int, rng: Generator) -> None:
    """Nearest neighbour interchange: swap a subtree at one end of the edge with one at the other."""
    tree = chain.state.tree
    near = turn(half) if uniform(rng) < 0.5 else turn(turn(half))
    far = turn(tree.across[half]) if uniform(rng) < 0.5 else turn(turn(tree.across[half]))
    subtree, edge = tree.across[near], tree.edge_of[near]
    connect(tree, near, tree.across[far], tree.edge_of[far])
    connect(tree, far, subtree, edge)


@subroutine
def _choose_place(chain: Chain, count: int, rng: Generator) -> tuple[int, float]:
    """Any place but the first, favouring few parsimony steps; and the log Hastings ratio."""
    weights, warp = chain.work.parsimony.costs, step_size(rng, 0.15, 2.0)
    least = math.inf
    for place in range(count):
        least = min(least, weights[place])
    forward = 0.0
    for place in range(count):
        weights[place] = math.exp(-min(warp * (weights[place] - least), 200.0))
        forward += weights[place] if place else 0.0
    chosen, chance = 1, uniform(rng) * forward
    while chance >= weights[chosen] and chosen < count - 1:
        chosen, chance = chosen + 1, chance - weights[chosen]
    backward = 0.0
    for place in range(count):
        backward += weights[place] if place != chosen else 0.0
    return chain.work.parsimony.places[chosen], math.log(weights[0] / backward * forward / weights[chosen])


@subroutine
def _regraft(chain: Chain, half: int, split_lengths: bool, rng: Generator) -> float:
    """Subtree pruning and regrafting, guided by parsimony (Hoehna & Drummond 2012). The log Hastings ratio.

    The subtree across from `half` moves, and takes one more edge along. With `split_lengths` the two edges
    it leaves become one, and the edge it lands on is cut in two.
    """
    tree, lengths = chain.state.tree, chain.work.lengths
    one, other = turn(half), turn(turn(half))
    if uniform(rng) < 0.5:
        one, other = other, one
    gap, carried, kept = tree.across[one], tree.edge_of[one], tree.edge_of[other]
    connect(tree, gap, tree.across[other], kept)
    place, log_hastings = _choose_place(
        chain, cost_places(chain.work.parsimony, tree, tree.across[half], gap), rng
    )
    if uniform(rng) < 0.5:
        place = tree.across[place]
    cut = tree.edge_of[place]
    connect(tree, other, tree.across[place], cut)
    connect(tree, one, place, carried)
    for edge_set in range(len(lengths) if split_lengths else 0):
        first, second, whole = lengths[edge_set, carried], lengths[edge_set, kept], lengths[edge_set, cut]
        share = uniform(rng)
        set_length(chain, edge_set, kept, math.log(first + second))
        set_length(chain, edge_set, carried, math.log(whole * share))
        set_length(chain, edge_set, cut, math.log(whole * (1 - share)))
        log_hastings += math.log(first * second / (first + second) ** 2 / (share * (1 - share)))
    return log_hastings


@subroutine
def _jump(chain: Chain, rng: Generator) -> float:
    """Draw a whole topology from the reference, which crosses the valleys between the peaks it knows.

    Edges are partnered with the old ones of the same clade, and the rest at random.
    """
    work, edges = chain.work, len(chain.work.rows)
    note_topology(chain)
    log_old, unmatched = work.log_topology[0], 0
    copy_into(work.saved_labels, work.labels)
    draw_topology(chain.reference, chain.state.tree, work.order, rng)
    note_topology(chain)
    for edge in range(edges):
        work.partners[edge] = -1
    for old in range(edges):
        edge = 0
        while edge < edges and work.labels[edge, CLADE] != work.saved_labels[old, CLADE]:
            edge += 1
        if edge < edges:
            work.partners[edge] = old
        else:
            work.order[unmatched], unmatched = old, unmatched + 1
    for edge in range(edges):
        if work.partners[edge] < 0:
            index, unmatched = int(uniform(rng) * unmatched), unmatched - 1
            work.partners[edge], work.order[index] = work.order[index], work.order[unmatched]
    return log_old - work.log_topology[0]


@subroutine
def _applies(chain: Chain, move: int, half: int) -> bool:
    tree = chain.state.tree
    if move == JUMP or is_tip(tree, half):
        return move == JUMP
    if move < REGRAFT:
        return not is_tip(tree, tree.across[half])
    return not (is_tip(tree, tree.across[turn(half)]) and is_tip(tree, tree.across[turn(turn(half))]))


@subroutine
def move_topology(chain: Chain, move: int, half: int, rng: Generator) -> None:
    if not _applies(chain, move, half):
        return
    state, work = chain.state, chain.work
    log_topology, log_hastings = work.log_topology[0], 0.0
    _copy_tree(work.saved, state)
    copy_into(work.saved_lengths, work.lengths)
    copy_into(work.saved_rows, work.rows)
    if move == JUMP:
        log_hastings = _jump(chain, rng)
    else:
        if move < REGRAFT:
            _interchange(chain, half, rng)
        else:
            log_hastings = _regraft(chain, half, move == SPLIT_REGRAFT, rng)
        note_topology(chain)
        for edge in range(len(work.rows)):
            work.partners[edge] = edge
    if move == TRANSPORTED_INTERCHANGE or move == TRANSPORTED_REGRAFT or move == JUMP:  # noqa: SIM109
        log_hastings += _transport(chain)
    focus_on(chain, half)
    if not accept(chain, 0, len(state.values) - 1, log_hastings, rng):
        _copy_tree(state, work.saved)
        copy_into(work.lengths, work.saved_lengths)
        copy_into(work.rows, work.saved_rows)
        work.log_topology[0] = log_topology
        focus_on(chain, half)
