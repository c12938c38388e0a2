import math
from itertools import combinations

import pytest

from bfexplorer.trees.distribution import TreeDistribution, dissonance
from bfexplorer.trees.splits import compatible, unrooted
from bfexplorer.trees.topologies import tree_space


@pytest.mark.parametrize(("taxa", "count"), [(4, 3), (5, 15), (6, 105), (7, 945), (8, 10395)])
def test_every_topology_is_listed_once(taxa, count):
    topologies = tree_space(taxa).topologies
    assert len(set(topologies)) == len(topologies) == count
    for topology in topologies[::7]:
        assert len(topology) == taxa - 3
        assert unrooted(topology, taxa) == topology
        assert all(compatible(*pair) for pair in combinations(topology, 2))


def test_neighbours_are_the_topologies_that_differ_by_one_clade():
    space = tree_space(6)
    for topology, neighbours in zip(space.topologies, space.neighbours, strict=True):
        one_away = {
            index for index, other in enumerate(space.topologies) if len(set(topology) - set(other)) == 1
        }
        assert set(neighbours) == one_away


def test_information_runs_from_the_uniform_distribution_to_one_tree():
    topologies = tree_space(6).topologies
    uniform = TreeDistribution(6, dict.fromkeys(topologies, 1 / 105))
    assert uniform.entropy == pytest.approx(math.log(105))
    assert uniform.information == pytest.approx(0, abs=1e-9)
    assert TreeDistribution(6, {topologies[0]: 1.0}).information == 100


def test_dissonance_of_certain_genes_is_the_entropy_of_their_choices():
    certain = [TreeDistribution(4, {topology: 1.0}) for topology in tree_space(4).topologies]
    assert dissonance(certain) == pytest.approx(math.log(3))
    assert dissonance([certain[0]] * 3) == 0
