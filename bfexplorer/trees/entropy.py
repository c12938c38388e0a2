"""The entropy of a distribution over topologies that is too wide to sample.

Counting the sampled trees cannot give more than the log of their number, so it takes ignorance for
information. Here each chain's trees are scored under a clade distribution fitted to the other chains, and
smoothed towards the prior. That cross-entropy is too high, and is extrapolated towards endless chains.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bfexplorer.trees.splits import children, membership

# Held-out trees choose among these too: the smoothing's weight in trees, and how far it trusts the majority.
_PRIOR_WEIGHTS = 4.0 ** np.arange(-2, 11)
_MAJORITY_SHARES = (0.01, 0.5, 0.99)


def held_out_entropy(clades: Sequence[int], pairs: NDArray[np.integer], counts: NDArray) -> float:
    """H*, in natural logs.

    Args:
        pairs: For each node that was sampled, the places of its two children in `clades`.
        counts: Chains by nodes.
    """
    if not len(pairs):
        return 0.0
    places: dict[int, int] = {}
    parent = np.array([places.setdefault(clades[a] | clades[b], len(places)) for a, b in pairs.tolist()])
    parents, root = list(places), max(places)
    of_parent = np.array([np.bincount(parent, chain, len(parents)) for chain in counts])
    trees = of_parent[:, places[root]].sum()
    majority = [c for c, count in zip(parents, of_parent.sum(axis=0), strict=True) if count > 0.501 * trees]
    uniform, respectful = (
        _log_prior_of_nodes(clades, pairs, parents, parent, kept) for kept in ([root], majority)
    )

    chain, node = np.nonzero(counts)
    shares = np.array(_MAJORITY_SHARES)[:, None]
    priors = np.logaddexp(uniform + np.log1p(-shares), respectful + np.log(shares))[:, node]

    def cross_entropy(seen: NDArray, chances: NDArray) -> float:
        """Given, for each chain, the counts of nodes and of their clades in the trees to learn from."""
        seen, offered, own = seen[chain, node], chances[chain, parent[node]], counts[chain, node]
        known = seen > 1e-9
        # A prior can be too small for a float, which matters only where nothing is added to it.
        unknown_priors, known_priors = priors[:, ~known] @ own[~known], np.exp(priors[:, known])
        log_fits = [
            np.log(seen[known] + weight * known_priors) @ own[known]
            + unknown_priors
            + own[~known].sum() * np.log(weight)
            - own @ np.log(offered + weight)
            for weight in _PRIOR_WEIGHTS
        ]
        return -float(np.max(log_fits)) / trees

    from_all = cross_entropy(counts.sum(axis=0) - counts, of_parent.sum(axis=0) - of_parent)
    from_one = cross_entropy(np.roll(counts, 1, axis=0), np.roll(of_parent, 1, axis=0))
    # The excess falls no faster than one over the trees learnt from, so at least this much of it is left.
    return max(from_all - max(from_one - from_all, 0.0) / max(len(counts) - 2, 1), 0.0)


def _log_prior_of_nodes(
    clades: Sequence[int], pairs: NDArray, parents: list[int], parent: NDArray, kept: list[int]
) -> NDArray[np.float64]:
    """The chance that a clade divides as each node does, if trees that keep some clades are equally likely.

    A kept clade then counts as one taxon, and a node that cuts through one has no chance.
    """
    width = max(parents).bit_length()
    below = children(kept, max(parents))
    whole, joined = membership(list(below), width), np.array([len(each) - 1 for each in below.values()])
    sizes = whole.sum(axis=1)

    def units(of: Sequence[int], itself: bool) -> NDArray[np.intp]:
        rows = membership(of, width)
        own = rows.sum(axis=1)
        inside = (rows @ whole.T == sizes) & (itself | (sizes < own[:, None]))
        return (own - inside @ joined).astype(np.intp)

    parts, total = units(clades, True)[pairs], units(parents, False)[parent]
    log_topologies = np.cumsum(np.log(np.maximum(2 * np.arange(width + 1) - 3, 1)))
    log_prior = log_topologies[parts].sum(axis=1) - log_topologies[total]
    return np.where(parts.sum(axis=1) == total, log_prior, -np.inf)
