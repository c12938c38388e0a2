"""A search for the long-tree mode (Brown et al. 2010; Marshall 2010), which chains could miss with no sign.

There the fastest sites are saturated, and a smaller gamma shape leaves a slower category to do their work.
On long genes it can hold most of the posterior, beyond a valley that no single move crosses.
"""

import math
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from numpy.random import Generator

from bfexplorer.inference.mcmc.chain import State
from bfexplorer.inference.mcmc.parameter_moves import NUDGE, WALK
from bfexplorer.inference.mcmc.reference import Reference
from bfexplorer.inference.mcmc.runner import Runner
from bfexplorer.inference.mcmc.sweep import Draws, Moves, empty_draws
from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.inference.mcmc.tree import CLADE
from bfexplorer.likelihood.partials_model import SHAPE

_FACTORS = (4, 8, 16, 32)  # how much longer a tree is made
_FAR = math.log(2)  # a state nearer than this to the draws' lengths may only be in their tail
_MOST_GENES = 8  # are tried one by one, those with the most substitutions first; and then all together
_SHAPE_STEPS = 24
# Sweeps, and how far below the chains' log density they may leave a state, besides its usual spread.
_STAGES = ((3, 150.0), (5, 40.0), (12, 8.0))
_NONE = np.zeros(0)
_SETTLING = np.array([0.0, 0.8, 0.2])  # edge moves that need no reference


def long_tree_peaks(
    runner: Runner, reference: Reference, states: Sequence[State], draws: Draws, rng: Generator
) -> list[State]:
    """States with longer trees than any of the `draws`, and nearly their density. The best comes first.

    Each starts from one of `states`, with lengthened trees. Its rate variation adapts first, then all else.
    """
    target, densities = runner.target, draws.log_densities
    if not target.prior.free[:, SHAPE:].any():
        return []
    usual, longest = densities.mean() - 2 * densities.std(), draws.log_tree_lengths.max(axis=0)
    variation = reference._replace(factors=np.zeros_like(reference.factors))
    for block, index in np.argwhere(target.prior.free[:, SHAPE:]):
        variation.factors[block, SHAPE + index, SHAPE + index] = 1.0
    only = np.eye(NUDGE + 1)
    adapting = Moves(_NONE, _NONE, _NONE, only[WALK], _SHAPE_STEPS)
    settling = runner.moves._replace(lengths=_SETTLING, regrafts=_NONE, blocks=(only[WALK] + only[NUDGE]) / 2)

    def settle(state: State, steps: Floats) -> tuple[bool, float, State] | None:
        moved = state.copy()
        moved.log_rates[:] += steps
        runner.run(moved, variation, np.ones(1), rng, moves=adapting)
        for sweeps, shortfall in _STAGES:
            seen = empty_draws(target, sweeps)
            runner.run(moved, reference, np.ones(sweeps), rng, draws=seen, moves=settling)
            density = seen.log_densities[-3:].mean()
            if density < usual - shortfall or np.all(moved.log_rates <= longest):
                return None
        return bool(np.any(moved.log_rates > longest + _FAR)), density, moved

    changes = target.prior.site_shares * np.exp(states[0].log_rates)
    chosen = [*np.eye(target.rates)[np.argsort(-changes)[:_MOST_GENES]]]
    chosen += [np.ones(target.rates)] * (target.rates > 1)
    found = [
        settle(state, genes * math.log(factor))
        for genes in chosen
        for factor, state in zip(_FACTORS, cycle(states))
    ]
    return [peak[-1] for peak in sorted(filter(None, found), key=lambda peak: peak[:-1], reverse=True)]


def spare_chains(recent: Sequence[Draws]) -> list[int]:
    """Those that can be moved without losing a peak: not the best, nor the one whose tree is least like its.

    The worst comes first.
    """
    *rest, best = np.argsort([each.log_densities[each.size // 2 :].mean() for each in recent]).tolist()
    clades = [each.labels[-1, :, CLADE] for each in recent]
    apart = {chain: len(np.setdiff1d(clades[chain], clades[best])) for chain in reversed(rest)}
    farthest = max(apart, key=apart.__getitem__, default=None)
    return [chain for chain in rest if chain != farthest or not apart[chain]]
