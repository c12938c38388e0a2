"""Moves on substitution parameters and rates. Each changes one block, and returns its log Hastings ratio."""

import math

import numpy as np
from numpy.random import Generator

from bfexplorer.compiled.references import subroutine
from bfexplorer.inference.mcmc.chain import (
    Chain,
    accept,
    copy_into,
    log_total_length,
    rate_of,
    restore_lengths,
    save_lengths,
    set_length,
    step_size,
)
from bfexplorer.inference.mcmc.reference import (
    add_noise,
    draw_block,
    log_density_of_block,
    normal,
    row_of,
    uniform,
)
from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.inference.mcmc.tree import CLADE
from bfexplorer.likelihood.partials_model import (
    EXCHANGEABILITIES,
    FREQUENCIES,
    INVARIANT,
    KAPPA,
    PARAMETERS,
    SHAPE,
)
from bfexplorer.likelihood.spectra import category_rate

REDRAW, WALK, NUDGE, STRETCH, LEAP, SLIDE = range(6)
BLOCK_CHANCES = np.array([0.35, 0.12, 0.15, 0.1, 0.13, 0.15])  # of each, at every turn of a block
UNGUIDED_BLOCK_CHANCES = np.array([0.0, 0.0, 0.8, 0.1, 0.1, 0.0])  # before a reference has been fitted

_WALK_STEPS = (0.1, 1.5)  # in posterior sds
_NUDGE_STEPS = (0.05, 2.0)  # in the coordinate's own units
_NUDGED = (
    *((index, index + 1) for index in range(PARAMETERS)),
    (EXCHANGEABILITIES, KAPPA),
    (FREQUENCIES, SHAPE),
)
_STRETCH_STEPS = (0.3, 5.0)  # in posterior sds of log tree length
_LEAP_STEPS = (0.2, 2.0)  # in log shape, and in the log odds of an invariant site
_LEAP_CATEGORIES = 3  # the fastest few may trade speeds
_SLOWEST_RATE = 1e-4  # a slower category explains no variable sites


@subroutine
def _log_length(chain: Chain, rate: int) -> float:
    return log_total_length(chain, min(rate, len(chain.state.log_lengths) - 1)) + chain.state.log_rates[rate]


@subroutine
def _redraw(chain: Chain, block: int, rng: Generator) -> float:
    """An independent draw from the reference, given the tree length (Tierney 1994)."""
    state, reference, rate = chain.state, chain.reference, rate_of(chain, block)
    values, excess = state.values[block], _log_length(chain, rate) - reference.length_centres[rate]
    before = log_density_of_block(reference, block, values, excess)
    draw_block(reference, block, values, excess, rng)
    return before - log_density_of_block(reference, block, values, excess)


@subroutine
def _walk(chain: Chain, block: int, rng: Generator) -> float:
    """A random walk shaped like the posterior (Haario et al. 2001)."""
    add_noise(chain.reference.factors[block], step_size(rng, _WALK_STEPS), chain.state.values[block], rng)
    return 0.0


@subroutine
def _nudge(chain: Chain, block: int, rng: Generator) -> float:
    """A random walk in one parameter's log, which works however poor the reference is.

    The last exchangeability and the last frequency have no coordinate, and move the others of their kind.
    """
    start = stop = 0
    while start == stop or not chain.prior.free[block, start]:
        start, stop = _NUDGED[int(uniform(rng) * len(_NUDGED))]
    step = step_size(rng, _NUDGE_STEPS) * normal(rng)
    for index in range(start, stop):
        chain.state.values[block, index] += step
    return 0.0


@subroutine
def _stretch(chain: Chain, block: int, first: int, stop: int, rng: Generator) -> float:
    """Lengthen the genes' trees, and carry their parameters along the ridge that they form with length."""
    state, reference = chain.state, chain.reference
    step = step_size(rng, _STRETCH_STEPS) * reference.length_spreads[rate_of(chain, block)] * normal(rng)
    for rate in range(first, min(stop, len(state.log_rates))):
        state.log_rates[rate] += step
    for moved in range(first, stop + (block == stop)):
        for index in range(PARAMETERS):
            state.values[moved, index] += reference.slopes[moved, index] * step
    return 0.0


@subroutine
def _leap(chain: Chain, block: int, first: int, stop: int, rng: Generator) -> float:
    """Change the rate variation, and rescale the tree so that one category takes over another's speed.

    In the long-tree mode (Brown et al. 2010; Marshall 2010) the fastest category is saturated, and a slower
    one does its work. This goes between the two modes in one step, and with one category along either.
    """
    state, spectra = chain.state, chain.work.partials.spectra
    own, linked = state.values[first], state.values[-1]
    categories = spectra.category_counts[first]
    old = new = categories - 1 - int(uniform(rng) * min(categories, _LEAP_CATEGORIES))
    if uniform(rng) < 0.5:
        new = categories - 1 - int(uniform(rng) * min(categories, _LEAP_CATEGORIES))
    before = category_rate(
        spectra, first, old, own[SHAPE] + linked[SHAPE], own[INVARIANT] + linked[INVARIANT]
    )
    size = step_size(rng, _LEAP_STEPS)
    for index in range(SHAPE, PARAMETERS):
        if chain.prior.free[block, index]:
            state.values[block, index] += size * normal(rng)
    after = category_rate(spectra, first, new, own[SHAPE] + linked[SHAPE], own[INVARIANT] + linked[INVARIANT])
    for rate in range(first, min(stop, len(state.log_rates))):
        state.log_rates[rate] += math.log(before / after)
    return 0.0 if min(before, after) > _SLOWEST_RATE else -math.inf


