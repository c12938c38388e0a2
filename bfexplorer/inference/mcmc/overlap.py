"""HETERO over SEPARATE for a pair of genes, from the topologies that both genes' own chains drew.

For T topologies, that Bayes factor is T times the chance that a draw of each gene has the same one.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.estimates import BayesFactor, Bound, Estimate
from bfexplorer.inference.fits import GeneFit
from bfexplorer.inference.mcmc.grafting import Grafted, log_shared_weights
from bfexplorer.models.priors import Priors
from bfexplorer.trees.distribution import log_rooted_topologies
from bfexplorer.trees.splits import mask_of
from bfexplorer.trees.topologies import MIN_TAXA

LARGEST_SE = 0.5  # a larger error rests on so few shared draws that it could not be trusted

_BATCHES = 16  # stretches of the chains, which are taken as independent
_LEAST_EFFICIENCY = 1 / 4  # a sample is worth at least this share of its draws
_SUPERTREES = 192


class PairTest(NamedTuple):
    """Marginal likelihoods are on the taxa that either gene has, with a missing one all `?`.

    Attributes:
        on_shared_taxa: HETERO over SEPARATE for the topology of the taxa that both have.
    """

    separate: Estimate
    hetero_over_separate: BayesFactor
    on_shared_taxa: BayesFactor


class _Visits(NamedTuple):
    """One gene's draws, seen on some of its taxa."""

    topologies: NDArray[np.uint64]  # a hash of each distinct one, in order
    draws: NDArray[np.intp]  # which each draw is
    frequencies: NDArray[np.float64]


