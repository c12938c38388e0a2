"""Well supported clades for a bridge to hold fixed, where the posterior has too many topologies to sample.

The marginal likelihood is that of the trees with those clades over their posterior probability, which the
chains give (Chib 1995). A reference can then spread over all such trees without losing what they share.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.estimates import Estimate
from bfexplorer.inference.mcmc.diagnostics import variance_of_means
from bfexplorer.inference.mcmc.summaries import distinct_clades
from bfexplorer.inference.mcmc.sweep import Draws, join_draws
from bfexplorer.inference.mcmc.target import Target
from bfexplorer.inference.mcmc.tree import FORK
from bfexplorer.trees.splits import Topology

_WIDE = 0.3  # the share of draws with a fork of their own, from which a backbone pays
_LEAST_SHARE, _LEAST_DRAWS = 0.15, 150  # of the draws must have the backbone


class Backbone(NamedTuple):
    clades: Topology
    log_probability: Estimate
    chains: list[Draws]  # the draws that have it


def choose_backbone(target: Target, chains: Sequence[Draws], se: float) -> Backbone | None:
    """As many clades as leave its log probability an error within `se`; None for a narrow posterior."""
    draws = join_draws(list(chains))
    _, fork_of, counts = np.unique(draws.labels[..., FORK].ravel(), return_inverse=True, return_counts=True)
    if (counts == 1)[fork_of].reshape(draws.size, -1).any(axis=1).mean() < _WIDE:
        return None
    clades, index = distinct_clades(draws)
    counts, least = np.bincount(index.ravel()), max(_LEAST_SHARE, _LEAST_DRAWS / draws.size)
    chosen: list[int] = []
    fits = np.ones((len(chains), chains[0].size), bool)
    for clade in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > draws.size / 2)]:
        if 1 < clades[clade].bit_count() < target.taxa - 1:
            fewer = fits & (index == clade).any(axis=1).reshape(fits.shape)
            if fewer.mean() >= least and fewer.any(axis=1).all() and _log_share(fewer).se <= se:
                chosen, fits = [*chosen, clades[clade]], fewer
    kept = [chain.select(each) for chain, each in zip(chains, fits, strict=True)]
    return Backbone(tuple(sorted(chosen)), _log_share(fits), kept)


def _log_share(fits: NDArray[np.bool_]) -> Estimate:
    return Estimate(math.log(fits.mean()), math.sqrt(variance_of_means(fits.astype(float))) / fits.mean())