@subroutine
def _between(table: Floats, place: float) -> float:
    """Interpolated, for a place from 0 at the first entry to 1 at the last."""
    index = min(int(place * (len(table) - 1)), len(table) - 2)
    return table[index] + (place * (len(table) - 1) - index) * (table[index + 1] - table[index])


@subroutine
def _slide(chain: Chain, ridge: int, edge_set: int, rng: Generator) -> float:
    """Draw a tree length anywhere on a ridge, and carry all else to the same place in its distribution there.

    Saturation lengthens some edges more than others, so on long genes a leap alone misses the other mode.
    """
    state, ridges, labels = chain.state, chain.reference.ridges, chain.work.edges.labels
    lead, rates = ridges.rates[ridge], len(state.log_rates)
    low, span = ridges.ends[ridge, 0], ridges.ends[ridge, 1] - ridges.ends[ridge, 0]
    old, new = (_log_length(chain, lead) - low) / span, uniform(rng)
    if not 0 <= old <= 1:
        return -math.inf
    log_total = log_total_length(chain, edge_set)
    for edge in range(len(labels)):
        means = ridges.edges[ridge, row_of(chain.reference, labels[edge, CLADE])]
        shift = _between(means, new) - _between(means, old)
        set_length(chain, edge_set, edge, state.log_lengths[edge_set, edge] + shift)
    excess = log_total_length(chain, edge_set) - log_total
    for edge in range(len(labels)):
        set_length(chain, edge_set, edge, state.log_lengths[edge_set, edge] - excess)

    state.log_rates[lead] += (new - old) * span
    log_jacobian = 0.0
    for index in range(ridges.means.shape[1]):
        if index != lead:
            means, log_scales = ridges.means[ridge, index], ridges.log_scales[ridge, index]
            value = _log_length(chain, index) if index < rates else state.values.flat[index - rates]
            log_ratio = _between(log_scales, new) - _between(log_scales, old)
            moved = _between(means, new) + math.exp(log_ratio) * (value - _between(means, old))
            if index < rates:
                state.log_rates[index] += moved - value
            else:
                state.values.flat[index - rates] = moved
            log_jacobian += log_ratio
    return log_jacobian


@subroutine
def _save(chain: Chain, first: int, stop: int) -> None:
    state, saved = chain.state, chain.work.saved
    copy_into(saved.values[first : stop + 1], state.values[first : stop + 1])
    copy_into(saved.log_rates[first:stop], state.log_rates[first:stop])


@subroutine
def _restore(chain: Chain, first: int, stop: int) -> None:
    state, saved = chain.state, chain.work.saved
    copy_into(state.values[first : stop + 1], saved.values[first : stop + 1])
    copy_into(state.log_rates[first:stop], saved.log_rates[first:stop])


@subroutine
def _try_slides(chain: Chain, rng: Generator) -> None:
    ridges, genes = chain.reference.ridges, len(chain.state.values) - 1
    ridge = int(uniform(rng) * len(ridges.rates))
    edge_set = min(ridges.rates[ridge], len(chain.state.log_lengths) - 1)
    for _ in range(ridges.tries[ridge]):
        _save(chain, 0, genes)
        save_lengths(chain, edge_set)
        if not accept(chain, 0, genes, _slide(chain, ridge, edge_set, rng), rng):
            _restore(chain, 0, genes)
            restore_lengths(chain, edge_set)


@subroutine
def move_block(chain: Chain, move: int, block: int, rng: Generator) -> None:
    """Try a move on one gene's block, or on the linked block and every gene, if it applies there."""
    state, genes = chain.state, len(chain.state.values) - 1
    first, stop = (block, block + 1) if block < genes else (0, genes)
    if move == SLIDE:
        if stop - first == genes and len(chain.reference.ridges.rates):
            _try_slides(chain, rng)
            return
        move = STRETCH  # there is no ridge, or this is the turn of one gene among several
    has_rate = block == genes or len(state.log_rates) == genes
    if move == STRETCH:
        applies = has_rate
    elif move == LEAP:
        applies = has_rate and (chain.prior.free[block, SHAPE] or chain.prior.free[block, INVARIANT])
    else:
        applies = chain.reference.dimensions[block] > 0
    if not applies:
        return
    _save(chain, first, stop)
    if move == REDRAW:
        log_hastings = _redraw(chain, block, rng)
    elif move == WALK:
        log_hastings = _walk(chain, block, rng)
    elif move == NUDGE:
        log_hastings = _nudge(chain, block, rng)
    elif move == STRETCH:
        log_hastings = _stretch(chain, block, first, stop, rng)
    else:
        log_hastings = _leap(chain, block, first, stop, rng)
    if not accept(chain, first, stop, log_hastings, rng):
        _restore(chain, first, stop)