class Overlaps:
    """Tests of any pairs of these fits, which have estimates and at most 64 taxa in all."""

    def __init__(self, fits: Sequence[GeneFit], priors: Priors) -> None:
        self._fits, self._priors = fits, priors
        self._present = [mask_of(np.flatnonzero(fit.gene.present)) for fit in fits]
        self._visits = lru_cache(maxsize=2048)(self._visits_on)
        self._clades = lru_cache(maxsize=None)(
            lambda g: np.array(fits[g].placed(list(fits[g].chains.clades)), np.uint64)
        )
        self._grafted = lru_cache(maxsize=None)(lambda gene, taxa: Grafted(fits[gene], taxa, priors))

    def alone(self, gene: int, taxa: int) -> Estimate:
        """A gene's marginal likelihood among so many taxa."""
        fit = self._fits[gene]
        if self._present[gene].bit_count() >= MIN_TAXA:
            return self._grafted(gene, taxa).estimate
        assert fit.record.estimate is not None
        return fit.record.estimate

    def test(self, first: int, second: int) -> PairTest:
        masks = self._present[first], self._present[second]
        shared, taxa = masks[0] & masks[1], (masks[0] | masks[1]).bit_count()
        if min(mask.bit_count() for mask in masks) < MIN_TAXA:  # such a gene was fitted among all the taxa
            taxa = len(self._fits[first].gene.states)
        separate = Estimate.total([self.alone(first, taxa), self.alone(second, taxa)])
        log_topologies = log_rooted_topologies(taxa - 1)
        if shared.bit_count() < MIN_TAXA:
            return PairTest(separate, BayesFactor(log_topologies, 0.0, Bound.UPPER), BayesFactor(0.0, 0.0))
        visits = self._visits(first, shared), self._visits(second, shared)
        chance, places = _chance_of_a_match(*visits)
        on_shared = _times_topologies(chance, shared)
        # Where the shared taxa match, the others have a chance of at most 1 to do so too.
        rest = BayesFactor(0.0, 0.0)
        if masks[0] != masks[1] and not chance.bound:
            rest = self._chance_of_the_rest((first, second), visits, places, taxa)
        se = math.hypot(chance.se, rest.se)
        return PairTest(
            separate, BayesFactor(chance.log_bf + rest.log_bf + log_topologies, se, chance.bound), on_shared
        )

    def on_shared_taxa(self, first: int, second: int) -> BayesFactor:
        """That part of `test`, for which the fits need no estimates."""
        shared = self._present[first] & self._present[second]
        if shared.bit_count() < MIN_TAXA:
            return BayesFactor(0.0, 0.0)
        return _times_topologies(
            _chance_of_a_match(self._visits(first, shared), self._visits(second, shared))[0], shared
        )

    def _visits_on(self, gene: int, taxa: int) -> _Visits:
        """A node is still one among these taxa if each of its three sides has any."""
        chains = self._fits[gene].chains
        left, right = (self._clades(gene) & np.uint64(taxa))[chains.nodes.T]
        sides = np.array([left, right, np.uint64(taxa) ^ left ^ right])
        nodes = _scrambled(_scrambled(sides).sum(axis=0)) * sides.all(axis=0)
        topologies, of_tree = np.unique(nodes[chains.trees].sum(axis=1), return_inverse=True)
        draws = of_tree[chains.draws.ravel()]
        return _Visits(topologies, draws, np.bincount(draws, minlength=len(topologies)) / len(draws))

    def _chance_of_the_rest(
        self, genes: tuple[int, int], visits: Sequence[_Visits], places: Sequence[NDArray], taxa: int
    ) -> BayesFactor:
        """That two draws which match on the shared taxa also put all the other taxa in the same places."""
        keys = sorted(int.from_bytes(self._fits[gene].key.encode()[-40:]) for gene in genes)
        rng = np.random.default_rng(keys)
        weights = visits[0].frequencies[places[0]] * visits[1].frequencies[places[1]]
        matches = rng.choice(len(weights), _SUPERTREES, p=weights / weights.sum())
        shared = self._present[genes[0]] & self._present[genes[1]]
        sides = []
        for gene, own, place in zip(genes, visits, places, strict=True):
            counts = np.bincount(own.draws, minlength=len(own.topologies))
            wanted = place[matches]
            picks = np.argsort(own.draws, kind="stable")[
                counts.cumsum()[wanted] - 1 - rng.integers(counts[wanted])
            ]
            sides.append(
                (self._edges(gene, picks, shared & -shared), *self._grafted(gene, taxa).draws(picks))
            )
        first, second = sorted(sides, key=lambda side: -side[0].shape[1])
        uniforms = rng.random((_SUPERTREES, taxa - (first[0].shape[1] + 3) // 2))
        logs = log_shared_weights(first, second, self._grafted(genes[0], taxa).concentration, uniforms)
        values = np.exp(logs - logs.max())
        # The draws' edge lengths are a sample too, and no larger than the chains' number of matches.
        effective = min(
            _SUPERTREES,
            *(len(own.draws) * own.frequencies[at].sum() for own, at in zip(visits, places, strict=True)),
        )
        se = float(values.std() / values.mean() / math.sqrt(effective))
        return BayesFactor(float(logs.max() + math.log(values.mean())), se)

    def _edges(self, gene: int, draws: NDArray[np.intp], root: int) -> NDArray[np.uint64]:
        """The edges of some draws, in the order of their lengths, as their sides without taxon `root`."""
        fit, present = self._fits[gene], np.uint64(self._present[gene])
        nodes = fit.chains.nodes[fit.chains.trees[fit.chains.draws.ravel()[draws]]]
        order = np.array(fit.chains.clades, np.uint64)[nodes].sum(axis=2).argsort(axis=1)[:, :-1]
        internal = np.take_along_axis(self._clades(gene)[nodes].sum(axis=2), order, axis=1)
        tips = np.uint64(1) << np.array(fit.rows, np.uint64)
        edges = np.hstack([np.tile(tips, (len(draws), 1)), internal])
        return np.where(edges & np.uint64(root), present ^ edges, edges)


def _times_topologies(chance: BayesFactor, taxa: int) -> BayesFactor:
    return BayesFactor(chance.log_bf + log_rooted_topologies(taxa.bit_count() - 1), chance.se, chance.bound)


def _scrambled(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for multiplier in (0x9E3779B97F4A7C15, 0xD1342543DE82EF95):
        values = (values ^ values >> np.uint64(31)) * np.uint64(multiplier)
    return values ^ values >> np.uint64(29)


def _chance_of_a_match(*visits: _Visits) -> tuple[BayesFactor, Sequence[NDArray]]:
    """Its log, or an upper bound on that; and where each gene has the topologies that both drew."""
    _, *places = np.intersect1d(visits[0].topologies, visits[1].topologies, True, return_indices=True)
    chance = float(visits[0].frequencies[places[0]] @ visits[1].frequencies[places[1]])
    variance = unseen = 0.0
    for own, other in ((0, 1), (1, 0)):
        partner = np.zeros(len(visits[own].topologies))
        partner[places[own]] = visits[other].frequencies[places[other]]
        series = partner[visits[own].draws]
        batches = series[: len(series) // _BATCHES * _BATCHES].reshape(_BATCHES, -1).mean(axis=1)
        variance += max(batches.var(ddof=1) / _BATCHES, series.var() / len(series))
        # What one more visit, to the other gene's favourite topology, would have added.
        unseen += visits[other].frequencies.max() / (_LEAST_EFFICIENCY * len(series))
    error = math.sqrt(variance + unseen**2)
    if error > LARGEST_SE * chance:
        return BayesFactor(min(math.log(chance + 3 * error), 0.0), 0.0, Bound.UPPER), places
    return BayesFactor(math.log(chance), error / chance), places
