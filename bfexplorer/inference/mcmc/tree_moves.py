"""Moves on the topology, made at the half-edge that has the focus. None leaves the reference's constraint.

Each returns its log Hastings ratio, or minus infinity if it has nothing to propose and has changed nothing.
"""

import math

import numpy as np
from numpy.random import Generator

from bfexplorer.compiled.references import subroutine
from bfexplorer.inference.mcmc.chain import (
    PLANNED,
    Chain,
    State,
    accept,
    copy_into,
    note_topology,
    set_length,
    step_size,
)
from bfexplorer.inference.mcmc.parsimony import cost_places
from bfexplorer.inference.mcmc.reference import (
    LOG_MEAN,
    LOG_SD,
    Edges,
    attachment_probability,
    draw_known_fork,
    known_fork_probability,
    regrafts_of,
    uniform,
)
from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.inference.mcmc.tree import CHILD, CLADE, connect, is_tip, list_places, turn, walk

NNI, TRANSPORTED_NNI, REDRAW_FORKS, REDRAW_CLADE = range(4)
PARSIMONY_SPR, TRANSPORTED_PARSIMONY_SPR, LEARNED_SPR, TRANSPORTED_LEARNED_SPR = range(4, 8)
TOPOLOGY_CHANCES = np.array([0.06, 0.1, 0.25, 0.2, 0.08, 0.05, 0.0, 0.0])  # of each, at every half-edge
REGRAFT_CHANCES = np.array([0.0, 0.0, 0.0, 0.2, 0.1, 0.0, 0.35, 0.35])  # in the extra turns of slow subtrees

_STEP_PENALTIES = (0.15, 2.0)  # the log odds that SPR gives against a place, for each extra parsimony step
_MOST_PENALTY = 12.0  # so that any place can be reached, and most need no exponential
_UNSEEN_PLACES = 0.2  # their weight in all, beside the probabilities of those seen


@subroutine
def _copy_tree(destination: State, source: State) -> None:
    copy_into(destination.tree.across, source.tree.across)
    copy_into(destination.tree.edge_of, source.tree.edge_of)
    copy_into(destination.log_lengths, source.log_lengths)


@subroutine
def _copy_edges(destination: Edges, source: Edges) -> None:
    copy_into(destination.labels, source.labels)
    copy_into(destination.contexts, source.contexts)
    copy_into(destination.rows, source.rows)
    copy_into(destination.units, source.units)
    copy_into(destination.forks, source.forks)


@subroutine
def _save(chain: Chain) -> None:
    _copy_tree(chain.work.saved, chain.state)
    _copy_edges(chain.work.saved_edges, chain.work.edges)
    copy_into(chain.work.saved_lengths, chain.work.lengths)


@subroutine
def _restore(chain: Chain) -> None:
    _copy_tree(chain.state, chain.work.saved)
    _copy_edges(chain.work.edges, chain.work.saved_edges)
    copy_into(chain.work.lengths, chain.work.saved_lengths)
    chain.work.focus[PLANNED] = -1


@subroutine
def _transport(chain: Chain) -> float:
    """Move each length to the same place in its edge's new distribution. Returns the log Jacobian.

    Genes in conflict need quite different edge lengths on each topology, which is what traps a plain chain.
    """
    state, reference = chain.state, chain.reference
    rows, old_rows, log_jacobian = chain.work.edges.rows, chain.work.saved_edges.rows, 0.0
    for edge_set in range(len(state.log_lengths)):
        gammas = reference.gammas[edge_set]
        offset = state.log_rates[edge_set] - reference.length_centres[edge_set]  # to the reference's scale
        for edge in range(len(rows)):
            if rows[edge] != old_rows[edge]:
                old, new = gammas[old_rows[edge]], gammas[rows[edge]]
                ratio = new[LOG_SD] / old[LOG_SD]
                deviation = state.log_lengths[edge_set, edge] + offset - old[LOG_MEAN]
                set_length(chain, edge_set, edge, new[LOG_MEAN] + ratio * deviation - offset)
                log_jacobian += math.log(ratio)
    return log_jacobian


@subroutine
def _is_free(chain: Chain, half: int) -> bool:
    """Whether an edge is internal, and not one of the constraint's."""
    tree = chain.state.tree
    return chain.work.edges.units[tree.edge_of[half]] > 1 and not is_tip(tree, tree.across[half])


