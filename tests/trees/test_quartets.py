from itertools import combinations, product

import numpy as np
import pytest

from bfexplorer.simulation.prior import draw_topology
from bfexplorer.studies.genes.concordance_factors import concordance_factors
from bfexplorer.trees.chains import ChainTrees
from bfexplorer.trees.distribution import TreeDistribution, dissonance
from bfexplorer.trees.joining import internode_tree
from bfexplorer.trees.newick import to_newick
from bfexplorer.trees.quartets import branches_of, quartet_support
from bfexplorer.trees.splits import members, resolved, restricted
from bfexplorer.trees.topologies import tree_space


def sample(taxa, seed, draws=250, choices=None):
    rng = np.random.default_rng(seed)
    draw = choices or (lambda rng: draw_topology(taxa, rng))
    return ChainTrees.of([[draw(rng) for _ in range(draws)] for _ in range(4)], taxa)


def displays(topology, a, b, c, d):
    quartet = sum(1 << taxon for taxon in (a, b, c, d))
    return any(clade & quartet in (1 << a | 1 << b, 1 << c | 1 << d) for clade in topology)


@pytest.mark.parametrize(("seed", "present"), [(0, 511), (1, 0b110111110), (2, 0b101101011)])
def test_support_is_the_share_of_listed_quartets(seed, present):
    posterior = sample(9, seed, draws=3).on(present)
    branches = branches_of(draw_topology(9, np.random.default_rng(seed + 9)), 9)
    for branch, found in zip(branches, quartet_support(posterior, branches), strict=True):
        quartets = list(product(*(members(each & present) for each in branch)))
        expected = [
            sum(
                p * displays(tree, *np.take(q, order).tolist())
                for tree, p in posterior.probabilities.items()
                for q in quartets
            )
            for order in ([0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2])
        ]
        assert (
            found * len(quartets) == pytest.approx(expected, abs=1e-5) if quartets else np.isnan(found).all()
        )


def test_pruning_and_renumbering_draws_agree_with_doing_so_tree_by_tree():
    whole, present, order = sample(10, 3, draws=20), 0b1011011100, [4, 0, 11, 2, 7, 3, 9, 1, 5, 8]
    listed = TreeDistribution(10, whole.probabilities)
    assert whole.on(present).probabilities == pytest.approx(listed.on(present).probabilities)
    assert whole.on(present).clade_probabilities == pytest.approx(listed.on(present).clade_probabilities)
    moved = [[sum(1 << order[t] for t in members(clade)) for clade in tree] for tree in whole.probabilities]
    placed = whole.placed(order, 12)
    assert set(placed.probabilities) == {restricted(tree, placed.present) for tree in moved}


@pytest.mark.parametrize("taxa", [9, 16, 30])
def test_trees_drawn_from_the_prior_have_no_information_and_no_dissonance(taxa):
    one, other = sample(taxa, 1, draws=100), sample(taxa, 2, draws=100)
    assert one.information < 2
    assert dissonance([one, other]) < 0.1


@pytest.mark.parametrize("firmness", [1.0, 2.0, 6.0])
def test_held_out_entropy_agrees_with_the_exact_one(firmness):
    space = tree_space(8)
    weights = np.exp(firmness * np.isin(space.clades, space.topologies[77]).sum(axis=1))
    exact = TreeDistribution(8, dict(zip(space.topologies, weights / weights.sum(), strict=True)))
    draws = np.random.default_rng(1).choice(len(space), (4, 500), p=weights / weights.sum())
    sampled = ChainTrees.of([[space.topologies[index] for index in chain] for chain in draws], 8)
    assert sampled.information == pytest.approx(exact.information, abs=2.5)
    assert dissonance([sampled, sampled]) < 0.01


def test_neighbour_joining_recovers_a_tree_and_keeps_a_constraint():
    truth, other = (draw_topology(20, np.random.default_rng(seed)) for seed in (1, 2))
    genes, tips = [TreeDistribution(20, {truth: 1.0})], [1 << taxon for taxon in range(20)]
    assert internode_tree(genes, tips) == truth
    assert set(other[::3]) <= set(internode_tree(genes, tips, other[::3]))
    assert set(other[::3]) <= set(completed := resolved([*other[::3], *truth], 2**20 - 1))
    assert len(completed) == 17


def test_an_outgroup_roots_a_tree_and_its_labels_stay_on_their_edges():
    written = to_newick((6, 24), "abcde", support={6: 0.5, 24: 0.9}, outgroup=0b01000)
    assert written == "(d,((a,(b,c)0.5)0.9,e));"
    assert to_newick((24,), "abcde", present=0b11110, outgroup=1) == "(b,c,(d,e));"


def test_concordance_factors_count_certain_gene_trees():
    trees = [draw_topology(6, np.random.default_rng(seed)) for seed in range(12)]
    table = concordance_factors(
        [TreeDistribution(6, {tree: 1.0}) for tree in trees], [1 << t for t in range(6)], "abcdef"
    )
    assert list(table.columns) == ["t1", "t2", "t3", "t4", "CF12_34", "CF13_24", "CF14_23", "ngenes"]
    expected = [
        np.mean([displays(tree, a, c, b, d) for tree in trees]) for a, b, c, d in combinations(range(6), 4)
    ]
    assert table.CF13_24.tolist() == pytest.approx(expected, abs=0.005)
