"""A gene's marginal likelihood with its absent taxa as all `?`, from chains that leave those taxa out.

Absent taxa change only the prior. Each cuts in two the edge that it joins, which favours a longer one, and
their own edges use up some of the tree length. So the marginal likelihood with them is that without them,
times the posterior mean of the ratio of the two priors.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import special

from bfexplorer.inference.mcmc.sweep import Draws
from bfexplorer.inference.mcmc.target import Floats, Target
from bfexplorer.inference.mcmc.tree import CLADE, Integers
from bfexplorer.trees.pruned_length import log_length_density, log_pruned_density
from bfexplorer.trees.splits import children, mask_of, renumbered, root_clade, unrooted
from bfexplorer.trees.topologies import MIN_TAXA

_GRAFTINGS = 4  # random ways to put the absent taxa back, for each draw
_LENGTH_KNOTS = 24  # tree lengths at which their effect is integrated; it is smooth between


@dataclass(frozen=True)
class AbsentTaxa:
    """`whole` is one gene on all the taxa."""

    whole: Target

    @cached_property
    def _kept(self) -> list[int]:
        """The taxa with data, and any more that are needed to make a tree."""
        present = self.whole.genes[0].present
        return sorted(np.argsort(~present, kind="stable")[: max(present.sum(), MIN_TAXA)].tolist())

    @cached_property
    def pruned(self) -> Target:
        (gene,) = self.whole.genes
        within = unrooted(map(self._on_kept, self.whole.within), len(self._kept))
        return replace(self.whole, genes=(replace(gene, states=gene.states[self._kept]),), within=within)

    def _on_kept(self, clade: int) -> int:
        return renumbered(clade, mask_of(self._kept))

    def log_prior_ratios(self, draws: Draws, rng: Generator) -> Floats:
        """For each draw of `pruned`, the log of an unbiased estimate of that ratio."""
        log_shares = draws.log_proportions[:, 0].astype(float)
        cuts, log_ratios = self._graft(
            draws.labels[..., CLADE].astype(np.uint64) << 1, np.exp(log_shares), rng
        )
        concentration, total = self.pruned.prior.edge_concentration, cuts.sum(axis=2)
        # Sums of Dirichlet shares are Dirichlet, with the sums of their concentrations.
        parts = special.gammaln(concentration * np.arange(1, total.max() + self.pruned.edges + 1))
        log_ratios += concentration * (cuts * log_shares).sum(axis=2) - (parts[cuts] - parts[0]).sum(axis=2)
        log_ratios += parts[total + self.pruned.edges - 1] - parts[self.pruned.edges - 1]
        log_lengths = np.broadcast_to(draws.log_tree_lengths[:, 0], total.shape)
        for count in np.unique(total):
            log_ratios[total == count] += self._log_length_ratios(log_lengths[total == count], count)
        return special.logsumexp(log_ratios, axis=0) - math.log(_GRAFTINGS)

    def _graft(self, clades: NDArray, shares: Floats, rng: Generator) -> tuple[Integers, Floats]:
        """How often each edge is cut, by grafting, draw and edge; and the log importance weights.

        At each node of the constraint, absent subtrees join one by one, anywhere among that node's edges.
        Under the prior, every way to share out the cuts is then equally likely. They are drawn in proportion
        to length instead, which is nearly their posterior.
        """
        cuts, log_weights = (
            np.zeros((_GRAFTINGS, *shares.shape), np.int64),
            np.zeros((_GRAFTINGS, len(shares))),
        )
        everyone = (1 << self.whole.taxa) - 1
        for clade, below in children(self.whole.within, root_clade(self.whole.taxa)).items():
            sides = [self._on_kept(side) for side in (everyone ^ clade, *below)]
            present = [np.uint64(side) for side in sides if side]
            if len(present) < 2 or len(present) == len(sides):
                continue
            edges, count = 2 * len(present) - 3, np.zeros(log_weights.shape, np.int64)
            for joined in range(len(sides) - len(present)):
                count += rng.random(count.shape) * (edges + 2 * joined) < edges + count
            local = np.all([(clades & side == 0) | (clades & side == side) for side in present], axis=0)
            chances = shares[local].reshape(-1, edges)
            chances /= chances.sum(axis=1, keepdims=True)
            drawn = rng.multinomial(count, chances)
            cuts[:, local] += drawn.reshape(_GRAFTINGS, -1)
            log_weights += (special.gammaln(drawn + 1) - special.xlogy(drawn, chances)).sum(axis=2)
            log_weights += math.lgamma(edges) - special.gammaln(edges + count)
        return cuts, log_weights

    def _log_length_ratios(self, log_lengths: Floats, cuts: int) -> Floats:
        whole, pruned, edges = self.whole.prior, self.pruned.prior, self.pruned.edges + cuts
        kept, dropped = whole.edge_concentration * np.array([edges, self.whole.edges - edges])
        knots = np.linspace(log_lengths.min(), log_lengths.max() + 1e-9, _LENGTH_KNOTS)
        ratios = log_pruned_density(knots, whole.length_shape, whole.length_rate, kept, dropped)
        ratios -= log_length_density(knots, pruned.length_shape, pruned.length_rate)
        return np.interp(log_lengths, knots, ratios)