@subroutine
def _nni(chain: Chain, half: int, rng: Generator) -> float:
    """Nearest neighbour interchange (Lakner et al. 2008): swap subtrees at the two ends of the edge."""
    if not _is_free(chain, half):
        return -math.inf
    _save(chain)
    tree = chain.state.tree
    near = turn(half) if uniform(rng) < 0.5 else turn(turn(half))
    far = turn(tree.across[half]) if uniform(rng) < 0.5 else turn(turn(tree.across[half]))
    subtree, edge = tree.across[near], tree.edge_of[near]
    connect(tree, near, tree.across[far], tree.edge_of[far])
    connect(tree, far, subtree, edge)
    return 0.0


@subroutine
def _weigh_by_parsimony(chain: Chain, half: int, count: int, rng: Generator) -> None:
    """As Hoehna & Drummond (2012) do."""
    weights = chain.work.place_weights
    cost_places(chain.work.parsimony, chain.state.tree, half, chain.work.places[:count], weights)
    penalty, least = step_size(rng, _STEP_PENALTIES), math.inf
    for place in range(1, count):
        least = min(least, weights[place])
    for place in range(1, count):
        against = penalty * (weights[place] - least)
        weights[place] = math.exp(-against) if against < _MOST_PENALTY else math.exp(-_MOST_PENALTY)


@subroutine
def _weigh_as_learned(chain: Chain, half: int, count: int) -> None:
    """Parsimony can be several steps wrong about a distant place, which the chains have already tried."""
    work, labels, edge_of = chain.work, chain.work.edges.labels, chain.state.tree.edge_of
    for place in range(1, count):
        subtree, there = labels[edge_of[half], CLADE], labels[edge_of[work.places[place]], CLADE]
        seen = attachment_probability(chain.reference, subtree, there)
        work.place_weights[place] = seen + _UNSEEN_PLACES / count


@subroutine
def _choose_place(weights: Floats, count: int, rng: Generator) -> int:
    """The place to try, or 1 to stay.

    The weights alone turn most poor places down, before any likelihood is computed: this is Liu's (1996)
    Metropolized Gibbs sampler, as the first stage of delayed acceptance (Christen & Fox 2005).
    """
    elsewhere = 0.0
    for place in range(2, count):
        elsewhere += weights[place]
    chosen, chance = 2, uniform(rng) * elsewhere
    while chance >= weights[chosen] and chosen < count - 1:
        chosen, chance = chosen + 1, chance - weights[chosen]
    return chosen if uniform(rng) * (elsewhere - weights[chosen] + weights[1]) < elsewhere else 1


@subroutine
def _spr(chain: Chain, half: int, by_parsimony: bool, split_lengths: bool, rng: Generator) -> float:
    """Subtree pruning and regrafting: the subtree across from `half` moves, and takes one more edge along.

    With `split_lengths` the two edges it leaves become one, and the edge it lands on is cut in two.
    """
    tree, lengths, weights = chain.state.tree, chain.work.lengths, chain.work.place_weights
    count = list_places(tree, half, chain.work.edges.units, chain.work.places)
    if count == 2:
        return -math.inf
    if by_parsimony:
        _weigh_by_parsimony(chain, half, count, rng)
    else:
        _weigh_as_learned(chain, half, count)
    chosen = _choose_place(weights, count, rng)
    if chosen == 1:
        return -math.inf
    _save(chain)
    place, log_hastings = chain.work.places[chosen], math.log(weights[1] / weights[chosen])
    one, other = turn(half), turn(turn(half))
    if uniform(rng) < 0.5:
        one, other = other, one
    carried, kept, cut = tree.edge_of[one], tree.edge_of[other], tree.edge_of[place]
    connect(tree, tree.across[one], tree.across[other], kept)
    if uniform(rng) < 0.5:
        place = tree.across[place]
    connect(tree, other, tree.across[place], cut)
    connect(tree, one, place, carried)
    for edge_set in range(len(lengths) if split_lengths else 0):
        first, second, whole = lengths[edge_set, carried], lengths[edge_set, kept], lengths[edge_set, cut]
        share = uniform(rng)
        set_length(chain, edge_set, kept, math.log(first + second))
        set_length(chain, edge_set, carried, math.log(whole * share))
        set_length(chain, edge_set, cut, math.log(whole * (1 - share)))
        log_hastings += math.log(first * second / (first + second) ** 2 / (share * (1 - share)))
    return max(log_hastings, -1e300)  # the tree has changed, whatever underflowed


@subroutine
def _tops_a_clade(chain: Chain, half: int) -> bool:
    """Whether the first taxon is across from an internal node's half-edge."""
    labels, edge_of = chain.work.edges.labels, chain.state.tree.edge_of
    left, right = labels[edge_of[turn(half)], CLADE], labels[edge_of[turn(turn(half))], CLADE]
    return labels[edge_of[half], CHILD] == min(left, right)


