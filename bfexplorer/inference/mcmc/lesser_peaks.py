"""A second look at trees that scouts reached and the chains lack, before the reference forgets them.

A scout stops before it has settled, so its draws can be too poor a guide for the chains to reach its peak.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from bfexplorer.inference.mcmc.fitting import fit_reference
from bfexplorer.inference.mcmc.runner import Runner
from bfexplorer.inference.mcmc.summaries import last_state
from bfexplorer.inference.mcmc.sweep import Draws, empty_draws
from bfexplorer.inference.mcmc.tree import CLADE, Integers
from bfexplorer.threads import run_each

_VISITED, _HELD = 0.03, 0.9  # the share of the chains' draws, and of a scout's, that must have a clade
# Sweeps, and how far below the chains' log density they may be: in log units, and in its sd.
_STAGES = ((8, 12.0, 1.5), (24, 3.0, 1.0))
_MOST_PEAKS = 4


def lesser_peaks(
    runner: Runner, scouts: Sequence[Draws], chains: Draws, rng_of: Callable[[int], Generator], threads: int
) -> list[Draws]:
    """More draws of the best scouts that keep a clade which the `chains` lack, at nearly their density."""
    visited, reference = _clades(chains, _VISITED), fit_reference(runner.target, chains)
    usual, spread = chains.log_densities.mean(), chains.log_densities.std()

    def is_apart(draws: Draws) -> bool:
        return not np.isin(_clades(draws, _HELD), visited).all()

    def follow(scout: int) -> Draws | None:
        draws, rng = scouts[scout], rng_of(scout)
        if not is_apart(draws):
            return None
        state = last_state(runner.target, draws, rng)
        for sweeps, units, sds in _STAGES:
            draws = empty_draws(runner.target, sweeps)
            runner.run(state, reference, np.ones(sweeps), rng, draws=draws)
            if draws.log_densities.mean() < usual - units - sds * spread or not is_apart(draws):
                return None
        return draws

    found = filter(None, run_each(follow, range(len(scouts)), threads))
    return sorted(found, key=lambda draws: -draws.log_densities.mean())[:_MOST_PEAKS]


def _clades(draws: Draws, share: float) -> Integers:
    clades, counts = np.unique(draws.labels[..., CLADE], return_counts=True)
    return clades[counts >= share * draws.size]
