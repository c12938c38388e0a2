from itertools import combinations

import numpy as np
import pytest

from bfexplorer.simulation.prior import draw_topology
from bfexplorer.trees.clade_table import (
    CladeConflict,
    clade_shares,
    conflicting_clades,
    moved_taxa,
    supported_clades,
)
from bfexplorer.trees.distribution import TreeDistribution, dissonance, merge
from bfexplorer.trees.splits import compatible, unrooted


def ladder(order):
    return unrooted((sum(1 << taxon for taxon in order[:size]) for size in range(len(order))), len(order))


def test_conflict_needs_firm_support_on_both_sides():
    first = TreeDistribution(4, {(0b0110,): 0.95, (0b1100,): 0.05})
    second = TreeDistribution(4, {(0b1100,): 0.96, (0b1010,): 0.04})
    unsure = TreeDistribution(4, {(0b1010,): 0.94, (0b1100,): 0.06})

    def conflicts(*distributions):
        return list(conflicting_clades(map(supported_clades, distributions)))

    assert conflicts(first, second, unsure, second) == [CladeConflict(0b1100, (1, 3), 0b0110, (0,))]
    assert conflicts(first, unsure, first) == []


def test_shares_sum_to_the_totals():
    rng = np.random.default_rng(1)
    genes = [
        TreeDistribution(
            6, dict.fromkeys(trees := {draw_topology(6, rng) for _ in range(30)}, 1 / len(trees))
        )
        for _ in range(3)
    ]
    shares, merged = clade_shares(genes), merge(genes)
    assert sum(share.dissonance for share in shares) == pytest.approx(dissonance(genes))
    assert sum(share.information for share in shares) == pytest.approx(merged.prior_entropy - merged.entropy)


@pytest.mark.parametrize("taxon", [0, 7, 19])
def test_one_moved_taxon_among_twenty_is_named(taxon):
    order = [other for other in range(20) if other != taxon]
    order.insert(13, taxon)
    assert moved_taxa(ladder(range(20)), ladder(order), 20) == [(taxon,)]


def test_no_conflict_and_too_much():
    assert moved_taxa(ladder(range(8)), ladder(range(8))[:2], 8) == [()]
    rng = np.random.default_rng(1)
    assert moved_taxa(draw_topology(64, rng), draw_topology(64, rng), 64) == []


@pytest.mark.parametrize("seed", range(20))
def test_moved_taxa_match_a_search_of_every_subset(seed):
    rng = np.random.default_rng(seed)
    first, second = draw_topology(8, rng), draw_topology(8, rng)[seed % 3 :]

    def agree_without(removed):
        kept = [taxon for taxon in range(8) if taxon not in removed]
        one, other = (
            unrooted(
                (sum((clade >> taxon & 1) << new for new, taxon in enumerate(kept)) for clade in tree),
                len(kept),
            )
            for tree in (first, second)
        )
        return all(compatible(a, b) for a in one for b in other)

    by_size = (
        [removed for removed in combinations(range(8), size) if agree_without(removed)] for size in range(6)
    )
    assert moved_taxa(first, second, 8) == next(filter(None, by_size))
