from collections import Counter

import numpy as np
import pytest
from scipy import stats

from bfexplorer.errors import InputError
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.simulation.prior import draw_edges, draw_parameters, draw_topology, simulate_from_prior


def follows(values, distribution):
    return stats.kstest(values, distribution.cdf).pvalue > 0.001


def test_topologies_are_uniform():
    rng = np.random.default_rng(1)
    counts = Counter(draw_topology(6, rng) for _ in range(5000))
    assert len(counts) == 105
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_edge_priors():
    rng = np.random.default_rng(2)

    def lengths(priors):
        return np.array([list(draw_edges((0b1100,), 4, priors, rng).values()) for _ in range(2000)])

    default = lengths(Priors())
    assert follows(default.sum(axis=1), stats.expon(scale=10))
    assert follows(default[:, 4] / default.sum(axis=1), stats.beta(1, 4))
    assert follows(lengths(Priors(edge_rate=5)).ravel(), stats.expon(scale=0.2))


def test_substitution_priors():
    rng = np.random.default_rng(3)
    priors = Priors(exchangeabilities=(1, 2, 1, 1, 2, 1), kappa=(3, 2), shape_rate=4, invariant=(2, 5))

    def draws(name):
        return [draw_parameters(SubstitutionModel.parse(name), priors, rng) for _ in range(2000)]

    gtr, hky = draws("GTR+I+G"), draws("HKY")
    assert follows([each.exchangeabilities[1] for each in gtr], stats.beta(2, 6))
    assert follows([each.frequencies[0] for each in gtr], stats.beta(1, 3))
    assert follows([each.shape for each in gtr], stats.expon(scale=0.25))
    assert follows([each.invariant for each in gtr], stats.beta(2, 5))
    assert follows([1 - 1 / (1 + each.exchangeabilities[1]) for each in hky], stats.beta(3, 2))
    assert {each.invariant for each in hky} == {0}
    assert len(set(draws("JC"))) == 1


def test_concatenated_genes_share_a_tree_with_site_weighted_multipliers():
    rng, sites = np.random.default_rng(4), np.array([9, 1])
    weighted = []
    for _ in range(800):
        first, second = simulate_from_prior("concatenated", taxa=4, sites=[9, 1], model="JC", seed=rng).truth
        ratios = [first.edges[clade] / length for clade, length in second.edges.items()]
        assert np.allclose(ratios, ratios[0])
        weighted.append([sum(gene.edges.values()) for gene in (first, second)] * sites / sites.sum())
    tree_lengths = np.sum(weighted, axis=1)
    assert follows(tree_lengths, stats.expon(scale=10))
    assert follows(np.array(weighted)[:, 0] / tree_lengths, stats.uniform())


@pytest.mark.parametrize(("sharing", "topologies"), [("hetero", 1), ("separate", 3)])
def test_what_the_other_models_share(sharing, topologies):
    drawn = simulate_from_prior(sharing, taxa=12, sites=[5, 6, 7], seed=5)
    assert len({frozenset(gene.edges) for gene in drawn.truth}) == topologies
    assert len({gene.edges[0b10] / gene.edges[0b100] for gene in drawn.truth}) == 3
    assert [gene.states.shape for gene in drawn.gene_set.genes] == [(12, 5), (12, 6), (12, 7)]


@pytest.mark.parametrize(("taxa", "sites"), [(3, [10]), (4, []), (4, [10, 0]), (64, [10**6] * 4)])
def test_impossible_designs_are_refused(taxa, sites):
    with pytest.raises(InputError):
        simulate_from_prior("hetero", taxa=taxa, sites=sites)
