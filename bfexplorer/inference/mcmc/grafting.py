"""A fitted gene among more taxa, which are all `?`.

Those taxa change only the prior: each that joins an edge cuts it in two, which favours a longer one. So a
draw on the gene's own taxa stands for every larger tree that holds it, each with a known weight.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bfexplorer.compiled.compiler import inlined, kernel
from bfexplorer.inference.estimates import Estimate
from bfexplorer.inference.fits import GeneFit
from bfexplorer.models.priors import Priors
from bfexplorer.trees.distribution import log_rooted_topologies
from bfexplorer.trees.pruned_length import log_length_density, log_pruned_density

_DRAWS = 128  # the weights vary little, so few are needed
_KNOTS = 12


class Grafted:
    """One gene among `taxa` in all. A tree's weight has a term for its cuts, and one for each edge."""

    def __init__(self, fit: GeneFit, taxa: int, priors: Priors) -> None:
        self.fit, self._taxa, self._priors = fit, taxa, priors
        self._absent, self._edges = taxa - len(fit.rows), 2 * len(fit.rows) - 3
        self.concentration = priors.gamma_dirichlet(self._edges)[2]

    @cached_property
    def estimate(self) -> Estimate:
        own = self.fit.record.estimate
        assert own is not None
        if not self._absent:
            return own
        log_total, se = self._log_total
        fewer = log_rooted_topologies(len(self.fit.rows) - 1) - log_rooted_topologies(self._taxa - 1)
        return Estimate(own.log_ml + log_total + fewer, math.hypot(own.se, se), own.bound)

    def draws(self, which: NDArray[np.intp]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each edge's log share of the length; and by cuts, the log term that makes weights sum to 1."""
        lengths = self.fit.edge_lengths[which].astype(float)
        totals = lengths.sum(axis=1, keepdims=True)
        if not self._absent:
            return np.log(lengths / totals), np.zeros_like(totals)
        return np.log(lengths / totals), self._by_cuts(np.log(totals[:, 0])) - self._log_total[0]

    @cached_property
    def _log_total(self) -> tuple[float, float]:
        """The log posterior mean of a draw's weights, summed over all the larger trees; and its error."""
        lengths = self.fit.edge_lengths[:: max(len(self.fit.edge_lengths) // _DRAWS, 1)].astype(float)
        totals, absent, cuts = lengths.sum(axis=1), self._absent, np.arange(self._absent + 1)
        # The product of one polynomial for each edge sums over the ways to share out the cuts.
        series = np.exp(math.lgamma(self.concentration) - special.gammaln(self.concentration * (cuts + 1)))
        terms = (lengths / totals[:, None])[..., None] ** (self.concentration * cuts) * series
        product = terms[:, 0]
        for edge in range(1, self._edges):
            factor, product = product, np.zeros_like(product)
            for own in cuts:
                product[:, own:] += terms[:, edge, own, None] * factor[:, : absent + 1 - own]
        # The absent taxa form one rooted tree at each cut, in any order.
        some = cuts[1:]
        log_forests = special.gammaln(2 * absent - some) - special.gammaln(absent - some + 1) + np.log(some)
        logs = self._by_cuts(np.log(totals))[:, 1:] + log_forests - (absent - some) * math.log(2)
        log_weights = special.logsumexp(logs, b=product[:, 1:], axis=1)
        weights = np.exp(log_weights - log_weights.max())
        se = float(weights.std() / weights.mean() / math.sqrt(len(weights)))
        return float(log_weights.max() + math.log(weights.mean())), se

    def _by_cuts(self, log_lengths: NDArray) -> NDArray[np.float64]:
        knots, table = self._table
        return np.column_stack([np.interp(log_lengths, knots, column) for column in table])

    @cached_property
    def _table(self) -> tuple[NDArray, NDArray]:
        """Some log tree lengths; and at each, by cuts, the log ratio of the larger tree's prior."""
        totals, all_edges = np.log(self.fit.edge_lengths.sum(axis=1, dtype=float)), 2 * self._taxa - 3
        knots = np.linspace(totals.min(), totals.max() + 1e-9, _KNOTS)
        shape, rate, concentration = self._priors.gamma_dirichlet(all_edges)
        kept = concentration * (self._edges + np.arange(self._absent + 1))
        table = np.array(
            [log_pruned_density(knots, shape, rate, each, concentration * all_edges - each) for each in kept]
        )
        own = log_length_density(knots, *self._priors.gamma_dirichlet(self._edges)[:2])
        return knots, table - own + (special.gammaln(kept) - special.gammaln(kept[0]))[:, None]


@inlined
def _smallest_holding(clades: NDArray[np.uint64], count: int, inner: np.uint64, seen: np.uint64) -> np.uint64:
    """The seen taxa of the smallest clade that holds `inner` and some of them."""
    found = ~np.uint64(0)
    for clade in clades[:count]:
        if clade & inner == inner and clade & seen:
            found &= clade
    return found & seen


@inlined
def _log_weight(
    tree: NDArray[np.uint64], edges: NDArray[np.uint64], log_shares: NDArray, by_cuts: NDArray, alpha: float
) -> float:
    taxa, total, all_cuts = edges.max(), 0.0, 0
    for place, edge in enumerate(edges):
        cuts = -1
        for clade in tree:
            cuts += clade & taxa == edge
        if cuts:
            total += alpha * cuts * log_shares[place] + math.lgamma(alpha) - math.lgamma(alpha * (cuts + 1))
        all_cuts += cuts
    return total + by_cuts[all_cuts]


@kernel
def log_shared_weights(first: tuple, second: tuple, alpha: float, uniforms: NDArray) -> NDArray:
    """For pairs of draws that agree on their shared taxa: the sum over supertrees of their weights' product.

    Each is the log of an unbiased estimate, from one supertree built by adding the second gene's own taxa
    to the first's tree. `first` and `second` hold, by draw: the edges as clades away from one shared taxon,
    and what `Grafted.draws` gives. `uniforms` is by draw and taxon to add.
    """
    found, start = np.zeros(len(uniforms)), first[0].shape[1]
    tree = np.zeros(start + 2 * uniforms.shape[1], np.uint64)
    shares, chances = np.zeros(len(tree)), np.zeros(len(tree))
    for draw in range(len(uniforms)):
        own, other, count = first[0][draw], second[0][draw], start
        for edge in range(start):
            tree[edge], shares[edge] = own[edge], math.exp(first[1][draw, edge])
        seen = own.max() & other.max()
        for uniform in uniforms[draw]:
            waiting = other.max() & ~seen
            taxon = waiting & ~waiting + np.uint64(1)
            sister, total = _smallest_holding(other, len(other), taxon, seen), 0.0
            for edge in range(count):
                side = tree[edge] & seen or _smallest_holding(tree, count, tree[edge], seen)
                chances[edge] = (side == sister) * math.sqrt(shares[edge])
                total += chances[edge]
            chosen, rest = -1, uniform * total
            for edge in range(count):
                if chances[edge] and rest >= 0:
                    chosen, rest = edge, rest - chances[edge]
            found[draw] += math.log(total / chances[chosen])
            below = tree[chosen]
            for edge in range(count):
                if tree[edge] & below == below:
                    tree[edge] |= taxon
            shares[chosen] /= 2
            tree[count], shares[count] = below, shares[chosen]
            tree[count + 1], shares[count + 1] = taxon, 1 / start
            count, seen = count + 2, seen | taxon
        found[draw] += _log_weight(tree, own, first[1][draw], first[2][draw], alpha)
        found[draw] += _log_weight(tree, other, second[1][draw], second[2][draw], alpha)
    return found
