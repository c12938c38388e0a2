import math
from collections import Counter

import dendropy
import numpy as np
import pytest
from dendropy.model.reconcile import reconciliation_discordance
from scipy import stats

from bfexplorer.simulation.coalescent import ClockTree, coalesce, transfer, yule_tree

THREE_SPECIES = ClockTree({0b011: 1.0, 0b111: 1.5})


def test_three_species_follow_coalescent_theory():
    rng, theta, count = np.random.default_rng(1), 1.2, 6000
    histories = [coalesce(THREE_SPECIES, theta, rng) for _ in range(count)]
    failure = math.exp(-2 * 0.5 / theta)
    cherries = Counter(min(history.tree.heights) for history in histories)
    expected = count * np.array([1 - 2 * failure / 3, failure / 3, failure / 3])
    assert stats.chisquare([cherries[0b011], cherries[0b101], cherries[0b110]], expected).pvalue > 0.001

    counts = Counter((history.deep_coalescences, history.extra_lineages) for history in histories)
    assert set(counts) == {(0, 0), (2, 1)}
    assert stats.binomtest(counts[2, 1], count, failure).pvalue > 0.001

    # However the third lineage behaves, a pair coalesces an exponential time after its species meet.
    for pair, split in ((0b011, 1.0), (0b101, 1.5)):
        times = [min(t for clade, t in h.tree.heights.items() if clade & pair == pair) for h in histories]
        assert stats.kstest(times, stats.expon(split, theta / 2).cdf).pvalue > 0.001


def test_yule_trees_have_the_right_shapes_and_times():
    rng = np.random.default_rng(2)
    trees = [yule_tree(4, 0.3, rng) for _ in range(3000)]
    assert {tree.heights[0b1111] for tree in trees} == {0.3}
    balanced = sum(all(clade.bit_count() != 3 for clade in tree.heights) for tree in trees)
    assert stats.binomtest(balanced, len(trees), 1 / 3).pvalue > 0.001
    assert stats.chisquare(list(Counter(tree.topology for tree in trees).values())).pvalue > 0.001

    # With three species the two intervals are Exp(3) and Exp(2), so the first one's share has this CDF.
    shares = [min(yule_tree(3, 1.0, rng).heights.values()) for _ in range(3000)]
    assert stats.kstest(shares, lambda x: 3 * x / (2 + x)).pvalue > 0.001


def test_the_counts_span_the_papers_range():
    rng = np.random.default_rng(3)
    species = yule_tree(6, 1.0, rng)
    without_drift = coalesce(species, 0.0, rng)
    assert (without_drift.tree, without_drift.deep_coalescences) == (species, 0)
    assert {coalesce(species, 0.5, rng).deep_coalescences for _ in range(2000)} == {0, 2, 3, 4, 5}
    assert coalesce(species, 1e9, rng).deep_coalescences == 5


def as_dendropy(tree, namespace):
    def newick(clade):
        below = tree.children().get(clade)
        return f"({','.join(map(newick, below))})" if below else f"t{clade}"

    parsed = dendropy.Tree.get(data=f"[&R]{newick(tree.root)};", schema="newick", taxon_namespace=namespace)
    parsed.encode_bipartitions()
    return parsed


def test_extra_lineages_are_never_fewer_than_the_parsimony_count():
    rng, namespace = np.random.default_rng(4), dendropy.TaxonNamespace()
    excess = []
    for _ in range(100):
        species = yule_tree(6, 1.0, rng)
        history = coalesce(species, 0.4, rng)
        least = reconciliation_discordance(*(as_dendropy(t, namespace) for t in (history.tree, species)))
        excess.append(history.extra_lineages - least)
    assert min(excess) == 0


def test_unrooting_joins_the_two_edges_at_the_root():
    tree = ClockTree({0b0011: 1.0, 0b1100: 2.0, 0b1111: 5.0})
    assert tree.edge_lengths() == {0b1110: 1.0, 0b0010: 1.0, 0b0100: 2.0, 0b1000: 2.0, 0b1100: 7.0}


@pytest.mark.parametrize("taxa", [4, 5, 9])
def test_a_transfer_gives_a_valid_tree_of_another_topology(taxa):
    rng = np.random.default_rng(taxa)
    for _ in range(100):
        tree = yule_tree(taxa, 1.0, rng)
        moved = transfer(tree, rng)
        assert moved.topology != tree.topology
        assert len(moved.edge_lengths()) == 2 * taxa - 3
        assert all(moved.height(child) < moved.height(parent) for child, parent in moved.parents().items())
