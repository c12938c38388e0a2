import numpy as np
import pytest

from bfexplorer.simulation.prior import draw_topology
from bfexplorer.trees.clade_table import (
    CladeConflict,
    clade_shares,
    conflicting_clades,
    supported_clades,
)
from bfexplorer.trees.distribution import TreeDistribution, dissonance, merge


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