@subroutine
def _redraw_region(chain: Chain, half: int, first: bool, rng: Generator) -> tuple[int, float]:
    """Draw forks from the clade at `half` down to clades that the tree already has, and leave those in the
    second row of `region`. Returns how many forks changed, perhaps none, and the log Hastings ratio.
    """
    tree, reference, order, labels = (
        chain.state.tree,
        chain.reference,
        chain.work.order,
        chain.work.edges.labels,
    )
    clades, below, nodes = chain.work.region[0], chain.work.region[1], chain.work.region[2]
    top = labels[tree.edge_of[half]]
    clades[0], count, drawn, subtrees, log_hastings = top[CLADE], 1, 0, 0, 0.0
    while drawn < count:
        fork = draw_known_fork(reference, clades[drawn], rng)
        child = reference.fork_children[fork]
        if not fork or (not drawn and child == top[CHILD]):
            return 0, 0.0
        subtrees = subtrees or walk(tree, half, order, 0)
        log_hastings -= math.log(reference.fork_probabilities[fork])
        child ^= clades[drawn] if uniform(rng) < 0.5 else 0
        for side in range(2):
            index = 0
            while index < subtrees and labels[tree.edge_of[order[index]], CLADE] != child:
                index += 1
            if index < subtrees:
                below[2 * drawn + side] = order[index]
            else:
                below[2 * drawn + side], clades[count], count = -count, child, count + 1
            child ^= clades[drawn]
        drawn += 1

    nodes[0], found = half, 1  # the old forks above those clades, which are as many as the new
    for index in range(count):
        log_hastings += math.log(known_fork_probability(reference, labels[tree.edge_of[nodes[index]]]))
        for child in (tree.across[turn(nodes[index])], tree.across[turn(turn(nodes[index]))]):
            stays = False
            for slot in range(2 * count):
                stays |= below[slot] == child
            if not stays:
                nodes[found], found = child, found + 1
    if log_hastings == -math.inf:
        return 0, 0.0
    if first:
        _save(chain)
    for index in range(2, count):  # new clades take over the old ones' edges at random
        other = 1 + int(uniform(rng) * index)
        nodes[index], nodes[other] = nodes[other], nodes[index]
    for slot in range(2 * count):
        child, ring = below[slot] if below[slot] > 0 else nodes[-below[slot]], turn(nodes[slot // 2])
        connect(tree, turn(ring) if slot % 2 else ring, child, tree.edge_of[child])
    return count, log_hastings


@subroutine
def _redraw_forks(chain: Chain, half: int, to_the_tips: bool, rng: Generator) -> float:
    """Draw from the conditional clade distribution (Hoehna & Drummond 2012), starting with a new fork here.

    This crosses the valleys between peaks that any chain has seen. Two peaks may differ both above and below
    a clade that they share, so it may go on `to_the_tips`.
    """
    if not _tops_a_clade(chain, half):
        return -math.inf
    tree, stack, below = chain.state.tree, chain.work.places, chain.work.region[1]
    stack[0], waiting, total = half, 1, 0.0
    while waiting:
        waiting -= 1
        top = stack[waiting]
        count, log_hastings = _redraw_region(chain, top, top == half, rng)
        total += log_hastings
        if not count:
            if top == half:
                return -math.inf
            count, below[0], below[1] = 1, tree.across[turn(top)], tree.across[turn(turn(top))]
        for slot in range(2 * count if to_the_tips else 0):
            if below[slot] > 0 and not is_tip(tree, below[slot]):
                stack[waiting], waiting = below[slot], waiting + 1
    return total


@subroutine
def move_topology(chain: Chain, move: int, half: int, rng: Generator) -> None:
    if move < REDRAW_FORKS:
        log_hastings, transported = _nni(chain, half, rng), move == TRANSPORTED_NNI
    elif move < PARSIMONY_SPR:
        log_hastings, transported = _redraw_forks(chain, half, move == REDRAW_CLADE, rng), True
    else:
        transported = move == (TRANSPORTED_PARSIMONY_SPR if move < LEARNED_SPR else TRANSPORTED_LEARNED_SPR)
        log_hastings = _spr(chain, half, move < LEARNED_SPR, not transported, rng)
    if log_hastings > -math.inf:
        note_topology(chain)
        log_jacobian = _transport(chain) if transported else 0.0
        if not accept(chain, 0, len(chain.state.values) - 1, log_hastings + log_jacobian, rng):
            _restore(chain)


@subroutine
def regraft_turns(chain: Chain, half: int, rng: Generator) -> int:
    """They depend only on the subtree that moves, which is the same before and after."""
    clade = chain.work.edges.labels[chain.state.tree.edge_of[half], CLADE]
    return int(regrafts_of(chain.reference, clade, _tops_a_clade(chain, half)) + uniform(rng))
